//! Whether an iterator's closures can be left uncalled, by their form.

use super::constant::free_variables;
use super::val::{Env, Val};
use super::{Lowerer, method};
use crate::Source;
use crate::ir::{Binary, Kind};
use crate::library;
use crate::names::is_variable;
use crate::syntax::visitors::visit::{self, Visit};
use crate::syntax::{last_name, plain};
use syn::Expr;

impl Lowerer<'_> {
    /// Whether calling `function` changes nothing.
    pub(super) fn is_pure_function(&self, function: &Val) -> bool {
        match function {
            Val::Closure(closure) if closure.env.in_library => true,
            Val::Closure(closure) => {
                let (captured, _) = free_variables(&Expr::Closure(closure.syntax.clone()), &closure.env);
                let mut purity = Purity { source: self.source, env: &closure.env, holds: true };
                purity.visit_expr(&closure.syntax.body);
                purity.holds && !captured.iter().any(|(_, val, _)| self.changes_when_used(val))
            }
            Val::Function(path) => is_pure_path(self.source, &path.path),
            _ => false,
        }
    }

    /// Whether a method that only sets up an iterator may change `val`, if it is handed that.
    fn changes_when_used(&self, val: &Val) -> bool {
        match val {
            Val::Ref(target, _) => self.changes_when_used(target),
            Val::Iter(_) | Val::Bundle(_) => true,
            _ if val.is_callable() => !self.is_pure_function(val),
            _ => self.kind_of(val) == Kind::Iterator,
        }
    }
}

fn is_pure_path(source: &Source, path: &syn::Path) -> bool {
    let name = last_name(path);
    (method::is_arithmetic(&name) || name.starts_with(char::is_uppercase)) && source.function(path).is_none()
}

struct Purity<'a> {
    source: &'a Source<'a>,
    env: &'a Env,
    holds: bool,
}

impl Purity<'_> {
    /// Whether the last argument of `call` is the name of a function that may have an effect.
    fn is_given_impure_function(&self, call: &syn::ExprMethodCall) -> bool {
        const TAKE_FUNCTIONS: [&str; 9] = [
            "map",
            "inspect",
            "filter",
            "filter_map",
            "flat_map",
            "take_while",
            "skip_while",
            "map_while",
            "scan",
        ];
        let Some(Expr::Path(function)) = call.args.last().map(plain) else { return false };
        let is_captured = |name: &syn::Ident| is_variable(name) && self.env.get(&name.to_string()).is_some();
        TAKE_FUNCTIONS.iter().any(|name| call.method == name)
            && !function.path.get_ident().is_some_and(is_captured)
            && !is_pure_path(self.source, &function.path)
    }
}

impl Visit<'_> for Purity<'_> {
    fn visit_macro(&mut self, _: &syn::Macro) {
        self.holds = false;
    }

    fn visit_expr(&mut self, expr: &Expr) {
        self.holds &= match expr {
            Expr::Assign(_) | Expr::Call(_) | Expr::Unsafe(_) => false,
            Expr::Reference(borrow) => borrow.mutability.is_none(),
            Expr::Binary(binary) => !matches!(Binary::of(&binary.op), Some((_, true))),
            Expr::MethodCall(call) => match &*call.method.to_string() {
                "len" | "sum" => true,
                "by_ref" => false,
                // With no argument it empties an `Option` or a `Cell`.
                "take" => !call.args.is_empty(),
                name => {
                    method::is_arithmetic(name)
                        || library::is_lazy(name) && !self.is_given_impure_function(call)
                }
            },
            _ => true,
        };
        visit::visit_expr(self, expr);
    }
}
