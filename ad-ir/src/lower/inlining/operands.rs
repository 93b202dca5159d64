//! Operands whose type only the bounds of a generic function decide.
//!
//! In `x * cast(0.5)` with `x: T`, the one `Mul` that `T: Float` brings says what `cast` gives. An `f64` has several,
//! so an instance has to state the type.

use crate::ir::Binary;
use crate::resolve::{ItemKind, Meaning, Namespace, Sight, Template};
use crate::syntax::visitors::visit_mut::{self, VisitMut};
use crate::syntax::{Bounds, is_among, last_name, plain};
use proc_macro2::Ident;
use syn::{Expr, parse_quote_spanned, spanned::Spanned};

/// The functions of `std` and `num_traits` that give whatever is expected of them.
const OPEN_FUNCTIONS: &str = "cast default one zero";

/// `template`, with the type of each such operand written out, if it has one generic float.
pub(super) fn with_stated_types(mut template: Template, sight: &Sight) -> Template {
    let outer = template.header.as_ref().map(|header| &header.generics);
    let generics: Vec<_> = outer.into_iter().chain([&template.function.sig.generics]).collect();
    let mut bounds = Bounds::written(&generics);
    sight.elaborate(&mut bounds);
    let parameters = generics.iter().flat_map(|generics| generics.type_params());
    let floats: Vec<_> = parameters.map(|it| it.ident.clone()).filter(|it| bounds.is_float(it)).collect();
    if let [float] = &floats[..]
        && !bounds.mixes_operands()
    {
        Stating { sight, float }.visit_block_mut(&mut template.function.block);
    }
    template
}

/// An array's `sum` has a result of its own.
fn is_iterator(expr: &Expr) -> bool {
    match plain(expr) {
        Expr::MethodCall(call) => {
            call.method == "iter" || call.method == "into_iter" || is_iterator(&call.receiver)
        }
        other => matches!(other, Expr::Range(_)),
    }
}

struct Stating<'a> {
    sight: &'a Sight,
    float: &'a Ident,
}

impl Stating<'_> {
    fn is_open(&self, operand: &Expr) -> bool {
        match plain(operand) {
            Expr::MethodCall(call) if call.method == "unwrap" || call.method == "expect" => {
                self.is_open(&call.receiver)
            }
            Expr::MethodCall(call) if call.turbofish.is_none() => match &*call.method.to_string() {
                "as_" | "into" => true,
                "product" | "sum" => is_iterator(&call.receiver),
                _ => false,
            },
            Expr::Call(call) if let Expr::Path(function) = plain(&call.func) => {
                let path = &function.path;
                let is_bare =
                    function.qself.is_none() && path.segments.iter().all(|it| it.arguments.is_none());
                is_bare && self.gives_what_is_expected(path)
            }
            _ => false,
        }
    }

    fn gives_what_is_expected(&self, path: &syn::Path) -> bool {
        if let Meaning::Item(item) = self.sight.meaning(path, Namespace::Values) {
            return *self.sight.kind(item) == ItemKind::Function && self.sight.gives_what_is_expected(item);
        }
        let owner = path.segments.iter().nth_back(1).map(|segment| segment.ident.to_string());
        let name = last_name(path);
        match owner.as_deref() {
            Some("NumCast") => name == "from",
            Some("FromPrimitive") => name.starts_with("from_"),
            Some(owner) => {
                is_among("Default One Zero num num_traits cast", owner) && is_among(OPEN_FUNCTIONS, &name)
            }
            None => false,
        }
    }
}

impl VisitMut for Stating<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        let Expr::Binary(binary) = expr else { return };
        let is_arithmetic = Binary::of(&binary.op).is_some_and(|(op, _)| op.is_arithmetic());
        if is_arithmetic && self.is_open(&binary.right) {
            let Self { float, .. } = self;
            let operand = &binary.right;
            *binary.right =
                parse_quote_spanned!(operand.span()=> ({ let __operand: #float = #operand; __operand }));
        }
    }
}
