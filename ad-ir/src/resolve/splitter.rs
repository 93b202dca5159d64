//! Splits a file into items, and follows its `mod`s. It looks at no more of an item than its first words, so
//! it is quick, and syntax that it does not know costs only that item.

use super::file::File;
use super::hygiene::shares_a_variable;
use super::index::{Crate, FileId, Item, ItemId, ItemKind, Made, Scope, ScopeId};
use crate::names::{DIVERGING_MACROS, OBSERVING_MACROS};
use crate::syntax::macro_rules::{Definition, Expansion, Mark, Token, stream_of, tokens_of};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// A module may include its own file, which rustc refuses.
const DEEPEST_SCOPE: usize = 128;
/// A macro may call itself.
const DEEPEST_EXPANSION: usize = 3;

/// Whether the macro is one of `std`'s that declare nothing.
pub(super) fn is_standard_macro(name: &str) -> bool {
    OBSERVING_MACROS.contains(&name)
        || DIVERGING_MACROS.contains(&name)
        || ["vec", "dbg", "format", "matches", "write", "writeln", "compile_error"].contains(&name)
}

pub(super) struct Splitter<'a> {
    krate: &'a mut Crate,
    file: &'a File,
    id: FileId,
    /// Where the files of the modules that are declared here lie.
    folder: PathBuf,
    /// What a `#[path]` here is relative to.
    path_base: PathBuf,
    /// The text is what a macro has made, of which only the `impl`s are wanted.
    is_made: bool,
}

/// Where an item's parts are.
struct Outline {
    attributes: Vec<usize>,
    start: usize,
    keyword: usize,
    body: Option<usize>,
    end: usize,
}

