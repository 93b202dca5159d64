//! Bodies that call the user's own `vjp` and `jvp`.

use super::bodies::{Variables, tangent_from_loan};
use super::entry::tuple;
use super::types::is_f64_slice;
use super::{Function, is_callback, is_consumed, label, local};
use crate::options::Options;
use crate::rewrite::has_lifetimes;
use proc_macro2::TokenStream;
use pullback_ir::Derivative;
use pullback_ir::ir::Passing;
use pullback_ir::signature::{Parameter, Signature};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr};

/// Refuses the signatures for which a custom rule has no form.
pub fn validate(options: &Options, signature: &Signature) -> syn::Result<()> {
    if options.vjp.is_none() && options.jvp.is_none() {
        return Ok(());
    }
    if let Some(parameter) =
        signature.parameters.iter().find(|p| p.passing == Passing::Unique || is_callback(p))
    {
        let advice = "a function with a custom derivative cannot take a `&mut` or a closure; \
                      pass values, and return what it would write";
        return Err(Error::new_spanned(&parameter.referent, advice));
    }
    if options.vjp.is_some() && has_lifetimes(&signature.result) {
        let advice = "a function with a custom derivative cannot return a borrow; return an owned value";
        return Err(Error::new_spanned(&signature.result, advice));
    }
    Ok(())
}

