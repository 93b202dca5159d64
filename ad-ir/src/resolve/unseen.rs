//! What the resolver cannot read in a function's scope, and whether a copy of that function can do without it.
//!
//! rustc confirms the guesses about an inlined function in a copy that stands in its caller. That says nothing of
//! a name or a trait that only a macro or another crate's glob brings to the function's own module.

use super::index::{Item, ItemId, ItemKind, ScopeId};
use super::names::{Meaning, Namespace};
use super::sight::Sight;
use crate::hash::HashSet;
use crate::library::{self, Shelf};
use crate::syntax::{is_among, is_array_name};
use pullback_rules::partials::FloatFn;

/// Their traits add nothing to the types of `std` that would come before those types' own methods.
const KNOWN_CRATES: &str = "core itertools num num_complex num_traits rand rand_chacha rand_distr std";
/// The globs of these bring no name that the crate's code would have.
const PRELUDES: &str = "pullback rayon serde";

/// Something that may give a name a meaning which the resolver does not know.
#[derive(PartialEq, Eq, Hash)]
enum Source {
    Macros(ScopeId),
    Glob(Vec<String>),
}

impl Sight {
    /// Whether `name`, of which the resolver knows nothing, means the same here as for `callee`.
    pub(super) fn finds_unseen_alike(&self, callee: &Sight, name: &str) -> bool {
        let [ours, theirs] = [self, callee].map(|sight| {
            let mut found = HashSet::default();
            let mut visited = HashSet::default();
            sight.scopes().for_each(|scope| sight.add_sources(scope, name, &mut found, &mut visited));
            found
        });
        // Two globs that both have the name are an error, so only a macro's name can hide another.
        theirs.is_subset(&ours) && ours.difference(&theirs).all(|it| matches!(it, Source::Glob(_)))
    }

    fn add_sources(
        &self,
        scope: ScopeId,
        name: &str,
        found: &mut HashSet<Source>,
        visited: &mut HashSet<ScopeId>,
    ) {
        if !visited.insert(scope) {
            return;
        }
        let data = &self.krate.scopes[scope];
        let imports: Vec<_> =
            data.names.get(name).into_iter().flatten().filter(|&&it| self.exists(it)).collect();
        if let [&import, ..] = imports[..] {
            let module = match self.kind(import) {
                ItemKind::Import(path)
                    if let Some((_, before)) = path.split_last().filter(|it| it.0 == name) =>
                {
                    self.module(&self.path_in(scope, before, Namespace::Types, &mut HashSet::default()))
                }
                _ => None,
            };
            return match module {
                Some(module) => self.add_sources(module, name, found, visited),
                None => _ = found.insert(Source::Macros(scope)),
            };
        }
        found.extend(self.may_make(scope, &[name]).then_some(Source::Macros(scope)));
        for &glob in data.globs.iter().filter(|&&it| self.exists(it)) {
            match self.glob_source(glob) {
                source if let Some(module) = self.module(&source) => {
                    self.add_sources(module, name, found, visited)
                }
                Meaning::Foreign(path) if path.first().is_some_and(|it| is_among(PRELUDES, it)) => {}
                Meaning::Foreign(path) => _ = found.insert(Source::Glob(path)),
                Meaning::Unknown => _ = found.insert(Source::Macros(scope)),
                _ => {}
            }
        }
    }

    /// Whether a macro that is called in `scope` may write one of `words`.
    pub(super) fn may_make(&self, scope: ScopeId, words: &[&str]) -> bool {
        let krate = &*self.krate;
        let has_one =
            |item: &Item| krate.files[item.file].names(item.tokens.clone()).any(|it| words.contains(&it));
        let may_write = |call: &Item| {
            let name = krate.files[call.file].word(call.tokens.start);
            let is_read = krate.macros.contains_key(name) || name == "thread_local" || name == "extern";
            !is_read || has_one(call)
        };
        let mut calls = krate.items.values().filter(|it| it.kind == ItemKind::Opaque && it.scope == scope);
        krate.scopes[scope].is_opaque
            && (calls.any(may_write) || krate.macros.values().flatten().any(|&it| has_one(&krate.items[it])))
    }

