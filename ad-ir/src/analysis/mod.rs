//! Analyses. Each returns a side table and changes nothing.

mod activity;
mod effects;
mod exact;
mod laundering;
mod layout;
mod min_cut;
pub mod packs;
mod polynomial;
pub mod products;
mod searches;
mod stencils;
mod stores;
mod sums;
pub mod vectors;

pub use activity::Activity;
pub use effects::{Followed, Surroundings, followed, is_skipped};
pub use exact::exact_values;
pub use laundering::{ENCODERS, refuse_laundering};
pub use layout::{Layout, Lenders, Reload};
pub use min_cut::{Candidate, cheapest_cut};
pub use polynomial::{Polynomial, Polynomials};
pub use searches::Search;
pub use stencils::{Stencil, stencils};
pub use stores::{Destination, Gate, Store, Stores};
pub use sums::{Term, Terms, exposes, first_fusable, fixed_length, is_sum};
pub use vectors::VectorLoop;
