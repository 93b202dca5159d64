//! What the body of an annotated `Index` leads into: other containers of the crate, and helpers that lend.

use super::Carriage;
use super::contents::Types;
use super::index::{ItemId, ItemKind};
use super::names::{Meaning, Namespace};
use super::sight::Sight;
use super::types::generics_of;
use crate::syntax::{bare, head, mentions, plain};
use proc_macro2::{Ident, Span};
use syn::{Expr, Type};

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

    /// The methods of the `Index` and `IndexMut` of `ty`, if they lack the attribute and its derive can write their
    /// routes. Each has to end in an element of a field, so that no error comes of one that no derivative reaches.
    pub fn hosted_indexing(&self, ty: ItemId) -> Vec<ItemId> {
        let items = &self.krate.items;
        if self.unannotated_indexing(ty, "Index").is_none()
            || !self.has_derive(ty)
            || self.carriage(ty) != Carriage::Carried
        {
            return Vec::new();
        }
        let methods = self.members(ty, "index").chain(self.members(ty, "index_mut"));
        let methods: Vec<_> = methods.filter(|&it| !self.is_inherent(it)).collect();
        let is_simple = |&method: &ItemId| {
            items[method].scope == items[ty].scope
                && self.is_plain(method)
                && self.gives_element(ty, method).is_some()
        };
        if methods.iter().all(is_simple) { methods } else { Vec::new() }
    }

    fn gives_element(&self, ty: ItemId, method: ItemId) -> Option<()> {
        let file = self.krate.file_of(method);
        let body = file.inside(self.krate.items[method].body?);
        let last = file.outermost(body.clone()).filter(|&at| file.word(at) == ";").last();
        let start = last.map_or(body.start, |at| at + 1);
        let may_have_effect = |at: usize| ["mut", "unsafe", "{", "return", "?"].contains(&file.word(at));
        let only_asserts = file.macros(body.clone()).all(|(name, _)| name.contains("assert"));
        if (body.start..start).any(may_have_effect) || !only_asserts {
            return None;
        }
        let words: Vec<_> =
            file.outermost(start..body.end).map(|at| file.word(at)).filter(|&it| it != "mut").collect();
        let ["&", "self", ".", field, subscripts @ ..] = &words[..] else { return None };
        let mut part = self.field_type(ty, &syn::parse_str(field).ok()?)?;
        for subscript in subscripts {
            part = match bare(&part) {
                _ if *subscript != "[" => return None,
                Type::Array(array) => (*array.elem).clone(),
                other => head(other).filter(|(name, _)| name == "Vec")?.1.first().copied()?.clone(),
            };
        }
        let declaration = self.declaration(ty)?;
        let parameters: Vec<_> = generics_of(&declaration)?.type_params().map(|it| &it.ident).collect();
        let has_range = file.text(start..body.end).contains("..");
        // It may be a range or a `Vec` that is given as a slice.
        let output = self.of(method, false).index_output()?;
        let gives_slice = has_range
            || matches!(bare(&output), Type::Slice(_) | Type::Path(syn::TypePath { qself: Some(_), .. }));
        (!gives_slice && self.has_shadow(&part, &parameters)).then_some(())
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
