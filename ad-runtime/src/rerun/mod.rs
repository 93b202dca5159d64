//! What checkpointed code needs in order to run a second time: its state, what it reads, and the answers of
//! its effects.

mod context;
mod journal;
mod keeping;
mod walks;

pub use context::{Unreferenced, copy_of_lent, relent, relent_mut};
pub(crate) use journal::PartJournal;
pub use keeping::{ByClone, ByItems, ByParts, Keeps, Unclonable, Unkeepable, Unkept};
pub use walks::{Unwalkable, Walk};
