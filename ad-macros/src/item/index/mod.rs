//! `Index` and `IndexMut` have no derivative of their own: the same element is picked out of the shadow.
//!
//! A copy of the body gives the element's [route], along which the shadow is then walked.

mod lenders;
mod reading;
mod route;

use super::{Block, errors};
use crate::function::allow_lints;
use crate::rewrite::{ResolveAssociated, associated_name, substitute};
use proc_macro2::TokenStream;
use pullback_ir::resolve::Sight;
use pullback_ir::syntax::visitors::visit_mut::VisitMut;
use pullback_ir::syntax::{Conditions, bare, mentions};
use quote::{ToTokens, quote};
use reading::{only_reading, unmark};
use route::{Purpose, Routes, Step};
use std::rc::Rc;
use syn::ext::IdentExt;
use syn::{ImplItemFn, Member, Path, ReturnType, Type, parse_quote};

pub fn expand(block: &Block, is_mutable: bool) -> TokenStream {
    let mut expanded = block.written.to_token_stream();
    let Some(index) = block.trait_argument() else { return expanded };

    for (method, options) in &block.methods {
        let runtime = options.runtime();
        let indexing =
            Indexing { block, method, index, runtime: &runtime, conditions: &options.conditions, is_mutable };
        let (impls, error) = indexing.impls();
        let allow = allow_lints();
        expanded.extend(errors(error.into_iter().chain(options.error.clone())));
        expanded.extend(quote!(#allow const _: () = { #impls };));
    }
    expanded
}

/// What goes beside an `impl` without the attribute. A body that is refused is an error only where it is needed.
pub fn routes(block: &Block, is_mutable: bool) -> Option<TokenStream> {
    let (method, options) = block.methods.first()?;
    let runtime = &options.runtime();
    let indexing = Indexing {
        block,
        method,
        index: block.trait_argument()?,
        runtime,
        conditions: &options.conditions,
        is_mutable,
    };
    let (impls, None) = indexing.impls() else { return None };
    let allow = allow_lints();
    Some(quote!(#allow const _: () = { #impls };))
}

/// `index` or `index_mut`, and what it is declared in.
struct Indexing<'a> {
    block: &'a Block<'a>,
    method: &'a ImplItemFn,
    index: &'a Type,
    runtime: &'a Path,
    conditions: &'a Rc<Conditions>,
    is_mutable: bool,
}

impl Indexing<'_> {
    /// A body that is refused gets impls too, so that its callers have no errors of their own.
    fn impls(&self) -> (TokenStream, Option<syn::Error>) {
        let sight = crate::sight::of(&self.method.sig.ident, self.conditions);
        let indexable_fields = &sight.as_ref().map(Sight::indexable_fields).unwrap_or_default();
        let purpose =
            Purpose { gives_slice: self.gives_slice(), is_mutable: self.is_mutable, indexable_fields };
        let body = &self.method.block;
        let read = self.read(body, purpose).or_else(|error| {
            let inlined = sight.map(|sight| lenders::inline(body, &sight));
            inlined.and_then(|body| self.read(&body, purpose).ok()).ok_or(error)
        });
        let (reading, routes, error) = match read {
            Ok((reading, routes)) if !crate::lints::is_outline() => (reading, routes, None),
            other => (parse_quote!({ ::core::unreachable!() }), Routes::none(), other.err()),
        };
        let locate = self.locate(&reading, &routes);
        let routed = self.routed(&routes);
        (quote!(#locate #routed), error)
    }

    /// `body` as one that only reads, and its routes.
    fn read(&self, body: &syn::Block, purpose: Purpose) -> syn::Result<(syn::Block, Routes)> {
        let mut reading = only_reading(body)?;
        let mut routes = Routes::of(&reading, purpose, self.runtime)?;
        unmark(&mut reading, &routes.nested, self.runtime);
        unmark(&mut routes.body, &routes.nested, self.runtime);
        Ok((reading, routes))
    }

    fn gives_slice(&self) -> bool {
        let mut result = self.method.sig.output.clone();
        ResolveAssociated(&self.block.written.items).visit_return_type_mut(&mut result);
        let ReturnType::Type(_, result) = &result else { return false };
        let Type::Reference(to) = bare(result) else { return false };
        let sight =
            associated_name(&to.elem).and_then(|_| crate::sight::of(&self.method.sig.ident, self.conditions));
        let output = sight.and_then(|sight| sight.index_output());
        matches!(bare(output.as_ref().unwrap_or(&to.elem)), Type::Slice(_))
    }

    fn output(&self) -> TokenStream {
        let index = self.index;
        quote!(<Self as ::core::ops::Index<#index>>::Output)
    }

    /// The type that tells its routes from the container's others.
    fn label(&self) -> TokenStream {
        let Self { index, runtime, .. } = self;
        if self.is_mutable { quote!(#runtime::Writing<#index>) } else { quote!(#index) }
    }

    fn locate(&self, reading: &syn::Block, routes: &Routes) -> TokenStream {
        let Self { index, runtime, .. } = self;
        let header = &self.block.header;
        let syn::ItemImpl { generics, self_ty, .. } = header;
        let bounds = &generics.where_clause;
        let this = self.method.sig.receiver().map(|receiver| receiver.self_token);
        let given = self.method.sig.inputs.last();
        let label = self.label();
        let Routes { body, length, keys, .. } = routes;
        let statements = &body.stmts;
        let body = quote!({ #(let #keys = #runtime::key();)* #(#statements)* });
        let location = quote!(type Location = #runtime::Route<Self, #label, #length>;);
        if !self.is_mutable {
            return quote! {
                impl #generics #runtime::Locate<#index> for #self_ty #bounds {
                    #location
                    type Element = ();

                    #[inline]
                    fn locate(&#this, #given) -> Self::Location #body
                }
            };
        }
        let output = self.output();
        quote! {
            impl #generics #runtime::LocateMut<#index> for #self_ty #bounds {
                #location
                type Element = #output;

                #[inline]
                fn locate_mut(&#this, #given) -> Self::Location #body

                #[inline]
                fn element(&#this, #given) -> &Self::Element #reading

                #[inline]
                #[track_caller]
                fn expect_agreement(&self, index: #index, again: #index) {
                    #runtime::expect_same_element(&self[index], #runtime::LocateMut::element(self, again));
                }
            }
        }
    }

    fn routed(&self, routes: &Routes) -> TokenStream {
        let runtime = self.runtime;
        let header = &self.block.header;
        let self_ty = &header.self_ty;
        let mut generics = header.generics.clone();
        let parameters = header.generics.type_params().map(|param| &param.ident);
        for name in parameters.filter(|name| mentions(self_ty, |used| used == *name)) {
            generics.make_where_clause().predicates.push(parse_quote!(#name: #runtime::Differentiable));
        }
        generics.params.push(parse_quote!(__Along: #runtime::Directions));
        let bounds = &generics.where_clause;
        let label = self.label();
        let output = self.output();
        let reading = self.walks(routes, "");
        let writing = self.walks(routes, "_mut");
        let keys = self.keys(routes);
        quote! {
            impl #generics #runtime::Routed<#label, __Along> for #self_ty #bounds {
                type Whole = #runtime::ShadowOf<Self, __Along>;
                type Part = <<#output as #runtime::Filled>::Lent as #runtime::Carried>::Target<__Along>;

                #[inline]
                fn follow<'__s>(
                    whole: &'__s Self::Whole, steps: &[usize]
                ) -> ::core::option::Option<&'__s Self::Part> {
                    #keys
                    let whole = ::core::option::Option::Some(whole);
                    match steps[0] { #reading _ => ::core::unreachable!() }
                }

                #[inline]
                fn follow_mut<'__s>(whole: &'__s mut Self::Whole, steps: &[usize]) -> &'__s mut Self::Part {
                    #keys
                    match steps[0] { #writing _ => ::core::unreachable!() }
                }
            }
        }
    }

    /// Declares the keys of the nested steps, which get their types from a copy of the body that never runs.
    fn keys(&self, routes: &Routes) -> Option<TokenStream> {
        let Routes { body, length, keys, .. } = routes;
        keys.first()?;
        let runtime = self.runtime;
        let given = self.method.sig.inputs.last();
        let label = self.label();
        let this = quote!(this__);
        let body = substitute(body.to_token_stream(), "self", &this);
        Some(quote! {
            #(let #keys = #runtime::key();)*
            let _ = |#this: &Self, #given| -> #runtime::Route<Self, #label, #length> #body;
        })
    }

    /// The arms of a `match` that walk from `whole` along each branch, by the accessors with this suffix.
    fn walks(&self, routes: &Routes, suffix: &str) -> TokenStream {
        let runtime = self.runtime;
        let [part, at, window, nested] =
            ["part", "at", "window", "nested"].map(|name| quote::format_ident!("{name}{suffix}"));
        let walk = |(branch, steps): (usize, &Vec<Step>)| {
            let mut words = (1_usize..).map(|at| quote!(steps[#at]));
            let reached = steps.iter().fold(quote!(whole), |reached, step| {
                let words = words.by_ref().take(step.words().len());
                match step {
                    Step::Field { variant, member } => {
                        let variant =
                            variant.as_ref().map_or(quote!(0), |it| quote!({ #runtime::name(#it) }));
                        let field = match member {
                            Member::Named(name) => {
                                let name = name.unraw().to_string();
                                quote!({ #runtime::name(#name) })
                            }
                            Member::Unnamed(position) => quote!(#position),
                        };
                        quote!(#runtime::#part::<#variant, #field, _>(#reached))
                    }
                    Step::Nested(key, _) => {
                        quote!(#runtime::#nested::<__Along, _, _>(#reached, #key, [#(#words),*]))
                    }
                    Step::Item(_) => quote!(#runtime::#at(#reached, #(#words),*)),
                    Step::Window(_) => quote!(#runtime::#window(#reached, #(#words),*)),
                }
            });
            quote!(#branch => #reached,)
        };
        routes.branches.iter().enumerate().map(walk).collect()
    }
}
