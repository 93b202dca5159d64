//! Handles of floats, whose arithmetic is recorded in the thread's current trace.

use crate::graph::{Block, Comparison, Function, Id, Node, Step};
use crate::table::{Bits, Precision};
use std::cell::RefCell;
use std::ops::{Add, BitAnd, Div, Mul, Neg, Sub};

#[derive(Clone, Copy)]
pub struct Float(pub Id);

#[derive(Clone, Copy)]
pub struct Test(pub Id);

pub struct Trace {
    pub steps: Vec<Step>,
    /// The value of each id that is a constant.
    pub constants: Vec<Option<f64>>,
    /// The floats of every object, which is then a handle too.
    pub objects: Vec<Float>,
    pub bits: Bits,
    pub precision: Precision,
}

thread_local! {
    static CURRENT: RefCell<Option<Trace>> = const { RefCell::new(None) };
}

/// Runs `formula`, whose first `inputs` ids are given.
pub fn record<T>(inputs: usize, bits: Bits, precision: Precision, formula: impl FnOnce() -> T) -> (T, Trace) {
    let constants = vec![None; inputs];
    CURRENT.set(Some(Trace { steps: Vec::new(), constants, objects: Vec::new(), bits, precision }));
    (formula(), CURRENT.take().expect("it has just been set"))
}

pub fn with<T>(work: impl FnOnce(&mut Trace) -> T) -> T {
    CURRENT.with_borrow_mut(|trace| work(trace.as_mut().expect("a formula is running")))
}

fn define(node: Node) -> Id {
    with(|trace| {
        let id = trace.constants.len() as Id;
        trace.constants.push(if let Node::Constant(value) = node { Some(value) } else { None });
        trace.steps.push(Step::Define(id, node));
        id
    })
}

/// From here on, the formula has no more of the crate's bits than this.
pub fn limit_to(bits: Bits) {
    with(|trace| trace.bits = trace.bits.max(bits));
}

/// The precision of the floats that the crate runs on.
pub fn epsilon() -> f64 {
    with(|trace| if trace.precision == Precision::Single { f32::EPSILON.into() } else { f64::EPSILON })
}

pub fn number(value: f64) -> Float {
    Float(define(Node::Constant(value)))
}

/// What the crate's own call gave.
pub fn value() -> Float {
    Float(define(Node::Value))
}

pub fn sum(terms: impl IntoIterator<Item = Float>) -> Float {
    terms.into_iter().reduce(Add::add).unwrap_or_else(|| number(0.0))
}

pub fn length(square: Float, parts: &[Float], is_careful: bool) -> Float {
    Float(define(Node::Length { square: square.0, parts: parts.iter().map(|it| it.0).collect(), is_careful }))
}

impl Test {
    /// What one of the arms gives. The other does not run.
    pub fn branch(self, then: &dyn Fn() -> Vec<Float>, otherwise: &dyn Fn() -> Vec<Float>) -> Vec<Float> {
        let arms = [then, otherwise].map(|arm| {
            let outer = with(|trace| std::mem::take(&mut trace.steps));
            let yields = arm().into_iter().map(|it| it.0).collect();
            Block { steps: with(|trace| std::mem::replace(&mut trace.steps, outer)), yields }
        });
        with(|trace| {
            let first = trace.constants.len();
            let end = first + arms[0].yields.len();
            trace.constants.resize(end, None);
            trace.steps.push(Step::Branch { test: self.0, arms, first: first as Id });
            (first..end).map(|id| Float(id as Id)).collect()
        })
    }

    /// The same for one float.
    pub fn either(self, then: &dyn Fn() -> Float, otherwise: &dyn Fn() -> Float) -> Float {
        self.branch(&|| vec![then()], &|| vec![otherwise()])[0]
    }

    /// 1 if it holds, and -1 if not.
    pub fn sign(self) -> Float {
        self.either(&|| number(1.0), &|| number(-1.0))
    }
}

impl BitAnd for Test {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(define(Node::Compare(Comparison::Both, [self.0, other.0])))
    }
}

impl From<f64> for Float {
    fn from(value: f64) -> Self {
        number(value)
    }
}

macro_rules! methods {
    ($($method:ident $function:ident),*; $($pair:ident $of_two:ident),*; $($test:ident $comparison:ident),*) => {
        impl Float {
            $(pub fn $method(self) -> Self {
                self.apply(Function::$function, self)
            })*

            $(pub fn $pair(self, other: Self) -> Self {
                self.apply(Function::$of_two, other)
            })*

            $(pub fn $test(self, other: impl Into<Self>) -> Test {
                let other = other.into();
                Test(define(Node::Compare(Comparison::$comparison, [self.0, other.0])))
            })*
        }
    };
}

methods! {
    abs Abs, signum Signum, floor Floor, trunc Trunc, sqrt Sqrt, exp Exp, ln Ln, sin Sin, cos Cos, asin Asin, acos Acos;
    min Min, max Max, powf Powf, atan2 Atan2;
    below Less, at_most AtMost, equals Equal, differs_from Unequal
}

impl Float {
    /// Zeros and ones are folded away where the bits do not matter.
    fn apply(self, function: Function, other: Self) -> Self {
        let known =
            |it: Self| with(|trace| trace.constants[it.0 as usize].filter(|_| trace.bits >= Bits::Close));
        match (function, known(self), known(other)) {
            (Function::Mul | Function::Neg, Some(0.0), _) => self,
            (Function::Add | Function::Sub, _, Some(0.0)) | (Function::Mul, _, Some(1.0)) => self,
            (Function::Add, Some(0.0), _) | (Function::Mul, Some(1.0), _) | (Function::Mul, _, Some(0.0)) => {
                other
            }
            _ => Self(define(Node::Apply(function, [self.0, other.0]))),
        }
    }

    pub fn above(self, other: impl Into<Self>) -> Test {
        other.into().below(self)
    }

    pub fn with_slopes_of(self, other: Self) -> Self {
        Self(define(Node::Alike([self.0, other.0])))
    }

    /// Its value, as a constant.
    pub fn frozen(self) -> Self {
        self.with_slopes_of(number(0.0))
    }

    /// On the closed interval it passes.
    pub fn clamp(self, least: Self, most: Self) -> Self {
        self.below(least).either(&|| least, &|| self.above(most).either(&|| most, &|| self))
    }

    /// Its derivative is NaN where the test holds.
    pub fn undefined_if(self, test: Test) -> Self {
        test.either(&|| self * f64::NAN, &|| self)
    }

    /// The polynomial with these coefficients, from the constant on.
    pub fn series(self, coefficients: &[f64]) -> Self {
        coefficients.iter().map(|&it| number(it)).rev().reduce(|tail, it| it + self * tail).unwrap_or(self)
    }
}

impl Neg for Float {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply(Function::Neg, self)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Float {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.apply(Function::$operator, other)
            }
        }

        impl $operator<f64> for Float {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.$method(number(other))
            }
        }

        impl $operator<Float> for f64 {
            type Output = Float;

            fn $method(self, other: Float) -> Float {
                number(self).$method(other)
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);
