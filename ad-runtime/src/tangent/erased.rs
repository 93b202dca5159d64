//! The shadows of trait objects and closures, whose true types are known only as the program runs.
//!
//! Note [Coercions]. rustc turns a `Box<Flat>` into a `Box<dyn Curve>` without a word, so shadows of the two
//! types meet. [`cast`](super::cast) then puts the one into an [`Erased`], or takes it out. A `&Flat` that
//! becomes a `&dyn Curve` lends its shadow as a `dyn AnyShadow`, which moves nothing.

use super::{Differentiable, Directions, Flag, No, ObjectTangent, Shadow, Tangential, Target, Yes, zero};
use std::any::{Any, type_name};

/// A shadow of any type. Where a method takes an [`Erased`], that holds one of the same type or nothing.
pub trait AnyShadow: Any + Send + Sync {
    fn copy_erased(&self) -> Erased;
    fn take_erased(&mut self) -> Erased;
    fn add_erased(&mut self, other: Erased);
    fn add_scaled_erased(&mut self, other: &Erased, scale: f64);
    fn reset_erased(&mut self);
    fn is_zero_erased(&self) -> bool;
    /// The name of its tangent's type, unless it has no room for a derivative.
    fn room(&self) -> Option<&'static str>;
}

impl<S: Shadow> AnyShadow for S {
    fn copy_erased(&self) -> Erased {
        Erased::of(self.clone())
    }
    fn take_erased(&mut self) -> Erased {
        Erased::of(self.taken())
    }
    fn add_erased(&mut self, other: Erased) {
        self.add_shadow(other.into_shadow());
    }
    fn add_scaled_erased(&mut self, other: &Erased, scale: f64) {
        if let Some(term) = (other as &dyn AnyShadow).concrete() {
            self.add_scaled_shadow(term, scale);
        }
    }
    fn reset_erased(&mut self) {
        self.reset_shadow();
    }
    fn is_zero_erased(&self) -> bool {
        self.is_zero_shadow()
    }
    fn room(&self) -> Option<&'static str> {
        (!S::Inert::HOLDS).then(type_name::<S::Narrow>)
    }
}

impl dyn AnyShadow {
    /// The `S` that it is or holds. `None` stands for zero.
    #[inline]
    pub fn concrete<S: Shadow>(&self) -> Option<&S> {
        let any: &dyn Any = self;
        if let Some(same) = any.downcast_ref() {
            return Some(same);
        }
        match any.downcast_ref::<Erased>() {
            Some(erased) => erased.0.as_deref()?.concrete(),
            None => self.expect_nothing_lost::<S, _>(),
        }
    }

    /// The same, after making room. `None` if either has none for a derivative.
    #[inline]
    pub fn concrete_mut<S: Shadow>(&mut self) -> Option<&mut S> {
        if (self as &dyn Any).is::<S>() {
            return (self as &mut dyn Any).downcast_mut();
        }
        if S::Inert::HOLDS || !(self as &dyn Any).is::<Erased>() {
            return self.expect_nothing_lost::<S, _>();
        }
        (self as &mut dyn Any).downcast_mut::<Erased>().map(Erased::room_for)
    }

    #[inline]
    fn expect_nothing_lost<S: Shadow, Found>(&self) -> Option<Found> {
        if !S::Inert::HOLDS
            && let Some(own) = self.room()
        {
            super::shadow::unfollowed_conversion(own, type_name::<S::Narrow>());
        }
        None
    }
}

/// The shadow of a pointer to a trait object. It is lazy: see "Lazy shadows".
#[derive(Default)]
pub struct Erased(Option<Box<dyn AnyShadow>>);

impl Erased {
    fn of<S: Shadow>(shadow: S) -> Self {
        let mut slot = Some(shadow);
        if let Some(erased) = (&mut slot as &mut dyn Any).downcast_mut::<Option<Self>>() {
            return erased.take().unwrap_or_default();
        }
        Self(slot.filter(|_| !S::Inert::HOLDS).map(|shadow| Box::new(shadow) as _))
    }

    fn into_shadow<S: Shadow>(mut self) -> S {
        if self.0.is_none() {
            return zero();
        }
        (&mut self as &mut dyn AnyShadow).concrete_mut().map_or_else(zero, S::taken)
    }

    /// Like another variant of an enum, the shadow of an earlier object is all zero.
    #[inline]
    fn room_for<S: Shadow>(&mut self) -> &mut S {
        let held = self.0.as_deref();
        if !held.is_some_and(|held| (held as &dyn Any).is::<S>()) {
            held.filter(|held| !held.is_zero_erased()).and_then(<dyn AnyShadow>::concrete::<S>);
            self.0 = Some(Box::new(zero::<S>()));
        }
        let held = self.0.as_deref_mut().and_then(|held| (held as &mut dyn Any).downcast_mut());
        held.expect("it has just been given this type")
    }

