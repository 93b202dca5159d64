//! Dense operands, as runs of elements in row-major order.

use ndarray::{Array, ArrayRef, Dim, Dimension, IntoDimension};
use pullback_runtime::buffers::prefer_huge_pages;

pub type View<T, const RANK: usize> = ArrayRef<T, Dim<[usize; RANK]>>;
pub type Owned<T, const RANK: usize> = Array<T, Dim<[usize; RANK]>>;

#[inline]
pub fn array_shape<T, const RANK: usize>(array: &View<T, RANK>) -> [usize; RANK]
where
    Dim<[usize; RANK]>: Dimension,
{
    std::array::from_fn(|at| array.shape()[at])
}

/// The position of an index that could not be checked beforehand. It is past the end if that is outside.
#[inline(always)]
pub fn flat<const RANK: usize>(index: [usize; RANK], shape: [usize; RANK]) -> usize {
    let step = |flat: usize, (coordinate, len)| (coordinate < len).then(|| flat * len + coordinate);
    index.into_iter().zip(shape).try_fold(0, step).unwrap_or(usize::MAX)
}

#[inline(always)]
pub fn get_or<T: Copy>(items: &[T], at: usize, otherwise: T) -> T {
    items.get(at).copied().unwrap_or(otherwise)
}

/// Readies the elements of a result that has just been made, and may not have been touched yet.
#[inline]
pub fn fresh<T>(elements: &mut [T]) -> &mut [T] {
    prefer_huge_pages(elements.as_ptr(), elements.len());
    elements
}

/// The lengths of any of ndarray's ways to write a shape.
pub fn lengths<const RANK: usize>(shape: impl IntoDimension) -> [usize; RANK] {
    let shape = shape.into_dimension();
    std::array::from_fn(|at| shape[at])
}

pub fn filled_array<T: Clone, const RANK: usize>(shape: [usize; RANK], item: T) -> Owned<T, RANK>
where
    [usize; RANK]: IntoDimension<Dim = Dim<[usize; RANK]>>,
    Dim<[usize; RANK]>: Dimension,
{
    Array::from_elem(shape, item)
}

/// `vec![item; len]` in the storage of `old`. Inlined, a constant zero makes this a `memset`, which does
/// not read the memory first.
#[inline(always)]
pub fn refilled<T: Clone>(old: &mut Vec<T>, item: T, len: usize) -> Vec<T> {
    let mut items = std::mem::take(old);
    items.clear();
    items.extend((0..len).map(|_| item.clone()));
    items
}

/// `Array::from_elem(shape, item)` in the storage of `old`, whose elements may stay if it `is_overwritten`.
#[inline(always)]
pub fn refilled_array<T: Clone + Default, D: Dimension>(
    old: &mut Array<T, D>,
    item: T,
    shape: impl IntoDimension<Dim = D>,
    is_overwritten: bool,
) -> Array<T, D> {
    let shape = shape.into_dimension();
    let (mut items, _) = std::mem::take(old).into_raw_vec_and_offset();
    let len = shape.size_checked().expect("the shape has more elements than a `usize` can count");
    if is_overwritten {
        items.resize(len, item);
    } else {
        items = refilled(&mut items, item, len);
    }
    Array::from_shape_vec(shape, items).expect("it has the length of its shape")
}
