//! Which functions a derivative can reach, judged by the names that the crate's code mentions.
//!
//! Only what is reached is compiled and judged. A mistake here costs no derivative: a function that is taken
//! for unreached has no rule, so a call that does reach it is refused.

use super::file::File;
use super::index::{Crate, Item, ItemId, ItemKind, ScopeId};
use super::sight::Sight;
use super::splitter::is_standard_macro;
use crate::hash::{HashMap, HashSet};
use crate::syntax::Operator;
use std::collections::BTreeSet;
use std::ops::Range;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// No code that a derivative runs mentions it, and other crates cannot.
    Never,
    /// Its name is mentioned, but may be another's, or it is exported.
    Possible,
    /// Differentiated code calls it.
    Called,
    /// The user asks for its derivatives.
    #[default]
    Asked,
}

#[derive(Default)]
pub(super) struct Calls {
    reach: HashMap<ItemId, Reach>,
    /// The functions that other crates, or the code of a macro, may run.
    loose: HashSet<ItemId>,
    has_unread_code: bool,
    /// By their modules, the functions without the attribute that another module seems to give a derivative.
    pub called_from_afar: HashMap<ScopeId, BTreeSet<ItemId>>,
}

const ENTRY_POINTS: &str = "grad value_and_grad grad_into vjp vjp_batch pullback jvp jvp_batch jacobian \
    jacobian_pattern sparse_jacobian hvp grad_and_hvp hessian eval_into problem";

/// What the whole text of the crate says, outside any one function.
#[derive(Default)]
struct Mentions<'a> {
    /// The functions whose entry points are named.
    asked: HashSet<&'a str>,
    /// The names that a macro is given, or that are used in another way which is not followed.
    loose: HashSet<&'a str>,
    /// A macro may bring in code that has not been read.
    has_unread_code: bool,
}

impl<'a> Mentions<'a> {
    fn read(&mut self, file: &'a File) {
        let is_entry_point = |name: &str| ENTRY_POINTS.split(' ').any(|known| known == name);
        for at in file.whole().skip(1) {
            let Some(name) = file.name(at).filter(|_| [".", ":"].contains(&file.word(at - 1))) else {
                continue;
            };
            let mut stems = name.match_indices('_').filter(|&(end, _)| is_entry_point(&name[end + 1..]));
            self.asked.extend(stems.by_ref().map(|(end, _)| &name[..end]));
            if let Some(before) = at.checked_sub(3).filter(|_| file.has_separator(at - 2)) {
                let names = if is_entry_point(name) { &mut self.asked } else { &mut self.loose };
                names.extend(file.name(before));
            }
        }
        let definitions = file.whole().filter(|&at| file.word(at) == "macro_rules").map(|at| ("", at + 3));
        let calls = file.macros(file.whole()).filter(|(name, _)| !is_standard_macro(name));
        for (name, group) in calls.chain(definitions).filter(|&(_, group)| file.is_group(group)) {
            let given = file.inside(group);
            self.has_unread_code |= name == "include" || file.names(given.clone()).any(|word| word == "mod");
            if name == "assert_gradient" {
                let arguments = file.outermost(given.clone()).filter(|&at| file.word(at) == "(").last();
                self.asked.extend(arguments.and_then(|at| file.name(at - 1)));
            }
            self.loose.extend(file.names(given));
        }
    }
}

/// The variables of a function that are plainly constants.
struct Constants<'a> {
    file: &'a File,
    names: HashSet<&'a str>,
}

impl<'a> Constants<'a> {
    fn of(file: &'a File, function: &Item) -> Self {
        let mut constants = Self { file, names: HashSet::default() };
        let body = function.body.unwrap_or(function.tokens.end);
        let mut options = function.attributes.iter().flat_map(|&bracket| file.inside(bracket));
        if let Some(wrt) = options.find(|&at| file.word(at) == "wrt" && file.is_group(at + 1)) {
            let is_left_out = |name: &&str| file.names(file.inside(wrt + 1)).all(|listed| listed != *name);
            constants.names.extend(file.names(function.tokens.start..body).filter(is_left_out));
        }
        for at in (body..function.tokens.end).filter(|&at| file.word(at) == "let") {
            let Some(name) = file.name(at + 1).filter(|_| ["=", ":"].contains(&file.word(at + 2))) else {
                continue;
            };
            let mut rest = file.outermost(at..function.tokens.end).skip_while(|&at| file.word(at) != "=");
            let start = rest.next().unwrap_or(at);
            let end = rest.find(|&at| file.word(at) == ";").unwrap_or(function.tokens.end);
            if constants.is_constant(start..end) {
                constants.names.insert(name);
            }
        }
        constants
    }

