//! Tangents as generated code holds them.
//!
//! # Lazy shadows
//!
//! A shadow starts with no shape: an empty `Vec`, a `None`, any variant of an enum. What it lacks
//! reads as zero and appears when written. So the reverse sweep never needs a value to make its
//! adjoint, and constant code may reshape a buffer freely until a derivative first reaches it.
//! A shadow is never longer than its primal, and where their variants differ it is all zero.

use super::Tangential;
use crate::buffers::{Deque, same_slice, same_slice_mut};
use std::any::{Any, type_name};

/// A boolean at the level of types.
pub trait Flag {
    const HOLDS: bool;
    type And<Other: Flag>: Flag;
    type Or<Other: Flag>: Flag;
}
pub enum Yes {}
pub enum No {}
impl Flag for Yes {
    const HOLDS: bool = true;
    type And<Other: Flag> = Other;
    type Or<Other: Flag> = Yes;
}
impl Flag for No {
    const HOLDS: bool = false;
    type And<Other: Flag> = No;
    type Or<Other: Flag> = Other;
}

/// The type of a shadow. The names are odd so that they never clash with those of `num_traits::Float`.
pub trait Shadow: Clone + Send + Sync + 'static {
    /// Itself without outer boxes. The macro cannot see a `Box`, so shadows look through them.
    type Core: Shadow<Core = Self::Core, Inert = Self::Inert>;
    /// Whether the type has no room for a derivative.
    type Inert: Flag;

    /// The tangent type that it is a shadow of.
    type Narrow: Tangential;
    /// Whether it stands for a type that is not `Differentiable`.
    const UNTRACKED: bool = false;
    /// Whether it is the derivatives of one float, as numbers.
    const IS_SLOPE: bool = false;

    /// Whether it is the shadow of a trait object, which others become by a coercion.
    const IS_ERASED: bool = false;

    fn shapeless() -> Self;
    fn unboxed(&self) -> &Self::Core;
    fn unboxed_mut(&mut self) -> &mut Self::Core;
    fn add_scaled_shadow(&mut self, other: &Self, scale: f64);
    fn is_zero_shadow(&self) -> bool;

    /// If it is the shadow of one float, the derivative along the direction `at`.
    #[inline(always)]
    fn float_along(&self, _at: usize) -> f64 {
        0.0
    }

    /// The reverse of [`Shadow::float_along`].
    #[inline(always)]
    fn from_floats(_along: impl Fn(usize) -> f64) -> Self {
        Self::shapeless()
    }

    #[inline]
    fn add_shadow(&mut self, other: Self) {
        self.add_scaled_shadow(&other, 1.0);
    }

    /// How many slopes it has, if it is one or arrays of them.
    const FLAT_LEN: usize = 1;

    /// The floats in the slopes of a number, an array or a matrix, as far as they are there.
    #[inline(always)]
    #[track_caller]
    fn flat_slopes<Of: Shadow>(&self) -> &[Of] {
        Self::flatten(std::slice::from_ref(self))
    }

    /// The same, with room for `len` slopes.
    #[inline(always)]
    #[track_caller]
    fn flat_slopes_mut<Of: Shadow>(&mut self, _len: usize) -> &mut [Of] {
        Self::flatten_mut(std::slice::from_mut(self))
    }

    #[inline(always)]
    #[track_caller]
    fn flatten<Of: Shadow>(items: &[Self]) -> &[Of] {
        same_slice(items).unwrap_or_else(|| no_slopes::<Self, Of>())
    }

    #[inline(always)]
    #[track_caller]
    fn flatten_mut<Of: Shadow>(items: &mut [Self]) -> &mut [Of] {
        same_slice_mut(items).unwrap_or_else(no_slopes::<Self, Of>)
    }

    /// These two are for a shadow that is erased. See `Note [Coercions]`.
    fn coerced_from<Other: Shadow>(_: Other) -> Self {
        unreachable!("it is not erased")
    }

    fn coerced_to<Other: Shadow>(self) -> Other {
        unreachable!("it is not erased")
    }

    /// Makes it zero, keeping its storage where it can.
    #[inline]
    fn reset_shadow(&mut self) {
        *self = Self::shapeless();
    }
}

