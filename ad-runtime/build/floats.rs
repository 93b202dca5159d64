//! Turns the table of partials into the rules for floats.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use pullback_rules::operations::Predicate;
use pullback_rules::partials::{FloatFn, Singularity, Steepness};
use quote::{ToTokens, format_ident, quote};
use syn::Expr;

/// The trait `Math`, and its impls.
pub fn math() -> Vec<TokenStream> {
    let mut declarations = Vec::new();
    let mut definitions = Vec::new();
    let mut add = |signature: TokenStream, body: TokenStream| {
        declarations.push(quote!(#signature;));
        definitions.push(quote!(#[inline(always)] #signature { #body }));
    };
    for Names { name, math, operands, function } in all() {
        let rest = &operands[1..];
        let types = &types(function, quote!(Self))[1..];
        add(quote!(fn #math(self, #(#rest: #types),*) -> Self), quote!(Self::#name(self, #(#rest),*)));
    }
    for predicate in Predicate::ALL {
        let name = format_ident!("{}", predicate.name());
        let math = format_ident!("__{name}");
        add(quote!(fn #math(self) -> bool), quote!(self.#name()));
    }
    vec![
        quote!(pub trait Math: Copy { #(#declarations)* }),
        quote!(impl Math for f32 { #(#definitions)* }),
        quote!(impl Math for f64 { #(#definitions)* }),
    ]
}

/// A type for each row, which has the trait of its operands.
pub fn table() -> Vec<TokenStream> {
    all().map(row).collect()
}

/// Each operation on numbers with tangents.
pub fn jets() -> Vec<TokenStream> {
    all().map(jet_method).collect()
}

/// The rule of each method, under the method's name.
pub fn methods() -> Vec<TokenStream> {
    let alias = |Names { name, function, .. }| {
        let rule = format_ident!("{}Rule", operand_trait(function));
        quote!(pub type #name<T> = super::#rule<crate::rules::table::#name, T>;)
    };
    all().filter(|names| !names.function.is_operator()).map(alias).collect()
}

/// A function, and what it and its operands are called.
struct Names {
    function: FloatFn,
    name: Ident,
    /// Its method in `Math`.
    math: Ident,
    operands: Vec<Ident>,
}

fn all() -> impl Iterator<Item = Names> {
    FloatFn::ALL.iter().map(|&function| Names {
        function,
        name: format_ident!("{}", function.name()),
        math: format_ident!("__{}", function.name()),
        operands: function.operands().iter().map(|operand| format_ident!("{}", operand.name)).collect(),
    })
}

/// The type of each operand, where a float is a `float`.
fn types(function: FloatFn, float: TokenStream) -> Vec<TokenStream> {
    let operands = function.operands().iter();
    operands.map(|operand| if operand.is_integer { quote!(i32) } else { float.clone() }).collect()
}

/// The trait in `rules/methods.rs` for functions with these operands.
fn operand_trait(function: FloatFn) -> Ident {
    let name = match function.operands() {
        [_] => "Unary",
        [_, second] if second.is_integer => "Power",
        [_, _] => "Binary",
        [_, _, _] => "Ternary",
        _ => unreachable!("`rules/methods.rs` has no trait for the operands of `{}`", function.name()),
    };
    format_ident!("{name}")
}

fn row(Names { function, name, math, operands }: Names) -> TokenStream {
    let operand_trait = operand_trait(function);
    let count = operands.len();
    let types = types(function, quote!(T));
    let positions: Vec<_> = (0..count).filter(|&at| !function.operands()[at].is_integer).collect();
    let floats: Vec<_> = positions.iter().map(|&at| &operands[at]).collect();
    let written: Vec<_> = function.written_partials().iter().map(|text| parsed(text)).collect();
    let on_jets = written.iter().map(|partial| on_jets(partial.to_token_stream()));

    let stepped = (0..count).find(|&at| second_step(&written[at]).is_some());
    let last_step = written.iter().find_map(second_step).map_or(quote!(1.0), Expr::to_token_stream);
    let partials = quote!(Partials { factors: [#(#written),*], last_step: #last_step });
    let fixed = optional(function.is_linear().then_some(&partials));
    let stepped = optional(stepped);
    let steep = optional((0..count).find_map(|at| {
        let is_root = function.steepness(at)? == Steepness::Root || function == FloatFn::Powf;
        Some(quote!(Steep { operand: #at, is_root: #is_root }))
    }));
    // These have an infinite slope at a finite value, which a slope of zero elsewhere must not cancel.
    let is_high_root = match function {
        FloatFn::Cbrt => quote!(true),
        FloatFn::Powf => quote!((0.0..0.5).contains(&p)),
        _ => quote!(false),
    };
    let selects = function.selects();
    let is_product = function == FloatFn::Mul;
    let has_kink = function.kink().is_some();
    let beside = match function.singularity() {
        Some(Singularity::Kink(condition) | Singularity::Cone(condition)) => {
            let condition = parsed(condition);
            quote! {{
                #(let #floats = #floats.real_into();)*
                let y = y.real_into();
                if #condition {
                    let [#(#operands),*] = tangents;
                    Self::at(#(#operands,)* Math::#math(#(#operands),*))
                } else {
                    first
                }
            }}
        }
        Some(Singularity::Piecewise | Singularity::Steep(..)) | None => quote!(first),
    };
    quote! {
        pub enum #name {}

        impl #operand_trait for #name {
            const ROW: Row<#count> = Row {
                fixed: #fixed,
                stepped: #stepped,
                steep: #steep,
                selects: #selects,
                is_product: #is_product,
                has_kink: #has_kink,
            };

            #[inline(always)]
            fn value<T: Real>(#(#operands: #types),*) -> T {
                Math::#math(#(#operands),*)
            }

            #[inline(always)]
            fn at<T: Real>(#(#operands: #types,)* y: T) -> Partials<#count> {
                const AGAIN: bool = false;
                use on_floats::{real, steps};
                #(let #floats = #floats.real_into();)*
                let y = y.real_into();
                #partials.without_infinity(#is_high_root)
            }

            #[inline(always)]
            fn curvature<T: Real>(
                #(#operands: #types,)* y: T, tangents: [Option<&T>; #count],
            ) -> (Curvature<#count>, T) {
                const AGAIN: bool = true;
                use on_jets::{real, steps};
                let tangents = or_zeros(tangents);
                let first = Self::at(#(#operands,)* y);
                Curvature::new(Self::ROW, first, #beside, tangents, |y_tan| {
                    #(let #floats = Jet(#floats.real_into(), tangents[#positions]);)*
                    let y = Jet(y.real_into(), y_tan);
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
fn second_step(partial: &Expr) -> Option<&Expr> {
    match partial {
        Expr::Unary(negation) => second_step(&negation.expr),
        Expr::Call(steps) => steps.args.get(1),
        _ => None,
    }
}

/// `partial`, with each float literal as a `Jet`.
fn on_jets(partial: TokenStream) -> TokenStream {
    let convert = |token| match token {
        TokenTree::Literal(literal) if let syn::Lit::Float(_) = syn::Lit::new(literal.clone()) => {
            quote!(Jet(#literal, 0.0))
        }
        TokenTree::Group(group) => Group::new(group.delimiter(), on_jets(group.stream())).into_token_stream(),
        other => other.into_token_stream(),
    };
    partial.into_iter().map(convert).collect()
}

fn jet_method(Names { function, name, math, operands }: Names) -> TokenStream {
    let mut values = Vec::new();
    let mut tangents = Vec::new();
    for (name, operand) in operands.iter().zip(function.operands()) {
        values.push(if operand.is_integer { quote!(#name) } else { quote!(#name.0) });
        tangents.push(if operand.is_integer { quote!(0.0) } else { quote!(#name.1) });
    }
    let (first, rest) = operands.split_first().expect("a function has an operand");
    let types = &types(function, quote!(Self))[1..];
    let signature = quote!(fn #name(self, #(#rest: #types),*) -> Self);
    let body = quote! {
        let #first = self;
        let y = Math::#math(#(#values),*);
        Self(y, #name::at(#(#values,)* y).tangent(#name::ROW, [#(#tangents),*]))
    };
    if function.is_operator() {
        let operator = format_ident!("{}", format!("{function:?}"));
        quote!(impl std::ops::#operator for Jet { type Output = Self; #[inline] #signature { #body } })
    } else {
        quote!(impl Jet { #[inline] #signature { #body } })
    }
}
