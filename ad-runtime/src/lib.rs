//! What the code that `pullback` generates runs on. Use it through that crate.

pub mod buffers;
pub mod check;
pub mod dense;
mod idle;
pub mod implicit;
pub mod jacobian;
pub mod prob;
#[cfg(feature = "argmin")]
pub mod problem;
pub mod products;
pub mod protocol;
#[cfg(feature = "mpi")]
pub mod ranks;
pub mod rules;
pub mod simd;
pub mod sparse;
pub mod special;
mod standard;
pub mod tangent;
pub mod tape;
pub mod threads;

// The code of this crate's own kernels names this as it would in `pullback`.
use protocol::stop_gradient;

/// Everything that generated code names, under one path.
pub mod __runtime {
    pub use crate::buffers::*;
    pub use crate::prob::plumbing as prob;
    #[cfg(feature = "argmin")]
    pub use crate::problem;
    pub use crate::protocol::*;
    #[cfg(feature = "mpi")]
    pub use crate::ranks;
    pub use crate::rules::*;
    pub use crate::simd::*;
    pub use crate::sparse::kernel as sparse;
    pub use crate::tangent::*;
    pub use crate::tape::*;
    pub use crate::{check, dense, jacobian, products, threads};

    /// In scope only while a method's rule is looked for, since they would hide the methods of slices.
    pub mod standard {
        pub use crate::standard::{Fillable as _, Indexed as _, Queue as _, Resizable as _, Stack as _};
    }

    /// The traits whose methods generated code calls with a dot.
    pub mod prelude {
        pub use super::dense::{Unmade as _, Watched as _};
        pub use super::{
            Directions as _, Fallible as _, Lanes as _, MayBorrow as _, NotAPointer as _, Rule as _,
            Splice as _, Sweep as _, Unclonable as _, Unconverted as _, Unkeepable as _, Unmoved as _,
            Unpooled as _, Unproven as _, Unreferenced as _, UntrackedKey as _, Unwalkable as _,
        };
        pub use super::{MappedByValue as _, MappedInPlace as _, Unmappable as _};
    }
}
