//! An array's elements, one at a time and by lanes.

use super::memory;
use crate::buffers::{collected, recycle, repeated};
use crate::dense::frame::{Copyable, Elementwise, Fills, Frame};
use crate::dense::region::{Region, Shape, copy_region};
use crate::protocol::{
    Elements, Locate, LocateMut, Mappable, MappedInPlace, Position, Sequence, SequenceMut, WithItems,
    located_as_read,
};
use ndarray::{
    Array, ArrayBase, ArrayRef, ArrayView, ArrayView1, ArrayViewMut, Axis, Data, DataMut, Dimension,
    IntoDimension, Ix2, NdIndex, ShapeBuilder, Slice,
};

/// The index of the element that is `at` in row-major order.
fn unravelled<D: Dimension>(mut shape: D, mut at: usize) -> D {
    for axis in (0..shape.ndim()).rev() {
        // The first coordinate takes the rest, so that an index past the end stays there.
        (shape[axis], at) = if axis == 0 { (at, 0) } else { (at % shape[axis], at / shape[axis]) };
    }
    shape
}

pub fn coordinates<T, D: Dimension>(array: &ArrayRef<T, D>, at: usize) -> D::Pattern {
    unravelled(array.raw_dim(), at).into_pattern()
}

/// The index that `Zip::indexed` gives after `at` others.
pub fn nth_index<D: Dimension>(frame: &Frame<Array<(), D>>, at: usize) -> D::Pattern {
    coordinates(&frame.like, frame.positions.nth(at))
}

/// One of the lanes along `axis`, or else along the last.
pub fn lane<T, D: Dimension>(array: &ArrayRef<T, D>, axis: Option<Axis>, mut at: usize) -> ArrayView1<'_, T> {
    let kept = axis.map_or(array.ndim() - 1, Axis::index);
    if let Ok(matrix) = array.view().into_dimensionality::<Ix2>() {
        return matrix.index_axis_move(Axis(1 - kept), at);
    }
    let mut lane = array.view().into_dyn();
    for axis in (0..array.ndim()).rev().filter(|&axis| axis != kept).map(Axis) {
        (lane, at) = (lane.index_axis_move(axis, at % array.len_of(axis)), at / array.len_of(axis));
    }
    lane.into_dimensionality().expect("one axis is left")
}

/// One of the blocks of this `size` that start at multiples of `stride`, in row-major order.
pub fn block<T, D: Dimension, Size: IntoDimension<Dim = D>>(
    array: &ArrayRef<T, D>,
    size: Size,
    stride: Option<Size>,
    at: usize,
) -> ArrayView<'_, T, D> {
    let size = size.into_dimension();
    let stride = stride.map(Size::into_dimension);
    let step = |axis| stride.as_ref().map_or(1, |stride| stride[axis]);
    let mut counts = array.raw_dim();
    (0..array.ndim()).for_each(|axis| counts[axis] = (counts[axis] - size[axis]) / step(axis) + 1);
    let index = unravelled(counts, at);
    array.slice_each_axis(|it| {
        let axis = it.axis.index();
        (index[axis] * step(axis)..index[axis] * step(axis) + size[axis]).into()
    })
}

pub fn axis_window<T, D: Dimension>(
    array: &ArrayRef<T, D>,
    axis: Axis,
    len: usize,
    at: usize,
) -> ArrayView<'_, T, D> {
    array.slice_axis(axis, (at..at + len).into())
}

pub fn axis_chunk<T, D: Dimension>(
    array: &ArrayRef<T, D>,
    axis: Axis,
    len: usize,
    at: usize,
) -> ArrayView<'_, T, D> {
    array.slice_axis(axis, (at * len..array.len_of(axis).min((at + 1) * len)).into())
}

/// What is before a position of an axis, and the rest.
pub fn halves(at: usize) -> (Slice, Slice) {
    ((..at).into(), (at..).into())
}

