//! The variables in the user's syntax: which a pattern binds, which an expression takes from around it, and
//! which share a name.

pub mod accessors;
mod free;
mod namesakes;
mod patterns;
mod standard;

pub use free::{
    DIVERGING_MACROS, OBSERVING_MACROS, REPORTING_MACROS, Reach, Usage, arguments_of, each_free, pattern_of,
};
pub(crate) use namesakes::confirm_namesakes;
pub use patterns::{MarkCapitals, bindings, binds, is_variable, mark_variables, uses_of_bindings};
pub(crate) use standard::{CONTESTED, DECODERS, ENCODERS, ITERTOOLS_MACROS};
