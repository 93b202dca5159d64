//! Finds a callee's rule by method resolution, with a fallback for one that has none.

use super::dense::{may_be_dense, name_of};
use super::{Emitter, code};
use crate::ir::{Argument, Call, Callee, Conversion, FloatFn, Mutability, Operator, Pass};
use crate::names::CONTESTED;
use crate::syntax::{generics_like, hygienic, last_name};
use Mutability::Shared;
use proc_macro2::{Ident, TokenStream};
use quote::format_ident;
use syn::ext::IdentExt;

impl Emitter<'_> {
    fn function_rule(&self, path: &syn::ExprPath) -> TokenStream {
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

    /// The rule of a function that is passed where a closure is expected.
    pub(super) fn rule_of_passed(&self, function: &Callee) -> TokenStream {
        match function {
            Callee::Function(path) => self.function_rule(path),
            Callee::Associated { path, may_lack_rule } => self.associated_rule(path, *may_lack_rule),
            _ => unreachable!("only a path names a function"),
        }
    }

    /// The path of the probe of the function at `path`, and the probe's name.
    fn probe_by_path(&self, path: &syn::ExprPath) -> (syn::ExprPath, Ident) {
        let mut path = path.clone();
        let last = &mut path.path.segments.last_mut().expect("a path has a name").ident;
        let name = format!("__{}_{}_by_path", last.unraw(), self.mode_name());
        let probe = Ident::new(&name, last.span());
        last.clone_from(&probe);
        (path, probe)
    }

    fn associated_rule(&self, path: &syn::ExprPath, may_lack_rule: bool) -> TokenStream {
        let rt = self.rt();
        let (path, probe) = self.probe_by_path(path);
        let fallback = may_lack_rule.then(|| {
            let generics = match path.path.segments.last().map(|last| &last.arguments) {
                Some(syn::PathArguments::AngleBracketed(list)) => Some(generics_like(Some(list), false)),
                _ => None,
            };
            code!(self,
                trait __Unannotated { fn #probe #generics() -> #rt::NoRule { ::core::default::Default::default() } }
                impl<__T: ?::core::marker::Sized> __Unannotated for __T {}
            )
        });
        code!(self, { #fallback #path() })
    }

    /// The rule of `Type::add` or the like, which is the operator's unless the type has such a function of
    /// its own. See Note [Operators by name] in the runtime.
    fn rule_of_named_operator(
        &self,
        operator: Operator,
        call: &Call,
        path: &syn::ExprPath,
        operands: &[TokenStream],
    ) -> TokenStream {
        let rt = self.rt();
        let (probe_path, probe) = self.probe_by_path(path);
        let symbol = Ident::new(&operator.trait_name(), self.span());
        let method = Ident::new(&last_name(&path.path), self.span());
        let arguments = || call.arguments.iter().zip(operands);
        let right = arguments().nth(1).map(|(argument, operand)| self.operand_key(argument, operand));
        let right = right.unwrap_or(code!(self, #rt::key::<()>()));
        let args = arguments().map(|(argument, operand)| self.passed(argument, operand));
        let confirmation = self.dead(code!(self,
            use #rt::guess::NotTheSame as _;
            let callee__ = #path;
            callee__(#(#args),*);
            let taken = it.__taken_for_operator(callee__, <f64 as ::core::ops::#symbol>::#method);
            #rt::guess::Functions(taken, ::core::ops::#symbol::#method).confirm_function();
        ));
        code!(self, {
            use #rt::{NamedTwin as _, NoOperator as _};
            trait __Unannotated { fn #probe() -> #rt::Key<Self> { #rt::key() } }
            impl<__T: ?::core::marker::Sized> __Unannotated for __T {}
            let it = #rt::Naming(#probe_path(), #rt::op::#symbol, #right);
            #confirmation
            it.__named()
        })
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
            Callee::Function(path) if let Some(companion) = call.companion() => {
                let probe = Ident::new(&format!("__{mode}"), self.span());
                let path = call.with_unnamed_types(path);
                let turbofish = path.path.segments.last().map(|last| &last.arguments);
                code!(self, #companion::#probe #turbofish())
            }
            Callee::Function(path) => self.function_rule(&call.with_unnamed_types(path)),
            Callee::Callback(_) | Callee::Stored => code!(self, #rt::Direct),
            Callee::Exchange => code!(self, <#rt::Exchanging<_> as #rt::Rule>::RULE),
            Callee::Conversion(way, target) => self.conversion_rule(
                *way,
                target.as_deref(),
                self.operand_key(&call.arguments[0], &operands[0]),
            ),
            Callee::Dense(rule, _) => {
                let rule = Ident::new(rule, self.span());
                code!(self, <#rt::dense::Dense<#rt::dense::rules::#rule, #rt::No, _, _> as #rt::Rule>::RULE)
            }
            Callee::Associated { path, .. }
                if let Some(operator) = Operator::of_method(&last_name(&path.path))
                    && operator.arity() == operands.len()
                    && operands.iter().all(|operand| !operand.is_empty()) =>
            {
                self.rule_of_named_operator(operator, call, path, operands)
            }
            Callee::Associated { path: written, may_lack_rule } => {
                let name = last_name(&written.path);
                let (path, probe) = self.probe_by_path(written);
                let way = if name == "try_from" { Conversion::TryFrom } else { Conversion::From };
                let is_named_so = name == "from" || name == "try_from";
                let converts =
                    *may_lack_rule && is_named_so && operands.len() == 1 && !operands[0].is_empty();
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
                    let way = self.via(way);
                    let found = code!(self, #rt::Converting(#way, maker, #source).__conversion());
                    let name = name_of(&rt, &name, true);
                    if !may_be_dense(call) {
                        return found;
                    }
                    return code!(self, #rt::dense::Making::<#name, _, _, _>(#found, maker, #source).__maker());
                }
                self.associated_rule(written, *may_lack_rule)
            }
            Callee::Method(name, turbofish) => {
                let probe = Ident::new(&format!("__{}_{mode}", unraw(name)), self.span());
                let receiver = &operands[0];
                // A size that is given by name reads as a type.
                let are_sizes = name.to_string().starts_with("fixed_") && may_be_dense(call);
                self.calls.probes.insert(unraw(name), generics_like(turbofish.as_ref(), are_sizes));
                let bare = FloatFn::method(&name.to_string()).map(|_| code!(self, .__bare()));
                let formed =
                    pullback_rules::dense::is_method(&name.to_string()).then(|| code!(self, .__formed()));
                let peeled = code!(self, (&#receiver).__peeling().__peel().__peel() #bare);
                let found = if self.function.object_methods.contains(&unraw(name)) {
                    // See Note [Probes of objects] in the runtime.
                    let rule = code!(self, #peeled.__object().0.#probe #turbofish().__through(#rt::key_of(&#receiver)));
                    let search = self.dead(code!(self, it.is(#rt::key_of(&#rule));));
                    code!(self, { let it = #rt::key(); #search #rt::remake(it) } #formed)
                } else {
                    code!(self, #peeled.0.#probe #turbofish() #formed)
                };
                let is_contested = CONTESTED.iter().any(|contested| name == contested);
                if is_contested { code!(self, { use #rt::standard::*; #found }) } else { found }
            }
            Callee::Operator(operator) => {
                let name = Ident::new(&operator.trait_name(), self.span());
                let mut types = call
                    .arguments
                    .iter()
                    .zip(operands)
                    .map(|(argument, operand)| self.operand_key(argument, operand));
                let left = types.next().unwrap_or_default();
                let right = types.next().unwrap_or(code!(self, #rt::key::<()>()));
                self.operator_rule(&name, left, right)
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
        let floats = self.float_probes();
        let casts = self.cast_probes();
        let generics = self.calls.probes.values();
        let dense = self.dense_probes();
        let of_objects = (!self.function.object_methods.is_empty()).then(|| {
            code!(self, impl<__T: ?::core::marker::Sized> __WithoutRule for ::core::pin::Pin<&__T> {})
        });
        let tokens = code!(self,
            trait __WithoutRule {
                #(fn #all #generics(&self) -> #rt::NoRule { ::core::default::Default::default() })*
            }
            impl<__T: ?::core::marker::Sized> __WithoutRule for &__T {}
            #of_objects
            #floats
            #casts
            #dense
        );
        if all.is_empty() { TokenStream::new() } else { tokens }
    }
}
