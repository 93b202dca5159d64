//! How generated code works with types and functions that its macro could not see.
//!
//! `docs/architecture.md` describes the call protocol as a whole.

mod callee;
mod copies;
mod crossing;
mod disjoint;
mod entry;
pub mod guess;
mod harmless;
mod iterators;
mod key;
mod lend;
mod losses;
mod nesting;
pub mod operands;
mod peeling;
mod primal;
mod reasons;
mod recording;
mod recycling;
mod relend;
mod reports;
mod route;
mod sealing;
mod showing;
mod sorting;
mod stack;
mod support;
mod variants;

pub use callee::*;
pub use copies::*;
pub use crossing::*;
pub use disjoint::*;
pub use entry::*;
pub use harmless::*;
pub use iterators::*;
pub use key::*;
pub use lend::*;
pub use losses::*;
pub use nesting::*;
pub use peeling::*;
pub use primal::*;
pub use reasons::*;
pub use recording::{Pullback, Recording};
pub use recycling::{Refill, Unpooled, or_else};
pub use relend::Loan;
pub(crate) use relend::both_relent;
pub use reports::*;
pub use route::*;
pub use sealing::*;
pub use showing::*;
pub use sorting::*;
pub(crate) use stack::release_stack;
pub use stack::{AnyCallee, OperatorOn, is_stack_low, on_new_stack};
pub use support::*;
pub use variants::*;
