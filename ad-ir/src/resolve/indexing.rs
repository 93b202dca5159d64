//! What the body of an annotated `Index` leads into: other containers of the crate, and helpers that lend.

use super::contents::Types;
use super::index::{ItemId, ItemKind};
use super::names::{Meaning, Namespace};
use super::sight::Sight;
use super::types::generics_of;
use crate::syntax::{mentions, plain};
use proc_macro2::{Ident, Span};
use syn::Expr;

impl Sight {
    /// The names of the fields, of this function's type or inside it, that hold another type with an `Index`.
    pub fn indexable_fields(&self) -> Vec<String> {
        let krate = &*self.krate;
        let Some(owner) = krate.owner_name(self.item) else { return Vec::new() };
        let name_of = |&block: &ItemId| match self.kind(block) {
            ItemKind::Impl { of_type, .. } => of_type.last().filter(|&name| name != owner),
            _ => None,
        };
        let others: Vec<_> = self.impls_named("Index").iter().filter_map(name_of).collect();
        if others.is_empty() {
            return Vec::new();
        }
        let types = Types::of(krate);
        let inside = types.names_inside(vec![owner], |_| true);
        let mut names = Vec::new();
        for record in types.records().filter(|&it| inside.contains(&*krate.items[it].name)) {
            for field in types.fields(record) {
                let held = types.outside(krate.file_of(record), field.ty);
                names.extend(others.iter().any(|other| held.has(other)).then_some(field.name));
            }
        }
        names
    }

    /// Whether this `index` or `index_mut` may go on to another of the crate's.
    pub fn delegates_indexing(&self, method: ItemId) -> bool {
        let file = self.krate.file_of(method);
        let fields = self.of(method, false).indexable_fields();
        self.krate.code_of(method).any(|at| {
            let is_indexed = file.word(at + 1) == "[" || file.word(at + 2).starts_with("index");
            file.word(at) == "self" && is_indexed || fields.iter().any(|field| field == file.word(at))
        })
    }

    /// The function that `call` is of, with every token at `span`, if it gives a reference and its body means
    /// the same in this function's.
    pub fn lender(&self, call: &Expr, span: Span) -> Option<syn::ItemFn> {
        let items = &self.krate.items;
        let function = match call {
            Expr::MethodCall(call) => {
                self.method(self.type_of_part(&call.receiver)?, &call.method.to_string())?
            }
            Expr::Call(call) if let Expr::Path(path) = plain(&call.func) => {
                let Meaning::Item(function) = self.meaning(&path.path, Namespace::Values) else {
                    return None;
                };
                function
            }
            _ => return None,
        };
        let lends =
            || self.krate.header_of(function).1.any(|at| self.krate.file_of(function).word(at) == "&");
        let is_beside = items[function].scope == items[self.item].scope && items[self.item].blocks.is_empty();
        if !(self.krate.is_function(function) && is_beside && lends()) || self.has_foreign_attribute(function)
        {
            return None;
        }
        let copy = self.of(function, false).adopt(span).ok()?.function;
        let foreign = self.foreign_generics(function);
        let is_foreign = |name: &Ident| foreign.iter().any(|it| name == it);
        (!mentions(&copy.block, is_foreign)).then_some(copy)
    }

    /// The names of types and constants in `function` that mean something else in this one, or nothing.
    fn foreign_generics(&self, function: ItemId) -> Vec<String> {
        let owner = self.krate.items[function].owner;
        let self_ty = |block: Option<ItemId>| match &*self.declaration(block?)? {
            syn::Item::Impl(block) => Some(block.self_ty.clone()),
            _ => None,
        };
        let other = owner.filter(|_| self_ty(owner) != self_ty(self.krate.items[self.item].owner));
        let declarations: Vec<_> =
            other.into_iter().chain([function]).filter_map(|it| self.declaration(it)).collect();
        let names = declarations.iter().filter_map(|it| generics_of(it)).flat_map(|generics| {
            let types = generics.type_params().map(|it| it.ident.to_string());
            types.chain(generics.const_params().map(|it| it.ident.to_string()))
        });
        names.chain(other.map(|_| "Self".into())).collect()
    }

    /// The type of `self` or of a field in it.
    fn type_of_part(&self, part: &Expr) -> Option<ItemId> {
        match plain(part) {
            Expr::Path(path) if path.path.is_ident("self") => self.self_type(),
            Expr::Reference(borrow) => self.type_of_part(&borrow.expr),
            Expr::Field(field) => {
                self.type_of(&self.field_type(self.type_of_part(&field.base)?, &field.member)?)
            }
            _ => None,
        }
    }
}