/// The members of [`Shadow`] for a type that is not a box.
#[doc(hidden)]
#[macro_export]
macro_rules! __unboxed {
    () => {
        type Core = Self;
        #[inline(always)]
        fn unboxed(&self) -> &Self {
            self
        }
        #[inline(always)]
        fn unboxed_mut(&mut self) -> &mut Self {
            self
        }
    };
}

#[inline(always)]
pub fn zero<S: Shadow>() -> S {
    S::shapeless()
}

/// Two shadows of one value have the same type, unless one is of a constant, such as a skipped
/// field. No bound can say that in generic code, so they meet through `Any`, which folds away.
#[inline(always)]
#[track_caller]
pub(crate) fn expect_inert<A: Shadow, B: Shadow>() {
    if !(A::Inert::HOLDS || B::Inert::HOLDS) {
        unfollowed_conversion(type_name::<A::Narrow>(), type_name::<B::Narrow>());
    }
}

#[cold]
#[track_caller]
pub(super) fn unfollowed_conversion(a: &str, b: &str) -> ! {
    panic!(
        "pullback cannot follow the implicit conversion between the types whose tangents are `{a}` and `{b}`; \
         write the conversion out"
    )
}

#[inline(always)]
#[track_caller]
fn no_slopes<'a, S: Shadow, Of: Shadow>() -> &'a mut [Of] {
    expect_inert::<S, Of>();
    &mut []
}

/// `shadow` as a `To`, or zero if either is inert.
#[inline(always)]
#[track_caller]
pub fn cast<From: Shadow, To: Shadow>(shadow: From) -> To {
    if const { To::IS_ERASED } {
        return To::coerced_from(shadow);
    }
    if const { From::IS_ERASED } {
        return shadow.coerced_to();
    }
    let mut slot = Some(shadow);
    let same = (&mut slot as &mut dyn Any).downcast_mut::<Option<To>>();
    same.and_then(Option::take).unwrap_or_else(|| {
        expect_inert::<From, To>();
        zero()
    })
}

/// A shadow or a slice of one: what a place in a shadow can name.
pub trait Target {
    type Owned: Shadow;
    fn in_owned(owned: &Self::Owned) -> &Self;
    fn in_owned_mut(owned: &mut Self::Owned) -> &mut Self;
    fn copied(&self) -> Self::Owned;
    fn taken(&mut self) -> Self::Owned;
    fn emptied(&mut self);
    fn added(&mut self, other: Self::Owned);
    fn added_scaled(&mut self, other: &Self::Owned, scale: f64);

    /// Itself, if it is the derivatives of one float.
    #[inline(always)]
    fn as_slope(&mut self) -> Option<&mut Self::Owned> {
        None
    }

    /// Itself, unless it is a slice.
    #[inline(always)]
    fn as_any(&mut self) -> Option<&mut dyn Any> {
        None
    }

    /// See [`Shadow::flat_slopes`].
    fn flat_run<Of: Shadow>(&self) -> &[Of];
    fn flat_run_mut<Of: Shadow>(&mut self, len: usize) -> &mut [Of];
}
impl<S: Shadow> Target for S {
    type Owned = S;

    #[inline(always)]
    fn in_owned(owned: &S) -> &S {
        owned
    }

    #[inline(always)]
    fn in_owned_mut(owned: &mut S) -> &mut S {
        owned
    }

    #[inline(always)]
    fn as_slope(&mut self) -> Option<&mut S> {
        if S::IS_SLOPE { Some(self) } else { None }
    }

    #[inline(always)]
    fn as_any(&mut self) -> Option<&mut dyn Any> {
        Some(self)
    }

    #[inline(always)]
    fn flat_run<Of: Shadow>(&self) -> &[Of] {
        self.flat_slopes()
    }

