//! What lowering concludes from spelling, and the copy of the user's body in which rustc confirms it.
//!
//! The derivative has lost the receivers' references, the closures and the macros, so the questions cannot be
//! asked there. The copy has the plain function's types. It starts with a dead end, as each closure in it
//! does, so it is checked for types and for nothing else. The questions themselves are in the runtime's
//! `protocol::guess`.

mod copy;
mod methods;
mod stand_ins;

pub use copy::confirmation;

use crate::syntax::ids::BodyId;
use crate::syntax::{NodeId, Passing};
use proc_macro2::{Span, TokenStream};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

/// By the nodes that they are about.
#[derive(Clone, Debug, Default)]
pub struct Guesses {
    pub methods: HashMap<NodeId, Method>,
    pub functions: HashMap<NodeId, Function>,
    /// The macros that are taken for the well-known ones of their names.
    pub macros: HashSet<NodeId>,
    /// The names in patterns that can fail which are taken for new variables.
    pub variables: HashSet<NodeId>,
    /// The indices, `*`s and fields of constants, which are taken to have no effect.
    pub reads: HashSet<NodeId>,
    /// The differentiated variables that are dropped after the end of their block.
    pub lingering: HashSet<NodeId>,
    /// The operators and indices that are taken to have these types of operand.
    pub operands: HashMap<NodeId, Operands>,
    /// The functions that have been inlined, whose nodes have guesses too.
    pub instances: BTreeMap<BodyId, Rc<Copied>>,
    /// The errors of those functions that have no derive.
    pub underived: Vec<crate::resolve::ItemId>,
    /// Statements about types and lengths.
    pub claims: Vec<TokenStream>,
    /// The type parameters on which a method of floats may be called, each with that call.
    pub floats: BTreeMap<String, Span>,
}

/// The types of the parameters of an operator's method.
#[derive(Clone, Debug)]
pub struct Operands(pub Vec<syn::Type>);

/// A function as it has been inlined: without generic parameters, and numbered.
#[derive(Debug)]
pub struct Copied {
    pub parameters: Vec<(syn::Pat, syn::Type)>,
    pub result: syn::Type,
    pub body: syn::Block,
}

/// What a path is taken to name.
#[derive(Clone, Debug)]
pub enum Function {
    Known(TokenStream),
    /// A function of the type itself, and not of a trait.
    Inherent,
}

/// What a method call is taken to mean.
#[derive(Clone, Debug)]
pub struct Method {
    pub meaning: Meaning,
    /// Where a trait's method could be found before that one.
    pub steps: Vec<Step>,
    /// How many of the crate's `Deref`s lead from the receiver to the type that has the method.
    pub derefs: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A method of `std`, ndarray or nalgebra, on a type that the derivative has bounds for.
    Standard,
    /// The same, where the derivative would compile for any type.
    StandardOnAnyType,
    /// A method of `Iterator`, on a constant that is taken to be one.
    OfIterator,
    /// A method of the trait with this path, which no other trait that is in scope has for the receiver.
    OfTrait(Rc<str>),
    /// The method of rayon's that starts a chain.
    OfRayon,
    /// The method of this trait in `std::ops`, for this type.
    Operator { name: Rc<str>, owner: Rc<str> },
    /// An inherent method of the type with this name.
    Inlined(Rc<str>),
    /// A method of exactly this type, with these generic arguments: an inherent one, or else this trait's.
    Resolved { owner: Rc<str>, turbofish: Rc<str>, of_trait: Option<Rc<str>> },
    /// `Into::into` or `TryInto::try_into`.
    Conversion(crate::ir::Conversion),
    /// A trait's method, since the inherent one of `owner` takes `self` in a way that is tried later. That
    /// one has `arity` other parameters.
    OfTraitBefore { owner: Rc<str>, takes: Passing, arity: usize },
    /// Whichever method's rule the call finds.
    Ruled,
    /// The same, where the receiver may be a trait object.
    RuledOrOfObject,
}

/// One of the types that rustc tries as `self`, in its order. See Note [Rival methods] in the runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The receiver as it is written, which may be a reference.
    Written,
    ByValue,
    Shared,
    Unique,
    /// A reference to the receiver, unless that is a slice.
    SharedOwner,
    UniqueOwner,
    /// A reference to the slice or the `ArrayRef` in it.
    Target,
}
