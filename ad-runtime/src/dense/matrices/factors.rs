//! Factorisations of matrices, each of which stands for a tuple of matrices or for one.
//!
//! A part of a shadow in an `Option` appears when it is first written, so a rule sees which ones are used.

use super::receivers;
use super::tangent::borrowed;
use crate::dense::element::Element;
use crate::dense::floats::Floats;
use crate::dense::joined::{Joined, Piece};
use crate::dense::operand::{Maybe, Open, Operand, Parts, Receiver, family};
use crate::dense::region::Shape;
use crate::tangent::{Differentiable, Leaf, Mismatch, Part, Shadow, name, zero};
use nalgebra::allocator::Allocator;
use nalgebra::{
    ColPivQR, ComplexField, DefaultAllocator, Dim, DimDiff, DimMin, DimMinimum, DimSub, FullPivLU, Matrix,
    OMatrix, OVector, QR, RawStorage, RealField, SVD, Schur, SymmetricEigen, U1, Unit,
};

impl<T, R: Dim, C: Dim, S: RawStorage<T, R, C>> Piece for Matrix<T, R, C, S> where Self: Operand {}
impl<T> Piece for Unit<T> where Self: Operand {}

type FormOf<T> = <T as Operand>::Form;
type Values<T, R, C> = OVector<T, DimMinimum<R, C>>;
type Left<T, R, C> = OMatrix<T, R, DimMinimum<R, C>>;
type Right<T, R, C> = OMatrix<T, DimMinimum<R, C>, C>;

macro_rules! factorisations {
    ($($element:ident [$($generics:tt)*] $factors:ty where [$($allocators:tt)*] [$($piece:ty),*]
        => $family:ident, $form:ty, $pieces:ty: |$this:ident| $expr:expr;)*) => {$(
        receivers!([$($generics)*] $factors where [T: ComplexField, DefaultAllocator: $($allocators)*] => $family;);

        impl<T: Element + $element, $($generics)*> Differentiable for $factors
        where
            DefaultAllocator: $($allocators)*,
            $($piece: Differentiable,)*
        {
            type Tangent = <$pieces as Differentiable>::Tangent;

            crate::tangent::duplicated_as_clone!();

            fn zero_tangent(&self) -> Self::Tangent {
                let $this = self;
                $expr.zero_tangent()
            }

            fn __mismatch(&self, tangent: &Self::Tangent) -> Option<Mismatch> {
                let $this = self;
                $expr.__mismatch(tangent)
            }

            fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
                let $this = self;
                $expr.__each_float(visitor);
            }

            fn __map_floats(&mut self, _: &mut impl FnMut(f64) -> f64) {
                borrowed();
            }
        }

        impl<T: Element + $element, $($generics)*> Operand for $factors
        where
            DefaultAllocator: $($allocators)*,
            $($piece: Piece,)*
        {
            type Form = $form;
            type Core = Self;

            fn outline(&self) -> Option<Shape> {
                let $this = self;
                $expr.outline()
            }

            fn floats(&self) -> Floats<'_> {
                let $this = self;
                $expr.floats().into_owned()
            }

            fn part_lengths(&self) -> Parts {
                let $this = self;
                $expr.part_lengths()
            }
        }
    )*};
}

