//! The problems of [GradBench](https://github.com/gradbench/gradbench) in plain Rust, and what the
//! benchmark programs share.

pub mod agreement;
pub mod problems;
pub mod protocol;
pub mod random;
#[cfg(feature = "spellings")]
pub mod spellings;
pub mod timing;
pub mod workload;
