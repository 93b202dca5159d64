//! What the code that `pullback` generates runs on. Use it through that crate.
//!
//! Its modules are layers, and each names only those below it. `tests/layers.rs` lists them from the bottom
//! up.

pub mod buffers;
pub mod check;
pub mod dense;
pub mod faults;
pub mod jacobian;
pub mod products;
pub mod protocol;
mod release;
mod rerun;
pub mod rules;
pub mod sheets;
pub mod simd;
pub mod tangent;
pub mod tape;
pub mod threads;

pub use release::release;

/// All that generated code names in this crate, under one path.
pub mod __runtime {
    pub use crate::buffers::*;
    pub use crate::protocol::*;
    pub use crate::rerun::*;
    pub use crate::rules::*;
    pub use crate::simd::*;
    pub use crate::tangent::*;
    pub use crate::tape::*;
    pub use crate::{
        __constant_members as constant_members, check, dense, jacobian, products, sheets, threads,
    };
    /// A `#![no_std]` caller has no name for it.
    pub use ::std;

    /// The traits whose methods generated code calls with a dot.
    pub mod prelude {
        pub use super::dense::{MayBeDense as _, NoRun as _, Unmade as _};
        pub use super::{AsPrimitives as _, ByTwin as _, Unsealed as _};
        pub use super::{
            Directions as _, Fallible as _, Lanes as _, MayBorrow as _, NotAPointer as _, NotClone as _,
            Peelable as _, Rule as _, Splice as _, Sweep as _, Unclonable as _, Unconverted as _,
            Unkeepable as _, Unmoved as _, Unpooled as _, Unproven as _, Unreferenced as _,
            UntrackedKey as _, Unwalkable as _,
        };
        pub use super::{FloatlessSource as _, GenericSource as _, UntrackedSource as _};
        pub use super::{MappedByValue as _, MappedInPlace as _, Unmappable as _};
        pub use super::{maps::OwnedKeys as _, objects::NoObject as _};
        #[cfg(bare)]
        pub use ::{num_traits::Float as _, std::Maths as _};
        // For a caller with `#![no_implicit_prelude]`.
        pub use ::core::prelude::v1::{Clone as _, Default as _, From as _, Iterator as _, Ord as _};
    }
}
