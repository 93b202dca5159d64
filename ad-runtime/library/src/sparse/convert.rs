//! From one format to another, and to and from other crates' types.

#![allow(clippy::needless_range_loop, reason = "a loop by index is the cheapest to differentiate")]

use super::assembly::placed;
use super::builder::Builder;
use super::layout::{AllCompressed, Blocks, Compressed, Dense, Kind, Layout, Repeated, Singleton};
use super::pattern::{Level, Pattern, narrow};
use super::{Bsr, Coo, Csc, Csf, Csr, Dcsr, Element, Tensor};
use ndarray::{Array, ArrayRef, Dim, Dimension, IntoDimension, NdIndex};
use pullback_macros::autodiff;
use pullback_runtime::protocol::stop_gradient;
use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

/// The same entries under other levels, and the position that each has in the original.
pub struct Reordered<const RANK: usize> {
    pub pattern: Pattern<RANK>,
    pub origins: Vec<u32>,
}

impl<const RANK: usize> Reordered<RANK> {
    /// Compressed levels for the dimensions in `order`.
    pub fn compressed(source: &Pattern<RANK>, order: [usize; RANK]) -> Self {
        let mut entries: Vec<_> =
            source.indices().map(|index| order.map(|at| index[at] as u32)).zip(0..).collect();
        entries.sort_unstable();
        let mut builder = Builder::<bool, AllCompressed, RANK>::new(source.shape, entries.len());
        for (index, _) in &entries {
            builder.append(index.map(|coordinate| coordinate as usize), true);
        }
        let mut pattern = Arc::unwrap_or_clone(builder.finish().pattern);
        pattern.levels.iter_mut().zip(order).for_each(|(level, dimension)| level.dimension = dimension);
        Self { pattern, origins: entries.into_iter().map(|(_, origin)| origin).collect() }
    }

    pub fn gather<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.origins.iter().map(|&origin| values[origin as usize]).collect()
    }
}

impl Reordered<2> {
    /// A dense level over a compressed one, by a counting sort. `order` reverses that of `source`.
    pub fn transposed(source: &Pattern<2>, order: [usize; 2]) -> Self {
        let [outer, inner] = order;
        let mut positions = vec![0; source.shape[outer] + 2];
        each_index(source, |index| positions[index[outer] + 2] += 1);
        (1..positions.len()).for_each(|at| positions[at] += positions[at - 1]);
        let mut coordinates = vec![0; source.nnz()];
        let mut origins = vec![0; source.nnz()];
        let mut origin = 0;
        each_index(source, |index| {
            let next: &mut u32 = &mut positions[index[outer] + 1];
            (coordinates[*next as usize], origins[*next as usize]) = (index[inner] as u32, narrow(origin));
            *next += 1;
            origin += 1;
        });
        positions.pop();
        let dense =
            Level { kind: Kind::Dense, dimension: outer, positions: Vec::new(), coordinates: Vec::new() };
        let levels = [dense, Level { kind: Kind::Compressed, dimension: inner, positions, coordinates }];
        Self { pattern: Pattern { shape: source.shape, levels }, origins }
    }
}

#[inline(always)]
fn each_index(pattern: &Pattern<2>, mut visit: impl FnMut([usize; 2])) {
    let [outer, inner] = &pattern.levels;
    if (outer.kind, inner.kind) != (Kind::Dense, Kind::Compressed) {
        return pattern.indices().for_each(visit);
    }
    for (at, fiber) in inner.positions.windows(2).enumerate() {
        for &coordinate in &inner.coordinates[fiber[0] as usize..fiber[1] as usize] {
            visit(if outer.dimension == 0 { [at, coordinate as usize] } else { [coordinate as usize, at] });
        }
    }
}

/// The origin of a zero that fills a block.
pub(super) const NOWHERE: u32 = u32::MAX;

/// The pattern that a conversion gives, and the position that each of its values has in the source.
struct Moves<const RANK: usize> {
    pattern: Arc<Pattern<RANK>>,
    origins: Vec<u32>,
}

impl<const RANK: usize> Moves<RANK> {
    /// To the levels `L`, with the dimensions in reverse if it `transposes`.
    fn to<L: Layout>(source: &Arc<Pattern<RANK>>, transposes: bool) -> Self {
        let own = |at: usize| (source.levels[at].kind, source.levels[at].dimension);
        if !transposes && (0..RANK).all(|at| L::level(at) == own(at)) {
            return Self { pattern: source.clone(), origins: (0..narrow(source.nnz())).collect() };
        }
        let turned = |mut index: [usize; RANK]| {
            if transposes {
                index.reverse();
            }
            index
        };
        let is_compressed = [L::level(0).0, L::level(1).0] == [Kind::Dense, Kind::Compressed];
        if let Some(matrix) = (&**source as &dyn Any).downcast_ref::<Pattern<2>>()
            && is_compressed
            && (L::level(0).1 == own(0).1) == transposes
        {
            let Reordered { mut pattern, origins } = Reordered::transposed(matrix, [own(1).1, own(0).1]);
            if transposes {
                pattern.shape.reverse();
                pattern.levels.iter_mut().for_each(|level| level.dimension = 1 - level.dimension);
            }
            let pattern =
                (Arc::new(pattern) as Arc<dyn Any + Send + Sync>).downcast().expect("its rank is 2");
            return Self { pattern, origins };
        }
        let indices: Vec<_> = source.indices().map(turned).collect();
        let (entries, slots) = match placed::<L, RANK>(turned(source.shape), indices.into_iter()) {
            Ok(found) => found,
            Err(error) => panic!("{error}"),
        };
        let mut origins = vec![NOWHERE; entries.nnz()];
        slots.into_iter().zip(0..).for_each(|(slot, origin)| origins[slot as usize] = origin);
        Self { pattern: entries.pattern, origins }
    }
}

