//! What a written type may hold, judged by the names in it and in the crate's types of those names.
//!
//! It parses nothing, so it can be asked of every declaration in a crate. Types of one name count as one.

use super::file::File;
use super::index::{Crate, ItemId, ItemKind};
use crate::hash::{HashMap, HashSet};
use crate::syntax::INTEGERS;
use std::ops::Range;

/// These hold what their arguments do, and nothing else that could spell a float.
const HOLDERS: &str = "Arc AtomicBool AtomicUsize AtomicIsize AtomicU8 AtomicU16 AtomicI32 AtomicU32 AtomicI64 \
    AtomicU64 BTreeMap BTreeSet Box Cell Duration HashMap HashSet Instant LazyCell LazyLock Mutex MutexGuard \
    OnceCell OnceLock Option Ordering PhantomData Range RangeInclusive Rc RefCell Result RwLock Sender \
    SyncSender Vec VecDeque bool char";

/// The integers in which the bits of a float are kept. An `i32` is more often an exponent.
const WORDS: [&str; 8] = ["u32", "u64", "u128", "i64", "i128", "AtomicU32", "AtomicU64", "AtomicI64"];

/// The names of the other crates' types and the primitives that a type is made of.
#[derive(Default)]
pub(super) struct Contents<'a>(HashSet<&'a str>);

impl Contents<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// A type that is not known may.
    pub fn may_hold_floats(&self) -> bool {
        let is_known = |name: &str| INTEGERS.contains(&name) || HOLDERS.split(' ').any(|it| it == name);
        !self.0.iter().all(|name| is_known(name))
    }

    pub fn holds_words(&self) -> bool {
        WORDS.iter().any(|word| self.has(word))
    }

    pub fn any(&self, test: impl Fn(&str) -> bool) -> bool {
        self.0.iter().any(|name| test(name))
    }
}

/// A field of a struct or of a variant. One without a name has its position for one.
pub(super) struct Field {
    pub name: String,
    pub ty: Range<usize>,
}

pub(super) struct Types<'a> {
    krate: &'a Crate,
    named: HashMap<&'a str, Vec<ItemId>>,
}

impl<'a> Types<'a> {
    pub fn of(krate: &'a Crate) -> Self {
        let mut named = HashMap::<_, Vec<_>>::default();
        for (id, item) in krate.items.iter() {
            if let ItemKind::Struct { .. } | ItemKind::Enum | ItemKind::Alias = item.kind {
                named.entry(&*item.name).or_default().push(id);
            }
        }
        Self { krate, named }
    }

    pub fn records(&self) -> impl Iterator<Item = ItemId> {
        self.named.values().flatten().copied().filter(|&it| self.krate.items[it].kind != ItemKind::Alias)
    }

