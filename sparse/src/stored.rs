//! Runs a loop in its written order, but only over the stored entries of one fiber.
//!
//! This serves loops that cannot be reordered, as in a triangular solve or a search for a row's largest
//! entry. It needs a body that does nothing where the entry is absent, and otherwise takes any code:
//!
//! ```text
//! for j in 0..n { if let Some(w) = a.get([i, j]) { queue.push((j, w)) } }
//! for at in first..last { let j = last_coordinate(a, at); queue.push((j, a.__value_at(at))) }
//! ```

use crate::ir::Storage;
use crate::read::scope::Scope;
use crate::read::syntax::{bound_in, name_of, root_of, ungrouped};
use crate::read::{Reader, assigned_places};
use crate::{Context, local};
use proc_macro2::Ident;
use pullback_ir::syntax::mentions;
use pullback_ir::syntax::visitors::visit::{self, Visit};
use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};
use syn::{Expr, ExprForLoop, Pat, parse_quote};

/// `tensor[index]` or `tensor.get(index)`.
#[derive(Clone, Copy, PartialEq)]
pub struct Lookup<'a> {
    pub tensor: &'a Expr,
    pub index: &'a Expr,
}

impl<'a> Lookup<'a> {
    pub fn of(expr: &'a Expr) -> Option<Self> {
        match expr {
            Expr::Index(index) => Some(Self { tensor: &index.expr, index: &index.index }),
            Expr::MethodCall(call) if call.method == "get" => {
                Some(Self { tensor: &call.receiver, index: call.args.first()? })
            }
            _ => None,
        }
    }

    pub fn all_in(block: &'a syn::Block) -> Vec<Self> {
        struct Lookups<'a>(Vec<Lookup<'a>>);
        impl<'a> Visit<'a> for Lookups<'a> {
            fn visit_expr(&mut self, expr: &'a Expr) {
                self.0.extend(Lookup::of(expr));
                visit::visit_expr(self, expr);
            }
        }
        let mut lookups = Lookups(Vec::new());
        lookups.visit_block(block);
        lookups.0
    }

    fn subscripts(self) -> Vec<&'a Expr> {
        match ungrouped(self.index) {
            Expr::Array(list) => list.elems.iter().collect(),
            single => vec![single],
        }
    }
}

pub struct StoredLoop {
    pub tensor: Ident,
    /// Finds the positions that the loop runs over.
    pub before: syn::Stmt,
    pub each: ExprForLoop,
}

/// The loop over the stored entries of some tensor, if it can be one.
pub fn over_stored(scope: &Scope, each: &ExprForLoop, context: &Context) -> Option<StoredLoop> {
    Lookup::all_in(&each.body).into_iter().find_map(|lookup| driven_by(lookup, scope, each, context))
}

fn driven_by(lookup: Lookup, scope: &Scope, each: &ExprForLoop, context: &Context) -> Option<StoredLoop> {
    let Pat::Ident(syn::PatIdent { ident: variable, mutability: None, .. }) = &*each.pat else { return None };
    let (range, is_reversed) = match ungrouped(&each.expr) {
        Expr::MethodCall(call) if call.method == "rev" => (ungrouped(&call.receiver), true),
        range => (range, false),
    };
    let tensor = name_of(lookup.tensor)?;
    let subscripts = lookup.subscripts();
    let binding = scope.find(tensor).filter(|binding| !binding.extents.is_empty())?;
    let Some(Storage::Sparse(format)) = &binding.sort.storage else { return None };
    let along = format.levels.last().filter(|level| level.is_contiguous())?.dimension;

    let changed = changed_in(&each.body);
    let is_fixed = |(at, subscript): (usize, &&Expr)| {
        at == along || is_arithmetic(subscript) && !mentions(subscript, |name| name == variable)
    };
    let is_fiber = subscripts.len() == format.rank()
        && name_of(subscripts[along]) == Some(variable)
        && subscripts.iter().enumerate().all(is_fixed)
        && !changed.contains(tensor)
        && !mentions(lookup.index, |name| changed.contains(name));
    let forward = ExprForLoop { expr: Box::new(range.clone()), ..each.clone() };
    let is_checked = is_fiber.then(|| Reader::idles_without(scope, &forward, variable, lookup))??;

    let Expr::Range(syn::ExprRange { start, end, limits, .. }) = range else { return None };
    let is_closed = matches!(limits, syn::RangeLimits::Closed(_));
    let index = subscripts.iter().enumerate().map(|(at, it)| if at == along { code!(0) } else { code!(#it) });
    let [at, entry] = ["at", "entry"].map(|role| local(&format!("__{role}_{}", scope.bindings.len())));
    let runtime = context.kernels();
    let place = binding.place(tensor);
    let label = tensor.to_string();
    let constant = context.constant(code!((&#place)));
    let element = binding.sort.element.iter();
    let mut body = each.body.clone();
    Entry(lookup, &entry).visit_block_mut(&mut body);
    let statements = body.stmts;
    body.stmts = parse_quote! {
        let #variable: usize = #runtime::last_coordinate(#constant, #at);
        let _ = #variable;
        let #entry #(: #element)* = #tensor.__value_at(#at);
        #(#statements)*
    };
    let fiber = code! {
        #runtime::stored_along(
            #constant, [#(#index),*], (#start, #end, #is_closed), [#(#is_checked),*], #label
        )
    };
    let [first, last] = ["first", "last"].map(local);
    let before = parse_quote!(let (#first, #last): (usize, usize) = #fiber;);
    let expr = if is_reversed { parse_quote!((#first..#last).rev()) } else { parse_quote!(#first..#last) };
    let each = ExprForLoop { pat: parse_quote!(#at), expr, body, ..each.clone() };
    Some(StoredLoop { tensor: tensor.clone(), before, each })
}

/// The names that may stand for something else somewhere in `body`.
fn changed_in(body: &syn::Block) -> Vec<Ident> {
    struct Lent(Vec<Ident>);
    impl Visit<'_> for Lent {
        fn visit_expr_reference(&mut self, reference: &syn::ExprReference) {
            self.0.extend(reference.mutability.and(root_of(&reference.expr)).cloned());
            visit::visit_expr_reference(self, reference);
        }
    }
    let mut names = Lent(bound_in(body));
    names.0.extend(assigned_places(body).into_iter().filter_map(root_of).cloned());
    names.visit_block(body);
    names.0
}

fn is_arithmetic(expr: &Expr) -> bool {
    match ungrouped(expr) {
        Expr::Binary(binary) => is_arithmetic(&binary.left) && is_arithmetic(&binary.right),
        other => matches!(other, Expr::Lit(_) | Expr::Path(_)),
    }
}

/// Replaces a lookup by the variable that holds its entry.
struct Entry<'a>(Lookup<'a>, &'a Ident);

impl VisitMut for Entry<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let entry = self.1;
        match expr {
            _ if Lookup::of(expr) != Some(self.0) => visit_mut::visit_expr_mut(self, expr),
            Expr::Index(_) => *expr = parse_quote!(#entry),
            _ => *expr = parse_quote!(::core::option::Option::Some(#entry)),
        }
    }
}
