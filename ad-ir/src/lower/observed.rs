//! Assertions, prints and comparators run as they are written, on differentiated values. A call in one could
//! put such a value where later code finds it as a constant, so rustc is asked to show that it has nowhere
//! to.

use super::constant::free_variables;
use super::val::{Env, Val};
use super::{Flow, Lowerer, method};
use crate::ir::{Kind, Mutability};
use crate::library::{self, Shelf};
use crate::names::{arguments_of, bindings};
use crate::syntax::visitors::visit::{self, Visit};
use crate::syntax::{last_name, located, mentions};
use std::collections::{BTreeMap, HashSet};
use syn::{Expr, parse_quote};

/// Whether a method of this name is one of those that store nothing.
fn only_reads(name: &str) -> bool {
    method::is_arithmetic(name)
        || method::OBSERVERS.contains(&name)
        || [Shelf::View, Shelf::Adaptor, Shelf::Consumer, Shelf::Variant]
            .iter()
            .any(|&on| library::holds(on, name))
        || ["sum", "product", "collect", "cmp", "shape"].contains(&name)
}

/// The parts of an expression that could store a differentiated value.
struct Stores<'a> {
    /// Whether a free variable is differentiated.
    is_tainted: &'a dyn Fn(&str) -> bool,
    /// The variables of the code itself, any of which may be.
    own: HashSet<String>,
    found: Vec<Expr>,
}

impl Visit<'_> for Stores<'_> {
    fn visit_pat(&mut self, pattern: &syn::Pat) {
        self.own.extend(bindings(pattern).iter().map(|binding| binding.ident.to_string()));
    }

    /// What is given a name can be written to under that name.
    fn visit_local_init(&mut self, init: &syn::LocalInit) {
        self.found.push((*init.expr).clone());
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        arguments_of(call).iter().for_each(|argument| self.visit_expr(argument));
    }

    fn visit_expr(&mut self, expr: &Expr) {
        visit::visit_expr(self, expr);
        let may_store = match expr {
            Expr::MethodCall(call) => !only_reads(&call.method.to_string()),
            Expr::Binary(binary) => matches!(crate::ir::Binary::of(&binary.op), Some((_, true))),
            _ => matches!(expr, Expr::Call(_) | Expr::Assign(_)),
        };
        let is_varied =
            |name: &syn::Ident| self.own.contains(&name.to_string()) || (self.is_tainted)(&name.to_string());
        if may_store && mentions(expr, is_varied) {
            self.found.push(expr.clone());
        }
    }
}

/// The paths in capitals, which may be statics.
#[derive(Default)]
struct Statics(Vec<syn::ExprPath>);

impl Visit<'_> for Statics {
    fn visit_expr_path(&mut self, path: &syn::ExprPath) {
        let name = last_name(&path.path);
        let is_in_capitals = name.len() > 1 && name == name.to_uppercase();
        self.0.extend((is_in_capitals && path.qself.is_none()).then(|| path.clone()));
    }
}

impl Lowerer<'_> {
    /// Has rustc refuse `expr` if a call in it is given both a differentiated value and a way to store it.
    pub(super) fn expect_no_stores(&mut self, expr: &Expr) -> Flow<()> {
        if self.env.in_library {
            return Ok(());
        }
        let is_tainted = |name: &str| self.env.get(name).is_some_and(|val| self.is_tainted(val));
        let mut stores = Stores { is_tainted: &is_tainted, own: HashSet::new(), found: Vec::new() };
        stores.visit_expr(expr);
        let Stores { own, found, .. } = stores;
        let mut variables = BTreeMap::new();
        let mut statics = Statics::default();
        for store in &found {
            self.refuse_kept_in(store)?;
            reachable(store, &self.env, "", &mut variables);
            statics.visit_expr(store);
        }
        for val in variables.into_values() {
            let (target, _) = self.referent(val)?;
            if matches!(&target, Val::Place(place) if !self.b.function.types.is_transparent(place.ty)) {
                self.expect_sealed(parse_quote!(held), &[("held", target.borrowed(Mutability::Shared))])?;
            }
        }
        statics.0.retain(|path| {
            let name = last_name(&path.path);
            !own.contains(&name) && self.env.get(&name).is_none()
        });
        statics.0.iter().try_for_each(|path| self.expect_sealed(parse_quote!(&#path), &[]))
    }

    fn expect_sealed(&mut self, reference: Expr, given: &[(&str, Val)]) -> Flow<()> {
        let span = self.b.span;
        let runtime = located(self.source.runtime, span);
        let key = quote::quote_spanned!(span=> #runtime::key_of(#reference).__pointee().__pointee());
        // Of a type parameter rustc can prove no more than that it is `Differentiable`.
        let unless_differentiable =
            self.source.is_generic().then(|| quote::quote_spanned!(span=> .__unless_differentiable()));
        let question = syn::parse_quote_spanned! {span=>
            #runtime::guess::expect_sealed(#key #unless_differentiable.__sealed(), #key.__unsynchronised())
        };
        let ty = self.types().add(Kind::Tuple(Vec::new()));
        self.native(question, given, ty).map(drop)
    }
}

/// The variables that `expr` names, and those that the closures among them capture, each under a name of its
/// own.
fn reachable(expr: &Expr, env: &Env, within: &str, found: &mut BTreeMap<String, Val>) {
    for (name, val, _) in free_variables(expr, env).0 {
        let name = format!("{within} {name}");
        match val {
            Val::Closure(closure) => {
                reachable(&Expr::Closure(closure.syntax.clone()), &closure.env, &name, found)
            }
            val => _ = found.insert(name, val),
        }
    }
}
