//! How entry points and custom rules get from users' tangents to shadows and back.
//!
//! A slice of floats is its own shadow along one direction. A seed or a new gradient that is one run of
//! floats is moved. Anything else is copied to pooled storage.

use crate::buffers::{Deque, same_slice, same_slice_mut};
use crate::simd::{CommonWitness, Extreme, direction_bit};
use crate::tangent::moving::Outline;
use crate::tangent::{
    Differentiable, Directions, MARK, One, Shadow, ShadowOf, Shaped, Tan, Tangential, Target, Wide, cast,
    check_layout, gather_items, grow, mark, spread_items, zero,
};
use std::borrow::BorrowMut;

/// A value or a slice.
pub trait Filled {
    type Owned: Tangential + BorrowMut<Self::Lent>;
    /// What a user lends for its tangent.
    type Lent: Carried + ?Sized;

    fn zeros(&self) -> Self::Owned;

    /// Makes `tangent` zero, in its shape.
    fn reshape(&self, tangent: &mut Self::Lent);
}

impl<T: Differentiable> Filled for T {
    type Owned = Tan<T>;
    type Lent = Tan<T>;

    #[inline]
    fn zeros(&self) -> Tan<T> {
        self.zero_tangent()
    }

    #[inline]
    fn reshape(&self, tangent: &mut Tan<T>) {
        if self.__mismatch(tangent).is_some() { *tangent = self.zero_tangent() } else { tangent.clear() }
    }
}

impl<T: Differentiable> Filled for [T] {
    type Owned = Vec<Tan<T>>;
    type Lent = [Tan<T>];

    #[inline]
    fn zeros(&self) -> Self::Owned {
        self.iter().map(T::zero_tangent).collect()
    }

    #[inline]
    fn reshape(&self, tangent: &mut [Tan<T>]) {
        self.iter().zip(tangent).for_each(|(item, tangent)| item.reshape(tangent));
    }
}

/// A tangent, or a slice of them.
pub trait Carried {
    type Holder<D: Directions>: Shadow;
    /// Its shadow, as bodies take it.
    type Target<D: Directions>: Target + ?Sized;

    fn zero_holder<D: Directions>(&self) -> Self::Holder<D>;
    fn target<D: Directions>(holder: &mut Self::Holder<D>) -> &mut Self::Target<D>;
    fn spread_to<D: Directions>(&self, holder: &mut Self::Holder<D>, at: usize);
    fn gather_from<D: Directions>(&mut self, holder: &Self::Holder<D>, at: usize);
    fn clear(&mut self);

    #[inline(always)]
    fn surrender_to<D: Directions>(&mut self, _: &mut Self::Holder<D>) -> Option<Outline> {
        None
    }

    #[inline(always)]
    fn reclaim_from<D: Directions>(&mut self, _: &mut Self::Holder<D>, _: Outline) {}

    #[inline(always)]
    fn as_shadow<D: Directions>(&self) -> Option<&Self::Target<D>> {
        None
    }

    #[inline(always)]
    fn as_shadow_mut<D: Directions>(&mut self) -> Option<&mut Self::Target<D>> {
        None
    }
}

impl<T: Tangential> Carried for T {
    type Holder<D: Directions> = Wide<T, D>;
    type Target<D: Directions> = <Wide<T, D> as Shadow>::Core;

    #[inline(always)]
    fn zero_holder<D: Directions>(&self) -> Wide<T, D> {
        zero()
    }

    #[inline(always)]
    fn target<D: Directions>(holder: &mut Wide<T, D>) -> &mut Self::Target<D> {
        holder.unboxed_mut()
    }

    #[inline(always)]
    fn spread_to<D: Directions>(&self, holder: &mut Wide<T, D>, at: usize) {
        self.spread::<D>(holder, at);
    }

    #[inline(always)]
    fn gather_from<D: Directions>(&mut self, holder: &Wide<T, D>, at: usize) {
        self.gather::<D>(holder, at);
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.__map_floats(&mut |_| 0.0);
    }

    #[inline(always)]
    fn surrender_to<D: Directions>(&mut self, holder: &mut Wide<T, D>) -> Option<Outline> {
        self.surrender::<D>(holder)
    }

