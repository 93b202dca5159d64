//! The crate's `impl`s of the traits of `std` that lend and iterate, and its own traits for all iterators.

use super::index::{ItemId, ItemKind};
use super::sight::Sight;
use super::types::generics_of;
use crate::library::{self, Shelf};
use crate::syntax::{Abstraction, Passing, bare, bounds_of, is_among, single_name};
use syn::{Type, TypeParamBound};

const STANDARD_TRAITS: &str = "AsMut AsRef Borrow BorrowMut Deref DerefMut DoubleEndedIterator ExactSizeIterator \
    Extend FromIterator IntoIterator Iterator";

impl Sight {
    /// The name of the trait of `std` that `block` implements.
    fn standard_trait(&self, block: ItemId) -> Option<&str> {
        let ItemKind::Impl { of_trait: Some(path), .. } = self.kind(block) else { return None };
        let name = path.last().filter(|name| is_among(STANDARD_TRAITS, name))?;
        self.trait_of_impl(block).is_none().then_some(name)
    }

    pub fn is_of_standard_trait(&self, function: ItemId) -> bool {
        self.krate.items[function].owner.is_some_and(|block| self.standard_trait(block).is_some())
    }

    /// The `impl`s of `of_trait` for `ty`, or for this kind of reference to it.
    fn standard_impls(&self, ty: ItemId, passing: Passing, of_trait: &str) -> impl Iterator<Item = ItemId> {
        let subject = |block: ItemId| {
            let syn::Item::Impl(header) = &*self.declaration(block)? else { return None };
            let Type::Reference(to) = bare(&header.self_ty) else {
                return Some((self.type_of_impl(block)?, Passing::Owned));
            };
            let passing = to.mutability.map_or(Passing::Shared, |_| Passing::Unique);
            Some((self.type_of(&self.spell_out_of(block, &to.elem))?, passing))
        };
        self.impls_named(of_trait).iter().copied().filter(move |&block| {
            subject(block) == Some((ty, passing)) && self.trait_of_impl(block).is_none() && self.exists(block)
        })
    }

    /// The functions in those `impl`s, each with its name.
    pub fn standard_members(&self, ty: ItemId, passing: Passing, of_trait: &str) -> Vec<(&str, ItemId)> {
        let items = &self.krate.items;
        let members = self.standard_impls(ty, passing, of_trait).flat_map(|block| &items[block].members);
        let members = members.filter(|&&it| *self.kind(it) != ItemKind::Alias && self.exists(it));
        members.map(|&it| (&*items[it].name, it)).collect()
    }

    /// `<ty as of_trait>::name`, if there is just one.
    pub fn standard_member(&self, ty: ItemId, of_trait: &str, name: &str) -> Option<ItemId> {
        let mut members = self.standard_members(ty, Passing::Owned, of_trait);
        members.retain(|&(found, _)| found == name);
        if let [(_, only)] = members[..] { Some(only) } else { None }
    }

    /// Whether some type of the crate's may be indexed or iterated over by way of such an `impl`.
    pub fn has_own_containers(&self) -> bool {
        let blocks =
            ["Deref", "IntoIterator", "Iterator"].into_iter().flat_map(|name| self.impls_named(name));
        blocks.copied().any(|block| self.type_of_impl(block).is_none_or(|ty| !self.is_underived(ty)))
    }

    pub fn has_derefs(&self) -> bool {
        !self.impls_named("Deref").is_empty()
    }

    /// Whether any `impl` of the crate's, also one that a macro has made, gives `ty` a function of this name.
    pub fn has_any_member(&self, ty: ItemId, name: &str) -> bool {
        self.members(ty, name).next().is_some() || !self.functions_on(ty, name, true).is_empty()
    }

