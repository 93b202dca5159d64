//! The crate's structs as the sum of their fields, and the constants that say how long an array is.

use super::Carriage;
use super::index::{ItemId, ItemKind};
use super::names::{Meaning, Namespace, path_of};
use super::sight::Sight;
use super::types::generics_of;
use crate::syntax::{plain, single_name};
use proc_macro2::Span;
use syn::Expr;

/// A constant may name itself.
const DEEPEST_CONSTANT: usize = 8;

/// A struct that the function can take apart and put together again, with nothing lost.
pub struct Record {
    pub members: Vec<syn::Member>,
    /// Those that the function cannot name.
    pub private: Vec<syn::Member>,
    pub is_copy: bool,
    pub has_derived_clone: bool,
    pub has_derived_default: bool,
}

impl Sight {
    pub fn record(&self, ty: ItemId) -> Option<Record> {
        let declaration = self.declaration(ty)?;
        let syn::Item::Struct(declared) = &*declaration else { return None };
        let derives = |name| self.derives(ty, name);
        let members: Vec<_> = declared.fields.members().collect();
        let fields = declared.fields.iter().zip(members.iter().cloned());
        let private: Vec<_> =
            fields.filter(|(field, _)| !self.is_field_visible(ty, field)).map(|it| it.1).collect();
        let is_open = (private.is_empty() || self.has_derive(ty))
            && members.iter().all(|member| !self.is_skipped(ty, member));
        // The derive gives nothing to a struct that holds a `&mut` or an iterator.
        let is_derived_or_constant =
            (self.has_derive(ty) || self.is_underived(ty)) && self.carriage(ty) < Carriage::Uncarried;
        (is_open && is_derived_or_constant && !self.has_destructor(ty)).then(|| Record {
            members,
            private,
            is_copy: derives("Copy"),
            has_derived_clone: derives("Clone"),
            has_derived_default: derives("Default"),
        })
    }

    /// Whether `ty` is such a struct, with the derive, and with no closure or `&mut` among its fields.
    pub fn holds_only_data(&self, ty: ItemId) -> bool {
        let item = &self.krate.items[ty];
        let mut names = self.krate.file_of(ty).names(item.tokens.clone());
        let is_code = |name: &str| ["mut", "dyn", "fn"].contains(&name) || name.starts_with("Fn");
        matches!(item.kind, ItemKind::Struct { .. })
            && self.has_derive(ty)
            && !names.any(is_code)
            && self.record(ty).is_some()
    }

    /// Whether the host's code may name this field of `ty`.
    pub(super) fn is_field_visible(&self, ty: ItemId, field: &syn::Field) -> bool {
        let krate = &*self.krate;
        let module = krate.module_of(krate.items[ty].scope);
        let visible_in = match &field.vis {
            syn::Visibility::Public(_) => return true,
            syn::Visibility::Restricted(to) if to.path.is_ident("crate") => return true,
            syn::Visibility::Restricted(to) if to.path.is_ident("super") => krate.scopes[module].parent,
            _ => Some(module),
        };
        krate.outwards(self.host).any(|scope| Some(scope) == visible_in)
    }

    /// The enum that `variant` is of, and the type of one of its fields, if the enum has no generic parameters.
    pub fn variant_field(&self, variant: ItemId, member: &syn::Member) -> Option<(ItemId, syn::Type)> {
        let data = &self.krate.items[variant];
        let owner = data.owner.filter(|&it| !self.has_foreign_attribute(it))?;
        let declaration = self.declaration(owner)?;
        let syn::Item::Enum(declared) = &*declaration else { return None };
        let fields = &declared.variants.iter().find(|it| it.ident == data.name)?.fields;
        let (field, _) = fields.iter().zip(fields.members()).find(|(_, name)| name == member)?;
        let is_plain = declared.generics.params.is_empty()
            && !field.attrs.iter().any(|it| it.path().is_ident("autodiff"));
        let ty = is_plain.then(|| self.spell_out_in(owner, &field.ty, true))?;
        (self.is_underived(owner) || !self.holds_underived(&ty)).then_some((owner, ty))
    }

