//! What lets generated code treat an array as the slice of its elements, in the order of its shadow.
//!
//! A constant array need not be of a version or a crate that has rules here, so most of this takes the
//! results of the array's own methods and not the array.

use super::frame::Window;
use crate::protocol::{Key, Sequence, SequenceMut};
use ndarray::{ArrayRef, ArrayView, Dimension};
use std::ops::Index;

const OUTSIDE: &str = "the index is out of bounds for the array";

/// A slice of this length, by which an axis is measured and an index into it is checked.
#[inline(always)]
pub fn extent(len: usize) -> &'static [()] {
    &[(); usize::MAX][..len]
}

/// The same for an axis of an array that is taken to have `rank` of them. If it has not, no index fits.
#[inline(always)]
pub fn axis(shape: &[usize], at: usize, rank: usize) -> &'static [()] {
    extent(if shape.len() == rank { shape[at] } else { 0 })
}

/// The position of the element that is `at` in a range.
#[inline(always)]
#[track_caller]
pub fn within(start: usize, len: usize, at: usize) -> usize {
    assert!(at < len, "{OUTSIDE}");
    start.wrapping_add(at)
}

/// The index of a position in an array of two axes.
#[inline]
pub fn row_and_column(shape: &[usize], position: usize) -> [usize; 2] {
    let columns = shape[1].max(1);
    [position / columns, position % columns]
}

/// A range of a run. It is empty where that is not there, so that a loop does without lanes.
#[inline(always)]
pub fn part<T>(run: &[T], start: usize, len: usize) -> &[T] {
    run.get(start..).and_then(|rest| rest.get(..len)).unwrap_or_default()
}

#[inline(always)]
pub fn part_mut<T>(run: &mut [T], start: usize, len: usize) -> &mut [T] {
    run.get_mut(start..).and_then(|rest| rest.get_mut(..len)).unwrap_or_default()
}

impl<A: Sequence + ?Sized> Key<A> {
    #[inline(always)]
    pub fn __run(self, array: &A) -> Option<&[A::Item]> {
        array.contiguous()
    }
}

impl<A: SequenceMut + ?Sized> Key<A> {
    #[inline(always)]
    pub fn __run_mut(self, array: &mut A) -> Option<&mut [A::Item]> {
        array.contiguous_mut()
    }
}

/// Takes over for a matrix that has no rules.
pub trait NoRun<A: Index<usize, Output: Sized> + ?Sized>: Sized {
    #[inline(always)]
    fn __run(self, _: &A) -> Option<&[A::Output]> {
        None
    }

    #[inline(always)]
    fn __run_mut(self, _: &mut A) -> Option<&mut [A::Output]> {
        None
    }
}

impl<A: Index<usize, Output: Sized> + ?Sized> NoRun<A> for Key<A> {}

#[inline(always)]
pub fn view<T, D: Dimension>(array: &ArrayRef<T, D>) -> ArrayView<'_, T, D> {
    array.view()
}

/// The position of a view's first element in its array, and then a length and a step: for all its elements, for
/// its first axis and for its second. A length is zero if the view does not have that form.
pub type Strides = (usize, usize, usize, usize, usize, usize, usize);

/// Generated code may count on `is_unit`: that the fastest axis has a step of one.
#[inline]
pub fn strides<T, Copy>(window: &Window<T, Copy>, is_unit: bool) -> Strides {
    let positions = &window.positions;
    let lengths = positions.shape.axes();
    let axis = |at: usize| (lengths[at], positions.steps[at] as usize);
    let fastest = lengths.len().checked_sub(1).map(axis);
    assert!(
        !is_unit || positions.shape.len() == 0 || fastest.is_none_or(|(len, step)| len < 2 || step == 1),
        "the derivative took the elements of this view to be neighbours"
    );
    let long = (0..lengths.len()).rev().map(axis).filter(|&(len, _)| len != 1);
    let line = long.reduce(|(len, step), (outer, stride)| {
        (if stride == step.wrapping_mul(len) { len * outer } else { 0 }, step)
    });
    let (len, step) = line.unwrap_or((1, 1));
    let [first, second] = match lengths.len() {
        2 if window.is_by_columns() => [axis(1), axis(0)],
        2 => [axis(0), axis(1)],
        _ => [(0, 0); 2],
    };
    (positions.start, len, step, first.0, first.1, second.0, second.1)
}
