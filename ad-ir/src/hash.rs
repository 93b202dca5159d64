//! Hash maps for the passes. The standard hasher is slow in an unoptimised build, and it guards against an
//! attack that ids cannot make.

pub use rustc_hash::{FxHashMap as HashMap, FxHashSet as HashSet};
