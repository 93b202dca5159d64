//! The first step of the search for a method's rule.

use super::Peel;

/// A method, and not `Peel(..)`, so that after an error in the receiver rustc says nothing of the search.
pub trait Peelable {
    #[inline(always)]
    fn __peeling(&self) -> Peel<'_, Self> {
        Peel(self)
    }
}

impl<T: ?Sized> Peelable for T {}
