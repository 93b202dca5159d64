//! Rewrites a program for dual numbers.

use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, Generics, Ident, Lit, Macro, parse_quote};

pub fn on_duals(items: &str) -> syn::Result<String> {
    let mut file = syn::parse_file(items)?;
    OnDuals.visit_file_mut(&mut file);
    Ok(prettyplease::unparse(&file))
}

struct OnDuals;

impl VisitMut for OnDuals {
    fn visit_ident_mut(&mut self, name: &mut Ident) {
        if name == "f64" || name == "T" {
            *name = parse_quote!(Dual);
        }
    }

    fn visit_generics_mut(&mut self, generics: &mut Generics) {
        *generics = Generics::default();
    }

    fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
        let text = attribute.meta.to_token_stream().to_string().replace(", Differentiable", "");
        let meta: syn::Meta =
            syn::parse_str(if text.starts_with("derive") { &text } else { "allow()" }).expect("it is a list");
        attribute.meta = meta;
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let tokens = &call.tokens;
        let mut list: Expr = parse_quote!([#tokens]);
        self.visit_expr_mut(&mut list);
        call.tokens = match list {
            Expr::Repeat(syn::ExprRepeat { expr, len, .. }) => quote!(#expr; #len),
            Expr::Array(array) => array.elems.into_token_stream(),
            _ => unreachable!("it is in brackets"),
        };
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        *expr = match &*expr {
            Expr::Lit(literal) if matches!(literal.lit, Lit::Float(_)) => parse_quote!(Dual::of(#literal)),
            Expr::Cast(syn::ExprCast { expr, ty, .. }) if **ty == parse_quote!(Dual) => {
                parse_quote!(Dual::of((#expr) as f64))
            }
            Expr::Cast(syn::ExprCast { expr, ty, .. }) if **ty == parse_quote!(usize) => {
                parse_quote!(Dual::to_usize(#expr))
            }
            // The operators of floats read their operands by value, and the right one first in an assignment.
            Expr::Binary(syn::ExprBinary { left, op, right, .. }) => match &*op.to_token_stream().to_string()
            {
                "+=" | "-=" | "*=" | "/=" => parse_quote!({ let right = #right; #left #op right }),
                "<" | "<=" | ">" | ">=" | "==" | "!=" => parse_quote!((({ #left }) #op ({ #right }))),
                _ => return,
            },
            _ => return,
        };
    }
}
