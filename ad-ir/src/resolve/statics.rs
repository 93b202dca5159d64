//! Which functions can keep a float in a static, from where it could come back as a constant.

use super::index::{Crate, ItemId};
use super::sight::Sight;
use crate::hash::HashSet;

impl Crate {
    /// The names of the statics that can be changed and hold floats, or words as wide as one. Those of
    /// `thread_local!` and its like are among them.
    fn float_statics(&self) -> Vec<FloatStatic> {
        let mut found = Vec::new();
        for file in self.files.values() {
            for at in file.whole().filter(|&at| file.word(at) == "static") {
                let named = at + 1 + usize::from(["mut", "ref"].contains(&file.word(at + 1)));
                let mut rest = file.outermost(named..file.whole().end);
                let end = rest.find(|&at| ["=", ";"].contains(&file.word(at))).unwrap_or(named);
                let has = |parts: &[&str]| {
                    file.names(named + 1..end).any(|name| parts.iter().any(|it| name.contains(it)))
                };
                let can_change = file.word(at + 1) == "mut" || has(&["Cell", "Mutex", "RwLock"]);
                let is_word = has(&["AtomicU32", "AtomicU64"]);
                if let Some(name) = file.name(named).filter(|_| is_word || can_change && has(&["f32", "f64"]))
                {
                    found.push(FloatStatic { name: name.into(), is_word });
                }
            }
        }
        found
    }
}

pub(super) struct FloatStatic {
    name: String,
    /// It takes a float only by its bits, and is more often a counter.
    is_word: bool,
}

impl Sight {
    pub fn has_float_statics(&self) -> bool {
        !self.krate.float_statics.get_or_init(|| self.krate.float_statics()).is_empty()
    }

    /// The name of such a static that `function` uses, or one of the functions that it names.
    pub fn float_static_of(&self, function: ItemId) -> Option<&str> {
        let krate = &*self.krate;
        let statics = krate.float_statics.get_or_init(|| krate.float_statics());
        let mut seen = HashSet::from_iter([function]);
        let mut unread = Vec::from_iter((!statics.is_empty()).then_some(function));
        while let Some(function) = unread.pop() {
            let names: HashSet<_> =
                krate.file_of(function).names(krate.items[function].tokens.clone()).collect();
            let is_used =
                |it: &&FloatStatic| names.contains(&*it.name) && (!it.is_word || names.contains("to_bits"));
            if let Some(used) = statics.iter().find(is_used) {
                return Some(&used.name);
            }
            // A name that several functions have says too little.
            let callees =
                names.iter().filter_map(|&name| krate.functions.get(name)).filter(|named| named.len() == 1);
            unread.extend(callees.flatten().filter(|&&callee| seen.insert(callee)));
        }
        None
    }

    /// The plain functions that a call of the method `name` may be of.
    pub fn plain_methods(&self, name: &str) -> impl Iterator<Item = ItemId> {
        let named = self.krate.functions.get(name).into_iter().flatten().copied();
        named.filter(|&method| self.is_member(method) && self.is_plain(method))
    }
}
