//! The tangent of a matrix or a view is an owned matrix, and that of any other type is the tangent of the
//! matrix in it. Mutable views are left out, as ndarray's are.

use crate::buffers::Deque;
use crate::dense::element::Element;
use crate::dense::fixed::Fixed;
use crate::dense::saved_as_clone;
use crate::protocol::{Discrete, Refill};
use crate::tangent::{
    Differentiable, Directions, Leaf, Mismatch, Real, Tangential, Wide, gather_items, spread_items,
    spread_run,
};
use crate::tape::Log;
use nalgebra::allocator::Allocator;
use nalgebra::{
    ArrayStorage, Cholesky, ComplexField, Const, DefaultAllocator, Dim, DimMin, DimMinimum, Dyn, LU, Matrix,
    OMatrix, Point, Quaternion, Rotation, SMatrix, SVector, Scalar, Scale, Translation, Unit, VecStorage,
    ViewStorage,
};

pub(super) fn borrowed() {
    panic!("the floats of a view or of a factorisation cannot be overwritten");
}

macro_rules! matrices {
    (@floats $owned:ty) => {
        type Tangent = $owned;

        #[inline]
        fn zero_tangent(&self) -> $owned {
            let (rows, columns) = self.shape_generic();
            <$owned>::from_element_generic(rows, columns, T::blank())
        }

        #[inline]
        fn __mismatch(&self, tangent: &$owned) -> Option<Mismatch> {
            Mismatch::of_shapes(&[self.nrows(), self.ncols()], &[tangent.nrows(), tangent.ncols()])
        }

        #[inline]
        fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
            self.iter().for_each(|element| element.__each_float(visitor));
        }
    };
    ($([$($generics:tt)*] $rows:ty, $columns:ty, $storage:ty => $wide:ty:
        |$this:ident, $shadow:ident, $at:ident| $spread:expr, $slopes:expr;)*) => {$(
        impl<T: Element + Scalar, $($generics)*> Differentiable for Matrix<T, $rows, $columns, $storage> {
            matrices!(@floats Self);
            saved_as_clone!();

            fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
                self.iter_mut().for_each(|element| element.__map_floats(map));
            }
        }

        impl<T: Element + Scalar, Down: Dim, Across: Dim, $($generics)*> Differentiable
            for Matrix<T, $rows, $columns, ViewStorage<'_, T, $rows, $columns, Down, Across>>
        {
            matrices!(@floats Matrix<T, $rows, $columns, $storage>);

            fn __map_floats(&mut self, _: &mut impl FnMut(f64) -> f64) {
                borrowed();
            }
        }

        impl<T: Element + Scalar, $($generics)*> Tangential for Matrix<T, $rows, $columns, $storage> {
            type Wide<D: Directions> = $wide;
            type Floatless = T::Floatless;

            #[inline]
            fn blank() -> Self {
                let [rows, columns] = [<$rows>::try_to_usize(), <$columns>::try_to_usize()].map(|len| len.unwrap_or(0));
                Self::from_element_generic(Dim::from_usize(rows), Dim::from_usize(columns), T::blank())
            }

            #[inline]
            fn spread<D: Directions>(&self, $shadow: &mut Self::Wide<D>, $at: usize) {
                let $this = self.as_slice();
                $spread;
            }

            #[inline]
            fn gather<D: Directions>(&mut self, $shadow: &Self::Wide<D>, at: usize) {
                gather_items::<T, D>(self.as_mut_slice(), $slopes, at);
            }
        }

        impl<T: Scalar, $($generics)*> Refill for Matrix<T, $rows, $columns, $storage> {
            fn refill(&mut self, new: Self) {
                if self.shape() == new.shape() { self.copy_from(&new) } else { *self = new }
            }
        }
    )*};
}

