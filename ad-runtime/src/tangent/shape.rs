//! Checks that a tangent which a user hands in has the shape of its value.

use super::{Differentiable, Tan};
use std::borrow::Borrow;

/// Where a tangent's shape departs from its value's.
#[derive(Debug)]
pub struct Misfit {
    path: String,
    /// The value's length and the tangent's; `None` where their variants differ.
    lengths: Option<(usize, usize)>,
}

impl Misfit {
    pub fn variant() -> Self {
        Self { path: String::new(), lengths: None }
    }

    pub fn of_field<T: Differentiable>(value: &T, tangent: &Tan<T>, name: &str) -> Option<Self> {
        value.__misfit(tangent).map(|misfit| misfit.below(&format!(".{name}")))
    }

    fn below(mut self, step: &str) -> Self {
        self.path.insert_str(0, step);
        self
    }

    #[cold]
    #[track_caller]
    fn report(self, role: &str, name: &str) -> ! {
        let path = self.path;
        match self.lengths {
            Some((wanted, given)) => {
                panic!("`{name}{path}` has length {wanted}, but its {role} has length {given}")
            }
            None => panic!("`{name}{path}` and its {role} are different variants"),
        }
    }
}

pub(super) fn misfit_of_items<'a, T: Differentiable + 'a>(
    items: impl ExactSizeIterator<Item = &'a T>,
    tangents: &[Tan<T>],
) -> Option<Misfit> {
    if items.len() != tangents.len() {
        return Some(Misfit { path: String::new(), lengths: Some((items.len(), tangents.len())) });
    }
    (items.zip(tangents).enumerate())
        .find_map(|(at, (item, tangent))| Some(item.__misfit(tangent)?.below(&format!("[{at}]"))))
}

/// A value or a slice, and what is passed for its tangent.
pub trait Shaped {
    type Tangent: ?Sized;
    fn misfit(&self, tangent: &Self::Tangent) -> Option<Misfit>;
}
impl<T: Differentiable> Shaped for T {
    type Tangent = Tan<T>;
    fn misfit(&self, tangent: &Tan<T>) -> Option<Misfit> {
        self.__misfit(tangent)
    }
}
impl<T: Differentiable> Shaped for [T] {
    type Tangent = [Tan<T>];
    fn misfit(&self, tangent: &[Tan<T>]) -> Option<Misfit> {
        misfit_of_items(self.iter(), tangent)
    }
}

/// Panics unless `tangent`, which plays `role`, fits the value called `name`.
#[inline]
#[track_caller]
pub fn check_shape<T: Shaped + ?Sized>(value: &T, tangent: &T::Tangent, role: &str, name: &str) {
    if let Some(misfit) = value.misfit(tangent) {
        misfit.report(role, name);
    }
}

/// The same for each tangent of a batch.
#[inline]
#[track_caller]
pub fn check_shapes<T: Shaped + ?Sized>(
    value: &T,
    tangents: &[impl Borrow<T::Tangent>],
    role: &str,
    name: &str,
) {
    for tangent in tangents {
        check_shape(value, tangent.borrow(), role, name);
    }
}
