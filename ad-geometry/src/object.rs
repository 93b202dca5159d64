//! A value of some [`Form`] inside a formula, and what is done to each of its floats alike.

use crate::trace::{self, Float, Test, number};
use crate::{Family, Form};
use std::ops::{Add, Div, Mul, Neg, Range, Sub};

#[derive(Clone, Copy)]
pub struct Object {
    pub form: Form,
    /// Where its floats are among those of the trace's objects.
    start: usize,
}

/// A column of nalgebra's.
pub fn vector(floats: &[Float]) -> Object {
    Form::column(Family::Matrix, floats.len()).holding(floats)
}

impl Form {
    pub(crate) fn holding(self, floats: &[Float]) -> Object {
        trace::with(|trace| {
            trace.objects.extend_from_slice(floats);
            Object { form: self, start: trace.objects.len() - floats.len() }
        })
    }

    /// It holds the floats of `parts`, one after another.
    pub(crate) fn joining(self, parts: &[Object]) -> Object {
        self.holding(&parts.iter().flat_map(|part| part.floats()).collect::<Vec<_>>())
    }

    pub(crate) fn filled(self, element: &dyn Fn(usize, usize) -> Float) -> Object {
        self.holding(&(0..self.count()).map(|at| element(at % self.rows, at / self.rows)).collect::<Vec<_>>())
    }

    pub(crate) fn splat(self, float: Float) -> Object {
        self.filled(&|_, _| float)
    }

    pub(crate) fn identity(self) -> Object {
        self.filled(&|row, column| number(f64::from(row == column)))
    }

    /// The identity, with as much of `corner` as fits at its top left.
    pub(crate) fn around(self, corner: Object) -> Object {
        self.filled(&|row, column| match row < corner.form.rows && column < corner.form.columns {
            true => corner.element(row, column),
            false => number(f64::from(row == column)),
        })
    }

    /// The identity, with `floats` at the start of its diagonal.
    pub(crate) fn diagonal(self, floats: Object) -> Object {
        self.filled(&|row, column| match row == column && row < floats.len() {
            true => floats.at(row),
            false => number(f64::from(row == column)),
        })
    }

    pub(crate) fn with_rows(self, rows: usize) -> Self {
        Self { rows, ..self }
    }
}

impl From<Float> for Object {
    fn from(float: Float) -> Self {
        Form::NUMBER.holding(&[float])
    }
}

impl Object {
    pub fn family(self) -> Family {
        self.form.family
    }

    pub fn len(self) -> usize {
        self.form.count()
    }

    pub fn at(self, at: usize) -> Float {
        trace::with(|trace| trace.objects[self.start + at])
    }

    pub fn element(self, row: usize, column: usize) -> Float {
        self.at(column * self.form.rows + row)
    }

    /// The only float of a number.
    pub fn float(self) -> Float {
        self.at(0)
    }

    pub fn floats(self) -> Vec<Float> {
        let range = self.start..self.start + self.len();
        trace::with(|trace| trace.objects[range].to_vec())
    }

    pub fn first<const N: usize>(self) -> [Float; N] {
        std::array::from_fn(|at| self.at(at))
    }

    /// The value of a setting, if it is less than `limit`.
    pub fn index(self, limit: usize) -> Option<usize> {
        if let Family::Setting(index) = self.family() { (index < limit).then_some(index) } else { None }
    }

    /// The same floats, or the first of them.
    pub fn recast(self, form: Form) -> Self {
        Self { form, ..self }
    }

    pub fn of(self, family: Family) -> Self {
        self.recast(self.form.of(family))
    }

    /// Some of its floats, as a column of nalgebra's.
    pub fn part(self, range: Range<usize>) -> Self {
        Self { form: Form::column(Family::Matrix, range.len()), start: self.start + range.start }
    }

    pub fn column(self, at: usize) -> Self {
        self.part(at * self.form.rows..(at + 1) * self.form.rows)
    }

    /// The square at its top left.
    pub fn corner(self, side: usize) -> Self {
        Form::square(Family::Matrix, side).around(self)
    }

    /// The same, with `floats` at the top of this column.
    pub fn with_column(self, at: usize, floats: Self) -> Self {
        self.form.filled(&|row, column| match column == at && row < floats.len() {
            true => floats.at(row),
            false => self.element(row, column),
        })
    }

    pub fn with(self, at: usize, float: Float) -> Self {
        let mut floats = self.floats();
        floats[at] = float;
        self.form.holding(&floats)
    }

    pub fn pushed(self, last: Float) -> Self {
        self.form.with_rows(self.len() + 1).joining(&[self, last.into()])
    }

    pub fn map(self, map: &dyn Fn(Float) -> Float) -> Self {
        self.form.holding(&self.floats().into_iter().map(map).collect::<Vec<_>>())
    }

    /// A number meets every float of the other operand.
    pub fn zip(self, other: Self, map: &dyn Fn(Float, Float) -> Float) -> Self {
        let form = if self.family() == Family::Number { other.form } else { self.form };
        let nth = |it: Self, at| it.at(if it.family() == Family::Number { 0 } else { at });
        form.holding(&(0..form.count()).map(|at| map(nth(self, at), nth(other, at))).collect::<Vec<_>>())
    }

    pub fn fold(self, join: &dyn Fn(Float, Float) -> Float) -> Option<Float> {
        self.floats().into_iter().reduce(join)
    }
}

impl Test {
    /// What one of the arms gives, which is of this form.
    pub fn choose(self, form: Form, then: &dyn Fn() -> Object, otherwise: &dyn Fn() -> Object) -> Object {
        form.holding(&self.branch(&|| then().floats(), &|| otherwise().floats()))
    }
}

impl Neg for Object {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(&Neg::neg)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        /// Float by float.
        impl $operator for Object {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.zip(other, &$operator::$method)
            }
        }

        impl $operator<Float> for Object {
            type Output = Self;

            fn $method(self, other: Float) -> Self {
                self.$method(Self::from(other))
            }
        }

        impl $operator<f64> for Object {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.$method(number(other))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);
