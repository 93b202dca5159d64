//! Structured SSA: values, memory, and regions nested in `if` and loops.
//!
//! Numbers are SSA [`Value`]s. Everything with an address lives in a [`Var`] and is reached
//! through a [`Place`]. There are no references: lowering resolves each to the place that it names.

mod arrays;
mod build;
mod copy;
mod details;
mod dynamic;
mod foreign;
mod id;
mod op;
mod place;
mod prim;
mod print;
mod privacy;
mod region;
mod table;
mod types;
mod verify;

pub use crate::Optimisation;
pub use crate::syntax::{FloatType, IntType, Mutability, Operator, Passing, TypeName};
pub use arrays::{ArrayCall, ArrayCalls, Bearing};
pub use build::Builder;
pub use copy::Copies;
pub use details::{
    Count, Detail, FIELD_OF_ROTATION, FIELD_OF_UNIT, Field, GenericArgument, Layout, Small, SmallFamily,
};
pub use dynamic::{Dynamic, Object, Occupancy, Stored};
pub use foreign::Conversion;
pub use foreign::{
    Access, Argument, Call, Callee, Capture, Effect, Guide, Opaque, Operand, Pass, Phase, StandIn,
};
pub use id::{Identity, OpId};
pub use op::{Const, Constructor, Label, Loop, Op, OpKind, Query, Read, Reshape, Syntax, TapeOp};
pub use place::{Axes, Place, Step};
pub use prim::{Extreme, Prim};
pub(crate) use print::mnemonic;
pub use pullback_rules::operations::{Binary, Cost, IntFn, Predicate};
pub use pullback_rules::partials::{FloatFn, Steepness};
pub use region::{Region, RegionId};
pub use table::{Key, Set, Table};
pub use types::{Container, Kind, Ty, Types};
pub use verify::{Stage, verify};

use crate::Options;
use crate::hash::{HashMap, HashSet};
use la_arena::{Arena, Idx};
use proc_macro2::{Span, TokenStream};
use std::rc::Rc;

pub type Value = Idx<ValueData>;
pub type Var = Idx<VarData>;

#[derive(Clone, Debug)]
pub struct ValueData {
    pub ty: Ty,
    /// The user's name for it, if it has one.
    pub name: Option<Rc<str>>,
    /// False if lowering saw that no differentiated value can reach it.
    pub tainted: bool,
}

#[derive(Clone, Debug)]
pub struct VarData {
    pub name: Rc<str>,
    pub ty: Ty,
    pub storage: Storage,
    pub span: Span,
    /// Holds derivatives, and is lazily shaped.
    pub shadow: bool,
    /// For a shadow: which derivative it holds.
    pub order: Order,
    /// For a shadow: it is along the directions that the body is given, and not just one.
    pub is_wide: bool,
    pub mutable: bool,
    pub tainted: bool,
    /// For the shadow of anything but a float: where its type comes from.
    pub origin: Option<Origin>,
    /// The type that the user wrote for it.
    pub annotation: Option<Rc<syn::Type>>,
}

/// The shadows that a value can have. Second order needs all three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Tangent,
    Adjoint,
    AdjointTangent,
}

impl Order {
    pub const ALL: [Self; 3] = [Self::Tangent, Self::Adjoint, Self::AdjointTangent];

    /// What its name adds to the primal's.
    pub fn suffix(self) -> &'static str {
        ["tan", "adj", "adj_tan"][self as usize]
    }
}

/// Something for each [`Order`].
pub type ByOrder<T> = [Option<T>; 3];

/// What a shadow is the shadow of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Origin {
    Var(Var),
    Value(Value),
}

#[derive(Clone, Debug)]
pub enum Storage {
    Local,
    /// Declared without a value. rustc cannot always see that it is assigned before use.
    Deferred,
    /// The parameter at this position, or its shadow.
    Param(usize, Passing),
    /// A parameter of a closure that crosses a call, or its shadow. It may be a `&mut`.
    Callback,
    /// A constant or a static.
    Global(TokenStream),
    /// The tape's stack for floats of its type.
    Tape,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub types: Types,
    pub values: Arena<ValueData>,
    pub vars: Arena<VarData>,
    /// Differentiated parameters, outputs among them.
    pub inputs: Vec<Var>,
    /// Yields the result, and in forward mode its tangent.
    pub body: Region,
    /// What has derivatives put into it here, and so has to be `Differentiable`.
    pub receivers: HashSet<Origin>,
    /// The variables that are dropped later than the user's are, and so may hold no destructor.
    pub lingering: HashSet<Var>,
    /// Items declared in the user's function.
    pub items: Vec<syn::Item>,
    /// By its bounds, one side of an operator tells nothing about the type of the other.
    pub mixes_operands: bool,
    /// Whether `to_f64` and its like are taken for those of `num_traits` on a type that has the trait.
    pub has_casts: bool,
    /// The methods that some generic float has from another trait than those of floats.
    pub foreign_methods: HashSet<FloatFn>,
    /// New shadows are along the directions that the body is given.
    pub is_wide: bool,
    pub options: Options,
    /// A fused loop gives its callees seeds that are scaled only afterwards.
    pub seeds_calls_provisionally: bool,
    /// The buffers that each iteration of a fused loop fills before reading them, and nothing reads after.
    pub scratch: HashMap<RegionId, Vec<Var>>,
    /// The adjoints that fused loops make up, which are never zero.
    pub units: HashSet<Value>,
    /// The bodies of the loops that the user gave to rayon, and later of the loops over their parts.
    pub parallel: HashSet<RegionId>,
    /// The loops over parts that do run on threads, by body.
    pub forks: HashMap<RegionId, Fork>,
    /// The types in those index steps that count elements as `iter` does, each with the access that it
    /// allows.
    pub counted: HashMap<Ty, Mutability>,
    /// The types in those index steps for which the user's code calls `index_mut`.
    pub written_through: HashSet<Ty>,
    /// The types in those index steps whose index is known to be inside its sequence.
    pub within_bounds: HashSet<Ty>,
    /// The values that are the bits of a differentiated float.
    pub bits: HashSet<Value>,
    /// What the functions that have been inlined name, and is private to their modules.
    pub private_names: HashSet<String>,
    /// The types of plain data as a variable can state them, by class.
    pub spellings: HashMap<Ty, Rc<syn::Type>>,
    /// The methods that may be called on trait objects.
    pub object_methods: HashSet<String>,
    /// Its crate has maps, whose keys may be borrowed.
    pub has_maps: bool,
    pub array_calls: ArrayCalls,
    /// Sentences for the user.
    pub reasons_for_calls: Vec<String>,
    pub root_names: crate::resolve::RootNames,
    pub(crate) regions: u32,
    /// How many ids of operations have been given out.
    pub(crate) numbered_ops: u32,
}

