//! An `impl` of `Sum` or `Product` gets a twin, of the runtime's trait for its derivatives.
//!
//! The twin has the user's body, over an iterator that draws its items from a closure.

use super::{Block, errors};
use crate::function::{Function, Home, Written, allow_lints};
use crate::options::Mode;
use proc_macro2::TokenStream;
use pullback_ir::syntax::hygienic;
use quote::{ToTokens, format_ident, quote};
use syn::{Error, FnArg, Path, Type, parse_quote};

/// `name` is that of the trait.
pub fn expand(block: &Block, name: &str) -> TokenStream {
    let twin = twin(block, name).unwrap_or_else(Error::into_compile_error);
    [block.written.to_token_stream(), twin].into_iter().collect()
}

pub(super) fn twin(block: &Block, name: &str) -> syn::Result<TokenStream> {
    let (method, options) = match &block.methods[..] {
        [only] if only.0.sig.ident == name.to_lowercase() => only,
        _ => return Ok(TokenStream::new()),
    };
    let Some(FnArg::Typed(items)) = method.sig.inputs.first() else { return Ok(TokenStream::new()) };
    let runtime = options.runtime();
    let target = &block.header.self_ty;
    let item: &Type = block.trait_argument().unwrap_or(target);
    let how = if name == "Sum" { quote!(Summing) } else { quote!(Multiplying) };
    let twin: Path = parse_quote!(#runtime::Accumulation<#runtime::#how, #item>);

    let ident = &method.sig.ident;
    let output = &method.sig.output;
    let pattern = &items.pat;
    let next = hygienic("next_item", ident.span());
    let statements = &method.block.stmts;
    let drawing = quote!(&mut dyn ::core::ops::FnMut() -> ::core::option::Option<#item>);
    let sig = parse_quote!(fn #ident(#next: #drawing) #output);
    let body = parse_quote!({ let #pattern = ::core::iter::from_fn(#next); { #(#statements)* } });

    let owner = block.owner(Home::Operator, Some(twin.clone()));
    let written = Written { vis: &method.vis, sig: &sig, body: Some(&body) };
    let Some(function) = Function::read(written, &owner, options)? else { return Ok(TokenStream::new()) };
    let bodies = function.bodies();
    let functions = bodies.functions;
    let errors = errors(bodies.error);

    let mut generics = owner.generics.clone();
    let standard = format_ident!("{name}");
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.extend(function.outer_bounds());
    predicates.push(parse_quote!(#target: ::core::iter::#standard<#item>));
    let bounds = &generics.where_clause;
    let [has_reverse, has_forward, has_hessian] = Mode::ALL.map(|mode| function.flag(mode));
    let allow = allow_lints();
    Ok(quote! {
        #allow
        impl #generics #twin for #target #bounds {
            type HasReverse = #has_reverse;
            type HasForward = #has_forward;
            type HasHessian = #has_hessian;
            #(#functions)*
        }
        #errors
    })
}
