//! The ways to cut a program down.

use super::Program;
use super::tree::Node;
use crate::campaign::{Shrinker, Subject};
use anyhow::Result;

/// The simplest text of the symbols that have one.
const SIMPLEST: [(&str, &str); 14] = [
    ("S", ""),
    ("Term", ""),
    ("Checkpoint", ""),
    ("F", "0.5_f64"),
    ("B", "true"),
    ("I", "0_usize"),
    ("J", "0_usize"),
    ("U", "1_usize"),
    ("Maybe", "Some(0.5_f64)"),
    ("Line", "Array1::from_elem(n, 0.5_f64)"),
    ("Sheet", "Array2::from_elem((n, m), 0.5_f64)"),
    ("Arrow", "Vector3::new(0.5_f64, 1.0, 2.0)"),
    ("Square", "Matrix3::<f64>::identity()"),
    ("Tall", "DMatrix::from_element(n, m, 0.5_f64)"),
];

/// The symbols that each round simplifies. Whole statements go first, since the rest is slower.
const ROUNDS: [&[&str]; 3] = [
    &["S"],
    &[
        "Term",
        "S",
        "Checkpoint",
        "Maybe",
        "Iter",
        "Exact",
        "Column",
        "Stack",
        "Sheet",
        "Line",
        "Tall",
        "Square",
        "Arrow",
        "F",
        "B",
    ],
    &["S", "I", "J", "U"],
];

impl Shrinker<'_, Program> {
    pub(super) fn run(&mut self) -> Result<()> {
        // One entry point builds several times as fast.
        for entry in self.subject.entries.clone() {
            if self.fault.starts_with(entry) || self.fault.starts_with("does not") {
                self.change(|program| program.entries = vec![entry])?;
            }
        }
        for option in self.subject.options.clone() {
            self.change(|program| program.options.retain(|kept| *kept != option))?;
        }
        for symbols in ROUNDS {
            let mut position = 0;
            while position < self.subject.function.nodes().len() {
                position += usize::from(!self.simplify(position, symbols)?);
            }
        }
        Ok(())
    }

    fn change(&mut self, change: impl FnOnce(&mut Program)) -> Result<bool> {
        let mut changed = self.subject.clone();
        change(&mut changed);
        let is_new = changed.listing().ok() != self.subject.listing().ok();
        Ok(is_new && changed.function.is_closed() && self.attempt(changed)?)
    }

    /// Replaces a node by the simplest of its symbol, or by one from inside it.
    fn simplify(&mut self, position: usize, symbols: &[&str]) -> Result<bool> {
        let function = self.subject.function.clone();
        let node = function.nodes()[position];
        if !symbols.contains(&node.symbol) {
            return Ok(false);
        }
        let simplest = SIMPLEST
            .iter()
            .filter(|(symbol, _)| *symbol == node.symbol)
            .map(|&(symbol, text)| Node::leaf(symbol, text));
        let is_alike = |inner: &&Node| inner.symbol == if node.symbol == "S" { "Block" } else { node.symbol };
        let inner = node.nodes().into_iter().skip(1).filter(is_alike).take(2).cloned();
        for other in simplest.chain(inner) {
            if self.change(|program| program.function = function.replaced(position, &other))? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
