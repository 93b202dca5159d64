//! Calls that are given differentiated values, and whose declarations say that they give no float.
//!
//! An iterator that one gives is a constant, once rustc has confirmed its type.

use super::constant::Licence;
use super::val::{Env, Val};
use super::{Flow, Lowerer};
use crate::ir::{Callee, FloatFn, Kind, Mutability, Ty};
use crate::names::ENCODERS;
use crate::resolve::{ItemId, Sight};
use crate::syntax::visitors::visit::{self, Visit};
use crate::syntax::{gives_constant_items, head, is_floatless, last_name, located};
use quote::{format_ident, quote};
use syn::{Expr, ReturnType, parse_quote, parse_quote_spanned};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Floatless {
    /// One whose type has no name, so that the function can have no rule.
    Iterator,
    Range,
}

impl Floatless {
    fn of(declaration: &syn::Signature) -> Option<Self> {
        let ReturnType::Type(_, result) = &declaration.output else { return None };
        match head(result) {
            Some((name, _)) if name.starts_with("Range") && is_floatless(result) => Some(Self::Range),
            _ => gives_constant_items(declaration).then_some(Self::Iterator),
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn floatless_result(&self, callee: &Callee, args: &[Val]) -> Option<Floatless> {
        if !args.iter().any(|arg| self.is_tainted(arg)) {
            return None;
        }
        let declarations = self.declarations(callee, args);
        let first = Floatless::of(declarations.first()?);
        first.filter(|_| declarations.iter().all(|other| Floatless::of(other) == first))
    }

    /// Whether the call, which gives a `ty`, may hand on a float where its type shows none: in bits, or by way
    /// of a stash.
    pub(super) fn may_give_bits(&self, callee: &Callee, args: &[Val], ty: Ty) -> bool {
        let name = match callee {
            Callee::Method(name, _) => name.to_string(),
            Callee::Associated { path, .. } => last_name(&path.path),
            _ => String::new(),
        };
        let types = &self.b.function.types;
        let may_be_bytes = matches!(types.kind(ty), Kind::Sequence(..)) && !types.may_hold_floats(ty);
        let leaks = |sight: &Sight, function| {
            may_be_bytes && sight.may_call(function, &ENCODERS)
                || sight.may_give_decoded_bits(function)
                || sight.has_stashes() && sight.stash_of(function).is_some()
        };
        let mut candidates = self.candidates(callee, args).into_iter();
        ENCODERS.contains(&&*name)
            || self.source.sight.is_some_and(|sight| candidates.any(|it| leaks(sight, it)))
    }

    /// Refuses to hand a derivative to a function that has no rule, and could keep the float.
    pub(super) fn refuse_kept_floats(&self, callee: &Callee, args: &[Val]) -> Flow<()> {
        let is_at_risk = |sight: &&Sight| sight.has_stashes() && args.iter().any(|arg| self.is_tainted(arg));
        let Some(sight) = self.source.sight.filter(is_at_risk) else { return Ok(()) };
        let is_foreign =
            matches!((callee, args), (Callee::Method(..), [Val::Ref(it, _), ..]) if !self.may_be_own(it));
        // A helper's own body is judged when it is adopted.
        let has_no_rule =
            |&it: &ItemId| sight.is_plain(it) && sight.helper(it, u64::MAX, self.b.span).is_none();
        let candidates = self.candidates(callee, args);
        let name = match callee {
            _ if is_foreign => return Ok(()),
            Callee::Method(name, _) if candidates.is_empty() => Some(name.to_string()),
            Callee::Function(path) | Callee::Associated { path, .. } if candidates.is_empty() => {
                Some(last_name(&path.path))
            }
            _ => None,
        };
        // A macro's rules have the names of all that they call, too.
        let name = name.filter(|name| !crate::library::is_method(name) && FloatFn::method(name).is_none());
        let owner = match callee {
            Callee::Associated { path, .. } => sight.owner_in(path),
            _ => None,
        };
        let makers = name.iter().flat_map(|name| sight.makers_of(name, owner));
        self.refuse_keepers(sight, candidates.into_iter().filter(has_no_rule).chain(makers))
    }

    /// The same for a call in code that runs as it is written, where no function has a rule.
    pub(super) fn refuse_kept_in(&self, call: &Expr) -> Flow<()> {
        struct Callees<'a>(&'a Lowerer<'a>, &'a Sight, Vec<ItemId>);
        impl Visit<'_> for Callees<'_> {
            fn visit_expr_path(&mut self, path: &syn::ExprPath) {
                let is_local =
                    path.path.get_ident().is_some_and(|it| self.0.env.get(&it.to_string()).is_some());
                self.2.extend(self.0.source.function(&path.path).filter(|_| !is_local));
            }
            fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
                self.2.extend(self.1.methods_named(&call.method.to_string(), call.args.len(), None));
                visit::visit_expr_method_call(self, call);
            }
        }
        let Some(sight) = self.source.sight.filter(|sight| sight.has_stashes()) else { return Ok(()) };
        let mut callees = Callees(self, sight, Vec::new());
        callees.visit_expr(call);
        self.refuse_keepers(sight, callees.2.into_iter())
    }

    fn refuse_keepers(&self, sight: &Sight, mut callees: impl Iterator<Item = ItemId>) -> Flow<()> {
        callees.find_map(|it| Some((it, sight.stash_of(it)?))).map_or(Ok(()), |(function, stash)| {
            self.refuse(format!(
                "{} could keep a differentiated value in `{stash}`, where it would lose its derivative; pass \
                 `stop_gradient(..)`",
                sight.describe(function)
            ))
        })
    }

    /// The plain call, which may only read what it is given.
    pub(super) fn call_for_indices(&mut self, callee: &Callee, args: Vec<Val>) -> Flow<Val> {
        let names: Vec<_> = (0..args.len()).map(|at| format_ident!("__argument{at}")).collect();
        let call = match (callee, &names[..]) {
            (Callee::Method(name, turbofish), [receiver, rest @ ..]) => {
                quote!((*#receiver).#name #turbofish(#(#rest),*))
            }
            (Callee::Function(path) | Callee::Associated { path, .. }, _) => quote!(#path(#(#names),*)),
            _ => unreachable!("no other callee has a declaration"),
        };
        let span = self.b.span;
        let runtime = located(self.source.runtime, span);
        let expr = parse_quote_spanned!(span=> #runtime::only_items(#call));

        let mut env = Env::default();
        for (name, arg) in names.iter().zip(args) {
            let arg = match arg {
                Val::Ref(target, _) => Val::Ref(target, Mutability::Shared),
                other => other,
            };
            env.bind(name, arg);
        }
        let items = self.within(env, |this| {
            this.expect_no_stores(&expr)?;
            this.opaque(&expr, None, Licence::Reading)
        })?;
        self.b.function.values[items].ty = self.types().add(Kind::Iterator);
        Ok(Val::Ssa(items))
    }

    pub(super) fn constant_range(&mut self, range: Val) -> Flow<Val> {
        let runtime = self.source.runtime;
        let ty = self.types().add(Kind::Iterator);
        self.native(parse_quote!(#runtime::discrete(range)), &[("range", range)], ty).map(Val::Ssa)
    }
}
