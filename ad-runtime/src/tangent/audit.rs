//! What a derivative does with a value that is right only for some types.
//!
//! An audit goes through everything that the value owns, and a derived type that it finds fault with fails to
//! be instantiated. A bound could not say the same, since a type may hold itself.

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

/// Fails as a constant, by an index, since an error that says "panicked" reads as a crash of the macro. rustc
/// shows its name and the line that fails, so those are the advice.
pub const fn derive_clone_since_a_derivative_copies_what_is_moved<A: Audit>(is_unique: bool) {
    let is_refused = (is_unique && A::NEEDS_COPY) as usize;
    _ = ["a derivative copies this type, which has a destructor or a part that is not `Clone`"][is_refused];
}
