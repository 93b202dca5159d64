//! num-complex's numbers. A tangent is a complex number too: the derivatives of the two parts.

use super::call::Has;
use super::element::Element;
use super::fixed::{Fixed, Sized};
use super::floats::Floats;
use super::frame::Accumulates;
use super::operand::{Packed, Receiver};
use super::operators::{operators, pairs, prelude::*};
use super::region::Shape;
use super::rules::*;
use crate::tangent::{Leaf, Mismatch, No, Tangential};
use crate::tape::Log;
use num_complex::Complex;

impl<T: Real> Differentiable for Complex<T> {
    type Tangent = Self;

    crate::tangent::duplicated_as_clone!();

    #[inline]
    fn zero_tangent(&self) -> Self {
        Self::blank()
    }

    #[inline]
    fn __mismatch(&self, _: &Self) -> Option<Mismatch> {
        None
    }

    #[inline]
    fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
        [self.re, self.im].__each_float(visitor);
    }

    fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.re.__map_floats(map);
        self.im.__map_floats(map);
    }

    fn __save(&self, log: &mut Log) {
        [self.re, self.im].__save(log);
    }

    fn __restore(log: &mut Log) -> Self {
        Self::new(T::__restore(log), T::__restore(log))
    }
}

impl<T: Real> Tangential for Complex<T> {
    type Wide<D: Directions> = Fixed<T::Wide<D>, 2, 1>;
    type Floatless = No;

    #[inline]
    fn blank() -> Self {
        Self::new(T::blank(), T::blank())
    }

    #[inline]
    fn spread<D: Directions>(&self, to: &mut Self::Wide<D>, at: usize) {
        [self.re, self.im].spread::<D>(&mut to.0[0], at);
    }

    #[inline]
    fn gather<D: Directions>(&mut self, Fixed([[re, im]]): &Self::Wide<D>, at: usize) {
        self.re.gather::<D>(re, at);
        self.im.gather::<D>(im, at);
    }
}

impl<T: Real> Operand for Complex<T> {
    type Form = Sized<family::Complex, T, 2, 1>;
    type Core = Self;

    #[inline]
    fn outline(&self) -> Option<Shape> {
        Some(Shape::new(&[1, 2]))
    }

    #[inline]
    fn floats(&self) -> Floats<'_> {
        Floats::collect(2, [self.re, self.im].into_iter().map(T::real_into))
    }
}

impl<T: Real> Element for Complex<T> {
    type Real = T;
    type Slopes<D: Directions> = Fixed<D::Of<T>, 2, 1>;
    const IS_COMPLEX: bool = true;

    #[inline]
    fn floats_of<'a>(len: usize, elements: impl Iterator<Item = &'a Self>) -> Floats<'static> {
        Floats::collect(2 * len, elements.flat_map(|it| [it.re.real_into(), it.im.real_into()]))
    }

    #[inline]
    fn floats_in(run: &[Self]) -> Floats<'_> {
        Self::floats_of(run.len(), run.iter())
    }
}

impl<T: Real> Packed for Complex<T> {
    type ListKind = family::List;
    type ListElement = Self;
    const PACKED_LEN: usize = 2;

    #[inline(always)]
    fn packed_float(&self, at: usize) -> f64 {
        [self.re, self.im][at].real_into()
    }
}

impl<T> Receiver for Complex<T> {
    type Element = T;
    type Kind = family::Complex;
}

impl<T> Accumulates for Complex<T> {}

// The rule of each name, from the table in `pullback-rules`.
include!(concat!(env!("OUT_DIR"), "/complex.rs"));

macro_rules! arithmetic {
    ($($left:ident $right:ident: $($symbol:ident $assign:ident $rule:ident),*;)*) => {
        pairs! {
            $($($left $right: $symbol => OnComplex<complex::$rule>, $assign => Assigning<OnComplex<complex::$rule>>;)*)*
        }
    };
}

arithmetic! {
    Complex Complex: Add AddAssign add, Sub SubAssign sub, Mul MulAssign mul, Div DivAssign div;
    Complex Scalar: Add AddAssign add, Sub SubAssign sub;
}

// A real factor keeps the two parts apart.
pairs! {
    Complex Scalar: Mul => Each<Times>, Div => Each<Over>, MulAssign => InPlace<Times>, DivAssign => InPlace<Over>;
    Scalar Complex: Add => OnComplex<complex::add>, Sub => OnComplex<complex::sub>;
    Scalar Complex: Mul => Each<Times>, Div => OnComplex<complex::div>;
}

pairs! {
    Array Complex: Add => Each<Plus>, Sub => Each<Minus>, Mul => Each<Times>, Div => Each<Over>;
    Complex Array: Add => Each<Plus>, Sub => Each<Minus>, Mul => Each<Times>, Div => Each<Over>;
    Array Complex: AddAssign => InPlace<Plus>, SubAssign => InPlace<Minus>, MulAssign => InPlace<Times>, DivAssign => InPlace<Over>;
    Matrix Complex: Mul => Each<Times>, Div => Each<Over>, MulAssign => InPlace<Times>, DivAssign => InPlace<Over>;
}

pairs!(Complex Unread: Neg => OnComplex<complex::neg>;);

operators! { binary
    [T, B] Complex<T>, B;
    ['a, T, B] &'a Complex<T>, B;
    [T: Real] T, Complex<T>;
    ['a, T: Real] T, &'a Complex<T>;
    ['a] &'a f32, Complex<f32>;
    ['a] &'a f64, Complex<f64>;
    ['a, 'b] &'a f32, &'b Complex<f32>;
    ['a, 'b] &'a f64, &'b Complex<f64>;
}

operators!(negation [T] Complex<T>; ['a, T] &'a Complex<T>;);
operators!(assignment [T] Complex<T>;);
