//! The `impl` of an operator gets a twin, of the runtime's trait for that operator's derivatives.

use super::{Block, errors};
use crate::function::{Function, Home, Written, allow_lints, directions};
use crate::lints::local_impl;
use crate::options::Mode;
use crate::rewrite::ResolveAssociated;
use proc_macro2::TokenStream;
use pullback_ir::syntax::visitors::visit_mut::VisitMut;
use quote::{ToTokens, format_ident, quote};
use syn::{Path, Type, parse_quote};

pub fn is_operator(name: &str) -> bool {
    name == "Neg"
        || ["Add", "Sub", "Mul", "Div", "Rem"].contains(&name.strip_suffix("Assign").unwrap_or(name))
}

pub fn expand(block: &Block, name: &str) -> TokenStream {
    [block.written.to_token_stream(), twin(block, name)].into_iter().collect()
}

pub(super) fn twin(block: &Block, name: &str) -> TokenStream {
    let mut expanded = TokenStream::new();
    let symbol = format_ident!("{name}");
    let assigns = name.ends_with("Assign");
    let left: &Type = &block.header.self_ty;
    let right = match block.trait_argument() {
        _ if name == "Neg" => parse_quote!(()),
        argument => argument.unwrap_or(left).clone(),
    };
    for (method, options) in &block.methods {
        let runtime = options.runtime();
        let twin = if assigns { quote!(AssignOperator) } else { quote!(Operator) };
        let twin: Path = parse_quote!(#runtime::#twin<#runtime::op::#symbol, #right>);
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
        let this = if assigns { quote!(&mut Self) } else { quote!(Self) };
        let bodies =
            function.operator_bodies(&[(this, quote!(LeftLoan)), (quote!(#right), quote!(RightLoan))]);
        let functions = bodies.functions;
        let errors = errors(bodies.error);
        let test = function.test();
        let mut generics = owner.generics.clone();
        generics.make_where_clause().predicates.extend(function.outer_bounds());
        let bounds = &generics.where_clause;
        let output = crate::rewrite::associated_type(&block.written.items, "Output").into_iter();
        let left_loan = function.operand_loan(0, left);
        let right_loan = function.operand_loan(1, &right);
        let [has_reverse, has_forward, has_hessian] = Mode::ALL.map(|mode| function.flag(mode));
        let directions = directions();
        let allow = allow_lints();
        let derivatives = local_impl(left, |left| {
            quote! {
                #allow
                impl #generics #twin for #left #bounds {
                    #(type Output = #output;)*
                    type LeftLoan<'__loan, #directions: #runtime::Directions> = #left_loan;
                    type RightLoan<'__loan, #directions: #runtime::Directions> = #right_loan;
                    type HasReverse = #has_reverse;
                    type HasForward = #has_forward;
                    type HasHessian = #has_hessian;
                    #(#functions)*
                }
            }
        });
        expanded.extend(quote!(#derivatives #errors #test));
    }
    expanded
}
