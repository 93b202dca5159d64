//! Sparse Jacobians: their patterns, and their entries from one pass for each colour.

mod codes;
mod coloured;
mod probing;

pub use coloured::{ByColours, JacobianPattern};
pub use probing::Probing;
