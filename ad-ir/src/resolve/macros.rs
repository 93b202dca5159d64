//! Which of the crate's `macro_rules!` a call means.

use super::index::{FileId, ItemId, ItemKind, ScopeId};
use super::names::{Meaning, Namespace};
use super::sight::Sight;
use crate::hash::HashSet;

/// Imports may go in circles.
const DEEPEST_IMPORT: usize = 8;

impl Sight {
    /// The definition of the macro at `path` in this function's body, unless the body has it itself.
    pub(super) fn macro_at(&self, path: &[String]) -> Option<ItemId> {
        if self.krate.macros.is_empty() {
            return None;
        }
        self.macro_from(self.item, self.scope(), path, DEEPEST_IMPORT)
    }

    /// The same for a path in `item`, which takes its names from `scope`.
    fn macro_from(&self, item: ItemId, scope: ScopeId, path: &[String], depth: usize) -> Option<ItemId> {
        let krate = &*self.krate;
        let (name, before) = path.split_last()?;
        let depth = depth.checked_sub(1)?;
        if !before.is_empty() {
            let module = self.path_in(scope, before, Namespace::Types, &mut HashSet::default());
            return self.macro_in(self.module(&module)?, name, depth);
        }
        let module = krate.module_of(scope);
        let mut scopes = krate.outwards(scope).take_while(|&it| it != module).chain([module]);
        self.macro_before(item, name).or_else(|| scopes.find_map(|scope| self.macro_in(scope, name, depth)))
    }

    /// The last macro of this name whose scope, which is the text after it, has `item` in it.
    fn macro_before(&self, item: ItemId, name: &str) -> Option<ItemId> {
        let krate = &*self.krate;
        let is_around = |scope: ScopeId| krate.outwards(krate.items[item].scope).any(|it| it == scope);
        let reaches = |&definition: &ItemId| {
            let mut left = krate.outwards(krate.items[definition].scope).take_while(|&it| !is_around(it));
            definition < item && left.all(|scope| self.has_macro_use(scope)) && self.exists(definition)
        };
        krate.macros.get(name)?.iter().copied().rfind(reaches)
    }

    fn has_macro_use(&self, scope: ScopeId) -> bool {
        let scope = &self.krate.scopes[scope];
        let is_inner =
            |&(file, bracket): &(FileId, usize)| self.krate.files[file].word(bracket + 1) == "macro_use";
        let is_outer = |module| !self.attributes(module, |it| it.name() == "macro_use").is_empty();
        !scope.is_block && (scope.inner_attributes.iter().any(is_inner) || scope.item.is_some_and(is_outer))
    }

    /// The macro that `scope` has under this name, by an import or by `#[macro_export]`.
    fn macro_in(&self, scope: ScopeId, name: &str, depth: usize) -> Option<ItemId> {
        let krate = &*self.krate;
        let is_exported = |&definition: &ItemId| {
            scope == krate.root()
                && !self.attributes(definition, |it| it.name() == "macro_export").is_empty()
                && self.exists(definition)
        };
        if let Some(exported) = krate.macros.get(name).into_iter().flatten().copied().find(is_exported) {
            return Some(exported);
        }
        let named = krate.scopes[scope].names.get(name).into_iter().flatten().copied();
        for import in named.filter(|&it| self.exists(it)) {
            let ItemKind::Import(path) = self.kind(import) else { continue };
            let start = if krate.target.is_edition_2015 && path[0] != "self" { krate.root() } else { scope };
            match self.macro_from(import, start, path, depth) {
                Some(found) => return Some(found),
                // It may be another crate's macro, which hides those of globs.
                None if !matches!(
                    self.path_in(scope, path, Namespace::Values, &mut HashSet::default()),
                    Meaning::Item(_)
                ) =>
                {
                    return None;
                }
                None => {}
            }
        }
        let is_known = krate.macros.contains_key(name) || krate.imports.contains_key(name);
        let globs = krate.scopes[scope].globs.iter().filter(|&&glob| is_known && self.exists(glob));
        let mut modules = globs.filter_map(|&glob| self.module(&self.glob_source(glob)));
        // Only one step, since most crates' globs go in circles.
        modules.find_map(|module| self.macro_in(module, name, depth.min(2).checked_sub(1)?))
    }
}
