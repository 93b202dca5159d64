//! Operations on primal values whose types the macro only presumes.
//!
//! The macro takes `a.iter()` or `a.push(x)` to be the standard method. It emits these traits in
//! place of the method, so a type with one of its own gets a compile error, not another meaning.

use crate::buffers::{collected, recycle, reserve, to_vec, vec_with_room};
use crate::tangent::{Items, Number, Shadow, Target};
use crate::tape::Taped;
use std::collections::VecDeque;

/// An integer that a range can count through.
pub trait Step: Number {
    /// How many values `self..end` has.
    fn steps_to(self, end: Self) -> usize;
    fn forward(self, steps: usize) -> Self;
}

#[inline(always)]
pub fn steps<T: Step>(start: T, end: T) -> usize {
    start.steps_to(end)
}
#[inline(always)]
pub fn forward<T: Step>(start: T, steps: usize) -> T {
    start.forward(steps)
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Step for $integer {
            #[inline(always)]
            fn steps_to(self, end: Self) -> usize {
                if self < end { end.abs_diff(self).try_into().unwrap_or(usize::MAX) } else { 0 }
            }
            #[inline(always)]
            fn forward(self, steps: usize) -> Self {
                self.wrapping_add(steps as Self)
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

/// A standard container whose elements are numbered from zero.
#[diagnostic::on_unimplemented(
    message = "`{Self}` holds differentiated values, but is not a slice, an array, a `Vec` or a `VecDeque`",
    note = "keep them in one of those; for a method of your own with a standard name, such as `iter` or \
            `len`, call it as `Type::method(..)`"
)]
pub trait Sequence {
    type Item;
    fn count(&self) -> usize;
    /// The elements, if they lie side by side.
    fn contiguous(&self) -> Option<&[Self::Item]>;

    /// The element that `iter` yields after `at` others, which an array of several axes has no index for.
    fn nth(&self, at: usize) -> &Self::Item;
}

#[diagnostic::on_unimplemented(
    message = "the elements of `{Self}` cannot be changed where derivatives are taken"
)]
pub trait SequenceMut: Sequence {
    fn contiguous_mut(&mut self) -> Option<&mut [Self::Item]>;
    fn nth_mut(&mut self, at: usize) -> &mut Self::Item;
}

const SCATTERED: &str = "the elements do not lie side by side";

#[inline(always)]
#[track_caller]
pub fn run<S: Sequence + ?Sized>(items: &S) -> &[S::Item] {
    items.contiguous().expect(SCATTERED)
}

#[inline(always)]
#[track_caller]
pub fn run_mut<S: SequenceMut + ?Sized>(items: &mut S) -> &mut [S::Item] {
    items.contiguous_mut().expect(SCATTERED)
}

/// `items[start..][..len].to_vec()`.
#[inline(always)]
#[track_caller]
pub fn copied_run<S: Sequence<Item: Clone> + ?Sized>(items: &S, start: usize, len: usize) -> Vec<S::Item> {
    match items.contiguous() {
        Some(items) => to_vec(&items[start..][..len]),
        None => collected((start..start + len).map(|at| items.nth(at).clone())),
    }
}

#[inline(always)]
pub fn len(items: &(impl Sequence + ?Sized)) -> usize {
    items.count()
}

#[inline(always)]
pub fn contiguous<S: Sequence + ?Sized>(items: &S, start: usize, len: usize) -> Option<&[S::Item]> {
    items.contiguous()?.get(start..)?.get(..len)
}

/// What `container[index]` means for the shadow of the container.
#[diagnostic::on_unimplemented(
    message = "indexing `{Self}` with `{Index}` has no derivative",
    note = "put `#[autodiff]` on its `impl Index`, or keep differentiated values in a slice, an array or a \
            `Vec`"
)]
#[doc(hidden)]
pub trait Locate<Index> {
    type Location: Taped + Copy;
    fn locate(&self, index: Index) -> Self::Location;
    /// The elements, if `self[i]` is the `i`th of a run.
    type Element;
    #[inline(always)]
    fn run(&self) -> Option<&[Self::Element]> {
        None
    }
}

#[inline(always)]
pub fn locate<C: Locate<I> + ?Sized, I>(container: &C, index: I) -> C::Location {
    container.locate(index)
}

/// The shadow of a container that has [`Locate`].
#[doc(hidden)]
pub trait Located<Location, D> {
    type Item: Target + ?Sized;
    fn located(&self, location: Location) -> Option<&Self::Item>;
    fn located_mut(&mut self, location: Location) -> &mut Self::Item;
}

