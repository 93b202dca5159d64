//! The types that the crate's declarations give to fields, constants and results.
//!
//! A type is handed out *spelled out*, so that it reads the same in any scope: an alias is replaced by what
//! it stands for, another crate's type has its whole path, and what cannot be said is `_`. A struct or an enum
//! of the crate is its name where that means it, and else its path from the root.

use super::index::{ItemId, ItemKind};
use super::names::{Meaning, Namespace, names_of, path_of};
use super::sight::Sight;
use crate::syntax::visitors::visit_mut::{self, VisitMut};
use crate::syntax::{bare, mentions, type_arguments};
use proc_macro2::{Ident, Span};
use syn::{Type, parse_quote};

/// An alias may name itself.
const MOST_ALIASES: usize = 32;

/// The types that a module has without a word.
const PRELUDE: &str =
    "bool char str f32 f64 u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize Box Option Result String Vec";

struct Speller<'a> {
    /// Who asks.
    reader: &'a Sight,
    /// Where the type is written.
    writer: Sight,
    /// The generic parameters there, with what each stands for.
    parameters: Vec<(Ident, Type)>,
    depth: usize,
}

impl VisitMut for Speller<'_> {
    fn visit_expr_mut(&mut self, length: &mut syn::Expr) {
        match length {
            syn::Expr::Path(syn::ExprPath { qself: None, path, .. }) => {
                *length = self.count(path).map_or(parse_quote!(_), |path| parse_quote!(#path));
            }
            syn::Expr::Lit(_) | syn::Expr::Binary(_) | syn::Expr::Paren(_) => {
                visit_mut::visit_expr_mut(self, length)
            }
            _ => *length = parse_quote!(_),
        }
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        match ty {
            Type::Path(path) if path.qself.is_none() => {
                *ty = self.path(&path.path).or_else(|| self.count(&path.path)).unwrap_or(parse_quote!(_))
            }
            Type::TraitObject(object) => {
                let is_unnameable = object.bounds.iter_mut().any(|bound| self.respell(bound).is_none());
                if is_unnameable {
                    *ty = parse_quote!(_);
                }
            }
            Type::Path(_) | Type::Macro(_) => *ty = parse_quote!(_),
            _ => {}
        }
    }
}

impl Speller<'_> {
    /// Makes `bound` name its trait for the reader, if that can be done.
    fn respell(&self, bound: &mut syn::TypeParamBound) -> Option<()> {
        let syn::TypeParamBound::Trait(bound) = bound else { return Some(()) };
        let mut path = match self.writer.meaning(&bound.path, Namespace::Types) {
            Meaning::Item(item) => self.reader.nameable(item, Namespace::Types)?,
            Meaning::Foreign(names) if names.len() > 1 => path_of(&names, Span::call_site()),
            _ => return Some(()),
        };
        path.segments.last_mut()?.arguments = bound.path.segments.last()?.arguments.clone();
        bound.path = path;
        Some(())
    }

    /// The constant that a length or a generic argument names.
    fn count(&self, path: &syn::Path) -> Option<Type> {
        if let Some((_, count)) = self.parameters.iter().find(|(name, _)| path.is_ident(name)) {
            return Some(count.clone());
        }
        let Meaning::Item(item) = self.writer.meaning(path, Namespace::Values) else { return None };
        let is_constant = *self.reader.kind(item) == ItemKind::Constant && !self.reader.is_member(item);
        let path = self.reader.nameable(item, Namespace::Values).filter(|_| is_constant)?;
        Some(parse_quote!(#path))
    }

    fn path(&self, path: &syn::Path) -> Option<Type> {
        if let Some((_, ty)) = self.parameters.iter().find(|(name, _)| *name == path.segments[0].ident) {
            return path.get_ident().map(|_| ty.clone());
        }
        let arguments = &path.segments.last()?.arguments;
        let names = match self.writer.meaning(path, Namespace::Types) {
            Meaning::Item(alias) if *self.reader.kind(alias) == ItemKind::Alias => {
                return self.alias(alias, arguments);
            }
            Meaning::Item(item) => self.reader.type_name(item)?.split("::").map(Into::into).collect(),
            Meaning::Foreign(names) if names.len() > 1 && !is_primitive(&names) => names,
            _ if path.segments.len() == 1 => names_of(path),
            _ => return None,
        };
        let is_own =
            self.writer.meaning(path, Namespace::Types) == self.reader.resolve(&names, Namespace::Types);
        if names.len() == 1 && !is_own && !PRELUDE.split(' ').any(|known| known == names[0]) {
            return None;
        }
        let path = path_of(&names, Span::call_site());
        Some(parse_quote!(#path #arguments))
    }

    fn alias(&self, alias: ItemId, arguments: &syn::PathArguments) -> Option<Type> {
        let declaration = self.reader.declaration(alias).filter(|_| self.depth < MOST_ALIASES)?;
        let syn::Item::Type(declared) = &*declaration else { return None };
        let mut given = match arguments {
            syn::PathArguments::AngleBracketed(list) => type_arguments(list).cloned().collect(),
            _ => Vec::new(),
        };
        let names = declared.generics.type_params().map(|parameter| parameter.ident.clone());
        let writer = self.reader.of(alias, false);
        let mut speller =
            Speller { reader: self.reader, writer, parameters: Vec::new(), depth: self.depth + 1 };
        for parameter in declared.generics.type_params().skip(given.len()) {
            let mut default = parameter.default.as_ref().map_or(parse_quote!(_), |(_, ty)| ty.clone());
            speller.visit_type_mut(&mut default);
            given.push(default);
        }
        speller.parameters = names.zip(given).collect();
        let mut ty = (*declared.ty).clone();
        speller.visit_type_mut(&mut ty);
        Some(ty)
    }
}

/// `use std::f64` imports a module, and leaves the type's name alone.
fn is_primitive(path: &[String]) -> bool {
    matches!(path, [_, name] if name.starts_with(['f', 'i', 'u']) && PRELUDE.split(' ').any(|known| known == name))
}

impl Sight {
    /// A type that is written in this function, whose generic parameters are `generics`.
    pub fn spell_out(&self, ty: &Type, generics: &[Ident]) -> Type {
        let parameters = generics.iter().map(|name| (name.clone(), parse_quote!(#name))).collect();
        let mut ty = ty.clone();
        Speller { reader: self, writer: self.clone(), parameters, depth: 0 }.visit_type_mut(&mut ty);
        ty
    }

    /// A type that is written in the declaration of `item`.
    pub(super) fn spell_out_of(&self, item: ItemId, ty: &Type) -> Type {
        self.spell_out_in(item, ty, false)
    }

    pub(super) fn spell_out_in(&self, item: ItemId, ty: &Type, keeps_parameters: bool) -> Type {
        let declarations = [Some(item), self.krate.items[item].owner].map(|item| self.declaration(item?));
        let generics = declarations.iter().flatten().filter_map(|declaration| generics_of(declaration));
        let stand_in = |name: &Ident| if keeps_parameters { parse_quote!(#name) } else { parse_quote!(_) };
        let parameters =
            generics.flat_map(parameter_names).map(|name| (name.clone(), stand_in(name))).collect();
        let mut ty = ty.clone();
        Speller { reader: self, writer: self.of(item, false), parameters, depth: 0 }.visit_type_mut(&mut ty);
        ty
    }

    /// How a struct or an enum is spelled out.
    fn type_name(&self, item: ItemId) -> Option<String> {
        let data = &self.krate.items[item];
        let name = vec![data.name.clone()];
        match data.kind {
            ItemKind::Struct { .. } | ItemKind::Enum
                if self.resolve(&name, Namespace::Types) == Meaning::Item(item) =>
            {
                Some(data.name.clone())
            }
            ItemKind::Struct { .. } | ItemKind::Enum => {
                Some([self.module_path(data.scope)?, name].concat().join("::"))
            }
            _ => None,
        }
    }

    /// The struct or the enum that is spelled out so.
    pub fn type_named(&self, name: &str) -> Option<ItemId> {
        let names: Vec<_> = name.split("::").map(String::from).collect();
        match self.resolve(&names, Namespace::Types) {
            Meaning::Item(item) if matches!(self.kind(item), ItemKind::Struct { .. } | ItemKind::Enum) => {
                Some(item)
            }
            _ => None,
        }
    }

    /// The name of the struct or the enum that a spelled-out type is.
    pub fn name_of_type(&self, ty: &Type) -> Option<String> {
        let Type::Path(path) = bare(ty) else { return None };
        Some(names_of(&path.path).join("::")).filter(|name| self.type_named(name).is_some())
    }

    /// The same for the type that `path` makes a value of.
    pub fn name_of_record(&self, path: &syn::Path) -> Option<String> {
        let Meaning::Item(item) = self.meaning(path, Namespace::Types) else { return None };
        self.type_name(self.unaliased(self.krate.items[item].owner.unwrap_or(item))?)
    }

    /// The struct or the enum that `item` is, or is an alias of.
    pub(super) fn unaliased(&self, mut item: ItemId) -> Option<ItemId> {
        for _ in 0..MOST_ALIASES {
            if matches!(self.kind(item), ItemKind::Struct { .. } | ItemKind::Enum) {
                return Some(item);
            }
            let declaration = self.declaration(item).filter(|_| *self.kind(item) == ItemKind::Alias)?;
            let syn::Item::Type(alias) = &*declaration else { return None };
            let Type::Path(path) = bare(&alias.ty) else { return None };
            let Meaning::Item(target) = self.of(item, false).meaning(&path.path, Namespace::Types) else {
                return None;
            };
            item = target;
        }
        None
    }

    /// `None` also for a field that is marked `skip`, or that this function cannot see and so does not mean.
    /// The struct's generic parameters stay in it.
    pub fn field_type(&self, of: ItemId, member: &syn::Member) -> Option<Type> {
        let declaration = self.declaration(of)?;
        let syn::Item::Struct(declared) = &*declaration else { return None };
        let mut fields = declared.fields.iter().zip(declared.fields.members());
        let (field, _) = fields.find(|(_, name)| name == member)?;
        let is_meant = self.is_field_visible(of, field) || self.has_derive(of);
        let ty = (is_meant && !is_marked(field)).then(|| self.spell_out_in(of, &field.ty, true))?;
        // The floats in there are constants, which only their shadow's type can say.
        (self.is_underived(of) || !self.holds_underived(&ty)).then_some(ty)
    }

    /// Whether this is a struct that declares no such field.
    pub fn lacks_field(&self, of: ItemId, member: &syn::Member) -> bool {
        let declaration = self.declaration(of).filter(|_| !self.has_foreign_attribute(of));
        let Some(syn::Item::Struct(declared)) = declaration.as_deref() else { return false };
        declared.fields.members().all(|own| own != *member)
    }

    /// Whether the crate has an `impl` for this type of a trait with that name.
    pub fn implements(&self, ty: ItemId, name: &str) -> bool {
        self.krate.impls.get(name).into_iter().flatten().any(|&block| self.type_of_impl(block) == Some(ty))
    }

    /// Whether this field of a struct is marked `skip`.
    pub fn is_skipped(&self, of: ItemId, member: &syn::Member) -> bool {
        let Some(syn::Item::Struct(declared)) = self.declaration(of).as_deref().cloned() else {
            return false;
        };
        declared
            .fields
            .iter()
            .zip(declared.fields.members())
            .any(|(field, name)| name == *member && is_marked(field))
    }

    /// The spelled-out types of the fields of a struct or an enum.
    pub(super) fn field_types(&self, of: ItemId, omits_skipped: bool) -> Option<Vec<Type>> {
        let declaration = self.declaration(of)?;
        let fields: Vec<_> = match &*declaration {
            syn::Item::Struct(declared) => declared.fields.iter().collect(),
            syn::Item::Enum(declared) => {
                declared.variants.iter().flat_map(|variant| &variant.fields).collect()
            }
            _ => return None,
        };
        let fields = fields.into_iter().filter(|field| !(omits_skipped && is_marked(field)));
        Some(fields.map(|field| self.spell_out_of(of, &field.ty)).collect())
    }

    /// What the `impl` `block` says that its type `name` is.
    pub(super) fn associated_type(&self, block: ItemId, name: &str) -> Option<Type> {
        let is_it = |&&member: &&ItemId| self.krate.items[member].name == name && self.exists(member);
        let alias = *self.krate.items[block].members.iter().find(is_it)?;
        let declaration = self.declaration(alias)?;
        let syn::Item::Type(declared) = &*declaration else { return None };
        Some(self.spell_out_of(alias, &declared.ty))
    }

    /// The type of a constant or a static.
    pub fn constant_type(&self, item: ItemId) -> Option<Type> {
        match &*self.declaration(item)? {
            syn::Item::Const(syn::ItemConst { ty, .. }) | syn::Item::Static(syn::ItemStatic { ty, .. }) => {
                Some(self.spell_out_of(item, ty))
            }
            _ => None,
        }
    }

    /// `None` if another macro may have changed it.
    pub fn signature(&self, function: ItemId) -> Option<syn::Signature> {
        let declaration = self.declaration(function).filter(|_| !self.has_foreign_attribute(function))?;
        let is_model = !self.attributes(function, |attribute| attribute.name() == "probabilistic").is_empty();
        if let syn::Item::Fn(declared) = &*declaration
            && !is_model
        {
            Some(declared.sig.clone())
        } else {
            None
        }
    }

    pub fn result_type(&self, function: ItemId) -> Option<Type> {
        let signature = self.signature(function).filter(|signature| signature.asyncness.is_none())?;
        let syn::ReturnType::Type(_, result) = &signature.output else { return None };
        Some(self.spell_out_of(function, result))
    }

    /// The types of its parameters, less `self`.
    pub fn parameter_types(&self, function: ItemId) -> Option<Vec<Type>> {
        let written = |input: &syn::FnArg| match input {
            syn::FnArg::Typed(typed) => Some(self.spell_out_of(function, &typed.ty)),
            syn::FnArg::Receiver(_) => None,
        };
        Some(self.signature(function)?.inputs.iter().filter_map(written).collect())
    }

    /// Whether an `impl` in the crate gives `ty` a function of this name.
    pub fn has_method(&self, ty: ItemId, name: &str) -> bool {
        let is_own = |member: ItemId| {
            let owner = self.krate.items[member].owner;
            self.is_inherent(member) || owner.is_some_and(|block| self.trait_of_impl(block).is_some())
        };
        self.members(ty, name).any(is_own)
    }

    /// The inherent method that a call of `name` on a `ty` is, unless a trait of the crate has the name too.
    pub fn method(&self, ty: ItemId, name: &str) -> Option<ItemId> {
        let is_in_trait = |&function: &ItemId| {
            self.krate.items[function].owner.is_some_and(|it| *self.kind(it) == ItemKind::Trait)
        };
        let found =
            self.associated(ty, name).filter(|&method| self.krate.is_visible(method, self.scope()))?;
        let has_rival =
            self.members(ty, name).count() > 1 || self.krate.functions.get(name)?.iter().any(is_in_trait);
        (!has_rival && self.signature(found)?.receiver().is_some()).then_some(found)
    }

    /// The crate's own trait that `block` implements.
    pub(super) fn trait_of_impl(&self, block: ItemId) -> Option<ItemId> {
        let ItemKind::Impl { of_trait: Some(path), .. } = self.kind(block) else { return None };
        match self.of(block, false).resolve(path, Namespace::Types) {
            Meaning::Item(item) if *self.kind(item) == ItemKind::Trait => Some(item),
            _ => None,
        }
    }

    /// Whether this function is in an `impl` of one of the crate's traits that has no attribute.
    pub fn is_of_plain_trait(&self) -> bool {
        let declared_in = self.krate.items[self.item].owner.and_then(|block| self.trait_of_impl(block));
        declared_in.is_some_and(|item| self.is_plain(item))
    }

    /// Whether this function's type has an inherent one of the same name.
    pub fn has_inherent_namesake(&self) -> bool {
        let name = &self.krate.items[self.item].name;
        self.self_type().is_some_and(|ty| self.inherent_named(name).any(|(_, owner)| owner == ty))
    }

    /// The inherent functions with this name, also those that macros have made, each with its type.
    fn inherent_named(&self, name: &str) -> impl Iterator<Item = (ItemId, ItemId)> {
        let inherent = self.members_named(name).filter(|&it| self.is_inherent(it) && self.exists(it));
        inherent.filter_map(|it| Some((it, self.type_of_impl(self.krate.items[it].owner?)?)))
    }

    /// An inherent method with this name, of a type that also implements a trait called `of_trait`.
    pub fn inherent_rival(&self, of_trait: &str, name: &str) -> Option<ItemId> {
        let is_of_trait = |block: ItemId| matches!(self.kind(block), ItemKind::Impl { of_trait: Some(path), .. } if path.last().is_some_and(|it| it == of_trait));
        let implements = |ty: ItemId| {
            let mut made = self.krate.made.values().flatten().filter_map(|&it| self.krate.items[it].owner);
            self.implements(ty, of_trait)
                || made.any(|it| is_of_trait(it) && self.type_of_impl(it) == Some(ty))
        };
        self.inherent_named(name).find(|&(_, ty)| implements(ty)).map(|(it, _)| it)
    }
}

/// Whether it may be skipped.
fn is_marked(field: &syn::Field) -> bool {
    field.attrs.iter().any(|attribute| mentions(&attribute.meta, |name| name == "autodiff"))
}

/// Its type and const parameters.
pub fn parameter_names(generics: &syn::Generics) -> impl Iterator<Item = &Ident> {
    generics.params.iter().filter_map(|parameter| match parameter {
        syn::GenericParam::Type(syn::TypeParam { ident, .. })
        | syn::GenericParam::Const(syn::ConstParam { ident, .. }) => Some(ident),
        syn::GenericParam::Lifetime(_) => None,
    })
}

pub(super) fn generics_of(item: &syn::Item) -> Option<&syn::Generics> {
    match item {
        syn::Item::Fn(item) => Some(&item.sig.generics),
        syn::Item::Struct(item) => Some(&item.generics),
        syn::Item::Enum(item) => Some(&item.generics),
        syn::Item::Impl(item) => Some(&item.generics),
        syn::Item::Trait(item) => Some(&item.generics),
        _ => None,
    }
}
