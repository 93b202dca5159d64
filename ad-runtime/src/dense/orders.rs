//! In what order ndarray's methods visit elements, and how many nalgebra's constructors draw.

use super::frame::{Elementwise, Frame};
use super::region::{Region, Shape};
use crate::protocol::swaps_into;
use ndarray::{Array, ArrayRef, Axis, Dimension, RemoveAxis, Zip};
use std::cmp::Ordering;

/// The swaps that take row-major elements to the order of `map`.
pub(super) fn mapping_swaps<T, D: Dimension>(array: &ArrayRef<T, D>) -> Vec<usize> {
    if array.is_standard_layout() {
        return Vec::new();
    }
    let positions = array.mapping().positions;
    swaps_into((0..array.len()).map(|at| positions.nth(at)).collect())
}

/// The order of `target.zip_mut_with(other, ..)`.
#[track_caller]
pub fn zipping_mutably<T, U, D: Dimension, E: Dimension>(
    target: &ArrayRef<T, D>,
    other: &ArrayRef<U, E>,
) -> Frame<Array<(), D>> {
    let is_in_step = |axis| target.shape()[axis] <= 1 || target.strides()[axis] == other.strides()[axis];
    let is_one_run = target.shape() == other.shape()
        && (0..target.ndim()).all(is_in_step)
        && target.as_slice_memory_order().is_some();
    let positions =
        if other.ndim() == 0 || is_one_run { target.folding().positions } else { by_rows(target, other) };
    Frame { positions, like: Array::from_elem(target.raw_dim(), ()) }
}

/// Each row is gone through from its start, and a `Zip` of the rows chooses their order.
#[track_caller]
fn by_rows<T, U, D: Dimension, E: Dimension>(target: &ArrayRef<T, D>, other: &ArrayRef<U, E>) -> Region {
    let Some(other) = other.broadcast(target.raw_dim()) else {
        panic!("ndarray: could not broadcast array from shape: {:?} to: {:?}", other.shape(), target.shape())
    };
    let whole = Region::whole(Shape::new(target.shape()));
    let last = target.ndim() - 1;
    let rows = Zip::from(target.rows()).and(other.rows()).map_collect(|_, _| ());
    if rows.is_standard_layout() {
        return whole;
    }
    whole.permuted(|axis| if axis == last { last } else { last - 1 - axis })
}

/// The elements of each subview along `axis` in turn.
#[track_caller]
pub fn subviews<T, D: RemoveAxis>(array: &ArrayRef<T, D>, axis: Axis) -> Frame<()> {
    assert!(axis.index() < array.ndim(), "the array has no axis {}", axis.index());
    let order = |place: usize| match place {
        0 => axis.index(),
        _ => place - usize::from(place <= axis.index()),
    };
    Frame { positions: Region::whole(Shape::new(array.shape())).permuted(order), like: () }
}

/// The result of `fold_axis`, which is row-major whatever the array is.
pub fn folded_axis<T, D: RemoveAxis>(array: &ArrayRef<T, D>, axis: Axis) -> Frame<Array<(), D::Smaller>> {
    Array::from_elem(array.raw_dim().remove_axis(axis), ()).mapping()
}

/// The order in which `fold_axis` goes through one subview.
pub fn folding_axis<T, D: RemoveAxis>(array: &ArrayRef<T, D>, axis: Axis) -> Frame<Array<(), D::Smaller>> {
    let result = folded_axis(array, axis);
    if array.is_empty() { result } else { zipping_mutably(&result.like, &array.index_axis(axis, 0)) }
}

/// The positions of the two elements that each step of `accumulate_axis_inplace` is given.
#[track_caller]
pub fn accumulation<T, D: Dimension>(array: &ArrayRef<T, D>, axis: Axis) -> Vec<(usize, usize)> {
    let mut positions = array.map(|_| 0);
    positions.iter_mut().zip(0..).for_each(|(position, at)| *position = at);
    let mut steps = Vec::new();
    positions.accumulate_axis_inplace(axis, |&earlier, &mut later| steps.push((earlier, later)));
    steps
}

/// The order of positions in `items`, for a method that compares those in their place.
pub fn by_order<T>(
    items: &[T],
    mut order: impl FnMut(&T, &T) -> Ordering,
) -> impl FnMut(&usize, &usize) -> Ordering {
    move |&a, &b| order(&items[a], &items[b])
}

/// The same for keys.
pub fn by_key<T, K>(items: &[T], mut key: impl FnMut(&T) -> K) -> impl FnMut(&usize) -> K {
    move |&at| key(&items[at])
}

#[diagnostic::on_unimplemented(
    message = "this constructor is differentiated for nalgebra's matrices, and `{Self}` is not one",
    note = "collect the items into a `Vec`, and pass that"
)]
pub trait FixedLengths {
    /// The product of the lengths that are part of the type.
    fn product() -> usize;
}

#[cfg(feature = "nalgebra")]
impl<T, R: nalgebra::Dim, C: nalgebra::Dim, S> FixedLengths for nalgebra::Matrix<T, R, C, S> {
    #[inline]
    fn product() -> usize {
        R::try_to_usize().unwrap_or(1) * C::try_to_usize().unwrap_or(1)
    }
}

/// How many elements the matrix has that `make` would give, of these run-time `lengths` and of items like
/// these.
#[inline]
pub fn elements_wanted<T, M: FixedLengths>(
    _items: &[T],
    lengths: &[usize],
    _make: impl FnOnce(Vec<T>) -> M,
) -> usize {
    M::product() * lengths.iter().product::<usize>()
}