#[autodiff(crate = crate, __only(), hessian, wrt(values))]
pub(super) fn gathered<T: Element>(values: &[T], origins: &[u32]) -> Vec<T> {
    let mut gathered: Vec<T> = vec![T::default(); origins.len()];
    for at in 0..origins.len() {
        let origin = origins[at];
        if origin != NOWHERE {
            gathered[at] = values[origin as usize];
        }
    }
    gathered
}

#[cfg_attr(feature = "sparse-algebra", autodiff(crate = crate, __only(), hessian))]
fn converted<T: Element, M: Layout, L: Layout, const RANK: usize>(
    source: &Tensor<T, M, RANK>,
    transposes: bool,
) -> Tensor<T, L, RANK> {
    let (empty, origins): (Tensor<T, L, RANK>, Vec<u32>) = unfilled(stop_gradient(source), transposes);
    let mut result: Tensor<T, L, RANK> = empty;
    result.values = gathered(&source.values[..], &origins[..]);
    result
}

/// What a conversion gives, but without its values, and their origins. A checkpoint can save both.
fn unfilled<T, M, L: Layout, const RANK: usize>(
    source: &Tensor<T, M, RANK>,
    transposes: bool,
) -> (Tensor<T, L, RANK>, Vec<u32>) {
    let Moves { pattern, origins } = Moves::to::<L>(&source.pattern, transposes);
    (Tensor { pattern, values: Vec::new(), layout: PhantomData }, origins)
}

/// Changes the format. Stored zeros stay, and blocks are filled up with more.
///
/// # Panics
///
/// If the shape is not a whole number of the new format's blocks.
#[cfg_attr(feature = "sparse-algebra", autodiff(crate = crate, __only(), hessian))]
impl<T: Element, L: Layout, M: Layout, const RANK: usize> From<&Tensor<T, M, RANK>> for Tensor<T, L, RANK> {
    fn from(source: &Tensor<T, M, RANK>) -> Self {
        converted::<T, M, L, RANK>(source, false)
    }
}

macro_rules! by_value {
    ($([$($generics:tt)*] $one:ty, $other:ty;)*) => {$(
        by_value!(@one [$($generics)*] $one, $other);
        by_value!(@one [$($generics)*] $other, $one);
    )*};
    (@one [$($generics:tt)*] $source:ty, $target:ty) => {
        impl<T: Element, $($generics)*> From<$source> for $target {
            #[track_caller]
            fn from(source: $source) -> Self {
                Self::from(&source)
            }
        }
    };
}
by_value! {
    [] Csr<T>, Csc<T>;
    [] Csr<T>, Dcsr<T>;
    [] Csr<T>, Coo<T>;
    [] Csc<T>, Dcsr<T>;
    [] Csc<T>, Coo<T>;
    [] Dcsr<T>, Coo<T>;
    [const R: usize, const C: usize] Bsr<T, R, C>, Csr<T>;
    [const R: usize, const C: usize] Bsr<T, R, C>, Csc<T>;
    [const R: usize, const C: usize] Bsr<T, R, C>, Dcsr<T>;
    [const R: usize, const C: usize] Bsr<T, R, C>, Coo<T>;
}

impl<T: Element, L: Layout, const RANK: usize> Tensor<T, L, RANK> {
    /// From entries that are known to be within the shape.
    #[track_caller]
    fn from_valid(shape: [usize; RANK], entries: impl Iterator<Item = ([usize; RANK], T)>) -> Self {
        Self::require(shape);
        let entries: Vec<_> = entries.map(|(index, value)| (index.map(narrow), value)).collect();
        Builder::new(shape, entries.len()).collect(entries)
    }
}

#[cfg_attr(feature = "sparse-algebra", autodiff(crate = crate, __only(), hessian))]
impl<T: Element, L: Layout, const RANK: usize> Tensor<T, L, RANK> {
    /// The same entries, with every level compressed.
    pub fn to_csf(&self) -> Csf<T, RANK> {
        converted::<T, L, AllCompressed, RANK>(self, false)
    }
}

