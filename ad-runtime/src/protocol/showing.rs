//! Prints the fields of a tangent, which may hold a map whose keys are not `Debug`.

use super::Key;
use std::fmt::Debug;

impl<T: Debug> Key<T> {
    #[inline(always)]
    pub fn __shown(self, field: &T) -> &dyn Debug {
        field
    }
}

/// Takes over where a field is not `Debug`, and prints `..`.
pub trait NotDebug<T>: Sized {
    fn __shown(self, _: &T) -> &dyn Debug {
        &(..)
    }
}

impl<T> NotDebug<T> for Key<T> {}
