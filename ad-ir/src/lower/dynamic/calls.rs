//! Calls of closures that exist at run time, and calls that pass or make such closures.

use crate::ir::{Callee, Kind, Mutability, Step, Ty};
use crate::lower::val::{Closure, Env, Val};
use crate::lower::{Flow, Lowerer, Stop};
use crate::resolve::Pointee;
use crate::syntax::{Calling, ClosureType, bare, is_floatless};
use quote::format_ident;
use std::rc::Rc;
use syn::{Type, parse_quote};

impl Lowerer<'_> {
    /// The type of a closure, if a value of `ty` is known to be one.
    fn closure_of(&self, ty: Ty) -> Option<ClosureType> {
        let types = &self.b.function.types;
        match self.inference.parameter(types, ty) {
            Some(parameter) => self
                .source
                .signature
                .closures
                .iter()
                .find(|(name, _)| name == parameter)
                .map(|(_, it)| it.clone()),
            None => types.object(ty)?.closure.clone(),
        }
    }

    pub(super) fn is_called_uniquely(&self, ty: Ty) -> bool {
        self.closure_of(ty).is_some_and(|closure| closure.calling == Calling::Unique)
    }

    /// The same where it is called. One of no known type is taken for the only type parameter that it can have.
    fn called_closure(&self, ty: Ty, arity: usize) -> Option<ClosureType> {
        self.closure_of(ty).or_else(|| {
            let mut fitting =
                self.source.signature.closures.iter().filter(|(_, it)| it.inputs.len() == arity);
            let is_field = self.source.self_ty.is_some() && self.b.function.types.is_unknown(ty);
            fitting
                .next()
                .filter(|_| is_field && fitting.next().is_none())
                .map(|(_, closure)| closure.clone())
        })
    }

    /// The type of a field of no known struct, if the only one of its name in the crate is an `FnOnce`.
    fn consumed_field(&mut self, callee: &Val) -> Option<ClosureType> {
        let Val::Place(place) = callee else { return None };
        let Step::Field(member) = place.path.last()? else { return None };
        let [declared] = &self.source.sight?.fields_named(member)[..] else { return None };
        let ty = self.infer().written(declared);
        self.closure_of(ty).filter(|it| it.calling == Calling::Once)
    }

    /// From now on constant closures get their derivatives, and those that have been lowered have to as well.
    fn start_storing(&mut self) -> Flow<()> {
        if std::mem::replace(&mut self.demoted.stores_closures, true) { Ok(()) } else { Err(Stop::Restart) }
    }

    /// Calls a closure or a function pointer that is a value. It or an argument is tainted.
    pub(in crate::lower) fn call_stored(
        &mut self,
        (callee, through): (Val, Option<Mutability>),
        args: Vec<Val>,
    ) -> Flow<Val> {
        let is_made = matches!(callee, Val::Ssa(_));
        let callee = self.temporary(callee)?;
        // The caller has made it as constant code, with no derivative. As a call, the function gets it with one.
        let is_bare =
            matches!(&callee, Val::Place(place) if !place.path.iter().any(|it| matches!(it, Step::Field(_))));
        if self.may_be_called_instead() && is_bare && !self.is_tainted(&callee) {
            return self.refuse(
                "the derivative of this closure is not known where its function is inlined; bind it with `let` \
                 before it is passed",
            );
        }
        let closure = self.type_of(&callee).and_then(|ty| self.called_closure(ty, args.len()));
        let closure = closure.or_else(|| self.consumed_field(&callee));
        let mut args =
            args.into_iter().map(|arg| self.pin("argument", arg, false)).collect::<Flow<Vec<_>>>()?;
        for (arg, declared) in args.iter_mut().zip(closure.iter().flat_map(|it| &it.inputs)) {
            *arg = self.ascribe(arg.clone(), declared)?;
        }
        let ty = match &closure {
            Some(closure) => self.infer().written(&closure.output),
            None => self.types().unknown(),
        };
        // What a test gives has no derivative, whoever has made it.
        if closure.as_ref().is_some_and(|it| {
            is_floatless(&it.output) && !it.may_pass_floats_on() && it.calling != Calling::Once
        }) {
            return self.call_as_test(callee, args, ty);
        }
        self.start_storing()?;
        for (arg, declared) in args.iter_mut().zip(closure.iter().flat_map(|it| &it.inputs)) {
            let declared = self.infer().written(declared);
            *arg = self.coerce(arg.clone(), declared)?;
        }
        if args.iter().any(Val::is_callable) {
            return self.refuse(
                "the derivative cannot pass this closure to one that is stored; put it in a `Box<dyn Fn(..)>`",
            );
        }
        let pointees = match (&closure, self.source.sight) {
            (Some(closure), Some(sight)) if closure.calling == Calling::Pointer => {
                let mut wanted = closure.clone();
                wanted
                    .inputs
                    .iter_mut()
                    .chain([&mut wanted.output])
                    .for_each(|ty| *ty = sight.spell_out(ty, &[]));
                sight.pointees(&wanted)
            }
            _ => Vec::new(),
        };
        if closure.as_ref().is_some_and(|it| it.calling == Calling::Once) {
            let given = [callee].into_iter().chain(args).map(|it| self.read(it)).collect::<Flow<_>>()?;
            return self.call_with_rule(Callee::Stored, given, ty);
        }
        if let (true, Val::Place(place)) = (is_made, &callee) {
            self.dynamics.boxes.push(place.clone());
        }
        self.on_each(callee, &mut |this, callee| {
            let place = this.in_memory(callee)?;
            let is_unique = match &closure {
                Some(closure) => closure.calling == Calling::Unique,
                None => {
                    through != Some(Mutability::Shared)
                        && this.b.function.vars[place.root].mutable
                        && !this.variables.is_temporary(place.root)
                        && !this.is_in_shared_entry(&place)
                }
            };
            let callee =
                Val::Place(place).borrowed(if is_unique { Mutability::Unique } else { Mutability::Shared });
            let tests = this.tests_of_pointer(&callee, &pointees)?;
            this.call_first(&tests, &callee, &args, ty)
        })
    }

    fn call_as_test(&mut self, callee: Val, args: Vec<Val>, ty: Ty) -> Flow<Val> {
        let names: Vec<_> = (0..args.len()).map(|at| format!("argument{at}")).collect();
        let operands = names.iter().map(|name| format_ident!("{name}"));
        let callee = ("callee", callee.borrowed(Mutability::Shared));
        let given: Vec<_> = names.iter().map(|name| &**name).zip(args).chain([callee]).collect();
        self.native(parse_quote!((*callee)(#(#operands),*)), &given, ty).map(Val::Ssa)
    }

    /// Each function that plain code may have put in `pointer`, after the test for it.
    fn tests_of_pointer(&mut self, pointer: &Val, pointees: &[Pointee]) -> Flow<Vec<(syn::Expr, Val)>> {
        let runtime = self.source.runtime;
        let is_at = |Pointee { path, .. }: &Pointee| -> syn::Expr {
            parse_quote!(#runtime::pointers::is_at(*pointer, #path))
        };
        for irregular in pointees.iter().filter(|it| it.is_irregular).map(is_at) {
            let all = pointees.iter().map(is_at);
            let check = parse_quote!(if #irregular { #runtime::pointers::expect_one([#(#all),*]) });
            let unit = self.types().add(Kind::Tuple(Vec::new()));
            self.native(check, &[("pointer", pointer.clone())], unit)?;
        }
        Ok(pointees.iter().map(|it| (is_at(it), Val::Function(Rc::new(it.path.clone())))).collect())
    }

    /// Calls the first function whose test `pointer` passes, and else whatever it is.
    fn call_first(&mut self, tests: &[(syn::Expr, Val)], pointer: &Val, args: &[Val], ty: Ty) -> Flow<Val> {
        let read = |this: &mut Self| args.iter().map(|arg| this.read(arg.clone())).collect::<Flow<Vec<_>>>();
        let Some(((test, function), others)) = tests.split_first() else {
            let args = [vec![pointer.clone()], read(self)?].concat();
            return self.call_with_rule(Callee::Stored, args, ty);
        };
        let holds = self.native(test.clone(), &[("pointer", pointer.clone())], Ty::BOOL)?;
        self.branch(Val::Ssa(holds), &mut |this, holds| match holds {
            true => read(this).and_then(|args| this.apply(function.clone(), args)),
            false => this.call_first(others, pointer, args, ty),
        })
    }

    /// Gives each closure among `args` the form in which the callee takes it. Says whether the callee makes or keeps
    /// closures, so that its derivative has to run even with constants.
    pub(in crate::lower) fn pass_closures(
        &mut self,
        callee: &Callee,
        args: &mut [Val],
        ty: &mut Ty,
    ) -> Flow<bool> {
        let Some(sight) = self.source.sight.filter(|sight| sight.words().has_closures) else {
            return Ok(false);
        };
        let candidates = self.candidates(callee, args);
        let Some(&function) = candidates.first() else { return Ok(false) };
        let is_involved = args.iter().any(|arg| self.is_tainted(arg));
        let mut keeps = false;
        // A namesake may take a number where this one takes a closure.
        let all_take = |at: usize| {
            candidates.iter().all(|&it| sight.closure_parameters(it).get(at).is_some_and(Option::is_some))
        };
        for (at, (arg, parameter)) in args.iter_mut().zip(sight.closure_parameters(function)).enumerate() {
            let Some(parameter) = parameter.filter(|_| all_take(at)) else { continue };
            let is_wanted = is_involved || self.demoted.stores_closures;
            if parameter.is_stored && candidates.len() == 1 && is_wanted {
                keeps = true;
                if arg.is_callable() {
                    if parameter.ty.may_pass_floats_on() {
                        self.start_storing()?;
                    }
                    let stored = parameter.ty.stored(self.source.runtime);
                    let stored = self.infer().written(&stored);
                    let stored = self.store_as(arg.clone(), stored)?;
                    let access = |is_unique| if is_unique { Mutability::Unique } else { Mutability::Shared };
                    *arg = match parameter.borrow {
                        Some(is_unique) => self.temporary(stored)?.borrowed(access(is_unique)),
                        None => stored,
                    };
                }
                if parameter.is_object {
                    *arg = self.without_pointer(arg.clone());
                }
            } else if !parameter.is_stored && is_involved && !arg.is_callable() {
                *arg = self.forwarder(arg.clone(), &parameter.ty, parameter.borrow)?;
            }
        }
        let makes = candidates.iter().all(|&it| sight.makes_closures(it))
            && (is_involved || self.demoted.stores_closures);
        if makes || keeps {
            let boxed = sight.result_type(function).filter(|it| matches!(bare(it), Type::ImplTrait(_)));
            if let Some(closure) = boxed.and_then(|it| ClosureType::of(&it, &[])) {
                let stored = closure.stored(self.source.runtime);
                *ty = self.infer().written(&stored);
            }
        }
        Ok(makes || keeps)
    }

    /// Whether a method with this name has to go through its rule even with constants.
    pub(in crate::lower) fn may_make_closures(&self, method: &str, args: &[Val]) -> bool {
        let Some(sight) = self.source.sight.filter(|_| self.demoted.stores_closures) else { return false };
        let keeps = |method| sight.closure_parameters(method).iter().flatten().any(|it| it.is_stored);
        matches!(sight.methods_named(method, args.len(), None)[..], [only] if sight.makes_closures(only) || keeps(only))
    }

    /// `val` as a closure of this function's, if it is a stored one. A box around that would hide its derivative.
    pub(super) fn boxed_again(&mut self, val: &Val) -> Flow<Val> {
        let closure = self.type_of(val).and_then(|ty| self.closure_of(ty));
        match closure.filter(|_| self.demoted.stores_closures || self.is_tainted(val)) {
            Some(closure) => self.forwarder(val.clone(), &closure, None),
            None => Ok(val.clone()),
        }
    }

    /// A closure that passes its arguments on to the value `stored`.
    fn forwarder(&mut self, stored: Val, ty: &ClosureType, borrow: Option<bool>) -> Flow<Val> {
        let names: Vec<_> = (0..ty.inputs.len()).map(|at| format_ident!("argument{at}")).collect();
        let types = ty.inputs.iter().map(super::types::without_lifetimes);
        let mut env = Env::library();
        env.bind(FORWARDED, self.pin("closure", stored, true)?);
        let callee = format_ident!("{FORWARDED}");
        let moves = borrow.is_none().then(<syn::Token![move]>::default);
        let syntax = parse_quote!(#moves |#(#names: #types),*| #callee(#(#names),*));
        let closure = Val::Closure(Rc::new(Closure { syntax, env }));
        Ok(match borrow {
            Some(true) => closure.borrowed(Mutability::Unique),
            Some(false) => closure.borrowed(Mutability::Shared),
            None => closure,
        })
    }

    /// A bit for each argument that holds stored closures, which a helper has to differentiate even if they are constant.
    /// The last bit is for a callee that makes some.
    pub(in crate::lower) fn closures_among(&self, callee: &Callee, args: &[Val]) -> u64 {
        let Some(sight) = self.source.sight.filter(|it| it.words().has_closures) else { return 0 };
        let makes = self.candidates(callee, args).into_iter().any(|it| sight.makes_closures(it));
        let is_closure =
            |arg: &Val| self.type_of(arg.behind_references()).and_then(|ty| self.closure_of(ty)).is_some();
        args.iter()
            .enumerate()
            .filter(|(_, arg)| is_closure(arg))
            .fold(u64::from(makes) << 63, |bits, (at, _)| bits | 1 << at.min(63))
    }
}

/// The name of the value in a closure that only calls it.
pub(in crate::lower) const FORWARDED: &str = "forwarded";
