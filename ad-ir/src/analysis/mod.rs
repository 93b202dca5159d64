//! Analyses. Each returns a side table and changes nothing.

mod activity;
mod effects;
mod layout;
mod min_cut;
mod sums;

pub use activity::Activity;
pub use effects::{Followed, Surroundings, followed, is_skipped};
pub use layout::{Layout, Lenders, Reload};
pub use min_cut::{Candidate, cheapest_cut};
pub use sums::{Term, Terms, exposes, is_sum};
