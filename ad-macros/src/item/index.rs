//! `Index` has no derivative of its own: the same element is picked out of the shadow.
//!
//! `&self.data[i * n + j]` becomes a *route*, here `[0, i * n + j]`: the number of the branch that
//! returned, and the indices on its way. The shadow is then walked along that branch's fields.

use super::{Block, errors, index_pair};
use crate::function::allow_lints;
use crate::rewrite::associated_type;
use proc_macro2::{Span, TokenStream};
use pullback_ir::syntax::visitors::visit::{self, Visit};
use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};
use pullback_ir::syntax::{last_name, mentions};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Expr, Member, Path, Stmt, parse_quote};

enum Step {
    Field(Member),
    Index(Expr),
}

/// The steps from `self` to the element that `place` names.
fn steps(place: &Expr) -> Option<Vec<Step>> {
    let (base, step) = match place {
        Expr::Path(path) if path.path.is_ident("self") => return Some(Vec::new()),
        Expr::Paren(inner) => return steps(&inner.expr),
        Expr::Group(inner) => return steps(&inner.expr),
        Expr::Field(field) => (&field.base, Step::Field(field.member.clone())),
        Expr::Index(index) if !matches!(*index.index, Expr::Range(_)) => {
            (&index.expr, Step::Index((*index.index).clone()))
        }
        _ => return None,
    };
    let mut steps = steps(base)?;
    steps.push(step);
    Some(steps)
}

pub fn diverges(call: &syn::Macro) -> bool {
    ["panic", "unreachable", "unimplemented", "todo"].contains(&&*last_name(&call.path))
}

/// Shows each expression that a body can return.
struct EachResult<F>(F);

impl<F: FnMut(&mut Expr)> EachResult<F> {
    fn of_body(mut self, body: &mut syn::Block) {
        self.visit_block_mut(body);
        self.tail_of_block(body);
    }

    fn tail_of_block(&mut self, block: &mut syn::Block) {
        if let Some(Stmt::Expr(tail, None)) = block.stmts.last_mut() {
            self.tail(tail);
        }
    }

    fn tail(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Block(inner) if inner.label.is_none() => self.tail_of_block(&mut inner.block),
            Expr::Paren(inner) => self.tail(&mut inner.expr),
            Expr::Group(inner) => self.tail(&mut inner.expr),
            Expr::Match(choice) => choice.arms.iter_mut().for_each(|arm| self.tail(&mut arm.body)),
            Expr::If(choice) => {
                self.tail_of_block(&mut choice.then_branch);
                choice.else_branch.iter_mut().for_each(|(_, otherwise)| self.tail(otherwise));
            }
            Expr::Return(_) => {}
            Expr::Macro(call) if diverges(&call.mac) => {}
            result => (self.0)(result),
        }
    }
}

impl<F: FnMut(&mut Expr)> VisitMut for EachResult<F> {
    fn visit_expr_return_mut(&mut self, exit: &mut syn::ExprReturn) {
        visit_mut::visit_expr_return_mut(self, exit);
        exit.expr.iter_mut().for_each(|result| self.tail(result));
    }
    fn visit_expr_closure_mut(&mut self, _: &mut syn::ExprClosure) {}
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// The steps of each branch, in the order of [`EachResult`].
fn branches(body: &syn::Block) -> syn::Result<Vec<Vec<Step>>> {
    refuse_effects(body)?;
    let mut branches = Vec::new();
    let read = |result: &mut Expr| {
        let advice = "`#[autodiff]` follows indexing only to one element of a field, as in \
                      `&self.data[i]`; write that, or use an ordinary method";
        let steps = if let Expr::Reference(reference) = result { steps(&reference.expr) } else { None };
        branches.push(steps.ok_or_else(|| Error::new_spanned(result, advice)));
    };
    EachResult(read).of_body(&mut body.clone());
    branches.into_iter().collect()
}

/// The derivative runs the body to find an element's shadow, and may read an element again or not at all.
fn refuse_effects(body: &syn::Block) -> syn::Result<()> {
    const WRITERS: &str =
        "set replace update store swap fetch_add fetch_sub borrow_mut with_borrow_mut lock write send";
    struct Effects(Option<Span>);
    impl Visit<'_> for Effects {
        fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
            if WRITERS.split(' ').any(|writer| call.method == writer) {
                self.0.get_or_insert(call.method.span());
            }
            visit::visit_expr_method_call(self, call);
        }
        fn visit_macro(&mut self, call: &syn::Macro) {
            if ["print", "println", "eprint", "eprintln", "dbg"].contains(&&*last_name(&call.path)) {
                self.0.get_or_insert(call.path.span());
            }
        }
    }
    let mut effects = Effects(None);
    effects.visit_block(body);
    let advice = "the derivative may index more or less often than the function does, so `#[autodiff]` takes \
                  no effect here; move it to an ordinary method";
    effects.0.map_or(Ok(()), |span| Err(Error::new(span, advice)))
}

