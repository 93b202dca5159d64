//! nalgebra's matrices, vectors and points, its rotations and motions, and its factorisations.
//! A shadow has the elements' slopes in column-major order.

pub(super) mod composed;
mod conversions;
mod elements;
mod factors;
mod motions;
mod tangent;

use super::call::Has;
use super::element::Element;
use super::fixed::Sized;
use super::floats::Floats;
use super::frame::Elementwise;
use super::operand::{Form, Kind, Open, Packed, Receiver, settings};
use super::operators::{by_formulas, linear_spaces, operators, pairs, prelude::*};
use super::region::{Region, Shape};
use super::rules::*;
use crate::buffers::Buffer;
use nalgebra::allocator::Allocator;
use nalgebra::{
    Cholesky, ComplexField, Const, DVectorViewMut, DefaultAllocator, Dim, DimMin, DimMinimum, Dyn, LU,
    Matrix, Point, Quaternion, RawStorage, Rotation, SMatrix, Scalar, Scale, Translation, Unit,
};

/// The dimensions of a matrix.
pub trait Extent {
    type Form<K: Kind, T: Element>: Form<Kind = K::Class>;
}

impl<const R: usize, const C: usize> Extent for (Const<R>, Const<C>) {
    type Form<K: Kind, T: Element> = Sized<K, T, R, C>;
}

impl<C> Extent for (Dyn, C) {
    type Form<K: Kind, T: Element> = Open<K, T>;
}

impl<const R: usize> Extent for (Const<R>, Dyn) {
    type Form<K: Kind, T: Element> = Open<K, T>;
}

impl<T: Element, R: Dim, C: Dim, S: RawStorage<T, R, C>> Operand for Matrix<T, R, C, S>
where
    (R, C): Extent,
{
    type Form = <(R, C) as Extent>::Form<family::Matrix, T>;
    type Core = Self;

    #[inline]
    fn outline(&self) -> Option<Shape> {
        Some(Shape::new(&[self.ncols(), self.nrows()]))
    }

    #[inline]
    fn floats(&self) -> Floats<'_> {
        let copy = || T::floats_of(self.len(), self.iter());
        crate::protocol::Sequence::contiguous(self).map_or_else(copy, T::floats_in)
    }

    #[inline]
    fn region(&self) -> Region {
        elements::memory(self)
    }
}

impl<T: Real, const R: usize, const C: usize> Packed for SMatrix<T, R, C> {
    type ListKind = family::List;
    type ListElement = T;
    const PACKED_LEN: usize = R * C;

    #[inline(always)]
    fn packed_float(&self, at: usize) -> f64 {
        self.data.0.as_flattened()[at].real_into()
    }
}

macro_rules! receivers {
    ($([$($generics:tt)*] $receiver:ty $(where [$($bounds:tt)*])? => $family:ident;)*) => {$(
        impl<T, $($generics)*> Receiver for $receiver $(where $($bounds)*)? {
            type Kind = family::$family;
            type Element = T;
        }
    )*};
}

use receivers;

receivers! {
    [const D: usize] Translation<T, D> => Translation;
    [const D: usize] Scale<T, D> => Scale;
    [R, C, S] Matrix<T, R, C, S> => Matrix;
    [R, C, S] Unit<Matrix<T, R, C, S>> => Matrix;
    [const D: usize] Point<T, D> where [T: Scalar] => Matrix;
    [const D: usize] Rotation<T, D> => Rotation;
    [] Quaternion<T> => Quaternion;
    [] Unit<Quaternion<T>> => Versor;
    [D: Dim] Cholesky<T, D> where [T: ComplexField, DefaultAllocator: Allocator<D, D>] => Cholesky;
    [R: DimMin<C>, C: Dim] LU<T, R, C>
        where [T: ComplexField, DefaultAllocator: Allocator<R, C> + Allocator<DimMinimum<R, C>>] => Lu;
}

/// Types that hold one matrix.
macro_rules! wrappers {
    ($([$($generics:tt)*] $wrapper:ty $(where [$($bounds:tt)*])? => $form:ty: |$this:ident| $matrix:expr;)*) => {$(
        impl<T: Element + Scalar, $($generics)*> Operand for $wrapper $(where $($bounds)*)? {
            type Form = $form;
            type Core = Self;

            #[inline]
            fn outline(&self) -> Option<Shape> {
                let $this = self;
                $matrix.outline()
            }

            #[inline]
            fn floats(&self) -> Floats<'_> {
                let $this = self;
                $matrix.floats()
            }

            #[inline]
            fn region(&self) -> Region {
                let $this = self;
                $matrix.memory()
            }
        }
    )*};
}

