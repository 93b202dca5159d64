//! Helpers that use what is private to another module than their caller's.
//!
//! No annex can hold such a helper. But a derive or an annotated trait in its module can write code there, so it is
//! the helper's *host*. It cannot learn what the callers ask for, since they may be expanded later. So it hosts whatever
//! differentiated code seems to call, in every mode, and each side works out by itself which those are.

use super::adoption::{Helper, Placement};
use super::index::{Crate, ItemId, ItemKind};
use super::names::path_of;
use super::sight::Sight;
use proc_macro2::{Ident, Span};
use quote::format_ident;

impl Crate {
    /// Its struct, enum or trait that has this name or is imported under it, if it has just one.
    pub fn type_or_trait(&self, name: &str) -> Option<ItemId> {
        self.declared.get(name)?;
        let names: Vec<_> = self.originals_of(name).chain([name]).collect();
        let is_type =
            |kind: &ItemKind| matches!(kind, ItemKind::Struct { .. } | ItemKind::Enum | ItemKind::Trait);
        let mut found = self.items.iter().filter(|(_, it)| is_type(&it.kind) && names.contains(&&*it.name));
        found.next().filter(|_| found.next().is_none()).map(|(item, _)| item)
    }
}

impl Sight {
    /// Whether the module of this type has any function that it may have to host.
    pub fn may_host(&self) -> bool {
        self.krate.calls().called_from_afar.contains_key(&self.host) || !self.impls_named("Index").is_empty()
    }

    /// The helpers that this derive or trait writes, with their errors at `span`.
    pub fn guests(&self, span: Span) -> Vec<Helper> {
        let called = self.krate.calls().called_from_afar.get(&self.host).into_iter().flatten();
        let hosted = called.copied().filter(|&function| self.is_hosted(function));
        let helpers = hosted
            .chain(self.hosted_indexing(self.item))
            .filter_map(|function| self.helper(function, u64::MAX, span));
        helpers.map(|helper| Helper { is_certain: false, is_needed: false, ..helper }).collect()
    }

    /// Whether a host writes derivatives for `function` that this code can reach.
    pub(super) fn finds_hosted(&self, function: ItemId) -> bool {
        self.is_hosted(function) && (self.is_member(function) || self.hosted_companion(function).is_some())
    }

    fn is_hosted(&self, function: ItemId) -> bool {
        if let Some(&known) = self.memory.hosted.borrow().get(&function) {
            return known;
        }
        let is_hosted = self.needs_its_host(function);
        self.memory.hosted.borrow_mut().insert(function, is_hosted);
        is_hosted
    }

    fn needs_its_host(&self, function: ItemId) -> bool {
        let krate = &*self.krate;
        let module = krate.items[function].scope;
        let is_called = krate.calls().called_from_afar.get(&module).is_some_and(|it| it.contains(&function));
        let is_host = |&item: &ItemId| {
            let writes_here = match self.kind(item) {
                ItemKind::Struct { .. } | ItemKind::Enum => self.has_derive(item),
                ItemKind::Trait => {
                    self.is_annotated(item) && krate.type_or_trait(&krate.items[item].name) == Some(item)
                }
                _ => false,
            };
            writes_here && self.exists(item)
        };
        let from_the_root = || Self { host: krate.root(), caller: function, ..self.of(function, true) };
        is_called
            && self.exists(function)
            && krate.scopes[module].items.iter().any(is_host)
            && from_the_root().adopt(Span::call_site()).is_err()
    }

    /// The name of a type that would be this helper's host if it had the derive.
    pub fn possible_host(&self) -> Option<&str> {
        let krate = &*self.krate;
        let module = krate.items[self.item].scope;
        krate.calls().called_from_afar.get(&module).filter(|it| it.contains(&self.item))?;
        let mut items = krate.scopes[module].items.iter().copied();
        let is_type = |it: ItemId| matches!(self.kind(it), ItemKind::Struct { .. } | ItemKind::Enum);
        items
            .find(|&it| is_type(it) && self.exists(it))
            .filter(|&it| !self.has_derive(it))
            .map(|it| &*krate.items[it].name)
    }

    /// The name that a host gives the companion of a free function.
    pub fn hosted_name(&self, function: ItemId) -> Ident {
        format_ident!("__{}_{}_hosted", self.krate.items[function].name, function.into_raw().into_u32())
    }

    fn hosted_companion(&self, function: ItemId) -> Option<syn::Path> {
        let module = self.visible_module_path(self.krate.items[function].scope)?;
        Some(path_of(&[module, vec![self.hosted_name(function).to_string()]].concat(), Span::call_site()))
    }

    /// The path of the companion of a free helper. `tag` stands for its options.
    pub fn companion_path(&self, helper: &Helper, tag: &str) -> Option<syn::Path> {
        match helper.placement {
            Placement::Hosted => self.hosted_companion(helper.item),
            Placement::Beside | Placement::Annex => Some(self.companion_of(helper, tag).into()),
        }
    }
}
