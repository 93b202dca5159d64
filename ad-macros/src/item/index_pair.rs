//! Makes `Index` and `IndexMut` agree, though neither one's macro sees the other.
//!
//! See the runtime's Note [Writes take the same route].

use super::Block;
use super::index::diverges;
use crate::function::allow_lints;
use proc_macro2::{Ident, TokenStream, TokenTree};
use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};
use pullback_ir::syntax::{hygienic, last_name};
use quote::{format_ident, quote};
use std::hash::{DefaultHasher, Hash, Hasher};
use syn::{FnArg, ImplItemFn, Path, Stmt};

/// The impl that holds one method's side of the agreement. Errors are on the method's name.
pub fn agreement(
    block: &Block,
    method: &ImplItemFn,
    runtime: &Path,
    is_mutable: bool,
    is_well_formed: bool,
) -> Option<TokenStream> {
    let index = block.trait_argument()?;
    let hash = fingerprint(block, method);
    let [pair, body] = ["pair", "body"].map(|name| hygienic(name, method.sig.ident.span()));
    let (implemented, member, check) = if is_mutable {
        let check = quote! {
            let (#pair, #body) = (#pair, #runtime::Fingerprint::<#hash>);
            #runtime::require_same_element(#pair, #body);
        };
        (quote!(AnnotatedIndexMut), None, check)
    } else {
        let body = if is_well_formed { quote!(Fingerprint<#hash>) } else { quote!(Refused) };
        let check = quote! {
            use #runtime::ReadOnly as _;
            let #pair = #pair.writable();
            #runtime::require_annotated(#pair);
        };
        (quote!(AnnotatedIndex), Some(quote!(type Body = #runtime::#body;)), check)
    };
    let generics = &block.header.generics;
    let self_ty = &block.header.self_ty;
    let bounds = &generics.where_clause;
    let check = is_well_formed.then_some(check);
    let conditions = block.conditions(method);
    let allow = allow_lints();
    Some(quote! {
        #conditions
        #allow
        impl #generics #runtime::#implemented<#index> for #self_ty #bounds {
            #member
            fn check() {
                let #pair = #runtime::Indexing::<Self, #index>(#runtime::key(), #runtime::key());
                #check
            }
        }
    })
}

/// Both impls are in one crate, so the hash need not outlast a compilation.
fn fingerprint(block: &Block, method: &ImplItemFn) -> u64 {
    let mut method = method.clone();
    let mut normal = Normalise::default();
    normal.visit_impl_item_fn_mut(&mut method);
    let patterns = method.sig.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(&typed.pat),
        FnArg::Receiver(_) => None,
    });
    // The type gives const parameters their meaning, and a macro still sees the written names.
    let self_ty = &block.header.self_ty;
    let body = &method.block;
    let names = normal.variables.iter().filter(|_| normal.has_macros);
    let mut hasher = DefaultHasher::new();
    hash_tokens(quote!(#self_ty #(#patterns)* #body #(#names)*), &mut hasher);
    hasher.finish()
}

/// A stream's own text would depend on the spacing in the source.
fn hash_tokens(tokens: TokenStream, hasher: &mut DefaultHasher) {
    for token in tokens {
        if let TokenTree::Group(group) = token {
            (group.delimiter() as u8).hash(hasher);
            hash_tokens(group.stream(), hasher);
            "end".hash(hasher);
        } else {
            token.to_string().hash(hasher);
        }
    }
}

/// Removes what cannot change the element: `mut` on borrows, variables' names and assertions.
#[derive(Default)]
struct Normalise {
    variables: Vec<Ident>,
    has_macros: bool,
}

impl Normalise {
    fn rename(&self, name: &mut Ident) {
        if let Some(position) = self.variables.iter().position(|variable| variable == name) {
            *name = format_ident!("__{position}");
        }
    }
}

impl VisitMut for Normalise {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        const ASSERTIONS: [&str; 3] = ["assert", "assert_eq", "assert_ne"];
        let asserts = |name: String| ASSERTIONS.contains(&name.trim_start_matches("debug_"));
        block.stmts.retain(|stmt| !matches!(stmt, Stmt::Macro(call) if asserts(last_name(&call.mac.path))));
        visit_mut::visit_block_mut(self, block);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if diverges(call) {
            call.tokens = TokenStream::new();
        } else {
            self.has_macros = true;
        }
    }

    fn visit_expr_reference_mut(&mut self, borrow: &mut syn::ExprReference) {
        borrow.mutability = None;
        visit_mut::visit_expr_reference_mut(self, borrow);
    }

    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        // A capital marks a constant or a variant, whose name is its meaning.
        let is_variable = !pattern.ident.to_string().starts_with(char::is_uppercase);
        if is_variable && !self.variables.contains(&pattern.ident) {
            self.variables.push(pattern.ident.clone());
        }
        self.rename(&mut pattern.ident);
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_expr_path_mut(&mut self, expr: &mut syn::ExprPath) {
        if expr.path.get_ident().is_some() {
            self.rename(&mut expr.path.segments[0].ident);
        }
    }

    // A shorthand would lose the field's name along with the variable's.
    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        field.colon_token.get_or_insert_default();
        visit_mut::visit_field_pat_mut(self, field);
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        field.colon_token.get_or_insert_default();
        visit_mut::visit_field_value_mut(self, field);
    }
}
