//! Which formula an operation has, and the graph of that formula for given operands.

use crate::graph::{Block, Graph, Id, Presence};
use crate::object::Object;
use crate::trace::{self, Float, Test};
use crate::{Class, Family, Form, glam, nalgebra};
use std::collections::HashMap;
use std::sync::LazyLock;

/// What an operation does with `self`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Reads,
    /// It is never lent uniquely, since the result borrows it or it is worth reading again.
    Shares,
    Consumes,
    /// A formula then gives its new value.
    Writes,
    /// It is a constructor. A formula's first operand is then what it makes, without floats.
    Makes,
}

/// Whether a formula has the bits of its crate's operation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bits {
    Exact,
    /// Only where glam uses no vector instructions, since the order of their sums depends on the platform.
    Scalar,
    Close,
    /// It has not, and it needs the crate's value.
    Informed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    Single,
    Double,
}

/// It is given the operation's name, and gives `None` for operands that it is not for.
pub(crate) type Formula = fn(&str, &[Object]) -> Option<Outcome>;

#[derive(Clone, Copy)]
pub struct Row {
    pub class: Class,
    pub usage: Use,
    pub name: &'static str,
    pub bits: Bits,
    /// Whether the method is from a trait of the crate's, and not the type's own.
    pub is_of_trait: bool,
    formula: Formula,
}

pub(crate) type Section = (&'static [Class], &'static [(Use, Bits, &'static [(&'static str, Formula)])]);

/// A section for each list of classes. In it, each formula has one or more names.
macro_rules! formulas {
    ($($($class:ident)+ { $($usage:ident $bits:ident { $($($name:ident)+ |$($operand:pat_param),*| $body:expr;)* })* })*) => {
        &[$((&[$($crate::Class::$class),+], &[$(($crate::Use::$usage, $crate::Bits::$bits, &[$((
            concat!($(stringify!($name), " "),+),
            |_, operands| {
                let &[$($operand),*] = operands else { return None };
                Some($crate::table::Outcome::from($body))
            },
        )),*])),*])),*]
    };
}
pub(crate) use formulas;

/// What a formula gives.
pub(crate) struct Outcome {
    parts: Vec<Object>,
    presence: Presence,
}

/// An `Option` of `outcome`, of which the crate decides.
pub(crate) fn perhaps(outcome: impl Into<Outcome>) -> Outcome {
    trace::limit_to(Bits::Close);
    Outcome { presence: Presence::Perhaps, ..outcome.into() }
}

pub(crate) fn only_if(test: Test, object: Object) -> Outcome {
    Outcome { parts: vec![object], presence: Presence::If(test.0) }
}

impl From<Object> for Outcome {
    fn from(object: Object) -> Self {
        [object].into()
    }
}

impl From<Float> for Outcome {
    fn from(float: Float) -> Self {
        Object::from(float).into()
    }
}

/// A tuple.
impl<const N: usize> From<[Object; N]> for Outcome {
    fn from(parts: [Object; N]) -> Self {
        Self { parts: parts.into(), presence: Presence::Always }
    }
}

/// Methods such as `xy`, which pick floats by these letters. Of those with four, only the permutations.
fn swizzles(letters: &str) -> Vec<&'static str> {
    let longer = |names: &[String]| -> Vec<String> {
        names.iter().flat_map(|name| letters.chars().map(move |letter| format!("{name}{letter}"))).collect()
    };
    let two = longer(&longer(&[String::new()]));
    let three = longer(&two);
    let mut four = longer(&three);
    four.retain(|name| "xyzw".chars().all(|letter| name.contains(letter)));
    [two, three, four].concat().into_iter().map(|name| &*name.leak()).collect()
}

