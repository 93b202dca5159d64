//! The hidden type that generated code keeps derivatives in: the tangent, with any number of directions.

use super::impls::statements;
use super::input::{Field, Input, Variant};
use super::types::{Container, is_type_parameter};
use super::{declare, inert};
use crate::rewrite::substitute;
use proc_macro2::{Ident, Literal, TokenStream};
use pullback_ir::syntax::{is_floatless, mentions, single_name};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Generics, Member, Type, parse_quote};

impl Input<'_> {
    /// A type without fields would have no use for the directions.
    fn shadow_generics(&self) -> Generics {
        let runtime = &self.runtime;
        let mut generics = self.generics.declared.clone();
        if self.variants.iter().any(|variant| !variant.fields.is_empty()) {
            generics.params.insert(0, parse_quote!(__Along: #runtime::Directions));
        }
        generics
    }

    fn shadow_type(&self) -> TokenStream {
        let shadow = &self.shadow;
        let generics = self.shadow_generics();
        let (_, arguments, _) = generics.split_for_impl();
        quote!(#shadow #arguments)
    }

    fn shadow_of(&self, field: &Field) -> TokenStream {
        let runtime = &self.runtime;
        let tangent = &field.tangent;
        substitute(quote!(<#tangent as #runtime::Tangential>::Wide<__Along>), "Self", &self.tangent_type())
    }

    /// The variant whose zero is least likely to hold another of this type.
    fn simplest(&self) -> Option<&Variant<'_>> {
        self.variants.iter().min_by_key(|variant| {
            let differentiated = variant.fields.iter().filter(|field| !field.is_skipped);
            differentiated
                .map(|field| Recursion::of(self.item, &field.written.ty))
                .max()
                .unwrap_or(Recursion::Never)
        })
    }
}

/// `Tangential`, which leads from the tangent to the shadow and back.
pub fn tangential(input: &Input) -> TokenStream {
    let Input { tangent, shadow, runtime, variants, .. } = input;
    let (generics, _, _) = input.generics.declared.split_for_impl();
    let tangent_type = input.tangent_type();
    let (floatless, support) = inert::flag(input);
    let shadow_type = input.shadow_type();
    let blank = input.simplest().map(|variant| {
        variant.of(tangent, |field| quote_spanned!(field.span()=> #runtime::Tangential::blank()))
    });
    let tangents: Vec<_> = variants.iter().map(|variant| variant.bound(tangent, "tangent")).collect();
    let shadows: Vec<_> = variants.iter().map(|variant| variant.bound(shadow, "shadow")).collect();
    let [spreads, gathers] = [quote!(spread), quote!(gather)].map(|method| {
        statements(input, |field| {
            let tangent = field.binding("tangent");
            let shadow = field.binding("shadow");
            quote_spanned!(field.span()=> #runtime::Tangential::#method::<__Along>(#tangent, #shadow, __at);)
        })
    });
    let zeros = variants.iter().map(|variant| zero_of(input, variant));
    let make_room = input.is_enum().then(|| {
        quote! {
            match (self, &*__to) {
                #((#tangents, #shadows) => {} (#tangents, _) => *__to = #zeros,)*
            }
        }
    });
    let position = quote!(::core::primitive::usize);
    quote! {
        #support
        #[automatically_derived]
        impl #generics #runtime::Tangential for #tangent_type {
            type Wide<__Along: #runtime::Directions> = #shadow_type;
            type Floatless = #floatless;
            #[inline]
            fn blank() -> Self {
                #blank
            }
            #[inline]
            fn spread<__Along: #runtime::Directions>(&self, __to: &mut Self::Wide<__Along>, __at: #position) {
                #make_room
                match (self, __to) { #((#tangents, #shadows) => { #spreads })* _ => {} }
            }
            #[inline]
            fn gather<__Along: #runtime::Directions>(
                &mut self, __from: &Self::Wide<__Along>, __at: #position
            ) {
                match (self, __from) { #((#tangents, #shadows) => { #gathers })* _ => {} }
            }
        }
    }
}

pub fn shadow(input: &Input) -> TokenStream {
    let Input { shadow, runtime, variants, .. } = input;
    let generics = input.shadow_generics();
    let shadow_type = input.shadow_type();
    let tangent_type = input.tangent_type();
    let declaration = declare::alike(input, shadow, &generics, |field| {
        let syn::Field { ident, colon_token, .. } = field.written;
        let ty = input.shadow_of(field);
        quote!(#ident #colon_token #ty)
    });
    let vis = &input.item.vis;
    let shapeless = input.simplest().map(|variant| zero_of(input, variant));
    let sums: Vec<_> = variants.iter().map(|variant| variant.bound(shadow, "sum")).collect();
    let terms: Vec<_> = variants.iter().map(|variant| variant.bound(shadow, "term")).collect();
    let clones = variants.iter().map(|variant| {
        variant.of(shadow, |field| {
            let sum = field.binding("sum");
            quote_spanned!(field.span()=> ::core::clone::Clone::clone(#sum))
        })
    });
    let each = |statement: &dyn Fn(Ident, Ident) -> TokenStream| {
        statements(input, |field| statement(field.binding("sum"), field.binding("term")))
    };
    let scaled_additions =
        each(&|sum, term| quote!(#runtime::Shadow::add_scaled_shadow(#sum, #term, __scale);));
    let additions = each(&|sum, term| quote!(#runtime::Shadow::add_shadow(#sum, #term);));
    let resets = each(&|sum, _| quote!(#runtime::Shadow::reset_shadow(#sum);));

    let are_zero = each(&|sum, _| quote!(&& #runtime::Shadow::is_zero_shadow(#sum)));
    let allow = crate::lints::allow_lints();
    quote! {
        #allow
        #[doc(hidden)]
        #vis #declaration
        #[automatically_derived]
        impl #generics ::core::clone::Clone for #shadow_type {
            #[inline]
            fn clone(&self) -> Self {
                match self { #(#sums => #clones,)* }
            }
        }
        #[automatically_derived]
        impl #generics #runtime::Shadow for #shadow_type {
            type Core = Self;
            type Inert = <#tangent_type as #runtime::Tangential>::Floatless;
            type Narrow = #tangent_type;
            #[inline]
            fn shapeless() -> Self {
                #shapeless
            }
            #[inline]
            fn unboxed(&self) -> &Self {
                self
            }
            #[inline]
            fn unboxed_mut(&mut self) -> &mut Self {
                self
            }
            #[inline]
            fn add_scaled_shadow(&mut self, __other: &Self, __scale: ::core::primitive::f64) {
                match (self, __other) {
                    #((#sums, #terms) => { #scaled_additions })*
                    (__sum, __term) => #runtime::add_other_variant(__sum, __term, __scale),
                }
            }
            #[inline]
            fn add_shadow(&mut self, __other: Self) {
                match (self, __other) {
                    #((#sums, #terms) => { #additions })*
                    (__sum, __term) => #runtime::move_other_variant(__sum, __term),
                }
            }
            #[inline]
            fn reset_shadow(&mut self) {
                match self { #(#sums => { #resets })* }
            }
            #[inline]
            fn is_zero_shadow(&self) -> ::core::primitive::bool {
                match self { #(#sums => true #are_zero,)* }
            }
        }
    }
}

fn zero_of(input: &Input, variant: &Variant) -> TokenStream {
    let runtime = &input.runtime;
    variant.of(&input.shadow, |field| quote_spanned!(field.span()=> #runtime::zero()))
}

/// How likely the shapeless value of a type is to hold that of the enum being derived.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Recursion {
    Never,
    /// Through a type that the macro cannot see into.
    Possible,
    /// Through such a type in a box, which is how mutual recursion is written.
    Likely,
    Certain,
}

impl Recursion {
    fn of(item: &syn::DeriveInput, ty: &Type) -> Self {
        let is_leaf = |name: &Ident| name == "f32" || name == "f64" || is_type_parameter(item, name);
        match Container::of(ty) {
            Some(Container::Sequence(_) | Container::Optional(_) | Container::Phantom) => Self::Never,
            Some(Container::Array(inner, _) | Container::Reference(inner)) => Self::of(item, inner),
            Some(Container::Tuple(items)) => {
                items.into_iter().map(|inner| Self::of(item, inner)).max().unwrap_or(Self::Never)
            }
            Some(Container::Boxed(inner)) => match Self::of(item, inner) {
                Self::Possible => Self::Likely,
                other => other,
            },
            None if is_floatless(ty) || single_name(ty).is_some_and(is_leaf) => Self::Never,
            None if mentions(ty, |name| name == "Self" || *name == item.ident) => Self::Certain,
            None => Self::Possible,
        }
    }
}

/// `Part`, for every field.
pub fn parts(input: &Input) -> TokenStream {
    let of_variant = |variant: &Variant| -> TokenStream {
        variant.fields.iter().map(|field| part(input, variant, field)).collect()
    };
    input.variants.iter().map(of_variant).collect()
}

fn part(input: &Input, variant: &Variant, field: &Field) -> TokenStream {
    let Input { shadow, runtime, .. } = input;
    let hashed = |name: String| quote!({ #runtime::name(#name) });
    let mut generics = input.shadow_generics();
    let variant_key = match variant.name {
        Some(name) => hashed(name.unraw().to_string()),
        None => {
            generics.params.push(syn::parse_quote!(const __VARIANT: ::core::primitive::u64));
            quote!(__VARIANT)
        }
    };
    let field_key = match &field.member {
        Member::Named(_) => hashed(field.label()),
        Member::Unnamed(position) => {
            let position = Literal::u32_unsuffixed(position.index);
            quote!(#position)
        }
    };
    let shadow_type = input.shadow_type();
    let ty = input.shadow_of(field);
    let member = &field.member;
    let value = field.binding("part");
    let core = quote!(<#ty as #runtime::Shadow>::Core);
    let name = variant.name.iter();
    let pattern = quote!(#shadow #(::#name)* { #member: #value, .. });
    let make_room = input.is_enum().then(|| {
        let zero = zero_of(input, variant);
        quote!(if !::core::matches!(self, #pattern) { *self = #zero; })
    });
    quote! {
        #[automatically_derived]
        impl #generics #runtime::Part<#variant_key, #field_key, #core> for #shadow_type {
            #[inline(always)]
            fn part(&self) -> ::core::option::Option<&#core> {
                match self {
                    #pattern => ::core::option::Option::Some(#runtime::Shadow::unboxed(#value)),
                    _ => ::core::option::Option::None,
                }
            }
            #[inline(always)]
            fn part_mut(&mut self) -> &mut #core {
                #make_room
                match self {
                    #pattern => #runtime::Shadow::unboxed_mut(#value),
                    _ => ::core::unreachable!(),
                }
            }
        }
    }
}
