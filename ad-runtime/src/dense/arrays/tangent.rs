//! The tangent of an array or a view is an owned array of the same shape.
//!
//! `ArrayViewMut` is left out: inside another type it would be taken for an input, and what is written
//! through it would lose its derivative. As a parameter it is treated as the `&mut ArrayRef` that it leads
//! to.

use super::row_major::{ElementsMut, elements};
use crate::buffers::Deque;
use crate::dense::element::Element;
use crate::protocol::{Discrete, Filled, Refill};
use crate::tangent::moving::{self, Outline};
use crate::tangent::{
    Differentiable, Directions, Floats, HasTangent, Leaf, Mismatch, Shaped, Tangential, Wide, gather_items,
    spread_run,
};
use crate::tape::Log;
use ndarray::{
    Array, ArrayBase, ArrayRef, CowRepr, Data, Dim, Dimension, OwnedArcRepr, OwnedRepr, RawDataClone,
    ViewRepr,
};

/// What holds the elements of an array that is `Differentiable`. Generic storage gets this bound.
#[diagnostic::on_unimplemented(
    message = "an array whose storage is `{Self}` has no derivative here",
    note = "pass `&*view` for a mutable view, to a parameter that is an `&ArrayRef` or an `&mut ArrayRef`"
)]
pub trait Storage: Data + RawDataClone {
    fn overwrite<D: Dimension>(_: &mut ArrayBase<Self, D>, _: &mut dyn FnMut(&mut Self::Elem)) {
        panic!("floats behind a shared reference cannot be overwritten");
    }

    fn save<D: Dimension + 'static>(_: &ArrayBase<Self, D>, log: &mut Log) {
        log.fail();
    }

    fn restore<D: Dimension + 'static>(_: &mut Log) -> ArrayBase<Self, D> {
        unreachable!("a log that failed is not read")
    }

    fn recycle<D: Dimension>(_: &mut ArrayBase<Self, D>) {}
}

macro_rules! writable {
    ($($storage:ty { $($members:tt)* })*) => {$(
        impl<T: Element> Storage for $storage {
            fn overwrite<D: Dimension>(array: &mut ArrayBase<Self, D>, write: &mut dyn FnMut(&mut T)) {
                array.iter_mut().for_each(write);
            }

            $($members)*
        }
    )*};
}

macro_rules! saved_as_clone {
    () => {
        fn save<D: Dimension + 'static>(array: &ArrayBase<Self, D>, log: &mut Log) {
            log.save_clone(array);
        }

        fn restore<D: Dimension + 'static>(log: &mut Log) -> ArrayBase<Self, D> {
            log.restore_clone()
        }
    };
}

writable! {
    OwnedRepr<T> {
        saved_as_clone!();

        fn recycle<D: Dimension>(array: &mut Array<T, D>) {
            // An array without axes cannot be empty, and keeps its one element.
            if let Ok(empty) = Array::from_shape_vec(D::zeros(array.ndim()), Vec::new()) {
                crate::buffers::recycle(std::mem::replace(array, empty).into_raw_vec_and_offset().0);
            }
        }
    }
    OwnedArcRepr<T> { saved_as_clone!(); }
    CowRepr<'_, T> {}
}

impl<T> Storage for ViewRepr<&T> {}

macro_rules! arrays {
    ($([$($generics:tt)*] $array:ty { $($members:tt)* })*) => {$(
        impl<T: Element, D: Dimension + 'static, $($generics)*> Differentiable for $array {
            type Tangent = Array<T, D>;

            crate::tangent::duplicated_as_clone!();

            fn zero_tangent(&self) -> Array<T, D> {
                moving::array_of(self.raw_dim(), moving::zeros(self.len()))
            }

            fn __mismatch(&self, tangent: &Array<T, D>) -> Option<Mismatch> {
                Mismatch::of_shapes(self.shape(), tangent.shape())
            }

            fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
                self.iter().for_each(|element| element.__each_float(visitor));
            }

            $($members)*
        }
    )*};
}

arrays! {
    [S: Storage<Elem = T>] ArrayBase<S, D, T> {
        fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
            S::overwrite(self, &mut |element| element.__map_floats(map));
        }

        fn __save(&self, log: &mut Log) {
            S::save(self, log);
        }

        fn __restore(log: &mut Log) -> Self {
            S::restore(log)
        }

        fn __recycle(&mut self) {
            S::recycle(self);
        }
    }
    [] &ArrayRef<T, D> {
        fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
            self.view().__map_floats(map);
        }
    }
}

impl<T: Element, D: Dimension + 'static> Tangential for Array<T, D> {
    type Wide<Along: Directions> = Deque<Wide<T, Along>>;
    type Floatless = T::Floatless;

    fn blank() -> Self {
        Self::from_elem(D::default(), T::blank())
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

impl<T: Element, D: Dimension + 'static> HasTangent for ArrayRef<T, D> {
    type Tangent = Array<T, D>;
}

impl<T: Element, D: Dimension + 'static> Shaped for ArrayRef<T, D> {
    type Tangent = Array<T, D>;

    fn mismatch(&self, tangent: &Array<T, D>) -> Option<Mismatch> {
        Mismatch::of_shapes(self.shape(), tangent.shape())
    }
}

impl<T: Element, D: Dimension + 'static> Filled for ArrayRef<T, D> {
    type Owned = Array<T, D>;
    type Lent = Array<T, D>;

    fn zeros(&self) -> Array<T, D> {
        self.view().zero_tangent()
    }

    fn reshape(&self, tangent: &mut Array<T, D>) {
        Filled::reshape(&self.view(), tangent);
    }
}

impl<T: Element, D: Dimension> Floats for ArrayRef<T, D> {
    fn __read_floats(&self, read: &mut impl FnMut(f64)) {
        self.iter().for_each(|element| element.__read_floats(read));
    }

    fn __write_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.iter_mut().for_each(|element| element.__map_floats(map));
    }
}

impl<Lengths> Discrete for Dim<Lengths> {}
impl<T, A: Dimension, B: Dimension> Discrete for ndarray::SliceInfo<T, A, B> {}