    /// Whether `code` names no other variable.
    fn is_constant(&self, code: Range<usize>) -> bool {
        let file = self.file;
        code.into_iter().all(|at| {
            let is_member = file.word(at - 1) == "." || file.has_separator(at - 2);
            let is_variable = |name: &&str| {
                name.starts_with(char::is_lowercase)
                    && !is_member
                    && !["(", ":", "!"].contains(&file.word(at + 1))
            };
            file.name(at).filter(is_variable).is_none_or(|name| self.names.contains(name))
        })
    }

    /// The same of the receiver and the arguments of the call whose name is at `at`.
    fn is_constant_call(&self, at: usize) -> bool {
        let file = self.file;
        let mut start = at;
        let mut depth = 0_usize;
        loop {
            match file.word(start - 1) {
                ")" | "]" | "}" if depth > 0 || ["(", "[", ".", "?"].contains(&file.word(start)) => {
                    depth += 1
                }
                "(" | "[" | "{" if depth > 0 => depth -= 1,
                "." | "?" => {}
                // A turbofish may be in the way.
                ">" if depth == 0 => return false,
                _ if depth > 0 || file.name(start - 1).is_some() && file.name(start).is_none() => {}
                _ => return self.is_constant(start..file.after(at + 1)),
            }
            start -= 1;
        }
    }
}

impl Crate {
    pub(super) fn calls(&self) -> &Calls {
        self.calls.get_or_init(|| self.follow_calls())
    }

    fn follow_calls(&self) -> Calls {
        let mut mentions = Mentions { has_unread_code: self.is_incomplete, ..Mentions::default() };
        self.files.values().for_each(|file| mentions.read(file));
        for item in self.items.values() {
            if let ItemKind::Import(path) = &item.kind {
                mentions.loose.extend(path.last().filter(|&last| *last != item.name).map(String::as_str));
            }
        }
        let annotated = self.functions.values().flatten().filter(|&&function| self.is_annotated(function));
        let mut work: Vec<_> =
            annotated.map(|&function| (function, self.own_reach(function, &mentions))).collect();
        let is_loose = |&function: &ItemId| {
            let item = &self.items[function];
            self.target.is_library && item.visible_in.is_none() || mentions.loose.contains(&*item.name)
        };
        let loose = self.functions.values().flatten().copied().filter(is_loose).collect();
        let mut calls = Calls { loose, has_unread_code: mentions.has_unread_code, ..Calls::default() };
        let mut followed = HashSet::default();
        let mut spellings = HashSet::default();
        // An operator is called without its name.
        let operators =
            self.functions.iter().chain(&self.made).filter(|(name, _)| Operator::of_method(name).is_some());
        for &operator in operators.flat_map(|(_, operators)| operators).filter(|&&it| self.is_of_trait(it)) {
            work.push((operator, Reach::Possible));
            self.note_call(operator, &mut calls);
        }
        while let Some((function, level)) = work.pop() {
            let known = calls.reach.entry(function).or_insert(Reach::Never);
            if level <= *known {
                continue;
            }
            *known = level;
            let item = &self.items[function];
            let file = self.file_of(function);
            // A plain function may be called only with constants.
            let is_certain = level >= Reach::Called && self.is_annotated(function);
            let constants = Constants::of(file, item);
            let attributes = item.attributes.iter().flat_map(|&bracket| file.inside(bracket));
            for at in attributes.chain(item.body.unwrap_or(item.tokens.end)..item.tokens.end) {
                let Some(written) = file.name(at) else { continue };
                let name = match written {
                    "into" => "from",
                    "try_into" => "try_from",
                    _ => written,
                };
                let names = [written].into_iter().chain((name != written).then_some(name));
                let callees: Vec<_> = names.flat_map(|name| self.functions_named(name)).collect();
                if callees.is_empty() {
                    continue;
                }
                let has_arguments = file.word(at + 1) == "(";
                let is_call = has_arguments || file.has_separator(at + 1) && file.word(at + 3) == "<";
                let is_constant = has_arguments && constants.is_constant_call(at);
                let is_called = is_certain && has_arguments && !is_constant && name == written;
                let qualifier = match file.word(at - 1) {
                    "." => is_call.then_some("."),
                    _ if file.has_separator(at - 2) => Some(file.word(at - 3)),
                    _ => Some(""),
                };
                if let Some(qualifier) = qualifier.filter(|_| !is_constant)
                    && spellings.insert((written, qualifier))
                {
                    let meant = callees.iter().filter(|&&callee| self.is_spelled(callee, qualifier));
                    meant.for_each(|&callee| self.note_call(callee, &mut calls));
                }
                if followed.insert((written, is_called)) {
                    let is_one =
                        callees.len() == 1 || callees.iter().all(|&callee| self.is_of_own_trait(callee));
                    let level = if is_called && is_one { Reach::Called } else { Reach::Possible };
                    work.extend(callees.iter().map(|&callee| (callee, level)));
                }
            }
        }
        calls
    }

