//! Small functions that generated code calls in place of the standard methods that it has taken apart.

use super::{Key, Sequence, key};
use crate::tangent::{No, Number, Real, Yes, zero};
use std::cmp::Ordering;
use std::ops::Range;
use std::panic::UnwindSafe;

/// `x` as a constant: no derivative flows through it.
#[inline(always)]
pub fn stop_gradient<T>(x: T) -> T {
    x
}

/// A variable that may be empty, about to be used by value.
pub struct Slot<'a, T>(pub &'a mut Option<T>);

impl<T: Copy> Slot<'_, T> {
    #[inline(always)]
    pub fn __moved(self) -> T {
        super::held(*self.0)
    }
}

/// Takes over where the inherent methods' bounds fail.
pub trait Unmoved: Sized {
    type Content;
    fn __moved(self) -> Self::Content;
}
impl<T> Unmoved for Slot<'_, T> {
    type Content = T;
    #[inline(always)]
    fn __moved(self) -> T {
        super::held(self.0.take())
    }
}

impl<T: UnwindSafe> Key<T> {
    /// Whether nothing can be written through a `T`, which rules out `&mut` and `&Cell`.
    #[inline(always)]
    pub fn __unborrowed(self) -> Key<Yes> {
        key()
    }
}
pub trait MayBorrow: Sized {
    #[inline(always)]
    fn __unborrowed(self) -> Key<No> {
        key()
    }
}
impl<T> MayBorrow for Key<T> {}

/// The place in a sequence that an index names; zero for the indices of users' containers.
#[inline(always)]
pub fn position<I: 'static>(index: &I) -> usize {
    (index as &dyn std::any::Any).downcast_ref().copied().unwrap_or(0)
}

/// What `into_iter` yields from a sequence: a clone from an owned one, a reference from a borrowed one.
pub trait Elements {
    type Element;
    fn element(&self, at: usize) -> Self::Element;
}
macro_rules! elements {
    ($([$($generics:tt)*] $sequence:ty;)*) => {$(
        impl<T: Clone, $($generics)*> Elements for $sequence {
            type Element = T;
            #[inline(always)]
            fn element(&self, at: usize) -> T {
                self[at].clone()
            }
        }
    )*};
}
elements! {
    [] Vec<T>;
    [] Box<[T]>;
    [] std::collections::VecDeque<T>;
    [const N: usize] [T; N];
}
impl<'a, S: Sequence<Item: 'a> + ?Sized> Elements for &'a S {
    type Element = &'a S::Item;
    #[inline(always)]
    fn element(&self, at: usize) -> &'a S::Item {
        S::nth(*self, at)
    }
}

#[inline(always)]
pub fn into_iter<I: IntoIterator>(items: I) -> I::IntoIter {
    items.into_iter()
}
#[diagnostic::on_unimplemented(
    message = "the derivative's compiler took this `{Self}` for an iterator",
    note = "for an array, write `mapv`, or `iter()` first, or bind it with a `let` that states its type"
)]
pub trait PresumedIterator {}

#[diagnostic::do_not_recommend]
impl<I: Iterator> PresumedIterator for I {}

#[inline(always)]
pub fn expect_iterator(_: &impl PresumedIterator) {}

#[inline(always)]
pub fn is_greater(order: Ordering) -> bool {
    order.is_gt()
}
#[inline(always)]
pub fn default<T: Default>() -> T {
    T::default()
}
#[inline(always)]
pub fn default_like<T: Default>(_: &T) -> T {
    T::default()
}
#[inline(always)]
pub fn widen<From: Number + Into<To>, To: Number>(number: From) -> To {
    number.into()
}
#[inline(always)]
pub fn zeroed_array<T: Real, const N: usize>(_: Key<[T; N]>) -> [T; N] {
    [zero(); N]
}
#[inline(always)]
pub fn key_of_like_array<T, U, const N: usize>(_: &[T; N]) -> Key<[U; N]> {
    key()
}

/// Parts of one sequence that the user's code has borrowed at once, so that they cannot overlap.
#[inline(always)]
#[track_caller]
pub fn split_apart<T, const N: usize>(items: &mut [T], parts: [Range<usize>; N]) -> [&mut [T]; N] {
    let parts = parts.map(|part| if part.is_empty() { 0..0 } else { part });
    items
        .get_disjoint_mut(parts)
        .expect("parts that are borrowed beside a `&mut` part may not overlap each other")
}

/// `to_bits`, on a type that the macro takes for a float.
pub trait FloatBits {
    type Bits;

    fn bits(self) -> Self::Bits;
}

macro_rules! float_bits {
    ($($float:ty => $bits:ty),*) => {$(
        impl FloatBits for $float {
            type Bits = $bits;

            #[inline(always)]
            fn bits(self) -> $bits {
                self.to_bits()
            }
        }
    )*};
}

float_bits!(f32 => u32, f64 => u64);
