//! Which `impl`s of `From`, `TryFrom`, `Sum` and `Product` can be helpers.
//!
//! rustc chooses among them, so all that a call may mean are adopted. One that no derivative runs must not be an error.

use super::index::{Crate, ItemId, ItemKind};
use super::inseparable::Carriage;
use super::sight::Sight;
use crate::syntax::{bare, head, is_among, is_floatless, single_name, type_arguments};
use syn::Type;

impl Crate {
    /// The name of the trait whose `impl` has `function`, if it is one of those.
    pub(super) fn converting_trait(&self, function: ItemId) -> Option<&str> {
        let ItemKind::Impl { of_trait: Some(path), .. } = &self.items[self.items[function].owner?].kind
        else {
            return None;
        };
        path.last().map(String::as_str).filter(|name| is_among("From TryFrom Sum Product", name))
    }
}

impl Sight {
    /// Whether the crate has an `impl` of `Sum` or `Product`.
    pub fn has_accumulations(&self) -> bool {
        let mut functions = ["sum", "product"].into_iter().flat_map(|name| self.krate.functions_named(name));
        functions.any(|it| self.krate.converting_trait(it).is_some())
    }

    /// Whether it is in such an `impl`, of types that are not all certain to have shadows.
    pub(super) fn is_unfit_conversion(&self, function: ItemId) -> bool {
        let block = self.krate.converting_trait(function).and(self.krate.items[function].owner);
        block.is_some_and(|block| self.is_fit(block, function) != Some(true))
    }

    fn is_fit(&self, block: ItemId, function: ItemId) -> Option<bool> {
        let syn::Item::Impl(header) = &*self.declaration(block)? else { return None };
        let source = match &header.trait_.as_ref()?.0.segments.last()?.arguments {
            syn::PathArguments::AngleBracketed(list) => type_arguments(list).next()?,
            _ => &header.self_ty,
        };
        let parameters: Vec<_> = header.generics.type_params().map(|it| &it.ident).collect();
        let carries = |written: &Type| {
            let spelled = self.spell_out_in(function, written, true);
            !is_floatless(&spelled) && self.has_shadow(&spelled, &parameters)
        };
        let is_ordinary = |error: Type| self.type_of(&error).is_some() || is_floatless(&error);
        let error = self.associated_type(block, "Error");
        Some(
            self.trait_of_impl(block).is_none()
                && carries(source)
                && carries(&header.self_ty)
                && error.is_none_or(is_ordinary),
        )
    }

    /// Whether it is made of numbers, of `parameters`, and of the crate's types that have the derive.
    pub(super) fn has_shadow(&self, spelled: &Type, parameters: &[&syn::Ident]) -> bool {
        let has_shadow = |ty: &Type| self.has_shadow(ty, parameters);
        match bare(spelled) {
            Type::Reference(to) => to.mutability.is_none() && has_shadow(&to.elem),
            Type::Slice(syn::TypeSlice { elem, .. }) | Type::Array(syn::TypeArray { elem, .. }) => {
                has_shadow(elem)
            }
            Type::Tuple(tuple) => tuple.elems.iter().all(has_shadow),
            ty if let Some(own) = self.type_of(ty) => {
                self.has_derive(own) && self.carriage(own) == Carriage::Carried
            }
            ty if let Some(name) = single_name(ty) => {
                parameters.contains(&name) || crate::syntax::TypeName::primitive(&name.to_string()).is_some()
            }
            ty => head(ty).is_some_and(|(name, held)| {
                is_among("Vec Box Option", &name) && held.into_iter().all(has_shadow)
            }),
        }
    }
}
