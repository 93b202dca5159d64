//! The verdict of `get_disjoint_mut`, whose borrows lowering makes by itself.

use core::ops::{Range, RangeInclusive};
use core::slice::GetDisjointMutError;

/// What `get_disjoint_mut` says of these indices or ranges, in a slice of this length.
pub fn are_disjoint<I: Disjoint, const N: usize>(
    len: usize,
    indices: [I; N],
) -> Result<(), GetDisjointMutError> {
    I::check(&mut [(); usize::MAX][..len], indices)
}

/// `std`'s own trait for these cannot be named.
pub trait Disjoint: Sized {
    fn check<const N: usize>(items: &mut [()], indices: [Self; N]) -> Result<(), GetDisjointMutError>;
}

macro_rules! disjoint {
    ($($index:ty),*) => {$(
        impl Disjoint for $index {
            fn check<const N: usize>(items: &mut [()], indices: [Self; N]) -> Result<(), GetDisjointMutError> {
                items.get_disjoint_mut(indices).map(drop)
            }
        }
    )*};
}

disjoint!(usize, Range<usize>, RangeInclusive<usize>);