/// What each part of a parallel loop gets for itself.
#[derive(Clone, Debug)]
pub struct Fork {
    pub tapes: Branches,
    /// The shadows that it only adds to.
    pub summed: Vec<Var>,
    /// The sequences that it has a window of, with where the first window starts and how long each is.
    pub windows: Vec<(Var, [Value; 2])>,
}

/// What becomes of the parts' tapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branches {
    Scratch,
    Left,
    Resumed,
}

impl Function {
    pub fn new_value(&mut self, ty: Ty) -> Value {
        self.values.alloc(ValueData { ty, name: None, tainted: true })
    }

    /// Another value of the same type and name.
    pub fn copy_value(&mut self, value: Value) -> Value {
        self.values.alloc(self.values[value].clone())
    }

    pub fn new_var(&mut self, name: impl Into<Rc<str>>, ty: Ty, storage: Storage, span: Span) -> Var {
        self.vars.alloc(VarData {
            name: name.into(),
            ty,
            storage,
            span,
            shadow: false,
            order: Order::Tangent,
            is_wide: false,
            mutable: true,
            tainted: false,
            origin: None,
            annotation: None,
        })
    }

    pub fn new_shadow(&mut self, origin: Origin, order: Order, storage: Storage, span: Span) -> Var {
        let (name, ty) = match origin {
            Origin::Var(var) => (self.vars[var].name.clone(), self.vars[var].ty),
            Origin::Value(value) => (self.values[value].name.clone().unwrap_or("v".into()), self.ty(value)),
        };
        let var =
            self.new_var(format!("{}_{}", name.trim_start_matches("r#"), order.suffix()), ty, storage, span);
        let is_of_lent_adjoint =
            matches!(origin, Origin::Var(of) if self.vars[of].order == Order::Adjoint && !self.is_local(of));
        let order = if is_of_lent_adjoint { Order::AdjointTangent } else { order };
        let is_wide = self.is_wide;
        let data = &mut self.vars[var];
        data.shadow = true;
        data.origin = Some(origin);
        data.order = order;
        data.is_wide = is_wide;
        self.content(var);
        var
    }

    pub fn new_region(&mut self) -> Region {
        self.regions += 1;
        Region { id: RegionId(self.regions), ..Region::default() }
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.values[value].ty
    }

    pub fn is_scalar(&self, value: Value) -> bool {
        self.types.is_scalar(self.ty(value))
    }

    /// Whether all the arguments and results of `op` are scalars.
    pub fn is_on_scalars(&self, op: &Op) -> bool {
        op.args.iter().all(|&arg| self.is_scalar(arg))
            && op.results.iter().all(|&result| self.is_scalar(result))
    }

    pub fn allows(&self, optimisation: Optimisation) -> bool {
        !self.options.without.contains(&optimisation)
    }

    /// Whether these are two types of number that one of its bounds may have an operator for.
    pub fn are_mixed(&self, a: Ty, b: Ty) -> bool {
        let names = self.types.scalar_name(a).zip(self.types.scalar_name(b));
        self.mixes_operands && names.is_some_and(|(a, b)| a.text() != b.text())
    }

    pub fn has_loops(&self) -> bool {
        self.body.any(&mut |op| matches!(op.kind, OpKind::Loop(_)))
    }

    pub fn is_local(&self, var: Var) -> bool {
        matches!(self.vars[var].storage, Storage::Local | Storage::Deferred)
    }

    /// Whether it is the tangent of a parameter that is not an output, and so can only be read.
    pub fn is_given_tangent(&self, var: Var) -> bool {
        let data = &self.vars[var];
        data.shadow
            && data.order == Order::Tangent
            && matches!(data.storage, Storage::Param(_, Passing::Shared | Passing::Owned))
    }

    /// The type of what is in `var`, if that is a number.
    pub fn content(&mut self, var: Var) -> Ty {
        let VarData { ty, is_wide, .. } = self.vars[var];
        if is_wide { self.types.shadow(ty) } else { ty }
    }

    pub fn place(&self, root: Var) -> Place {
        Place { root, path: Vec::new(), ty: self.vars[root].ty }
    }
}
