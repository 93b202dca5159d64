//! The rule of the one operation that changes the shape of a map or a heap: it puts an item in, or takes one out.

use crate::protocol::{Constant, Done, Key, Lent, Rule, SecondLoans, Sweep, Swept, held, key};
use crate::simd::Lanes;
use crate::tangent::{Differentiable, Directions, One, Shadow, Tan, Wide, add, copied};
use crate::tape::{Tape, Taped};

#[diagnostic::on_unimplemented(
    message = "`{Self}` is given differentiated values, but is not a `HashMap`, a `BTreeMap` or a `BinaryHeap`",
    note = "for a method of your own with a standard name, call it as `Type::method(..)`"
)]
pub trait Exchange {
    /// Says where.
    type Key;
    type Item;
    /// What the shadow needs to do the same.
    type Route: Taped;
    type Shadow<S: Shadow>: Shadow;

    fn exchange(&mut self, key: Self::Key, item: Option<Self::Item>) -> (Option<Self::Item>, Self::Route);
    fn follow<S: Shadow>(route: &Self::Route, shadow: &mut Self::Shadow<S>, item: Option<S>) -> Option<S>;
    /// The inverse of `follow`, which is also its transpose.
    fn undo<S: Shadow>(route: &Self::Route, shadow: &mut Self::Shadow<S>, item: Option<S>) -> Option<S>;
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<C: Exchange> Exchange for $pointer {
            type Key = C::Key;
            type Item = C::Item;
            type Route = C::Route;
            type Shadow<S: Shadow> = C::Shadow<S>;
            #[inline(always)]
            fn exchange(&mut self, key: C::Key, item: Option<C::Item>) -> (Option<C::Item>, C::Route) {
                C::exchange(self, key, item)
            }
            #[inline(always)]
            fn follow<S: Shadow>(route: &C::Route, shadow: &mut C::Shadow<S>, item: Option<S>) -> Option<S> {
                C::follow(route, shadow, item)
            }
            #[inline(always)]
            fn undo<S: Shadow>(route: &C::Route, shadow: &mut C::Shadow<S>, item: Option<S>) -> Option<S> {
                C::undo(route, shadow, item)
            }
        }
    )*};
}
pointers!(&mut C, Box<C>);

/// The function `call`, and its rule.
pub struct Exchanging<C>(Key<C>);

impl<C> Clone for Exchanging<C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C> Copy for Exchanging<C> {}

impl<C> Rule for Exchanging<C> {
    const RULE: Self = Self(key());
}

type ItemShadow<C, D> = Wide<Tan<<C as Exchange>::Item>, D>;
type Arguments<'a, C> =
    (Option<&'a mut C>, Option<<C as Exchange>::Key>, Option<Option<<C as Exchange>::Item>>);
type Loans<'a, C, D> =
    (Lent<'a, <C as Exchange>::Shadow<ItemShadow<C, D>>, true>, Constant, Lent<'a, Option<ItemShadow<C, D>>>);
type Answer<C, D> = (Option<<C as Exchange>::Item>, Option<ItemShadow<C, D>>);

impl<C> Exchanging<C> {
    #[inline]
    pub fn call(container: &mut C, key: C::Key, item: Option<C::Item>) -> Option<C::Item>
    where
        C: Exchange,
    {
        container.exchange(key, item).0
    }
}

impl<C: Exchange<Item: Differentiable>> Exchanging<C> {
    #[inline]
    fn push_forward<D: Directions>(route: &C::Route, loans: Loans<C, D>) -> Option<ItemShadow<C, D>> {
        let (shadow, _, item) = loans;
        let item = match item {
            Lent::Moved(tangent) => tangent.take(),
            lent => copied(lent.read()),
        };
        C::follow(route, shadow.write()?, item)
    }

    #[inline]
    fn pull_back<D: Directions>(route: &C::Route, loans: Loans<C, D>, seed: Option<ItemShadow<C, D>>) {
        let (shadow, _, item) = loans;
        let adjoint = shadow.write().and_then(|shadow| C::undo(route, shadow, seed));
        if let Some(item) = item.write() {
            add(item, adjoint);
        }
    }

    #[inline]
    pub fn jvp<D: Directions>(
        self,
        _: impl Lanes,
        _: D,
        (container, key, item): (&mut C, C::Key, Option<C::Item>),
        loans: Loans<C, D>,
    ) -> Done<Answer<C, D>> {
        let (old, route) = container.exchange(key, item);
        Done((old, Self::push_forward::<D>(&route, loans)))
    }

    #[inline]
    #[allow(clippy::too_many_arguments)]
    pub fn sweep<D: Directions>(
        self,
        mode: impl Sweep,
        _: impl Lanes,
        _: D,
        tape: &mut Tape,
        (container, key, item): Arguments<C>,
        loans: Loans<C, D>,
        seed: Option<ItemShadow<C, D>>,
    ) -> Swept<Option<C::Item>> {
        if !mode.records() {
            Self::pull_back::<D>(&tape.pop(), loans, seed);
            return Done(None);
        }
        let (old, route) = held(container).exchange(held(key), held(item));
        tape.push(route);
        Done(Some(old))
    }

    #[inline]
    pub fn second(
        self,
        mode: impl Sweep,
        _: impl Lanes,
        tape: &mut Tape,
        (container, key, item): Arguments<C>,
        (tangents, adjoints, adjoint_tangents): SecondLoans<Loans<C, One>>,
        seeds: (Option<ItemShadow<C, One>>, Option<ItemShadow<C, One>>),
    ) -> Swept<Answer<C, One>> {
        if !mode.records() {
            let route = tape.pop();
            Self::pull_back::<One>(&route, adjoints, seeds.0);
            Self::pull_back::<One>(&route, adjoint_tangents, seeds.1);
            return Done(None);
        }
        let (old, route) = held(container).exchange(held(key), held(item));
        let tangent = Self::push_forward::<One>(&route, tangents);
        tape.push(route);
        Done(Some((old, tangent)))
    }
}
