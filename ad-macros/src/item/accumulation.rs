//! An `impl` of `Sum` or `Product` gets a twin, of the runtime's trait for its derivatives.
//!
//! The twin has the user's body, over an iterator that draws its items from a closure.

use super::{Block, errors};
use crate::function::{Function, Home, Written, allow_lints};
use crate::options::{Mode, Options};
use proc_macro2::TokenStream;
use pullback_ir::syntax::hygienic;
use quote::{ToTokens, format_ident, quote};
use syn::{Error, FnArg, ImplItemFn, Path, Type, parse_quote};

/// `name` is that of the trait. A `mod` also covers impls that no derivative calls, so one that `is_inherited`
/// has no errors of its own, and a call that needs it is refused.
pub fn expand(block: &Block, name: &str, is_inherited: bool) -> TokenStream {
    let mut expanded = block.written.to_token_stream();
    if let [(method, options)] = &block.methods[..]
        && method.sig.ident == name.to_lowercase()
    {
        let (twin, error) =
            twin(block, name, method, options).unwrap_or_else(|error| (TokenStream::new(), Some(error)));
        if error.is_none() || !is_inherited {
            expanded.extend([twin, errors(error)]);
        }
    }
    expanded
}

/// The twin, and what kept the compiler from writing its bodies.
fn twin(
    block: &Block,
    name: &str,
    method: &ImplItemFn,
    options: &Options,
) -> syn::Result<(TokenStream, Option<Error>)> {
    let Some(FnArg::Typed(items)) = method.sig.inputs.first() else { return Ok(Default::default()) };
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
    let sig = parse_quote!(fn #ident(#next: &mut dyn ::core::ops::FnMut() -> ::core::option::Option<#item>) #output);
    let body = parse_quote!({ let #pattern = ::core::iter::from_fn(#next); { #(#statements)* } });

    let owner = block.owner(Home::Operator, Some(twin.clone()));
    let written = Written { vis: &method.vis, sig: &sig, body: Some(&body) };
    let Some(function) = Function::read(written, &owner, options)? else { return Ok(Default::default()) };
    let bodies = function.bodies();
    let functions = bodies.functions;

    let mut generics = owner.generics.clone();
    let standard = format_ident!("{name}");
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.extend(function.outer_bounds());
    predicates.push(parse_quote!(#target: ::core::iter::#standard<#item>));
    let bounds = &generics.where_clause;
    let [has_reverse, has_forward, has_hessian] = Mode::ALL.map(|mode| function.flag(mode));
    let conditions = block.conditions(method);
    let allow = allow_lints();
    let twin = quote! {
        #conditions
        #allow
        impl #generics #twin for #target #bounds {
            type HasReverse = #has_reverse;
            type HasForward = #has_forward;
            type HasHessian = #has_hessian;
            #(#functions)*
        }
    };
    Ok((twin, bodies.error))
}
