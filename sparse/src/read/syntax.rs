//! What the form of an expression or a pattern says by itself.

use crate::ir::{Expr, Ty};
use proc_macro2::Ident;
use pullback_ir::syntax::last_name;
use pullback_ir::syntax::visitors::visit::{self, Visit};
use quote::quote;
use syn::Pat;

/// The item and the length of `vec![item; len]`.
pub fn repetition(expr: &syn::Expr) -> Option<[syn::Expr; 2]> {
    let syn::Expr::Macro(call) = expr else { return None };
    let tokens = call.mac.path.is_ident("vec").then_some(&call.mac.tokens)?;
    let repeat: syn::ExprRepeat = syn::parse2(quote!([#tokens])).ok()?;
    Some([*repeat.expr, *repeat.len])
}

/// `expr` without parentheses.
pub fn ungrouped(expr: &syn::Expr) -> &syn::Expr {
    match expr {
        syn::Expr::Paren(syn::ExprParen { expr, .. }) | syn::Expr::Group(syn::ExprGroup { expr, .. }) => {
            ungrouped(expr)
        }
        other => other,
    }
}

pub fn name_of(expr: &syn::Expr) -> Option<&Ident> {
    if let syn::Expr::Path(path) = ungrouped(expr) { path.path.get_ident() } else { None }
}

/// The variable that a place is in.
pub fn root_of(place: &syn::Expr) -> Option<&Ident> {
    match ungrouped(place) {
        syn::Expr::Index(syn::ExprIndex { expr, .. })
        | syn::Expr::Field(syn::ExprField { base: expr, .. })
        | syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => root_of(expr),
        other => name_of(other),
    }
}

struct Names(Vec<Ident>);

impl Visit<'_> for Names {
    fn visit_pat_ident(&mut self, plain: &syn::PatIdent) {
        self.0.push(plain.ident.clone());
        visit::visit_pat_ident(self, plain);
    }
}

pub fn names_in(pattern: &Pat) -> Vec<Ident> {
    let mut names = Names(Vec::new());
    names.visit_pat(pattern);
    names.0
}

/// The names in all the patterns of `block`.
pub fn bound_in(block: &syn::Block) -> Vec<Ident> {
    let mut names = Names(Vec::new());
    names.visit_block(block);
    names.0
}

/// The value of a literal or a well-known constant, and its type if it shows one.
pub fn constant(expr: &syn::Expr) -> Option<(f64, Option<Ty>)> {
    let suffixed = |suffix: &str| (!suffix.is_empty()).then(|| Ty::named(suffix));
    let owner = |path: &syn::Path| path.segments.iter().nth_back(1).map(|it| Ty(it.ident.clone()));
    match ungrouped(expr) {
        syn::Expr::Lit(literal) => match &literal.lit {
            syn::Lit::Float(number) => Some((number.base10_parse().ok()?, suffixed(number.suffix()))),
            syn::Lit::Int(number) => Some((number.base10_parse().ok()?, suffixed(number.suffix()))),
            syn::Lit::Bool(holds) => Some((f64::from(holds.value), Some(Ty::named("bool")))),
            _ => None,
        },
        syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => {
            constant(expr).map(|(value, ty)| (-value, ty))
        }
        syn::Expr::Path(syn::ExprPath { path, .. }) => {
            let ty = owner(path).filter(|ty| ty.0 == "f32" || ty.0 == "f64")?;
            let largest = if ty.0 == "f32" { f32::MAX.into() } else { f64::MAX };
            let named = [
                ("INFINITY", f64::INFINITY),
                ("NEG_INFINITY", f64::NEG_INFINITY),
                ("MAX", largest),
                ("MIN", -largest),
            ];
            named.into_iter().find(|(name, _)| *name == last_name(path)).map(|(_, value)| (value, Some(ty)))
        }
        // Those of `num_traits`, on a float or on a type parameter.
        syn::Expr::Call(call)
            if let (syn::Expr::Path(function), true) = (&*call.func, call.args.is_empty()) =>
        {
            let ty = owner(&function.path)
                .filter(|ty| ty.0.to_string().len() == 1 || ty.0 == "f32" || ty.0 == "f64")?;
            let named = [
                ("zero", 0.0),
                ("one", 1.0),
                ("infinity", f64::INFINITY),
                ("neg_infinity", f64::NEG_INFINITY),
            ];
            named
                .into_iter()
                .find(|(name, _)| *name == last_name(&function.path))
                .map(|(_, value)| (value, Some(ty)))
        }
        _ => None,
    }
}

/// What a tensor made with `item`, or else with zeros, holds.
pub fn fill(item: Option<&syn::Expr>, element: &Ty) -> Option<Expr> {
    let Some(item) = item else { return Some(Expr::zero(element)) };
    let kind = crate::ir::Kind::Constant(Box::new(item.clone()), constant(item)?.0);
    Some(Expr { kind, ty: element.clone() })
        .map(|fill| if fill.is_zero() { Expr::zero(element) } else { fill })
}

/// The methods that ask only for a shape.
pub const SHAPE_QUERIES: [&str; 8] = ["shape", "dim", "raw_dim", "len", "nrows", "ncols", "nnz", "is_empty"];

pub fn is_assignment(op: syn::BinOp) -> bool {
    quote!(#op).to_string().ends_with('=') && !crate::ir::is_comparison(op)
}
