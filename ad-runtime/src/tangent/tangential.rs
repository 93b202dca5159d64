//! Tangents as users hold them, and the way from those to shadows and back.

use super::moving::{Outline, storage, taken_floats};
use super::{Differentiable, Directions, Flag, Shadow, grow, zero};
use crate::buffers::Deque;

/// A tangent type.
#[doc(hidden)]
pub trait Tangential: Differentiable<Tangent = Self> + Clone + 'static {
    /// Its shadow: the same shape, with a derivative along each of `D` in place of each float.
    type Wide<D: Directions>: Shadow<Inert = Self::Floatless>;
    type Floatless: Flag;

    /// Whether it has one shape only, and is its own shadow along one direction.
    const IS_FLAT: bool = false;

    /// A zero with as little shape as it can have.
    fn blank() -> Self;

    /// Writes itself to the direction `at`, giving the shadow its shape.
    fn spread<D: Directions>(&self, to: &mut Self::Wide<D>, at: usize);

    /// Reads the direction `at`. The floats that the shadow lacks are left as they are.
    fn gather<D: Directions>(&mut self, from: &Self::Wide<D>, at: usize);

    /// Moves its floats to an empty shadow, if they can serve as that. It is then fit only for `reclaim`.
    #[inline(always)]
    fn surrender<D: Directions>(&mut self, _to: &mut Self::Wide<D>) -> Option<Outline> {
        None
    }

    /// Takes back what `surrender` moved.
    #[inline(always)]
    fn reclaim<D: Directions>(&mut self, _from: &mut Self::Wide<D>, _: Outline) {}
}

/// The shadow of the tangent type `T`.
pub type Wide<T, D> = <T as Tangential>::Wide<D>;

#[inline]
pub(crate) fn spread_items<T: Tangential, D: Directions>(items: &[T], to: &mut [Wide<T, D>], at: usize) {
    items.iter().zip(to).for_each(|(item, to)| item.spread::<D>(to, at));
}

/// `spread_items` to a lazy shadow. One that is still empty and holds plain floats is written only once.
#[inline]
pub fn spread_run<T: Tangential, D: Directions>(items: &[T], to: &mut Deque<Wide<T, D>>, at: usize) {
    if let Some(slopes) = crate::buffers::same_slice(items).filter(|_| T::IS_FLAT && to.is_empty()) {
        *to = crate::buffers::to_vec(slopes).into();
        return;
    }
    grow(to, items.len());
    spread_items::<T, D>(items, to, at);
}

#[inline]
pub fn gather_items<T: Tangential, D: Directions>(items: &mut [T], from: &[Wide<T, D>], at: usize) {
    items.iter_mut().zip(from).for_each(|(item, from)| item.gather::<D>(from, at));
}

impl<T: Tangential> Tangential for Vec<T> {
    type Wide<D: Directions> = Deque<Wide<T, D>>;
    type Floatless = T::Floatless;

    #[inline]
    fn blank() -> Self {
        Vec::new()
    }

    #[inline]
    fn spread<D: Directions>(&self, to: &mut Self::Wide<D>, at: usize) {
        spread_run::<T, D>(self, to, at);
    }

    #[inline]
    fn gather<D: Directions>(&mut self, from: &Self::Wide<D>, at: usize) {
        if self.len() < from.len() {
            self.resize_with(from.len(), T::blank);
        }
        gather_items::<T, D>(self, from, at);
    }

    #[inline]
    fn surrender<D: Directions>(&mut self, to: &mut Self::Wide<D>) -> Option<Outline> {
        let floats = storage::<T, D>(to)?;
        *floats = std::mem::take(self).into();
        Some(ndarray::IxDyn(&[to.len()]))
    }

    #[inline]
    fn reclaim<D: Directions>(&mut self, from: &mut Self::Wide<D>, outline: Outline) {
        *self = taken_floats::<T, D>(from, outline[0]);
    }
}

impl<T: Tangential, const N: usize> Tangential for [T; N] {
    type Wide<D: Directions> = [Wide<T, D>; N];
    type Floatless = T::Floatless;
    const IS_FLAT: bool = T::IS_FLAT;

    #[inline]
    fn blank() -> Self {
        std::array::from_fn(|_| T::blank())
    }

    #[inline]
    fn spread<D: Directions>(&self, to: &mut Self::Wide<D>, at: usize) {
        spread_items::<T, D>(self, to, at);
    }

    #[inline]
    fn gather<D: Directions>(&mut self, from: &Self::Wide<D>, at: usize) {
        gather_items::<T, D>(self, from, at);
    }
}

impl<T: Tangential> Tangential for Box<T> {
    type Wide<D: Directions> = Box<Wide<T, D>>;
    type Floatless = T::Floatless;

    fn blank() -> Self {
        Box::new(T::blank())
    }

    fn spread<D: Directions>(&self, to: &mut Self::Wide<D>, at: usize) {
        T::spread::<D>(self, to, at);
    }

    fn gather<D: Directions>(&mut self, from: &Self::Wide<D>, at: usize) {
        T::gather::<D>(self, from, at);
    }
}

impl<T: Tangential> Tangential for Option<T> {
    type Wide<D: Directions> = Option<Wide<T, D>>;
    type Floatless = T::Floatless;

    #[inline]
    fn blank() -> Self {
        None
    }

    #[inline]
    fn spread<D: Directions>(&self, to: &mut Self::Wide<D>, at: usize) {
        if let Some(payload) = self {
            payload.spread::<D>(to.get_or_insert_with(zero), at);
        }
    }

    #[inline]
    fn gather<D: Directions>(&mut self, from: &Self::Wide<D>, at: usize) {
        if let (Some(payload), Some(from)) = (self, from) {
            payload.gather::<D>(from, at);
        }
    }
}

impl<T: Tangential, E: Tangential> Tangential for Result<T, E> {
    type Wide<D: Directions> = Result<Wide<T, D>, Wide<E, D>>;
    type Floatless = <T::Floatless as Flag>::And<E::Floatless>;

    fn blank() -> Self {
        Ok(T::blank())
    }

    fn spread<D: Directions>(&self, to: &mut Self::Wide<D>, at: usize) {
        if self.is_ok() != to.is_ok() {
            *to = if self.is_ok() { Ok(zero()) } else { Err(zero()) };
        }
        match (self, to) {
            (Ok(value), Ok(to)) => value.spread::<D>(to, at),
            (Err(error), Err(to)) => error.spread::<D>(to, at),
            _ => {}
        }
    }

    fn gather<D: Directions>(&mut self, from: &Self::Wide<D>, at: usize) {
        match (self, from) {
            (Ok(value), Ok(from)) => value.gather::<D>(from, at),
            (Err(error), Err(from)) => error.gather::<D>(from, at),
            _ => {}
        }
    }
}
