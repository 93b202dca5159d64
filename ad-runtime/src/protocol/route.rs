//! Finds an element of a user's container in its shadow, by the way that its `Index` or `IndexMut` takes.

use super::{AtIndex, Key, Locate, Located, Position, Sequence, key, position};
use crate::tangent::{No, Shadow, Target, Yes};
use crate::tape::{Tape, Taped};
use std::ops::{Bound, RangeBounds};

/// Which branch of `index` was taken, and then the indices on the way to the element.
pub struct Route<Container: ?Sized, Index, const N: usize>([usize; N], Key<(Key<Container>, Index)>);

impl<C: ?Sized, I, const N: usize> Route<C, I, N> {
    /// A branch with fewer indices than another leaves the last words unused.
    #[inline(always)]
    pub fn new<const USED: usize>(steps: [usize; USED]) -> Self {
        let mut all = [0; N];
        all[..USED].copy_from_slice(&steps);
        Self(all, key())
    }

    #[inline(always)]
    pub(super) fn steps(self) -> [usize; N] {
        self.0
    }
}
impl<C: ?Sized, I, const N: usize> Clone for Route<C, I, N> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}
impl<C: ?Sized, I, const N: usize> Copy for Route<C, I, N> {}

impl<C: ?Sized, I, const N: usize> Taped for Route<C, I, N> {
    #[inline(always)]
    fn push_on(self, tape: &mut Tape) {
        tape.push(self.0);
    }
    #[inline(always)]
    fn pop_off(tape: &mut Tape) -> Self {
        Self(tape.pop(), key())
    }
}

/// What `#[autodiff] impl Index` implements. The shadow's type cannot be named in an `impl` header,
/// so this goes on the container.
pub trait Routed<Index, D> {
    type Whole: Shadow;
    type Part: Target + ?Sized;
    fn follow<'s>(whole: &'s Self::Whole, steps: &[usize]) -> Option<&'s Self::Part>;
    fn follow_mut<'s>(whole: &'s mut Self::Whole, steps: &[usize]) -> &'s mut Self::Part;
}

/// Chooses by [`Shadow::Inert`]: a container in a skipped field has no shadow to go into.
pub trait Follows<S, Container: ?Sized, Index, D> {
    type Part: Target + ?Sized;
    fn follow<'s>(whole: &'s S, steps: &[usize]) -> Option<&'s Self::Part>;
    fn follow_mut<'s>(whole: &'s mut S, steps: &[usize]) -> &'s mut Self::Part;
}
impl<S: Shadow, C: ?Sized, I, D> Follows<S, C, I, D> for Yes {
    type Part = S;
    #[inline(always)]
    fn follow<'s>(_: &'s S, _: &[usize]) -> Option<&'s S> {
        None
    }
    #[inline(always)]
    fn follow_mut<'s>(whole: &'s mut S, _: &[usize]) -> &'s mut S {
        whole
    }
}
impl<S, C: Routed<I, D, Whole = S> + ?Sized, I, D> Follows<S, C, I, D> for No {
    type Part = C::Part;
    #[inline(always)]
    fn follow<'s>(whole: &'s S, steps: &[usize]) -> Option<&'s C::Part> {
        C::follow(whole, steps)
    }
    #[inline(always)]
    fn follow_mut<'s>(whole: &'s mut S, steps: &[usize]) -> &'s mut C::Part {
        C::follow_mut(whole, steps)
    }
}

impl<S: Shadow, C: ?Sized, I, D, const N: usize> Located<(usize, Route<C, I, N>), D> for S
where
    S::Inert: Follows<S, C, I, D>,
{
    type Item = <S::Inert as Follows<S, C, I, D>>::Part;
    #[inline(always)]
    fn located(&self, (_, route): (usize, Route<C, I, N>)) -> Option<&Self::Item> {
        S::Inert::follow(self, &route.0)
    }
    #[inline(always)]
    fn located_mut(&mut self, (_, route): (usize, Route<C, I, N>)) -> &mut Self::Item {
        S::Inert::follow_mut(self, &route.0)
    }
}

