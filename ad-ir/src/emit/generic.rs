//! The rules of operators, conversions and methods of floats, as far as a function's bounds decide them.
//!
//! See Note [Operators in generic code] in the runtime.

use super::{Emitter, code};
use crate::ir::{Conversion, FloatFn};
use crate::syntax::{NumericTrait, single_name};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::Type;

impl Emitter<'_> {
    pub(super) fn is_generic(&self) -> bool {
        !self.signature.bounds.0.is_empty() || !self.signature.generics.is_empty()
    }

    /// The rule of the operator `symbol`, between operands with these keys.
    pub(super) fn operator_rule(&self, symbol: &Ident, left: TokenStream, right: TokenStream) -> TokenStream {
        let rt = self.rt();
        if self.signature.bounds.has_generic_operators() {
            code!(self, #rt::Operands(#rt::op::#symbol, #left, #right).__operation())
        } else {
            code!(self, #rt::operation(#rt::op::#symbol, #left, #right))
        }
    }

    pub(super) fn via(&self, way: Conversion) -> TokenStream {
        let rt = self.rt();
        let name = Ident::new(&format!("{way:?}"), self.span());
        code!(self, #rt::via::#name)
    }

    pub(super) fn plain_conversion(
        &self,
        way: Conversion,
        target: Option<&Type>,
        source: &TokenStream,
    ) -> TokenStream {
        let way = self.via(way);
        let target = target.map_or(quote!(_), |target| quote!(#target));
        code!(self, #way::convert::<_, #target>(#source))
    }

    /// `source` is the key of what is converted.
    pub(super) fn conversion_rule(
        &self,
        way: Conversion,
        target: Option<&Type>,
        source: TokenStream,
    ) -> TokenStream {
        let rt = self.rt();
        let is_generic = |name: &Ident| name == "Self" || self.signature.generics.contains(name);
        let [twin, primitive] = [quote!(Twin), quote!(Primitive)].map(|way| code!(self, #rt::via::#way));
        let ways = match way {
            Conversion::From if self.signature.bounds.conversions().next().is_some() => [twin.clone(), twin],
            Conversion::From if target.and_then(single_name).is_some_and(is_generic) => {
                [primitive.clone(), primitive]
            }
            Conversion::From => [self.via(way), primitive],
            _ => [self.via(way), self.via(way)],
        };
        code!(self, #rt::ConvertedFrom(#(#ways,)* #source).__rule())
    }

    /// Traits that answer for the methods of floats, on each type that cannot mean another by that name.
    pub(super) fn float_probes(&self) -> TokenStream {
        let rt = self.rt();
        let probe = |name: &str| format_ident!("__{name}_{}", self.mode_name());
        let owner_of = |name: &str| match self.signature.all_floats_have(name) {
            true => "Real",
            false if NumericTrait::Float.has_method(name) => "NumFloat",
            false => "BareFloat",
        };
        let mut traits = TokenStream::new();
        for owner in ["Real", "NumFloat", "BareFloat"] {
            let names = self.calls.probes.keys().filter(|name| owner_of(name) == owner);
            let rules: Vec<_> = names.filter_map(|name| FloatFn::method(name)).collect();
            if rules.is_empty() {
                continue;
            }
            let probes = rules.iter().map(|rule| probe(rule.name()));
            let rules = rules.iter().map(|rule| format_ident!("{}", rule.name()));
            let name = format_ident!("__AutodiffHasRulesFor{}s", owner.replace("Real", "Float"));
            let owner = format_ident!("{owner}");
            traits.extend(code!(self,
                trait #name<__F> {
                    #(fn #probes(&self) -> #rt::float::#rules<__F> { ::core::default::Default::default() })*
                }
                impl<__T: #rt::#owner> #name<__T> for __T {}
                impl<__T> #name<__T> for #rt::Bare<__T> {}
            ));
        }
        traits
    }

    /// The same for the casts of `num_traits` that are methods, where a bound may have brought them.
    pub(super) fn cast_probes(&self) -> TokenStream {
        let rt = self.rt();
        let casts = [("to_f32", quote!(f32)), ("to_f64", quote!(f64)), ("as_", quote!(__To))];
        let is_called = |name: &str| self.function.has_casts && self.calls.probes.contains_key(name);
        let casts = casts.into_iter().filter(|(name, _)| is_called(name)).map(|(name, target)| {
            let owner = format_ident!("__AutodiffHasARuleFor_{name}");
            let probe = format_ident!("__{name}_{}", self.mode_name());
            let (way, bound, generics) = match name {
                "as_" => (quote!(As), code!(self, #rt::Differentiable + ::core::marker::Copy), quote!(__To)),
                _ => (quote!(ToFloat), code!(self, #rt::Differentiable + #rt::via::ToPrimitive), quote!()),
            };
            let rule = code!(self, #rt::CastRule<'__any, #rt::via::#way, Self, #target>);
            code!(self,
                trait #owner: ::core::marker::Sized {
                    fn #probe<'__any, #generics>(&self) -> #rule { #rt::Rule::RULE }
                }
                impl<__T: #bound> #owner for __T {}
            )
        });
        casts.collect()
    }
}
