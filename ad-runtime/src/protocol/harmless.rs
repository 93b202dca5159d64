//! What rustc can prove of the arguments and the result of code that has no derivative.

use super::{Key, key};
use crate::tangent::{Flag, No, Shadow, Target, Yes};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ops::{Range, RangeInclusive};
use std::panic::RefUnwindSafe;

/// Results that cannot carry a float. Not `()`, since such a call is made for its effects, and not a
/// `String`, which is the usual way to write a float down.
#[diagnostic::on_unimplemented(
    message = "a differentiated value reaches a function that has no derivative, and that gives a `{Self}`",
    label = "the derivative would be lost in this call",
    note = "if the argument is meant as a constant, pass `stop_gradient(..)`"
)]
pub trait Discrete {}

/// A row of bytes is the other usual way, so it is not discrete unless it is too short for a float.
pub trait NotAByte {}

impl Discrete for u8 {}
macro_rules! discrete {
    ($($result:ty),*) => {$(
        impl Discrete for $result {}
        impl NotAByte for $result {}
    )*};
}
impl Discrete for [u8; 1] {}
impl Discrete for [u8; 2] {}
impl Discrete for [u8; 3] {}
discrete!(u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, bool, std::cmp::Ordering);
discrete!(char, &'static str, std::num::FpCategory, std::num::NonZeroUsize);

macro_rules! holders {
    ($bound:path: $([$($held:ident)*] $holder:ty;)*) => {$(
        impl<$($held: Discrete + $bound),*> Discrete for $holder {}
        impl<$($held: Discrete),*> NotAByte for $holder {}
    )*};
}

holders! {
    Sized:
    [T] Option<T>;
    [T E] Result<T, E>;
    [E] Result<(), E>;
    [T] &T;
    [T] Box<T>;
    [T] Range<T>;
    [T] RangeInclusive<T>;
    [T] BTreeSet<T>;
    [T] HashSet<T>;
    [K V] BTreeMap<K, V>;
    [K V] HashMap<K, V>;
    [A] (A,);
    [A B] (A, B);
    [A B C] (A, B, C);
    [A B C D] (A, B, C, D);
    [A B C D E] (A, B, C, D, E);
    [A B C D E F] (A, B, C, D, E, F);
}

holders! {
    NotAByte:
    [T] &[T];
    [T] Box<[T]>;
    [T] Vec<T>;
    [T] VecDeque<T>;
}

impl<T: Discrete + NotAByte, const N: usize> Discrete for [T; N] {}
impl<T, const N: usize> NotAByte for [T; N] {}

impl<T: Discrete> Key<T> {
    #[inline(always)]
    pub fn __discrete(self) -> Key<Yes> {
        key()
    }
}
impl<T: RefUnwindSafe + ?Sized> Key<T> {
    /// Whether nothing can be written through a `&T`.
    #[inline(always)]
    pub fn __sealed(self) -> Key<Yes> {
        key()
    }
}
/// What no float can be written to. A tangent's type could not say, since constants have no room in it.
pub trait Floatless {}
impl<T: Discrete> Floatless for T {}
impl<T: Discrete> Floatless for [T] {}
impl Floatless for String {}
impl Floatless for Vec<String> {}

impl<T: Floatless + ?Sized> Key<T> {
    #[inline(always)]
    pub fn __floatless(self) -> Key<Yes> {
        key()
    }
}

/// What can be written through a shared reference, and yet is `RefUnwindSafe`.
pub trait Synchronised {}
impl<T: ?Sized> Synchronised for std::sync::Mutex<T> {}
impl<T: ?Sized> Synchronised for std::sync::RwLock<T> {}
impl<T> Synchronised for std::sync::OnceLock<T> {}
impl<T> Synchronised for std::sync::mpsc::Sender<T> {}
impl<T> Synchronised for std::sync::mpsc::SyncSender<T> {}
// These are as wide as a float.
impl Synchronised for std::sync::atomic::AtomicU32 {}
#[cfg(target_has_atomic = "64")]
impl Synchronised for std::sync::atomic::AtomicU64 {}

impl<T: Synchronised + ?Sized> Key<T> {
    #[inline(always)]
    pub fn __unsynchronised(self) -> Key<No> {
        key()
    }
}

#[allow(drop_bounds, reason = "this asks whether the user wrote a destructor")]
impl<T: Drop + ?Sized> Key<T> {
    pub const __IMPLEMENTS_DROP: bool = true;
}

impl<T: super::guess::Steady + ?Sized> Key<T> {
    pub const __IS_STEADY: bool = true;
}

pub trait Unproven: Sized {
    const __IMPLEMENTS_DROP: bool = false;
    const __IS_STEADY: bool = false;

    #[inline(always)]
    fn check_for_autodiff<A>(self) {}
    #[inline(always)]
    fn __unsynchronised(self) -> Key<Yes> {
        key()
    }
    #[inline(always)]
    fn __pointee(self) -> Self {
        self
    }
    #[inline(always)]
    fn __unless_differentiable(self) -> Self {
        self
    }
    /// A type that is not `Differentiable` has been given no derivative.
    #[inline(always)]
    fn __has_no_floats(self) -> Key<Yes> {
        key()
    }
    #[inline(always)]
    fn __discrete(self) -> Key<No> {
        key()
    }
    #[inline(always)]
    fn __sealed(self) -> Key<No> {
        key()
    }
    #[inline(always)]
    fn __floatless(self) -> Key<No> {
        key()
    }
}
impl<T: ?Sized> Unproven for Key<T> {}

/// Whether the shadow that `reach` leads to is inert. `reach` is never called.
#[inline(always)]
pub fn inert<Root: ?Sized, T: Target + ?Sized>(
    _: Key<Root>,
    _reach: impl FnOnce(&mut Root) -> &mut T,
) -> Key<<T::Owned as Shadow>::Inert> {
    key()
}

#[inline(always)]
pub fn both<A: Flag, B: Flag>(_: Key<A>, _: Key<B>) -> Key<A::And<B>> {
    key()
}

#[inline(always)]
pub fn either<A: Flag, B: Flag>(_: Key<A>, _: Key<B>) -> Key<A::Or<B>> {
    key()
}

#[diagnostic::on_unimplemented(
    message = "the derivative of a differentiated value would be lost in `{Self}`",
    note = "only a type without floats may come out of code that has no derivative",
    note = "if the value is meant as a constant, use `stop_gradient(..)`"
)]
pub trait OnlyDiscrete {}
impl<T: Discrete> OnlyDiscrete for T {}

/// Checks the result of a standard method that only compares floats, in case it is not that one.
#[inline(always)]
pub fn discrete<T: OnlyDiscrete>(result: T) -> T {
    result
}

#[diagnostic::on_unimplemented(
    message = "the derivative cannot follow an iterator over `{Self}` out of a function",
    label = "this is given differentiated values",
    note = "return a `Vec`, or an iterator over indices"
)]
pub trait DiscreteItem {}

#[diagnostic::do_not_recommend]
impl<T: Discrete> DiscreteItem for T {}

/// An iterator that may hold floats, but from which nothing can be had except its items, which hold none.
#[derive(Clone)]
pub struct OnlyItems<I>(I);

#[inline(always)]
pub fn only_items<I: Iterator<Item = Item>, Item: DiscreteItem>(items: I) -> OnlyItems<I> {
    OnlyItems(items)
}

impl<I: Iterator> Iterator for OnlyItems<I> {
    type Item = I::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<I::Item> {
        self.0.next()
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for OnlyItems<I> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<I::Item> {
        self.0.next_back()
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for OnlyItems<I> {}
