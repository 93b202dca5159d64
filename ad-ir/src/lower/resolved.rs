//! What the resolver says of the names in a function, and the helpers that its calls reach.
//!
//! Without a sight of the crate, as in an item that a macro has made, each answer is `None`, and lowering goes
//! by the spelling.

use super::val::Val;
use super::{Flow, Lowerer};
use crate::Source;
use crate::ir::{Callee, Conversion, Guide, Kind, Mutability, Operator, Place, Step, Ty};
use crate::resolve::{ItemId, ItemKind, Meaning, Namespace, OperandType, parameter_names};
use crate::syntax::visitors::visit::{self, Visit};
use crate::syntax::{NodeId, last_name, mentions};
use quote::ToTokens;
use std::rc::Rc;
use syn::{Expr, ExprPath};

impl Source<'_> {
    /// The crate's own item that `path` names.
    pub(super) fn item(&self, path: &syn::Path, namespace: Namespace) -> Option<(ItemId, &ItemKind)> {
        let is_generic = self.signature.generics.contains(&path.segments.first()?.ident);
        let sight = self.sight.filter(|_| !is_generic)?;
        let Meaning::Item(item) = sight.meaning(path, namespace) else { return None };
        Some((item, sight.kind(item)))
    }

    /// A helper's tokens all have one span, so its refusal says in words where `node` of `body` is.
    pub(super) fn with_line(&self, error: syn::Error, body: &syn::Block, node: Option<NodeId>) -> syn::Error {
        struct Search<'a>(Option<NodeId>, Option<&'a Expr>);
        impl<'a> Visit<'a> for Search<'a> {
            fn visit_expr(&mut self, expr: &'a Expr) {
                self.1 = self.1.or((NodeId::of_expr(expr) == self.0).then_some(expr));
                visit::visit_expr(self, expr);
            }
        }
        let line = self.sight.filter(|_| self.options.is_read).and_then(|sight| {
            let mut search = Search(node, None);
            search.visit_block(body);
            sight.line_of(search.1?.to_token_stream())
        });
        line.map_or(error.clone(), |line| syn::Error::new(error.span(), format!("at line {line}, {error}")))
    }

    /// The crate's own function that `path` names.
    pub(crate) fn function(&self, path: &syn::Path) -> Option<ItemId> {
        self.item(path, Namespace::Values)
            .filter(|(_, kind)| **kind == ItemKind::Function)
            .map(|(item, _)| item)
    }

    /// The struct or the enum of the crate that a value of this kind is.
    pub(crate) fn own_type(&self, kind: &Kind) -> Option<ItemId> {
        if let Kind::Named(Some(name)) = kind { self.sight?.type_named(name) } else { None }
    }

    /// Its name, if it has no derive.
    pub(super) fn underived<'k>(&self, kind: &'k Kind) -> Option<&'k str> {
        let Kind::Named(Some(name)) = kind else { return None };
        self.sight?.is_underived(self.own_type(kind)?).then(|| name.rsplit("::").next().unwrap_or(name))
    }

    /// Whether a value of this kind has a method of that name from the user.
    pub(super) fn has_own_method(&self, kind: &Kind, name: &str) -> bool {
        matches!(kind, Kind::Named(Some(owner)) if self.scope.has_function(Some(owner), name))
            || self
                .own_type(kind)
                .zip(self.sight)
                .is_some_and(|(ty, sight)| sight.has_method(ty, name) || sight.has_made_method(ty, name))
    }

    pub(super) fn iterates_by_itself(&self, kind: &Kind) -> bool {
        let own = self.own_type(kind).zip(self.sight);
        own.is_some_and(|(ty, sight)| ["IntoIterator", "Iterator"].iter().any(|it| sight.implements(ty, it)))
    }

    pub(super) fn is_struct(&self, kind: &Kind) -> bool {
        matches!(kind, Kind::Named(Some(name)) if self.scope.structs.contains_key(&**name))
            || self
                .own_type(kind)
                .zip(self.sight)
                .is_some_and(|(ty, sight)| *sight.kind(ty) != ItemKind::Enum)
    }
}

