//! Says what a derivative may not do with the type. See the runtime's `tangent::audit`.

use super::clone;
use super::guard::{guarded, is_plain};
use super::input::Input;
use proc_macro2::{TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::{GenericArgument, PathArguments, Type};

/// `Differentiable::check_for_autodiff`. Its constants are evaluated only if a derivative asks for an audit.
pub fn method(input: &Input) -> TokenStream {
    let runtime = &input.runtime;
    let fields = input.variants.iter().flat_map(|variant| &variant.fields);
    let (skipped, differentiated): (Vec<_>, Vec<_>) =
        fields.filter(|field| !is_plain(&field.written.ty)).partition(|field| field.is_skipped);
    let owned = differentiated.iter().map(|field| guarded(field.guard.as_ref(), &field.written.ty));
    let constants: Vec<_> = skipped.iter().flat_map(|field| owned_types(&field.written.ty)).collect();
    let destructor = verdict(
        input,
        quote! {
            use #runtime::Unproven as _;
            #runtime::start_the_variables_name_with_an_underscore::<__Audit>(
                <#runtime::Key<Self>>::__IMPLEMENTS_DROP
                    #(|| <#runtime::Key<#constants>>::__IMPLEMENTS_DROP
                        && !<#runtime::Key<#constants>>::__IS_STEADY)*
            )
        },
    );
    let cells = (!skipped.is_empty()).then(|| {
        let skipped = skipped.iter().map(|field| &field.written.ty);
        let check = quote! {
            use #runtime::Unsealed as _;
            #runtime::put_autodiff_on_the_function_that_is_given_this_type::<__Audit>(
                #(<#runtime::Key<#skipped>>::__IS_SEALED)&&*
            )
        };
        verdict(input, check)
    });
    let own_clone = (!clone::is_plain_copy(input.item)).then(|| {
        verdict(
            input,
            quote!(#runtime::derive_clone_since_a_derivative_takes_it_for_a_plain_copy::<__Audit>()),
        )
    });
    quote! {
        fn check_for_autodiff<__Audit: #runtime::Audit>() {
            #destructor
            #cells
            #own_clone
            #(<#owned as #runtime::Differentiable>::check_for_autodiff::<__Audit>();)*
        }
    }
}

/// A constant, whose failure points at the type's name.
pub fn verdict(input: &Input, body: TokenStream) -> TokenStream {
    let span = input.item.ident.span();
    let at_type = |mut token: TokenTree| {
        token.set_span(token.span().located_at(span));
        token
    };
    let body = body.into_iter().map(at_type);
    quote_spanned!(span=> const { #(#body)* };)
}

/// `ty`, and what it holds in standard containers.
fn owned_types(ty: &Type) -> Vec<&Type> {
    const CONTAINERS: [&str; 5] = ["Option", "Box", "Vec", "VecDeque", "RefCell"];
    let inside: Vec<&Type> = match ty {
        Type::Array(array) => vec![&array.elem],
        Type::Tuple(tuple) => tuple.elems.iter().collect(),
        Type::Path(path)
            if let Some(last) = path.path.segments.last()
                && CONTAINERS.iter().any(|container| last.ident == container)
                && let PathArguments::AngleBracketed(list) = &last.arguments
                && let Some(GenericArgument::Type(held @ (Type::Path(_) | Type::Tuple(_)))) =
                    list.args.first() =>
        {
            vec![held]
        }
        _ => Vec::new(),
    };
    inside.into_iter().flat_map(owned_types).chain([ty]).collect()
}
