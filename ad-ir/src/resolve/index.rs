//! The items of a crate, and the scopes that they stand in.

use super::encoders::Decoded;
use super::file::File;
use super::reach::Calls;
use super::roots::Roots;
use super::splitter::Splitter;
use super::stashes::Keepers;
use crate::hash::{HashMap, HashSet};
use la_arena::{Arena, Idx};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub type ItemId = Idx<Item>;
pub(super) type ScopeId = Idx<Scope>;
pub(super) type FileId = Idx<File>;

/// What rustc has been asked to build.
#[derive(Clone, Default)]
pub struct Target {
    pub root: PathBuf,
    /// Its paths in `use`, and those that start with `::`, start at the crate's root.
    pub is_edition_2015: bool,
    /// An `impl Trait` result captures every lifetime in scope.
    pub opaque_types_borrow: bool,
    /// Other crates can call its public functions.
    pub is_library: bool,
    /// `root` is only some file of the crate, whose place in it is not known.
    pub is_detached: bool,
}

/// Where a token stands. Lines and columns are counted from 1.
pub struct Position {
    pub file: PathBuf,
    pub line: usize,
    pub column: usize,
}

#[derive(Default)]
pub struct Crate {
    pub(super) target: Target,
    pub(super) files: Arena<File>,
    pub(super) items: Arena<Item>,
    pub(super) scopes: Arena<Scope>,
    /// The names of all its items.
    pub(super) declared: HashSet<String>,
    /// Every function, of any scope, `impl` or trait, by its name.
    pub(super) functions: HashMap<String, Vec<ItemId>>,
    /// The members of `impl`s, by the last name of the `impl`'s type and by their own.
    pub(super) members: HashMap<(String, String), Vec<ItemId>>,
    /// The `impl`s of traits, by the last name of the trait.
    pub(super) impls: HashMap<String, Vec<ItemId>>,
    /// The aliases, the imports and the `macro_rules!`, by the name that they give.
    pub(super) aliases: HashMap<String, Vec<ItemId>>,
    pub(super) imports: HashMap<String, Vec<ItemId>>,
    pub(super) macros: HashMap<String, Vec<ItemId>>,
    /// The functions of the `impl`s that its own macros make, by name. No other table has those.
    pub(super) made: HashMap<String, Vec<ItemId>>,
    /// Where each text that a macro has made comes from.
    pub(super) origins: HashMap<FileId, Made>,
    /// The files that are included once, by their canonical paths.
    pub(super) file_at: HashMap<PathBuf, Option<FileId>>,
    /// The functions, structs and enums, by the places of their names.
    pub(super) named_at: HashMap<(FileId, usize), ItemId>,
    /// The functions with the option `stands_for`.
    pub(super) proxies: Vec<ItemId>,
    /// Some module's file was not found.
    pub(super) is_incomplete: bool,
    /// An attribute of ours asks for second derivatives.
    pub(super) has_hessian: bool,
    pub(super) calls: OnceLock<Calls>,
    pub(super) keepers: OnceLock<Keepers>,
    pub(super) decoded: OnceLock<Decoded>,
    pub(super) has_downcast: OnceLock<bool>,
    pub(super) roots: OnceLock<Roots>,
    pub(super) words: OnceLock<super::Words>,
    pub(super) keeps_closures: OnceLock<bool>,
    /// The names that a `macro_rules!` which implements `Differentiable` has, or is given.
    pub(super) derived_by_macros: OnceLock<HashSet<String>>,
    /// For each item by its position, what its code may run directly.
    pub(super) callees: OnceLock<Vec<OnceLock<Vec<ItemId>>>>,
}

/// A call of a macro, as the resolver has expanded it.
pub(super) struct Made {
    pub call: ItemId,
    pub definition: ItemId,
    /// The text of a block in which rustc confirms the choice of a rule.
    pub proof: Option<String>,
}

