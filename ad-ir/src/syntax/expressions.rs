//! What an expression or a path is written as.

use syn::Expr;

/// `expr` without parentheses.
pub fn plain(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => plain(&inner.expr),
        Expr::Group(inner) => plain(&inner.expr),
        other => other,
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