matrices! {
    [const R: usize, const C: usize] Const<R>, Const<C>, ArrayStorage<T, R, C> => Fixed<Wide<T, D>, R, C>:
        |floats, shadow, at| spread_items::<T, D>(floats, shadow.0.as_flattened_mut(), at), shadow.0.as_flattened();
    [C: Dim] Dyn, C, VecStorage<T, Dyn, C> => Deque<Wide<T, D>>:
        |floats, shadow, at| spread_run::<T, D>(floats, shadow, at), shadow;
    [const R: usize] Const<R>, Dyn, VecStorage<T, Const<R>, Dyn> => Deque<Wide<T, D>>:
        |floats, shadow, at| spread_run::<T, D>(floats, shadow, at), shadow;
}

macro_rules! wrappers {
    ($([$($generics:tt)*] $wrapper:ty $(where [$($bounds:tt)*])? => $inner:ty:
        |$this:ident, $map:pat_param| $read:expr, $overwrite:expr, { $($members:tt)* })*) => {$(
        impl<$($generics)*> Differentiable for $wrapper $(where $($bounds)*)? {
            type Tangent = <$inner as Differentiable>::Tangent;

            #[inline]
            fn zero_tangent(&self) -> Self::Tangent {
                let $this = self;
                <$inner>::zero_tangent($read)
            }

            #[inline]
            fn __mismatch(&self, tangent: &Self::Tangent) -> Option<Mismatch> {
                let $this = self;
                <$inner>::__mismatch($read, tangent)
            }

            #[inline]
            fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
                let $this = self;
                <$inner>::__each_float($read, visitor);
            }

            #[allow(unused_variables)]
            fn __map_floats(&mut self, $map: &mut impl FnMut(f64) -> f64) {
                let $this = self;
                $overwrite;
            }

            $($members)*
        }
    )*};
}

wrappers! {
    [T: Real + Scalar, const D: usize] Translation<T, D> => SVector<T, D>:
        |shift, map| &shift.vector, shift.vector.__map_floats(map), { saved_as_clone!(); }
    [T: Real + Scalar, const D: usize] Scale<T, D> => SVector<T, D>:
        |scale, map| &scale.vector, scale.vector.__map_floats(map), { saved_as_clone!(); }
    [T: Real + Scalar, const D: usize] Point<T, D> => SVector<T, D>:
        |point, map| &point.coords, point.coords.__map_floats(map), { saved_as_clone!(); }
    [T: Real + Scalar, const D: usize] Rotation<T, D> => SMatrix<T, D, D>:
        |rotation, map| rotation.matrix(), rotation.matrix_mut_unchecked().__map_floats(map), { saved_as_clone!(); }
    [T: Real + Scalar] Quaternion<T> => SVector<T, 4>:
        |quaternion, map| &quaternion.coords, quaternion.coords.__map_floats(map), { saved_as_clone!(); }
    [T: Differentiable] Unit<T> => T: |unit, map| unit.as_ref(), unit.as_mut_unchecked().__map_floats(map), {
        fn __duplicate<A: crate::tangent::Audit>(&self) -> Self {
            Self::new_unchecked(T::__duplicate::<A>(self))
        }

        fn __save(&self, log: &mut Log) {
            T::__save(self, log);
        }

        fn __restore(log: &mut Log) -> Self {
            Self::new_unchecked(T::__restore(log))
        }
    }
    [T: ComplexField, D: Dim] Cholesky<T, D> where [DefaultAllocator: Allocator<D, D>, OMatrix<T, D, D>: Differentiable]
        => OMatrix<T, D, D>: |factor, _| factor.l_dirty(), borrowed(), {}
    [T: ComplexField, R: DimMin<C>, C: Dim] LU<T, R, C>
        where [DefaultAllocator: Allocator<R, C> + Allocator<DimMinimum<R, C>>, OMatrix<T, R, C>: Differentiable]
        => OMatrix<T, R, C>: |factors, _| factors.lu_internal(), borrowed(), {}
}

impl Discrete for Dyn {}
impl<const N: usize> Discrete for Const<N> {}
