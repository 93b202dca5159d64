//! How generated code works with types and functions that its macro could not see.
//!
//! `docs/architecture.md` describes the call protocol as a whole.

mod callee;
mod crossing;
mod entry;
pub mod guess;
mod harmless;
mod key;
mod lend;
mod losses;
mod primal;
mod route;
mod stack;
mod support;
mod variants;

pub use callee::*;
pub use crossing::*;
pub use entry::*;
pub use harmless::*;
pub use key::*;
pub use lend::*;
pub use losses::*;
pub use primal::*;
pub use route::*;
pub use stack::{is_stack_low, on_new_stack};
pub use support::*;
pub use variants::*;