pub struct Item {
    pub(super) kind: ItemKind,
    /// Empty if it has none.
    pub(super) name: String,
    pub(super) file: FileId,
    /// The opening bracket of each outer attribute.
    pub(super) attributes: Vec<usize>,
    /// All of it after the attributes.
    pub(super) tokens: Range<usize>,
    /// Its opening brace, if it ends in a block.
    pub(super) body: Option<usize>,
    pub(super) scope: ScopeId,
    /// The `impl`, trait or enum that it is a member of.
    pub(super) owner: Option<ItemId>,
    pub(super) members: Vec<ItemId>,
    /// The scope of a module's items, or of those at the top of a function's body.
    pub(super) inside: Option<ScopeId>,
    /// The scopes of all the blocks in a function's body.
    pub(super) blocks: Vec<ScopeId>,
    /// The module in which it can be named. `None` if it is public.
    pub(super) visible_in: Option<ScopeId>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum ItemKind {
    Function,
    /// A constant or a static.
    Constant,
    /// `has_value` says that its name is a constructor or a constant too.
    Struct {
        has_value: bool,
    },
    Enum,
    Variant,
    Alias,
    Trait,
    /// With the paths of its trait and of its type, as far as those are paths.
    Impl {
        of_trait: Option<Vec<String>>,
        of_type: Vec<String>,
    },
    Module,
    Import(Vec<String>),
    Glob(Vec<String>),
    ExternCrate(String),
    MacroDefinition,
    /// A macro call or an `extern` block, which may declare any name.
    Opaque,
}

/// A module, or a block that has items.
#[derive(Default)]
pub(super) struct Scope {
    pub(super) parent: Option<ScopeId>,
    /// The module itself, or the item that the block is in. The root has none.
    pub(super) item: Option<ItemId>,
    pub(super) is_block: bool,
    pub(super) names: HashMap<String, Vec<ItemId>>,
    pub(super) items: Vec<ItemId>,
    pub(super) globs: Vec<ItemId>,
    pub(super) is_opaque: bool,
    /// How many of the files and macro calls that make it so may declare more than `impl`s.
    pub(super) unread_parts: usize,
    /// The opening bracket of each `#![..]`.
    pub(super) inner_attributes: Vec<(FileId, usize)>,
}

impl Scope {
    pub(super) fn add_unread_part(&mut self) {
        self.is_opaque = true;
        self.unread_parts += 1;
    }
}

/// Attributes that leave the meaning of an item as it is written.
const INERT_ATTRIBUTES: &str = "allow automatically_derived cfg clippy cold deny deprecated derive diagnostic doc \
    expect forbid ignore inline macro_use must_use no_mangle non_exhaustive path repr rustfmt should_panic test \
    track_caller warn";

/// The attributes that give a function derivatives.
const OUR_ATTRIBUTES: [&str; 2] = ["autodiff", "probabilistic"];

impl Crate {
    pub fn read(target: Target) -> Self {
        let mut krate = Self { target: target.clone(), ..Self::default() };
        let root = krate.scopes.alloc(Scope::default());
        let folder = target.root.parent().unwrap_or(Path::new("")).to_path_buf();
        Splitter::read_file(&mut krate, &target.root, folder, root);
        Splitter::read_made_impls(&mut krate);
        krate
    }

    /// The function, struct or enum called `name` whose name stands at `position`. A model's functions are
    /// named after none of the user's.
    pub fn item_at(&self, position: &Position, name: &str) -> Option<ItemId> {
        let file = (*self.file_at.get(&position.file.canonicalize().ok()?)?)?;
        let token = self.files[file].token_at(position.line, position.column)?;
        let item = *self.named_at.get(&(file, token))?;
        let is_model = || self.attributes(item).iter().any(|attribute| attribute.name() == "probabilistic");
        (self.items[item].name == name || is_model()).then_some(item)
    }

    pub fn has_file(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.file_at.contains_key(&path))
    }