/// The location of an element of a [`Sequence`]. The index is known anyway, so this is empty.
#[derive(Clone, Copy)]
pub struct AtIndex;
impl Taped for AtIndex {
    #[inline(always)]
    fn push_on(self, _: &mut crate::tape::Tape) {}
    #[inline(always)]
    fn pop_off(_: &mut crate::tape::Tape) -> Self {
        Self
    }
}

impl<S: Items + ?Sized, D> Located<(usize, AtIndex), D> for S {
    type Item = S::Item;
    #[inline(always)]
    fn located(&self, (at, _): (usize, AtIndex)) -> Option<&S::Item> {
        self.item(at)
    }
    #[inline(always)]
    fn located_mut(&mut self, (at, _): (usize, AtIndex)) -> &mut S::Item {
        self.item_mut(at)
    }
}

/// Where an element of an array or a matrix is in its flat shadow.
#[derive(Clone, Copy)]
pub struct Position(pub usize);

impl Taped for Position {
    #[inline(always)]
    fn push_on(self, tape: &mut crate::tape::Tape) {
        tape.push(self.0);
    }

    #[inline(always)]
    fn pop_off(tape: &mut crate::tape::Tape) -> Self {
        Self(tape.pop())
    }
}

impl<S: Items + ?Sized, D> Located<(usize, Position), D> for S {
    type Item = S::Item;

    #[inline(always)]
    fn located(&self, (_, Position(at)): (usize, Position)) -> Option<&S::Item> {
        self.item(at)
    }

    #[inline(always)]
    fn located_mut(&mut self, (_, Position(at)): (usize, Position)) -> &mut S::Item {
        self.item_mut(at)
    }
}

#[inline(always)]
pub fn located<S: Located<L, D> + ?Sized, L, D>(_: D, of: Option<&S>, location: L) -> Option<&S::Item> {
    of?.located(location)
}
#[inline(always)]
pub fn located_mut<S: Located<L, D> + ?Sized, L, D>(_: D, of: &mut S, location: L) -> &mut S::Item {
    of.located_mut(location)
}

macro_rules! sequences {
    ($([$($generics:tt)*] $sequence:ty: $contiguous:expr, $contiguous_mut:expr;)*) => {$(
        impl<T, $($generics)*> Sequence for $sequence {
            type Item = T;
            #[inline(always)]
            fn count(&self) -> usize {
                self.len()
            }
            #[inline(always)]
            fn contiguous(&self) -> Option<&[T]> {
                Some(self).and_then($contiguous)
            }

            #[inline(always)]
            #[track_caller]
            fn nth(&self, at: usize) -> &T {
                &self[at]
            }
        }

        impl<T, $($generics)*> SequenceMut for $sequence {
            #[inline(always)]
            fn contiguous_mut(&mut self) -> Option<&mut [T]> {
                Some(self).and_then($contiguous_mut)
            }

            #[inline(always)]
            #[track_caller]
            fn nth_mut(&mut self, at: usize) -> &mut T {
                &mut self[at]
            }
        }
        impl<T, $($generics)*> Locate<usize> for $sequence {
            type Location = AtIndex;
            type Element = T;
            #[inline(always)]
            fn locate(&self, _: usize) -> AtIndex {
                AtIndex
            }
            #[inline(always)]
            fn run(&self) -> Option<&[T]> {
                self.contiguous()
            }
        }
    )*};
}
sequences! {
    [] [T]: Some, Some;
    [] Vec<T>: |items| Some(&items[..]), |items| Some(&mut items[..]);
    [const N: usize] [T; N]: |items| Some(&items[..]), |items| Some(&mut items[..]);
    [] VecDeque<T>: |_| None, |_| None;
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<S: Sequence + ?Sized> Sequence for $pointer {
            type Item = S::Item;
            #[inline(always)]
            fn count(&self) -> usize {
                S::count(self)
            }
            #[inline(always)]
            fn contiguous(&self) -> Option<&[S::Item]> {
                S::contiguous(self)
            }

            #[inline(always)]
            #[track_caller]
            fn nth(&self, at: usize) -> &S::Item {
                S::nth(self, at)
            }
        }
        impl<I, S: Locate<I> + ?Sized> Locate<I> for $pointer {
            type Location = S::Location;
            type Element = S::Element;
            #[inline(always)]
            fn locate(&self, index: I) -> S::Location {
                S::locate(self, index)
            }
            #[inline(always)]
            fn run(&self) -> Option<&[S::Element]> {
                S::run(self)
            }
        }
    )*};
}
pointers!(&S, &mut S, Box<S>, std::rc::Rc<S>, std::sync::Arc<S>);