factorisations! {
    ComplexField [D: Dim] SymmetricEigen<T, D> where [Allocator<D, D> + Allocator<D>] [OVector<T::RealField, D>, OMatrix<T, D, D>]
        => Eigen, Joined<family::Eigen, (Maybe<FormOf<OVector<T::RealField, D>>>, Maybe<FormOf<OMatrix<T, D, D>>>)>,
        (Option<OVector<T::RealField, D>>, Option<OMatrix<T, D, D>>):
        |it| (Some(it.eigenvalues.clone()), Some(it.eigenvectors.clone()));

    RealField [R: DimMin<C>, C: Dim] SVD<T, R, C>
        where [Allocator<DimMinimum<R, C>, C> + Allocator<R, DimMinimum<R, C>> + Allocator<DimMinimum<R, C>>]
        [Values<T, R, C>, Left<T, R, C>, Right<T, R, C>]
        => Svd, Joined<family::Svd, (Maybe<FormOf<Values<T, R, C>>>, Maybe<FormOf<Left<T, R, C>>>, Maybe<FormOf<Right<T, R, C>>>)>,
        (Option<Values<T, R, C>>, Option<Left<T, R, C>>, Option<Right<T, R, C>>):
        |it| (Some(it.singular_values.clone()), it.u.clone(), it.v_t.clone());

    RealField [R: DimMin<C>, C: Dim] QR<T, R, C>
        where [
            Allocator<R, C> + Allocator<R> + Allocator<DimMinimum<R, C>>
                + Allocator<DimMinimum<R, C>, C> + Allocator<R, DimMinimum<R, C>>
        ]
        [Left<T, R, C>, Right<T, R, C>]
        => Qr, Joined<family::Qr, (FormOf<Left<T, R, C>>, FormOf<Right<T, R, C>>)>, (Left<T, R, C>, Right<T, R, C>):
        |it| (it.q(), it.r());

    ComplexField [R: DimMin<C>, C: Dim] ColPivQR<T, R, C>
        where [
            Allocator<R, C> + Allocator<R> + Allocator<DimMinimum<R, C>>
                + Allocator<DimMinimum<R, C>, C> + Allocator<R, DimMinimum<R, C>>
        ]
        [OMatrix<T, R, C>] => Pivoted, Open<family::Pivoted, T>, OMatrix<T, R, C>:
        |it| ({
            let mut product = it.q() * it.r();
            it.p().inv_permute_columns(&mut product);
            product
        });

    ComplexField [R: DimMin<C>, C: Dim] FullPivLU<T, R, C>
        where [Allocator<R, C> + Allocator<DimMinimum<R, C>> + Allocator<DimMinimum<R, C>, C> + Allocator<R, DimMinimum<R, C>>]
        [OMatrix<T, R, C>] => Pivoted, Open<family::Pivoted, T>, OMatrix<T, R, C>:
        |it| ({
            let mut product = it.l() * it.u();
            it.p().inv_permute_rows(&mut product);
            it.q().inv_permute_columns(&mut product);
            product
        });
    ComplexField [D: DimSub<U1>] Schur<T, D>
        where [Allocator<D, D> + Allocator<D> + Allocator<D, DimDiff<D, U1>> + Allocator<DimDiff<D, U1>>]
        [OMatrix<T, D, D>] => Pivoted, Open<family::Pivoted, T>, OMatrix<T, D, D>:
        |it| ({
            let (q, t) = it.clone().unpack();
            &q * t * q.adjoint()
        });
}

macro_rules! fields {
    ($($name:literal of ($($item:ident)*): $field:ty, |$this:ident| $read:expr, $write:expr;)*) => {$(
        impl<const V: u64, $($item: Shadow),*> Part<V, { name($name) }, $field> for ($(Option<$item>,)*) {
            #[inline]
            fn part(&self) -> Option<&$field> {
                let $this = self;
                $read
            }

            #[inline]
            fn part_mut(&mut self) -> &mut $field {
                let $this = self;
                $write
            }
        }
    )*};
}

fields! {
    "eigenvalues" of (A B): A, |it| it.0.as_ref(), it.0.get_or_insert_with(zero);
    "eigenvectors" of (A B): B, |it| it.1.as_ref(), it.1.get_or_insert_with(zero);
    "singular_values" of (A B C): A, |it| it.0.as_ref(), it.0.get_or_insert_with(zero);
    "u" of (A B C): Option<B>, |it| Some(&it.1), &mut it.1;
    "v_t" of (A B C): Option<C>, |it| Some(&it.2), &mut it.2;
}