    #[inline(always)]
    fn flat_run_mut<Of: Shadow>(&mut self, len: usize) -> &mut [Of] {
        self.flat_slopes_mut(len)
    }
    #[inline(always)]
    fn copied(&self) -> S {
        self.clone()
    }
    #[inline(always)]
    fn taken(&mut self) -> S {
        std::mem::replace(self, zero())
    }
    #[inline(always)]
    fn emptied(&mut self) {
        self.reset_shadow();
    }
    #[inline(always)]
    fn added(&mut self, other: S) {
        self.add_shadow(other);
    }
    #[inline(always)]
    fn added_scaled(&mut self, other: &S, scale: f64) {
        self.add_scaled_shadow(other, scale);
    }
}
impl<S: Shadow> Target for [S] {
    type Owned = Deque<S>;

    #[inline(always)]
    fn in_owned(owned: &Deque<S>) -> &[S] {
        owned
    }

    #[inline(always)]
    fn in_owned_mut(owned: &mut Deque<S>) -> &mut [S] {
        owned
    }

    #[inline(always)]
    fn flat_run<Of: Shadow>(&self) -> &[Of] {
        S::flatten(self)
    }

    #[inline(always)]
    fn flat_run_mut<Of: Shadow>(&mut self, _: usize) -> &mut [Of] {
        S::flatten_mut(self)
    }

    fn copied(&self) -> Deque<S> {
        Deque::collect(self.iter().cloned())
    }

    fn taken(&mut self) -> Deque<S> {
        Deque::collect(self.iter_mut().map(S::taken))
    }

    fn emptied(&mut self) {
        self.iter_mut().for_each(S::reset_shadow);
    }

    #[inline]
    fn added(&mut self, other: Deque<S>) {
        self.added_scaled(&other, 1.0);
    }

    #[inline]
    fn added_scaled(&mut self, other: &Deque<S>, scale: f64) {
        for (sum, term) in self[..other.len()].iter_mut().zip(other.iter()) {
            sum.add_scaled_shadow(term, scale);
        }
    }
}

#[inline(always)]
#[track_caller]
pub fn add<T: Target + ?Sized>(place: &mut T, term: impl Shadow) {
    place.added(cast(term));
}

/// A zero scale adds exactly nothing, even to an infinite term, unless it is marked.
#[inline]
#[track_caller]
pub fn add_scaled<T: Target + ?Sized, S: Shadow>(place: &mut T, term: &S, scale: impl super::Real) {
    let scale = scale.real_into();
    match (term as &dyn Any).downcast_ref() {
        Some(term) if scale.to_bits() != 0 => place.added_scaled(term, scale),
        Some(_) => {}
        None => expect_inert::<S, T::Owned>(),
    }
}

#[inline(always)]
#[track_caller]
pub fn take<T: Target + ?Sized, S: Shadow>(place: &mut T) -> S {
    cast(place.taken())
}

#[inline(always)]
#[track_caller]
pub fn read<T: Target + ?Sized, S: Shadow>(place: Option<&T>) -> S {
    if let Some(place) = place { cast(place.copied()) } else { zero() }
}

#[inline(always)]
pub fn copied<T: Target + ?Sized>(place: Option<&T>) -> T::Owned {
    if let Some(place) = place { place.copied() } else { zero() }
}

/// Adds a term whose type is inferred from `place`.
#[inline(always)]
pub fn add_alike<S: Shadow>(place: &mut S, term: S) {
    place.add_shadow(term);
}

#[inline(always)]
#[track_caller]
pub fn set<S: Shadow>(place: &mut S, value: impl Shadow) {
    *place = cast(value);
}

#[inline(always)]
pub fn clear<T: Target + ?Sized>(place: &mut T) {
    place.emptied();
}

/// What the option `check_finite` asks of each derivative.
#[track_caller]
pub fn expect_finite<S: Shadow>(derivative: &S) {
    // Only a finite number less itself is zero.
    let mut difference = derivative.clone();
    difference.add_scaled_shadow(derivative, -1.0);
    assert!(
        difference.is_zero_shadow(),
        "a derivative is infinite or NaN at {}",
        std::panic::Location::caller()
    );
}