/// The argument, as the user's functions take it.
fn passed(parameter: &Parameter) -> TokenStream {
    let name = &parameter.name;
    if parameter.consumed_self.is_some() { quote!(::core::clone::Clone::clone(#name)) } else { quote!(#name) }
}

impl Function<'_> {
    pub(super) fn custom(&self, derivative: Derivative, rule: &Expr) -> TokenStream {
        let (runtime, unpack) = (&self.runtime, self.unpack(derivative));
        let rest = match derivative {
            Derivative::Tangent => self.custom_tangent(rule),
            Derivative::Sweep => {
                let (Variables { mode, .. }, record, replay) =
                    (Variables::default(), self.custom_record(), self.custom_replay(rule));
                quote!(if #mode.records() { #record } else { #replay })
            }
            Derivative::Fused => {
                let Variables { result, .. } = Variables::default();
                let sweeps = self.both_sweeps(TokenStream::new());
                quote!(#sweeps #runtime::Done(#result))
            }
        };
        quote!(#unpack #rest)
    }

    fn custom_tangent(&self, rule: &Expr) -> TokenStream {
        let (runtime, Variables { result, .. }) = (&self.runtime, Variables::default());
        let (result_ty, result_tan) = (&self.signature.result, local("result_tan__"));
        let tangent_ty = self.types().tangent(result_ty);
        let filled = self.differentiated().map(|parameter| {
            let (read, tangent) = (tangent_from_loan(parameter), parameter.shadow_name("tan"));
            let value = super::entry::borrowed(parameter);
            quote!(#read let #tangent = #runtime::full_tangent(#value, #tangent);)
        });
        let arguments = self.parameters().iter().map(passed);
        let tangents = self.differentiated().map(|parameter| {
            let tangent = parameter.shadow_name("tan");
            if is_consumed(parameter) { quote!(#tangent) } else { quote!(&#tangent) }
        });
        let call = quote_spanned!(rule.span()=> #rule(#(#arguments,)* #(#tangents),*));
        let (is_still, names) = (local("is_still__"), self.differentiated().map(|p| p.shadow_name("tan")));
        quote! {
            #(#filled)*
            let #is_still = true #(&& #runtime::is_zero(&#names))*;
            let (#result, #result_tan): (#result_ty, #tangent_ty) = #call;
            #runtime::check_shape(&#result, &#result_tan, "tangent from the custom rule", "result");
            // Zero tangents give zero, even where the rule has multiplied them by an infinite slope.
            let #result_tan = if #is_still { #runtime::Filled::zeros(&#result) } else { #result_tan };
            #runtime::Done((#result, #runtime::into_shadow(#result_tan)))
        }
    }

    /// Keeps the result, and a copy of each argument that will not come again.
    fn custom_record(&self) -> TokenStream {
        let (runtime, Variables { mode, tape, result, .. }) = (&self.runtime, Variables::default());
        let keep = self.parameters().iter().zip(0_u32..).map(|(parameter, position)| {
            let name = &parameter.name;
            let copy = match parameter.passing {
                Passing::Owned => return quote!(#tape.stash(&#name);),
                _ if is_f64_slice(parameter) => {
                    quote!(#tape.push_snapshot(::core::option::Option::Some(#name)))
                }
                _ => quote!(#tape.stash(#name)),
            };
            quote!(if !#mode.comes_again(#position) { #copy; })
        });
        let names = self.parameters().iter().map(|parameter| &parameter.name);
        let (plain, arguments) = (self.plain_path(), self.parameters().iter().map(passed));
        quote! {
            #(let #names = #runtime::held(#names); #keep)*
            let #result = #plain(#(#arguments),*);
            #tape.stash(&#result);
            #runtime::Done(::core::option::Option::Some(#result))
        }
    }

    fn custom_replay(&self, rule: &Expr) -> TokenStream {
        let (runtime, Variables { mode, tape, seed, result, .. }) = (&self.runtime, Variables::default());
        let (mut restore, mut recycle) = (Vec::new(), Vec::new());
        for (parameter, position) in self.parameters().iter().zip(0_u32..) {
            let (name, referent, copy) =
                (&parameter.name, &parameter.referent, parameter.shadow_name("copy__"));
            if parameter.passing == Passing::Owned {
                restore.push(quote!(let #name: #referent = #tape.unstash();));
                continue;
            }
            let pop = if is_f64_slice(parameter) {
                recycle.push(quote!(#copy.map(|#copy| #tape.recycle(#copy));));
                quote!(#tape.pop_snapshot())
            } else {
                quote!(::core::option::Option::Some(#tape.unstash::<<#referent as ::std::borrow::ToOwned>::Owned>()))
            };
            restore.push(quote! {
                let #copy = if #mode.comes_again(#position) { ::core::option::Option::None } else { #pop };
                let #name: &#referent = #runtime::held(#copy.as_ref().map(::core::borrow::Borrow::borrow).or(#name));
            });
        }
        let (restore, result_ty) = (restore.iter().rev(), &self.signature.result);
        let gradients = tuple(self.differentiated().map(|parameter| parameter.shadow_name("grad")));
        let (gradients_ty, arguments) = (self.gradients_type(), self.parameters().iter().map(passed));
        let given_seed = (!self.signature.returns_unit()).then_some(&seed);
        let call = quote_spanned!(rule.span()=> #rule(#(#arguments,)* &#result, #given_seed));
        let add = self.differentiated().map(|parameter| self.add_gradient(parameter));
        quote! {
            let #result: #result_ty = #tape.unstash();
            #(#restore)*
            // A result that was not used contributes nothing, even where its slope is infinite.
            if !#runtime::is_zero(&#seed) {
                let #seed = #runtime::reshaped(#runtime::Filled::zeros(&#result), #seed);
                let #gradients: #gradients_ty = #call;
                #(#add)*
            }
            #(#recycle)*
            #runtime::Done(::core::option::Option::None)
        }
    }

    fn add_gradient(&self, parameter: &Parameter) -> TokenStream {
        let (runtime, name, label) = (&self.runtime, &parameter.name, label(parameter));
        let (adjoint, gradient) = (parameter.shadow_name("adj"), parameter.shadow_name("grad"));
        // The rule has consumed an argument that is passed by value.
        let check = (parameter.passing == Passing::Shared).then(
            || quote!(#runtime::check_shape(#name, &#gradient, "gradient from the custom rule", #label);),
        );
        let sized = parameter.slice_element().map(|_| quote!(.sized(#name.len())));
        quote! {
            #check
            if let ::core::option::Option::Some(#adjoint) = #adjoint #sized.write() {
                #runtime::add(#adjoint, #runtime::into_shadow(#gradient));
            }
        }
    }
}
