//! Reads `grammar.txt`, whose head explains its notation.

use fastrand::Rng;
use std::sync::LazyLock;

pub struct Row {
    pub symbol: &'static str,
    pub theme: &'static str,
    pub weight: u32,
    pub template: &'static str,
}

pub static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let (mut rows, mut section) = (Vec::new(), ("", ""));
    for line in include_str!("grammar.txt").lines().filter(|line| !line.is_empty() && !line.starts_with("//"))
    {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("#", heading) => section = heading.split_once(' ').unwrap_or((heading, "")),
            (weight, template) => {
                let weight = weight.parse().expect("a row starts with its weight");
                rows.push(Row { symbol: section.0, theme: section.1, weight, template });
            }
        }
    }
    rows
});

/// The theme whose programs the compiler may refuse.
pub const CLASHES: &str = "clashes";

/// Whether only programs that are mainly about `theme` draw on it.
pub fn is_exclusive(theme: &str) -> bool {
    [CLASHES, "nalgebra", "ndarray", "rayon"].contains(&theme)
}

/// Each choice comes after its weight.
pub fn weighted<T: Copy>(rng: &mut Rng, choices: &[(u32, T)]) -> T {
    let mut ticket = rng.u32(..choices.iter().map(|(weight, _)| weight).sum::<u32>());
    let chosen =
        choices.iter().find(|(weight, _)| ticket.checked_sub(*weight).map(|left| ticket = left).is_none());
    chosen.expect("the ticket is below the sum").1
}

pub fn main_theme(rng: &mut Rng) -> &'static str {
    let themes = ROWS.iter().filter(|row| row.symbol == "Theme").map(|row| (row.weight, row.template));
    weighted(rng, &Vec::from_iter(themes))
}

/// Each kind of variable, and a wider one that it also is.
const KINDS: [(&str, &str); 16] = [
    ("inner", "i"),
    ("i", "usize"),
    ("j", "usize"),
    ("count", "usize"),
    ("buffer", "column"),
    ("lent", "column"),
    ("column", "sequence"),
    ("row", "sequence"),
    ("grid", "sequence"),
    ("triple", "sequence"),
    ("stack", "vec"),
    ("vec", "sequence"),
    ("bare", "exit"),
    ("exit", "jump"),
    ("return", "jump"),
    ("try", "jump"),
];

pub fn is_a(kind: &str, wanted: &str) -> bool {
    kind == wanted || KINDS.iter().any(|&(narrow, wide)| narrow == kind && is_a(wide, wanted))
}

impl Row {
    fn has(&self, symbol: &str) -> bool {
        self.template.split('$').skip(1).any(|rest| super::tree::words(rest).next() == Some(symbol))
    }

    pub fn has_statements(&self) -> bool {
        ["Block", "Body", "Quiet"].iter().any(|symbol| self.has(symbol))
    }

    pub fn is_leaf(&self) -> bool {
        // These have no leaves of their own, and lead back to a recursive symbol.
        let leading_on = ["Counted", "Dominant", "Far", "Ruled"];
        !self.has_statements() && !RECURSIVE.iter().chain(&leading_on).any(|symbol| self.has(symbol))
    }

    /// Whether it names `n` or `m` outside its helpers.
    pub fn needs_sizes(&self) -> bool {
        let outside = self.template.split(['⟦', '⟧', '⟪', '⟫']).step_by(2);
        outside.flat_map(super::tree::words).any(|word| word == "n" || word == "m")
    }
}

/// The symbols whose depth has to be limited.
pub const RECURSIVE: [&str; 14] = [
    "F", "B", "G", "Iter", "Exact", "Column", "Stack", "Maybe", "Pair", "Line", "Sheet", "Arrow", "Square",
    "Tall",
];
