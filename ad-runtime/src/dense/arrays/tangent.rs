//! The tangent of an array or a view is an owned array of the same shape.
//!
//! `ArrayViewMut` is left out: inside another type it would be taken for an input, and what is written
//! through it would lose its derivative. As a parameter it is treated as the `&mut ArrayRef` that it leads
//! to.

use super::row_major::{ElementsMut, elements};
use crate::buffers::Deque;
use crate::dense::saved_as_clone;
use crate::protocol::{Discrete, Filled, Refill};
use crate::tangent::moving::{self, Outline};
use crate::tangent::{
    Differentiable, Directions, Floats, HasTangent, Leaf, Mismatch, Real, Shaped, Tangential, Wide,
    gather_items, lit, spread_run,
};
use crate::tape::Log;
use ndarray::{ArcArray, Array, ArrayRef, ArrayView, CowArray, Dim, Dimension};

macro_rules! arrays {
    ($($array:ty: |$this:pat_param, $map:pat_param| $overwrite:expr, { $($members:tt)* })*) => {$(
        impl<T: Real, D: Dimension + 'static> Differentiable for $array {
            type Tangent = Array<T, D>;

            fn zero_tangent(&self) -> Array<T, D> {
                moving::array_of(self.raw_dim(), moving::zeros(self.len()))
            }

            fn __mismatch(&self, tangent: &Array<T, D>) -> Option<Mismatch> {
                Mismatch::of_shapes(self.shape(), tangent.shape())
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
    Array<T, D>: |array, map| array.iter_mut().for_each(|element| element.__map_floats(map)), { saved_as_clone!(); }
    ArcArray<T, D>: |array, map| array.iter_mut().for_each(|element| element.__map_floats(map)), { saved_as_clone!(); }
    CowArray<'_, T, D>: |array, map| array.iter_mut().for_each(|element| element.__map_floats(map)), {}
    ArrayView<'_, T, D>: |_, _| panic!("floats behind a shared reference cannot be overwritten"), {
        crate::tangent::duplicated_as_clone!();
    }
    &ArrayRef<T, D>: |_, _| panic!("floats behind a shared reference cannot be overwritten"), {}
}

impl<T: Real, D: Dimension + 'static> Tangential for Array<T, D> {
    type Wide<Along: Directions> = Deque<Wide<T, Along>>;
    type Floatless = T::Floatless;

    fn blank() -> Self {
        Self::from_elem(D::default(), lit(0.0))
    }

    fn spread<Along: Directions>(&self, to: &mut Self::Wide<Along>, at: usize) {
        spread_run::<T, Along>(&elements(self), to, at);
    }

    fn gather<Along: Directions>(&mut self, from: &Self::Wide<Along>, at: usize) {
        gather_items::<T, Along>(ElementsMut::new(self).get(), from, at);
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

// An `ArrayRef` is unsized, and so takes part as a slice does.

impl<T: Real, D: Dimension + 'static> HasTangent for ArrayRef<T, D> {
    type Tangent = Array<T, D>;
}

impl<T: Real, D: Dimension + 'static> Shaped for ArrayRef<T, D> {
    type Tangent = Array<T, D>;

    fn mismatch(&self, tangent: &Array<T, D>) -> Option<Mismatch> {
        Mismatch::of_shapes(self.shape(), tangent.shape())
    }
}

impl<T: Real, D: Dimension + 'static> Filled for ArrayRef<T, D> {
    type Owned = Array<T, D>;
    type Lent = Array<T, D>;

    fn zeros(&self) -> Array<T, D> {
        self.view().zero_tangent()
    }

    fn reshape(&self, tangent: &mut Array<T, D>) {
        Filled::reshape(&self.view(), tangent);
    }
}

impl<T: Real, D: Dimension> Floats for ArrayRef<T, D> {
    fn __read_floats(&self, read: &mut impl FnMut(f64)) {
        self.iter().for_each(|element| read(element.real_into()));
    }

    fn __write_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.iter_mut().for_each(|element| element.__map_floats(map));
    }
}

impl<Lengths> Discrete for Dim<Lengths> {}
impl<T, A: Dimension, B: Dimension> Discrete for ndarray::SliceInfo<T, A, B> {}
