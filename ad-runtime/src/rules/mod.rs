//! Rules for floats whose type the macro could not see. They come from the table that the compiler reads too.
#![allow(
    clippy::too_many_arguments,
    clippy::type_complexity,
    reason = "the call protocol fixes these signatures"
)]

mod accumulation;
mod conversion;
mod curvature;
mod dynamic;
mod erasure;
mod evaluation;
mod folds;
mod generic;
pub(crate) mod methods;
pub(crate) mod moves;
mod named;
mod operator;
mod partials;
mod primitive;
pub(crate) mod table;
pub mod via;

pub use accumulation::*;
pub use conversion::*;
pub use dynamic::{Exchanging, closures, heaps, iterators, lodging, maps, objects, pointers};
pub(crate) use evaluation::Evaluates;
pub use generic::{AsPrimitives, ByTwin, Operands, Operates, Updates};
pub use methods::float;
pub use named::*;
pub use operator::*;
pub(crate) use partials::chain;
pub(crate) use primitive::{Arithmetic, Assigns};