    /// The variant at `path`, if a value of its enum can be held as its fields with nothing lost.
    pub fn open_variant(&self, path: &syn::Path) -> Option<ItemId> {
        let Meaning::Item(variant) = self.meaning(path, Namespace::Values) else { return None };
        let data = &self.krate.items[variant];
        let owner = data.owner.filter(|_| data.kind == ItemKind::Variant)?;
        let syn::Item::Enum(declared) = &*self.declaration(owner)? else { return None };
        let mut fields = declared.variants.iter().flat_map(|variant| &variant.fields).peekable();
        let is_open = (fields.peek().is_none() || self.has_derive(owner))
            && fields.all(|field| field.attrs.iter().all(|it| it.path().is_ident("doc")))
            && declared.generics.params.is_empty()
            && !self.has_foreign_attribute(owner)
            && !self.has_destructor(owner);
        is_open.then_some(variant)
    }

    /// Whether the name of `variant` is a value, and not a function that makes one.
    pub fn is_unit(&self, variant: ItemId) -> bool {
        let data = &self.krate.items[variant];
        let declaration = data.owner.and_then(|owner| self.declaration(owner));
        let Some(syn::Item::Enum(declared)) = declaration.as_deref() else { return false };
        declared.variants.iter().any(|it| it.ident == data.name && matches!(it.fields, syn::Fields::Unit))
    }

    /// Whether a clone of `variant` is a clone of each field.
    pub fn is_cloned_alike(&self, variant: ItemId) -> bool {
        self.krate.items[variant].owner.is_some_and(|owner| self.derives(owner, "Clone"))
    }

    pub fn generic_parameters(&self, ty: ItemId) -> Option<Vec<syn::GenericParam>> {
        Some(generics_of(&*self.declaration(ty)?)?.params.iter().cloned().collect())
    }

    /// A path by which the function can name `item`.
    pub fn nameable(&self, item: ItemId, namespace: Namespace) -> Option<syn::Path> {
        let bare = vec![self.krate.items[item].name.clone()];
        let paths = [Some(bare).filter(|_| !self.is_in_annex), self.path_to(item, namespace)];
        let mut paths = paths.into_iter().flatten().map(|names| path_of(&names, Span::call_site()));
        paths.find(|path| self.meaning(path, namespace) == Meaning::Item(item))
    }

    /// The value of a `usize` that is made of literals and the crate's constants.
    pub fn count(&self, expr: &Expr) -> Option<usize> {
        self.count_within(expr, DEEPEST_CONSTANT)
    }

    fn count_within(&self, expr: &Expr, depth: usize) -> Option<usize> {
        match plain(expr) {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. }) => number.base10_parse().ok(),
            Expr::Binary(syn::ExprBinary { left, op, right, .. }) => {
                let left = self.count_within(left, depth)?;
                let right = self.count_within(right, depth)?;
                match op {
                    syn::BinOp::Add(_) => left.checked_add(right),
                    syn::BinOp::Sub(_) => left.checked_sub(right),
                    syn::BinOp::Mul(_) => left.checked_mul(right),
                    syn::BinOp::Div(_) => left.checked_div(right),
                    _ => None,
                }
            }
            Expr::Path(syn::ExprPath { qself: None, path, .. }) => {
                let Meaning::Item(item) = self.meaning(path, Namespace::Values) else { return None };
                let data = &self.krate.items[item];
                let is_count = |ty: syn::Type| single_name(&ty).is_some_and(|name| name == "usize");
                if data.kind != ItemKind::Constant
                    || data.owner.is_some()
                    || !self.constant_type(item).is_some_and(is_count)
                {
                    return None;
                }
                let text = self.krate.file_of(item).text(data.tokens.clone());
                let syn::Item::Const(constant) = self.parse(text.parse().ok()?)? else { return None };
                self.of(item, false).count_within(&constant.expr, depth.checked_sub(1)?)
            }
            _ => None,
        }
    }

    /// The path from its crate of what another crate has, also if it is taken to come from a glob of `globbed`.
    pub fn foreign_path(&self, path: &syn::Path, globbed: &[&str]) -> Option<Vec<String>> {
        if let Meaning::Foreign(names) = self.meaning(path, Namespace::Types) {
            return Some(names);
        }
        let is_unknown = self.meaning(path, Namespace::Types) == Meaning::Unknown && path.segments.len() == 1;
        let from_glob = |&krate: &&str| Some(vec![krate.to_string(), self.name_in_crate(krate, path)?]);
        globbed.iter().filter(|_| is_unknown).find_map(from_glob)
    }
}
