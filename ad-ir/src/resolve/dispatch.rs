//! The functions that a call may run, where the type that it is made on is known.

use super::index::{ItemId, ItemKind};
use super::names::{Meaning, Namespace};
use super::sight::Sight;

impl Sight {
    /// The functions called `name` in the `impl`s that macros have made.
    pub(super) fn made(&self, name: &str) -> impl Iterator<Item = ItemId> {
        self.krate.made.get(name).into_iter().flatten().copied()
    }

    /// Those of them that are members of `ty`.
    pub(super) fn made_members(&self, ty: ItemId, name: &str) -> impl Iterator<Item = ItemId> {
        self.made(name).filter(move |&function| {
            self.krate.items[function].owner.and_then(|block| self.type_of_impl(block)) == Some(ty)
                && self.exists(function)
        })
    }

    /// Whether one of those is inherent, or is of one of the crate's traits.
    pub fn has_made_method(&self, ty: ItemId, name: &str) -> bool {
        self.made_members(ty, name).any(|it| self.is_inherent(it) || self.is_declared_in_a_trait(name))
    }

    /// What `ty::name` may be, by its generic arguments and those of the call. There are none where another
    /// function could come first.
    pub fn functions_on(&self, ty: ItemId, name: &str, may_be_private: bool) -> Vec<ItemId> {
        let krate = &*self.krate;
        let members = self.members(ty, name).filter(|&it| *self.kind(it) == ItemKind::Function);
        let (inherent, of_traits): (Vec<_>, Vec<_>) =
            members.chain(self.made_members(ty, name)).partition(|&it| self.is_inherent(it));
        // An `impl` for a type parameter or a reference may be for this type too.
        let may_be_for_it =
            |&block: &ItemId| self.exists(block) && self.type_of_impl(block).is_none_or(|it| it == ty);
        let blocks = |declared: ItemId| {
            let of_trait = krate.items[declared].owner.map_or("", |it| &krate.items[it].name);
            self.impls_named(of_trait).iter().copied().filter(may_be_for_it)
        };
        let declared: Vec<_> =
            self.declared_in_traits(name).filter(|&it| blocks(it).next().is_some()).collect();
        match (&declared[..], inherent.is_empty()) {
            ([], false)
                if of_traits.is_empty()
                    && inherent.iter().all(|&it| may_be_private || krate.is_visible(it, self.host)) =>
            {
                inherent
            }
            ([], true) => of_traits,
            (&[declared], true) if self.has_in_scope(declared) => {
                let own: Vec<_> =
                    blocks(declared).filter(|&block| self.type_of_impl(block).is_some()).collect();
                let is_provided = krate.items[declared].body.is_some() && own.len() == 1;
                // A macro in the `impl` may replace the trait's own.
                let is_written_out =
                    || krate.items[own[0]].members.iter().all(|&it| *self.kind(it) != ItemKind::Opaque);
                if of_traits.is_empty() && is_provided && is_written_out() {
                    vec![declared]
                } else {
                    of_traits
                }
            }
            _ => Vec::new(),
        }
    }

    /// The crate's type that `path` stands for, if that is `Self::Name` in an `impl` that declares it.
    pub fn own_associated_type(&self, path: &syn::Path) -> Option<ItemId> {
        let [this, name] = Vec::from_iter(&path.segments)[..] else { return None };
        let block = self.krate.items[self.item].owner.filter(|_| this.ident == "Self")?;
        self.type_of(&self.associated_type(block, &name.ident.to_string())?)
    }

    /// Whether this function has a bound such as `Kelvin: From<T>`. rustc takes that for the only `impl` there is,
    /// and so would infer other types in code that is moved here.
    pub(crate) fn bounds_a_named_type(&self) -> bool {
        let has_one = |item: ItemId| {
            let declared = self.declaration(item);
            let clause = declared
                .as_deref()
                .and_then(super::types::generics_of)
                .and_then(|it| it.where_clause.as_ref());
            clause.into_iter().flat_map(|clause| &clause.predicates).any(|predicate| match predicate {
                syn::WherePredicate::Type(it) => self.type_of(&it.bounded_ty).is_some(),
                _ => false,
            })
        };
        has_one(self.item) || self.krate.items[self.item].owner.is_some_and(has_one)
    }

