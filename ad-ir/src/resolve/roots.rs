//! The names under which the crate keeps a root as it is, as the field in `Normal { sd: variance.sqrt() }`.
//!
//! Note [Roots in memory] in `analysis/zeros.rs` says what they are for. A function is compiled apart from
//! those that fill its arguments, so only the text of the crate can say.

use super::contents::colon_in;
use super::file::File;
use super::index::{Crate, ItemId};
use super::sight::Sight;
use crate::hash::{HashMap, HashSet};
use crate::syntax::{is_among, is_array_name};
use std::ops::Range;
use std::sync::Arc;

/// These are zero where their slope is infinite.
const ROOTS: [&str; 4] = ["sqrt", "cbrt", "acos", "acosh"];
/// These have an infinite slope at a finite value too.
const OTHER_ROOTS: [&str; 2] = ["powf", "asin"];

/// They give the floats of their receiver.
const COPIERS: &str = "clone cloned copied collect to_vec to_owned into iter into_iter par_iter as_slice as_ref \
    view unwrap expect rev take skip";

/// They give what their last argument does.
const MAPPERS: &str = "map mapv from_fn from_shape_fn from_vec Some Ok";

/// What one function has to know.
#[derive(Clone, Debug, Default)]
pub struct RootNames {
    pub variables: HashSet<String>,
    pub fields: HashSet<String>,
    /// The functions whose results are or hold roots.
    pub functions: HashSet<String>,
    /// The fields among those that no derivative reads.
    pub unread_fields: HashSet<String>,
    /// Differentiated code may take a root that is steeper than a square root.
    pub has_high_roots: bool,
    callees: Arc<Callees>,
}

/// What a callee may do with roots. See Note [Changed roots] in `analysis/cancelling.rs`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rootedness {
    /// It is the crate's own, and keeps each root as it is, if it has any.
    Plain,
    /// It is the crate's own, and may keep something that it has made of a root.
    Changed,
    /// It has a rule in the runtime, and takes no root.
    Ruled,
    /// The same, and it takes one.
    Root,
    Unseen,
}

#[derive(Debug, Default)]
struct Callees {
    /// The names of the crate's items.
    declared: HashSet<String>,
    /// Those of its functions, each with whether any of that name is [`Rootedness::Changed`].
    changes: HashMap<String, bool>,
}

