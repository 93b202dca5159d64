//! The problems of [GradBench](https://github.com/gradbench/gradbench) in plain Rust, and what the
//! benchmark programs share.

pub mod agreement;
pub mod costs;
pub mod differences;
pub mod fields;
#[cfg(feature = "arrays")]
pub mod natural;
pub mod problems;
pub mod protocol;
pub mod random;
#[cfg(feature = "spellings")]
pub mod spellings;
pub mod timing;
pub mod workload;

/// The problems again, compiled with the `fast_math` option. `build.rs` makes the copy.
#[cfg(feature = "compare")]
pub mod fast_math {
    include!(concat!(env!("OUT_DIR"), "/fast_math.rs"));
}
