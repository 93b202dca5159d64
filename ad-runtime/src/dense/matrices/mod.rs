//! nalgebra's matrices, vectors and points, its rotations, and its LU and Cholesky factors.
//! A shadow has the elements' slopes in column-major order.

mod elements;
mod tangent;

use super::call::Has;
use super::fixed::Sized;
use super::floats::Floats;
use super::frame::Elementwise;
use super::operand::{Form, Kind, Open, Receiver, settings};
use super::operators::{operators, pairs, prelude::*};
use super::region::{Region, Shape};
use super::rules::*;
use crate::buffers::Buffer;
use nalgebra::allocator::Allocator;
use nalgebra::{
    Cholesky, ComplexField, Const, DVectorViewMut, DefaultAllocator, Dim, DimMin, DimMinimum, Dyn, LU,
    Matrix, Point, Quaternion, RawStorage, Rotation, Scalar, Unit,
};

/// The dimensions of a matrix.
pub trait Extent {
    type Form<K: Kind, T: Real>: Form<Kind = K>;
}

impl<const R: usize, const C: usize> Extent for (Const<R>, Const<C>) {
    type Form<K: Kind, T: Real> = Sized<K, T, R, C>;
}

impl<C> Extent for (Dyn, C) {
    type Form<K: Kind, T: Real> = Open<K, T>;
}

impl<const R: usize> Extent for (Const<R>, Dyn) {
    type Form<K: Kind, T: Real> = Open<K, T>;
}

impl<T: Real, R: Dim, C: Dim, S: RawStorage<T, R, C>> Operand for Matrix<T, R, C, S>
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
        let copy = || Floats::collect(self.len(), self.iter().map(|x| x.real_into()));
        crate::protocol::Sequence::contiguous(self).map_or_else(copy, Floats::of_slice)
    }

    #[inline]
    fn region(&self) -> Region {
        elements::memory(self)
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

receivers! {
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
        impl<T: Real + Scalar, $($generics)*> Operand for $wrapper $(where $($bounds)*)? {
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
    [const D: usize] Point<T, D> => Sized<family::Matrix, T, D, 1>: |point| point.coords;
    [const D: usize] Rotation<T, D> => Sized<family::Rotation, T, D, D>: |rotation| rotation.matrix();
    [] Quaternion<T> => Sized<family::Quaternion, T, 4, 1>: |quaternion| quaternion.coords;
    [] Unit<Quaternion<T>> => Sized<family::Versor, T, 4, 1>: |unit| unit.coords;
    [R: Dim, C: Dim, S: RawStorage<T, R, C>] Unit<Matrix<T, R, C, S>> where [(R, C): Extent]
        => <(R, C) as Extent>::Form<family::Matrix, T>: |unit| unit.as_ref();
    [D: Dim] Cholesky<T, D> where [T: ComplexField, DefaultAllocator: Allocator<D, D>, (D, D): Extent]
        => <(D, D) as Extent>::Form<family::Cholesky, T>: |factor| factor.l_dirty();
}

impl<T: Real + ComplexField, R: DimMin<C>, C: Dim> Operand for LU<T, R, C>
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
        Floats::collect(
            packed.len() + rows.len(),
            packed.iter().map(|x| x.real_into()).chain(rows.iter().copied()),
        )
    }
}

settings! {
    [] Dyn => Unread: |_| [];
    [const N: usize] Const<N> => Unread: |_| [];
}

// The rule of each name, from the table in `pullback-rules`.
include!(concat!(env!("OUT_DIR"), "/matrices.rs"));

macro_rules! linear_spaces {
    ($($family:ident)*) => {$(
        pairs! {
            $family $family: Add => Each<Plus>, Sub => Each<Minus>, AddAssign => InPlace<Plus>, SubAssign => InPlace<Minus>;
            $family Scalar: Mul => Each<Times>, Div => Each<Over>, MulAssign => InPlace<Times>, DivAssign => InPlace<Over>;
            Scalar $family: Mul => Each<Times>;
            $family Unread: Neg => Each<Negated>;
        }
    )*};
}

linear_spaces!(Matrix Quaternion);

pairs! {
    Matrix Matrix: Mul => MatrixProduct<false>, MulAssign => Assigning<MatrixProduct<false>>;
    Matrix Rotation: Mul => MatrixProduct<false>, MulAssign => Assigning<MatrixProduct<false>>;
    Rotation Rotation: Mul => MatrixProduct<false>, MulAssign => Assigning<MatrixProduct<false>>;
    Rotation Matrix: Mul => MatrixProduct<false>;
    Quaternion Quaternion: Mul => ByFormula<Hamilton>, MulAssign => Assigning<ByFormula<Hamilton>>;
    Versor Versor: Mul => ByFormula<Hamilton>, MulAssign => Assigning<ByFormula<Hamilton>>;
    Versor Matrix: Mul => ByFormula<Rotated>;
}

macro_rules! all_operators {
    ($([$($generics:tt)*] $operand:ty;)*) => {$(
        operators!(binary [$($generics)*, B] $operand, B; ['a, $($generics)*, B] &'a $operand, B;);
        operators!(negation [$($generics)*] $operand; ['a, $($generics)*] &'a $operand;);
        operators!(assignment [$($generics)*] $operand;);
    )*};
}

all_operators! {
    [T, R, C, S] Matrix<T, R, C, S>;
    [T: Scalar, const D: usize] Point<T, D>;
    [T, const D: usize] Rotation<T, D>;
    [T] Quaternion<T>;
    [T] Unit<T>;
}

operators! { binary
    [T: Real, R, C, S] T, Matrix<T, R, C, S>;
    ['a, T: Real, R, C, S] T, &'a Matrix<T, R, C, S>;
    [T: Real + Scalar, const D: usize] T, Point<T, D>;
    ['a, T: Real + Scalar, const D: usize] T, &'a Point<T, D>;
    [T: Real] T, Quaternion<T>;
    ['a, T: Real] T, &'a Quaternion<T>;
}
