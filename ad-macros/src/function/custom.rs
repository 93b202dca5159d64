//! Bodies that call the user's own `vjp` and `jvp`.

use super::arguments::tangent_from_loan;
use super::bodies::Variables;
use super::custom_outputs::{AroundRule, InSecondOrder};
use super::entry::{borrowed, tuple};
use super::types::is_f64_slice;
use super::{Function, is_callback, is_consumed, label, local};
use crate::options::{Mode, Options};
use crate::rewrite::has_lifetimes;
use proc_macro2::TokenStream;
use pullback_ir::Derivative;
use pullback_ir::ir::{Order, Passing};
use pullback_ir::syntax::{Parameter, Signature};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr};

/// Refuses the signatures for which a custom rule has no form.
pub fn validate(options: &Options, signature: &Signature) -> syn::Result<()> {
    if options.vjp.is_none() && options.jvp.is_none() {
        let advice = "`stands_for` needs a custom rule; add `vjp = ..` or `jvp = ..`";
        return options.stands_for.as_ref().map_or(Ok(()), |path| Err(Error::new_spanned(path, advice)));
    }
    let find = |test: fn(&Parameter) -> bool| signature.parameters.iter().find(|&it| test(it));
    if let Some(parameter) = find(|it| is_callback(it) || it.view.is_some()) {
        let advice = "a function with a custom derivative cannot take a closure or a mutable view; pass values, \
                      or a `&mut` to an array or a slice";
        return Err(Error::new_spanned(&parameter.referent, advice));
    }
    if options.vjp.is_some() && has_lifetimes(&signature.result) {
        let advice = "a function with a custom derivative cannot return a borrow; return an owned value";
        return Err(Error::new_spanned(&signature.result, advice));
    }
    if let (Some(vjp), None, true) = (&options.vjp, &options.jvp, options.has(Mode::Hessian)) {
        let advice = "`hessian` with a custom `vjp` needs a custom `jvp` too; add `jvp = ..`";
        return Err(Error::new_spanned(vjp, advice));
    }
    Ok(())
}

