//! What the compiler knows of functions that it does not see.

pub mod formula;
pub mod partials;