wrappers! {
    [const D: usize] Translation<T, D> => Sized<family::Translation, T, D, 1>: |shift| shift.vector;
    [const D: usize] Scale<T, D> => Sized<family::Scale, T, D, 1>: |scale| scale.vector;
    [const D: usize] Point<T, D> => Sized<family::Point, T, D, 1>: |point| point.coords;
    [const D: usize] Rotation<T, D> => Sized<family::Rotation, T, D, D>: |rotation| rotation.matrix();
    [] Quaternion<T> => Sized<family::Quaternion, T, 4, 1>: |quaternion| quaternion.coords;
    [] Unit<Quaternion<T>> => Sized<family::Versor, T, 4, 1>: |unit| unit.coords;
    [R: Dim, C: Dim, S: RawStorage<T, R, C>] Unit<Matrix<T, R, C, S>> where [(R, C): Extent]
        => <(R, C) as Extent>::Form<family::Direction, T>: |unit| unit.as_ref();
    [D: Dim] Cholesky<T, D> where [T: ComplexField, DefaultAllocator: Allocator<D, D>, (D, D): Extent]
        => <(D, D) as Extent>::Form<family::Cholesky, T>: |factor| factor.l_dirty();
}

impl<T: Element + ComplexField, R: DimMin<C>, C: Dim> Operand for LU<T, R, C>
where
    DefaultAllocator: Allocator<R, C> + Allocator<DimMinimum<R, C>>,
{
    type Form = Open<family::Lu, T>;
    type Core = Self;

    fn outline(&self) -> Option<Shape> {
        Some(Shape::new(&[self.lu_internal().ncols(), self.lu_internal().nrows()]))
    }

    fn floats(&self) -> Floats<'_> {
        let packed = self.lu_internal();
        let mut rows = Buffer::collect((0..packed.nrows()).map(|row| row as f64));
        self.p().permute_rows(&mut DVectorViewMut::from_slice(&mut rows, packed.nrows()));
        let rows = Buffer::collect(rows.iter().map(|&row| nalgebra::convert::<f64, T>(row)));
        T::floats_of(packed.len() + rows.len(), packed.iter().chain(rows.iter()))
    }
}

settings! {
    [] Dyn => Unread: |_| [];
    [const N: usize] Const<N> => Unread: |_| [];
}

// The rule of each name, from the table in `pullback-rules`.
include!(concat!(env!("OUT_DIR"), "/matrices.rs"));

linear_spaces!(Matrix Quaternion Dual);

pairs! {
    Matrix Matrix: Mul => MatrixProduct<false>, MulAssign => Assigning<MatrixProduct<false>>;
    Matrix Rotation: Mul => MatrixProduct<false>, MulAssign => Assigning<MatrixProduct<false>>;
    Rotation Rotation: Mul => MatrixProduct<false>, MulAssign => Assigning<MatrixProduct<false>>;
    Rotation Matrix: Mul => MatrixProduct<false>;
    Versor Unread: Neg => Each<Negated>;
    UnitDual Unread: Neg => Each<Negated>;
    Scale Scale: Mul => Each<Times>, MulAssign => InPlace<Times>;
    Scale Scalar: Mul => Each<Times>, MulAssign => InPlace<Times>;
    Scale Matrix: Mul => Each<Times>;
}

by_formulas! {
    Quaternion, [Quaternion]: [Mul MulAssign "mul"];
    Versor UnitComplex Translation Isometry Similarity Transform, [Matrix]: [Mul MulAssign "mul"];
    Matrix Rotation, [Rotation]: [Div DivAssign "div"];
    Versor UnitComplex Translation Isometry Similarity Transform,
        [Rotation Versor UnitComplex Translation Isometry Similarity]: [Mul MulAssign "mul", Div DivAssign "div"];
    Rotation, [Versor UnitComplex Translation Isometry Similarity]: [Mul MulAssign "mul", Div DivAssign "div"];
    Rotation Versor UnitComplex Translation Isometry Similarity, [Transform]: [Mul MulAssign "mul"];
    Transform, [Transform]: [Mul MulAssign "mul", Div DivAssign "div"];
    Dual UnitDual, [Dual UnitDual]: [Mul MulAssign "mul", Div DivAssign "div"];
    UnitDual, [Matrix Versor Translation Isometry]: [Mul MulAssign "mul"];
    Versor Translation Isometry, [UnitDual]: [Mul MulAssign "mul"];
}

macro_rules! all_operators {
    ($([$($generics:tt)*] $operand:ty;)*) => {$(
        operators!(binary [$($generics)*, B] $operand, B; ['a, $($generics)*, B] &'a $operand, B;);
        operators!(negation [$($generics)*] $operand; ['a, $($generics)*] &'a $operand;);
        operators!(assignment [$($generics)*] $operand;);
    )*};
}

use all_operators;

all_operators! {
    [T, R, C, S] Matrix<T, R, C, S>;
    [T: Scalar, const D: usize] Point<T, D>;
    [T, const D: usize] Rotation<T, D>;
    [T] Quaternion<T>;
    [T] Unit<T>;
    [T, const D: usize] Translation<T, D>;
    [T, const D: usize] Scale<T, D>;
}

operators! { binary
    [T: Real, R, C, S] T, Matrix<T, R, C, S>;
    ['a, T: Real, R, C, S] T, &'a Matrix<T, R, C, S>;
    [T: Real + Scalar, const D: usize] T, Point<T, D>;
    ['a, T: Real + Scalar, const D: usize] T, &'a Point<T, D>;
    [T: Real] T, Quaternion<T>;
    ['a, T: Real] T, &'a Quaternion<T>;
}
