//! The runtime's types for the built-in distributions, from the table that models expand in place.

use crate::model::families::{Domain, FAMILIES, Family, Variate, instantiate, variable};
use proc_macro2::TokenStream;
use pullback_ir::syntax::mentions;
use quote::{format_ident, quote};
use syn::parse_quote;

pub fn expand() -> TokenStream {
    FAMILIES.iter().map(family).collect()
}

fn example(family: &Family) -> String {
    let argument = |&(_, domain): &(_, Domain)| match domain {
        Domain::Finite | Domain::Extended => "0.5",
        Domain::Positive | Domain::NonNegative | Domain::AboveLow => "2.0",
        Domain::Probability => "0.3",
        Domain::Count => "10",
        Domain::Vector => "&[0.4, 0.6]",
        Domain::Matrix => "&[vec![2.0, 0.0], vec![0.0, 1.0]]",
    };
    let name = family.name;
    let arguments = family.parameters.iter().map(argument).collect::<Vec<_>>().join(", ");
    [
        "",
        " ```",
        " # use pullback::{prob::*, rand::{SeedableRng, rngs::StdRng}};",
        &format!(" let distribution = {name}::new({arguments});"),
        " let x = distribution.draw(&mut StdRng::seed_from_u64(1)).unwrap();",
        " assert!(distribution.log_density(&x).is_finite());",
        " ```",
    ]
    .join("\n")
}

/// The method `__by_gaps`, if the family needs its own. `unpack` and `read` bind the parameters and the
/// value.
fn by_gaps(
    family: &Family,
    names: &[&str],
    unpack: &[TokenStream],
    read: &TokenStream,
) -> Option<TokenStream> {
    let code = |formula: &syn::Expr| instantiate(formula, names, &parse_quote!(crate::__runtime::prob));
    let density = code(&family.by_gaps(&parse_quote!(from), &parse_quote!(to))?);
    let constants = family.terms().filter(|term| !mentions(term, |name| name == "x")).map(|term| code(&term));
    let [below, above] = ["below", "above"].map(variable);
    let gaps = match family.variate {
        Variate::Vector => quote!(let #below: &[f64] = below;),
        _ => quote!(let #below: f64 = *below; let #above: f64 = *above;),
    };
    Some(quote! {
        #[inline]
        #[allow(unused_variables)]
        fn __by_gaps(
            &self, x: &Self::Value, below: &Self::Value, above: &Self::Value, from: f64, to: f64
        ) -> f64 {
            #(#unpack)*
            #read
            #gaps
            let score: f64 = #density;
            score #(+ (#constants))*
        }
    })
}

fn family(family: &Family) -> TokenStream {
    let name = format_ident!("{}", family.name);
    let doc = family.doc;
    let x = variable("x");
    let names: Vec<_> = family.parameters.iter().map(|(name, _)| *name).collect();
    let code = |formula: &syn::Expr| instantiate(formula, &names, &parse_quote!(crate::__runtime::prob));

    let mut fields = vec![];
    let mut inputs = vec![];
    let mut stored = vec![];
    let mut unpack = vec![];
    let mut checks = vec![];
    let mut conditions: Vec<_> = family.support().map(|holds| code(&holds)).collect();
    for (&(label, domain), at) in family.parameters.iter().zip((0..).map(syn::Index::from)) {
        let field = format_ident!("{label}");
        let local = variable(label);
        let ty = domain.ty();
        let (owned, copy, read) = match domain {
            Domain::Vector => (quote!(Vec<f64>), quote!(#field.to_vec()), quote!(&self.parameters.#at)),
            Domain::Matrix => (quote!(Vec<f64>), quote!(by_rows(#field)), quote!(&self.parameters.#at)),
            _ => (ty.clone(), quote!(#field), quote!(self.parameters.#at)),
        };
        fields.push(owned);
        inputs.push(if domain == Domain::Matrix { quote!(#field: &[Vec<f64>]) } else { quote!(#field: #ty) });
        stored.push(copy);
        unpack.push(quote!(let #local: #ty = #read;));
        if let Some((holds, words)) = domain.condition(label) {
            let holds = code(&holds);
            let family = family.name;
            checks.push(quote!(require(#holds, #family, #label, #words, #local)?;));
            conditions.push(holds);
        }
    }

    let value = family.variate.ty();
    let terms = family.terms().map(|term| code(&term));
    let read = match family.variate {
        Variate::Real => quote!(let #x: f64 = *x;),
        Variate::Count | Variate::Flag => quote!(let #x: f64 = *x as i64 as f64;),
        Variate::Vector => quote!(let #x: &[f64] = x;),
    };
    let [low, high] = family.ends().map(|end| end.as_ref().map(code));
    let bounds = (low.is_some() || high.is_some()).then(|| {
        let low = low.unwrap_or(quote!(f64::NEG_INFINITY));
        let high = high.unwrap_or(quote!(f64::INFINITY));
        quote!(fn bounds(&self) -> (f64, f64) { #(#unpack)* (#low, #high) })
    });
    let by_gaps = by_gaps(family, &names, &unpack, &read);
    let takes_gaps = by_gaps.is_some();
    let title = family.name;
    let shown = family.parameters.iter().zip((0..).map(syn::Index::from)).map(|((_, domain), at)| {
        if *domain == Domain::Matrix {
            quote!(Rows(&self.parameters.#at))
        } else {
            quote!(self.parameters.#at)
        }
    });
    let is_scalar = !family.parameters.iter().any(|(_, domain)| *domain == Domain::Vector);
    let copy = is_scalar.then(|| quote!(Copy,));
    let check = is_scalar.then(|| {
        quote! {
            #[allow(clippy::manual_range_contains)]
            impl #name {
                fn check_parameters(&self) -> Result<(), String> { #(#unpack)* #(#checks)* Ok(()) }
            }
        }
    });
    let example = example(family);
    quote! {
        #(#[doc = #doc])*
        #[doc = #example]
        #[derive(Clone, #copy PartialEq)]
        pub struct #name { pub(super) parameters: (#(#fields,)*) }

        differentiable!(#name: (#(#fields,)*));

        impl #name {
            #[allow(dead_code, reason = "some families over vectors never ask")]
            const TAKES_GAPS: bool = #takes_gaps;
        }

        impl std::fmt::Debug for #name {
            #[inline]
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(#title) #(.field(#names, &#shown))* .finish()
            }
        }

        #[crate::attribute::autodiff(crate = crate, __only(), reverse)]
        impl #name {
            /// The parameters are checked where the distribution is used.
            #[inline]
            pub fn new(#(#inputs),*) -> Self { Self { parameters: (#(#stored,)*) } }
        }

        #[crate::attribute::autodiff(crate = crate, __only(), reverse)]
        #[allow(clippy::approx_constant, clippy::manual_range_contains)]
        impl Density for #name {
            type Value = #value;

            #[inline]
            fn log_density(&self, x: &Self::Value) -> f64 {
                #(#unpack)*
                #read
                let score: f64 = if true #(& (#conditions))* { #((#terms))+* } else { f64::NEG_INFINITY };
                if score.is_nan() { f64::NEG_INFINITY } else { score }
            }

            #bounds

            #by_gaps
        }

        #check
    }
}
