//! The user's code as it is written: signatures, limits, the ids of nodes, and the helpers that read syntax.
//!
//! This is the lowest layer. It knows neither what a name means nor the IR.

mod abstractions;
mod bounds;
mod closures;
mod conditions;
mod configure;
mod editions;
mod expressions;
mod fragments;
pub mod ids;
pub mod limits;
pub mod macro_rules;
mod numeric;
mod operators;
mod scalar;
mod signature;
mod tokens;
mod types;
pub mod visitors;
pub mod words;

pub use abstractions::{Abstraction, boxed_item, lent_item};
pub use bounds::bounds_of;
pub use bounds::{Bound, Bounds, OperatorBound, Provenance};
pub use closures::{
    Calling, ClosureType, EachExpression, KEEPERS, POINTERS, each_stored, holds_closures, is_stored,
    makes_pointer, outcomes, stored_parts,
};
pub use conditions::{Answer, Conditions};
pub use configure::{configure, configure_method};
pub use editions::{KNOWN_MACRO, parse_any_edition, replace_try};
pub use expressions::{
    change_macro_arguments, filled, is_place, label_of, last_name, owner_and_name, plain, root_name,
};
pub use fragments::bracket_fragments;
pub use ids::NodeId;
pub use numeric::NumericTrait;
pub use operators::Operator;
pub use scalar::{FloatType, IntType, TypeName};
pub use signature::{DIRECTIONS, MOST_PARAMETERS, Mutability, Parameter, Passing, Role, Signature};
pub use tokens::{
    dead_end, format_captures, generics_like, hygienic, identifier, is_among, located, mentions, respanned,
};
pub use types::{
    INTEGERS, bare, gives_constant_items, head, is_array_name, is_array_ref, is_floatless, is_statable,
    is_unsized, optional_borrow, short_length, single_name, type_arguments,
};