fn indices(steps: &[Step]) -> impl Iterator<Item = &Expr> {
    steps.iter().filter_map(|step| if let Step::Index(index) = step { Some(index) } else { None })
}

/// The arms of a `match` that walk from `whole` along each branch, with the given accessors.
fn walks(branches: &[Vec<Step>], runtime: &Path, part: TokenStream, at: TokenStream) -> TokenStream {
    let walk = |(branch, steps): (usize, &Vec<Step>)| {
        let mut used = 0_usize;
        let reached = steps.iter().fold(quote!(whole), |reached, step| match step {
            Step::Field(Member::Named(name)) => {
                let name = name.unraw().to_string();
                quote!(#runtime::#part::<0, { #runtime::name(#name) }, _>(#reached))
            }
            Step::Field(position) => quote!(#runtime::#part::<0, #position, _>(#reached)),
            Step::Index(_) => {
                used += 1;
                quote!(#runtime::#at(#reached, steps[#used]))
            }
        });
        quote!(#branch => #reached,)
    };
    branches.iter().enumerate().map(walk).collect()
}

pub fn expand(block: &Block, is_mutable: bool) -> TokenStream {
    let mut expanded = block.written.to_token_stream();
    for (method, options) in &block.methods {
        let (mut body, branches, error) = match branches(&method.block) {
            Ok(branches) => (method.block.clone(), branches, None),
            Err(error) => (parse_quote!({ ::core::unreachable!() }), Vec::new(), Some(error)),
        };
        expanded.extend(index_pair::agreement(
            block,
            method,
            &options.runtime(),
            is_mutable,
            error.is_none(),
        ));
        expanded.extend(errors(error.into_iter().chain(options.error.clone())));
        let (Some(index), Some(output), false) =
            (block.trait_argument(), associated_type(&block.written.items, "Output"), is_mutable)
        else {
            continue;
        };

        let runtime = options.runtime();
        let longest = branches.iter().map(|steps| indices(steps).count()).max().unwrap_or(0);
        let mut numbered = branches.iter().enumerate();
        let to_route = |result: &mut Expr| {
            let Some((branch, steps)) = numbered.next() else { return };
            let padded = indices(steps).cloned().chain(std::iter::repeat(parse_quote!(0))).take(longest);
            *result = parse_quote!(#runtime::Route::new([#branch #(, #padded)*]));
        };
        EachResult(to_route).of_body(&mut body);

        let self_ty = &block.header.self_ty;
        let inputs = &method.sig.inputs;
        let length = longest + 1;
        let mut generics = block.header.generics.clone();
        let written_bounds = generics.where_clause.clone();
        let in_self = block.header.generics.type_params().map(|param| &param.ident);
        for name in in_self.filter(|name| mentions(self_ty, |used| used == *name)) {
            generics.make_where_clause().predicates.push(parse_quote!(#name: #runtime::Differentiable));
        }
        let mut wide = generics.clone();
        wide.params.push(parse_quote!(__Along: #runtime::Directions));
        let bounds = &generics.where_clause;
        let reading = walks(&branches, &runtime, quote!(part), quote!(at));
        let writing = walks(&branches, &runtime, quote!(part_mut), quote!(at_mut));
        let conditions = block.conditions(method);
        let allow = allow_lints();
        expanded.extend(quote! {
            #conditions
            #allow
            const _: () = {
                impl #generics #runtime::Locate<#index> for #self_ty #written_bounds {
                    type Location = #runtime::Route<Self, #index, #length>;
                    type Element = #output;
                    #[inline]
                    fn locate(#inputs) -> Self::Location #body
                }
                impl #wide #runtime::Routed<#index, __Along> for #self_ty #bounds {
                    type Whole = #runtime::ShadowOf<Self, __Along>;
                    type Part = #runtime::ShadowOf<#output, __Along>;
                    #[inline]
                    fn follow<'__s>(
                        whole: &'__s Self::Whole, steps: &[usize]
                    ) -> ::core::option::Option<&'__s Self::Part> {
                        let whole = ::core::option::Option::Some(whole);
                        match steps[0] { #reading _ => ::core::unreachable!() }
                    }
                    #[inline]
                    fn follow_mut<'__s>(
                        whole: &'__s mut Self::Whole, steps: &[usize]
                    ) -> &'__s mut Self::Part {
                        match steps[0] { #writing _ => ::core::unreachable!() }
                    }
                }
            };
        });
    }
    expanded
}
