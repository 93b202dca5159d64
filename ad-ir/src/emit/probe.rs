//! Finds a callee's rule by method resolution, with a fallback for one that has none.

use super::dense::{may_be_dense, name_of};
use super::{Emitter, code};
use crate::ir::{Argument, Call, Callee, FloatFn, Mutability, Operator, Pass};
use crate::syntax::{generics_like, hygienic};
use Mutability::Shared;
use proc_macro2::{Ident, TokenStream};
use quote::format_ident;

fn operator_name(operator: Operator) -> String {
    match operator {
        Operator::Binary(op) => format!("{op:?}"),
        Operator::Assign(op) => format!("{op:?}Assign"),
        Operator::Neg => "Neg".into(),
    }
}

impl Emitter<'_> {
    pub(super) fn function_rule(&self, path: &syn::ExprPath) -> TokenStream {
        let mut path = path.path.clone();
        let rt = self.rt();
        let turbofish = path.segments.last_mut().map(|last| std::mem::take(&mut last.arguments));
        // In edition 2015 an import starts at the crate's root, and a call does not.
        if let Some(first) = path.segments.first_mut().filter(|_| path.leading_colon.is_none())
            && first.ident != "$crate"
        {
            first.ident = hygienic(&first.ident.to_string(), first.ident.span());
        }
        let probe = Ident::new(&format!("__{}", self.mode_name()), self.span());
        let fallback = match &turbofish {
            Some(syn::PathArguments::AngleBracketed(list)) => {
                let generics = generics_like(Some(list), false);
                code!(self,
                    enum __Unannotated {}
                    impl __Unannotated {
                        fn #probe #generics() -> #rt::NoRule { ::core::default::Default::default() }
                    }
                    use __Unannotated as __callee;
                )
            }
            _ => code!(self, use #rt::fallback::*;),
        };
        code!(self, { #fallback { use #path as __callee; __callee::#probe #turbofish() } })
    }

    /// `setup` gets the statements that have to come first.
    pub(super) fn rule(
        &mut self,
        call: &Call,
        operands: &[TokenStream],
        setup: &mut TokenStream,
    ) -> TokenStream {
        let rt = self.rt();
        let mode = self.mode_name();
        let unraw = |name: &Ident| name.to_string().trim_start_matches("r#").to_string();
        match &call.callee {
            Callee::Function(path) => self.function_rule(path),
            Callee::Callback(_) => code!(self, #rt::Direct),
            Callee::Dense(rule, _) => {
                let rule = Ident::new(rule, self.span());
                code!(self, <#rt::dense::Dense<#rt::dense::rules::#rule, #rt::No, _, _> as #rt::Rule>::RULE)
            }
            Callee::Associated { path, may_lack_rule } => {
                let mut path = path.clone();
                let Some(last) = path.path.segments.last_mut() else { return TokenStream::new() };
                let probe =
                    Ident::new(&format!("__{}_{mode}_by_path", unraw(&last.ident)), last.ident.span());
                let name = std::mem::replace(&mut last.ident, probe.clone()).to_string();
                let converts =
                    *may_lack_rule && name == "from" && operands.len() == 1 && !operands[0].is_empty();
                if converts || may_be_dense(call) {
                    let source = match converts {
                        true => self.operand_key(&call.arguments[0], &operands[0]),
                        false => code!(self, #rt::key::<()>()),
                    };
                    setup.extend(code!(self, let maker = {
                        trait __Unannotated { fn #probe() -> #rt::Key<Self> { #rt::key() } }
                        impl<__T: ?::core::marker::Sized> __Unannotated for __T {}
                        #path()
                    };));
                    let found = code!(self, #rt::Converting(maker, #source).__conversion());
                    let name = name_of(&rt, &name, true);
                    if !may_be_dense(call) {
                        return found;
                    }
                    return code!(self, #rt::dense::Making::<#name, _, _, _>(#found, maker, #source).__maker());
                }
                let fallback = may_lack_rule.then(|| {
                    code!(self,
                        trait __Unannotated {
                            fn #probe() -> #rt::NoRule { ::core::default::Default::default() }
                        }
                        impl<__T: ?::core::marker::Sized> __Unannotated for __T {}
                    )
                });
                code!(self, { #fallback #path() })
            }
            Callee::Method(name, turbofish) => {
                let probe = Ident::new(&format!("__{}_{mode}", unraw(name)), self.span());
                let receiver = &operands[0];
                // A size that is given by name reads as a type.
                let are_sizes = name.to_string().starts_with("fixed_") && may_be_dense(call);
                self.calls.probes.insert(unraw(name), generics_like(turbofish.as_ref(), are_sizes));
                let formed =
                    pullback_rules::dense::is_method(&name.to_string()).then(|| code!(self, .__formed()));
                let found =
                    code!(self, #rt::Peel(&#receiver).__peel().__peel().0.#probe #turbofish() #formed);
                let is_contested = crate::lower::CONTESTED.iter().any(|contested| name == contested);
                if is_contested { code!(self, { use #rt::standard::*; #found }) } else { found }
            }
            Callee::Operator(operator) => {
                let name = Ident::new(&operator_name(*operator), self.span());
                let mut types = call
                    .arguments
                    .iter()
                    .zip(operands)
                    .map(|(argument, operand)| self.operand_key(argument, operand));
                let left = types.next();
                let right = types.next().unwrap_or(code!(self, #rt::key::<()>()));
                code!(self, #rt::operation(#rt::op::#name, #left, #right))
            }
        }
    }

    /// The key of an argument whose type chooses the rule.
    fn operand_key(&self, argument: &Argument, operand: &TokenStream) -> TokenStream {
        let rt = self.rt();
        match argument.pass {
            Pass::Borrow(_, Shared) => code!(self, #rt::key_of(&&#operand)),
            _ => code!(self, #rt::key_of(&#operand)),
        }
    }

    /// Traits that answer for the methods that have no rule of their own.
    pub(super) fn fallbacks(&self) -> TokenStream {
        let rt = self.rt();
        let probe = |name: &String| format_ident!("__{name}_{}", self.mode_name());
        let all: Vec<_> = self.calls.probes.keys().map(probe).collect();
        let floats: Vec<_> = self.calls.probes.keys().filter_map(|name| FloatFn::method(name)).collect();
        let float_probes = floats.iter().map(|rule| probe(&rule.name().into()));
        let float_rules = floats.iter().map(|rule| format_ident!("{}", rule.name()));
        let generics = self.calls.probes.values();
        let dense = self.dense_probes();
        let tokens = code!(self,
            trait __WithoutRule {
                #(fn #all #generics(&self) -> #rt::NoRule { ::core::default::Default::default() })*
            }
            impl<__T: ?::core::marker::Sized> __WithoutRule for &__T {}
            trait __AutodiffHasRulesForFloats: #rt::Real {
                #(fn #float_probes(&self) -> #rt::float::#float_rules<Self> {
                    ::core::default::Default::default()
                })*
            }
            impl<__T: #rt::Real> __AutodiffHasRulesForFloats for __T {}
            #dense
        );
        if all.is_empty() { TokenStream::new() } else { tokens }
    }
}
