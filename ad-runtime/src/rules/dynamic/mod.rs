//! What is chosen only as the program runs: the methods of trait objects, stored closures, and the entries of maps
//! and heaps.

pub mod closures;
mod exchanges;
pub mod heaps;
mod loans;
pub mod maps;
pub mod objects;
pub mod pointers;

pub use exchanges::Exchanging;
