//! The parts of `pullback` that are written with its own macros. Use them through that crate.

#[cfg(any(feature = "implicit", feature = "sparse"))]
mod constant;
mod gates;
#[cfg(feature = "implicit")]
pub mod implicit;
#[cfg(feature = "ode")]
pub mod ode;
#[cfg(feature = "argmin")]
pub mod problem;
#[cfg(feature = "mpi")]
pub mod ranks;
#[cfg(feature = "sparse")]
pub mod sparse;
mod standard;

#[cfg(any(feature = "implicit", feature = "sparse"))]
use constant::constant;

// The attribute's second stage is found here, as it would be in `pullback`.
use pullback_macros::autodiff;

// The code of this crate's own kernels names this as it would in `pullback`.
#[cfg(feature = "sparse")]
use pullback_runtime::protocol::stop_gradient;

/// All that generated code names in this crate and in the core, under one path.
pub mod __runtime {
    pub use crate::gates::{with_argmin, with_mpi, with_sparse};
    #[cfg(feature = "argmin")]
    pub use crate::problem;
    #[cfg(feature = "mpi")]
    pub use crate::ranks;
    #[cfg(feature = "sparse")]
    pub use crate::sparse::{jacobian::Probing, kernel as sparse};
    pub use pullback_runtime::__runtime::*;

    /// In scope only while a method's rule is looked for, since they would hide the methods of slices.
    pub mod standard {
        pub use crate::standard::{Fillable as _, Indexed as _, Queue as _, Resizable as _, Stack as _};
    }
}
