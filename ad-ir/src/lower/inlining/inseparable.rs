//! The calls that have to be inlined in every build. See `resolve/inseparable.rs`.
//!
//! An attempt that inlines nothing ends at the first of them, and another is made.

use super::binding::Hints;
use super::{Instance, UNREADABLE};
use crate::guesses::{Meaning, Step};
use crate::ir::{Callee, Container, Kind, Mutability, Passing, Place};
use crate::library;
use crate::lower::guess::Receiver;
use crate::lower::method::MethodName;
use crate::lower::val::Val;
use crate::lower::{Flow, Lowerer, Stop};
use crate::resolve::{Carriage, ItemId, Sight, Ties};
use crate::syntax::{last_name, plain};
use quote::ToTokens;
use std::rc::Rc;
use syn::{Expr, Type};

/// How a refusal starts that says which function it is in.
const INSIDE: &str = "in `";

impl<'a> Lowerer<'a> {
    /// The crate, unless its inseparable functions are called like any other.
    pub(in crate::lower) fn joining(&self) -> Option<&'a Sight> {
        self.source.sight.filter(|_| self.source.options.joins_inseparable)
    }

    /// The same with the crate's type that `val` has.
    pub(in crate::lower) fn joinable(&self, val: &Val) -> Option<(&'a Sight, ItemId)> {
        self.joining().zip(self.source.own_type(&self.kind_of(val)))
    }

    pub(super) fn ties(&self, function: ItemId) -> Rc<Ties> {
        let read = || Rc::new(self.joining().map(|sight| sight.ties(function)).unwrap_or_default());
        self.demoted.inliner.ties.borrow_mut().entry(function).or_insert_with(read).clone()
    }

    /// Says whether functions can be inlined here, in this attempt or else in none.
    pub(in crate::lower) fn require_inlining(&mut self) -> Flow<bool> {
        if self.joining().is_some() && !self.source.options.inlines {
            self.demoted.inliner.is_missed = true;
            return Err(Stop::Restart);
        }
        Ok(self.joining().is_some() && self.may_inline())
    }

    /// Whether `val` is or refers to something that no variable of the derivative could hold.
    pub(in crate::lower) fn exists_only_here(&self, val: &Val) -> bool {
        match val {
            Val::Iter(_) | Val::Bundle(_) => true,
            Val::Range(_) => self.is_tainted(val),
            Val::Ref(target, _) => self.exists_only_here(target),
            Val::Tuple(parts) if parts.iter().any(|part| self.exists_only_here(part)) => true,
            Val::Tuple(_) | Val::Variant(_) => self.holds_unique(val) && self.is_tainted(val),
            _ => false,
        }
    }

    pub(super) fn needs_inlining(&self, function: ItemId, args: &[Val]) -> bool {
        let ties = self.ties(function);
        let is_table = || self.source.sight.is_some_and(|sight| sight.is_table(function));
        let is_involved =
            || ties.result == Carriage::Lending || is_table() || args.iter().any(|arg| self.is_tainted(arg));
        ties.is_inseparable() && is_involved()
            || self.joining().is_some() && args.iter().any(|arg| self.exists_only_here(arg))
    }

    /// Whether the code is inlined, and its function has a rule to fall back on.
    pub(in crate::lower) fn may_be_called_instead(&self) -> bool {
        self.enclosing.instances.last().is_some_and(|it| !self.ties(it.function).is_inseparable())
    }

    /// Whether a call could only lose a derivative.
    pub(super) fn cannot_be_called(&self, function: ItemId, args: &[Val]) -> bool {
        let carries = |arg: &Val| match arg.behind_references() {
            Val::Bundle(bundle) => self.is_bundle_tainted(bundle),
            _ => self.is_tainted(arg),
        };
        let is_uncarried = |arg: &Val| match arg.behind_references() {
            Val::Bundle(bundle) => bundle.carriage >= Carriage::Uncarried,
            _ => self.exists_only_here(arg),
        };
        let ties = self.ties(function);
        let is_lent = |(arg, carriage): (&Val, &Carriage)| {
            *carriage == Carriage::Lending && self.holds_unique(arg.behind_references())
        };
        self.joining().is_some_and(|sight| !sight.gives_self_back(function))
            && args.iter().any(carries)
            && (ties.result >= Carriage::Uncarried
                || args.iter().any(is_uncarried)
                || args.iter().zip(&ties.parameters).any(is_lent))
    }

    /// `refusal`, which has come from the body of `instance`, with the place of that.
    pub(super) fn refusal_inside(&self, instance: &Instance, refusal: syn::Error) -> syn::Error {
        match self.source.sight.filter(|_| !refusal.to_string().starts_with(INSIDE)) {
            Some(sight) => syn::Error::new(
                refusal.span(),
                format!("in {}, {refusal}", sight.describe(instance.function)),
            ),
            None => refusal,
        }
    }

    pub(in crate::lower) fn refuse_as_call<T>(&self, function: ItemId) -> Flow<T> {
        let inliner = &self.demoted.inliner;
        let why = match inliner.refused.get(&function) {
            Some(why) => why,
            None if inliner.generics.get(&function).is_some_and(Option::is_none) => UNREADABLE,
            None if self.enclosing.instances.iter().any(|it| it.function == function) => "it is recursive",
            None => "the types of this call are not all known, which a `let` can state",
        };
        let name = self.source.sight.map(|sight| sight.describe(function)).unwrap_or_default();
        self.refuse(format!(
            "the derivative of {name} has to be inlined, because of an iterator or a `&mut` in its signature, and \
             cannot be: {why}; pass and return slices, `Vec`s and indices"
        ))
    }

    /// A call that has not been inlined is about to go through its rule.
    pub(in crate::lower) fn expect_separable(&mut self, callee: &Callee, args: &[Val]) -> Flow<()> {
        if self.may_be_made_plainly(callee, args) {
            self.require_inlining()?;
        }
        let is_foreign =
            matches!((callee, args), (Callee::Method(..), [Val::Ref(it, _), ..]) if !self.may_be_own(it));
        let candidates = if is_foreign { Vec::new() } else { self.candidates(callee, args) };
        if !candidates.iter().any(|&it| self.needs_inlining(it, args)) || !self.require_inlining()? {
            return Ok(());
        }
        let is_lost = candidates.iter().all(|&it| self.cannot_be_called(it, args));
        if is_lost { self.refuse_as_call(candidates[candidates.len() - 1]) } else { Ok(()) }
    }

    fn may_be_made_plainly(&self, callee: &Callee, args: &[Val]) -> bool {
        let name = match callee {
            Callee::Operator(operator) => operator.method_name().to_string(),
            Callee::Method(name, _) => name.to_string(),
            Callee::Associated { path, .. } => last_name(&path.path),
            _ => return false,
        };
        let may_be_own = |arg: &Val| self.may_be_own(arg.behind_references());
        self.joining().is_some_and(|sight| sight.made_plainly(&name).next().is_some())
            && args.iter().any(|arg| self.is_tainted(arg))
            && (matches!(callee, Callee::Associated { .. }) || args.iter().any(may_be_own))
    }

    /// The result of `function`, which the user's code calls without naming it.
    pub(in crate::lower) fn run_member(
        &mut self,
        function: ItemId,
        args: Vec<Val>,
        owner: Option<crate::ir::Ty>,
    ) -> Flow<Option<Val>> {
        if !self.require_inlining()? {
            return Ok(None);
        }
        let chosen = self.choose(&[function], &args, Hints { owner, ..Hints::default() }, false);
        chosen.map(|(_, instance)| self.run_instance(&instance, args)).transpose()
    }

    /// A method that could not be inlined for what is known of its receiver so far.
    pub(in crate::lower) fn inseparable_method(
        &mut self,
        method: MethodName,
        (target, through): Receiver,
        args: &[Val],
        written: Option<&Type>,
    ) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        if let Some(receiver) = self.call_that_gives_self_back(method, (target, through), args)? {
            return Ok(Some(receiver));
        }
        let Some(sight) = self.joining().filter(|_| method.node.is_some()) else { return Ok(None) };
        let given = [std::slice::from_ref(target), args].concat();
        if let Some((_, ty)) = self.joinable(target) {
            let is_bundle = matches!(target, Val::Bundle(_));
            let mut functions = sight.functions_on(ty, name, true);
            functions.retain(|&it| {
                let lends = self.ties(it).result == Carriage::Lending && !sight.is_underived(ty);
                (is_bundle || lends || sight.is_of_standard_trait(it)) && self.needs_inlining(it, &given)
            });
            return match functions.first() {
                Some(&function) if self.require_inlining()? && name != "into_iter" && name != "clone" => {
                    if self.cannot_be_called(function, &given) {
                        self.refuse_as_call(function)
                    } else {
                        Ok(None)
                    }
                }
                _ => Ok(None),
            };
        }
        if let Kind::Float(Some(float)) = self.kind_of(target)
            && let Some((function, of_trait)) = sight.extension_of_float(name, float.name())
            && self.needs_inlining(function, &given)
        {
            return self.method_of_float(
                method,
                (function, &of_trait),
                float.name(),
                (target, through),
                args,
            );
        }
        if let Some((function, of_trait)) = sight.iterator_extension(name)
            && matches!(self.kind_of(target), Kind::Iterator | Kind::Owned | Kind::Unknown)
            && (matches!(target, Val::Iter(_)) || args.iter().any(|arg| self.is_tainted(arg)))
        {
            return self.extension_method(method, (function, &of_trait), (target, through), args);
        }
        if matches!(self.kind_of(target), Kind::Sequence(..))
            && let Some((function, is_for_slices)) = sight.extension_of_sequences(name)
            && self.needs_inlining(function, &given)
        {
            return self.method_of_sequences(method, (function, is_for_slices), target, args);
        }
        let Val::Place(place) = target else { return Ok(None) };
        let is_unseen =
            self.may_be_own(target) && self.inference.parameter(&self.b.function.types, place.ty).is_none();
        let functions: Vec<_> = sight.members_named(name).filter(|_| is_unseen).collect();
        if !functions.iter().any(|&it| self.needs_inlining(it, &given)) || !self.require_inlining()? {
            return Ok(None);
        }
        // Only one type has a method of this name, and rustc confirms that the receiver leads to that type.
        let is_standard =
            library::is_method(name.trim_end_matches("_mut")) || pullback_rules::dense::is_method(name);
        let Some(owner) = sight.plain_owner(functions[0]).filter(|_| functions.len() == 1 && !is_standard)
        else {
            return Ok(None);
        };
        let presumed = Val::Place(Place { ty: self.infer().written(&owner), ..place.clone() });
        self.inline_method(method, (&presumed, through), args, written)
    }

    /// A method that returns its `&mut self` can do without being inlined: its rule leaves the result out.
    fn call_that_gives_self_back(
        &mut self,
        method: MethodName,
        (target, through): Receiver,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let own = self.source.sight.zip(self.source.own_type(&self.kind_of(target)));
        let gives_it_back = own.is_some_and(|(sight, ty)| {
            matches!(sight.functions_on(ty, &method.to_string(), false)[..], [only] if sight.gives_self_back(only))
                && !sight.is_underived(ty)
        });
        if !gives_it_back || !matches!(target, Val::Place(_)) {
            return Ok(None);
        }
        self.require_inlining()?;
        if [target].into_iter().chain(args).any(|it| self.is_tainted(it)) {
            self.guess_ruled(method, (target, through));
        }
        self.method_with_rule(method, target.clone(), through, args.to_vec())?;
        Ok(Some(target.clone().borrowed(Mutability::Unique)))
    }

    /// A method that a trait of the crate's gives to `float`.
    fn method_of_float(
        &mut self,
        method: MethodName,
        (function, of_trait): (ItemId, &syn::Path),
        float: &str,
        (target, through): Receiver,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let signature = self.source.sight.and_then(|sight| sight.signature(function));
        let (receiver, earlier) = match signature.as_ref().and_then(crate::resolve::receiver_of) {
            Some(Passing::Owned) => (target.clone(), through.map(|_| Step::Written)),
            Some(Passing::Shared) if through != Some(Mutability::Unique) => {
                (target.clone().borrowed(Mutability::Shared), through.is_none().then_some(Step::ByValue))
            }
            _ => return Ok(None),
        };
        let result = self.run_member(function, [&[receiver], args].concat(), None)?;
        if result.is_some() {
            let of_trait = Some(of_trait.to_token_stream().to_string().into());
            let meaning = Meaning::Resolved { owner: float.into(), turbofish: "".into(), of_trait };
            self.guess_method(method, meaning, Vec::from_iter(earlier));
        }
        Ok(result)
    }

    /// A method that a trait of the crate's gives to slices, or to one kind of their owners.
    fn method_of_sequences(
        &mut self,
        method: MethodName,
        (function, is_for_slices): (ItemId, bool),
        target: &Val,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let signature = self.source.sight.and_then(|sight| sight.signature(function));
        let is_owner = !matches!(self.kind_of(target), Kind::Sequence(Container::Slice, _));
        let receiver = match signature.as_ref().and_then(crate::resolve::receiver_of) {
            _ if !is_owner && !is_for_slices => return Ok(None),
            Some(Passing::Owned) => target.clone(),
            Some(Passing::Shared) => target.clone().borrowed(Mutability::Shared),
            Some(Passing::Unique) => target.clone().borrowed(Mutability::Unique),
            None => return Ok(None),
        };
        // No trait's method may be found for the owner, before that of its slice.
        let steps = if is_owner && is_for_slices {
            vec![Step::ByValue, Step::SharedOwner, Step::UniqueOwner]
        } else {
            Vec::new()
        };
        let result = self.run_member(function, [&[receiver], args].concat(), None)?;
        if result.is_some() {
            self.guess_method(method, Meaning::Standard, steps);
        }
        Ok(result)
    }

    /// A method that a trait of the crate's gives to all iterators.
    pub(in crate::lower) fn extension_method(
        &mut self,
        method: MethodName,
        (function, of_trait): (ItemId, &syn::Path),
        (target, through): Receiver,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let signature = self.source.sight.and_then(|sight| sight.signature(function));
        let Some(takes) = signature.as_ref().and_then(crate::resolve::receiver_of) else { return Ok(None) };
        let receiver = match (takes, through) {
            _ if !matches!(target, Val::Iter(_)) && takes == Passing::Owned => {
                let items = through.map_or(target.clone(), |access| target.clone().borrowed(access));
                Val::Iter(self.iterator(items)?)
            }
            (Passing::Owned, None) => target.clone(),
            (Passing::Shared, _) => target.clone().borrowed(Mutability::Shared),
            _ => target.clone().borrowed(Mutability::Unique),
        };
        self.guess_method(
            method,
            Meaning::OfTrait(of_trait.to_token_stream().to_string().into()),
            Vec::new(),
        );
        let result = self.run_member(function, [&[receiver], args].concat(), None)?;
        result.map_or_else(|| self.refuse_as_call(function), |val| Ok(Some(val)))
    }

    /// Whether `expr` is a call or a struct through whose value floats may be written.
    pub(in crate::lower) fn may_lend(&self, expr: &Expr) -> bool {
        let Some(sight) = self.joining() else { return false };
        let lends = |function: ItemId| self.ties(function).result == Carriage::Lending;
        let is_lending_struct = |path| self.bundle_at(path).is_some_and(|(_, it)| it == Carriage::Lending);
        match plain(expr) {
            Expr::Struct(record) => record.rest.is_none() && is_lending_struct(&record.path),
            Expr::Call(call) if let Expr::Path(path) = plain(&call.func) => match self
                .source
                .function(&path.path)
            {
                _ if path.path.get_ident().is_some_and(|name| self.env.get(&name.to_string()).is_some()) => {
                    false
                }
                Some(function) => lends(function),
                None => is_lending_struct(&path.path),
            },
            Expr::MethodCall(call) => {
                let name = call.method.to_string();
                let is_standard = library::is_method(name.trim_end_matches("_mut"));
                sight.members_named(&name).any(lends)
                    && (!is_standard || self.starts_at_own_type(&call.receiver))
            }
            _ => false,
        }
    }

    /// Whether the variable that `expr` is a part of is of one of the crate's types, or holds such.
    fn starts_at_own_type(&self, expr: &Expr) -> bool {
        let root = crate::syntax::root_name(expr).and_then(|name| self.env.get(&name));
        let ty = root.and_then(|root| self.type_of(root.behind_references()));
        let held = ty.map(|ty| self.b.function.types.element(ty).unwrap_or(ty));
        held.is_some_and(|ty| self.source.own_type(&self.kind(ty)).is_some())
    }
}
