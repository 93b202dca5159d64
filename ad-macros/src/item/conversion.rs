//! An `impl` of `From` or `TryFrom` gets a twin, of the runtime's trait for its derivatives.

use super::{Block, errors};
use crate::function::{Function, Home, Written, allow_lints, directions};
use crate::options::Mode;
use crate::rewrite::ResolveAssociated;
use proc_macro2::TokenStream;
use pullback_ir::syntax::visitors::visit_mut::VisitMut;
use quote::{ToTokens, format_ident, quote};
use syn::{Path, Type, parse_quote};

pub fn expand(block: &Block, name: &str, source: &Type) -> TokenStream {
    [block.written.to_token_stream(), twin(block, name, source)].into_iter().collect()
}

pub(super) fn twin(block: &Block, name: &str, source: &Type) -> TokenStream {
    let mut expanded = TokenStream::new();
    for (method, options) in &block.methods {
        let runtime = options.runtime();
        let way = format_ident!("{name}");
        let twin: Path = parse_quote!(#runtime::Conversion<#source, #runtime::via::#way>);
        let owner = block.owner(Home::Operator, Some(twin.clone()));
        let mut sig = method.sig.clone();
        ResolveAssociated(&block.written.items).visit_signature_mut(&mut sig);
        let written = Written { vis: &method.vis, sig: &sig, body: Some(&method.block) };
        let function = match Function::read(written, &owner, options) {
            Ok(Some(function)) => function,
            // A helper may be one that nothing calls.
            other => {
                expanded.extend(errors(other.err().filter(|_| options.helper.is_none())));
                continue;
            }
        };
        let bodies = function.operator_bodies(&[(quote!(#source), quote!(Loan))]);
        let functions = bodies.functions;
        let errors = errors(bodies.error);
        let test = function.test();
        let mut generics = owner.generics.clone();
        generics.make_where_clause().predicates.extend(function.outer_bounds());
        let target = &block.header.self_ty;
        let bounds = &generics.where_clause;
        let output = &function.signature.result;
        let loan = function.operand_loan(0, source);
        let [has_reverse, has_forward, has_hessian] = Mode::ALL.map(|mode| function.flag(mode));
        let directions = directions();
        let allow = allow_lints();
        expanded.extend(quote! {
            #allow
            impl #generics #twin for #target #bounds {
                type Output = #output;
                type Loan<'__loan, #directions: #runtime::Directions> = #loan;
                type HasReverse = #has_reverse;
                type HasForward = #has_forward;
                type HasHessian = #has_hessian;
                #(#functions)*
            }
            #errors
            #test
        });
    }
    expanded
}
