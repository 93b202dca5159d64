//! The functions that a function may run, judged by how its calls are spelled.

use super::index::{Crate, ItemId, ItemKind};
use super::sight::Sight;
use crate::hash::HashSet;
use std::ops::Range;
use std::sync::OnceLock;

impl Crate {
    /// The tokens of a function's body, or of a macro's rules.
    pub(super) fn code_of(&self, item: ItemId) -> Range<usize> {
        let item = &self.items[item];
        item.body.unwrap_or(item.tokens.end)..item.tokens.end
    }

    /// The tokens of each parameter of `function`, and then those of its result.
    pub(super) fn header_of(&self, function: ItemId) -> (Vec<Range<usize>>, Range<usize>) {
        let file = self.file_of(function);
        let end = self.code_of(function).start;
        let mut header = file.outermost(self.items[function].tokens.start..end);
        let named = header.find(|&at| file.word(at) == "fn").map_or(end, |at| at + 1);
        let mut angles = 0_i32;
        let list = file.outermost(named..end).find(|&at| {
            angles += super::contents::angle_at(file, at);
            angles == 0 && file.word(at) == "("
        });
        let Some(list) = list else { return (Vec::new(), end..end) };
        let result_end = file.outermost(list..end).find(|&at| file.word(at) == "where").unwrap_or(end);
        (super::contents::declarations(file, file.inside(list)), file.after(list)..result_end)
    }

    /// The name of the type whose `impl` has `function`.
    pub(super) fn owner_name(&self, function: ItemId) -> Option<&str> {
        match &self.items[self.items[function].owner?].kind {
            ItemKind::Impl { of_type, .. } => of_type.last().map(String::as_str),
            _ => None,
        }
    }

    /// The functions and macros that the token `at` in the code of `caller` may name.
    pub(super) fn callees_at(&self, caller: ItemId, at: usize) -> Vec<ItemId> {
        let file = self.file_of(caller);
        let Some(name) = file.name(at) else { return Vec::new() };
        if file.word(at + 1) == "!" && file.is_group(at + 2) {
            return self.macros.get(name).cloned().unwrap_or_default();
        }
        let is_call = file.word(at + 1) == "(" || file.has_separator(at + 1);
        let is_method = file.word(at - 1) == "." && file.word(at - 2) != ".";
        let qualifier = file.has_separator(at - 2).then(|| file.word(at - 3));
        let fits = |&callee: &ItemId| {
            let is_member = self.items[callee].owner.is_some();
            match qualifier {
                None if is_method => is_call && self.takes_self(callee),
                None => !is_member,
                Some(qualifier) if is_member => self.may_be_qualified_by(callee, qualifier),
                Some(qualifier) => !qualifier.starts_with(char::is_uppercase),
            }
        };
        let names = [name].into_iter().chain(self.originals_of(name));
        names.filter_map(|name| self.functions.get(name)).flatten().copied().filter(fits).collect()
    }

    /// The names that imports give `name` to.
    pub(super) fn originals_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let original = |&import: &ItemId| match &self.items[import].kind {
            ItemKind::Import(path) => path.last().map(String::as_str),
            _ => None,
        };
        self.imports.get(name).into_iter().flatten().filter_map(original).filter(move |&it| it != name)
    }

    pub(super) fn takes_self(&self, function: ItemId) -> bool {
        let item = &self.items[function];
        let mut header = self.file_of(function).names(item.tokens.start..self.code_of(function).start);
        item.owner.is_some() && header.any(|name| name == "self")
    }

    pub(super) fn may_be_qualified_by(&self, member: ItemId, qualifier: &str) -> bool {
        self.is_of_trait(member)
            || ["Self", ">"].contains(&qualifier)
            || self.owner_name(member) == Some(qualifier)
            || self.aliases.contains_key(qualifier)
            || self.originals_of(qualifier).next().is_some()
    }

    fn callees_of(&self, caller: ItemId) -> &[ItemId] {
        let known = self.callees.get_or_init(|| vec![OnceLock::new(); self.items.len()]);
        known[caller.into_raw().into_u32() as usize].get_or_init(|| {
            let mut seen = HashSet::default();
            let named = self.code_of(caller).flat_map(|at| self.callees_at(caller, at));
            named.filter(|&callee| seen.insert(callee)).collect()
        })
    }

    /// `function`, and every function and macro of the crate that it may run.
    pub(super) fn run_by(&self, function: ItemId) -> impl Iterator<Item = ItemId> {
        let mut seen = HashSet::from_iter([function]);
        let mut pending = vec![function];
        std::iter::from_fn(move || {
            let caller = pending.pop()?;
            pending.extend(self.callees_of(caller).iter().filter(|&&callee| seen.insert(callee)));
            Some(caller)
        })
    }

    pub(super) fn mentions(&self, function: ItemId, names: &[&str]) -> bool {
        self.file_of(function).names(self.code_of(function)).any(|name| names.contains(&name))
    }
}

impl Sight {
    /// Whether one of `names` is in the body of `function`, or in that of one which it may run.
    pub fn may_call(&self, function: ItemId, names: &[&str]) -> bool {
        self.krate.run_by(function).any(|it| self.krate.mentions(it, names))
    }
}