    /// Whether no trait that is in scope for this function can have a standard method among `members`. No copy
    /// of a function with private names can stand where rustc could be asked that.
    pub(super) fn has_no_rivals<'a>(&self, mut members: impl Iterator<Item = &'a String>) -> bool {
        let is_known = |path: &Vec<String>| {
            is_among(KNOWN_CRATES, &path[0])
                && path.last().is_some_and(|name| self.impls_named(name).is_empty())
        };
        self.foreign_traits(false).iter().all(is_known) && !members.any(|name| self.is_contested(name))
    }

    /// Whether one of the crate's traits may give a method called `name` to a type that has a standard one.
    fn is_contested(&self, name: &str) -> bool {
        let krate = &*self.krate;
        let shelves = [Shelf::Chunk, Shelf::Cursor, Shelf::Itertools, Shelf::Map, Shelf::Entry, Shelf::Heap];
        let is_standard = library::is_method(name.trim_end_matches("_mut"))
            || shelves.into_iter().any(|shelf| library::holds(shelf, name))
            || FloatFn::method(name).is_some();
        let is_of_arrays = pullback_rules::dense::is_method(name);
        let is_rival = |&block: &ItemId| {
            let item = &krate.items[block];
            let mut header =
                krate.file_of(block).names(item.tokens.start..item.body.unwrap_or(item.tokens.end));
            self.type_of_impl(block).is_none() && (is_standard || header.any(is_array_name))
        };
        let may_be_rival = |of_trait: ItemId| {
            let name = &*krate.items[of_trait].name;
            let is_renamed =
                krate.imports.keys().any(|new| new != "_" && krate.originals_of(new).any(|it| it == name));
            is_renamed || self.may_have_unseen_impls(name) || self.impls_named(name).iter().any(is_rival)
        };
        (is_standard || is_of_arrays)
            && self.declared_in_traits(name).filter_map(|it| krate.items[it].owner).any(may_be_rival)
    }

    /// Whether no derivative of `function` may ever be written, since only an inseparable function may call it.
    pub(super) fn serves_an_inseparable(&self, function: ItemId) -> bool {
        let krate = &*self.krate;
        let mut callers = krate.functions.values().chain(krate.made.values()).flatten().copied();
        callers.any(|caller| {
            krate.is_visible(function, krate.items[caller].scope)
                && krate.run_by(caller).any(|it| it == function)
                && self.ties(caller).is_inseparable()
        })
    }

    /// Has rustc confirm the expansions from which this function was read, if it is a helper that a macro has made.
    pub(crate) fn ask_for_own_origin(&self) {
        self.confirm_origin(self.item);
    }

    /// Whether `function` is written out, or else is made by the macros that the resolver has expanded. rustc is then
    /// asked which of their rules it takes.
    pub(super) fn confirm_origin(&self, function: ItemId) -> bool {
        let krate = &*self.krate;
        let origin_of = |item: ItemId| krate.origins.get(&krate.items[item].file);
        let origins: Vec<_> = std::iter::successors(origin_of(function), |it| origin_of(it.call)).collect();
        let Some(written) = origins.last().map(|it| self.of(it.call, false)) else { return true };
        origins.iter().all(|origin| {
            let proof = origin.proof.as_ref().map(|text| Some((text.clone(), text.parse().ok()?)));
            let is_meant = written.macro_at(std::slice::from_ref(&krate.items[origin.definition].name))
                == Some(origin.definition)
                && !self.has_foreign_attribute(origin.definition)
                && !matches!(proof, Some(None));
            self.memory.proofs.borrow_mut().extend(proof.flatten().filter(|_| is_meant));
            is_meant
        })
    }
}
