//! ndarray's arrays and views as the dense operands of differentiated kernels. A tangent is an owned array
//! of the same shape, and a shadow has the elements' slopes in row-major order.
//!
//! `ArrayViewMut` is left out: passed by value, it would be taken for an input, and what is written
//! through it would lose its derivative.

use crate::buffers::{Buffer, Refill};
use crate::protocol::{AnnotatedIndexMut, Locate, Route, Routed};
use crate::tangent::moving::{self, Outline};
use crate::tangent::{
    Differentiable, Directions, Items, Leaf, Misfit, Real, ShadowOf, Tangential, Wide, gather_items, lit,
    spread_run,
};
use crate::tape::Log;
use ndarray::{Array, ArrayBase, ArrayView, Data, Dim, Dimension, Ix1, NdIndex};

macro_rules! arrays {
    ($($array:ty: |$this:pat_param, $map:pat_param| $overwrite:expr, { $($members:tt)* })*) => {$(
        impl<T: Real, D: Dimension + 'static> Differentiable for $array {
            type Tangent = Array<T, D>;

            fn zero_tangent(&self) -> Array<T, D> {
                moving::array_of(self.raw_dim(), moving::zeros(self.len()))
            }

            fn __misfit(&self, tangent: &Array<T, D>) -> Option<Misfit> {
                Misfit::of_shapes(self.shape(), tangent.shape())
            }

            fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
                self.iter().for_each(|element| element.__each_float(visitor));
            }

            fn __map_floats(&mut self, $map: &mut impl FnMut(f64) -> f64) {
                let $this = self;
                $overwrite
            }

            $($members)*
        }
    )*};
}
arrays! {
    Array<T, D>: |array, map| array.iter_mut().for_each(|element| element.__map_floats(map)), {
        fn __save(&self, log: &mut Log) {
            log.save_clone(self);
        }

        fn __restore(log: &mut Log) -> Self {
            log.restore_clone()
        }
    }
    ArrayView<'_, T, D>: |_, _| panic!("floats behind a shared reference cannot be overwritten"), {}
}

impl<T: Real, D: Dimension + 'static> Tangential for Array<T, D> {
    type Wide<Along: Directions> = Buffer<Wide<T, Along>>;
    type Floatless = T::Floatless;

    fn blank() -> Self {
        Self::from_elem(D::default(), lit(0.0))
    }

    fn spread<Along: Directions>(&self, to: &mut Self::Wide<Along>, at: usize) {
        spread_run::<T, Along>(&super::kernel::elements(self), to, at);
    }

    fn gather<Along: Directions>(&mut self, from: &Self::Wide<Along>, at: usize) {
        gather_items::<T, Along>(super::kernel::ElementsMut::new(self).get(), from, at);
    }

    fn surrender<Along: Directions>(&mut self, to: &mut Self::Wide<Along>) -> Option<Outline> {
        moving::surrender_array::<T, D, Along>(self, to)
    }

    fn reclaim<Along: Directions>(&mut self, from: &mut Self::Wide<Along>, outline: Outline) {
        *self = moving::reclaimed_array::<T, D, Along>(from, outline);
    }
}

impl<T: Clone, D: Dimension> Refill for Array<T, D> {
    fn refill(&mut self, new: Self) {
        self.clone_from(&new);
    }
}

macro_rules! indexing {
    ($([$($generics:tt)*] $dimension:ty, $index:ty: $coordinates:expr;)*) => {$(
        impl<T, S: Data<Elem = T>, $($generics)*> Locate<$index> for ArrayBase<S, $dimension, T>
        where
            $dimension: Dimension,
            $index: NdIndex<$dimension>,
        {
            type Location = Route<Self, $index, 1>;
            type Element = T;

            #[inline]
            #[track_caller]
            fn locate(&self, index: $index) -> Self::Location {
                // Panics as indexing does.
                let _ = &self[index];
                let coordinates = $coordinates(index).into_iter().zip(self.shape());
                Route::new([coordinates.fold(0, |outer, (coordinate, len)| outer * len + coordinate)])
            }
        }

        impl<T: Real, S: Data<Elem = T>, D: Directions, $($generics)*> Routed<$index, D> for ArrayBase<S, $dimension, T> {
            type Whole = Buffer<Wide<T, D>>;
            type Part = ShadowOf<T, D>;

            #[inline]
            fn follow<'s>(whole: &'s Self::Whole, steps: &[usize]) -> Option<&'s Self::Part> {
                whole.item(steps[0])
            }

            #[inline]
            fn follow_mut<'s>(whole: &'s mut Self::Whole, steps: &[usize]) -> &'s mut Self::Part {
                whole.item_mut(steps[0])
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T, $($generics)*> AnnotatedIndexMut<$index> for Array<T, $dimension> {}
    )*};
}
indexing! {
    [] Ix1, usize: |index| [index];
    [const RANK: usize] Dim<[usize; RANK]>, [usize; RANK]: |index: [usize; RANK]| index;
}