    /// Whether `other` has to be added, and cannot take its place.
    fn has_share_beside(&self, other: &Self) -> bool {
        let type_of = |erased: &Self| erased.0.as_deref().map(|held| (held as &dyn Any).type_id());
        type_of(self) == type_of(other) || !self.is_zero_shadow()
    }
}

impl Clone for Erased {
    fn clone(&self) -> Self {
        self.0.as_deref().map(AnyShadow::copy_erased).unwrap_or_default()
    }
}

impl Shadow for Erased {
    crate::__unboxed!();
    type Inert = No;
    type Narrow = ObjectTangent;
    const IS_ERASED: bool = true;

    #[inline(always)]
    fn shapeless() -> Self {
        Self(None)
    }

    fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
        if other.is_zero_shadow() {
            return;
        }
        if !self.has_share_beside(other) {
            *self = other.clone();
            self.0.iter_mut().for_each(|sum| sum.reset_erased());
        }
        self.0.iter_mut().for_each(|sum| sum.add_scaled_erased(other, scale));
    }

    fn add_shadow(&mut self, other: Self) {
        match other.0 {
            None => {}
            Some(_) if !self.has_share_beside(&other) => *self = other,
            Some(_) if other.is_zero_shadow() => {}
            Some(_) => self.0.as_deref_mut().expect("it is not zero, or of that type").add_erased(other),
        }
    }

    fn is_zero_shadow(&self) -> bool {
        self.0.as_deref().is_none_or(AnyShadow::is_zero_erased)
    }

    fn coerced_from<Other: Shadow>(other: Other) -> Self {
        if Other::IS_ERASED { other.coerced_to() } else { Self::of(other) }
    }

    fn coerced_to<Other: Shadow>(self) -> Other {
        self.into_shadow()
    }
}

impl Target for dyn AnyShadow {
    type Owned = Erased;
    #[inline(always)]
    fn in_owned(owned: &Erased) -> &Self {
        owned
    }
    #[inline(always)]
    fn in_owned_mut(owned: &mut Erased) -> &mut Self {
        owned
    }
    fn copied(&self) -> Erased {
        self.copy_erased()
    }
    fn taken(&mut self) -> Erased {
        self.take_erased()
    }
    fn emptied(&mut self) {
        self.reset_erased();
    }
    fn added(&mut self, other: Erased) {
        self.add_erased(other);
    }
    fn added_scaled(&mut self, other: &Erased, scale: f64) {
        self.add_scaled_erased(other, scale);
    }
    fn flat_run<Of: Shadow>(&self) -> &[Of] {
        unreachable!("a trait object is no array")
    }
    fn flat_run_mut<Of: Shadow>(&mut self, _: usize) -> &mut [Of] {
        unreachable!("a trait object is no array")
    }
}

/// The tangent and the shadow of an object whose trait differentiates none of its methods by `self`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ConstantObject;

impl ConstantObject {
    fn expect_constant<Other: Shadow>() {
        assert!(
            Other::Inert::HOLDS,
            "a differentiated value, whose tangent is `{}`, becomes an object of a trait that takes `self` for a \
             constant; add `self` to the trait's `#[autodiff(wrt(..))]`, or use `stop_gradient(..)`",
            type_name::<Other::Narrow>(),
        );
    }
}

impl Differentiable for ConstantObject {
    crate::__constant_members!(ConstantObject);
    super::duplicated_as_clone!();
}

impl Tangential for ConstantObject {
    type Wide<D: Directions> = Self;
    type Floatless = Yes;
    fn blank() -> Self {
        Self
    }
    fn spread<D: Directions>(&self, _: &mut Self, _: usize) {}
    fn gather<D: Directions>(&mut self, _: &Self, _: usize) {}
}

impl Shadow for ConstantObject {
    crate::__unboxed!();
    type Inert = Yes;
    type Narrow = Self;
    const IS_ERASED: bool = true;

    #[inline(always)]
    fn shapeless() -> Self {
        Self
    }
    #[inline(always)]
    fn add_scaled_shadow(&mut self, _: &Self, _: f64) {}
    fn is_zero_shadow(&self) -> bool {
        true
    }
    fn coerced_from<Other: Shadow>(_: Other) -> Self {
        Self::expect_constant::<Other>();
        Self
    }
    fn coerced_to<Other: Shadow>(self) -> Other {
        Self::expect_constant::<Other>();
        zero()
    }
}
