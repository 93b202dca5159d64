//! Turns the compiler's table of partials into the runtime's rules for floats.

use proc_macro2::{Ident, TokenStream};
use pullback_ir::ir::{FloatFn, Predicate, Steepness};
use pullback_ir::library::partials::Singularity;
use quote::{ToTokens, format_ident, quote};
use syn::Expr;
use syn::visit_mut::VisitMut;

/// Expands inside the runtime's `rules` module, whose names it uses.
pub fn expand() -> TokenStream {
    let (declarations, definitions): (Vec<_>, Vec<_>) = FloatFn::ALL
        .iter()
        .copied()
        .map(math_method)
        .chain(Predicate::ALL.iter().map(|test| predicate(test.name())))
        .unzip();
    let (rows, jets) = (FloatFn::ALL.iter().copied().map(row), FloatFn::ALL.iter().copied().map(jet_method));
    let methods = FloatFn::ALL.iter().copied().filter(|rule| !rule.is_operator()).map(method_rule);
    quote! {
        /// The operations of `f32` and `f64`, under names that no other trait has.
        pub trait Math: Copy { #(#declarations)* }
        impl Math for f32 { #(#definitions)* }
        impl Math for f64 { #(#definitions)* }

        /// Partials are worked out in `f64`, which holds every `f32` exactly.
        #[allow(unused, clippy::approx_constant)]
        pub(crate) mod table { #(#rows)* }

        #(#jets)*

        /// The rule of each float method.
        pub mod float {
            use super::*;
            #(#methods)*
        }
    }
}

fn operands(rule: FloatFn) -> Vec<Ident> {
    rule.operands().iter().map(|operand| format_ident!("{}", operand.name)).collect()
}

/// The type of each operand, where a float is a `float`.
fn types(rule: FloatFn, float: TokenStream) -> Vec<TokenStream> {
    let type_at = |at: usize| if rule.operands()[at].is_integer { quote!(i32) } else { float.clone() };
    (0..rule.operands().len()).map(type_at).collect()
}

fn math_method(rule: FloatFn) -> (TokenStream, TokenStream) {
    let (name, math) = (format_ident!("{}", rule.name()), format_ident!("__{}", rule.name()));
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

fn row(rule: FloatFn) -> TokenStream {
    let (name, operands, types) = (format_ident!("{}", rule.name()), operands(rule), types(rule, quote!(T)));
    let count = operands.len();
    let (positions, floats): (Vec<_>, Vec<_>) =
        operands.iter().enumerate().filter(|&(at, _)| !rule.operands()[at].is_integer).unzip();
    let on_jets = (0..count).map(|at| on_jets(parsed(rule.written_partials()[at])));
    let stepped = (0..count).find_map(|at| Some((at, second_step(&parsed(rule.written_partials()[at]))?)));
    let last_step = stepped.as_ref().map_or(quote!(1.0), |(_, step)| quote!(#step));
    let partials = (0..count).map(|at| parsed(rule.written_partials()[at]));
    let partials = quote!(Partials { factors: [#(#partials),*], last_step: #last_step });
    let fixed = optional(rule.is_linear().then_some(&partials));
    let stepped = optional(stepped.map(|(at, _)| at));
    let steep = optional((0..count).find_map(|at| {
        let is_root = rule.steepness(at)? == Steepness::Root || rule == FloatFn::Powf;
        Some(quote!(Steep { operand: #at, is_root: #is_root }))
    }));
    // These have an infinite slope at a finite value, which a slope of zero elsewhere must not cancel.
    let is_high_root = match rule {
        FloatFn::Cbrt => quote!(true),
        FloatFn::Powf => quote!((0.0..0.5).contains(&p)),
        _ => quote!(false),
    };
    let (selects, is_product, has_kink) = (rule.selects(), rule == FloatFn::Mul, rule.kink().is_some());
    let kink = match rule.singularity() {
        Some(Singularity::Kink(condition) | Singularity::Cone(condition)) => Some(parsed(condition)),
        _ => None,
    };
    let beside = kink.map(|condition| {
        let math = format_ident!("__{}", rule.name());
        quote! {
            #(let #floats = #floats.real_into();)*
            let y = y.real_into();
            if #condition {
                let [#(#operands),*] = tangents;
                beside = at(#(#operands,)* Math::#math(#(#operands),*));
            }
        }
    });
    quote! {
        pub mod #name {
            use super::super::{Curvature, Jet, Math, Partials, Real, Row, Steep};

            pub const ROW: Row<#count> = Row {
                fixed: #fixed,
                stepped: #stepped,
                steep: #steep,
                selects: #selects,
                is_product: #is_product,
                has_kink: #has_kink,
            };

            #[inline(always)]
            pub fn at<T: Real>(#(#operands: #types,)* y: T) -> Partials<#count> {
                #(let #floats = #floats.real_into();)*
                let (y, real) = (y.real_into(), <f64 as From<i32>>::from);
                const AGAIN: bool = false;
                let steps = |first: f64, _: f64| first;
                #partials.without_infinity(#is_high_root)
            }

            /// Also gives the tangent of `y`.
            #[inline(always)]
            pub fn curvature<T: Real>(
                #(#operands: #types,)* y: T, tangents: [Option<&T>; #count],
            ) -> (Curvature<#count>, T) {
                let tangents = tangents.map(|tangent| tangent.map_or(0.0, |tangent| tangent.real_into()));
                let first = at(#(#operands,)* y);
                let mut beside = first;
                { #beside }
                Curvature::new(ROW, first, beside, tangents, |y_tan| {
                    const AGAIN: bool = true;
                    let steps = |first: Jet, second: Jet| first * second;
                    #(let #floats = Jet(#floats.real_into(), tangents[#positions]);)*
                    let (y, real) = (Jet(y.real_into(), y_tan), |n: i32| Jet(n.into(), 0.0));
                    [#(#on_jets),*]
                })
            }
        }
    }
}

fn parsed(text: &str) -> Expr {
    syn::parse_str(text).expect("the table's macro has parsed it as an expression")
}

fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

/// The second factor of a partial that is taken in steps.
fn second_step(partial: &Expr) -> Option<Expr> {
    match partial {
        Expr::Unary(negation) => second_step(&negation.expr),
        Expr::Call(steps) => steps.args.get(1).cloned(),
        _ => None,
    }
}

/// `partial`, with each float literal as a `Jet`.
fn on_jets(mut partial: Expr) -> Expr {
    struct Literals;

    impl VisitMut for Literals {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            match expr {
                Expr::Lit(syn::ExprLit { lit: syn::Lit::Float(_), .. }) => {
                    *expr = syn::parse_quote!(Jet(#expr, 0.0))
                }
                _ => syn::visit_mut::visit_expr_mut(self, expr),
            }
        }
    }

    Literals.visit_expr_mut(&mut partial);
    partial
}

/// The operation on numbers with tangents.
fn jet_method(rule: FloatFn) -> TokenStream {
    let (name, math, operands) =
        (format_ident!("{}", rule.name()), format_ident!("__{}", rule.name()), operands(rule));
    let (first, rest, types) = (&operands[0], &operands[1..], &types(rule, quote!(Self))[1..]);
    let part = |(at, name): (usize, &Ident)| match rule.operands()[at].is_integer {
        true => (quote!(#name), quote!(0.0)),
        false => (quote!(#name.0), quote!(#name.1)),
    };
    let (values, tangents): (Vec<_>, Vec<_>) = operands.iter().enumerate().map(part).unzip();
    let function = quote! {
        fn #name(self, #(#rest: #types),*) -> Self {
            let #first = self;
            let y = Math::#math(#(#values),*);
            Self(y, table::#name::at(#(#values,)* y).tangent(table::#name::ROW, [#(#tangents),*]))
        }
    };
    if !rule.is_operator() {
        return quote!(#[allow(dead_code, clippy::wrong_self_convention)] impl Jet { #[inline] #function });
    }
    let operator = format_ident!("{}{}", rule.name()[..1].to_uppercase(), &rule.name()[1..]);
    quote!(impl std::ops::#operator for Jet { type Output = Self; #[inline] #function })
}

fn method_rule(rule: FloatFn) -> TokenStream {
    let (name, math, operands) =
        (format_ident!("{}", rule.name()), format_ident!("__{}", rule.name()), operands(rule));
    let (first, rest) = (&operands[0], &operands[1..]);
    let kinds = (1..operands.len())
        .map(|at| if rule.operands()[at].is_integer { quote!(integer) } else { quote!(real) });
    quote!(method_rule!(#name, #math, #first #(, #rest: #kinds)*);)
}
