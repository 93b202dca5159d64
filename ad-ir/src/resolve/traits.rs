//! What one of the crate's traits and its impls have to know of each other.

use super::index::{Attribute, ItemId, ItemKind};
use super::names::{Meaning, Namespace};
use super::sight::Sight;
use super::types::generics_of;
use crate::syntax::{bare, is_unsized, mentions, single_name};
use proc_macro2::Ident;

impl Sight {
    /// Whether the trait around this method is to have `Differentiable` as a supertrait.
    ///
    /// With it, plain generic code can use the generic impls, which ask that of their parameters. Without it,
    /// an impl that lacks the attribute needs nothing. Other crates may have one of those if the trait is
    /// public.
    pub fn may_demand_of_all_impls(&self) -> bool {
        let Some(declared) = self.krate.items[self.item].owner.map(|it| &self.krate.items[it]) else {
            return false;
        };
        let blocks = self.krate.impls.get(&declared.name).into_iter().flatten().copied();
        let mut has_generic_impl = false;
        for block in blocks.filter(|&block| self.exists(block)) {
            let Some(syn::Item::Impl(header)) = self.declaration(block).as_deref().cloned() else {
                return false;
            };
            if !self.is_annotated(block) || is_unsized(&header.self_ty) {
                return false;
            }
            has_generic_impl |= header.generics.type_params().next().is_some();
        }
        has_generic_impl
            || !self.krate.target.is_library
            || declared.visible_in.is_some()
            || self.bounds_annotated_impl(&declared.name)
    }

    /// Whether the trait `name` is a bound in the header of an annotated `impl` of some trait.
    fn bounds_annotated_impl(&self, name: &str) -> bool {
        let krate = &*self.krate;
        let mut blocks =
            krate.impls.iter().filter(|(of_trait, _)| *of_trait != name).flat_map(|(_, blocks)| blocks);
        blocks.any(|&block| {
            let item = &krate.items[block];
            let header = item.tokens.start..item.body.unwrap_or(item.tokens.end);
            krate.file_of(block).names(header).any(|it| it == name)
                && self.is_annotated(block)
                && self.exists(block)
        })
    }

    /// Whether the derivatives of the trait `item` are certain to need `Self: Differentiable`.
    pub(super) fn differentiates_self(&self, item: ItemId) -> bool {
        let has_wrt = |item: ItemId| {
            let file = self.krate.file_of(item);
            let lists =
                |it: &Attribute| it.is_ours() && file.names(it.arguments.clone()).any(|word| word == "wrt");
            !self.attributes(item, lists).is_empty()
        };
        let takes_self = |&member: &ItemId| {
            let is_self =
                |ty: &syn::Type| matches!(bare(ty), syn::Type::Path(it) if it.path.is_ident("Self"));
            self.written_signature(member).is_some_and(|sig| {
                sig.receiver().is_some() || matches!(&sig.output, syn::ReturnType::Type(_, ty) if is_self(ty))
            }) && !has_wrt(member)
        };
        self.is_annotated(item) && !has_wrt(item) && self.krate.items[item].members.iter().any(takes_self)
    }

    /// For each parameter of this method of an impl of `of_trait`: whether the trait writes its type with
    /// `Self` or with a type parameter.
    pub fn generic_parameters_in(&self, of_trait: &syn::Path) -> Option<Vec<bool>> {
        let Meaning::Item(item) = self.meaning(of_trait, Namespace::Types) else { return None };
        let syn::Item::Trait(declared) = &*self.declaration(item)? else { return None };
        let name = &self.krate.items[self.item].name;
        let mut members = self.krate.items[item].members.iter();
        let member = members.find(|&&it| self.krate.items[it].name == *name && self.exists(it))?;
        let is_open =
            |word: &Ident| word == "Self" || declared.generics.type_params().any(|it| it.ident == *word);
        Some(self.written_signature(*member)?.inputs.iter().map(|input| mentions(input, is_open)).collect())
    }

    /// Whether the trait of this method gives its input at `position` the type of one of its own parameters.
    pub fn is_parameter_of_trait(&self, position: usize) -> Option<bool> {
        let items = &self.krate.items;
        let of_trait = self.trait_of_impl(items[self.item].owner?)?;
        let is_declaration =
            |&&member: &&ItemId| items[member].name == items[self.item].name && self.exists(member);
        let declared = self.signature(*items[of_trait].members.iter().find(is_declaration)?)?;
        let syn::FnArg::Typed(input) = declared.inputs.iter().nth(position)? else { return None };
        let declaration = self.declaration(of_trait)?;
        Some(generics_of(&declaration)?.type_params().any(|it| single_name(&input.ty) == Some(&it.ident)))
    }

    /// Whether one of the crate's traits declares a method with this name.
    pub fn is_declared_in_a_trait(&self, method: &str) -> bool {
        let mut functions = self.krate.functions.get(method).into_iter().flatten();
        functions.any(|&it| self.krate.items[it].owner.is_some_and(|it| *self.kind(it) == ItemKind::Trait))
    }

    fn written_signature(&self, function: ItemId) -> Option<syn::Signature> {
        let declaration =
            self.declaration(function).filter(|_| *self.kind(function) == ItemKind::Function)?;
        if let syn::Item::Fn(function) = &*declaration { Some(function.sig.clone()) } else { None }
    }
}
