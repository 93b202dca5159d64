//! Which functions can keep a float in a *stash*, from where it could come back as a constant.
//!
//! A stash is a static that can be changed, or a lock or a channel that a field or a parameter has. rustc can
//! be asked neither what a function does to statics, nor whether a type has a lock somewhere inside.

use super::contents::{Contents, Types, colon_in, type_names};
use super::file::File;
use super::handles::{Handle, Use};
use super::index::{Crate, Item, ItemId, ItemKind};
use super::sight::Sight;
use crate::hash::{HashMap, HashSet};
use crate::names::ENCODERS;
use std::ops::Range;

/// What can be written through a shared reference, and is not refused for a `Cell` by rustc.
const LOCKS: [&str; 5] = ["Mutex", "RwLock", "OnceLock", "Sender", "Atomic"];

fn is_lock(name: &str) -> bool {
    LOCKS.iter().any(|lock| name.contains(lock))
}

struct Stash {
    name: String,
    home: Home,
    /// It takes a float only by its bits, and is more often a counter.
    is_word: bool,
    /// It is written only when it is first filled.
    is_once: bool,
}

enum Home {
    Static {
        is_mutable: bool,
    },
    /// Of the type with this name.
    Field(String),
    Parameter(ItemId),
}

impl Stash {
    fn new(name: &str, home: Home, contents: &Contents) -> Option<Self> {
        let is_word = !contents.may_hold_floats();
        let is_once = !contents.any(|it| (is_lock(it) || it.contains("Cell")) && !it.starts_with("Once"));
        (!is_word || contents.holds_words()).then(|| Self { name: name.into(), home, is_word, is_once })
    }
}

#[derive(Default)]
pub(super) struct Keepers {
    /// By function, the names of the stashes that it may write to, each with whether that takes only bits.
    stashes: HashMap<ItemId, Vec<(String, bool)>>,
    /// The names of the statics that can change more than once.
    statics: Vec<String>,
}

struct Search<'a> {
    krate: &'a Crate,
    types: Types<'a>,
    /// The functions and macros, by each word in their code.
    users: HashMap<&'a str, Vec<ItemId>>,
    /// The names of the fields that may hold floats, and of those that hold words.
    float_fields: HashSet<String>,
    word_fields: HashSet<String>,
}

impl Keepers {
    fn of(krate: &Crate) -> Self {
        let may_have_one = |file: &File| {
            let text = file.text(file.whole());
            is_lock(text) || text.contains("static mut") || text.contains("thread_local")
        };
        if !krate.files.values().any(may_have_one) {
            return Self::default();
        }
        let mut search = Search {
            krate,
            types: Types::of(krate),
            users: HashMap::default(),
            float_fields: HashSet::default(),
            word_fields: HashSet::default(),
        };
        let stashes: Vec<_> = search.statics().chain(search.fields()).chain(search.parameters()).collect();
        let mut keepers = Self::default();
        if !stashes.is_empty() {
            search.read_crate();
        }
        for stash in &stashes {
            let can_change = matches!(stash.home, Home::Static { .. }) && !stash.is_once;
            keepers.statics.extend(can_change.then(|| stash.name.clone()));
            for writer in search.writers(stash) {
                keepers.stashes.entry(writer).or_default().push((stash.name.clone(), stash.is_word));
            }
        }
        keepers.stashes.values_mut().for_each(|stashes| stashes.sort());
        keepers
    }
}

