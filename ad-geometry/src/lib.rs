//! The operations of nalgebra's and glam's small types, each written once. Nothing here is a stable interface.
//!
//! A formula is ordinary Rust over handles of floats, and running it records a [`Graph`]. The compiler turns
//! that into arithmetic where it knows the types. Elsewhere the runtime interprets it, as a dense rule.
//!
//! A formula agrees with its crate off the unit sphere too, so that a gradient by a quaternion or an axis is that
//! of the function as it runs. Where the crate has a special case at a smooth point, such as a turn by zero,
//! the formula has the smooth function.

mod algebra;
mod form;
mod glam;
mod graph;
mod nalgebra;
mod object;
mod table;
mod trace;
mod turns;

pub use form::{Alignment, Class, FIELD_OF_ROTATION, FIELD_OF_UNIT, Family, Form, Rotor};
pub use glam::euler_order;
pub use graph::{Block, Comparison, Function, Graph, Id, Node, Presence, Step};
pub use table::{Bits, Precision, Row, Use, rows, rows_named, traced};
