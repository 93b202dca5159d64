//! What is chosen only as the program runs: the methods of trait objects, stored closures, and the entries of maps
//! and heaps.

pub mod closures;
mod exchanges;
pub mod heaps;
pub mod iterators;
mod loans;
pub mod maps;
pub mod objects;
pub mod pointers;

pub use exchanges::Exchanging;

/// Under these names, a rule takes a `&mut Option<T>` in place of an `Option<&mut T>`, and a `&mut` to a boxed iterator
/// in place of one to any iterator.
pub mod lodging {
    pub use std::boxed::Box;
    pub use std::option::Option;
}