    #[inline(always)]
    fn reclaim_from<D: Directions>(&mut self, holder: &mut Wide<T, D>, outline: Outline) {
        self.reclaim::<D>(holder, outline);
    }
}

impl<T: Tangential> Carried for [T] {
    type Holder<D: Directions> = Deque<Wide<T, D>>;
    type Target<D: Directions> = [Wide<T, D>];

    #[inline]
    fn zero_holder<D: Directions>(&self) -> Self::Holder<D> {
        zero_run(self.len())
    }

    #[inline(always)]
    fn target<D: Directions>(holder: &mut Self::Holder<D>) -> &mut [Wide<T, D>] {
        holder
    }

    #[inline]
    fn spread_to<D: Directions>(&self, holder: &mut Self::Holder<D>, at: usize) {
        spread_items::<T, D>(self, holder, at);
    }

    #[inline]
    fn gather_from<D: Directions>(&mut self, holder: &Self::Holder<D>, at: usize) {
        gather_items::<T, D>(self, holder, at);
    }

    #[inline]
    fn clear(&mut self) {
        self.iter_mut().for_each(Carried::clear);
    }

    #[inline(always)]
    fn as_shadow<D: Directions>(&self) -> Option<&[Wide<T, D>]> {
        same_slice(self).filter(|_| T::IS_FLAT)
    }

    #[inline(always)]
    fn as_shadow_mut<D: Directions>(&mut self) -> Option<&mut [Wide<T, D>]> {
        same_slice_mut(self).filter(|_| T::IS_FLAT)
    }
}

/// The zero shadow of a slice.
#[inline]
pub fn zero_run<S: Shadow>(len: usize) -> Deque<S> {
    let mut run = Deque::default();
    grow(&mut run, len);
    run
}

#[inline(always)]
fn holder_of<'a, T: Carried + ?Sized, D: Directions>(
    first: &'a T,
    tangents: impl Iterator<Item = &'a T>,
) -> T::Holder<D> {
    let mut holder = first.zero_holder();
    tangents.enumerate().for_each(|(at, tangent)| tangent.spread_to::<D>(&mut holder, at));
    holder
}

/// Tangents that a body reads, one for each direction.
pub enum Given<'a, T: Carried + ?Sized, D: Directions> {
    Itself(&'a T::Target<D>),
    Copied(T::Holder<D>),
}

impl<'a, T: Carried + ?Sized, D: Directions> Given<'a, T, D> {
    #[inline(always)]
    pub fn new<const W: usize>(_: D, tangents: [&'a T; W]) -> Self {
        let Some(first) = tangents.first() else { return Self::Copied(zero()) };
        first
            .as_shadow()
            .map_or_else(|| Self::Copied(holder_of::<T, D>(first, tangents.into_iter())), Self::Itself)
    }

    #[inline(always)]
    pub fn shadow(&mut self) -> &T::Target<D> {
        match self {
            Self::Itself(shadow) => shadow,
            Self::Copied(holder) => T::target(holder),
        }
    }
}

/// Tangents that a body writes, one for each direction. Each is owned or borrowed by a `B`.
pub struct Filling<B, T: Carried + ?Sized, D: Directions, const W: usize> {
    tangents: [B; W],
    /// `None` if the one tangent is its own shadow.
    holder: Option<T::Holder<D>>,
    /// `Some` if the holder has the storage of the one tangent.
    moved: Option<Outline>,
}

/// New gradients for `value`.
#[inline(always)]
pub fn gradients<V: Filled + ?Sized, D: Directions, const W: usize>(
    _: D,
    value: &V,
) -> Filling<V::Owned, V::Lent, D, W> {
    let mut filling = Filling::<V::Owned, V::Lent, D, W>::zeroed(std::array::from_fn(|_| value.zeros()));
    if let ([only], Some(holder)) = (&mut filling.tangents[..], &mut filling.holder) {
        filling.moved = BorrowMut::<V::Lent>::borrow_mut(only).surrender_to::<D>(holder);
    }
    filling
}

/// Gradients that overwrite the user's.
#[inline(always)]
pub fn overwritten<T: Carried + ?Sized, D: Directions>(_: D, gradient: &mut T) -> Filling<&mut T, T, D, 1> {
    gradient.clear();
    Filling::zeroed([gradient])
}

/// The shadows of an output, which start with what the user has put in them.
#[inline(always)]
pub fn updated<T: Carried + ?Sized, D: Directions, const W: usize>(
    _: D,
    shadows: [&mut T; W],
) -> Filling<&mut T, T, D, W> {
    let mut filling = Filling::<_, T, D, W>::new(shadows);
    if filling.holder.is_some() {
        filling.tangents.iter_mut().for_each(|shadow| shadow.clear());
    }
    filling
}

impl<B: BorrowMut<T>, T: Carried + ?Sized, D: Directions, const W: usize> Filling<B, T, D, W> {
    /// Zeros need not be copied into the holder.
    #[inline(always)]
    fn zeroed(tangents: [B; W]) -> Self {
        const { assert!(W > 0, "a batch needs at least one direction") };
        let first: &T = tangents[0].borrow();
        let holder = if first.as_shadow::<D>().is_none() { Some(first.zero_holder()) } else { None };
        Self { tangents, holder, moved: None }
    }

