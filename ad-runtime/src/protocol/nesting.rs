//! A step of a [`Route`] into a container that may have routes of its own.
//!
//! The macro cannot name the type of that container's location, and so cannot know its size. It gets a fixed
//! number of words, and a key that the body of `index` gives the type.

use super::{AtIndex, Key, Locate, LocateMut, Position, Route, Routed, position};
use crate::tangent::Items;

pub type NestedWords = [usize; 8];

/// A location that can be a step of another's route.
#[diagnostic::on_unimplemented(
    message = "`#[autodiff]` cannot follow an `impl Index` into this container",
    note = "index a slice, a `Vec`, an array, a matrix or a type of your own"
)]
pub trait Nested: Sized {
    fn pack(self, position: usize) -> NestedWords;
}

impl Nested for AtIndex {
    #[inline(always)]
    fn pack(self, position: usize) -> NestedWords {
        [position, 0, 0, 0, 0, 0, 0, 0]
    }
}

impl Nested for Position {
    #[inline(always)]
    fn pack(self, _: usize) -> NestedWords {
        AtIndex.pack(self.0)
    }
}

/// A route that is longer has nested steps itself, and is mostly zeros. Its first word then has a bit for each
/// word that is not zero, and those follow.
impl<C: ?Sized, I, const N: usize> Nested for Route<C, I, N> {
    #[inline(always)]
    fn pack(self, _: usize) -> NestedWords {
        let mut words = NestedWords::default();
        let steps = self.steps();
        if N <= words.len() {
            words[..N].copy_from_slice(&steps);
            return words;
        }
        for (used, (at, &step)) in (1..).zip(steps.iter().enumerate().filter(|&(_, &step)| step != 0)) {
            assert!(
                used < words.len() && at < usize::BITS as usize,
                "the derivative cannot follow `Index` through so many types of yours; index an inner one directly"
            );
            words[0] |= 1 << at;
            words[used] = step;
        }
        words
    }
}

#[inline(always)]
fn unpacked<const N: usize>(words: NestedWords) -> [usize; N] {
    if N <= words.len() {
        return std::array::from_fn(|at| words[at]);
    }
    let mut steps = [0; N];
    let present = (0..N.min(usize::BITS as usize)).filter(|at| words[0] >> at & 1 == 1);
    present.zip(&words[1..]).for_each(|(at, &step)| steps[at] = step);
    steps
}

#[inline(always)]
#[track_caller]
pub fn nested_step<C, I: 'static>(_: Key<C::Location>, container: &C, index: I) -> NestedWords
where
    C: Locate<I, Location: Nested> + ?Sized,
{
    let position = position(&index);
    container.locate(index).pack(position)
}

/// The same by way of `index_mut`.
#[inline(always)]
#[track_caller]
pub fn nested_step_written<C, I: 'static>(_: Key<C::Location>, container: &C, index: I) -> NestedWords
where
    C: LocateMut<I, Location: Nested> + ?Sized,
{
    let position = position(&index);
    container.locate_mut(index).pack(position)
}

/// The way into the shadow `S` of a container whose locations these are.
///
/// [`Located`](super::Located) would ask whether that shadow is inert, which generic code cannot say.
pub trait Enters<S: ?Sized, D> {
    type Item: ?Sized;
    fn enter(of: &S, words: NestedWords) -> Option<&Self::Item>;
    fn enter_mut(of: &mut S, words: NestedWords) -> &mut Self::Item;
}

impl<S, C: Routed<I, D, Whole = S> + ?Sized, I, D, const N: usize> Enters<S, D> for Route<C, I, N> {
    type Item = C::Part;

    #[inline(always)]
    fn enter(of: &S, words: NestedWords) -> Option<&C::Part> {
        C::follow(of, &unpacked::<N>(words))
    }

    #[inline(always)]
    fn enter_mut(of: &mut S, words: NestedWords) -> &mut C::Part {
        C::follow_mut(of, &unpacked::<N>(words))
    }
}

macro_rules! positions {
    ($($location:ty),*) => {$(
        impl<S: Items + ?Sized, D> Enters<S, D> for $location {
            type Item = S::Item;

            #[inline(always)]
            fn enter(of: &S, [at, ..]: NestedWords) -> Option<&S::Item> {
                of.item(at)
            }

            #[inline(always)]
            fn enter_mut(of: &mut S, [at, ..]: NestedWords) -> &mut S::Item {
                of.item_mut(at)
            }
        }
    )*};
}
positions!(AtIndex, Position);

#[inline(always)]
pub fn nested<D, L: Enters<S, D>, S: ?Sized>(
    of: Option<&S>,
    _: Key<L>,
    words: NestedWords,
) -> Option<&L::Item> {
    L::enter(of?, words)
}

#[inline(always)]
pub fn nested_mut<D, L: Enters<S, D>, S: ?Sized>(of: &mut S, _: Key<L>, words: NestedWords) -> &mut L::Item {
    L::enter_mut(of, words)
}
