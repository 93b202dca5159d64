//! The crate around a function, read from its files: what a name means, what a type holds, and which
//! functions a derivative can reach.
//!
//! It knows syntax, and nothing of the IR. It reads no file that no `mod` leads to, and no other crate's.
//! Nothing that it concludes is trusted: generated code states each conclusion, and rustc checks it. The one
//! thing that rustc cannot check is that a helper's tokens mean the same where they are copied to, so
//! `adoption` and `annex` give an obstacle wherever they are in doubt.
//!
//! A [`Crate`] is plain data, and is read once for all the attributes in it. Tokens cannot outlive the
//! expansion that made them, so an item is parsed from its text when a [`Sight`] needs it.

mod adoption;
mod annex;
mod bounds;
mod callees;
mod closures;
mod constants;
mod contents;
mod conversions;
mod dispatch;
mod encoders;
mod expansion;
mod file;
mod graph;
mod handles;
mod hidden;
mod hosts;
mod hygiene;
mod index;
mod indexing;
mod inseparable;
mod lints;
mod macros;
mod names;
mod objects;
mod operators;
mod patterns;
mod proxies;
mod reach;
mod reading;
mod records;
mod roots;
mod sight;
mod slices;
mod slips;
mod splitter;
mod standard_impls;
mod stashes;
mod traits;
mod transplant;
mod types;
mod unseen;

pub use adoption::{Adopted, Helper, Placement};
pub use callees::{Namesakes, receiver_of};
pub use closures::Pointee;
pub use constants::Underived;
pub use expansion::expand_macros;
pub use index::{Crate, ItemId, ItemKind, Position, Target};
pub use inseparable::{Carriage, Ties};
pub use names::{Meaning, Namespace};
pub use objects::{Words, is_followed};
pub use operators::OperandType;
pub use proxies::Proxy;
pub use reach::Reach;
pub use roots::{RootNames, Rootedness};
pub use sight::Sight;
pub use slices::method_doubled_by;
pub use slips::is_near_miss;
pub use transplant::{Arithmetic, Template};
pub use types::parameter_names;