    /// Those of the type that is written at `ty`.
    pub fn contents(&self, file: &'a File, ty: Range<usize>) -> Contents<'a> {
        self.contents_of(type_names(file, ty).collect())
    }

    pub fn contents_of(&self, names: Vec<&'a str>) -> Contents<'a> {
        let names = self.names_inside(names, |_| true);
        Contents(names.into_iter().filter(|name| !self.named.contains_key(name)).collect())
    }

    /// The names in `ty` and in its aliases, but not those in any struct or enum.
    pub fn outside(&self, file: &'a File, ty: Range<usize>) -> Contents<'a> {
        Contents(self.names_inside(type_names(file, ty).collect(), |kind| *kind == ItemKind::Alias))
    }

    /// `pending`, and the names in the declarations of those that it `enters`, to any depth.
    pub fn names_inside(
        &self,
        mut pending: Vec<&'a str>,
        enters: impl Fn(&ItemKind) -> bool,
    ) -> HashSet<&'a str> {
        let mut names = HashSet::default();
        while let Some(name) = pending.pop() {
            if !names.insert(name) {
                continue;
            }
            pending.extend(self.krate.originals_of(name));
            for &item in self.named.get(name).into_iter().flatten() {
                let file = self.krate.file_of(item);
                let fields = enters(&self.krate.items[item].kind).then(|| self.fields(item));
                pending.extend(fields.into_iter().flatten().flat_map(|field| type_names(file, field.ty)));
            }
        }
        names
    }

    /// What an alias stands for is its one field.
    pub fn fields(&self, ty: ItemId) -> Vec<Field> {
        let item = &self.krate.items[ty];
        let file = self.krate.file_of(ty);
        let mut declaration =
            file.outermost(item.tokens.clone()).skip_while(|&at| file.word(at) != item.name);
        let lists: Vec<_> = match (&item.kind, item.body) {
            (ItemKind::Alias, _) => {
                let start = declaration.find(|&at| file.word(at) == "=").unwrap_or(item.tokens.end);
                return vec![Field { name: String::new(), ty: start..item.tokens.end }];
            }
            (ItemKind::Enum, Some(body)) => {
                file.outermost(file.inside(body)).filter(|&at| ["(", "{"].contains(&file.word(at))).collect()
            }
            (_, Some(body)) => vec![body],
            (_, None) => Vec::from_iter(declaration.find(|&at| file.word(at) == "(")),
        };
        let field = |(position, tokens): (usize, Range<usize>)| match colon_in(file, tokens.clone()) {
            Some(colon) => {
                Field { name: file.name(colon - 1).unwrap_or_default().into(), ty: colon..tokens.end }
            }
            None => Field { name: position.to_string(), ty: tokens },
        };
        let lists = lists.into_iter().map(|list| declarations(file, file.inside(list)));
        lists.flat_map(|list| list.into_iter().enumerate()).map(field).collect()
    }
}

impl Crate {
    /// Whether the static that is declared at `keyword` holds only numbers and text, and never changes.
    pub(super) fn is_table(&self, file: &File, keyword: usize) -> bool {
        let end = file.outermost(keyword..file.whole().end).find(|&at| file.word(at) == "=");
        let is_data =
            |name: &str| INTEGERS.contains(&name) || ["f32", "f64", "str", "Option"].contains(&name);
        file.word(keyword + 2) == ":"
            && end.is_some_and(|end| !Types::of(self).contents(file, keyword + 2..end).any(|it| !is_data(it)))
    }
}

/// The last name of each path to a type in `tokens`.
pub(super) fn type_names(file: &File, tokens: Range<usize>) -> impl Iterator<Item = &str> {
    let is_last = |&at: &usize| {
        let is_module = file.has_separator(at + 1) && file.word(at + 3) != "<";
        let is_length = at > 0 && file.word(at - 1) == ";";
        !is_module && !is_length
    };
    let is_type = |name: &&str| {
        name.starts_with(char::is_uppercase)
            || INTEGERS.contains(name)
            || ["f32", "f64", "str"].contains(name)
    };
    tokens.filter(is_last).filter_map(|at| file.name(at)).filter(is_type)
}

/// The `:` between a declaration's name and its type.
pub(super) fn colon_in(file: &File, declaration: Range<usize>) -> Option<usize> {
    let is_alone = |&at: &usize| !file.has_separator(at) && !file.has_separator(at - 1);
    file.outermost(declaration).filter(|&at| file.word(at) == ":").find(is_alone)
}

/// 1 where an angle bracket of a type opens, and -1 where one closes.
pub(super) fn angle_at(file: &File, at: usize) -> i32 {
    match file.word(at) {
        "<" => 1,
        ">" if file.word(at - 1) != "-" => -1,
        _ => 0,
    }
}

/// The fields or parameters in `list`, whose types may have commas in them.
pub(super) fn declarations(file: &File, list: Range<usize>) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = list.start;
    let mut angles = 0;
    for at in file.outermost(list.clone()) {
        angles += angle_at(file, at);
        if angles == 0 && file.word(at) == "," {
            found.push(start..at);
            start = at + 1;
        }
    }
    found.push(start..list.end);
    found.retain(|it| !it.is_empty());
    found
}
