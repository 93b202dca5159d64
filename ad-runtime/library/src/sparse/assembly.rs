//! Tensors from lists of entries, in differentiated code and again and again in one pattern.

#![allow(clippy::needless_range_loop, reason = "a loop by index is the cheapest to differentiate")]

use super::layout::Layout;
use super::pattern::narrow;
use super::{Csr, Element, Error, Tensor};
use num_traits::Float;
use pullback_macros::autodiff;
use pullback_runtime::protocol::stop_gradient;
use std::fmt;
use std::sync::Arc;

/// Where each of a list of entries goes in a matrix, so that new values need no sorting.
///
/// ```
/// use pullback::sparse::Assembly;
///
/// let assembly = Assembly::new([2, 2], [[1, 1], [0, 0], [1, 1]])?;
/// assert_eq!(assembly.assemble(&[1.0, 2.0, 3.0]).values(), [2.0, 4.0]);
/// # Ok::<(), pullback::sparse::Error>(())
/// ```
#[derive(Clone)]
pub struct Assembly {
    entries: Csr<bool>,
    slots: Arc<[u32]>,
}

impl Assembly {
    /// The assembly of entries at these indices, which may come in any order and more than once.
    ///
    /// # Errors
    ///
    /// Those of [`Tensor::from_entries`].
    pub fn new(shape: [usize; 2], indices: impl IntoIterator<Item = [usize; 2]>) -> Result<Self, Error> {
        let indices: Vec<_> = indices.into_iter().collect();
        let (entries, slots) = placed(shape, indices.iter().copied())?;
        Ok(Self { entries, slots: slots.into() })
    }

    /// The matrix that [`Tensor::from_entries`] makes of a value for each index. All such matrices share one
    /// pattern.
    ///
    /// # Panics
    ///
    /// If there are more or fewer values than indices.
    #[autodiff(crate = crate, __only(), hessian, wrt(values))]
    pub fn assemble<T: Float + Element>(&self, values: &[T]) -> Csr<T> {
        summed(&self.entries, &self.slots[..], values)
    }
}

impl fmt::Debug for Assembly {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} indices in the shape {:?}", self.slots.len(), self.entries.shape())
    }
}

crate::constant!(Assembly, Error);

/// A tensor that is true at these indices, and the position of each among its values.
pub(super) fn placed<L: Layout, const RANK: usize>(
    shape: [usize; RANK],
    indices: impl Iterator<Item = [usize; RANK]> + Clone,
) -> Result<(Tensor<bool, L, RANK>, Vec<u32>), Error> {
    let entries = Tensor::from_entries(shape, indices.clone().map(|index| (index, true)))?;
    let slot = |index| narrow(entries.pattern.locate(index).expect("it has just been stored"));
    let slots = indices.map(slot).collect();
    Ok((entries, slots))
}

/// What a sum starts from. Adding to `-0.0` changes no bit, and the rest of a block stays `0.0`.
fn empty_sums<T: Float, L, const RANK: usize>(
    entries: &Tensor<bool, L, RANK>,
    indices: usize,
    values: usize,
) -> Tensor<T, L, RANK> {
    assert!(indices == values, "the assembly has {indices} indices, but is given {values} values");
    let start = |&is_given: &bool| if is_given { T::neg_zero() } else { T::zero() };
    entries.with_values(entries.values.iter().map(start).collect())
}

#[autodiff(crate = crate, __only(), hessian, wrt(values))]
fn summed<T: Float + Element, L: Layout, const RANK: usize>(
    entries: &Tensor<bool, L, RANK>,
    slots: &[u32],
    values: &[T],
) -> Tensor<T, L, RANK> {
    let mut sums: Tensor<T, L, RANK> = empty_sums(entries, slots.len(), values.len());
    for at in 0..values.len() {
        let slot = slots[at] as usize;
        let sum: T = sums.values[slot];
        sums.values[slot] = sum + values[at];
    }
    sums
}

#[autodiff(crate = crate, __only(), hessian)]
impl<T: Float + Element, L: Layout, const RANK: usize> Tensor<T, L, RANK> {
    /// What the derivatives of a call of `from_entries` call, since no iterator can be passed to a rule.
    #[doc(hidden)]
    #[autodiff(wrt(entries))]
    pub fn __from_list(shape: [usize; RANK], entries: &[([usize; RANK], T)]) -> Result<Self, Error> {
        let (stored, slots): (Tensor<bool, L, RANK>, Vec<u32>) = placed_list(shape, stop_gradient(entries))?;
        let values: Vec<T> = entries.iter().map(|entry| entry.1).collect();
        Ok(summed(&stored, &slots[..], &values[..]))
    }
}

fn placed_list<T, L: Layout, const RANK: usize>(
    shape: [usize; RANK],
    entries: &[([usize; RANK], T)],
) -> Result<(Tensor<bool, L, RANK>, Vec<u32>), Error> {
    placed(shape, entries.iter().map(|entry| entry.0))
}

impl<T: Float + Element, L: Layout> Tensor<T, L, 2> {
    /// The identity matrix with this many rows.
    ///
    /// # Panics
    ///
    /// If [`zeros`](Self::zeros) would refuse its shape.
    pub fn identity(rows: usize) -> Self {
        Self::from_diagonal(&vec![T::one(); rows])
    }
}

#[autodiff(crate = crate, __only(), hessian)]
impl<T: Float + Element, L: Layout> Tensor<T, L, 2> {
    /// The square matrix that stores these values on its diagonal.
    ///
    /// # Panics
    ///
    /// If [`zeros`](Self::zeros) would refuse its shape.
    pub fn from_diagonal(values: &[T]) -> Self {
        let (stored, slots): (Tensor<bool, L, 2>, Vec<u32>) = placed_diagonal(values.len());
        summed(&stored, &slots[..], values)
    }

    /// The elements on the diagonal, with zeros for those that are absent.
    pub fn diagonal(&self) -> Vec<T> {
        let origins: Vec<u32> = diagonal_positions(stop_gradient(self));
        super::convert::gathered(&self.values[..], &origins[..])
    }
}

fn placed_diagonal<L: Layout>(rows: usize) -> (Tensor<bool, L, 2>, Vec<u32>) {
    placed([rows; 2], (0..rows).map(|at| [at; 2])).unwrap_or_else(|error| panic!("{error}"))
}

fn diagonal_positions<T, L>(matrix: &Tensor<T, L, 2>) -> Vec<u32> {
    let [rows, columns] = matrix.pattern.shape;
    let position = |at| matrix.pattern.locate([at; 2]).map_or(super::convert::NOWHERE, narrow);
    (0..rows.min(columns)).map(position).collect()
}
