//! Notes each conclusion that lowering draws from a name, for rustc to confirm; see `crate::guesses`.

use super::method::MethodName;
use super::val::Val;
use super::{Flow, Lowerer, method};
use crate::guesses::{Function, Meaning, Method, Step};
use crate::ir::{Container, FloatType, Kind, Mutability, Ty};
use crate::library::{self, Shelf};
use crate::names::bindings;
use crate::syntax::{NodeId, is_among, last_name};
use proc_macro2::{Ident, TokenStream};

/// `std` has these in traits, where a second trait's method of the name is an ambiguity in the plain
/// function.
pub(super) const OF_TRAITS: [&str; 12] = [
    "clone",
    "clone_from",
    "to_owned",
    "into",
    "try_into",
    "into_iter",
    "extend",
    "as_ref",
    "as_mut",
    "from",
    "from_iter",
    "default",
];

/// The methods of iterators that borrow, so that one of the user's which takes `self` comes first.
const BORROW_ITERATORS: &str = "next next_back nth nth_back any all find rfind find_map position rposition try_fold \
    try_rfold try_for_each by_ref len size_hint peek peek_mut next_if next_if_eq next_if_map next_if_map_mut";

/// Methods that the library has for every sequence, but slices do not.
const NOT_OF_SLICES: [&str; 4] = ["front", "back", "indexed_iter", "as_slice"];

/// `Option` and `Result` both have these, and take `self`.
const CONSUME_VARIANTS: &str =
    "unwrap expect unwrap_or unwrap_or_else unwrap_or_default map map_or map_or_else and_then or or_else";

/// The library's code for these puts no bound on the receiver.
const FOR_ANY_TYPE: [&str; 6] =
    ["take", "shrink_to", "reserve", "reserve_exact", "shrink_to_fit", "to_polar"];

pub(super) fn borrows_iterator(method: &str) -> bool {
    is_among(BORROW_ITERATORS, method) || method == "next_tuple" || method == "find_position"
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Projection {
    Field,
    Index,
    Deref,
}

/// A receiver behind its references, and the access that they give if it has any.
pub(super) type Receiver<'a> = (&'a Val, Option<Mutability>);

