//! Calls that are given differentiated values, and whose declarations say that they give no float.
//!
//! An iterator that one gives is a constant, once rustc has confirmed its type.

use super::constant::Licence;
use super::val::{Env, Val};
use super::{Flow, Lowerer};
use crate::analysis::{DECODERS, ENCODERS};
use crate::ir::{Callee, Kind, Mutability, Ty};
use crate::syntax::{gives_constant_items, head, is_floatless, last_name, located, mentions};
use quote::{format_ident, quote};
use syn::{ReturnType, parse_quote, parse_quote_spanned};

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

    /// Whether the call is of `to_bits` or the like, or of a function that fills its result, a `ty`, from
    /// one.
    pub(super) fn may_give_bits(&self, callee: &Callee, args: &[Val], ty: Ty) -> bool {
        let name = match callee {
            Callee::Method(name, _) => name.to_string(),
            Callee::Associated { path, .. } => last_name(&path.path),
            _ => String::new(),
        };
        let types = &self.b.function.types;
        let may_be_bytes = matches!(types.kind(ty), Kind::Sequence(..)) && !types.may_hold_floats(ty);
        let encodes = |function| self.source.sight.is_some_and(|sight| sight.may_call(function, &ENCODERS));
        // A word is more often a key or an exponent, so it counts only where it could become a float again.
        let may_come_back = |function| {
            let is_word = |name: &syn::Ident| ["u32", "u64", "u128", "i64"].iter().any(|word| name == word);
            self.source.sight.is_some_and(|sight| {
                sight.result_type(function).is_some_and(|result| mentions(&result, is_word))
                    && sight.is_plain(function)
                    && sight.may_itself_call(&DECODERS)
            })
        };
        let mut candidates = self.candidates(callee, args).into_iter();
        ENCODERS.contains(&&*name) || candidates.any(|it| (may_be_bytes || may_come_back(it)) && encodes(it))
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
