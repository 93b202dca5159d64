//! Lets the storage of a seed or a gradient serve as its shadow, so that neither is copied.

use super::{Directions, Tangential, Wide, grow};
use crate::buffers::{Deque, prefer_huge_pages};
use ndarray::{Array, Dimension};
use std::any::Any;

/// The lengths that a tangent had before its floats were moved out.
pub type Outline = ndarray::IxDyn;

/// The storage of an empty shadow, if it can be exchanged for a `Vec<T>`.
#[inline(always)]
pub(crate) fn storage<T: Tangential, D: Directions>(shadow: &mut Deque<Wide<T, D>>) -> Option<&mut Deque<T>> {
    (shadow as &mut dyn Any).downcast_mut().filter(|_| T::IS_FLAT)
}

/// Takes the `len` floats of a shadow that has such storage.
#[inline]
pub(crate) fn taken_floats<T: Tangential, D: Directions>(
    shadow: &mut Deque<Wide<T, D>>,
    len: usize,
) -> Vec<T> {
    grow(shadow, len);
    std::mem::take(storage::<T, D>(shadow).expect("its floats were moved to this shadow")).into_vec()
}

/// `len` zeros that will all be added to.
#[inline]
pub fn zeros<T: Tangential>(len: usize) -> Vec<T> {
    let mut zeros = Vec::with_capacity(len);
    prefer_huge_pages(zeros.as_ptr(), len);
    zeros.resize(len, T::blank());
    zeros
}

pub(crate) fn array_of<T, Shape: Dimension>(shape: Shape, elements: Vec<T>) -> Array<T, Shape> {
    Array::from_shape_vec(shape, elements).expect("it has the length of its shape")
}

/// [`Tangential::surrender`], for an array in row-major order.
pub(crate) fn surrender_array<T: Tangential, Shape: Dimension + 'static, D: Directions>(
    array: &mut Array<T, Shape>,
    to: &mut Deque<Wide<T, D>>,
) -> Option<Outline> {
    let floats = storage::<T, D>(to).filter(|_| array.is_standard_layout())?;
    let outline = array.raw_dim().into_dyn();
    // An array that was sliced in place still owns the elements around its own.
    let (mut all, first) =
        std::mem::replace(array, Array::from_elem(Shape::default(), T::blank())).into_raw_vec_and_offset();
    all.drain(..first.unwrap_or(0));
    all.truncate(outline.size());
    *floats = all.into();
    Some(outline)
}

pub(crate) fn reclaimed_array<T: Tangential, Shape: Dimension, D: Directions>(
    from: &mut Deque<Wide<T, D>>,
    outline: Outline,
) -> Array<T, Shape> {
    let shape = Shape::from_dimension(&outline).expect("it is the outline of such an array");
    array_of(shape, taken_floats::<T, D>(from, outline.size()))
}
