//! The tables of derivatives behind `pullback`. Nothing here is a stable interface.
//!
//! The compiler reads them as it runs, and the runtime's build script turns them into rules. They are a crate
//! of their own so that the runtime does not wait for the compiler to be built.

pub mod dense;
pub mod formula;
mod named;
pub mod operations;
pub mod partials;