impl<'a> Search<'a> {
    /// Those of `thread_local!` and its like are among them.
    fn statics(&self) -> impl Iterator<Item = Stash> {
        let declared_at = move |file: &'a File, at: usize| {
            let named = at + 1 + usize::from(["mut", "ref"].contains(&file.word(at + 1)));
            let end =
                file.outermost(named..file.whole().end).find(|&at| ["=", ";"].contains(&file.word(at)))?;
            let contents = self.types.contents(file, named + 1..end);
            let is_mutable = file.word(at + 1) == "mut";
            let can_change =
                is_mutable || contents.any(|it| is_lock(it) || it.contains("Cell") && it != "LazyCell");
            Stash::new(file.name(named).filter(|_| can_change)?, Home::Static { is_mutable }, &contents)
        };
        self.krate.files.values().flat_map(move |file| {
            file.whole().filter(|&at| file.word(at) == "static").filter_map(move |at| declared_at(file, at))
        })
    }

    fn fields(&self) -> impl Iterator<Item = Stash> {
        self.types.records().flat_map(move |record| {
            let file = self.krate.file_of(record);
            let home = move || Home::Field(self.krate.items[record].name.clone());
            let fields = self.types.fields(record).into_iter();
            fields.filter_map(move |field| self.lock(file, field.ty, &field.name, home()))
        })
    }

    fn parameters(&self) -> impl Iterator<Item = Stash> {
        self.krate.functions.values().flatten().flat_map(move |&function| {
            let file = self.krate.file_of(function);
            self.krate.header_of(function).0.into_iter().filter_map(move |parameter| {
                let colon = colon_in(file, parameter.clone())?;
                self.lock(file, colon..parameter.end, file.name(colon - 1)?, Home::Parameter(function))
            })
        })
    }

    fn lock(&self, file: &'a File, ty: Range<usize>, name: &str, home: Home) -> Option<Stash> {
        let contents =
            self.types.outside(file, ty.clone()).any(is_lock).then(|| self.types.contents(file, ty))?;
        Stash::new(name, home, &contents)
    }

    fn read_crate(&mut self) {
        let krate = self.krate;
        for &user in krate.functions.values().chain(krate.macros.values()).flatten() {
            for word in krate.code_of(user).map(|at| krate.file_of(user).word(at)) {
                let users = self.users.entry(word).or_default();
                users.extend((users.last() != Some(&user)).then_some(user));
            }
        }
        for record in self.types.records() {
            for field in self.types.fields(record) {
                let contents = self.types.outside(krate.file_of(record), field.ty);
                self.word_fields.extend(contents.holds_words().then(|| field.name.clone()));
                self.float_fields.extend(contents.may_hold_floats().then_some(field.name));
            }
        }
    }

    fn users_of(&self, word: &str) -> impl Iterator<Item = ItemId> {
        self.users.get(word).into_iter().flatten().copied()
    }

    /// The functions that may put what they are given into `stash`, if any may take it out again.
    fn writers(&self, stash: &Stash) -> Vec<ItemId> {
        let krate = self.krate;
        let mut mentions = self.mentions(stash);
        let mut accessors = HashSet::default();
        let mut writers = Vec::new();
        let mut is_read = matches!(stash.home, Home::Parameter(_));
        while let Some((user, at)) = mentions.pop() {
            is_read |= self.may_give_back(user);
            let handle = Handle {
                file: krate.file_of(user),
                function: krate.items[user].tokens.clone(),
                is_open: matches!(stash.home, Home::Static { is_mutable: true }) || at.is_none(),
                is_once: stash.is_once,
                roomy_fields: if stash.is_word { &self.word_fields } else { &self.float_fields },
            };
            match at.map_or(Use::Writes, |at| handle.use_at(at)) {
                Use::Reads => {}
                Use::Writes => writers.push(user),
                Use::Returns if accessors.insert(user) => {
                    let name = &krate.items[user].name;
                    mentions.extend(self.users_of(name).flat_map(|caller| {
                        let calls = self.places_of(caller, name);
                        let calls = calls.filter(move |&at| krate.callees_at(caller, at).contains(&user));
                        calls.map(move |at| (caller, Some(at)))
                    }));
                }
                Use::Returns => {}
            }
        }
        writers.retain(|_| is_read);
        writers.sort();
        writers.dedup();
        writers
    }

    fn places_of(&self, user: ItemId, word: &str) -> impl Iterator<Item = usize> {
        self.krate.code_of(user).filter(move |&at| self.krate.file_of(user).word(at) == word)
    }

    /// Each token that names `stash`. A pattern that takes it out of its struct has none, and is not followed.
    fn mentions(&self, stash: &Stash) -> Vec<(ItemId, Option<usize>)> {
        let mut found = Vec::new();
        let is_field = matches!(stash.home, Home::Field(_));
        let is_near = |&user: &ItemId| match &stash.home {
            Home::Static { .. } => true,
            Home::Field(owner) => self.may_have(user, owner),
            Home::Parameter(function) => user == *function,
        };
        for user in self.users_of(&stash.name).filter(is_near) {
            let file = self.krate.file_of(user);
            let is_it = |&at: &usize| {
                (file.word(at - 1) == ".") == is_field && file.word(at + 1) != "(" && file.word(at + 1) != ":"
            };
            found.extend(self.places_of(user, &stash.name).filter(is_it).map(|at| (user, Some(at))));
        }
        if let Home::Field(owner) = &stash.home {
            let users = self.users_of(owner).chain(self.users_of("Self"));
            found.extend(
                users.filter(|&user| self.unpacks(user, owner, &stash.name)).map(|user| (user, None)),
            );
        }
        found
    }

    /// Whether `user` names a type that is or holds the one called `owner`.
    fn may_have(&self, user: ItemId, owner: &str) -> bool {
        let written = type_names(self.krate.file_of(user), self.krate.items[user].tokens.clone());
        let names = written.chain(self.krate.owner_name(user)).collect();
        self.types.names_inside(names, |_| true).contains(owner)
    }

    fn unpacks(&self, user: ItemId, owner: &str, field: &str) -> bool {
        let file = self.krate.file_of(user);
        let is_owner = |word| word == owner || word == "Self" && self.krate.owner_name(user) == Some(owner);
        self.krate.code_of(user).filter(|&at| is_owner(file.word(at))).any(|at| {
            let list = if file.has_separator(at + 1) { at + 4 } else { at + 1 };
            file.is_group(list)
                && file.word(file.after(list)) == "="
                && (file.word(list) == "(" || file.names(file.inside(list)).any(|name| name == field))
        })
    }

    /// Whether differentiated code may get a float from `user`.
    fn may_give_back(&self, user: ItemId) -> bool {
        let krate = self.krate;
        let file = krate.file_of(user);
        let (parameters, result) = krate.header_of(user);
        let is_output = |parameter: Range<usize>| file.names(parameter).any(|name| name == "mut");
        let gives_floats = self.types.contents(file, result).may_hold_floats()
            || parameters.into_iter().any(is_output)
            || krate.mentions(user, &ENCODERS);
        !krate.is_function(user)
            || krate.may_run_in_derivative(user) && (gives_floats || krate.is_annotated(user))
    }
}

