//! What a derivative does with a value that is right only for some types.
//!
//! An audit goes through everything that the value owns, and a derived type that it finds fault with fails to
//! be instantiated. A bound could not say the same, since a type may hold itself.

pub trait Audit {
    const FORBIDS_OWN_CLONE: bool = false;
    const FORBIDS_DESTRUCTOR: bool = false;
}

/// The value is cloned, and the derivative of that is taken to be a copy.
pub enum Cloning {}

impl Audit for Cloning {
    const FORBIDS_OWN_CLONE: bool = true;
}

/// The value is dropped after the end of its block.
pub enum Lingering {}

impl Audit for Lingering {
    const FORBIDS_DESTRUCTOR: bool = true;
}
