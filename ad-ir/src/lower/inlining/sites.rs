//! The four kinds of call, and what rustc is asked about each.

use super::binding::Hints;
use super::instance::{Generic, Instance};
use crate::guesses::{Meaning, Operands};
use crate::ir::{Kind, Mutability, Operator, Passing, Ty};
use crate::lower::guess::Receiver;
use crate::lower::method::MethodName;
use crate::lower::namesakes::{passing_of, steps_before};
use crate::lower::val::{UNIT, Val};
use crate::lower::{Flow, Lowerer};
use crate::resolve::{ItemId, ItemKind, Namespace};
use crate::syntax::{NodeId, bare};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use std::rc::Rc;
use syn::{ExprPath, Type};

type Chosen = (Rc<Generic>, Rc<Instance>);

/// The path that can mean only this instance of the member `name`.
fn path_of_member(instance: &Instance, name: &Ident) -> Option<TokenStream> {
    let Instance { self_ty, of_trait, turbofish, .. } = instance;
    let self_ty = self_ty.as_ref()?;
    let as_trait = of_trait.as_ref().map(|path| quote!(as #path));
    Some(quote!(<#self_ty #as_trait>::#name #turbofish))
}

impl Lowerer<'_> {
    /// The one of `functions` that takes `args`. Among several, each argument's type has to be known.
    pub(super) fn choose(
        &mut self,
        functions: &[ItemId],
        args: &[Val],
        hints: Hints,
        is_exact: bool,
    ) -> Option<Chosen> {
        let mut chosen = Vec::new();
        for &function in functions {
            let Some(generic) = self.generic(function, args) else { continue };
            let Some(instance) = self.instance(&generic, args, hints) else { continue };
            let owner = instance.self_ty.as_ref().map(|written| self.infer().written(written));
            let is_of_owner = owner.zip(hints.owner).is_none_or(|(a, b)| self.agrees(a, b) != Some(false));
            let mut parameters = instance.copy.parameters.iter().zip(args);
            let is_needed = is_exact || functions.len() > 1;
            let fits = !is_needed || parameters.all(|((_, written), arg)| self.is_exactly(written, arg));
            if is_of_owner && fits && self.can_enter(&instance, args) {
                chosen.push((generic, instance));
            }
        }
        // A bare literal is of the type that the only fitting `impl` takes, and another may not have been read.
        let is_bare =
            |this: &Self, arg: &Val| matches!(this.kind_of(arg), Kind::Float(None) | Kind::Int(None));
        let is_read = |function| self.demoted.inliner.generics.get(function).is_some_and(Option::is_some);
        let is_certain = functions.iter().all(is_read) || !args.iter().any(|arg| is_bare(self, arg));
        chosen.pop().filter(|_| chosen.is_empty() && is_certain)
    }

    /// Whether `arg` is known to be a `written` without a coercion.
    fn is_exactly(&mut self, written: &Type, arg: &Val) -> bool {
        let (written, arg_passing) = match (bare(written), arg) {
            (Type::Reference(to), Val::Ref(_, Mutability::Unique)) => {
                (to.mutability.map(|_| &*to.elem), Passing::Unique)
            }
            (Type::Reference(to), _) => (to.mutability.is_none().then_some(&*to.elem), Passing::Shared),
            (other, _) => (Some(other), Passing::Owned),
        };
        let found = self.type_as_value(arg);
        let found = match (self.kind(found), arg_passing) {
            (Kind::Ref(_), Passing::Owned) => return false,
            (Kind::Ref(target), _) => target,
            (_, Passing::Owned) => found,
            _ => return false,
        };
        written
            .map(|written| self.infer().written(written))
            .is_some_and(|it| self.agrees(it, found) == Some(true))
    }

    /// The crate's type that `val` is or refers to, if its generic arguments may be known.
    fn own_instance(&mut self, val: &Val) -> Option<(ItemId, Ty)> {
        let mut ty = self.type_as_value(val);
        while let Kind::Ref(target) = self.kind(ty) {
            ty = target;
        }
        self.b.function.types.generic_arguments(ty)?;
        Some((self.source.own_type(&self.kind(ty))?, ty))
    }

    /// The type that the path of an associated function starts with.
    pub(in crate::lower) fn owner_type(&mut self, path: &ExprPath) -> Option<Ty> {
        let segments = &path.path.segments;
        let owner = match &path.qself {
            Some(qualified) => (qualified.position == 0).then(|| (*qualified.ty).clone())?,
            None => {
                let mut owner = path.path.clone();
                owner.segments = segments.iter().take(segments.len().checked_sub(1)?).cloned().collect();
                owner.segments.first()?;
                syn::parse_quote!(#owner)
            }
        };
        Some(self.infer().written(&owner))
    }

    /// The functions that `path` may name, and the type that they are members of.
    pub(super) fn functions_at(&mut self, path: &ExprPath) -> Option<(Vec<ItemId>, Option<Ty>)> {
        let sight = self.source.sight.filter(|_| self.may_inline() && !self.env.in_library)?;
        if let Some((function, ItemKind::Function)) = self.resolved(path)
            && !sight.is_member(function)
        {
            return Some((vec![function], None));
        }
        let name = &path.path.segments.last()?.ident;
        sight.members_named(&name.to_string()).next()?;
        let owner = self.owner_type(path)?;
        let ty = self.source.own_type(&self.kind(owner))?;
        Some((sight.functions_on(ty, &name.to_string(), self.is_private(&name.to_string())), Some(owner)))
    }

    pub(in crate::lower) fn inline_path(
        &mut self,
        path: &ExprPath,
        args: &[Val],
        result: Option<&Type>,
    ) -> Flow<Option<Val>> {
        let Some(instance) = self.instance_at(path, args, result) else { return Ok(None) };
        self.run_instance(&instance, args.to_vec()).map(Some)
    }

    fn instance_at(&mut self, path: &ExprPath, args: &[Val], result: Option<&Type>) -> Option<Rc<Instance>> {
        NodeId::of(&path.attrs)?;
        let (functions, owner) = self.functions_at(path)?;
        let last = path.path.segments.last()?;
        let turbofish =
            if let syn::PathArguments::AngleBracketed(list) = &last.arguments { Some(list) } else { None };
        let sight = self.source.sight?;
        // A trait of `std` may have an `impl` for other arguments that is not seen here.
        let is_overloaded =
            functions.iter().any(|&it| sight.is_member(it) && !sight.is_inherent(it)) && last.ident == "from";
        let (_, instance) =
            self.choose(&functions, args, Hints { owner, turbofish, result }, is_overloaded)?;
        if self.is_private(&last.ident.to_string()) {
            return Some(instance);
        }
        let known = path_of_member(&instance, &last.ident).or_else(|| {
            let path = sight.identity(instance.function, self.b.span)?;
            let is_same =
                sight.meaning(&path, Namespace::Values) == crate::resolve::Meaning::Item(instance.function);
            let turbofish = &instance.turbofish;
            is_same.then(|| quote!(#path #turbofish))
        })?;
        self.guess_function(path, known);
        Some(instance)
    }

    pub(in crate::lower) fn inline_method(
        &mut self,
        method: MethodName,
        (target, through): Receiver,
        args: &[Val],
        result: Option<&Type>,
    ) -> Flow<Option<Val>> {
        let sight = self.source.sight.filter(|_| self.may_inline() && method.node.is_some());
        let Some((sight, (ty, owner))) = sight.zip(self.own_instance(target)) else { return Ok(None) };
        let mut functions = sight.functions_on(ty, &method.to_string(), self.is_private(&method.to_string()));
        let is_joined =
            |it| self.joining().is_some() && sight.is_of_standard_trait(it) && method.ident != "into_iter";
        functions.retain(|&it| {
            sight.is_inherent(it) || sight.is_declared_in_a_trait(&method.to_string()) || is_joined(it)
        });
        let given = |receiver: Val| [&[receiver], args].concat();
        let Some(generic) = functions.first().and_then(|&it| self.generic(it, &given(target.clone()))) else {
            return Ok(None);
        };
        let Some(takes) =
            generic.parameters.first().filter(|_| generic.has_receiver).map(|(_, ty)| passing_of(ty))
        else {
            return Ok(None);
        };
        let args = given(match takes {
            Passing::Owned => target.clone(),
            Passing::Shared => target.clone().borrowed(Mutability::Shared),
            Passing::Unique => self.for_writing(target.clone()).borrowed(Mutability::Unique),
        });
        let hints = Hints { owner: Some(owner), turbofish: method.turbofish, result };
        let Some((generic, instance)) = self.choose(&functions, &args, hints, false) else { return Ok(None) };
        // Only a function without type parameters can be named with no call to infer them from.
        let is_nameable = !generic.has_unnamed_type
            && generic.generics[1].type_params().all(|it| generic.open.contains(&it.ident));
        let of_trait = instance.of_trait.as_ref().filter(|_| !instance.is_blurred);
        let (Some(self_ty), true) = (&instance.self_ty, is_nameable || of_trait.is_none()) else {
            return Ok(None);
        };
        let meaning = Meaning::Resolved {
            owner: self_ty.to_token_stream().to_string().into(),
            turbofish: instance.turbofish.to_token_stream().to_string().into(),
            of_trait: of_trait.map(|path| path.to_token_stream().to_string().into()),
        };
        // A blurred instance serves for many types, and has the method from its bound.
        let is_blurred = self.env.frame.as_ref().is_some_and(|frame| frame.instance.is_blurred);
        if !(is_blurred && sight.is_of_standard_trait(instance.function)) {
            self.guess_method(method, meaning, steps_before(takes, through));
        }
        self.run_instance(&instance, args).map(Some)
    }

    /// The operator at `node`, if it is one of the crate's. The target of an assignment is a reference here.
    pub(in crate::lower) fn inline_operator(
        &mut self,
        node: Option<NodeId>,
        operator: Operator,
        operands: &[Val],
    ) -> Flow<Option<Val>> {
        let (Some(node), Some(sight)) = (node, self.source.sight.filter(|_| self.may_inline())) else {
            return Ok(None);
        };
        let types: Vec<_> =
            operands.iter().filter_map(|it| self.own_instance(it)).map(|(ty, _)| ty).collect();
        if types.is_empty() || self.env.in_library {
            return Ok(None);
        }
        let functions = sight.operators_on(&operator.trait_name(), &operator.method_name(), &types);
        let Some((_, instance)) = self.choose(&functions, operands, Hints::default(), true) else {
            return Ok(None);
        };
        self.guess_operands(node, &instance);
        let result = self.run_instance(&instance, operands.to_vec())?;
        Ok(Some(if let Operator::Assign(_) = operator { UNIT } else { result }))
    }

    fn guess_operands(&mut self, node: NodeId, instance: &Instance) {
        self.guesses
            .operands
            .insert(node, Operands(instance.copy.parameters.iter().map(|(_, ty)| ty.clone()).collect()));
    }

    /// The place `base[key]`, if the crate has the `Index`. Nothing says here whether it is written to, so an
    /// `IndexMut` has to be its twin.
    pub(in crate::lower) fn inline_index(
        &mut self,
        node: Option<NodeId>,
        base: &Val,
        may_write: bool,
        key: &Val,
    ) -> Flow<Option<Val>> {
        let has_no_rule = |(sight, ty): (&crate::resolve::Sight, ItemId)| {
            sight.operators_on("Index", "index", &[ty]).into_iter().any(|it| sight.indexes_plainly(it))
        };
        if (may_write || self.is_tainted(base)) && self.joinable(base).is_some_and(has_no_rule) {
            self.require_inlining()?;
        }
        let sight = self.source.sight.filter(|_| self.may_inline() && !self.env.in_library);
        let (Some(node), Some(sight), Some((ty, _))) = (node, sight, self.own_instance(base)) else {
            return Ok(None);
        };
        let borrowed = |mutability| [base.clone().borrowed(mutability), key.clone()];
        let readers = sight.operators_on("Index", "index", &[ty]);
        let Some((_, reader)) = self.choose(&readers, &borrowed(Mutability::Shared), Hints::default(), true)
        else {
            return Ok(None);
        };
        let writers = sight.operators_on("IndexMut", "index_mut", &[ty]);
        let (instance, mutability) = if may_write && !writers.is_empty() {
            // Bodies that read alike may lead to an `index` and an `index_mut` that differ.
            let delegates = writers.iter().any(|&writer| sight.delegates_indexing(writer));
            match self.choose(&writers, &borrowed(Mutability::Unique), Hints::default(), true) {
                Some((_, writer)) if reader.is_twin_of(&writer) && !delegates => (writer, Mutability::Unique),
                _ => return Ok(None),
            }
        } else if may_write && sight.may_have_unseen_impls("IndexMut") {
            return Ok(None);
        } else {
            (reader, Mutability::Shared)
        };
        self.guess_operands(node, &instance);
        let element = self.run_instance(&instance, borrowed(mutability).into())?;
        self.dereference(element).map(Some)
    }
}
