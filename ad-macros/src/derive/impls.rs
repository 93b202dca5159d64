//! Implements `Differentiable`, field by field.

use super::guard::{guarded, is_plain};
use super::input::{Field, Input, Variant};
use super::types::is_generic;
use crate::rewrite::has_lifetimes;
use proc_macro2::{Ident, TokenStream};
use pullback_ir::syntax::{is_floatless, single_name};
use quote::{format_ident, quote, quote_spanned};
use syn::Type;

/// `Differentiable`, for the type and for its tangent.
pub fn differentiable(input: &Input) -> TokenStream {
    let Input { item, tangent, runtime, .. } = input;
    let mut generics = item.generics.clone();
    generics.make_where_clause().predicates.extend(input.generics.requirements.iter().cloned());
    let (generics, own_arguments, where_clause) = generics.split_for_impl();
    let (tangent_generics, _, _) = input.generics.declared.split_for_impl();
    let name = &item.ident;
    let arguments = &input.generics.arguments;
    let tangent_type = input.tangent_type();
    let of_primal = traversals(input, name, |field| guarded(field.guard.as_ref(), &field.written.ty));
    let storage = storage(input);
    let audit = super::audit::method(input);
    let duplicate = duplicate(input);
    let of_tangent = traversals(input, tangent, |field| field.tangent.clone());
    quote! {
        #[automatically_derived]
        impl #generics #runtime::Differentiable for #name #own_arguments #where_clause {
            type Tangent = #tangent<#(#arguments),*>;
            #of_primal
            #storage
            #duplicate
            #audit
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
            let value = field.binding("value");
            let ty = type_of(field);
            match field.is_skipped {
                true => quote!(#runtime::Zero),
                false => {
                    quote_spanned!(field.span()=> <#ty as #runtime::Differentiable>::zero_tangent(#value))
                }
            }
        })
    });
    let mismatches = statements(input, |field| {
        let value = field.binding("value");
        let tangent = field.binding("tangent");
        let label = field.label();
        let ty = type_of(field);
        quote_spanned! {field.span()=>
            let __mismatch = #runtime::Mismatch::of_field::<#ty>(#value, #tangent, #label);
            if __mismatch.is_some() {
                return __mismatch;
            }
        }
    });
    let visits = |method: TokenStream| {
        statements(input, move |field| {
            let value = field.binding("value");
            let ty = type_of(field);
            quote_spanned!(field.span()=> <#ty as #runtime::Differentiable>::#method(#value, __visitor);)
        })
    };
    let reads = visits(quote!(__each_float));
    let writes = visits(quote!(__map_floats));
    let float = quote!(::core::primitive::f64);
    quote! {
        #[inline]
        fn zero_tangent(&self) -> <Self as #runtime::Differentiable>::Tangent {
            match self { #(#values => #zeros,)* }
        }
        #[inline]
        fn __mismatch(
            &self,
            __tangent: &<Self as #runtime::Differentiable>::Tangent,
        ) -> ::core::option::Option<#runtime::Mismatch> {
            match (self, __tangent) {
                #((#values, #tangents) => { #mismatches ::core::option::Option::None })*
                _ => ::core::option::Option::Some(#runtime::Mismatch::variant()),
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

/// The methods by which checkpoints and pools take a value apart. One with a destructor stays whole.
fn storage(input: &Input) -> TokenStream {
    let Input { item, runtime, variants, .. } = input;
    // A call of `method` for the field, which is given the log and `rest`.
    let call = |field: &Field, method: &str, rest: Option<Ident>| {
        let ty = &field.written.ty;
        if !field.is_skipped {
            let ty = guarded(field.guard.as_ref(), ty);
            let method = format_ident!("__{method}");
            let value = rest.iter();
            return quote_spanned! { field.span()=>
                <#ty as #runtime::Differentiable>::#method(#(#value,)* __log)
            };
        }
        let may_clone = !(is_plain(ty) || is_generic(item, ty) || has_lifetimes(ty));
        let find = if may_clone { quote!(__cloner) } else { quote!(__keeper) };
        let method = format_ident!("{method}");
        quote!(#runtime::key::<#ty>().#find().#method(#runtime::key::<#ty>(), __log, #rest))
    };
    let save = |field: &Field| {
        let call = call(field, "save", Some(field.binding("value")));
        quote!(#call;)
    };
    let restore = |field: &Field| call(field, "restore", None);
    let values: Vec<_> = variants.iter().map(|variant| variant.bound(&item.ident, "value")).collect();
    let saves = variants.iter().map(|variant| variant.fields.iter().map(save).collect::<TokenStream>());
    let restored = variants.iter().map(|variant| variant.of(&item.ident, restore));
    let numbers: Vec<_> = (0..variants.len() as u64).collect();
    let (tags, tag): (Vec<_>, _) = match input.is_enum() {
        true => (numbers.iter().map(|number| quote!(__log.write(#number);)).collect(), quote!(__log.read())),
        false => (vec![TokenStream::new()], quote!(0)),
    };
    let recycles = statements(input, |field| {
        let value = field.binding("value");
        let ty = guarded(field.guard.as_ref(), &field.written.ty);
        quote_spanned!(field.span()=> <#ty as #runtime::Differentiable>::__recycle(#value);)
    });
    let imports = quote!(use #runtime::{Unclonable as _, Unkeepable as _};);
    quote! {
        #[inline]
        fn __save(&self, __log: &mut #runtime::Log) {
            #imports
            if #runtime::key::<Self>().__has_destructor() {
                return __log.fail();
            }
            match self { #(#values => { #tags #saves })* }
        }
        #[inline]
        fn __restore(__log: &mut #runtime::Log) -> Self {
            #imports
            match #tag { #(#numbers => #restored,)* _ => ::core::unreachable!() }
        }
        #[inline]
        fn __recycle(&mut self) {
            #imports
            if !#runtime::key::<Self>().__has_destructor() {
                match self { #(#values => { #recycles })* }
            }
        }
    }
}

/// The copy that takes the place of a move if the type is not `Clone`. A destructor would run twice.
fn duplicate(input: &Input) -> TokenStream {
    let Input { item, runtime, variants, .. } = input;
    let copy = |field: &Field| {
        let value = field.binding("value");
        let ty = guarded(field.guard.as_ref(), &field.written.ty);
        match field.is_skipped {
            _ if is_plain(&field.written.ty) => quote!(::core::clone::Clone::clone(#value)),
            true => quote!(#runtime::key_of(#value).__copy_skipped::<__Audit>(#value)),
            false => {
                quote_spanned!(field.span()=> <#ty as #runtime::Differentiable>::__duplicate::<__Audit>(#value))
            }
        }
    };
    let values = variants.iter().map(|variant| variant.bound(&item.ident, "value"));
    let copies = variants.iter().map(|variant| variant.of(&item.ident, copy));
    let destructor = super::audit::verdict(
        input,
        quote! {
            use #runtime::Unproven as _;
            #runtime::derive_clone_since_a_derivative_copies_what_is_moved::<__Audit>(
                <#runtime::Key<Self>>::__IMPLEMENTS_DROP
            )
        },
    );
    quote! {
        fn __duplicate<__Audit: #runtime::Audit>(&self) -> Self {
            use #runtime::NotClone as _;
            #destructor
            match self { #(#values => #copies,)* }
        }
    }
}

/// `Discrete`, for a type that may prove to hold no float, in a skipped field or any other.
pub fn discrete(input: &Input) -> TokenStream {
    let Input { item, runtime, variants, .. } = input;
    let types: Vec<_> = variants.iter().flat_map(|it| &it.fields).map(|field| &field.written.ty).collect();
    // A bound on anything else might never end, since a type may hold itself.
    let krate = crate::sight::whole_crate();
    let is_alias = |name: &str| krate.as_ref().is_some_and(|krate| krate.has_compound_alias(name));
    let is_named = |ty: &Type| {
        single_name(ty).is_some_and(|name| name != "f32" && name != "f64" && !is_alias(&name.to_string()))
    };
    if !types.iter().all(|ty| is_floatless(ty) || is_named(ty)) {
        return TokenStream::new();
    }
    let name = &item.ident;
    let (generics, arguments, written) = item.generics.split_for_impl();
    let predicates = written.into_iter().flat_map(|clause| &clause.predicates);
    // Under `for` rustc does not check a bound where it is declared.
    quote! {
        impl #generics #runtime::Discrete for #name #arguments
        where
            #(#predicates,)*
            #(for<'__any> #types: #runtime::Discrete,)*
        {}
        impl #generics #runtime::NotAByte for #name #arguments #written {}
    }
}

/// For each variant, a statement for each field that is not skipped.
pub fn statements(input: &Input, statement: impl Fn(&Field) -> TokenStream) -> Vec<TokenStream> {
    let of_variant =
        |variant: &Variant| variant.fields.iter().filter(|field| !field.is_skipped).map(&statement).collect();
    input.variants.iter().map(of_variant).collect()
}
