//! The one tensor type, and what it does without a kernel.

use super::Error;
use super::builder::{Builder, make_room};
use super::layout::Layout;
use super::pattern::{LIMIT, Pattern};
use pullback_macros::autodiff;
use pullback_runtime::protocol::stop_gradient;
use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

/// An iterator may announce any length, and be refused at its first entry.
const MOST_RESERVED: usize = 1 << 24;

/// What a sparse tensor can hold: `f32`, `f64` or `bool`. An absent entry is zero, or `false`.
pub trait Element: Copy + Default + PartialEq + Debug + Send + Sync + 'static {
    #[doc(hidden)]
    const __ABSENT: &'static Self;

    /// How duplicates combine.
    #[doc(hidden)]
    fn __plus(self, other: Self) -> Self;
}

macro_rules! elements {
    ($($element:ty: $absent:literal $plus:tt),*) => {$(
        impl Element for $element {
            const __ABSENT: &'static Self = &$absent;

            #[inline(always)]
            fn __plus(self, other: Self) -> Self {
                self $plus other
            }
        }
    )*};
}
elements!(f32: 0.0 +, f64: 0.0 +, bool: false |);

/// A sparse tensor with the levels `L`. Name it by an alias, such as [`Csr`](super::Csr).
///
/// Its entries are always sorted and distinct. Indexing reads an absent entry as zero, and inserts one
/// that is written, which takes time in proportion to all the entries. A `#[sparse_kernel]` avoids that.
pub struct Tensor<T, L, const RANK: usize> {
    pub(super) pattern: Arc<Pattern<RANK>>,
    pub(super) values: Vec<T>,
    pub(super) layout: PhantomData<L>,
}

impl<T: Element, L: Layout, const RANK: usize> Tensor<T, L, RANK> {
    /// A tensor with no entries.
    ///
    /// # Panics
    ///
    /// If a dimension is above `u32::MAX`, or is not a whole number of blocks.
    #[track_caller]
    pub fn zeros(shape: [usize; RANK]) -> Self {
        Self::require(shape);
        Builder::new(shape, 0).finish()
    }

    #[track_caller]
    pub(super) fn require(shape: [usize; RANK]) {
        if let Err(error) = Pattern::admit::<L>(shape) {
            panic!("{error}");
        }
    }

    /// A tensor with these entries, in any order. Duplicates are summed, and zeros are kept.
    ///
    /// # Errors
    ///
    /// If an index is outside the shape, or [`zeros`](Self::zeros) would refuse the shape.
    pub fn from_entries(
        shape: [usize; RANK],
        entries: impl IntoIterator<Item = ([usize; RANK], T)>,
    ) -> Result<Self, Error> {
        Pattern::admit::<L>(shape)?;
        let entries = entries.into_iter();
        let mut list = Vec::new();
        make_room(&mut list, entries.size_hint().0.min(MOST_RESERVED));
        for (at, (index, value)) in entries.enumerate() {
            if index.iter().zip(shape).any(|(&coordinate, len)| coordinate >= len) {
                return Err(Error::new(format!("entry {at} is at {index:?}, outside the shape {shape:?}")));
            }
            if at >= LIMIT {
                return Err(Error::new(format!("there are more entries than the limit of {LIMIT}")));
            }
            list.push((index.map(|coordinate| coordinate as u32), value));
        }
        Ok(Builder::new(shape, list.len()).collect(list))
    }

    /// A tensor with the same pattern, and `convert` of each stored value.
    ///
    /// ```
    /// # use pullback::sparse::Csr;
    /// let single: Csr<f32> = Csr::<f64>::identity(3).map(|value| value as f32);
    /// ```
    pub fn map<U: Element>(&self, convert: impl FnMut(T) -> U) -> Tensor<U, L, RANK> {
        self.with_values(self.values.iter().copied().map(convert).collect())
    }

    /// The indices that the derivatives of `entries` pair with the values.
    #[doc(hidden)]
    pub fn __indices(&self) -> Vec<[usize; RANK]> {
        self.pattern.indices().collect()
    }

