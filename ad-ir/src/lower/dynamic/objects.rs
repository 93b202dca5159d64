//! The methods of trait objects.

use crate::guesses::{Meaning, Step};
use crate::ir::{Callee, Constructor, Kind, Mutability, Passing, Ty};
use crate::lower::guess::Receiver;
use crate::lower::method::{self, MethodName};
use crate::lower::val::Val;
use crate::lower::{Flow, Lowerer};
use crate::names::CONTESTED;
use crate::resolve::{ItemId, ItemKind, Namespace};
use crate::syntax::{bare, is_among, located, owner_and_name};
use quote::{format_ident, quote};
use syn::Type;

/// What a pointer has itself.
const OF_POINTERS: &str = "clone into to_owned";

impl Lowerer<'_> {
    /// `boxed.into()`, where the box holds an object and another pointer to that is `written`.
    pub(in crate::lower) fn object_into(&mut self, boxed: &Val, written: Option<&Type>) -> Option<Flow<Val>> {
        self.type_of(boxed)
            .and_then(|ty| self.types().object(ty)?.pointee)
            .filter(|_| self.is_tainted(boxed))?;
        let ty = self.infer().written(written?);
        let pointer = self.types().object(ty).filter(|it| it.pointee.is_some())?.spelled.clone();
        Some(self.repointed(boxed, &pointer))
    }

    /// `None` unless the receiver is known to be an object.
    pub(super) fn object_method(
        &mut self,
        method: MethodName,
        (target, through): Receiver,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        let object = self.type_of(target).and_then(|ty| self.types().object(ty).cloned());
        let Some(object) = object.filter(|_| !is_among(OF_POINTERS, name)) else {
            return self.method_in_disguise(method, (target, through), args);
        };
        if let Some(borrow) = self.borrow_pointee(name, target) {
            return Ok(Some(borrow));
        }
        let is_given_derivatives = args.iter().any(|arg| self.is_tainted(arg));
        if object.only_watches && is_given_derivatives {
            return self.show_to_watcher(method, (target, through), args).map(Some);
        }
        let pointee = object.pointee.and_then(|ty| self.types().object(ty).cloned()).unwrap_or(object);
        let declared = self.trait_of(&pointee.spelled);
        if is_given_derivatives || self.is_tainted(target) {
            if let Some(result) = self.inherent_of_object(name, declared, target, args)? {
                return Ok(Some(result));
            }
            let obstacle =
                self.source.sight.zip(declared).and_then(|(sight, it)| sight.obstacle_to_objects(it));
            obstacle.map_or(Ok(()), |obstacle| self.refuse(obstacle))?;
            self.b.function.object_methods.insert(name.trim_start_matches("r#").into());
            self.guess_ruled(method, (target, through));
        }
        let result = self.method_with_rule(method, target.clone(), through, args.to_vec())?;
        let found = self.type_of(&result).zip(self.result_of_trait_method(name, args.len()));
        found.into_iter().for_each(|(found, declared)| self.types().unify(found, declared));
        Ok(Some(result))
    }

    /// `Rc::from(boxed)` or the same for an `Arc`, where the box holds an object.
    pub(super) fn shared_from_box(&mut self, path: &syn::ExprPath, args: &[Val]) -> Option<Flow<Val>> {
        let ((Some(pointer), name), [boxed]) = (owner_and_name(&path.path), args) else { return None };
        let pointee = self.type_of(boxed).and_then(|ty| self.types().object(ty)?.pointee)?;
        let object = self
            .types()
            .object(pointee)
            .filter(|_| name == "from" && is_among("Rc Arc", &pointer))?
            .spelled
            .clone();
        let runtime = self.source.runtime;
        let module = if pointer == "Rc" { quote!(rc::Rc) } else { quote!(sync::Arc) };
        self.guess_function(
            path,
            quote!(<#runtime::std::#module<#object> as ::core::convert::From<_>>::from),
        );
        Some(self.repointed(boxed, &syn::parse_quote!(#runtime::std::#module<#object>)))
    }

    /// The object in `boxed`, behind a pointer that is `written`.
    fn repointed(&mut self, boxed: &Val, written: &Type) -> Flow<Val> {
        let ty = self.infer().written(written);
        let boxed = self.materialize(boxed.clone())?;
        let conversion = Constructor::Boxed(quote!(<#written as ::core::convert::From<_>>::from));
        Ok(Val::Ssa(self.construct_as(conversion, &[boxed], ty)))
    }

    /// `self: Box<Self>`, of which a derivative is lent the contents.
    pub(in crate::lower) fn boxed_self(&mut self, contents: Val, is_changed: bool) -> Flow<Val> {
        let runtime = self.source.runtime;
        let contents = self.materialize(contents)?;
        let ty = self.infer().written(&syn::parse_quote!(#runtime::std::boxed::Box<Self>));
        let boxing = Constructor::Boxed(quote!(#runtime::std::boxed::Box::new));
        let boxed = Val::Ssa(self.construct_as(boxing, &[contents], ty));
        self.variable("self_", boxed, is_changed, None).map(Val::Place)
    }

    /// A method from an `impl dyn Trait`, which has no rule.
    fn inherent_of_object(
        &mut self,
        name: &str,
        declared: Option<ItemId>,
        target: &Val,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let Some(sight) = self.source.sight.filter(|_| declared.is_some()) else { return Ok(None) };
        let Some(function) = sight.members_named(name).find(|&it| sight.object_around(it) == declared) else {
            return Ok(None);
        };
        let access = match sight.signature(function).as_ref().and_then(crate::resolve::receiver_of) {
            Some(Passing::Unique) => Mutability::Unique,
            _ => Mutability::Shared,
        };
        let receiver = self.without_pointer(target.clone().borrowed(access));
        let result = self.run_member(function, [&[receiver], args].concat(), None)?;
        result.map_or_else(|| self.refuse_as_call(function), |val| Ok(Some(val)))
    }

    /// `Trait::method(object)`, which is `object.method()` if that is the object's trait or one above it.
    pub(in crate::lower) fn object_method_by_path(
        &mut self,
        path: &syn::ExprPath,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let sight = self.source.sight.filter(|it| it.words().has_objects() && path.qself.is_none());
        let (Some(sight), Some(last), [receiver, rest @ ..]) = (sight, path.path.segments.last(), args)
        else {
            return Ok(None);
        };
        let mut owner = path.path.clone();
        owner.segments = owner.segments.into_iter().take(path.path.segments.len() - 1).collect();
        let Some((named, ItemKind::Trait)) = self.source.item(&owner, Namespace::Types) else {
            return Ok(None);
        };
        let mut ty = self.type_as_value(receiver);
        while let Some(target) = if let Kind::Ref(it) = self.kind(ty) {
            Some(it)
        } else {
            self.types().object(ty).and_then(|it| it.pointee)
        } {
            ty = target;
        }
        let declared = self.b.function.types.object(ty).and_then(|object| self.trait_of(&object.spelled));
        let is_method = sight.methods_named(&last.ident.to_string(), rest.len(), None);
        if is_method.is_empty() || !declared.is_some_and(|it| sight.with_supertraits(it).contains(&named)) {
            return Ok(None);
        }
        self.method(MethodName::made_up(&last.ident), receiver.clone(), rest.to_vec(), None).map(Some)
    }

    /// Whether the items of `sequence` are or hold objects, which cannot be copied.
    pub(super) fn has_unique_items(&self, sequence: &Val) -> bool {
        let Kind::Sequence(_, item) = self.kind_of(sequence) else { return false };
        let own = self.source.sight.zip(self.source.own_type(&self.kind(item)));
        self.b.function.types.holds_objects(item)
            || self.b.function.types.boxed_item(item).is_some()
            || own.is_some_and(|(sight, ty)| sight.holds_objects(ty))
    }

    /// Whether `val` is the payload of a temporary and may hold objects. A pattern would copy its parts.
    pub(in crate::lower) fn is_unique_payload(&self, val: &Val) -> bool {
        let is_spent = match val {
            Val::Place(place) => {
                matches!(place.path[..], [crate::ir::Step::Payload])
                    && &*self.b.function.vars[place.root].name == "matched"
            }
            Val::Cell(cell) => self.is_temporary_cell(*cell) && self.cell_type(*cell).is_some(),
            _ => false,
        };
        let ty = if let Val::Cell(cell) = val { self.cell_type(*cell) } else { self.type_of(val) };
        is_spent
            && self.dynamics.has_objects
            && !self.env.in_library
            && ty.is_some_and(|ty| !self.b.function.types.is_transparent(ty))
    }

    pub(super) fn trait_of(&self, object: &Type) -> Option<ItemId> {
        let Type::TraitObject(object) = bare(object) else { return None };
        object.bounds.iter().find_map(|bound| self.source.sight?.own_trait(bound))
    }

    /// The declared result, if only one of the crate's traits has such a method.
    fn result_of_trait_method(&mut self, name: &str, arity: usize) -> Option<Ty> {
        let sight = self.source.sight?;
        let declared: Vec<_> = sight.declared_in_traits(name).collect();
        let [method] = declared[..] else { return None };
        sight.signature(method).filter(|it| it.inputs.len() == arity + 1)?;
        self.declared_result(method)
    }

    /// rustc would confirm what is inlined or guessed on the object, and not on the type that is really there.
    fn method_in_disguise(
        &mut self,
        method: MethodName,
        (target, through): Receiver,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let is_disguised = matches!(target, Val::Place(place) if self.dynamics.disguised.contains(&place.root))
            || matches!(target, Val::Either(..)) && !self.dynamics.disguised.is_empty();
        if !is_disguised
            || !self.source.sight.is_some_and(|it| it.is_declared_in_a_trait(&method.to_string()))
        {
            return Ok(None);
        }
        self.guess_ruled(method, (target, through));
        self.method_with_rule(method, target.clone(), through, args.to_vec()).map(Some)
    }

    /// The meaning of a call that goes through its rule, which is noted if it may be that of an object.
    pub(in crate::lower) fn ruled_meaning(
        &mut self,
        name: &str,
        target: &Val,
        steps: &mut Vec<Step>,
    ) -> Meaning {
        let name = name.trim_start_matches("r#");
        let is_standard = method::is_arithmetic(name)
            || CONTESTED.contains(&name)
            || pullback_rules::dense::is_method(name);
        let may_be_object = match self.source.sight {
            Some(sight) => {
                (!is_standard || sight.is_declared_in_a_trait(name)) && sight.may_be_of_object(name)
            }
            None => !is_standard,
        };
        let is_disguised = matches!(target, Val::Either(..))
            || matches!(target, Val::Place(place) if self.dynamics.disguised.contains(&place.root));
        let is_unseen = matches!(self.kind_of(target), Kind::Unknown | Kind::Owned)
            && !self.is_array(target)
            && self
                .type_of(target)
                .is_some_and(|ty| self.inference.parameter(&self.b.function.types, ty).is_none());
        if may_be_object && (is_unseen || is_disguised) {
            self.b.function.object_methods.insert(name.into());
        }
        if !self.b.function.object_methods.contains(name) {
            return Meaning::Ruled;
        }
        // A pointer to an object often has the trait too, by an `impl` that passes each call on.
        if self.source.sight.is_some_and(|sight| sight.is_only_passed_on(name)) {
            steps.clear();
        }
        Meaning::RuledOrOfObject
    }

    /// The plain call, of which rustc confirms that it gives no float.
    fn show_to_watcher(
        &mut self,
        method: MethodName,
        (target, through): Receiver,
        args: &[Val],
    ) -> Flow<Val> {
        let names: Vec<_> = (0..args.len()).map(|at| format!("__argument{at}")).collect();
        let operands = names.iter().map(|name| format_ident!("{name}"));
        let span = self.b.span;
        let runtime = located(self.source.runtime, span);
        let ident = method.ident;
        let call = syn::parse_quote_spanned!(span=> #runtime::discrete(__receiver.#ident(#(#operands),*)));
        self.refuse_kept_in(&call)?;
        let receiver = through.map_or(target.clone(), |access| target.clone().borrowed(access));
        let given: Vec<_> =
            names.iter().map(|name| &**name).zip(args.to_vec()).chain([("__receiver", receiver)]).collect();
        let ty = self
            .result_of_trait_method(&method.to_string(), args.len())
            .unwrap_or_else(|| self.types().unknown());
        let result = self.native(call, &given, ty)?;
        self.note_effect();
        Ok(Val::Ssa(result))
    }

    /// Says of the code that has just been run as it is written that a second run has to leave it out.
    pub(super) fn note_effect(&mut self) {
        if let crate::ir::OpKind::Opaque(opaque) = &mut self.b.last().kind {
            std::rc::Rc::make_mut(opaque).effect = crate::ir::Effect::Unknown;
        }
    }

    /// A bit for each argument that the callee takes as an object that only watches.
    pub(in crate::lower) fn watchers_among(&self, callee: &Callee, args: &[Val]) -> u64 {
        let is_lent = |arg: &Val| matches!(arg, Val::Ref(_, Mutability::Unique));
        let sight = self.source.sight.filter(|it| it.words().has_objects() && args.iter().any(is_lent));
        let (Some(sight), [function]) =
            (sight, &sight.map_or(Vec::new(), |_| self.candidates(callee, args))[..])
        else {
            return 0;
        };
        let declared = sight.parameter_types(*function).unwrap_or_default();
        let is_watcher = |ty: &Type| matches!(bare(ty), Type::Reference(to) if self.trait_of(&to.elem).is_some_and(|it| sight.only_watches(it)));
        let positions = args.len().saturating_sub(declared.len())..;
        positions
            .zip(&declared)
            .filter(|(_, ty)| is_watcher(ty))
            .fold(0, |bits, (at, _)| bits | 1 << at.min(63))
    }
}
