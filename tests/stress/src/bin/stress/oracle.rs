//! Rewrites a program for dual numbers.

use pullback_stress::Precision;
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, ExprCast, ExprMethodCall, Generics, Ident, Lit, Macro, Type, parse_quote};

pub fn on_duals(items: &str, precision: Precision) -> syn::Result<String> {
    let mut file = syn::parse_file(items)?;
    OnDuals { precision, carried: Vec::new() }.visit_file_mut(&mut file);
    Ok(prettyplease::unparse(&file))
}

struct OnDuals {
    precision: Precision,
    /// What the assignments and folds around here replace. A maximum of one of these may be a running one.
    carried: Vec<String>,
}

fn spelling(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string().replace(['(', ')', ' '], "")
}

fn is_extreme(name: &Ident) -> bool {
    name == "max" || name == "min"
}

fn is_dual(ty: &Type) -> bool {
    spelling(ty) == "Dual"
}

impl OnDuals {
    /// What `expr` replaces on each pass, if it is in a loop.
    fn replaced_by(expr: &Expr) -> Option<String> {
        match expr {
            Expr::Assign(assignment) => Some(spelling(&assignment.left)),
            Expr::Closure(closure) if closure.inputs.len() == 2 => Some(spelling(&closure.inputs[0])),
            _ => None,
        }
    }

    fn method_call(&self, call: &ExprMethodCall) -> Option<Expr> {
        let ExprMethodCall { receiver, method, args, .. } = call;
        let is_carried = |operand: &Expr| self.carried.contains(&spelling(operand));
        if is_extreme(method) && args.len() == 1 && (is_carried(receiver) || is_carried(&args[0])) {
            let running = format_ident!("running_{method}");
            return Some(parse_quote!(#receiver.#running(#args)));
        }
        if let Expr::MethodCall(ExprMethodCall { receiver, method: inner, .. }) = &**receiver
            && inner == "sqrt"
        {
            match (&*method.to_string(), &*spelling(args)) {
                ("powi", "2") => return Some(parse_quote!(#receiver.square_of_root())),
                ("cos", _) => return Some(parse_quote!(#receiver.cosine_of_root())),
                _ => {}
            }
        }
        // A chain of rayon's becomes the sequential one with the same items.
        let sequential = method.to_string().replace("par_", "").replace("flat_map_iter", "flat_map");
        (*method != sequential).then(|| {
            Expr::MethodCall(ExprMethodCall { method: format_ident!("{sequential}"), ..call.clone() })
        })
    }

    fn rewritten(&self, expr: &Expr) -> Option<Expr> {
        Some(match expr {
            Expr::Lit(literal) if matches!(literal.lit, Lit::Float(_)) => match self.precision {
                Precision::Single => parse_quote!(Dual::of(#literal as f32 as f64)),
                Precision::Double | Precision::Mixed => parse_quote!(Dual::of(#literal)),
            },
            Expr::Cast(ExprCast { expr, ty, .. }) if is_dual(ty) => parse_quote!(Dual::of((#expr) as f64)),
            Expr::Cast(ExprCast { expr, ty, .. }) if spelling(ty) == "usize" => {
                parse_quote!(Dual::to_usize(#expr))
            }
            // It is what a fold or a kernel's reduction takes.
            Expr::Path(path) if ["Dual::max", "Dual::min"].contains(&&*spelling(path)) => {
                let running = format_ident!("running_{}", path.path.segments[1].ident);
                parse_quote!(Dual::#running)
            }
            Expr::MethodCall(call) => self.method_call(call)?,
            // The operators of floats read their operands by value, and the right one first in an assignment.
            Expr::Binary(syn::ExprBinary { left, op, right, .. }) => match &*spelling(op) {
                "+=" | "-=" | "*=" | "/=" => parse_quote!({ let right = #right; #left #op right }),
                "<" | "<=" | ">" | ">=" | "==" | "!=" => parse_quote!((({ #left }) #op ({ #right }))),
                _ => return None,
            },
            _ => return None,
        })
    }
}

impl VisitMut for OnDuals {
    fn visit_ident_mut(&mut self, name: &mut Ident) {
        if name == "f64" || name == "f32" || name == "T" {
            *name = parse_quote!(Dual);
        }
    }

    fn visit_generics_mut(&mut self, generics: &mut Generics) {
        let params = generics.lifetimes().cloned().map(syn::GenericParam::Lifetime).collect();
        *generics = Generics { params, ..Generics::default() };
    }

    fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
        let text = attribute.meta.to_token_stream().to_string();
        let text = text.replace(", Differentiable", "").replace("Differentiable", "");
        let meta: syn::Meta = syn::parse_str(if text.starts_with("derive") || text.starts_with("cfg") {
            &text
        } else {
            "allow()"
        })
        .expect("it is a list");
        attribute.meta = meta;
    }

    /// The grammar keeps floats out of the macros whose arguments are not expressions.
    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let tokens = &call.tokens;
        let Ok(mut list) = syn::parse2(quote!([#tokens])) else { return };
        self.visit_expr_mut(&mut list);
        call.tokens = match list {
            Expr::Repeat(syn::ExprRepeat { expr, len, .. }) => quote!(#expr; #len),
            Expr::Array(array) => array.elems.into_token_stream(),
            _ => unreachable!("it is in brackets"),
        };
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        // Only a cast to the other float and back is written as two casts.
        if let Expr::Cast(outer) = expr
            && let Expr::Cast(ExprCast { expr: float, .. }) = &*outer.expr
        {
            *expr = parse_quote!(Dual::narrowed(#float));
        }
        let depth = self.carried.len();
        self.carried.extend(Self::replaced_by(expr));
        visit_mut::visit_expr_mut(self, expr);
        self.carried.truncate(depth);
        if let Some(rewritten) = self.rewritten(expr) {
            *expr = rewritten;
        }
    }
}