    /// The stored values, to be changed in place.
    #[inline]
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// The stored entries, in the order of the format: by rows, by columns, or block by block.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = ([usize; RANK], T)> {
        self.pattern.indices().zip(self.values.iter().copied())
    }

    #[track_caller]
    pub(super) fn position(&self, index: [usize; RANK]) -> Option<usize> {
        assert!(self.pattern.contains(index), "the index {index:?} is outside the shape {:?}", self.shape());
        self.pattern.locate(index)
    }
}

impl<T, L, const RANK: usize> Tensor<T, L, RANK> {
    /// A tensor with the same pattern, and a value for each index.
    pub(crate) fn mapped<U>(&self, value: impl FnMut([usize; RANK]) -> U) -> Tensor<U, L, RANK> {
        self.with_values(self.pattern.indices().map(value).collect())
    }

    pub(crate) fn with_values<U>(&self, values: Vec<U>) -> Tensor<U, L, RANK> {
        Tensor { pattern: self.pattern.clone(), values, layout: PhantomData }
    }
}

/// What differentiated code can read.
#[autodiff(crate = crate, hessian, __only())]
impl<T: Element, L: Layout, const RANK: usize> Tensor<T, L, RANK> {
    /// The length of each dimension.
    #[inline]
    pub fn shape(&self) -> [usize; RANK] {
        stop_gradient(self).pattern.shape
    }

    /// The number of stored entries, zeros among them.
    #[inline]
    pub fn nnz(&self) -> usize {
        self.values.len()
    }

    /// The stored values, in the order of [`entries`](Self::entries).
    #[inline]
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// `values()[position]`, whose derivative does not pass through a shadow of all the values.
    #[doc(hidden)]
    #[inline]
    pub fn __value_at(&self, position: usize) -> T {
        self.values[position]
    }

    /// The entry at `index`, if one is stored there.
    #[inline]
    pub fn get(&self, index: [usize; RANK]) -> Option<T> {
        let at: usize = stop_gradient(self).pattern.locate(index)?;
        Some(self.values[at])
    }
}

impl<T: Element, L: Layout, const RANK: usize> Index<[usize; RANK]> for Tensor<T, L, RANK> {
    type Output = T;

    #[track_caller]
    fn index(&self, index: [usize; RANK]) -> &T {
        self.position(index).map_or(T::__ABSENT, |at| &self.values[at])
    }
}

impl<T: Element, L: Layout, const RANK: usize> IndexMut<[usize; RANK]> for Tensor<T, L, RANK> {
    #[track_caller]
    fn index_mut(&mut self, index: [usize; RANK]) -> &mut T {
        let at = self.position(index).unwrap_or_else(|| {
            let added = Arc::make_mut(&mut self.pattern).insert(index);
            self.values.splice(added.start..added.start, added.clone().map(|_| T::default()));
            added.start + self.pattern.split(index).1
        });
        &mut self.values[at]
    }
}

impl<T: Element, L: Layout> Index<usize> for Tensor<T, L, 1> {
    type Output = T;

    #[track_caller]
    fn index(&self, index: usize) -> &T {
        &self[[index]]
    }
}

impl<T: Element, L: Layout> IndexMut<usize> for Tensor<T, L, 1> {
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self[[index]]
    }
}

/// The copy shares the pattern.
impl<T: Clone, L, const RANK: usize> Clone for Tensor<T, L, RANK> {
    fn clone(&self) -> Self {
        Self { pattern: self.pattern.clone(), values: self.values.clone(), layout: PhantomData }
    }
}

/// Equal tensors store the same entries, so a stored zero differs from an absent one.
impl<T: PartialEq, L, const RANK: usize> PartialEq for Tensor<T, L, RANK> {
    fn eq(&self, other: &Self) -> bool {
        self.pattern == other.pattern && self.values == other.values
    }
}

/// A tensor whose dimensions are all 0.
impl<T: Element, L: Layout, const RANK: usize> Default for Tensor<T, L, RANK> {
    fn default() -> Self {
        Self::zeros([0; RANK])
    }
}

impl<T: Debug, L, const RANK: usize> Debug for Tensor<T, L, RANK> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?} ", self.pattern.shape)?;
        formatter.debug_map().entries(self.pattern.indices().zip(&self.values)).finish()
    }
}