    /// Whether `ty::name` can only be a function of one of the crate's traits that has the attribute.
    pub fn is_of_annotated_trait(&self, ty: ItemId, name: &str) -> bool {
        let items = &self.krate.items;
        let is_implemented = |declared: ItemId| {
            let is_made_for_it = |of_trait| {
                let mut blocks = self.made_members(ty, name).filter_map(|it| items[it].owner);
                blocks.any(|block| self.trait_of_impl(block) == Some(of_trait))
            };
            self.is_annotated(declared)
                && items[declared]
                    .owner
                    .is_some_and(|it| self.implements(ty, &items[it].name) || is_made_for_it(it))
        };
        self.declared_in_traits(name).any(is_implemented)
            && !self.members(ty, name).chain(self.made(name)).any(|it| self.is_inherent(it))
    }

    /// The declarations of a function called `name` in the crate's traits.
    pub fn declared_in_traits(&self, name: &str) -> impl Iterator<Item = ItemId> {
        let krate = &*self.krate;
        let is_in_trait =
            |&it: &ItemId| krate.items[it].owner.is_some_and(|it| *self.kind(it) == ItemKind::Trait);
        krate.functions.get(name).into_iter().flatten().copied().filter(is_in_trait)
    }

    /// Whether the trait that declares `function` is in scope under its own name.
    pub(super) fn has_in_scope(&self, function: ItemId) -> bool {
        self.krate.items[function].owner.is_some_and(|owner| {
            self.resolve(std::slice::from_ref(&self.krate.items[owner].name), Namespace::Types)
                == Meaning::Item(owner)
        })
    }

    /// The methods called `name` in the `impl`s of `std::ops::of_trait` whose headers name one of `types`.
    pub fn operators_on(&self, of_trait: &str, name: &str, types: &[ItemId]) -> Vec<ItemId> {
        let krate = &*self.krate;
        let members = self.impls_named(of_trait).iter().flat_map(|&block| &krate.items[block].members);
        let written = members.copied().filter(|&it| krate.items[it].name == name);
        let is_operator = |&function: &ItemId| {
            let Some(block) = krate.items[function].owner else { return false };
            let item = &krate.items[block];
            let ItemKind::Impl { of_trait: Some(path), .. } = &item.kind else { return false };
            let is_operand = |word: &str| types.iter().any(|&ty| krate.items[ty].name == word);
            let is_standard = || match self.of(block, false).resolve(path, Namespace::Types) {
                Meaning::Foreign(path) => path.ends_with(&["ops".into(), of_trait.into()]),
                Meaning::Unknown => path.last().is_some_and(|last| last == of_trait),
                _ => false,
            };
            krate
                .file_of(block)
                .names(item.tokens.start..item.body.unwrap_or(item.tokens.end))
                .any(is_operand)
                && is_standard()
                && self.exists(function)
        };
        written.chain(self.made(name)).filter(is_operator).collect()
    }

    /// All the functions called `name` that are members of an `impl` or a trait.
    pub fn members_named(&self, name: &str) -> impl Iterator<Item = ItemId> {
        let written = self.krate.functions.get(name).into_iter().flatten().copied();
        written.filter(|&it| self.is_member(it)).chain(self.made(name))
    }

    /// Whether one of the crate's macros names the trait `name` and may not have been expanded.
    pub fn may_have_unseen_impls(&self, name: &str) -> bool {
        let krate = &*self.krate;
        let names_it =
            |&item: &ItemId| krate.file_of(item).names(krate.items[item].tokens.clone()).any(|it| it == name);
        krate.macros.values().flatten().any(names_it)
    }

    pub fn has_differentiable_destructor(&self) -> bool {
        let mut blocks = self.impls_named("Drop").iter();
        blocks.any(|&block| self.type_of_impl(block).is_some_and(|ty| !self.is_underived(ty)))
    }

    /// Whether the crate gives `ty` a destructor of its own.
    pub fn has_destructor(&self, ty: ItemId) -> bool {
        let block_of = |function: ItemId| self.krate.items[function].owner;
        self.implements(ty, "Drop")
            || self.made("drop").any(|it| block_of(it).and_then(|it| self.type_of_impl(it)) == Some(ty))
    }
}
