//! Indices as polynomials in the values that they are made from, in wrapping arithmetic.

use crate::hash::{HashMap, HashSet};
use crate::ir::{Binary, Builder, Const, Function, OpKind, Prim, Value};
use std::collections::BTreeMap;

const MOST_TERMS: usize = 12;
/// The most operations that are looked through for one index.
const MOST_EXPANDED: usize = 32;
const HIGHEST_DEGREE: usize = 4;

/// The coefficient of each sorted product of values. None is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Polynomial(BTreeMap<Vec<Value>, i32>);

impl Polynomial {
    pub fn of(value: Value) -> Self {
        Self([(vec![value], 1)].into())
    }

    pub fn constant(number: i32) -> Self {
        Self((number != 0).then_some((Vec::new(), number)).into_iter().collect())
    }

    /// `None` if the result is no polynomial, or too large a one.
    pub fn apply(&self, op: Binary, other: &Self) -> Option<Self> {
        let mut result = if op == Binary::Mul { Self::default() } else { self.clone() };
        for (factors, coefficient) in other.terms() {
            match op {
                Binary::Add => result.add(factors.to_vec(), coefficient)?,
                Binary::Sub => result.add(factors.to_vec(), coefficient.checked_neg()?)?,
                Binary::Mul => self.terms().try_for_each(|(own, own_coefficient)| {
                    result.add([own, factors].concat(), own_coefficient.checked_mul(coefficient)?)
                })?,
                _ => return None,
            }
        }
        (matches!(op, Binary::Add | Binary::Sub | Binary::Mul) && result.0.len() <= MOST_TERMS)
            .then_some(result)
    }

    fn add(&mut self, mut factors: Vec<Value>, coefficient: i32) -> Option<()> {
        factors.sort();
        let sum = self.0.remove(&factors).unwrap_or(0).checked_add(coefficient)?;
        if factors.len() > HIGHEST_DEGREE {
            return None;
        }
        if sum != 0 {
            self.0.insert(factors, sum);
        }
        Some(())
    }

    pub fn terms(&self) -> impl Iterator<Item = (&[Value], i32)> {
        self.0.iter().map(|(factors, &coefficient)| (&factors[..], coefficient))
    }

    pub fn as_constant(&self) -> Option<i32> {
        self.0.keys().all(Vec::is_empty).then(|| self.0.values().sum())
    }

    /// The terms whose factors pass `test`.
    pub fn part(&self, test: impl Fn(&[Value]) -> bool) -> Self {
        Self(self.0.clone().into_iter().filter(|(factors, _)| test(factors)).collect())
    }

    pub fn has_only(&self, test: impl Fn(Value) -> bool) -> bool {
        self.0.keys().flatten().copied().all(test)
    }

    /// How much it grows with `counter`, if it is linear in that.
    pub fn step(&self, counter: Value) -> Option<Self> {
        let terms =
            self.terms().filter(|(factors, _)| factors.contains(&counter)).map(|(factors, coefficient)| {
                let rest: Vec<_> = factors.iter().copied().filter(|&factor| factor != counter).collect();
                (rest.len() + 1 == factors.len()).then_some((rest, coefficient))
            });
        terms.collect::<Option<_>>().map(Self)
    }

    /// Computes it.
    pub fn build(&self, b: &mut Builder) -> Value {
        let zero = b.usize(0);
        self.terms().fold(zero, |sum, (factors, coefficient)| {
            let size = b.usize(coefficient.unsigned_abs() as usize);
            let product =
                factors.iter().fold(size, |product, &factor| b.wrapping(Binary::Mul, product, factor));
            b.wrapping(if coefficient < 0 { Binary::Sub } else { Binary::Add }, sum, product)
        })
    }
}

/// How each `usize` of a function is made.
pub struct Polynomials {
    numbers: HashMap<Value, i32>,
    operations: HashMap<Value, (Binary, [Value; 2])>,
}

impl Polynomials {
    pub fn of(function: &Function) -> Self {
        let mut numbers = HashMap::default();
        let mut operations = HashMap::default();
        function.body.walk(&mut |op| match op.kind {
            OpKind::Const(Const::Number(ref digits)) => {
                numbers.extend(digits.parse().ok().map(|number: i32| (op.results[0], number)))
            }
            OpKind::Prim(
                Prim::Binary(binary @ (Binary::Add | Binary::Sub | Binary::Mul)) | Prim::Wrapping(binary),
            ) if function.types.is_usize(function.ty(op.results[0])) => {
                operations.insert(op.results[0], (binary, [op.args[0], op.args[1]]));
            }
            _ => {}
        });
        Self { numbers, operations }
    }

    pub fn number(&self, value: Value) -> Option<i32> {
        self.numbers.get(&value).copied()
    }

    /// `value`, with the arithmetic that gives the `inner` values multiplied out.
    pub fn inside(&self, value: Value, inner: &HashSet<Value>) -> Polynomial {
        let mut budget = MOST_EXPANDED;
        self.expand(value, inner, &mut budget)
    }

    fn expand(&self, value: Value, inner: &HashSet<Value>, budget: &mut usize) -> Polynomial {
        let expanded = match self.operations.get(&value) {
            Some(&(binary, operands)) if inner.contains(&value) && *budget > 0 => {
                *budget -= 1;
                let [a, b] = operands.map(|operand| self.expand(operand, inner, budget));
                a.apply(binary, &b)
            }
            _ => self.number(value).map(Polynomial::constant),
        };
        expanded.unwrap_or_else(|| Polynomial::of(value))
    }
}