    /// Whether `function` can be what its name means after `qualifier`: a dot, a path's last name, or nothing.
    fn is_spelled(&self, function: ItemId, qualifier: &str) -> bool {
        let item = &self.items[function];
        let header = item.tokens.start..item.body.unwrap_or(item.tokens.end);
        match item.owner.map(|owner| &self.items[owner].kind) {
            None => qualifier != ".",
            Some(ItemKind::Impl { of_trait: None, .. }) => match qualifier {
                "." => header.into_iter().any(|at| self.file_of(function).word(at) == "self"),
                _ => self.may_be_qualified_by(function, qualifier),
            },
            Some(_) => self.converting_trait(function).is_some(),
        }
    }

    fn note_call(&self, function: ItemId, calls: &mut Calls) {
        let item = &self.items[function];
        let is_private = item.visible_in == Some(item.scope) && !self.is_of_trait(function);
        let is_in_module = item.scope != self.root() && !self.scopes[item.scope].is_block;
        if is_in_module && !is_private && !self.is_annotated(function) {
            calls.called_from_afar.entry(item.scope).or_default().insert(function);
        }
    }

    /// How far it is reached, whatever other functions call.
    fn own_reach(&self, function: ItemId, mentions: &Mentions) -> Reach {
        let item = &self.items[function];
        let is_exported = self.target.is_library && item.visible_in.is_none();
        // Operators and their like are called without their names.
        let is_implicit = self.is_of_trait(function) && !self.is_of_own_trait(function);
        if mentions.asked.contains(&*item.name) {
            Reach::Asked
        } else if self.has_own_attribute(function) {
            Reach::Called
        } else if is_exported
            || is_implicit
            || mentions.has_unread_code
            || mentions.loose.contains(&*item.name)
        {
            Reach::Possible
        } else {
            Reach::Never
        }
    }

    /// Those that macros have made are among them.
    pub(super) fn functions_named(&self, name: &str) -> impl Iterator<Item = ItemId> {
        [&self.functions, &self.made].into_iter().filter_map(move |table| table.get(name)).flatten().copied()
    }

    pub(super) fn is_function(&self, item: ItemId) -> bool {
        self.items[item].kind == ItemKind::Function
    }

    /// Whether all the code that derivatives run has been read.
    pub(super) fn is_read_whole(&self) -> bool {
        !self.target.is_detached && !self.calls().has_unread_code
    }

    /// Whether a derivative may run `function`, if only with constants. A trait's may run without its name.
    pub(super) fn may_run_in_derivative(&self, function: ItemId) -> bool {
        let calls = self.calls();
        calls.reach.get(&function).is_some_and(|&reach| reach > Reach::Never)
            || self.is_of_trait(function)
            || calls.loose.contains(&function)
            || !self.is_read_whole()
    }

    pub(super) fn is_of_trait(&self, function: ItemId) -> bool {
        let owner = self.items[function].owner.map(|owner| &self.items[owner].kind);
        matches!(owner, Some(ItemKind::Trait | ItemKind::Impl { of_trait: Some(_), .. }))
    }

    /// Whether it is in a trait of the crate, or in an `impl` that has the name of one.
    fn is_of_own_trait(&self, function: ItemId) -> bool {
        let owner = |function: ItemId| self.items[function].owner.map(|owner| &self.items[owner]);
        let declared_in = |name: &String| {
            let mut owners = self.functions_named(&self.items[function].name).filter_map(owner);
            owners.any(|owner| owner.kind == ItemKind::Trait && owner.name == *name)
        };
        match owner(function).map(|owner| &owner.kind) {
            Some(ItemKind::Impl { of_trait: Some(path), .. }) => path.last().is_some_and(declared_in),
            kind => kind == Some(&ItemKind::Trait),
        }
    }
}

impl Sight {
    pub fn reach(&self) -> Reach {
        let krate = &*self.krate;
        let found = krate.calls().reach.get(&self.item).copied();
        // The other files of a detached one are not known.
        let least = if krate.target.is_detached { Reach::Possible } else { Reach::Never };
        found.unwrap_or(Reach::Possible).max(least)
    }
}
