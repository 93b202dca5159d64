//! Analyses. Each returns a side table and changes nothing.

mod activity;
mod effects;
mod exact;
mod laundering;
mod layout;
mod lengths;
mod min_cut;
pub mod packs;
mod polynomial;
pub mod products;
mod searches;
mod stencils;
mod stores;
mod sums;
mod surroundings;
mod terms;
mod vanishing;
pub mod vectors;
pub mod walks;

pub use activity::Activity;
pub use effects::{Followed, followed, is_skipped};
pub use exact::exact_values;
pub use laundering::{ENCODERS, refuse_laundering};
pub use layout::{Definition, Layout, Lenders, Reload};
pub use lengths::{Lengths, Summand, root_of};
pub use min_cut::{Candidate, cheapest_cut};
pub use polynomial::{Polynomial, Polynomials};
pub use searches::Search;
pub use stencils::{Stencil, stencils};
pub use stores::{Destination, Gate, Store, Stores};
pub use sums::{exposes, first_fusable, fixed_length, is_sum};
pub use surroundings::{Slot, Surroundings};
pub use terms::{Corner, Product, Term, Terms, sources};
pub use vanishing::{Vanishing, moves};
pub use vectors::VectorLoop;