impl Sight {
    fn keepers(&self) -> &Keepers {
        self.krate.keepers.get_or_init(|| Keepers::of(&self.krate))
    }

    /// Whether any function of the crate may keep a float that it is given.
    pub fn has_stashes(&self) -> bool {
        !self.keepers().stashes.is_empty()
    }

    /// The crate's macros that may have made a function called `name` without the attribute, for `owner` if that is known.
    pub fn makers_of(&self, name: &str, owner: Option<ItemId>) -> impl Iterator<Item = ItemId> {
        let krate = &*self.krate;
        let has =
            |item: &Item, word: &str| krate.files[item.file].names(item.tokens.clone()).any(|it| it == word);
        let knows = move |maker: &Item, word: &str| {
            let gives_it =
                |call: &Item| call.kind == ItemKind::Opaque && has(call, &maker.name) && has(call, word);
            has(maker, word) || krate.items.values().any(gives_it)
        };
        krate.macros.values().flatten().copied().filter(move |&maker| {
            let maker = &krate.items[maker];
            has(maker, "fn")
                && !has(maker, "autodiff")
                && knows(maker, name)
                && owner.is_none_or(|owner| knows(maker, &krate.items[owner].name))
        })
    }

    /// The crate's struct or enum that the path of an associated function starts with.
    pub fn owner_in(&self, function: &syn::ExprPath) -> Option<ItemId> {
        let segments = &function.path.segments;
        let owner = match &function.qself {
            Some(qualified) => (*qualified.ty).clone(),
            None => {
                let mut path = function.path.clone();
                path.segments = segments.iter().take(segments.len() - 1).cloned().collect();
                path.segments.first()?;
                syn::parse_quote!(#path)
            }
        };
        self.type_of(&self.spell_out(&owner, &[]))
    }

    /// A function called `name` of one of `std`'s traits that may change a static: that of `ty`, or else of any type.
    pub fn with_effect(&self, name: &str, ty: Option<ItemId>) -> Option<ItemId> {
        let statics: Vec<_> = self.keepers().statics.iter().map(String::as_str).collect();
        let is_of_it = |it: ItemId| {
            ty.is_none() || self.krate.items[it].owner.and_then(|it| self.type_of_impl(it)) == ty
        };
        let mut functions = self.members_named(name).filter(|_| !statics.is_empty());
        functions.find(|&it| !self.is_inherent(it) && is_of_it(it) && self.may_call(it, &statics))
    }

    /// The name of a stash that `function` may write a float to, or one of the functions that it runs.
    pub fn stash_of(&self, function: ItemId) -> Option<&str> {
        let written = self.krate.run_by(function).filter_map(|it| self.keepers().stashes.get(&it)).flatten();
        let mut fitting = written.filter(|(_, is_word)| !is_word || self.may_call(function, &ENCODERS));
        fitting.next().map(|(name, _)| &**name)
    }
}