impl Lowerer<'_> {
    /// The same as [`Source::item`], for a path in the code that is being lowered.
    pub(super) fn resolved(&self, path: &ExprPath) -> Option<(ItemId, ItemKind)> {
        let is_users = path.qself.is_none() && !self.env.in_library;
        self.source
            .item(&path.path, Namespace::Values)
            .filter(|_| is_users)
            .map(|(item, kind)| (item, kind.clone()))
    }

    /// Whether the path before a function's name is a type's or a trait's, and not a module's.
    pub(super) fn is_owned_by_type(&self, path: &ExprPath) -> Option<bool> {
        let mut owner = path.path.clone();
        owner.segments.pop();
        let (_, kind) = self.source.item(&owner, Namespace::Types)?;
        Some(*kind != ItemKind::Module)
    }

    /// The declared type of the result of one of the crate's functions.
    pub(super) fn declared_result(&mut self, function: ItemId) -> Option<Ty> {
        self.declared_result_on(function, None)
    }

    /// The same for a member of `owner`, if that is known.
    pub(super) fn declared_result_on(&mut self, function: ItemId, owner: Option<Ty>) -> Option<Ty> {
        let sight = self.source.sight?;
        if sight.gives_what_is_expected(function) {
            return Some(self.types().add(Kind::Owned));
        }
        let owner = owner.filter(|&ty| self.b.function.types.generic_arguments(ty).is_some());
        let Some((owner, member)) = owner.and_then(|ty| Some((ty, sight.generic_member(function)?))) else {
            return Some(self.infer().written(&sight.result_type(function)?));
        };
        let names: Vec<_> = parameter_names(&member.generics).cloned().collect();
        let mut bindings = Vec::new();
        self.learn(&member.self_ty, owner, &names, &mut bindings);
        let mut reader = self.infer();
        let parameters =
            member.generics.params.iter().filter(|it| !matches!(it, syn::GenericParam::Lifetime(_)));
        let unknown = parameters.map(|parameter| reader.generic_argument(parameter, None));
        bindings.extend(names.into_iter().zip(unknown));
        reader.bindings = bindings;
        Some(reader.written(&member.result))
    }

    /// The same for the method `name` of `receiver`.
    pub(super) fn declared_method_result(&mut self, receiver: &Val, name: &str) -> Option<Ty> {
        let ty = self.source.own_type(&self.kind_of(receiver))?;
        self.declared_result_on(self.source.sight?.method(ty, name)?, self.type_of(receiver))
    }

    /// The same for an operator.
    pub(super) fn declared_operator_result(&mut self, operator: Operator, operands: &[Val]) -> Option<Ty> {
        let written =
            self.source.sight?.operator_result(&operator.trait_name(), &self.operand_types(operands))?;
        Some(self.infer().written(&written))
    }

    fn operand_types(&self, operands: &[Val]) -> Vec<OperandType> {
        let known = |operand: &Val| {
            let mut kind = self.kind_of(operand.behind_references());
            while let Kind::Ref(target) = kind {
                kind = self.kind(target);
            }
            match kind {
                Kind::Float(_) => OperandType::Float,
                _ => self.source.own_type(&kind).map_or(OperandType::Unknown, OperandType::Own),
            }
        };
        operands.iter().map(known).collect()
    }

    /// Has rustc confirm that `path` is the free function whose companion its call is sent to.
    pub(super) fn guess_resolved(&mut self, path: &ExprPath, args: &[Val]) {
        let span = self.b.span;
        if args.iter().any(|arg| self.is_tainted(arg))
            && let Some(guide) = self.guide(&Callee::Function(path.clone()), args)
            && guide.companion.is_some()
            && let Some(known) =
                self.resolved(path).and_then(|(item, _)| self.source.sight?.identity(item, span))
        {
            self.guess_function(path, known.into_token_stream());
        }
    }

    /// How many parameters the function at `path` has, if its own path does not lead to a rule.
    pub(super) fn guided_parameters(&self, path: &ExprPath) -> Option<usize> {
        let sight = self.source.sight?;
        let function = self.source.function(&path.path)?;
        let is_guided =
            !sight.is_annotated(function) || sight.hidden_companion(function, &path.path).is_some();
        sight.signature(function).filter(|_| is_guided).map(|signature| signature.inputs.len())
    }

    /// The declarations of [`Self::candidates`].
    pub(super) fn declarations(&self, callee: &Callee, args: &[Val]) -> Vec<syn::Signature> {
        self.candidates(callee, args)
            .into_iter()
            .filter_map(|function| self.source.sight?.signature(function))
            .collect()
    }

    /// The crate's functions that a call may be of.
    pub(super) fn candidates(&self, callee: &Callee, args: &[Val]) -> Vec<ItemId> {
        let Some(sight) = self.source.sight.filter(|_| !self.env.in_library) else { return Vec::new() };
        match (callee, args) {
            (Callee::Function(path) | Callee::Associated { path, .. }, _) if path.qself.is_none() => {
                Vec::from_iter(self.source.function(&path.path))
            }
            (Callee::Method(name, _), [Val::Ref(receiver, _), rest @ ..]) if !self.is_array(receiver) => {
                let own = self.source.own_type(&self.kind_of(receiver));
                sight.methods_named(&name.to_string(), rest.len(), own)
            }
            _ => Vec::new(),
        }
    }

    /// What a call that is given a derivative needs in order to find its rule.
    pub(super) fn guide(&self, callee: &Callee, args: &[Val]) -> Option<Rc<Guide>> {
        let sight = self.source.sight?;
        let span = self.b.span;
        let bits = args.iter().enumerate().map(|(at, arg)| u64::from(self.may_vary(arg)) << at.min(63));
        let varying = bits.fold(self.closures_among(callee, args), |mask, bit| mask | bit);
        let guide = match callee {
            _ if let Some((of_trait, types)) = self.conversion_in(callee, args) => Guide {
                companion: None,
                helpers: sight.conversion_helpers(of_trait, types, span),
                unnamed_types: 0,
            },
            Callee::Function(path) | Callee::Associated { path, .. } => {
                let function = self.source.function(&path.path).filter(|_| path.qself.is_none())?;
                let helper = sight.helper(function, varying, span).filter(|_| varying != 0);
                let companion = match &helper {
                    _ if sight.is_member(function) => None,
                    Some(helper) => sight.companion_path(helper, &self.source.options.helper_tag),
                    None => sight.hidden_companion(function, &path.path),
                };
                Guide {
                    companion,
                    helpers: Vec::from_iter(helper),
                    unnamed_types: sight.unnamed_types(function),
                }
            }
            Callee::Operator(operator) => {
                let operands = self.operand_types(args);
                let may_be_own = |arg: &Val| self.may_be_own(arg.behind_references());
                let helpers = args
                    .iter()
                    .any(may_be_own)
                    .then(|| sight.operator_helpers(&operator.trait_name(), &operands, span))?;
                Guide { companion: None, helpers, unnamed_types: 0 }
            }
            Callee::Method(name, _) if varying != 0 => {
                let Val::Ref(receiver, _) = args.first()? else { return None };
                let own = self.source.own_type(&self.kind_of(receiver));
                let helpers =
                    self.may_be_own(receiver).then(|| sight.method_helpers(name, args.len() - 1, own))?;
                Guide { companion: None, helpers, unnamed_types: 0 }
            }
            _ => return None,
        };
        Some(Rc::new(guide))
    }

    /// The trait that a call is of, with its target and its source, if that is `From`, `Sum` or their like.
    fn conversion_in(&self, callee: &Callee, args: &[Val]) -> Option<(&'static str, [OperandType; 2])> {
        let unknown = OperandType::Unknown;
        let source = *self.operand_types(args).first()?;
        let path = match callee {
            Callee::Conversion(Conversion::From, _) => return Some(("From", [unknown, source])),
            Callee::Conversion(Conversion::TryFrom, _) => return Some(("TryFrom", [unknown, source])),
            Callee::Associated { path, .. } if self.source.function(&path.path).is_none() => &path.path,
            _ => return None,
        };
        let mut owner = path.clone();
        owner.segments.pop();
        let own = self.source.item(&owner, Namespace::Types).and(self.source.sight);
        let target = own.and_then(|sight| sight.type_made_by(&owner)).map_or(unknown, OperandType::Own);
        let has = |word: &str| mentions(path, |name| name == word);
        match &*last_name(path) {
            "from" => Some(("From", [target, source])),
            "try_from" => Some(("TryFrom", [target, source])),
            "items" if has("Summing") => Some(("Sum", [unknown; 2])),
            "items" if has("Multiplying") => Some(("Product", [unknown; 2])),
            _ => None,
        }
    }

    /// Whether the type of `val` may be one of the crate's.
    pub(super) fn may_be_own(&self, val: &Val) -> bool {
        matches!(self.kind_of(val), Kind::Unknown | Kind::Owned | Kind::Named(_)) && !self.is_array(val)
    }

    /// Whether an argument may bring a derivative, or be given one by the callee.
    fn may_vary(&self, arg: &Val) -> bool {
        match (arg.behind_references(), arg) {
            (Val::Place(place), _) if self.is_in_skipped_field(place) => false,
            (_, Val::Ref(_, Mutability::Unique)) => true,
            _ => self.is_tainted(arg),
        }
    }

    pub(super) fn is_in_skipped_field(&self, place: &Place) -> bool {
        let types = &self.b.function.types;
        let mut ty = Some(self.b.function.vars[place.root].ty);
        place.path.iter().any(|step| {
            let Some(whole) = ty else { return false };
            let Step::Field(member) = step else {
                ty = if let Kind::Ref(target) = types.kind(whole) {
                    Some(*target)
                } else {
                    types.element(whole)
                };
                return false;
            };
            ty = self.inference.known_field(types, whole, member);
            let holder = self.source.own_type(types.kind(whole)).zip(self.source.sight);
            holder.is_some_and(|(holder, sight)| sight.is_skipped(holder, member))
        })
    }

    /// Refuses a method of `Iterator` that one of the crate's iterators has a namesake of. rustc cannot be
    /// asked which of the two a call is.
    pub(super) fn refuse_iterator_rival(&self, name: &str) -> Flow<()> {
        let rival =
            self.source.sight.and_then(|sight| Some(sight.describe(sight.inherent_rival("Iterator", name)?)));
        rival.map_or(Ok(()), |rival| {
            self.refuse(format!(
                "the derivative cannot tell `Iterator::{name}` from {rival}; give that method another name"
            ))
        })
    }
}