fn swizzled(name: &str, operands: &[Object]) -> Option<Outcome> {
    let &[source] = operands else { return None };
    let picked = name.chars().map(|letter| "xyzw".find(letter).filter(|&at| at < source.len()));
    let floats: Vec<_> = picked.map(|at| Some(source.at(at?))).collect::<Option<_>>()?;
    let form = if source.family().is_of_glam() { glam::resized(source, floats.len()) } else { source.form };
    Some(form.with_rows(floats.len()).holding(&floats).into())
}

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let mut rows = Vec::new();
    for &(classes, groups) in nalgebra::SECTIONS.iter().chain(glam::SECTIONS).copied().flatten() {
        for &class in classes {
            for &(usage, bits, formulas) in groups {
                for &(names, formula) in formulas {
                    let row = |name| Row { class, usage, name, bits, is_of_trait: false, formula };
                    rows.extend(names.split_whitespace().map(row));
                }
            }
        }
    }
    for (class, letters) in [(Class::Matrix, "xyz"), (Class::Point, "xyz"), (Class::Vec, "xyzw")] {
        let is_of_trait = class == Class::Vec;
        let row =
            |name| Row { class, usage: Use::Reads, name, bits: Bits::Exact, is_of_trait, formula: swizzled };
        rows.extend(swizzles(letters).into_iter().map(row));
    }
    rows
});

pub fn rows() -> &'static [Row] {
    &ROWS
}

pub fn rows_named(name: &str) -> &'static [Row] {
    static NAMED: LazyLock<HashMap<&str, Vec<Row>>> = LazyLock::new(|| {
        let mut named = HashMap::<_, Vec<_>>::new();
        rows().iter().for_each(|&row| named.entry(row.name).or_default().push(row));
        named
    });
    NAMED.get(name).map_or(&[], Vec::as_slice)
}

/// The first of `rows` that is for these operands, with its graph. For a constructor they start with what it makes.
pub fn traced(
    rows: impl Iterator<Item = Row> + Clone,
    operands: &[Form],
    precision: Precision,
) -> Option<(Row, Graph)> {
    let as_matrix = |form: &Form| if form.family == Family::View { form.of(Family::Matrix) } else { *form };
    let mut operands: Vec<_> = operands.iter().map(as_matrix).collect();
    loop {
        let class = operands.first()?.family.class();
        let mut fitting = rows.clone().filter(|row| row.class == class || row.class == Class::Free);
        if let Some(found) = fitting.find_map(|row| Some((row, row.graph(&operands, precision)?))) {
            return Some(found);
        }
        operands[0] = operands[0].target().filter(|_| rows.clone().all(|row| row.usage != Use::Makes))?;
    }
}

impl Row {
    fn graph(self, operands: &[Form], precision: Precision) -> Option<Graph> {
        let count = |at: usize| if at == 0 && self.usage == Use::Makes { 0 } else { operands[at].count() };
        let inputs = (0..operands.len()).map(count).sum();
        let (outcome, trace) = trace::record(inputs, self.bits, precision, || {
            let mut floats = (0..inputs).map(|id| Float(id as Id));
            let object =
                |at: usize| operands[at].holding(&floats.by_ref().take(count(at)).collect::<Vec<_>>());
            let objects: Vec<_> = (0..operands.len()).map(object).collect();
            let Outcome { parts, presence } = (self.formula)(self.name, &objects)?;
            let yields = parts.iter().flat_map(|part| part.floats()).map(|float| float.0).collect();
            Some((parts.iter().map(|part| part.form).collect::<Vec<_>>(), presence, yields))
        });
        let (parts, presence, yields) = outcome?;
        let is_vectorised =
            precision == Precision::Single && operands.iter().chain(&parts).any(|it| it.is_vectorised());
        let is_exact = trace.bits == Bits::Exact || trace.bits == Bits::Scalar && !is_vectorised;
        Some(Graph {
            body: Block { steps: trace.steps, yields },
            len: trace.constants.len(),
            parts,
            presence,
            is_exact,
        })
    }
}

/// `Some` if the condition holds, for a formula that is only for such operands.
pub(crate) fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}
