//! What a derivative does with a value that is right only for some types.
//!
//! An audit goes through everything that the value owns, and a derived type that it finds fault with fails to
//! be instantiated. A bound could not say the same, since a type may hold itself.

use crate::faults::{self, stop};

pub trait Audit {
    /// What is asked of the values that it only points to.
    type OfPointees: Audit;

    const FORBIDS_CELLS: bool = false;
    const FORBIDS_OWN_CLONE: bool = false;
    const FORBIDS_DESTRUCTOR: bool = false;
    const NEEDS_COPY: bool = false;
}

/// It finds fault with nothing.
pub enum Lenient {}

impl Audit for Lenient {
    type OfPointees = Self;
}

/// The value is cloned, and the derivative of that is taken to be a copy.
pub enum Cloning {}

impl Audit for Cloning {
    type OfPointees = Lenient;
    const FORBIDS_OWN_CLONE: bool = true;
}

/// The value is dropped after the end of its block.
pub enum Lingering {}

impl Audit for Lingering {
    type OfPointees = Lenient;
    const FORBIDS_DESTRUCTOR: bool = true;
}

/// The value is not `Clone`, and is copied field by field.
pub enum Duplicating {}

impl Audit for Duplicating {
    type OfPointees = Lenient;
    const NEEDS_COPY: bool = true;
}

/// Fails as a constant. See [`faults`].
pub const fn derive_clone_since_a_derivative_copies_what_is_moved<A: Audit>(is_unique: bool) {
    if is_unique && A::NEEDS_COPY {
        stop(faults::a_derivative_copies_a_type_with_a_destructor_or_a_part_that_is_not_clone);
    }
}
