//! What the crate's text says of a slip in a function.

use super::index::{ItemId, ItemKind};
use super::sight::Sight;
use super::types::generics_of;

/// Whether one letter has been added, left out or changed, or two neighbours have been swapped.
pub fn is_near_miss(written: &str, meant: &str) -> bool {
    let (written, meant) = (written.as_bytes(), meant.as_bytes());
    let same = written.iter().zip(meant).take_while(|(a, b)| a == b).count();
    match (&written[same..], &meant[same..]) {
        ([], []) => false,
        ([a, b, rest @ ..], [c, d, other @ ..]) if a == d && b == c && rest == other => true,
        ([_, rest @ ..], [_, other @ ..]) if rest == other => true,
        ([_, rest @ ..], other) if rest == other => true,
        (rest, other) => other.split_first().is_some_and(|(_, other)| rest == other),
    }
}

impl Sight {
    /// Whether the crate has `name` only after a dot, so that not even a macro declares it.
    pub fn only_calls(&self, name: &str) -> bool {
        let krate = &*self.krate;
        let is_only_called = |file: &super::file::File| {
            file.whole().skip(1).all(|at| file.name(at) != Some(name) || file.word(at - 1) == ".")
        };
        !krate.declared.contains(name) && krate.is_read_whole() && krate.files.values().all(is_only_called)
    }

    /// Whether this function may see a trait of another crate than the standard library and this one's macros.
    pub fn may_see_foreign_traits(&self) -> bool {
        let krate = &*self.krate;
        let module = krate.module_of(self.scope());
        let scopes = krate.outwards(self.scope()).take_while(|&scope| scope != module).chain([module]);
        let is_foreign = |&item: &ItemId| match self.kind(item) {
            ItemKind::Import(path) | ItemKind::Glob(path) => {
                let first = path.iter().find(|name| !name.is_empty()).map_or("", String::as_str);
                let is_own = ["crate", "super", "self"].contains(&first) || krate.declared.contains(first);
                let is_of_own_item = is_own && path.last().is_some_and(|last| self.declares(last));
                !is_of_own_item && !["std", "core", "alloc", "pullback"].contains(&first)
            }
            kind => *kind == ItemKind::Opaque,
        };
        scopes.flat_map(|scope| &krate.scopes[scope].items).any(is_foreign)
    }

    /// Whether an item with this name is no import, and no module, which could hold one.
    fn declares(&self, name: &str) -> bool {
        let is_it = |kind: &ItemKind| !matches!(kind, ItemKind::Import(_) | ItemKind::Module);
        self.krate.items.values().any(|item| item.name == name && is_it(&item.kind))
    }

    /// The names of the members of every type that is named as `ty` is.
    pub fn member_names(&self, ty: ItemId) -> impl Iterator<Item = &str> {
        let owner = &self.krate.items[ty].name;
        self.krate.members.keys().filter(move |(it, _)| it == owner).map(|(_, name)| &**name)
    }

    /// Whether a struct or an enum is certain not to be `Copy`.
    pub fn is_moved(&self, ty: ItemId) -> bool {
        let item = &self.krate.items[ty];
        let file = self.krate.file_of(ty);
        let mut attributes = item.attributes.iter().flat_map(|&bracket| file.names(file.inside(bracket)));
        !attributes.any(|name| name == "Copy")
            && !self.implements(ty, "Copy")
            && !self.may_make_impl_of("Copy")
    }

    fn may_make_impl_of(&self, of_trait: &str) -> bool {
        let krate = &*self.krate;
        let mut macros = krate
            .items
            .iter()
            .filter(|(_, it)| matches!(it.kind, ItemKind::MacroDefinition | ItemKind::Opaque));
        !krate.is_read_whole() || macros.any(|(item, _)| krate.mentions(item, &[of_trait]))
    }

    /// An `impl` of `Index` or `IndexMut` for `ty`, if it has some and none of them has a route that this function
    /// is certain to be able to follow. It cannot if the elements are of a type parameter that may hold no float.
    pub fn plain_indexing(&self, ty: ItemId, of_trait: &str) -> Option<ItemId> {
        let is_generic = |item: ItemId| {
            self.declaration(item)
                .is_some_and(|it| generics_of(&it).is_some_and(|it| it.type_params().next().is_some()))
        };
        let is_in_doubt = || is_generic(ty) && self.krate.enclosing(self.item).any(is_generic);
        self.unannotated_indexing(ty, of_trait)
            .filter(|_| self.hosted_indexing(ty).is_empty() || is_in_doubt())
    }

    /// The same if none of them has the attribute.
    pub(super) fn unannotated_indexing(&self, ty: ItemId, of_trait: &str) -> Option<ItemId> {
        let is_for_it = |&&block: &&ItemId| self.type_of_impl(block) == Some(ty) && self.exists(block);
        let blocks: Vec<_> = self.impls_named(of_trait).iter().filter(is_for_it).copied().collect();
        let are_plain =
            || blocks.iter().all(|&block| self.is_plain(block)) && !self.may_make_impl_of(of_trait);
        blocks.first().copied().filter(|_| are_plain())
    }

    /// The file and the line of `item`.
    pub fn place_of(&self, item: ItemId) -> String {
        self.krate.place_of(item, self.krate.items[item].tokens.start)
    }

    /// Whether an attribute of ours is on some function with this name.
    pub fn annotates_any(&self, name: &str) -> bool {
        self.krate.functions.get(name).into_iter().flatten().any(|&it| self.krate.is_annotated(it))
    }
}

#[cfg(test)]
mod tests {
    use super::is_near_miss;

    #[test]
    fn a_near_miss_is_one_slip_away() {
        assert!(
            ["sinn", "sn", "sim", "isn", "si", "ssin"].iter().all(|written| is_near_miss(written, "sin"))
        );
        assert!(!["sin", "cos", "nis", "sinhh", ""].iter().any(|written| is_near_miss(written, "sin")));
    }
}