    #[inline(always)]
    fn new(tangents: [B; W]) -> Self {
        const { assert!(W > 0, "a batch needs at least one direction") };
        let first: &T = tangents[0].borrow();
        let holder = first
            .as_shadow::<D>()
            .is_none()
            .then(|| holder_of::<T, D>(first, tangents.iter().map(B::borrow)));
        Self { tangents, holder, moved: None }
    }

    #[inline(always)]
    pub fn shadow(&mut self) -> &mut T::Target<D> {
        match &mut self.holder {
            Some(holder) => T::target(holder),
            None => super::held(self.tangents[0].borrow_mut().as_shadow_mut()),
        }
    }

    #[inline(always)]
    pub fn finish(mut self) -> [B; W] {
        if let (Some(outline), Some(holder)) = (self.moved, &mut self.holder) {
            self.tangents[0].borrow_mut().reclaim_from::<D>(holder, outline);
        } else if let Some(holder) = &self.holder {
            for (at, tangent) in self.tangents.iter_mut().enumerate() {
                tangent.borrow_mut().gather_from::<D>(holder, at);
            }
        }
        self.tangents
    }

    /// For the adjoints of an output, whose seeds were given before the function wrote `value`.
    #[inline(always)]
    #[track_caller]
    pub fn finish_for<V: Shaped<Tangent = T> + ?Sized>(self, value: &V) {
        if self.holder.is_some() {
            for seed in &self.tangents {
                check_layout(value, seed.borrow());
            }
        }
        self.finish();
    }

    /// For the tangents of an output, whose shape the function may have changed.
    #[inline(always)]
    pub fn finish_as<V: Filled<Lent = T> + ?Sized>(mut self, value: &V) {
        if self.holder.is_some() {
            self.tangents.iter_mut().for_each(|tangent| value.reshape(tangent.borrow_mut()));
        }
        self.finish();
    }
}

/// A shadow with these tangents as its first directions.
#[inline(always)]
pub fn spread_all<'a, T: Tangential, D: Directions>(tangents: impl IntoIterator<Item = &'a T>) -> Wide<T, D> {
    let mut shadow = zero();
    tangents.into_iter().enumerate().for_each(|(at, tangent)| tangent.spread::<D>(&mut shadow, at));
    shadow
}

/// A shadow of the full shape of `zeros`.
#[inline]
pub fn zero_like<T: Tangential, D: Directions>(_: D, zeros: &T) -> Wide<T, D> {
    spread_all::<T, D>([zeros])
}

/// Users' tangents or seeds, one for each direction, as the shadow that a body takes.
#[inline(always)]
pub fn into_shadow<T: Tangential, D: Directions>(_: D, tangents: &[T]) -> <Wide<T, D> as Shadow>::Core {
    spread_all::<T, D>(tangents).unboxed_mut().taken()
}

/// The same for seeds that are given away.
#[inline(always)]
pub fn seed_shadow<T: Tangential, D: Directions, const W: usize>(
    along: D,
    mut seeds: [T; W],
) -> <Wide<T, D> as Shadow>::Core {
    let mut shadow: Wide<T, D> = zero();
    let is_moved = W == 1 && seeds[0].surrender::<D>(&mut shadow).is_some();
    if is_moved { shadow.unboxed_mut().taken() } else { into_shadow(along, &seeds) }
}