/// The argument, as the user's functions take it.
fn passed(parameter: &Parameter) -> TokenStream {
    let name = &parameter.name;
    match parameter.passing {
        _ if parameter.consumed_self.is_some() => quote!(::core::clone::Clone::clone(#name)),
        Passing::Unique => quote!(&mut *#name),
        _ => quote!(#name),
    }
}

/// The same, if it is used again: a rule is called once for each direction.
fn passed_again(parameter: &Parameter) -> TokenStream {
    let name = &parameter.name;
    if parameter.passing == Passing::Owned {
        quote!(::core::clone::Clone::clone(&#name))
    } else {
        passed(parameter)
    }
}

/// The same for a `vjp`, which is shown what a `&mut` held before the call.
fn as_kept(parameter: &Parameter) -> TokenStream {
    if parameter.passing == Passing::Unique { borrowed(parameter) } else { passed_again(parameter) }
}

impl Function<'_> {
    pub(super) fn custom(&self, derivative: Derivative, rule: &Expr) -> TokenStream {
        let runtime = &self.runtime;
        let unpack = self.unpack(derivative);
        let Variables { mode, along, result, .. } = Variables::default();
        let rest = match derivative {
            Derivative::Tangent => self.custom_tangent(rule),
            Derivative::Sweep => {
                let record = self.custom_record();
                let replay = self.custom_replay(rule);
                quote!(if #mode.records() { #record } else { #replay })
            }
            Derivative::SecondSweep => {
                let record = self.second_record();
                let replay = self.second_replay(rule);
                quote!(let #along = #runtime::One; if #mode.records() { #record } else { #replay })
            }
            Derivative::Fused | Derivative::SecondFused => {
                let sweeps = self.both_sweeps(Derivative::Sweep, TokenStream::new());
                quote!(#sweeps #runtime::Done(#result))
            }
        };
        quote!(use #runtime::prelude::*; #unpack #rest)
    }

    /// Statements that turn each loan of a tangent into a function from a direction to a user's tangent.
    fn full_tangents(&self) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { along, .. } = Variables::default();
        let filled = self.inputs().map(|parameter| {
            let read = tangent_from_loan(parameter);
            let tangent = parameter.shadow_name("tan");
            let value = borrowed(parameter);
            quote!(#read let #tangent = #runtime::directions_of(#along, #value, #runtime::copied(#tangent));)
        });
        filled.collect()
    }

    /// The value and its tangent, by the `jvp` rule, given a user's tangent for each parameter. The
    /// statements `outputs` follow the call.
    fn call_jvp(
        &self,
        rule: &Expr,
        passed: fn(&Parameter) -> TokenStream,
        direction: impl quote::ToTokens,
        outputs: TokenStream,
    ) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { result, .. } = Variables::default();
        let result_ty = &self.signature.result;
        let result_tan = local("result_tan__");
        let tangent_ty = self.types().tangent(result_ty);
        let arguments = self.parameters().iter().map(passed);
        let tangents = self.differentiated().map(|parameter| {
            let tangent = parameter.shadow_name("tan");
            match parameter.passing {
                _ if is_consumed(parameter) => quote!(#tangent),
                Passing::Unique => quote!(&mut #tangent),
                _ => quote!(&#tangent),
            }
        });
        let call = quote_spanned!(rule.span()=> #rule(#(#arguments,)* #(#tangents),*));
        let is_still = local("is_still__");
        let names = self.differentiated().map(|p| p.shadow_name("tan"));
        let may_skip = self.options.collective.is_none();
        quote!({
            let #is_still = #may_skip && !#runtime::has_vanished(#direction) #(&& #runtime::is_zero(&#names))*;
            let (#result, #result_tan): (#result_ty, #tangent_ty) = #call;
            #runtime::check_shape(&#result, &#result_tan, "tangent from the custom rule", "result");
            #outputs
            // Zero tangents give zero, even where the rule has multiplied them by an infinite slope.
            let #result_tan = if #is_still { #runtime::Filled::zeros(&#result) } else { #result_tan };
            (#result, #result_tan)
        })
    }

    fn custom_tangent(&self, rule: &Expr) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { along, .. } = Variables::default();
        let at = local("at__");
        let filled = self.full_tangents();
        let AroundRule { before, each, after_each, .. } = self.outputs_in_forward(&at);
        let call = self.call_jvp(rule, passed_again, &at, after_each);
        let names = self.inputs().map(|parameter| parameter.shadow_name("tan"));
        quote! {
            #filled #before
            #runtime::Done(#runtime::each_direction(#along, |#at| { #(let #names = #names(#at);)* #each #call }))
        }
    }

    /// Statements that unwrap the arguments, and keep a copy of each that the replay is not given.
    fn keep_arguments(&self) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { mode, tape, .. } = Variables::default();
        let keep = self.parameters().iter().zip(0_u32..).map(|(parameter, position)| {
            let name = &parameter.name;
            let copy = match parameter.passing {
                Passing::Owned => return quote!(#tape.stash(&#name);),
                Passing::Unique => return quote!(#tape.stash(&*#name);),
                _ if is_f64_slice(parameter) => {
                    quote!(#tape.push_snapshot(::core::option::Option::Some(#name)))
                }
                _ => quote!(#tape.stash(#name)),
            };
            quote!(if !#mode.is_passed_again(#position) { #copy; })
        });
        let names = self.parameters().iter().map(|parameter| &parameter.name);
        quote!(#(let #names = #runtime::held(#names); #keep)*)
    }

    /// Statements that bind the result and the arguments as they were kept.
    fn restore_arguments(&self) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { mode, tape, result, .. } = Variables::default();
        let restore = self.parameters().iter().enumerate().rev().map(|(position, parameter)| {
            let name = &parameter.name;
            let referent = &parameter.referent;
            let copy = parameter.shadow_name("copy__");
            let (pop, borrow) = match parameter.passing {
                Passing::Owned => return quote!(let #name: #referent = #tape.unstash();),
                Passing::Unique => {
                    return quote! {
                        let #copy = #tape.unstash::<<#referent as #runtime::std::borrow::ToOwned>::Owned>();
                        let #name: &#referent = ::core::borrow::Borrow::borrow(&#copy);
                    };
                }
                _ if is_f64_slice(parameter) => (quote!(#tape.pop_snapshot()), quote!(|#copy| &#copy[..])),
                _ => (
                    quote! {
                        ::core::option::Option::Some(
                            #tape.unstash::<<#referent as #runtime::std::borrow::ToOwned>::Owned>()
                        )
                    },
                    quote!(::core::borrow::Borrow::borrow),
                ),
            };
            let position = position as u32;
            quote! {
                let #copy = if #mode.is_passed_again(#position) { ::core::option::Option::None } else { #pop };
                let #name: &#referent = #runtime::held(#copy.as_ref().map(#borrow).or(#name));
            }
        });
        let result_ty = &self.signature.result;
        let outputs = self.restore_outputs();
        quote!(let #result: #result_ty = #tape.unstash(); #outputs #(#restore)*)
    }

    fn custom_record(&self) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { tape, result, .. } = Variables::default();
        let keep = self.keep_arguments();
        let arguments = self.parameters().iter().map(passed);
        let plain = self.options.collective.as_ref().map_or(self.plain_path(), |record| quote!(#record));
        let keeper = quote!(#runtime::key::<#runtime::ByParts>());
        let outputs = self.keep_outputs();
        quote! {
            #keep
            let #result = if #tape.runs_effects() { #plain(#(#arguments),*) } else { #tape.recall(#keeper) };
            #tape.note(#keeper, &#result);
            #outputs
            #tape.stash(&#result);
            #runtime::Done(::core::option::Option::Some(#result))
        }
    }

    fn custom_replay(&self, rule: &Expr) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { along, seed, result, .. } = Variables::default();
        let gradients = tuple(self.inputs().map(|parameter| parameter.shadow_name("grad")));
        let gradients_ty = self.gradients_type();

        let kept = self.parameters().iter().map(as_kept);
        let given_seed = (!self.signature.returns_unit()).then(|| quote!(#seed,));
        let at = local("at__");
        let AroundRule { before, each, arguments, seeded, .. } = self.outputs_in_reverse(&at);
        let call = quote_spanned!(rule.span()=> #rule(#(#kept,)* &#result, #given_seed #arguments));
        let restore = self.restore_arguments();
        let (lend, add) = self.add_gradients(Order::Adjoint, quote!(#at));
        let is_collective = self.options.collective.is_some();
        quote! {
            #restore #lend #before
            let #seed = #runtime::directions_of(#along, &#result, #seed);
            for #at in #runtime::positions(#along) {
                let #seed = #seed(#at);
                #each
                if #is_collective || #runtime::is_used(&#seed, #at) #seeded {
                    let #gradients: #gradients_ty = #call;
                    #add
                }
            }
            #runtime::Done(::core::option::Option::None)
        }
    }

    /// Statements that unwrap the loans of this order, and statements that add the gradients to them.
    fn add_gradients(&self, order: Order, direction: TokenStream) -> (TokenStream, TokenStream) {
        let runtime = &self.runtime;
        let Variables { along, .. } = Variables::default();
        let adder = if order == Order::Adjoint { quote!(add_gradient) } else { quote!(add_direction) };
        let statements = self.differentiated().map(|parameter| {
            let name = &parameter.name;
            let value = borrowed(parameter);
            let label = label(parameter);
            let shadow = parameter.shadow_name(order.suffix());
            let gradient = parameter.shadow_name("grad");
            let sized = parameter.slice_element().map(|_| quote!(.sized(#name.len())));
            let add = quote! {
                #runtime::check_shape(#value, &#gradient, "gradient from the custom rule", #label);
                if let ::core::option::Option::Some(#shadow) = #shadow.as_deref_mut() {
                    #runtime::#adder(#along, #shadow, #gradient, #direction);
                } else {
                    #runtime::Differentiable::__recycle(&mut { #gradient });
                }
            };
            (quote!(let mut #shadow = #shadow #sized.write();), add)
        });
        statements.unzip()
    }

    /// Keeps the tangents too.
    fn second_record(&self) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { along, tape, result, .. } = Variables::default();
        let keep = self.keep_arguments();
        let filled = self.full_tangents();
        let result_tan = local("result_tan__");
        let at = local("at__");
        let AroundRule { before, each, after_each, .. } = self.outputs_in_forward(&at);
        let call = self.options.jvp.as_ref().map(|rule| self.call_jvp(rule, passed, &at, after_each));
        let inputs: Vec<_> = self.inputs().map(|parameter| parameter.shadow_name("tan")).collect();
        let names = self.differentiated().map(|parameter| parameter.shadow_name("tan"));
        let outputs = self.keep_outputs();
        let (note_tangents, stash_tangents) = self.keep_tangents_of_outputs();
        let tangents = local("tangents__");
        let keeper = quote!(#runtime::key::<#runtime::ByParts>());
        let cloner = quote!(#runtime::key::<#runtime::ByClone>());
        quote! {
            #keep
            let #at = 0_usize;
            let (#(#inputs,)*) = { #filled (#(#inputs(#at),)*) };
            #before #each
            let #tangents = (#(::core::clone::Clone::clone(&#names),)*);
            let (#result, #result_tan) =
                if #tape.runs_effects() { #call } else { (#tape.recall(#keeper), #tape.recall(#cloner)) };
            #tape.note(#keeper, &#result);
            #tape.note(#cloner, &#result_tan);
            #outputs #note_tangents
            #tape.stash(&#result);
            #tape.stash(&#tangents);
            #tape.stash(&#result_tan);
            #stash_tangents
            #runtime::Done(
                ::core::option::Option::Some((#result, #runtime::into_shadow(#along, &[#result_tan])))
            )
        }
    }

    /// Runs the `vjp` rule in forward mode, by its own `#[autodiff]`.
    fn second_replay(&self, rule: &Expr) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { lanes, along, tape, seed, result, .. } = Variables::default();
        let [result_tan, seed_tan, found, found_tan, callee] =
            ["result_tan__", "seed_tan__", "found__", "found_tan__", "rule__"].map(local);
        let names: Vec<_> = self.differentiated().map(|parameter| parameter.shadow_name("tan")).collect();
        let types = self.differentiated().map(|parameter| self.types().owned_tangent(parameter));
        let restore = self.restore_arguments();
        let tangent_ty = self.types().tangent(&self.signature.result);
        let gradients = tuple(self.inputs().map(|parameter| parameter.shadow_name("grad")));
        let gradients_ty = self.gradients_type();
        let arguments = self.parameters().iter().map(as_kept);
        let InSecondOrder {
            unstash,
            take,
            seeded,
            arguments: of_outputs,
            loans: output_loans,
            tangents,
            values,
        } = self.outputs_in_second_order(&callee);
        let loans = self.parameters().iter().map(|parameter| {
            let tangent = parameter.shadow_name("tan");
            if parameter.is_differentiated() {
                quote!(::core::option::Option::Some(&#tangent))
            } else {
                quote!(#runtime::Absent)
            }
        });
        let has_seed = !self.signature.returns_unit();
        let (given_seed, seed_loan) = has_seed
            .then(|| (quote!(#seed,), quote!(#callee.lend(::core::option::Option::Some(&#seed_tan)),)))
            .unzip();
        let call = quote_spanned! {rule.span()=>
            let #callee = { use #runtime::fallback::*; { use #rule as __callee; __callee::__forward() } };
            #callee.differentiated_call(());
            let (#found, #found_tan): (#gradients_ty, _) = #callee.pair(#callee.jvp(
                #lanes, #along, (#(#arguments,)* &#result, #given_seed #of_outputs),
                (
                    #(#callee.lend(#loans),)* #callee.lend(::core::option::Option::Some(&#result_tan)),
                    #seed_loan #output_loans
                ),
            ));
        };
        let [(lend, add), (lend_tangents, add_tangents)] =
            [Order::Adjoint, Order::AdjointTangent].map(|order| self.add_gradients(order, quote!(0)));
        quote! {
            #unstash
            let #result_tan = #runtime::into_shadow(#along, &[#tape.unstash::<#tangent_ty>()]);
            let (#(#names,)*) = #tape.unstash::<(#(#types,)*)>();
            #(let #names = #runtime::into_shadow(#along, &[#names]);)*
            #restore #lend #lend_tangents #take
            let (#seed, #seed_tan) = #seed;
            let [#seed] = #runtime::tangents_of(#along, &#result, #seed);
            if #runtime::is_used(&#seed, 0) || !#runtime::Shadow::is_zero_shadow(&#seed_tan) #seeded {
                #call
                let [#gradients] = #runtime::tangents_of(#along, &#found, #found_tan);
                #tangents #add_tangents
                let #gradients = #found;
                #values #add
            }
            #runtime::Done(::core::option::Option::None)
        }
    }
}
