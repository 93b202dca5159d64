//! The shadows of the standard containers; see "Lazy shadows".

use super::{Flag, Shadow, grow, zero};
use crate::buffers::Deque;
use std::mem::{discriminant, needs_drop};

impl<S: Shadow> Shadow for Deque<S> {
    crate::__unboxed!();
    type Inert = S::Inert;
    type Narrow = Vec<S::Narrow>;

    #[inline(always)]
    fn flat_slopes<Of: Shadow>(&self) -> &[Of] {
        S::flatten(self)
    }

    #[inline(always)]
    fn flat_slopes_mut<Of: Shadow>(&mut self, len: usize) -> &mut [Of] {
        grow(self, len.checked_div(S::FLAT_LEN).unwrap_or(0));
        S::flatten_mut(self)
    }
    #[inline(always)]
    fn shapeless() -> Self {
        Self::default()
    }
    #[inline]
    fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
        grow(self, other.len());
        for (sum, term) in self.iter_mut().zip(other.iter()) {
            sum.add_scaled_shadow(term, scale);
        }
    }
    /// It takes as long as the shorter of the two is, and so no time where a shadow only moves.
    #[inline]
    fn add_shadow(&mut self, mut other: Self) {
        if self.len() < other.len() {
            std::mem::swap(self, &mut other);
        }
        if !needs_drop::<S>() {
            return self.add_scaled_shadow(&other, 1.0);
        }
        for sum in self[..other.len()].iter_mut().rev() {
            other.pop().into_iter().for_each(|term| sum.add_shadow(term));
        }
    }
    #[inline]
    fn reset_shadow(&mut self) {
        self.truncate(0);
    }

    #[inline]
    fn is_zero_shadow(&self) -> bool {
        self.iter().all(S::is_zero_shadow)
    }
}

impl<S: Shadow, const N: usize> Shadow for [S; N] {
    crate::__unboxed!();
    type Inert = S::Inert;
    type Narrow = [S::Narrow; N];
    const FLAT_LEN: usize = N * S::FLAT_LEN;

    #[inline(always)]
    fn flatten<Of: Shadow>(items: &[Self]) -> &[Of] {
        S::flatten(items.as_flattened())
    }

    #[inline(always)]
    fn flatten_mut<Of: Shadow>(items: &mut [Self]) -> &mut [Of] {
        S::flatten_mut(items.as_flattened_mut())
    }
    #[inline(always)]
    fn shapeless() -> Self {
        std::array::from_fn(|_| zero())
    }

    #[inline(always)]
    fn add_shadow(&mut self, other: Self) {
        if needs_drop::<S>() {
            self.iter_mut().zip(other).for_each(|(sum, term)| sum.add_shadow(term));
        } else {
            self.add_scaled_shadow(&other, 1.0);
        }
    }
    #[inline(always)]
    fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
        for (sum, term) in self.iter_mut().zip(other) {
            sum.add_scaled_shadow(term, scale);
        }
    }

    #[inline]
    fn is_zero_shadow(&self) -> bool {
        self.iter().all(S::is_zero_shadow)
    }
}

impl<S: Shadow> Shadow for Box<S> {
    type Core = S::Core;
    type Inert = S::Inert;
    type Narrow = Box<S::Narrow>;

    fn shapeless() -> Self {
        Box::new(zero())
    }
    fn unboxed(&self) -> &S::Core {
        S::unboxed(self)
    }
    fn unboxed_mut(&mut self) -> &mut S::Core {
        S::unboxed_mut(self)
    }
    fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
        S::add_scaled_shadow(self, other, scale);
    }

    fn add_shadow(&mut self, other: Self) {
        S::add_shadow(self, *other);
    }

    #[inline]
    fn is_zero_shadow(&self) -> bool {
        S::is_zero_shadow(self)
    }
}

impl<S: Shadow> Shadow for Option<S> {
    crate::__unboxed!();
    type Inert = S::Inert;
    type Narrow = Option<S::Narrow>;

    #[inline(always)]
    fn flat_slopes<Of: Shadow>(&self) -> &[Of] {
        self.as_ref().map_or(&[], S::flat_slopes)
    }

    #[inline(always)]
    fn flat_slopes_mut<Of: Shadow>(&mut self, len: usize) -> &mut [Of] {
        self.get_or_insert_with(zero).flat_slopes_mut(len)
    }
    #[inline(always)]
    fn shapeless() -> Self {
        None
    }
    #[inline]
    fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
        if let Some(term) = other {
            self.get_or_insert_with(zero).add_scaled_shadow(term, scale);
        }
    }

    #[inline]
    fn add_shadow(&mut self, other: Self) {
        match other {
            Some(_) if self.is_none() && needs_drop::<S>() => *self = other,
            Some(term) => self.get_or_insert_with(zero).add_shadow(term),
            None => {}
        }
    }

    #[inline]
    fn is_zero_shadow(&self) -> bool {
        self.iter().all(S::is_zero_shadow)
    }
}

impl<S: Shadow, E: Shadow> Shadow for Result<S, E> {
    crate::__unboxed!();
    type Inert = <S::Inert as Flag>::And<E::Inert>;
    type Narrow = Result<S::Narrow, E::Narrow>;

    #[inline(always)]
    fn flat_slopes<Of: Shadow>(&self) -> &[Of] {
        self.as_ref().map_or(&[], S::flat_slopes)
    }

    #[inline(always)]
    fn flat_slopes_mut<Of: Shadow>(&mut self, len: usize) -> &mut [Of] {
        self.as_mut().map_or(&mut [], |value| value.flat_slopes_mut(len))
    }
    fn shapeless() -> Self {
        Ok(zero())
    }
    fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
        match (&mut *self, other) {
            (Ok(sum), Ok(term)) => sum.add_scaled_shadow(term, scale),
            (Err(sum), Err(term)) => sum.add_scaled_shadow(term, scale),
            _ => add_other_variant(self, other, scale),
        }
    }

    fn add_shadow(&mut self, other: Self) {
        match (self, other) {
            (Ok(sum), Ok(term)) => sum.add_shadow(term),
            (Err(sum), Err(term)) => sum.add_shadow(term),
            (sum, term) => move_other_variant(sum, term),
        }
    }

    fn reset_shadow(&mut self) {
        self.as_mut().map_or_else(E::reset_shadow, S::reset_shadow);
    }

    #[inline]
    fn is_zero_shadow(&self) -> bool {
        self.as_ref().map_or_else(E::is_zero_shadow, S::is_zero_shadow)
    }
}

/// Adds shadows of different variants. One of the two is all zero: see "Lazy shadows".
pub fn add_other_variant<S: Shadow>(sum: &mut S, term: &S, scale: f64) {
    if !term.is_zero_shadow() {
        // The copy, emptied, has the right variant.
        *sum = term.clone();
        sum.reset_shadow();
        sum.add_scaled_shadow(term, scale);
    }
}

/// The same for a term that is given away. The one that may be shapeless is looked at, since the other may be
/// a whole tree.
pub fn move_other_variant<S: Shadow>(sum: &mut S, term: S) {
    let may_be_shapeless = discriminant(&term) == discriminant(&S::shapeless());
    let is_term_zero = if may_be_shapeless { term.is_zero_shadow() } else { !sum.is_zero_shadow() };
    if !is_term_zero {
        *sum = term;
    }
}