pub fn viewed<T, D: Dimension>(array: &mut ArrayRef<T, D>) -> ArrayViewMut<'_, T, D> {
    array.view_mut()
}

/// The order of a `Zip`, from the layout of what it collects.
pub fn zipped<D: Dimension>(like: Array<(), D>) -> Frame<Array<(), D>> {
    Frame {
        positions: Region::of_memory(like.as_ptr().cast::<u8>(), like.shape(), like.strides())
            .in_memory_order(),
        like,
    }
}

pub fn broadcast_like<'a, T, D: Dimension, E: Dimension>(
    array: &'a ArrayRef<T, D>,
    frame: &Frame<Array<(), E>>,
) -> ArrayView<'a, T, E> {
    array.broadcast(frame.like.raw_dim()).expect("the `Zip` has broadcast it already")
}

impl<U, D: Dimension> Fills<U> for Array<(), D> {
    type Filled = Array<U, D>;

    fn filled(&self, items: Vec<U>) -> Array<U, D> {
        let mut strides = self.raw_dim();
        (0..self.ndim()).for_each(|axis| strides[axis] = self.strides()[axis] as usize);
        let filled = match self.is_standard_layout() {
            true => Array::from_shape_vec(self.raw_dim(), items),
            false => Array::from_shape_vec(self.raw_dim().strides(strides), items),
        };
        filled.expect("each position has an item")
    }
}

macro_rules! arrays {
    ($([$($generics:tt)*] [$($mutable:tt)*] $array:ty;)*) => {$(
        impl<T, D: Dimension, $($generics)*> Sequence for $array {
            type Item = T;

            #[inline]
            fn count(&self) -> usize {
                self.len()
            }

            #[inline]
            fn contiguous(&self) -> Option<&[T]> {
                self.as_slice()
            }

            #[inline]
            fn nth(&self, at: usize) -> &T {
                match self.as_slice().filter(|_| self.ndim() > 1) {
                    Some(run) => &run[at],
                    None => &self[unravelled(self.raw_dim(), at)],
                }
            }
        }

        impl<T, D: Dimension, $($mutable)*> SequenceMut for $array {
            #[inline]
            fn contiguous_mut(&mut self) -> Option<&mut [T]> {
                self.as_slice_mut()
            }

            #[inline]
            fn nth_mut(&mut self, at: usize) -> &mut T {
                let index = unravelled(self.raw_dim(), at);
                &mut self[index]
            }
        }

        impl<T, D: Dimension, I: NdIndex<D> + IntoDimension + Copy, $($generics)*> Locate<I> for $array {
            type Location = Position;
            type Element = T;

            #[inline]
            #[track_caller]
            fn locate(&self, index: I) -> Position {
                // Panics as indexing does.
                let _ = &self[index];
                let index = index.into_dimension();
                Position(self.shape().iter().enumerate().fold(0, |outer, (axis, len)| outer * len + index[axis]))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T, D: Dimension, I: NdIndex<D> + IntoDimension + Copy, $($mutable)*> LocateMut<I> for $array {
            located_as_read!(I);
        }

        impl<T, D: Dimension, $($generics)*> Elementwise for $array {
            type Like = Array<(), D>;
            type Folded<'a> = &'a T where Self: 'a;

            fn mapping(&self) -> Frame<Self::Like> {
                zipped(self.map(|_| ()))
            }

            fn folding(&self) -> Frame<()> {
                let memory = memory(self);
                let last = self.ndim().saturating_sub(1);
                // ndarray goes through scattered elements with the shortest stride innermost.
                let long = (0..self.ndim()).filter(|&axis| self.shape()[axis] > 1);
                let long: Vec<_> = if self.ndim() == 2 { long.rev().collect() } else { long.collect() };
                let inner = long.into_iter().min_by_key(|&axis| memory.steps[axis].abs()).unwrap_or(last);
                let swapped = |axis| if axis == last { inner } else if axis == inner { last } else { axis };
                let positions = match self.as_slice_memory_order() {
                    Some(_) => memory.in_memory_order(),
                    None => Region::whole(memory.shape).permuted(swapped),
                };
                Frame { positions, like: () }
            }

            #[inline]
            fn folded(&self, at: usize) -> &T {
                self.nth(at)
            }

            #[inline]
            fn memory(&self) -> Region {
                memory(self)
            }
        }

        impl<T, D: Dimension, $($generics)*> MappedInPlace for $array {}

        impl<'a, T, D: Dimension, $($generics)*> Mappable for &'a $array {
            type Item = &'a T;

            fn mapped_len(&self) -> usize {
                self.len()
            }

            fn items(&self) -> Vec<&'a T> {
                collected((*self).iter())
            }

            fn mapping_swaps(&self) -> Vec<usize> {
                crate::dense::orders::mapping_swaps(self)
            }
        }

        impl<T, U: Clone, D: Dimension, $($generics)*> WithItems<U> for &$array {
            type Mapped = Array<U, D>;

            fn with_items(self, items: Vec<U>) -> Array<U, D> {
                let frame = self.mapping();
                frame.like.filled(if frame.like.is_standard_layout() { items } else { crate::dense::gather(&items, &frame) })
            }
        }
    )*};
}

arrays! {
    [] [] ArrayRef<T, D>;
    [S: Data<Elem = T>] [S: DataMut<Elem = T>] ArrayBase<S, D, T>;
}

impl<T: Clone, D: Dimension> Elements for Array<T, D> {
    type Element = T;

    fn element(&self, at: usize) -> T {
        self.nth(at).clone()
    }
}

impl<'a, T, D: Dimension> Elements for ArrayView<'a, T, D> {
    type Element = &'a T;

    fn element(&self, at: usize) -> &'a T {
        ndarray::IndexLonger::index(self, unravelled(self.raw_dim(), at))
    }
}