/// A location that fits in one word of a [`Route`].
#[diagnostic::on_unimplemented(
    message = "`#[autodiff]` cannot follow one `impl Index` into this other one",
    note = "write `&self.field[i]` or `&mut self.field[i]`, on a standard container, a matrix, or another type of this crate"
)]
pub trait Word {
    fn word(self, position: usize) -> usize;
}

#[diagnostic::do_not_recommend]
impl Word for AtIndex {
    #[inline(always)]
    fn word(self, position: usize) -> usize {
        position
    }
}

#[diagnostic::do_not_recommend]
impl Word for Position {
    #[inline(always)]
    fn word(self, _: usize) -> usize {
        self.0
    }
}

/// The item of the container's shadow to which `index` leads.
#[inline(always)]
#[track_caller]
pub fn route_step<C: Locate<I, Location: Word> + ?Sized, I: 'static>(container: &C, index: I) -> usize {
    let position = position(&index);
    container.locate(index).word(position)
}

/// The start and the length of `range` in `items`. If it is out of bounds, the user's own code panics next.
#[inline(always)]
pub fn route_window(items: &(impl Sequence + ?Sized), range: impl RangeBounds<usize>) -> (usize, usize) {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(before) => before.wrapping_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(last) => last.wrapping_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => items.count(),
    };
    (start, end.wrapping_sub(start))
}

/// Tells the routes of `index_mut` from those of `index`.
pub struct Writing<Index>(Key<Index>);

/// What `container[index]` means where it is written to.
///
/// `index_mut` need not pick the element that `index` does, so it has routes of its own.
#[diagnostic::on_unimplemented(
    message = "writing to `{Self}` by index has no derivative",
    note = "put `#[autodiff]` on its `impl IndexMut`",
    note = "a sparse tensor can be written only in a `#[sparse_kernel]` loop"
)]
pub trait LocateMut<Index> {
    type Location: Taped + Copy;
    type Element: ?Sized;

    fn locate_mut(&self, index: Index) -> Self::Location;

    /// The element that `index_mut` gives, to be read.
    fn element(&self, index: Index) -> &Self::Element;

    /// Stands before `container[index].method()`, for which the macro cannot tell which of the two runs.
    #[inline(always)]
    fn expect_agreement(&self, _index: Index, _again: Index) {}
}

#[inline(always)]
#[track_caller]
pub fn expect_same_element<T: ?Sized>(read: &T, written: &T) {
    assert!(
        std::ptr::eq(read, written),
        "`index` and `index_mut` pick different elements, and the derivative cannot tell which one this \
         uses; bind `&container[index]` or `&mut container[index]` with a `let` first"
    );
}

/// The members of [`LocateMut`] for a container whose `index` and `index_mut` are known to agree.
macro_rules! located_as_read {
    ($index:ty) => {
        type Location = <Self as $crate::protocol::Locate<$index>>::Location;
        type Element = <Self as $crate::protocol::Locate<$index>>::Element;

        #[inline(always)]
        #[track_caller]
        fn locate_mut(&self, index: $index) -> Self::Location {
            $crate::protocol::locate(self, index)
        }

        #[inline(always)]
        #[track_caller]
        fn element(&self, index: $index) -> &Self::Element {
            &self[index]
        }
    };
}
pub(crate) use located_as_read;

macro_rules! sequences {
    ($([$($generics:tt)*] $sequence:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T, $($generics)*> LocateMut<usize> for $sequence {
            located_as_read!(usize);
        }
    )*};
}

sequences! {
    [] [T];
    [] Vec<T>;
    [const N: usize] [T; N];
    [] std::collections::VecDeque<T>;
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<I, C: LocateMut<I> + ?Sized> LocateMut<I> for $pointer {
            type Location = C::Location;
            type Element = C::Element;

            #[inline(always)]
            #[track_caller]
            fn locate_mut(&self, index: I) -> C::Location {
                C::locate_mut(self, index)
            }

            #[inline(always)]
            #[track_caller]
            fn element(&self, index: I) -> &C::Element {
                C::element(self, index)
            }

            #[inline(always)]
            #[track_caller]
            fn expect_agreement(&self, index: I, again: I) {
                C::expect_agreement(self, index, again);
            }
        }
    )*};
}

pointers!(&C, &mut C, Box<C>);