impl<T: Element, L: Layout, const RANK: usize> Tensor<T, L, RANK>
where
    Dim<[usize; RANK]>: Dimension,
    [usize; RANK]: IntoDimension<Dim = Dim<[usize; RANK]>> + NdIndex<Dim<[usize; RANK]>>,
{
    /// The elements of an array or a view that are not zero.
    ///
    /// # Panics
    ///
    /// If [`zeros`](Self::zeros) would refuse its shape.
    #[track_caller]
    pub fn from_dense(dense: &ArrayRef<T, Dim<[usize; RANK]>>) -> Self {
        let stored = dense.indexed_iter().filter(|(_, value)| **value != T::default());
        let entries = stored.map(|(index, &value)| {
            let index = index.into_dimension();
            (std::array::from_fn(|at| index[at]), value)
        });
        Self::from_valid(std::array::from_fn(|at| dense.shape()[at]), entries)
    }

    /// An array with zeros for the absent entries.
    pub fn to_dense(&self) -> Array<T, Dim<[usize; RANK]>> {
        let mut dense = Array::default(self.shape());
        self.entries().for_each(|(index, value)| dense[index] = value);
        dense
    }
}

#[cfg_attr(feature = "sparse-algebra", autodiff(crate = crate, __only(), hessian))]
impl<T: Element, L: Layout> Tensor<T, L, 2> {
    /// The same entries, compressed by rows.
    pub fn to_csr(&self) -> Csr<T> {
        converted::<T, L, (Dense<0>, Compressed<1>), 2>(self, false)
    }

    /// The same entries, compressed by columns.
    pub fn to_csc(&self) -> Csc<T> {
        converted::<T, L, (Dense<1>, Compressed<0>), 2>(self, false)
    }

    /// The same entries, without the empty rows.
    pub fn to_dcsr(&self) -> Dcsr<T> {
        converted::<T, L, AllCompressed, 2>(self, false)
    }

    /// The same entries, each with its row and column.
    pub fn to_coo(&self) -> Coo<T> {
        converted::<T, L, (Repeated<0>, Singleton<1>), 2>(self, false)
    }

    /// The same entries in dense blocks, which are filled up with stored zeros.
    ///
    /// # Panics
    ///
    /// If the shape is not a whole number of blocks.
    pub fn to_bsr<const R: usize, const C: usize>(&self) -> Bsr<T, R, C> {
        converted::<T, L, (Dense<0>, Blocks<R, C>), 2>(self, false)
    }

    /// The transpose, in the same format.
    ///
    /// # Panics
    ///
    /// If its shape is not a whole number of blocks.
    #[must_use]
    pub fn transpose(&self) -> Self {
        converted::<T, L, L, 2>(self, true)
    }
}

#[cfg(feature = "sprs")]
mod with_sprs {
    use super::{Element, Layout, Tensor};
    use sprs::{CsMat, CsMatI, CsVec, SpIndex};

    /// # Panics
    ///
    /// If [`Tensor::zeros`] would refuse the shape.
    impl<T: Element, L: Layout, I: SpIndex, P: SpIndex> From<&CsMatI<T, I, P>> for Tensor<T, L, 2> {
        #[track_caller]
        fn from(matrix: &CsMatI<T, I, P>) -> Self {
            let entries = matrix.iter().map(|(&value, (row, column))| ([row.index(), column.index()], value));
            Self::from_valid(matrix.shape().into(), entries)
        }
    }

    /// A matrix that is stored by columns stays so.
    impl<T: Element, L: Layout> From<&Tensor<T, L, 2>> for CsMat<T> {
        fn from(matrix: &Tensor<T, L, 2>) -> Self {
            let (new, (pattern, values)): (fn(_, _, _, _) -> Self, _) = if L::level(0).1 == 0 {
                let Tensor { pattern, values, .. } = matrix.to_csr();
                (Self::new, (pattern, values))
            } else {
                let Tensor { pattern, values, .. } = matrix.to_csc();
                (Self::new_csc, (pattern, values))
            };
            let level = &pattern.levels[1];
            new(pattern.shape.into(), widened(&level.positions), widened(&level.coordinates), values)
        }
    }

    /// # Panics
    ///
    /// If [`Tensor::zeros`] would refuse the length.
    impl<T: Element, L: Layout> From<&CsVec<T>> for Tensor<T, L, 1> {
        #[track_caller]
        fn from(vector: &CsVec<T>) -> Self {
            Self::from_valid([vector.dim()], vector.iter().map(|(at, &value)| ([at], value)))
        }
    }

    impl<T: Element, L: Layout> From<&Tensor<T, L, 1>> for CsVec<T> {
        fn from(vector: &Tensor<T, L, 1>) -> Self {
            Self::new(
                vector.shape()[0],
                widened(&vector.pattern.levels[0].coordinates),
                vector.values.clone(),
            )
        }
    }

    fn widened(indices: &[u32]) -> Vec<usize> {
        indices.iter().map(|&index| index as usize).collect()
    }
}