/// A shadow as users' tangents of `value`, at their full shape, a direction at a time.
#[inline(always)]
pub fn directions_of<V: Filled + ?Sized, D: Directions>(
    _: D,
    value: &V,
    lazy: impl Shadow,
) -> impl Fn(usize) -> V::Owned {
    let mut shadow: Wide<V::Owned, D> = zero();
    *shadow.unboxed_mut() = cast(lazy);
    move |at| {
        let mut tangent = value.zeros();
        if at < D::WIDTH {
            tangent.gather::<D>(&shadow, at);
        }
        tangent
    }
}

#[inline(always)]
pub fn tangents_of<V: Filled + ?Sized, const W: usize>(
    along: impl Directions,
    value: &V,
    lazy: impl Shadow,
) -> [V::Owned; W] {
    std::array::from_fn(directions_of(along, value, lazy))
}

/// For a nested derivative: a tangent, or a reference to one, as a shadow.
#[inline]
pub fn spread<T: Differentiable>(tangent: T) -> ShadowOf<T, One> {
    let mut floats = Deque::default();
    let mut owned = tangent.zero_tangent();
    tangent.__each_float(&mut |leaf| floats.push(leaf.value));
    let mut floats = floats.iter().copied();
    owned.__map_floats(&mut |old| floats.next().unwrap_or(old));
    into_shadow(One, &[owned])
}

/// The reverse of [`spread`].
#[inline]
pub fn gathered<T: Tangential>(lazy: impl Shadow, zeros: T) -> T {
    directions_of(One, &zeros, lazy)(0)
}

#[inline(always)]
pub fn positions<D: Directions>(_: D) -> std::ops::Range<usize> {
    0..D::WIDTH
}

/// Calls a custom rule for each direction, and once if there is none.
#[inline(always)]
pub fn each_direction<R: Differentiable, D: Directions>(
    _: D,
    mut rule: impl FnMut(usize) -> (R, Tan<R>),
) -> (R, ShadowOf<R, D>) {
    let ((value, first), mut shadow) = (rule(0), Wide::<Tan<R>, D>::shapeless());
    let tangents = std::iter::once(first).chain((1..).map(|at| rule(at).1)).take(D::WIDTH);
    tangents.enumerate().for_each(|(at, tangent)| tangent.spread::<D>(&mut shadow, at));
    (value, shadow.unboxed_mut().taken())
}

/// Adds what a custom rule gave for the direction `at` to a shadow.
#[inline]
pub fn add_direction<T: Tangential, D: Directions>(
    _: D,
    shadow: &mut (impl Target + ?Sized),
    mut tangent: T,
    at: usize,
) {
    let mut term = zero();
    tangent.spread::<D>(&mut term, at);
    tangent.__recycle();
    crate::tangent::add_marked(shadow, term.unboxed_mut().taken());
}

/// The same for a gradient. Nothing says whether a zero in it has vanished, so that is assumed.
#[inline]
pub fn add_gradient<T: Tangential, D: Directions>(
    along: D,
    shadow: &mut (impl Target + ?Sized),
    gradient: T,
    at: usize,
) {
    let mut has_zero = false;
    gradient.__each_float(&mut |leaf| has_zero |= leaf.value == 0.0);
    add_direction(along, shadow, gradient, at);
    if has_zero {
        CommonWitness::report(Extreme::Either, direction_bit(at));
        mark(shadow, D::Of::<f64>::from_floats(|direction| f64::from(direction == at)));
    }
}

/// Whether a custom rule has to be shown `seed`, which is in the direction `at`. A result that was not used
/// contributes nothing, even where its slope is infinite.
pub fn is_used<T: Tangential>(seed: &T, at: usize) -> bool {
    let mut floats = 0;
    let mut is_marked = false;
    seed.__each_float(&mut |leaf| {
        floats += 1;
        is_marked |= leaf.value.to_bits() == MARK.to_bits();
    });
    let has_vanished = if floats == 1 { is_marked } else { CommonWitness::size(Extreme::Either, at) != 0.0 };
    has_vanished || !is_zero(seed)
}

/// Whether every float of a tangent is zero.
pub fn is_zero(tangent: &impl Tangential) -> bool {
    let mut is_zero = true;
    tangent.__each_float(&mut |leaf| is_zero &= leaf.value == 0.0);
    is_zero
}