impl Splitter<'_> {
    pub fn read_file(krate: &mut Crate, path: &Path, folder: PathBuf, scope: ScopeId) {
        let file = File::read(path).filter(|_| krate.outwards(scope).count() < DEEPEST_SCOPE);
        let (Some(file), Ok(canonical)) = (file, path.canonicalize()) else {
            krate.is_incomplete = true;
            krate.scopes[scope].add_unread_part();
            return;
        };
        // The files of its modules come after it, so its place is held while it is read.
        let id = krate.files.alloc(File::default());
        krate.file_at.entry(canonical).and_modify(|known| *known = None).or_insert(Some(id));
        let path_base = path.parent().unwrap_or(Path::new("")).into();
        let mut splitter = Splitter { krate, file: &file, id, folder, path_base, is_made: false };
        splitter.items(file.whole(), scope, None);
        krate.files[id] = file;
    }

    /// Adds the `impl`s that calls of the crate's macros stand for, also those in what another call has made.
    pub fn read_made_impls(krate: &mut Crate) {
        let mut first = 0;
        for _ in 0..DEEPEST_EXPANSION {
            let calls = krate.items.iter().skip(first).filter(|(_, item)| item.kind == ItemKind::Opaque);
            let made: Vec<_> =
                calls.filter_map(|(id, call)| Some((expansion_of(krate, id)?, call.scope))).collect();
            first = krate.items.len();
            for ((file, origin), scope) in made {
                krate.scopes[scope].unread_parts -= 1;
                let id = krate.files.alloc(File::default());
                krate.origins.insert(id, origin);
                let (folder, path_base) = Default::default();
                let mut splitter = Splitter { krate, file: &file, id, folder, path_base, is_made: true };
                splitter.items(file.whole(), scope, None);
                krate.files[id] = file;
            }
        }
    }

    fn items(&mut self, range: Range<usize>, scope: ScopeId, owner: Option<ItemId>) {
        let mut at = range.start;
        while at < range.end {
            at = match self.outline(at, range.end) {
                Some(outline) => self.item(outline, scope, owner),
                // An inner attribute, which may say whether the module exists.
                None if self.file.word(at) == "#" && self.file.word(at + 1) == "!" => {
                    self.krate.scopes[scope].inner_attributes.push((self.id, at + 2));
                    self.file.after(at + 2)
                }
                None => self.file.after(at),
            };
        }
    }

    /// The item that starts at `at`, if one does.
    fn outline(&self, mut at: usize, limit: usize) -> Option<Outline> {
        let file = self.file;
        let mut attributes = Vec::new();
        while file.word(at) == "#" && file.word(at + 1) == "[" {
            attributes.push(at + 1);
            at = file.after(at + 1);
        }
        let start = at;
        if file.word(at) == "pub" {
            at = if file.word(at + 1) == "(" { file.after(at + 1) } else { at + 1 };
        }
        loop {
            at += match (file.word(at), file.word(at + 1)) {
                ("const", "fn" | "unsafe" | "async" | "extern") | ("async" | "safe" | "extern", "fn") => 1,
                ("async", "unsafe" | "extern") | ("unsafe", "fn" | "impl" | "trait" | "extern") => 1,
                ("extern", abi) if abi.starts_with('"') && file.word(at + 2) == "fn" => 2,
                _ => break,
            };
        }
        let is_named = file.name(at + 1).is_some();
        let ends_in_block = match file.word(at) {
            "use" => false,
            "extern" => file.word(at + 1) != "crate",
            "const" | "static" | "type" if is_named => false,
            "fn" | "struct" | "enum" | "trait" | "mod" if is_named => true,
            "union" if is_named && ["{", "<", "where"].contains(&file.word(at + 2)) => true,
            "impl" => true,
            _ => return self.macro_call(attributes, start, at),
        };
        // A block that is a generic argument is followed by the rest of its list.
        let is_body =
            |at| ends_in_block && file.word(at) == "{" && ![">", ","].contains(&file.word(file.after(at)));
        let last = file.outermost(at..limit).find(|&at| file.word(at) == ";" || is_body(at))?;
        let body = is_body(last).then_some(last);
        Some(Outline { attributes, start, keyword: at, body, end: file.after(last) })
    }

    fn macro_call(&self, attributes: Vec<usize>, start: usize, keyword: usize) -> Option<Outline> {
        let file = self.file;
        let (path, mark) = file.path(keyword);
        let is_definition = path == ["macro_rules"];
        let group = mark + 1 + usize::from(is_definition);
        let end = file.after(group);
        let is_statement = file.word(group) == "{" || file.word(end) == ";";
        let is_call = file.macros(mark.checked_sub(1)?..mark).any(|(name, _)| !is_standard_macro(name));
        (is_statement && (is_call || is_definition)).then_some(Outline {
            attributes,
            start,
            keyword,
            body: Some(group),
            end,
        })
    }

    /// Adds the item and all that is inside it, and gives the position after it.
    fn item(&mut self, outline: Outline, scope: ScopeId, owner: Option<ItemId>) -> usize {
        let file = self.file;
        let Outline { keyword, body, end, .. } = outline;
        let named = keyword + 1 + usize::from(file.word(keyword + 1) == "mut");
        let name = file.name(named).unwrap_or_default();
        let is_wanted = owner.is_some() || file.word(keyword) == "impl" || file.word(keyword + 1) == "!";
        if self.is_made && (!is_wanted || file.word(keyword) == "macro_rules") {
            self.krate.scopes[scope].unread_parts += 1;
            return end;
        }
        let (kind, name) = match file.word(keyword) {
            "use" => {
                self.imports(&outline, keyword + 1..end - 1, Vec::new(), scope);
                return end;
            }
            "extern" if body.is_none() => {
                let [krate, alias] = [keyword + 2, end - 2].map(|at| file.name(at).unwrap_or_default());
                (ItemKind::ExternCrate(krate.into()), alias)
            }
            "fn" => (ItemKind::Function, name),
            "const" | "static" => (ItemKind::Constant, name),
            "struct" | "union" => (ItemKind::Struct { has_value: body.is_none() }, name),
            "enum" => (ItemKind::Enum, name),
            "type" => (ItemKind::Alias, name),
            "trait" => (ItemKind::Trait, name),
            "mod" => (ItemKind::Module, name),
            "impl" => (self.impl_header(keyword + 1..body.unwrap_or(end)), ""),
            "macro_rules" => (ItemKind::MacroDefinition, file.name(keyword + 2).unwrap_or_default()),
            _ => (ItemKind::Opaque, ""),
        };
        let item = self.add(&outline, kind.clone(), name, scope, owner);
        if matches!(kind, ItemKind::Function | ItemKind::Struct { .. } | ItemKind::Enum) {
            self.krate.named_at.insert((self.id, named), item);
        }
        match (kind, body) {
            (ItemKind::Module, _) => self.module(item, body),
            (ItemKind::Impl { .. } | ItemKind::Trait, Some(body)) => {
                self.items(file.inside(body), scope, Some(item))
            }
            (ItemKind::Enum, Some(body)) => self.variants(item, body),
            (ItemKind::Function, _) => {
                self.krate.items[item].inside = body.and_then(|body| self.block(body, scope, item));
            }
            (ItemKind::Constant, _) => self.blocks_among(keyword..end, scope, item),
            _ => {}
        }
        end
    }

    fn add(
        &mut self,
        outline: &Outline,
        kind: ItemKind,
        name: &str,
        scope: ScopeId,
        owner: Option<ItemId>,
    ) -> ItemId {
        let file = self.file;
        let owner_kind = owner.map(|owner| self.krate.items[owner].kind.clone());
        let visible_in = match owner_kind {
            None | Some(ItemKind::Impl { of_trait: None, .. }) => self.visible_in(outline.start, scope),
            _ => None,
        };
        let krate = &mut *self.krate;
        let item = krate.items.alloc(Item {
            kind: kind.clone(),
            name: name.into(),
            file: self.id,
            attributes: outline.attributes.clone(),
            tokens: outline.start..outline.end,
            body: outline.body,
            scope,
            owner,
            members: Vec::new(),
            inside: None,
            blocks: Vec::new(),
            visible_in,
        });
        if self.is_made {
            krate.scopes[scope].unread_parts += usize::from(kind == ItemKind::Opaque && owner.is_none());
            owner.into_iter().for_each(|owner| krate.items[owner].members.push(item));
            if kind == ItemKind::Function {
                krate.made.entry(name.into()).or_default().push(item);
            }
            return item;
        }
        krate.declared.insert(name.into());
        let words = outline.attributes.iter().flat_map(|&bracket| file.names(file.inside(bracket)));
        let words: Vec<_> = words.collect();
        krate.has_hessian |= words.contains(&"hessian");
        krate.proxies.extend(words.contains(&"stands_for").then_some(item));
        let (table, key) = match &kind {
            ItemKind::Function => (Some(&mut krate.functions), name),
            ItemKind::Alias => (Some(&mut krate.aliases), name),
            ItemKind::Import(_) => (Some(&mut krate.imports), name),
            ItemKind::MacroDefinition => (Some(&mut krate.macros), name),
            ItemKind::Impl { of_trait: Some(path), .. } => (Some(&mut krate.impls), last(path)),
            _ => (None, name),
        };
        table.into_iter().for_each(|table| table.entry(key.into()).or_default().push(item));
        if let Some(owner) = owner {
            krate.items[owner].members.push(item);
            if let Some(ItemKind::Impl { of_type, .. }) = &owner_kind {
                krate.members.entry((last(of_type).into(), name.into())).or_default().push(item);
            }
            return item;
        }
        let scope = &mut krate.scopes[scope];
        scope.items.push(item);
        match kind {
            ItemKind::Glob(_) => scope.globs.push(item),
            ItemKind::Opaque => scope.add_unread_part(),
            ItemKind::Impl { .. } | ItemKind::MacroDefinition => {}
            _ => scope.names.entry(name.into()).or_default().push(item),
        }
        item
    }

    /// `pub(in ..)` is taken for private, which errs towards an obstacle.
    fn visible_in(&self, start: usize, scope: ScopeId) -> Option<ScopeId> {
        let module = self.krate.module_of(scope);
        match [start, start + 1, start + 2].map(|at| self.file.word(at)) {
            ["pub", "(", "crate"] => Some(self.krate.root()),
            ["pub", "(", "super"] => self.krate.scopes[module].parent.map(|it| self.krate.module_of(it)),
            ["pub", next, _] if next != "(" => None,
            _ => Some(module),
        }
    }

    fn imports(&mut self, outline: &Outline, tree: Range<usize>, mut path: Vec<String>, scope: ScopeId) {
        let file = self.file;
        let (names, mut at) = file.path(tree.start);
        path.extend(names);
        at += if file.has_separator(at) { 2 } else { 0 };
        if file.word(at) == "{" {
            let parts = file.parts(file.inside(at));
            return parts.into_iter().for_each(|part| self.imports(outline, part, path.clone(), scope));
        }
        if file.word(at) == "*" {
            self.add(outline, ItemKind::Glob(path), "", scope, None);
            return;
        }
        if path.len() > 1 {
            path.pop_if(|last| last == "self");
        }
        let alias = file.name(at + 1).filter(|_| file.word(at) == "as");
        let name = alias.unwrap_or(last(&path)).to_string();
        self.add(outline, ItemKind::Import(path), &name, scope, None);
    }

    fn impl_header(&self, header: Range<usize>) -> ItemKind {
        let file = self.file;
        let mut depth = 0;
        let mut is_outside_generics = |&at: &usize| {
            match (file.word(at - 1), file.word(at)) {
                (_, "<") => depth += 1,
                (before, ">") if before != "-" => {
                    depth -= 1;
                    return false;
                }
                _ => {}
            }
            depth == 0
        };
        let words = file.outermost(header).filter(&mut is_outside_generics);
        let words: Vec<_> = words.take_while(|&at| file.word(at) != "where").collect();
        let first = words.first().map(|&at| file.path(at).0).unwrap_or_default();
        match words.iter().find(|&&at| file.word(at) == "for") {
            Some(&at) => ItemKind::Impl { of_trait: Some(first), of_type: file.path(at + 1).0 },
            None => ItemKind::Impl { of_trait: None, of_type: first },
        }
    }

    fn variants(&mut self, of: ItemId, body: usize) {
        let file = self.file;
        for part in file.parts(file.inside(body)) {
            let Some(start) = file.outermost(part.clone()).find(|&at| file.name(at).is_some()) else {
                continue;
            };
            let attributes = file.outermost(part.start..start).filter(|&at| file.word(at) == "[").collect();
            let outline = Outline { attributes, start, keyword: start, body: None, end: part.end };
            let scope = self.krate.items[of].scope;
            self.add(&outline, ItemKind::Variant, file.name(start).unwrap_or_default(), scope, Some(of));
        }
    }

    fn module(&mut self, item: ItemId, body: Option<usize>) {
        let file = self.file;
        let Item { name, scope: parent, attributes, .. } = &self.krate.items[item];
        let name = name.clone();
        let mut words = attributes.iter().flat_map(|&bracket| file.inside(bracket));
        let stated = words.find(|&at| file.word(at) == "path" && file.word(at + 1) == "=");
        // Which file a `cfg_attr` chooses is not known while the crate is read.
        let is_conditional = stated.is_some_and(|at| file.word(at - 1) != "[");
        let stated = stated
            .map(|at| self.path_base.join(file.word(at + 2).trim_matches(['r', '#']).trim_matches('"')));
        let scope = Scope { parent: Some(*parent), item: Some(item), ..Scope::default() };
        let scope = self.krate.scopes.alloc(scope);
        self.krate.items[item].inside = Some(scope);
        let folder = self.folder.join(&name);
        match (body, stated) {
            _ if is_conditional => {
                self.krate.is_incomplete = true;
                self.krate.scopes[scope].add_unread_part();
            }
            (Some(body), stated) => {
                let folder = stated.unwrap_or(folder);
                let mut inner = Splitter {
                    krate: self.krate,
                    file,
                    id: self.id,
                    path_base: folder.clone(),
                    folder,
                    is_made: false,
                };
                inner.items(file.inside(body), scope, None);
            }
            (None, Some(path)) => {
                let folder = path.parent().unwrap_or(Path::new("")).into();
                Self::read_file(self.krate, &path, folder, scope);
            }
            (None, None) => {
                let beside = self.folder.join(name + ".rs");
                let path = if beside.exists() { beside } else { folder.join("mod.rs") };
                Self::read_file(self.krate, &path, folder, scope);
            }
        }
    }

    /// Adds the items of a block in `within`, and gives its scope if it has any.
    fn block(&mut self, open: usize, parent: ScopeId, within: ItemId) -> Option<ScopeId> {
        let file = self.file;
        let range = file.inside(open);
        let mut outlines = Vec::new();
        let mut code = Vec::new();
        let mut at = range.start;
        while at < range.end {
            let starts_statement = ["{", ";", "}"].contains(&file.word(at - 1));
            let outline = if starts_statement { self.outline(at, range.end) } else { None };
            let end = outline.as_ref().map_or(file.after(at), |outline| outline.end);
            code.extend((outline.is_none() && file.is_group(at)).then_some(at..end));
            outlines.extend(outline);
            at = end;
        }
        let scope = (!outlines.is_empty()).then(|| {
            self.krate.scopes.alloc(Scope {
                parent: Some(parent),
                item: Some(within),
                is_block: true,
                ..Scope::default()
            })
        });
        self.krate.items[within].blocks.extend(scope);
        let innermost = scope.unwrap_or(parent);
        outlines.into_iter().for_each(|outline| _ = self.item(outline, innermost, None));
        code.into_iter().for_each(|group| self.blocks_among(group, innermost, within));
        scope
    }

    /// What is given to a macro may be put anywhere, so it is passed over.
    fn blocks_among(&mut self, code: Range<usize>, scope: ScopeId, within: ItemId) {
        let file = self.file;
        for at in file.outermost(code).filter(|&at| file.is_group(at) && file.word(at - 1) != "!") {
            match file.word(at) {
                "{" => _ = self.block(at, scope, within),
                _ => self.blocks_among(file.inside(at), scope, within),
            }
        }
    }
}