    /// Whether it has an annotated trait called `name` that declares `method`.
    pub fn has_annotated_method(&self, name: &str, method: &str) -> bool {
        let is_the_trait =
            |owner: ItemId| self.items[owner].kind == ItemKind::Trait && self.items[owner].name == name;
        let mut functions = self.functions.get(method).into_iter().flatten();
        functions.any(|&it| self.items[it].owner.is_some_and(is_the_trait) && self.is_annotated(it))
    }

    /// Whether it has an alias called `name` of more than primitive types.
    pub fn has_compound_alias(&self, name: &str) -> bool {
        let is_compound = |&alias: &ItemId| {
            let mut names = self.file_of(alias).names(self.items[alias].tokens.clone());
            names.any(|used| used != name && used.starts_with(char::is_uppercase))
        };
        self.aliases.get(name).into_iter().flatten().any(is_compound)
    }

    pub(super) fn root(&self) -> ScopeId {
        Idx::from_raw(0.into())
    }

    pub(super) fn file_of(&self, item: ItemId) -> &File {
        &self.files[self.items[item].file]
    }

    /// `scope`, and those around it.
    pub(super) fn outwards(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent)
    }

    pub(super) fn module_of(&self, scope: ScopeId) -> ScopeId {
        self.outwards(scope).find(|&scope| !self.scopes[scope].is_block).unwrap_or(scope)
    }

    /// `item`, and the items that it stands in.
    pub(super) fn enclosing(&self, item: ItemId) -> impl Iterator<Item = ItemId> {
        std::iter::successors(Some(item), |&item| {
            self.items[item].owner.or(self.scopes[self.items[item].scope].item)
        })
    }

    pub(super) fn is_visible(&self, item: ItemId, from: ScopeId) -> bool {
        self.items[item].visible_in.is_none_or(|module| self.outwards(from).any(|scope| scope == module))
    }

    /// The path of each attribute, with the position after it and the predicates of the `cfg_attr`s around it.
    pub(super) fn attributes(&self, item: ItemId) -> Vec<Attribute> {
        fn unfold(file: &File, tokens: Range<usize>, guards: Vec<Range<usize>>, found: &mut Vec<Attribute>) {
            let (path, end) = file.path(tokens.start);
            if path != ["cfg_attr"] || !file.is_group(end) {
                return found.push(Attribute { path, arguments: end..tokens.end, guards });
            }
            let parts = file.parts(file.inside(end));
            for part in parts.iter().skip(1) {
                unfold(file, part.clone(), [&guards[..], &parts[..1]].concat(), found);
            }
        }
        let file = self.file_of(item);
        let mut found = Vec::new();
        for &bracket in &self.items[item].attributes {
            unfold(file, file.inside(bracket), Vec::new(), &mut found);
        }
        found
    }

    pub(super) fn has_own_attribute(&self, item: ItemId) -> bool {
        self.attributes(item).iter().any(Attribute::is_ours)
    }

    /// Whether an attribute of ours may be on the function, or on a block that covers it.
    pub(super) fn is_annotated(&self, function: ItemId) -> bool {
        let blocks = self.enclosing(function).skip(1);
        let mut blocks = blocks.take_while(|&block| self.items[block].kind != ItemKind::Function);
        self.has_own_attribute(function) || blocks.any(|block| self.has_own_attribute(block))
    }

    /// The file and the line, for a message.
    pub(super) fn place_of(&self, item: ItemId, token: usize) -> String {
        let file = self.file_of(item);
        format!("{}:{}", file.path.display(), file.line(token))
    }
}

pub(super) struct Attribute {
    pub path: Vec<String>,
    /// The tokens after the path.
    pub arguments: Range<usize>,
    /// The predicates that all have to hold for it to apply.
    pub guards: Vec<Range<usize>>,
}

impl Attribute {
    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub fn is_ours(&self) -> bool {
        OUR_ATTRIBUTES.contains(&self.name())
    }

    pub fn is_inert(&self) -> bool {
        // `unsafe(..)` wraps only attributes for the linker.
        self.path
            .first()
            .is_some_and(|first| first == "unsafe" || INERT_ATTRIBUTES.split(' ').any(|it| it == first))
    }
}
