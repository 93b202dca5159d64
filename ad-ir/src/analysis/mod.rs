//! Analyses. Each returns a side table and changes nothing.

mod activity;
mod layout;
mod min_cut;
mod sums;

pub use activity::Activity;
pub use layout::{Layout, Reload};
pub use min_cut::{Candidate, cheapest_cut};
pub use sums::{Term, Terms, exposes, is_sum};
