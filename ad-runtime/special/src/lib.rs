//! The special functions of `pullback`. Use them through that crate.
//!
//! Models need them and nothing else of the library, so with these apart the two are built side by side.

pub mod functions;

/// Generated code calls this, once rustc has confirmed that the user's function is the same.
pub use libm;

// The attribute's second stage is found here, as it would be in `pullback`.
use pullback_macros::autodiff;

use pullback_runtime::__runtime;
