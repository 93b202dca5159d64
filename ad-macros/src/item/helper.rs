//! The derivatives of a helper, which has no attribute, and is read from its file.

use super::{Block, free};
use crate::additions::Request;
use crate::function::{Home, Owner, Poison};
use crate::lints::local_impl;
use crate::options::Options;
use crate::rewrite::show_view_lifetimes;
use proc_macro2::TokenStream;
use pullback_ir::Scope;
use pullback_ir::resolve::{Adopted, Placement, Sight};
use pullback_ir::syntax::replace_try;
use quote::quote;
use syn::{Error, Item, Visibility, parse_quote};

pub struct Written {
    pub items: TokenStream,
    /// What the module that they go in needs. `None` if they need none.
    pub annex: Option<TokenStream>,
}

pub fn expand(request: &Request, caller: &Options) -> Written {
    let sight = request.caller.of_helper(&request.helper);
    let mut options = caller.for_helper(request, sight.clone());
    let is_in_annex = request.helper.placement == Placement::Annex;
    let vis = match &request.companion {
        Some(_) if is_in_annex || request.is_hosted => parse_quote!(pub(crate)),
        Some(_) => Visibility::Inherited,
        None => sight.visibility(),
    };
    let span = request.helper.span;
    let adopted = match sight.adopt(span) {
        Ok(adopted) => adopted,
        Err(obstacle) => {
            let host = sight.possible_host().filter(|_| is_in_annex);
            let otherwise = host
                .map(|name| format!(", or `#[derive(Differentiable)]` on `{name}` in its module"))
                .unwrap_or_default();
            let error = Error::new(
                span,
                format!("it needs an `#[autodiff]` of its own{otherwise}, since {obstacle}"),
            );
            // An operator has no probe to give the reason. With no twin, even a caller that never runs fails.
            let Some(signature) = sight.adopt_operator_signature(span) else {
                return Written {
                    items: refused(&sight, &vis, &options, error).unwrap_or_default(),
                    annex: None,
                };
            };
            if let Some(helper) = &mut options.helper {
                helper.obstacle = Some(error);
            }
            signature
        }
    };
    let annex = is_in_annex.then(|| adopted.annex.clone());
    Written { items: derivatives(adopted, vis, &options), annex }
}

fn derivatives(adopted: Adopted, vis: Visibility, options: &Options) -> TokenStream {
    let Adopted { function, header, neighbours, .. } = adopted;
    let function = syn::ItemFn { vis, attrs: Vec::new(), ..function };
    let mut item = match header {
        Some(mut block) => {
            block.items.push(parse_quote!(#function));
            Item::Impl(block)
        }
        None => Item::Fn(function),
    };
    let try_is_standard = replace_try(&mut item, &options.runtime());
    show_view_lifetimes(&mut item);
    let scope = Scope::default();
    let derivatives = match item {
        Item::Impl(block) => Block::read(block, options, &scope).derivatives().unwrap_or_default(),
        Item::Fn(function) => free::companion(&function, options, &scope, &neighbours),
        _ => TokenStream::new(),
    };
    quote!(#derivatives #try_is_standard)
}

/// Probes that give the reason. A method of a type that cannot be named gets none.
fn refused(sight: &Sight, vis: &Visibility, options: &Options, error: Error) -> Option<TokenStream> {
    let sig = sight.own_signature().unwrap_or_else(|| parse_quote!(fn helper()));
    let home = if options.name.is_some() { Home::Free } else { Home::Inherent };
    let scope = Scope::default();
    let Poison { declaration, probes, .. } =
        Poison::new(&Owner::bare(home, &scope), vis, &sig, options, error);
    let allow = crate::function::allow_lints();
    let (companion, owner): (_, syn::Path) = match &options.name {
        Some(name) => (Some(quote!(#allow #vis enum #name {})), name.clone().into()),
        None => (None, sight.owner_path()?),
    };
    let probes = local_impl(&owner, |owner| quote!(impl #owner { #(#probes)* }));
    Some(quote!(#companion #allow const _: () = { #declaration #probes };))
}