macro_rules! unique_pointers {
    ($($pointer:ty),*) => {$(
        impl<S: SequenceMut + ?Sized> SequenceMut for $pointer {
            #[inline(always)]
            fn contiguous_mut(&mut self) -> Option<&mut [S::Item]> {
                S::contiguous_mut(self)
            }

            #[inline(always)]
            #[track_caller]
            fn nth_mut(&mut self, at: usize) -> &mut S::Item {
                S::nth_mut(self, at)
            }
        }
    )*};
}
unique_pointers!(&mut S, Box<S>);

/// A sequence that can change its length.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is given differentiated values, but is not a `Vec` or a `VecDeque`",
    note = "keep them in one of those; for a method of your own with a standard name, such as `push`, call \
            it as `Type::method(..)`",
    note = "to collect into a map or a heap, name it in the call, as in `collect::<HashMap<_, _>>()`"
)]
pub trait Growable: Sequence + Sized {
    fn insert_at(&mut self, at: usize, item: Self::Item);
    fn remove_at(&mut self, at: usize) -> Self::Item;
    fn cut_to(&mut self, len: usize);
}

/// An empty sequence of a type that rustc infers.
#[inline(always)]
pub fn with_room<S: Growable + From<Vec<S::Item>>>(capacity: usize) -> S {
    vec_with_room(capacity).into()
}

/// A closure's parameter may be one, without saying so.
#[diagnostic::do_not_recommend]
impl<S: Growable> Growable for &mut S {
    #[inline(always)]
    #[track_caller]
    fn insert_at(&mut self, at: usize, item: S::Item) {
        S::insert_at(self, at, item);
    }

    #[inline(always)]
    #[track_caller]
    fn remove_at(&mut self, at: usize) -> S::Item {
        S::remove_at(self, at)
    }

    #[inline(always)]
    fn cut_to(&mut self, len: usize) {
        S::cut_to(self, len);
    }
}

macro_rules! growables {
    ($($growable:ident: $push:ident, $pop:ident, $unwrap:expr, $reserve:expr;)*) => {$(
        impl<T> Growable for $growable<T> {
            #[inline(always)]
            #[track_caller]
            fn insert_at(&mut self, at: usize, item: T) {
                let len = self.len();
                $reserve(&mut *self, len + 1);
                if at == len { self.$push(item) } else { self.insert(at, item) }
            }
            #[inline(always)]
            #[track_caller]
            fn remove_at(&mut self, at: usize) -> T {
                let last = (at + 1 == self.len()).then(|| self.$pop()).flatten();
                last.unwrap_or_else(|| $unwrap(self.remove(at)))
            }
            #[inline(always)]
            fn cut_to(&mut self, len: usize) {
                self.truncate(len);
            }
        }
    )*};
}
growables! {
    Vec: push, pop, std::convert::identity, reserve;
    VecDeque: push_back, pop_back, Option::unwrap, (|_, _| ());
}

#[inline]
pub fn array_of<T, const N: usize>(mut items: Vec<T>) -> [T; N] {
    let mut drained = items.drain(..);
    let array = std::array::from_fn(|_| drained.next().expect("one item was made for each element"));
    drop(drained);
    recycle(items);
    array
}

/// The length of an array whose type only rustc knows.
#[inline(always)]
pub fn array_len<T, const N: usize>(_: super::Key<[T; N]>) -> usize {
    N
}

#[inline(always)]
pub fn array_keyed<T, const N: usize>(_: super::Key<[T; N]>, items: Vec<T>) -> [T; N] {
    array_of(items)
}

/// Moves the elements of one shadow into a shadow of another kind of sequence.
pub fn regroup<From: Items, To: Items + Shadow>(mut from: From, len: usize) -> To {
    let mut to = To::shapeless();
    for at in 0..len {
        if from.item(at).is_some() {
            *to.item_mut(at) = crate::tangent::take(from.item_mut(at));
        }
    }
    to
}

/// A variable that is assigned on some paths only, which rustc cannot tell from the flags.
#[inline(always)]
pub fn held<T>(slot: Option<T>) -> T {
    slot.expect("assigned on every path that reads it")
}