impl RootNames {
    /// That of the functions called `name`, after `owner` if that is in their path.
    pub fn rootedness(&self, owner: Option<&str>, name: &str) -> Rootedness {
        let Callees { declared, changes } = &*self.callees;
        let is_own =
            owner.is_none_or(|owner| declared.contains(owner) || is_among("Self self super crate", owner));
        let has_rule = pullback_rules::dense::is_method(name)
            || crate::library::is_method(name)
            || owner.is_some_and(is_array_name)
            || is_among(COPIERS, name);
        match changes.get(name).filter(|_| is_own) {
            Some(true) => Rootedness::Changed,
            _ if ROOTS.contains(&name) || OTHER_ROOTS.contains(&name) => Rootedness::Root,
            Some(false) => Rootedness::Plain,
            None if has_rule => Rootedness::Ruled,
            None => Rootedness::Unseen,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Holder {
    /// Stands for every root, before it has a name.
    Root,
    Variable(ItemId, String),
    Field(String),
    Result(ItemId),
}

#[derive(Default)]
pub(super) struct Roots {
    variables: HashMap<ItemId, HashSet<String>>,
    /// With no variables.
    shared: RootNames,
}

impl Roots {
    fn of(krate: &Crate) -> Self {
        let functions = krate.functions.values().flatten().copied();
        let (run, not_run): (Vec<_>, Vec<_>) = functions.partition(|&it| krate.may_run_in_derivative(it));
        let mut copies = HashMap::default();
        let mut changers = HashSet::default();
        for &function in &run {
            changers.extend(krate.mentions(function, &OTHER_ROOTS).then_some(function));
        }
        if run.iter().any(|&function| krate.mentions(function, &ROOTS)) {
            for &function in &run {
                let file = krate.file_of(function);
                let mut reader = Reader { krate, function, file, copies: &mut copies, kept: 0 };
                reader.read();
                let taken = file.names(krate.code_of(function)).filter(|name| ROOTS.contains(name)).count();
                changers.extend((taken > reader.kept).then_some(function));
            }
        }
        let mut roots = Self::default();
        let mut pending = vec![Holder::Root];
        while let Some(holder) = pending.pop() {
            pending.extend(copies.remove(&holder).into_iter().flatten());
            match holder {
                Holder::Root => {}
                Holder::Variable(function, name) => {
                    _ = roots.variables.entry(function).or_default().insert(name)
                }
                Holder::Field(name) => _ = roots.shared.fields.insert(name),
                Holder::Result(function) => {
                    _ = roots.shared.functions.insert(krate.items[function].name.clone())
                }
            }
        }
        roots.shared.unread_fields = krate.unread_among(&roots.shared.fields, &not_run);
        roots.shared.has_high_roots = run.iter().any(|&function| krate.mentions(function, &["cbrt", "powf"]));
        roots.shared.callees = Arc::new(Callees::of(krate, &run, changers, &roots.shared));
        roots
    }
}

impl Callees {
    /// `changers` are those among the functions that are `run` which change a root that they take themselves.
    fn of(krate: &Crate, run: &[ItemId], mut changers: HashSet<ItemId>, names: &RootNames) -> Self {
        let mut callers = HashMap::<_, Vec<_>>::default();
        let macros = krate.macros.values().flatten();
        changers.extend(
            macros.clone().filter(|&&it| krate.mentions(it, &ROOTS) || krate.mentions(it, &OTHER_ROOTS)),
        );
        let has_roots = !(changers.is_empty() && names.fields.is_empty() && names.functions.is_empty());
        for &function in run.iter().chain(macros).filter(|_| has_roots) {
            let file = krate.file_of(function);
            for at in krate.code_of(function) {
                let is_mapped = file.word(at + 1) == ")"
                    && (file.word(at - 1) == ":" || is_among(MAPPERS, file.word(at - 2)));
                if !is_mapped && !["(", "!"].contains(&file.word(at + 1)) && !file.has_separator(at + 1) {
                    let is_root = file.word(at - 1) == "." && names.fields.contains(file.word(at));
                    changers.extend(is_root.then_some(function));
                    continue;
                }
                changers.extend(names.functions.contains(file.word(at)).then_some(function));
                krate
                    .callees_at(function, at)
                    .into_iter()
                    .for_each(|it| callers.entry(it).or_default().push(function));
            }
        }
        let mut pending = Vec::from_iter(changers.iter().copied());
        while let Some(changer) = pending.pop() {
            pending.extend(callers.remove(&changer).into_iter().flatten().filter(|&it| changers.insert(it)));
        }
        let changes = |(name, functions): (&String, &Vec<ItemId>)| {
            (name.clone(), functions.iter().any(|it| changers.contains(it)))
        };
        Self { declared: krate.declared.clone(), changes: krate.functions.iter().map(changes).collect() }
    }
}

impl Crate {
    /// Those of `fields` that are read only in the functions that are `not_run`. Each other mention of the name
    /// has to be plainly something else.
    fn unread_among(&self, fields: &HashSet<String>, not_run: &[ItemId]) -> HashSet<String> {
        if fields.is_empty() || !self.is_read_whole() {
            return HashSet::default();
        }
        let mut unread = fields.clone();
        unread.retain(|name| !name.starts_with(|it: char| it.is_ascii_digit()));
        let skipped: HashSet<_> =
            not_run.iter().map(|&it| (self.items[it].file, self.code_of(it).start)).collect();
        for (id, file) in self.files.iter() {
            let mut at = 1;
            while at < file.whole().end {
                let is_exported = self.target.is_library && file.word(at - 1) == "pub";
                if file.word(at - 1) == "." || is_exported {
                    unread.remove(file.name(at).unwrap_or_default());
                } else if file.word(at) == "{" && may_be_pattern(file, at) {
                    file.names(file.inside(at)).for_each(|name| _ = unread.remove(name));
                }
                at = if skipped.contains(&(id, at)) { file.after(at) } else { at + 1 };
            }
        }
        unread
    }
}

/// Whether the brace at `at` may be that of a struct's pattern.
fn may_be_pattern(file: &File, at: usize) -> bool {
    let after =
        (file.after(at)..).find(|&at| ![")", "]"].contains(&file.word(at))).map_or("", |at| file.word(at));
    let is_named = file.word(at - 1).starts_with(char::is_uppercase) || file.word(at - 1) == ">";
    is_named && ["=", ":", "|", ",", "in", "if"].contains(&after)
}

/// Finds where one function copies floats.
struct Reader<'a> {
    krate: &'a Crate,
    function: ItemId,
    file: &'a File,
    copies: &'a mut HashMap<Holder, Vec<Holder>>,
    /// How many roots it puts straight into a field or its result.
    kept: usize,
}

impl Reader<'_> {
    fn read(&mut self) {
        let file = self.file;
        let code = self.krate.code_of(self.function);
        self.copy(code.clone(), Holder::Result(self.function));
        for at in code.clone() {
            let statement = || {
                let mut rest = file.outermost(at + 1..code.end);
                at + 1..rest.find(|&at| [";", "}", ")"].contains(&file.word(at))).unwrap_or(code.end)
            };
            match (file.word(at), file.word(at + 1)) {
                ("return", _) => self.copy(statement(), Holder::Result(self.function)),
                ("=", next) if !["=", ">"].contains(&next) => {
                    self.targets(at).into_iter().for_each(|target| self.copy(statement(), target));
                }
                ("push" | "push_back" | "extend" | "fill", "(") if let Some(target) = self.place(at - 1) => {
                    self.copy(file.inside(at + 1), target);
                }
                (name, "{" | "(") if name.starts_with(char::is_uppercase) && !is_among(MAPPERS, name) => {
                    self.record(at + 1);
                }
                (_, "(") => self.call(at),
                _ => {}
            }
        }
    }

    fn variable(&self, name: &str) -> Holder {
        Holder::Variable(self.function, name.into())
    }

    fn copy(&mut self, expr: Range<usize>, target: Holder) {
        for source in self.sources(expr) {
            self.kept += usize::from(source == Holder::Root && !matches!(target, Holder::Variable(..)));
            self.copies.entry(source).or_default().push(target.clone());
        }
    }

    /// The variable or the field of the place that ends before `end`.
    fn place(&self, mut end: usize) -> Option<Holder> {
        let file = self.file;
        while file.word(end - 1) == "]" {
            end = (0..end).rfind(|&at| file.is_group(at) && file.after(at) == end)?;
        }
        let word = file.word(end - 1);
        match file.word(end - 2) {
            "." if word.starts_with(char::is_alphanumeric) => Some(Holder::Field(word.into())),
            _ => file.name(end - 1).map(|name| self.variable(name)),
        }
    }

    /// What the `=` at `sign` writes to. Through a `*` that is anything which the function iterates over.
    fn targets(&self, sign: usize) -> Vec<Holder> {
        let file = self.file;
        let code = self.krate.code_of(self.function);
        let is_start =
            |&at: &usize| ["let", "=", "{", "}"].contains(&file.word(at)) || self.ends_statement(at);
        if let Some(keyword) = (code.start..sign).rfind(is_start).filter(|&at| file.word(at) == "let") {
            let end = colon_in(file, keyword..sign).unwrap_or(sign);
            return file.names(keyword + 1..end).map(|name| self.variable(name)).collect();
        }
        let is_through = file.word(sign - 2) == "*";
        let iterated = code.filter(|&at| is_through && file.word(at).ends_with("_mut")).map(|at| at - 1);
        iterated.chain([sign]).filter_map(|end| self.place(end)).collect()
    }

    /// A `;` is also in the type of an array.
    fn ends_statement(&self, at: usize) -> bool {
        self.file.word(at) == ";" && self.file.word(at + 2) != "]"
    }

    fn record(&mut self, list: usize) {
        let file = self.file;
        for (position, part) in file.parts(file.inside(list)).into_iter().enumerate() {
            let (name, value) = match file.word(list) {
                "(" => (position.to_string(), part),
                _ if part.len() == 1 => (file.word(part.start).into(), part),
                _ if colon_in(file, part.clone()) == Some(part.start + 1) => {
                    (file.word(part.start).into(), part.start + 2..part.end)
                }
                _ => continue,
            };
            self.copy(value, Holder::Field(name));
        }
    }

    fn call(&mut self, name: usize) {
        let file = self.file;
        let arguments = file.parts(file.inside(name + 1));
        for callee in self.krate.callees_at(self.function, name) {
            let declared = self.krate.file_of(callee);
            let parameters = self.krate.header_of(callee).0;
            // A receiver may or may not be among the arguments.
            for (argument, parameter) in arguments.iter().rev().zip(parameters.into_iter().rev()) {
                let Some(colon) = colon_in(declared, parameter.clone()) else { continue };
                let inside = Holder::Variable(callee, declared.word(colon - 1).into());
                self.copy(argument.clone(), inside.clone());
                if declared.names(colon..parameter.end).any(|name| name == "mut") {
                    let lent = self.place(argument.end);
                    self.copies.entry(inside).or_default().extend(lent);
                }
            }
        }
    }

    /// What `expr` is a copy of, judged by how it ends.
    fn sources(&self, expr: Range<usize>) -> Vec<Holder> {
        let file = self.file;
        let tokens: Vec<_> = file.outermost(expr.clone()).collect();
        let Some(&last) = tokens.last() else { return Vec::new() };
        let before = if tokens.len() > 1 { file.word(tokens[tokens.len() - 2]) } else { "" };
        let is_after_value = before.ends_with(|it: char| it.is_alphanumeric() || "_([>".contains(it));
        if file.word(expr.start) == "|" || file.word(expr.start) == "move" {
            let body = tokens.iter().filter(|&&at| file.word(at) == "|").nth(1);
            return body.map_or(Vec::new(), |&bar| self.sources(bar + 1..expr.end));
        }
        match file.word(last) {
            "{" => {
                tokens.iter().filter(|&&at| file.word(at) == "{").flat_map(|&at| self.of_block(at)).collect()
            }
            "?" => self.sources(expr.start..last),
            "[" if is_after_value => self.sources(expr.start..last),
            "(" if is_after_value => self.of_call(&tokens),
            "(" | "[" => {
                let repeated = file.outermost(file.inside(last)).find(|&at| file.word(at) == ";");
                let items = last + 1..repeated.unwrap_or(expr.end - 1);
                file.parts(items).into_iter().flat_map(|item| self.sources(item)).collect()
            }
            _ if self.computes(&tokens, "+ - * / %") => Vec::new(),
            word if ROOTS.contains(&word) && before == ":" => vec![Holder::Root],
            _ => Vec::from_iter(self.place(expr.end)),
        }
    }

    /// Whether one of these `signs` stands between two of the `tokens`.
    fn computes(&self, tokens: &[usize], signs: &str) -> bool {
        tokens.iter().skip(1).any(|&at| is_among(signs, self.file.word(at)))
    }

    fn of_block(&self, brace: usize) -> Vec<Holder> {
        let file = self.file;
        let inside = file.inside(brace);
        let is_ended = |&at: &usize| {
            file.word(at) == ";"
                || file.word(at) == "{" && !["else", "}", "."].contains(&file.word(file.after(at)))
        };
        let start =
            file.outermost(inside.clone()).filter(is_ended).last().map_or(inside.start, |at| file.after(at));
        self.sources(start..inside.end)
    }

    /// The last of the outermost `tokens` is a list of arguments.
    fn of_call(&self, tokens: &[usize]) -> Vec<Holder> {
        let file = self.file;
        let list = tokens[tokens.len() - 1];
        let turbofish = tokens.iter().rfind(|&&at| file.has_separator(at) && file.word(at + 2) == "<");
        let named = turbofish.filter(|_| file.word(list - 1) == ">").unwrap_or(&list) - 1;
        let name = file.word(named);
        let is_method = file.word(named - 1) == ".";
        // A multiple of a root is zero where that is.
        if ROOTS.contains(&name) {
            return Vec::from_iter((!self.computes(tokens, "+ - /")).then_some(Holder::Root));
        }
        if self.computes(tokens, "+ - * / %") {
            return Vec::new();
        }
        if is_method && is_among(COPIERS, name) {
            return self.sources(tokens[0]..named - 1);
        }
        if is_among(MAPPERS, name) {
            let arguments = file.inside(list);
            let closure = file.outermost(arguments.clone()).find(|&at| file.word(at) == "|");
            return self.sources(closure.unwrap_or(arguments.start)..arguments.end);
        }
        self.krate.callees_at(self.function, named).into_iter().map(Holder::Result).collect()
    }
}

impl Sight {
    pub fn root_names(&self) -> RootNames {
        let roots = self.krate.roots.get_or_init(|| Roots::of(&self.krate));
        RootNames {
            variables: roots.variables.get(&self.item).cloned().unwrap_or_default(),
            ..roots.shared.clone()
        }
    }
}