/// What the item `call` stands for, if it certainly calls one of the crate's macros.
fn expansion_of(krate: &Crate, id: ItemId) -> Option<(File, Made)> {
    let call = &krate.items[id];
    let file = &krate.files[call.file];
    let is_plain =
        call.attributes.is_empty() && call.owner.is_none() && file.word(call.tokens.start + 1) == "!";
    let definition = match &krate.macros.get(file.name(call.tokens.start).filter(|_| is_plain)?)?[..] {
        &[definition] => definition,
        namesakes => nearest_before(krate, call, namesakes)?,
    };
    let source = krate.file_of(definition);
    let rules = source.inside(krate.items[definition].body?);
    let arguments = tokens_of(file.text(file.inside(call.body?)).parse().ok()?);
    let Expansion { tokens: made, proof } =
        Definition::read(source.text(rules).parse().ok()?).expand(&arguments, Mark(0))?;
    let plain: Vec<_> = made.iter().map(Token::without_marks).collect();
    let text = (!shares_a_variable(stream_of(&made))).then(|| stream_of(&plain))?.to_string();
    let origin = Made { call: id, definition, proof: proof.map(|proof| proof.to_string()) };
    // Messages give the line of the call.
    let lines_before = "\n".repeat(file.line(call.tokens.start) - 1);
    Some((File::of_text(&file.path, lines_before + &text)?, origin))
}

/// The one among `definitions` that stands last before `call` in its own scope, where nothing else can hide it.
fn nearest_before(krate: &Crate, call: &Item, definitions: &[ItemId]) -> Option<ItemId> {
    let is_before =
        |it: &Item| it.scope == call.scope && it.file == call.file && it.tokens.end <= call.tokens.start;
    let nearest = definitions.iter().copied().rfind(|&it| is_before(&krate.items[it]))?;
    let Item { tokens, attributes, .. } = &krate.items[nearest];
    let mut between = krate.files[call.file].names(tokens.end..call.tokens.start);
    (attributes.is_empty() && !between.any(|word| word == "macro_use")).then_some(nearest)
}

fn last(path: &[String]) -> &str {
    path.last().map_or("", String::as_str)
}
