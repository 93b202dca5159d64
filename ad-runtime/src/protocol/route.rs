//! Finds an element of a user's container in its shadow, by the way that its `impl Index` takes.

use super::{Key, Located, key};
use crate::tangent::{No, Shadow, Yes};
use crate::tape::{Tape, Taped};
use std::ops::IndexMut;

/// Which branch of `index` was taken, and then the indices on the way to the element.
pub struct Route<Container: ?Sized, Index, const N: usize>([usize; N], Key<(Key<Container>, Index)>);

impl<C: ?Sized, I, const N: usize> Route<C, I, N> {
    #[inline(always)]
    pub fn new(steps: [usize; N]) -> Self {
        Self(steps, key())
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
        Self::new(tape.pop())
    }
}

/// What `#[autodiff] impl Index` implements. The shadow's type cannot be named in an `impl` header,
/// so this goes on the container.
pub trait Routed<Index, D> {
    type Whole: Shadow;
    type Part: Shadow;
    fn follow<'s>(whole: &'s Self::Whole, steps: &[usize]) -> Option<&'s Self::Part>;
    fn follow_mut<'s>(whole: &'s mut Self::Whole, steps: &[usize]) -> &'s mut Self::Part;
}

/// Chooses by [`Shadow::Inert`]: a container in a skipped field has no shadow to go into.
pub trait Follows<S, Container: ?Sized, Index, D> {
    type Part: Shadow;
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

// Note [Writes take the same route]
//
// `m[i] = x` runs `index_mut`, but its shadow is found by the route of `index`. So an annotated
// `Index` demands the attribute on an `IndexMut` beside it, and that demands the same body.

/// Stands for the body of `index` or `index_mut`.
pub struct Fingerprint<const HASH: u64>;
/// Stands for a body that was refused, about which nothing more is said.
pub struct Refused;

#[diagnostic::on_unimplemented(
    message = "`IndexMut` for `{Self}` has `#[autodiff]`, but its `Index` does not",
    label = "the derivative finds this element by way of `index`",
    note = "put `#[autodiff]` on the `impl Index` too"
)]
pub trait AnnotatedIndex<Index> {
    type Body;
    /// Never runs. It holds the check for an `IndexMut`.
    fn check();
}

#[diagnostic::on_unimplemented(
    message = "`Index` for `{Self}` has `#[autodiff]`, but its `IndexMut` does not",
    label = "the derivative takes `index_mut` to pick the same element as this",
    note = "put `#[autodiff]` on the `impl IndexMut` too",
    note = "a sparse tensor can be written only in a `#[sparse_kernel]` loop"
)]
pub trait AnnotatedIndexMut<Index> {
    /// Never runs. It holds the comparison of the two bodies.
    fn check() {}
}

#[diagnostic::on_unimplemented(
    message = "`#[autodiff]` cannot tell that `index_mut` picks the same element as `index`",
    label = "this differs from `index` by more than `mut`, variable names and assertions",
    note = "give both the same body and write their type alike; they may share a helper, as in `&mut \
            self.data[self.offset(i)]`"
)]
pub trait SameElement<Body> {}
#[diagnostic::do_not_recommend]
impl<const HASH: u64> SameElement<Self> for Fingerprint<HASH> {}
#[diagnostic::do_not_recommend]
impl<const HASH: u64> SameElement<Refused> for Fingerprint<HASH> {}

/// A container and the type of its index.
pub struct Indexing<Container: ?Sized, Index>(pub Key<Container>, pub Key<Index>);

impl<C: IndexMut<I> + ?Sized, I> Indexing<C, I> {
    pub fn writable(self) -> Self {
        self
    }
}
/// Takes over where the container has no `IndexMut`.
pub trait ReadOnly: Sized {
    fn writable(self) -> Indexing<(), ()> {
        Indexing(key(), key())
    }
}
impl<C: ?Sized, I> ReadOnly for Indexing<C, I> {}
#[diagnostic::do_not_recommend]
impl AnnotatedIndexMut<()> for () {}

pub fn require_annotated<C: AnnotatedIndexMut<I> + ?Sized, I>(_: Indexing<C, I>) {}

macro_rules! standard_index_mut {
    ($([$($generics:tt)*] $index:ty, $container:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> AnnotatedIndexMut<$index> for $container {}
    )*};
}
standard_index_mut! {
    [T] usize, [T];
    [T] usize, Vec<T>;
    [T, const N: usize] usize, [T; N];
    [T] usize, std::collections::VecDeque<T>;
    [I, C: AnnotatedIndexMut<I> + ?Sized] I, &mut C;
    [I, C: AnnotatedIndexMut<I> + ?Sized] I, Box<C>;
}

/// Stands before each write by index, since an `impl Index` cannot see an `IndexMut` with stricter bounds.
#[inline(always)]
pub fn require_index_mut<C: AnnotatedIndexMut<I> + ?Sized, I>(_: &C, _: I) {}

pub fn require_same_element<C, I, Read, Written>(_: Indexing<C, I>, _: Written)
where
    C: AnnotatedIndex<I, Body = Read> + ?Sized,
    Written: SameElement<Read>,
{
}
