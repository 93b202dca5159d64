//! Gives a name to each field that a loop indexes as a tensor, since a nest's operands are variables.
//!
//! Before `for .. { y[i] += self.a[[i, j]] }` comes `let self_a: &Csr<f64> = &self.a;`.

use crate::Types;
use crate::ir::Storage;
use crate::read::assigned_places;
use crate::read::scope::Scope;
use crate::read::syntax::{name_of, ungrouped};
use crate::stored::Lookup;
use proc_macro2::Ident;
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprForLoop, Stmt, Type, parse_quote};

/// Rewrites the loop, and returns the statements that go before it.
pub fn name_fields(scope: &Scope, each: &mut ExprForLoop) -> Vec<Stmt> {
    let Some(types) = scope.types.as_deref() else { return Vec::new() };
    let mut fields: Vec<Expr> = Vec::new();
    for lookup in Lookup::all_in(&each.body) {
        let field = ungrouped(lookup.tensor);
        if matches!(field, Expr::Field(_)) && !fields.contains(field) {
            fields.push(field.clone());
        }
    }
    let name = |field: Expr| {
        let ty = match type_of(scope, types, &field, each)? {
            Type::Reference(reference) => *reference.elem,
            ty => ty,
        };
        let (Storage::Sparse(_) | Storage::Array(..)) = scope.sort_of(&ty).storage? else { return None };
        let is_indexed = |place: &&Expr| matches!(place, Expr::Index(it) if *ungrouped(&it.expr) == field);
        let is_written = assigned_places(&each.body).iter().any(is_indexed);
        // The borrow lasts through the loop, so that must not change the field in any other way.
        let mut others = OtherUses { field: &field, are_there: false };
        others.visit_expr_for_loop(each);
        if others.are_there && (is_written || scope.may_change(root_of(&field)?)) {
            return None;
        }
        let name = crate::local(
            &field.to_token_stream().to_string().replace(' ', "").replace("r#", "").replace('.', "_"),
        );
        Rename { field: &field, name: &name }.visit_expr_for_loop_mut(each);
        let unique = is_written.then(|| code!(mut));
        Some(parse_quote!(let #name: &#unique #ty = &#unique #field;))
    };
    fields.into_iter().filter_map(name).collect()
}

fn root_of(place: &Expr) -> Option<&Ident> {
    if let Expr::Field(field) = ungrouped(place) { root_of(&field.base) } else { name_of(place) }
}

/// The type of a field of a field of .. a variable from outside the loop.
fn type_of(scope: &Scope, types: &dyn Types, place: &Expr, each: &ExprForLoop) -> Option<Type> {
    if let Expr::Field(field) = ungrouped(place) {
        return types.field(&type_of(scope, types, &field.base, each)?, &field.member);
    }
    let name = name_of(place)?;
    let inner =
        [crate::read::syntax::names_in(&each.pat), crate::read::syntax::bound_in(&each.body)].concat();
    scope.written_type(name).filter(|_| !inner.contains(name))
}

/// Looks for uses of a field, or of what holds it, other than to index it or to measure it.
struct OtherUses<'a> {
    field: &'a Expr,
    are_there: bool,
}

impl Visit<'_> for OtherUses<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        let is_field = |expr: &Expr| ungrouped(expr) == self.field;
        let mut holders = std::iter::successors(Some(self.field), |place| match place {
            Expr::Field(field) => Some(ungrouped(&field.base)),
            _ => None,
        });
        match expr {
            _ if let Some(lookup) = Lookup::of(expr).filter(|it| is_field(it.tensor)) => {
                self.visit_expr(lookup.index)
            }
            Expr::MethodCall(call)
                if is_field(&call.receiver)
                    && crate::read::syntax::SHAPE_QUERIES.iter().any(|query| call.method == query) => {}
            _ if holders.any(|holder| holder == expr) => self.are_there = true,
            // It is another field.
            Expr::Field(_) if root_of(expr).is_some() => {}
            _ => visit::visit_expr(self, expr),
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.are_there |= pullback_ir::syntax::mentions(call, |name| Some(name) == root_of(self.field));
    }
}

struct Rename<'a> {
    field: &'a Expr,
    name: &'a Ident,
}

impl VisitMut for Rename<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let name = self.name;
        let tensor = match expr {
            Expr::Index(index) => Some(&mut *index.expr),
            Expr::MethodCall(call) if call.method != "clone" => Some(&mut *call.receiver),
            _ => None,
        };
        if let Some(tensor) = tensor.filter(|tensor| ungrouped(tensor) == self.field) {
            *tensor = parse_quote!(#name);
        }
        visit_mut::visit_expr_mut(self, expr);
    }
}