    /// The type that `function` is an inherent member of, unless it is generic.
    pub fn plain_owner(&self, function: ItemId) -> Option<Type> {
        let owner = self.krate.items[function].owner.filter(|_| self.is_inherent(function))?;
        let ty = self
            .type_of_impl(owner)
            .filter(|&ty| self.generic_parameters(ty).is_some_and(|it| it.is_empty()))?;
        self.nameable(ty, super::Namespace::Types).map(|path| syn::parse_quote!(#path))
    }

    /// Whether the bodies differ only in what they borrow mutably.
    pub fn differ_only_in_access(&self, reader: ItemId, writer: ItemId) -> bool {
        let words = |function: ItemId| {
            let file = self.krate.file_of(function);
            let words = self.krate.code_of(function).map(|at| file.word(at)).filter(|&word| word != "mut");
            words.map(|word| word.replace("as_ref", "as").replace("_mut", ""))
        };
        words(reader).eq(words(writer))
    }

    /// The first type argument of the trait whose `impl` has `function`.
    pub fn argument_of_trait(&self, function: ItemId) -> Option<Type> {
        let block = self.krate.items[function].owner?;
        let syn::Item::Impl(header) = &*self.declaration(block)? else { return None };
        let syn::PathArguments::AngleBracketed(list) = &header.trait_.as_ref()?.0.segments.last()?.arguments
        else {
            return None;
        };
        crate::syntax::type_arguments(list).next().map(|argument| self.spell_out_of(block, argument))
    }

    /// The associated type that this function's `impl` has from that of its supertrait.
    pub(super) fn inherited_type(&self) -> Option<(&'static str, Type)> {
        let (of_trait, name) = match self.standard_trait(self.krate.items[self.item].owner?)? {
            "DerefMut" => ("Deref", "Target"),
            "DoubleEndedIterator" | "ExactSizeIterator" => ("Iterator", "Item"),
            _ => return None,
        };
        let items = &self.krate.items;
        let block = self.standard_impls(self.self_type()?, Passing::Owned, of_trait).next()?;
        let alias = items[block].members.iter().find(|&&it| items[it].name == name && self.exists(it))?;
        let syn::Item::Type(declared) = &*self.declaration(*alias)? else { return None };
        Some((name, (*declared.ty).clone()))
    }

    /// The only `impl` of the crate's trait `item`, if it is for all iterators of some kind, and its bounds.
    fn impl_for_iterators(&self, item: ItemId) -> Option<(ItemId, Vec<TypeParamBound>)> {
        let namesakes = self.impls_named(&self.krate.items[item].name).iter().copied();
        let mut blocks = namesakes.filter(|&block| self.trait_of_impl(block).is_none_or(|it| it == item));
        let block = blocks.next().filter(|&block| blocks.next().is_none() && self.exists(block))?;
        let declarations = self.declaration(item).zip(self.declaration(block))?;
        let (syn::Item::Trait(declared), syn::Item::Impl(header)) = (&*declarations.0, &*declarations.1)
        else {
            return None;
        };
        let generics = [generics_of(&declarations.1)?];
        let of_impl = bounds_of(single_name(&header.self_ty)?, &generics);
        let bounds: Vec<_> = declared.supertraits.iter().chain(of_impl).cloned().collect();
        matches!(Abstraction::of_bounds(&bounds)?, Abstraction::Iterator(_)).then_some((block, bounds))
    }

    /// Whether `function` is a member of such a trait, or of its `impl`.
    pub(super) fn is_extension(&self, function: ItemId) -> bool {
        let owner = self.krate.items[function].owner;
        let of_trait = owner
            .and_then(|it| if *self.kind(it) == ItemKind::Trait { Some(it) } else { self.trait_of_impl(it) });
        of_trait.is_some_and(|item| self.impl_for_iterators(item).is_some())
    }

    /// What every type that has the trait at `path` is, if that is one for iterators.
    pub fn bounds_of_extension(&self, path: &syn::Path) -> Option<Vec<TypeParamBound>> {
        let super::Meaning::Item(item) = self.meaning(path, super::Namespace::Types) else { return None };
        self.impl_for_iterators(item).map(|(_, bounds)| bounds)
    }

    /// The method `name` that the crate gives all iterators, and the path of its trait.
    pub fn iterator_extension(&self, name: &str) -> Option<(ItemId, syn::Path)> {
        // Which of the two rustc finds depends on the scope, the bounds and the receiver.
        if library::is_for_iterators(name) && !library::holds(Shelf::Itertools, name) {
            return None;
        }
        let items = &self.krate.items;
        self.declared_in_traits(name).find_map(|declared| {
            let item = items[declared].owner?;
            let (block, _) = self.impl_for_iterators(item)?;
            let members = &items[block].members;
            let is_written_out = members.iter().all(|&it| *self.kind(it) != ItemKind::Opaque);
            let function = members.iter().copied().find(|&it| items[it].name == name && self.exists(it));
            let path = self.nameable(item, super::Namespace::Types).filter(|_| is_written_out)?;
            Some((function.unwrap_or(declared), path))
        })
    }
}
