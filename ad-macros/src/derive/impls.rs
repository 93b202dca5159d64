//! Implements the runtime's traits, field by field.

use super::guard::guarded;
use super::inert;
use super::input::{Field, Input, Variant};
use super::types::{Container, is_type_parameter};
use proc_macro2::{Ident, Literal, TokenStream};
use pullback_ir::signature::{is_floatless, mentions, single_name};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Member, Type};

/// `Differentiable`, for the type and for its tangent.
pub fn differentiable(input: &Input) -> TokenStream {
    let Input { item, tangent, runtime, .. } = input;
    let mut generics = item.generics.clone();
    generics.make_where_clause().predicates.extend(input.generics.requirements.iter().cloned());
    let (generics, own_arguments, where_clause) = generics.split_for_impl();
    let (tangent_generics, _, _) = input.generics.declared.split_for_impl();
    let (name, arguments, tangent_type) = (&item.ident, &input.generics.arguments, input.tangent_type());
    let of_primal = traversals(input, name, |field| guarded(field.guard.as_ref(), &field.written.ty));
    let of_tangent = traversals(input, tangent, |field| field.tangent.clone());
    quote! {
        #[automatically_derived]
        impl #generics #runtime::Differentiable for #name #own_arguments #where_clause {
            type Tangent = #tangent<#(#arguments),*>;
            #of_primal
        }
        #[automatically_derived]
        impl #tangent_generics #runtime::Differentiable for #tangent_type {
            type Tangent = Self;
            #of_tangent
        }
    }
}

/// The methods of `Differentiable` for `owner`.
fn traversals(input: &Input, owner: &Ident, type_of: fn(&Field) -> Type) -> TokenStream {
    let Input { tangent, runtime, variants, .. } = input;
    let values: Vec<_> = variants.iter().map(|variant| variant.bound(owner, "value")).collect();
    let tangents = variants.iter().map(|variant| variant.bound(tangent, "tangent"));
    let zeros = variants.iter().map(|variant| {
        variant.of(tangent, |field| {
            let (value, ty) = (field.binding("value"), type_of(field));
            match field.is_skipped {
                true => quote!(#runtime::Zero),
                false => {
                    quote_spanned!(field.span()=> <#ty as #runtime::Differentiable>::zero_tangent(#value))
                }
            }
        })
    });
    let misfits = statements(input, |field| {
        let (value, tangent, label) = (field.binding("value"), field.binding("tangent"), field.label());
        let ty = type_of(field);
        quote_spanned! {field.span()=>
            let __misfit = #runtime::Misfit::of_field::<#ty>(#value, #tangent, #label);
            if __misfit.is_some() {
                return __misfit;
            }
        }
    });
    let visits = |method: TokenStream| {
        statements(input, move |field| {
            let (value, ty) = (field.binding("value"), type_of(field));
            quote_spanned!(field.span()=> <#ty as #runtime::Differentiable>::#method(#value, __visitor);)
        })
    };
    let (reads, writes) = (visits(quote!(__each_float)), visits(quote!(__map_floats)));
    let float = quote!(::core::primitive::f64);
    quote! {
        #[inline]
        fn zero_tangent(&self) -> <Self as #runtime::Differentiable>::Tangent {
            match self { #(#values => #zeros,)* }
        }
        #[inline]
        fn __misfit(
            &self,
            __tangent: &<Self as #runtime::Differentiable>::Tangent,
        ) -> ::core::option::Option<#runtime::Misfit> {
            match (self, __tangent) {
                #((#values, #tangents) => { #misfits ::core::option::Option::None })*
                _ => ::core::option::Option::Some(#runtime::Misfit::variant()),
            }
        }
        #[inline]
        fn __each_float(&self, __visitor: &mut impl ::core::ops::FnMut(#runtime::Leaf)) {
            match self { #(#values => { #reads })* }
        }
        #[inline]
        fn __map_floats(&mut self, __visitor: &mut impl ::core::ops::FnMut(#float) -> #float) {
            match self { #(#values => { #writes })* }
        }
    }
}

/// For each variant, a statement for each field that is not skipped.
fn statements(input: &Input, statement: impl Fn(&Field) -> TokenStream) -> Vec<TokenStream> {
    let of_variant =
        |variant: &Variant| variant.fields.iter().filter(|field| !field.is_skipped).map(&statement).collect();
    input.variants.iter().map(of_variant).collect()
}

pub fn shadow(input: &Input) -> TokenStream {
    let Input { tangent, runtime, variants, .. } = input;
    let ((generics, _, _), tangent_type) = (input.generics.declared.split_for_impl(), input.tangent_type());
    let (inert, inert_support) = inert::flag(input);
    let simplest = variants.iter().min_by_key(|variant| {
        let differentiated = variant.fields.iter().filter(|field| !field.is_skipped);
        differentiated
            .map(|field| Recursion::of(input.item, &field.written.ty))
            .max()
            .unwrap_or(Recursion::Never)
    });
    let shapeless = simplest.map(|variant| zero_of(input, variant));

    let sums: Vec<_> = variants.iter().map(|variant| variant.bound(tangent, "sum")).collect();
    let terms: Vec<_> = variants.iter().map(|variant| variant.bound(tangent, "term")).collect();
    let scaled_additions = statements(input, |field| {
        let (sum, term) = (field.binding("sum"), field.binding("term"));
        quote_spanned!(field.span()=> #runtime::Shadow::add_scaled_shadow(#sum, #term, __scale);)
    });
    let additions = statements(input, |field| {
        let (sum, term) = (field.binding("sum"), field.binding("term"));
        quote_spanned!(field.span()=> #runtime::Shadow::add_shadow(#sum, #term);)
    });
    let resets = statements(input, |field| {
        let sum = field.binding("sum");
        quote_spanned!(field.span()=> #runtime::Shadow::reset_shadow(#sum);)
    });
    quote! {
        #inert_support
        #[automatically_derived]
        impl #generics #runtime::Shadow for #tangent_type {
            type Core = Self;
            type Inert = #inert;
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
                    (__sum, __term) => #runtime::add_other_variant(__sum, &__term, 1.0),
                }
            }
            #[inline]
            fn reset_shadow(&mut self) {
                match self { #(#sums => { #resets })* }
            }
        }
    }
}

fn zero_of(input: &Input, variant: &Variant) -> TokenStream {
    let runtime = &input.runtime;
    variant.of(&input.tangent, |field| quote_spanned!(field.span()=> #runtime::zero()))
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
    let Input { tangent, runtime, .. } = input;
    let hashed = |name: String| quote!({ #runtime::name(#name) });
    let mut generics = input.generics.declared.clone();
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
    let (tangent_type, ty, member, value) =
        (input.tangent_type(), &field.tangent, &field.member, field.binding("part"));
    let core = quote!(<#ty as #runtime::Shadow>::Core);
    let name = variant.name.iter();
    let pattern = quote!(#tangent #(::#name)* { #member: #value, .. });
    let make_room = input.is_enum().then(|| {
        let zero = zero_of(input, variant);
        quote!(if !::core::matches!(self, #pattern) { *self = #zero; })
    });
    quote! {
        #[automatically_derived]
        impl #generics #runtime::Part<#variant_key, #field_key, #core> for #tangent_type {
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