impl<T: Clone, D: Dimension> Copyable for ArrayView<'_, T, D> {
    type Copy = Array<T, D>;
    const IS_BY_COLUMNS: bool = false;

    /// Axes keep their order in memory and their direction, and have gaps between them where the view has.
    fn copy(source: (&[T], Region), memory: &Region) -> Array<T, D> {
        let rank = memory.shape.rank;
        let len = memory.shape.len();
        let mut shape = D::zeros(rank);
        let mut strides = D::zeros(rank);
        (0..rank).for_each(|axis| shape[axis] = memory.shape.lengths[axis]);
        if len == 0 {
            return Array::from_shape_vec(shape, Vec::new()).expect("it has no elements");
        }
        let mut positions = Region { shape: memory.shape, ..Region::POINT };
        let (mut adjacent, mut room) = (size_of::<T>(), 1);
        for &axis in memory.axes_by_step()[..rank].iter().rev().filter(|&&axis| shape[axis] > 1) {
            let step = memory.steps[axis];
            let stride = room + usize::from(step.unsigned_abs() != adjacent);
            positions.steps[axis] = stride as isize * step.signum();
            positions.start += if step < 0 { stride * (shape[axis] - 1) } else { 0 };
            strides[axis] = positions.steps[axis] as usize;
            (adjacent, room) = (step.unsigned_abs() * shape[axis], stride * shape[axis]);
        }
        let mut items = repeated(source.0[source.1.start].clone(), room);
        copy_region((&mut items, positions), source);
        Array::from_shape_vec(shape.strides(strides), items).expect("the strides fit")
    }

    fn put_back(copy: Array<T, D>, target: (&mut [T], Region)) {
        let mut positions = Region { shape: Shape::new(copy.shape()), ..Region::POINT };
        positions.steps[..copy.ndim()].copy_from_slice(copy.strides());
        let (items, first) = copy.into_raw_vec_and_offset();
        positions.start = first.unwrap_or(0);
        copy_region(target, (&items, positions));
        recycle(items);
    }
}
