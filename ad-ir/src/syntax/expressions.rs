//! What an expression or a path is written as.

use crate::syntax::visitors::visit_mut::{self, VisitMut};
use syn::Expr;

/// `expr` without parentheses.
pub fn plain(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => plain(&inner.expr),
        Expr::Group(inner) => plain(&inner.expr),
        other => other,
    }
}

/// The name or the position of a field.
pub fn label_of(member: &syn::Member) -> String {
    match member {
        syn::Member::Named(name) => syn::ext::IdentExt::unraw(name).to_string(),
        syn::Member::Unnamed(position) => position.index.to_string(),
    }
}

pub fn last_name(path: &syn::Path) -> String {
    path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

/// The variable or constant at the root of a place.
pub fn root_name(expr: &Expr) -> Option<String> {
    match plain(expr) {
        Expr::Path(path) => Some(last_name(&path.path)),
        Expr::Field(field) => root_name(&field.base),
        Expr::Index(index) => root_name(&index.expr),
        Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => root_name(expr),
        _ => None,
    }
}

/// Whether it names a place, which cannot be passed through a function.
pub fn is_place(expr: &Expr) -> bool {
    match expr {
        Expr::Paren(inner) => is_place(&inner.expr),
        Expr::Group(inner) => is_place(&inner.expr),
        Expr::Unary(unary) => matches!(unary.op, syn::UnOp::Deref(_)),
        _ => matches!(expr, Expr::Path(_) | Expr::Field(_) | Expr::Index(_)),
    }
}

/// `template` with `parts` in place of its `_`s, in order. Unlike `parse_quote!`, this keeps their ids.
pub fn filled(mut template: Expr, parts: impl IntoIterator<Item = Expr>) -> Expr {
    struct Filler<I>(I);
    impl<I: Iterator<Item = Expr>> VisitMut for Filler<I> {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            match expr {
                Expr::Infer(_) if let Some(part) = self.0.next() => *expr = part,
                _ => visit_mut::visit_expr_mut(self, expr),
            }
        }
    }
    Filler(parts.into_iter()).visit_expr_mut(&mut template);
    template
}

/// The name before the last one, if there is one, and the last.
pub fn owner_and_name(path: &syn::Path) -> (Option<String>, String) {
    (path.segments.iter().nth_back(1).map(|owner| owner.ident.to_string()), last_name(path))
}

/// Shows `change` each argument of a macro that takes expressions, and drops those that it answers `false`.
pub fn change_macro_arguments(call: &mut syn::Macro, change: &mut dyn FnMut(&mut Expr) -> bool) {
    let changed = call.parse_body_with(|input: syn::parse::ParseStream| {
        let mut tokens = proc_macro2::TokenStream::new();
        while !input.is_empty() {
            let mut argument = input.parse()?;
            let semicolon: Option<syn::Token![;]> = input.parse()?;
            let comma: Option<syn::Token![,]> =
                if semicolon.is_some() || input.is_empty() { None } else { Some(input.parse()?) };
            if change(&mut argument) {
                tokens.extend(quote::quote!(#argument #semicolon #comma));
            }
        }
        Ok(tokens)
    });
    if let Ok(tokens) = changed {
        call.tokens = tokens;
    }
}
