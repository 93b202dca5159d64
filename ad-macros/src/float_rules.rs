//! Turns the compiler's table of partials into the runtime's rules for floats.

use proc_macro2::{Ident, TokenStream};
use pullback_ir::rules::{PREDICATES, RULES, Rule};
use quote::{format_ident, quote};

/// Expands inside the runtime's `rules` module, whose names it uses.
pub fn expand() -> TokenStream {
    let (declarations, definitions): (Vec<_>, Vec<_>) =
        RULES.iter().map(math_method).chain(PREDICATES.into_iter().map(predicate)).unzip();
    let rows = RULES.iter().map(row);
    let methods = RULES.iter().filter(|rule| !rule.is_operator()).map(method_rule);
    quote! {
        /// The operations of `f32` and `f64`, under names that no other trait has.
        pub trait Math: Copy { #(#declarations)* }
        impl Math for f32 { #(#definitions)* }
        impl Math for f64 { #(#definitions)* }

        /// Partials are worked out in `f64`, which holds every `f32` exactly.
        #[allow(unused_variables, clippy::approx_constant)]
        mod table { #(#rows)* }

        /// The rule of each float method.
        pub mod float {
            use super::*;
            #(#methods)*
        }
    }
}

fn operands(rule: &Rule) -> Vec<Ident> {
    rule.operands.iter().map(|operand| format_ident!("{operand}")).collect()
}

/// The type of each operand, where a float is a `float`.
fn types(rule: &Rule, float: TokenStream) -> Vec<TokenStream> {
    let type_at = |at| if rule.takes_integer(at) { quote!(i32) } else { float.clone() };
    (0..rule.operands.len()).map(type_at).collect()
}

fn math_method(rule: &Rule) -> (TokenStream, TokenStream) {
    let (name, math) = (rule.ident(), format_ident!("__{}", rule.name));
    let (rest, types) = (&operands(rule)[1..], &types(rule, quote!(Self))[1..]);
    let signature = quote!(fn #math(self, #(#rest: #types),*) -> Self);
    let import = rule.is_operator().then(|| {
        quote!(
            use std::ops::*;
        )
    });
    (quote!(#signature;), quote!(#[inline(always)] #signature { #import Self::#name(self, #(#rest),*) }))
}

fn predicate(name: &str) -> (TokenStream, TokenStream) {
    let (name, math) = (format_ident!("{name}"), format_ident!("__{name}"));
    (quote!(fn #math(self) -> bool;), quote!(#[inline(always)] fn #math(self) -> bool { self.#name() }))
}

fn row(rule: &Rule) -> TokenStream {
    let (name, operands, types) = (rule.ident(), operands(rule), types(rule, quote!(T)));
    let count = operands.len();
    let floats = operands.iter().enumerate().filter(|&(at, _)| !rule.takes_integer(at)).map(|(_, name)| name);
    let partials = (0..count).map(|at| rule.partial(at));
    let partials = quote!(Partials([#(#partials),*]));
    let fixed = if rule.is_linear() { quote!(Some(#partials)) } else { quote!(None) };
    quote! {
        pub mod #name {
            use super::super::{Partials, Real};

            /// The partials, if they are the same everywhere and so need no tape.
            pub const FIXED: Option<Partials<#count>> = #fixed;

            #[inline(always)]
            pub fn at<T: Real>(#(#operands: #types,)* y: T) -> Partials<#count> {
                #(let #floats = #floats.real_into();)*
                let (y, real) = (y.real_into(), <f64 as From<i32>>::from);
                #partials
            }
        }
    }
}

fn method_rule(rule: &Rule) -> TokenStream {
    let (name, math, operands) = (rule.ident(), format_ident!("__{}", rule.name), operands(rule));
    let (first, rest) = (&operands[0], &operands[1..]);
    let kinds =
        (1..operands.len()).map(|at| if rule.takes_integer(at) { quote!(integer) } else { quote!(real) });
    quote!(method_rule!(#name, #math, #first #(, #rest: #kinds)*);)
}