impl Lowerer<'_> {
    pub(super) fn guess_method(&mut self, method: MethodName, meaning: Meaning, steps: Vec<Step>) {
        let is_certain = meaning == Meaning::Standard && steps.is_empty();
        if !is_certain && let Some(node) = method.node {
            self.guesses.methods.insert(node, Method { meaning, steps, derefs: 0 });
        }
    }

    /// `later`, after the step for the receiver as it is written if that may be a reference.
    fn steps(&self, (target, through): Receiver, later: &[Step]) -> Vec<Step> {
        let may_be_reference = through.is_some()
            || matches!(self.kind_of(target), Kind::Unknown | Kind::Sequence(Container::Any, _));
        may_be_reference.then_some(Step::Written).into_iter().chain(later.iter().copied()).collect()
    }

    /// `method` has been taken for one of `std`, ndarray or nalgebra.
    pub(super) fn guess_standard(&mut self, method: MethodName, receiver @ (target, through): Receiver) {
        use Step::{ByValue, Shared, Target, Unique};
        let name = &*method.to_string();
        let kind = self.kind_of(target);
        let is_variant =
            matches!(target, Val::Variant(_)) || matches!(kind, Kind::Option(_) | Kind::Result(..));
        let views_slices =
            (library::holds(Shelf::View, name) || name == "len") && !NOT_OF_SLICES.contains(&name);
        let steps = match kind {
            _ if OF_TRAITS.contains(&name) => return,
            Kind::Float(float) => {
                return self.guess_float_method(method, receiver, float.as_ref().map(FloatType::name));
            }
            Kind::Int(_) | Kind::Bool => return,
            Kind::Sequence(Container::Slice, _) if views_slices && through != Some(Mutability::Unique) => {
                return;
            }
            Kind::Sequence(Container::Slice, _) => self.steps(receiver, &[Shared, Unique]),
            Kind::Sequence(Container::Vec | Container::Array, _) if views_slices => {
                self.steps(receiver, &[ByValue, Shared, Unique])
            }
            _ if is_variant && is_among(CONSUME_VARIANTS, name) => self.steps(receiver, &[]),
            _ if is_variant => self.steps(receiver, &[ByValue, Shared, Unique]),
            _ => self.steps(receiver, &[ByValue, Shared, Unique, Target]),
        };
        let meaning =
            if FOR_ANY_TYPE.contains(&name) { Meaning::StandardOnAnyType } else { Meaning::Standard };
        self.guess_method(method, meaning, steps);
    }

    /// The same for a method that makes a view. One that is called on a view has been lowered for the array.
    pub(super) fn guess_view(&mut self, method: MethodName, receiver: Receiver) {
        if method.node.is_some_and(|node| !self.guesses.methods.contains_key(&node))
            && !method::OBSERVERS.contains(&&*method.to_string())
        {
            self.guess_standard(method, receiver);
        }
    }

    /// A float's own methods take `self`, so only on a reference can another come first.
    fn guess_float_method(&mut self, method: MethodName, receiver: Receiver, float: Option<&str>) {
        let name = method.to_string();
        match (method::operator(&name), float) {
            (Some(op), Some(float)) => {
                let meaning = Meaning::Operator { name: format!("{op:?}").into(), owner: float.into() };
                self.guess_method(method, meaning, Vec::new());
            }
            _ if method::is_arithmetic(&name) || name == "to_bits" => {
                self.guess_bound(method, float);
                self.guess_method(method, Meaning::Standard, self.steps(receiver, &[]));
            }
            _ => {}
        }
    }

    /// A method of floats is called on the type with this name, or on any.
    fn guess_bound(&mut self, method: MethodName, float: Option<&str>) {
        let floats = self.source.signature.floats.iter().map(Ident::to_string);
        for generic in
            floats.filter(|generic| !self.env.in_library && float.is_none_or(|float| float == generic))
        {
            self.guesses.floats.entry(generic).or_insert(method.ident.span());
        }
    }

    /// `method` has been taken for one of `Iterator`.
    pub(super) fn guess_iterator(&mut self, method: MethodName, target: &Val) -> Flow<()> {
        let name = &*method.to_string();
        let is_foreign = match target {
            Val::Iter(iter) => iter.recipe().is_some_and(|recipe| recipe.name == "foreign"),
            _ => self.kind_of(target) == Kind::Iterator,
        };
        // A chain of rayon's is lowered as an iterator's, and is none.
        let is_presumed = is_foreign && name != "into_iter" && !self.mentions_rayon;
        let meaning = if is_presumed { Meaning::OfIterator } else { Meaning::Standard };
        let steps = Vec::from_iter(is_among(BORROW_ITERATORS, name).then_some(Step::ByValue));
        self.guess_method(method, meaning, steps);
        if is_presumed && method.node.is_some() { self.refuse_iterator_rival(name) } else { Ok(()) }
    }

    /// `method` has been taken for the one of rayon's that starts a chain.
    pub(super) fn guess_parallel(&mut self, method: MethodName) {
        let steps = match &*method.to_string() {
            "into_par_iter" => Vec::new(),
            "par_iter" | "par_iter_mut" => vec![Step::ByValue],
            _ => vec![Step::ByValue, Step::SharedOwner, Step::UniqueOwner],
        };
        self.guess_method(method, Meaning::OfRayon, steps);
    }

    pub(super) fn guess_inlined(&mut self, method: MethodName, receiver: Receiver, owner: &str) {
        let steps = self.steps(receiver, &[Step::ByValue, Step::Shared]);
        self.guess_method(method, Meaning::Inlined(owner.into()), steps);
    }

    /// The call of `method` goes through the rule that is found by its name.
    pub(super) fn guess_ruled(&mut self, method: MethodName, receiver: Receiver) {
        let name = &*method.to_string();
        if method::is_arithmetic(name) {
            self.guess_bound(method, None);
        }
        // Every type has these two from a trait, also the one that stands in where a search takes no step.
        if name != "into" && name != "try_into" {
            let mut steps = self.steps(receiver, &[Step::ByValue, Step::Shared, Step::Unique]);
            let meaning = self.ruled_meaning(name, receiver.0, &mut steps);
            self.guess_method(method, meaning, steps);
        }
    }

    /// `path` has been taken for the function `known`.
    pub(super) fn guess_function(&mut self, path: &syn::ExprPath, known: TokenStream) {
        if let Some(node) = NodeId::of(&path.attrs) {
            self.guesses.functions.insert(node, Function::Known(known));
        }
    }

    /// `path` has been taken for a function that its type has itself, unless `std` has that one in a trait.
    pub(super) fn guess_inherent(&mut self, path: &syn::ExprPath) {
        if !OF_TRAITS.contains(&&*last_name(&path.path))
            && let Some(node) = NodeId::of(&path.attrs)
        {
            self.guesses.functions.insert(node, Function::Inherent);
        }
    }

    /// The names in `pattern`, which can fail, have been taken for new variables.
    pub(super) fn guess_variables(&mut self, pattern: &syn::Pat) {
        self.guesses
            .variables
            .extend(bindings(pattern).into_iter().filter_map(|binding| NodeId::of(&binding.attrs)));
    }

    /// `base` is read through the node with these attributes, at a time and as often as suits the derivative.
    /// For a differentiated value the attribute on its `impl Index` has seen to that.
    pub(super) fn guess_read(&mut self, base: &Val, projection: Projection, attributes: &[syn::Attribute]) {
        let mut target = base;
        while let Val::Ref(inner, _) = target {
            target = inner;
        }
        let is_foreign = match self.kind_of(target) {
            Kind::Named(Some(name)) if projection == Projection::Field => {
                !self.source.scope.structs.contains_key(&*name)
            }
            Kind::Named(_) => true,
            Kind::Unknown | Kind::Owned => self.type_of(target).is_some() && !self.is_array(target),
            _ => false,
        };
        let is_lent = projection == Projection::Deref && matches!(base, Val::Ref(..));
        if is_foreign && !is_lent && !self.is_tainted(target) {
            self.guesses.reads.extend(NodeId::of(attributes));
            self.expect_no_static(target, projection);
        }
    }

    /// rustc cannot be asked what the `Index` or the `Deref` of a constant does to statics.
    fn expect_no_static(&mut self, constant: &Val, projection: Projection) {
        let kind = self.kind_of(constant);
        let ty = self.source.own_type(&kind);
        let name = match projection {
            Projection::Index => "index",
            Projection::Field if ty.is_none() => return,
            Projection::Deref | Projection::Field => "deref",
        };
        let Some(sight) = self.source.sight.filter(|_| ty.is_some() || !matches!(kind, Kind::Named(Some(_))))
        else {
            return;
        };
        if let Some(function) = sight.with_effect(name, ty) {
            let advice = format!(
                "{} may change a static, and a derivative may run it more or less often than the function does; read \
                 this inside `stop_gradient(..)`, or by a method",
                sight.describe(function)
            );
            self.inference.claim(syn::Error::new(self.b.span, advice).into_compile_error());
        }
    }

    /// The same for the `Clone` of a `ty` that the derivative copies, whether or not the function does.
    pub(super) fn expect_quiet_clone(&mut self, ty: Ty) {
        let own = self.source.own_type(&self.kind(ty));
        if let Some((sight, own)) = self.source.sight.zip(own)
            && let Some(function) = sight.with_effect("clone", Some(own))
        {
            let advice = format!(
                "{} may change a static, and a derivative may run it more or less often than the function does; \
                 derive `Clone`, and count in a method",
                sight.describe(function)
            );
            self.inference.claim(syn::Error::new(self.b.span, advice).into_compile_error());
        }
    }
}
