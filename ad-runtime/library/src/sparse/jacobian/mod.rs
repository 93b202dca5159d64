//! Sparse Jacobians and Hessians: their patterns, and their entries from one product for each colour.

mod codes;
mod coloured;
mod colouring;
mod hessian;
mod probing;
mod products;
mod search;

pub use coloured::JacobianPattern;
#[cfg(feature = "implicit")]
pub(crate) use coloured::{IfItFits, IfSparse};
pub use hessian::{FindHessianPattern, HessianPattern};
pub use probing::Probing;
pub use products::ByColours;
