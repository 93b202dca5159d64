//! What a path means, by Rust's rules for blocks, modules, imports and globs.

use super::index::{ItemId, ItemKind, ScopeId};
use super::sight::Sight;
use crate::hash::HashSet;
use syn::ext::IdentExt;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Namespace {
    /// Modules, types and traits.
    Types,
    /// Functions, constants and constructors.
    Values,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Meaning {
    Item(ItemId),
    /// The crate's root module.
    Root,
    /// It is another crate's, or the prelude's. The path is as that crate would be asked for it.
    Foreign(Vec<String>),
    /// No item has the name, so in a pattern it is a variable.
    Missing,
    /// A macro or another crate's glob may have declared it.
    Unknown,
}

/// The lookups that are under way or have found nothing, since imports may go in circles. Each has the scope that is
/// searched, and the innermost one around it whose private imports count.
type Visited = HashSet<([ScopeId; 2], String, Namespace)>;

pub(super) fn names_of(path: &syn::Path) -> Vec<String> {
    let root = path.leading_colon.map(|_| String::new());
    root.into_iter().chain(path.segments.iter().map(|segment| segment.ident.unraw().to_string())).collect()
}

impl Sight {
    /// What `path` means in the function's body, unless it starts with a variable or a generic parameter.
    pub fn meaning(&self, path: &syn::Path, namespace: Namespace) -> Meaning {
        let names = names_of(path);
        if self.is_declared_in_inner_block(&names[0]) {
            return self.only_inner_function(&names, namespace).map_or(Meaning::Unknown, Meaning::Item);
        }
        self.resolve(&names, namespace)
    }

    /// The function that an inner block declares, if nothing else in the body or around it has its name.
    fn only_inner_function(&self, path: &[String], namespace: Namespace) -> Option<ItemId> {
        let krate = &*self.krate;
        let ([name], Namespace::Values) = (path, namespace) else { return None };
        let scopes = krate.items[self.item].blocks.iter().map(|&scope| &krate.scopes[scope]);
        let mut declared = scopes.clone().flat_map(|scope| scope.names.get(name)).flatten().copied();
        let function = declared.next().filter(|&it| *self.kind(it) == ItemKind::Function)?;
        let is_alone = declared.next().is_none()
            && scopes.flat_map(|scope| &scope.globs).all(|&glob| !self.in_glob(glob, name, &[namespace]))
            && matches!(self.resolve(path, namespace), Meaning::Missing | Meaning::Unknown);
        is_alone.then_some(function)
    }

    pub(super) fn resolve(&self, path: &[String], namespace: Namespace) -> Meaning {
        self.path_in(self.scope(), path, namespace, &mut Visited::default())
    }

    /// Whether the name may mean something else in one part of the body than in another.
    pub(super) fn is_declared_in_inner_block(&self, name: &str) -> bool {
        let krate = &*self.krate;
        let item = &krate.items[self.item];
        let mut inner = item.blocks.iter().filter(|&&scope| Some(scope) != item.inside);
        inner.any(|&scope| {
            let scope = &krate.scopes[scope];
            let has_it = |&glob: &ItemId| self.in_glob(glob, name, &[Namespace::Types, Namespace::Values]);
            scope.names.contains_key(name) || scope.globs.iter().any(has_it)
        })
    }

    fn in_glob(&self, glob: ItemId, name: &str, namespaces: &[Namespace]) -> bool {
        let has = |&namespace| {
            self.through_glob(glob, name, namespace, &mut Visited::default()) != Meaning::Missing
        };
        namespaces.iter().any(has)
    }

    pub(super) fn path_in(
        &self,
        scope: ScopeId,
        path: &[String],
        namespace: Namespace,
        visited: &mut Visited,
    ) -> Meaning {
        let Some((last, before)) = path.split_last() else { return Meaning::Root };
        if before.is_empty() {
            return self.first_name(scope, last, namespace, visited);
        }
        // The names before the last are looked up afresh, as one of them may be needed twice.
        let parent = match self.path_in(scope, before, Namespace::Types, &mut visited.clone()) {
            Meaning::Missing | Meaning::Unknown if before.len() == 1 && !is_keyword(&before[0]) => {
                Meaning::Foreign(before.into())
            }
            parent => parent,
        };
        match (self.module(&parent), parent) {
            (Some(module), _) if last == "super" => self.parent_of(module),
            (Some(module), _) => match self.lookup(module, last, namespace, visited).0 {
                Meaning::Missing => Meaning::Unknown,
                found => found,
            },
            (_, Meaning::Foreign(path)) => Meaning::Foreign([path, vec![last.clone()]].concat()),
            (_, Meaning::Item(ty)) => self.associated(ty, last).map_or(Meaning::Unknown, Meaning::Item),
            _ => Meaning::Unknown,
        }
    }

    fn first_name(&self, scope: ScopeId, name: &str, namespace: Namespace, visited: &mut Visited) -> Meaning {
        let krate = &*self.krate;
        let module = krate.module_of(scope);
        match name {
            "" if !krate.target.is_edition_2015 => return Meaning::Foreign(Vec::new()),
            "" | "crate" if krate.target.is_detached => return Meaning::Unknown,
            "" | "crate" => return Meaning::Root,
            "self" if namespace == Namespace::Types => return self.meaning_of(module),
            "super" => return self.parent_of(module),
            "Self" => return self.self_type().map_or(Meaning::Unknown, Meaning::Item),
            _ => {}
        }
        // In the middle of another lookup, some ways are closed.
        if !visited.is_empty() {
            return self.in_scope(scope, name, namespace, visited);
        }
        // A search goes through every glob, and is the same for all names that nothing declares.
        let key = (scope, if krate.declared.contains(name) { name.into() } else { String::new() }, namespace);
        if let Some(known) = self.memory.names.borrow().get(&key) {
            return known.clone();
        }
        let meaning = self.in_scope(scope, name, namespace, visited);
        self.memory.names.borrow_mut().insert(key, meaning.clone());
        meaning
    }

    /// What `name` means in `scope`, or in the blocks and the module around it.
    fn in_scope(&self, scope: ScopeId, name: &str, namespace: Namespace, visited: &mut Visited) -> Meaning {
        let krate = &*self.krate;
        let module = krate.module_of(scope);
        let mut nothing = Meaning::Missing;
        for scope in krate.outwards(scope) {
            match self.lookup(scope, name, namespace, visited).0 {
                Meaning::Missing => {}
                Meaning::Unknown => nothing = Meaning::Unknown,
                found => return found,
            }
            if scope == module {
                break;
            }
        }
        nothing
    }

    /// What `name` means in `scope` itself, and the item or the import that says so.
    pub(super) fn lookup(
        &self,
        scope: ScopeId,
        name: &str,
        namespace: Namespace,
        visited: &mut Visited,
    ) -> (Meaning, Option<ItemId>) {
        self.lookup_for(scope, scope, name, namespace, visited)
    }

    /// The same for code in `reader`, which passes over the globs that it cannot see.
    fn lookup_for(
        &self,
        reader: ScopeId,
        scope: ScopeId,
        name: &str,
        namespace: Namespace,
        visited: &mut Visited,
    ) -> (Meaning, Option<ItemId>) {
        let krate = &*self.krate;
        let shared = krate.outwards(scope).find(|&around| krate.outwards(reader).any(|it| it == around));
        let key = ([scope, shared.unwrap_or(scope)], name.to_string(), namespace);
        if !visited.insert(key.clone()) {
            return (Meaning::Missing, None);
        }
        let (meaning, binding) = self.search(reader, scope, name, namespace, visited);
        // Another way may lead here, if this one ends at something private.
        if binding.is_some() {
            visited.remove(&key);
        }
        (meaning, binding)
    }

    fn search(
        &self,
        reader: ScopeId,
        scope: ScopeId,
        name: &str,
        namespace: Namespace,
        visited: &mut Visited,
    ) -> (Meaning, Option<ItemId>) {
        let data = &self.krate.scopes[scope];
        let mut doubt = None;
        for &item in data.names.get(name).into_iter().flatten().filter(|&&item| self.exists(item)) {
            match self.declared(item, namespace, visited) {
                Meaning::Missing => {}
                // Nothing says which namespace such an import is in.
                meaning @ (Meaning::Foreign(_) | Meaning::Unknown) => {
                    _ = doubt.get_or_insert((meaning, Some(item)))
                }
                found => return (found, Some(item)),
            }
        }
        if let Some(doubt) = doubt {
            return doubt;
        }
        let mut nothing = if data.is_opaque { Meaning::Unknown } else { Meaning::Missing };
        for &glob in data.globs.iter().filter(|&&glob| self.krate.is_visible(glob, reader)) {
            match self.through_glob(glob, name, namespace, visited) {
                Meaning::Missing => {}
                Meaning::Unknown => nothing = Meaning::Unknown,
                found if self.exists(glob) => return (found, Some(glob)),
                _ => {}
            }
        }
        (nothing, None)
    }

    /// What the name of `item` means in `namespace`.
    fn declared(&self, item: ItemId, namespace: Namespace, visited: &mut Visited) -> Meaning {
        let is_there = match &self.krate.items[item].kind {
            ItemKind::Import(path) => return self.imported(item, path, namespace, visited),
            ItemKind::ExternCrate(name) if namespace == Namespace::Types => {
                return if name == "self" { Meaning::Root } else { Meaning::Foreign(vec![name.clone()]) };
            }
            ItemKind::Variant | ItemKind::Struct { has_value: true } => true,
            ItemKind::Function | ItemKind::Constant => namespace == Namespace::Values,
            _ => namespace == Namespace::Types,
        };
        if is_there { Meaning::Item(item) } else { Meaning::Missing }
    }

    pub(super) fn imported(
        &self,
        import: ItemId,
        path: &[String],
        namespace: Namespace,
        visited: &mut Visited,
    ) -> Meaning {
        let krate = &*self.krate;
        let is_relative =
            !krate.target.is_edition_2015 || path.first().is_some_and(|first| is_keyword(first));
        let scope = if is_relative { krate.items[import].scope } else { krate.root() };
        let (last, before) = match path.split_last() {
            Some((last, before)) if !before.is_empty() && last != "super" => (last, before),
            _ => {
                return match self.path_in(scope, path, namespace, visited) {
                    Meaning::Missing if namespace == Namespace::Types => Meaning::Foreign(path.into()),
                    found => found,
                };
            }
        };
        // An import from a module of the crate is only in the namespaces in which that module has the name.
        match self.module(&self.path_in(scope, before, Namespace::Types, &mut visited.clone())) {
            Some(module) => self.lookup(module, last, namespace, visited).0,
            None => self.path_in(scope, path, namespace, visited),
        }
    }

    fn through_glob(&self, glob: ItemId, name: &str, namespace: Namespace, visited: &mut Visited) -> Meaning {
        let source = self.glob_source(glob);
        let reader = self.krate.items[glob].scope;
        match (self.module(&source), source) {
            (Some(module), _) => match self.lookup_for(reader, module, name, namespace, visited) {
                (_, Some(binding)) if !self.krate.is_visible(binding, reader) => Meaning::Missing,
                (found, _) => found,
            },
            (_, Meaning::Item(ty)) => self.variant(ty, name).map_or(Meaning::Missing, Meaning::Item),
            (_, Meaning::Missing) => Meaning::Missing,
            _ => Meaning::Unknown,
        }
    }

    /// What a glob imports from. It finds nothing while its own path is looked up.
    pub(super) fn glob_source(&self, glob: ItemId) -> Meaning {
        let ItemKind::Glob(path) = &self.krate.items[glob].kind else { return Meaning::Missing };
        if let Some(known) = self.memory.globs.borrow().get(&glob) {
            return known.clone();
        }
        self.memory.globs.borrow_mut().insert(glob, Meaning::Missing);
        let mut under_way =
            Visited::from_iter([([self.krate.items[glob].scope; 2], "*".into(), Namespace::Types)]);
        let source = match self.imported(glob, path, Namespace::Types, &mut under_way) {
            // Another crate's glob beside it hardly brings a crate's name.
            Meaning::Unknown if matches!(&path[..], [name] if !is_keyword(name)) => {
                Meaning::Foreign(path.clone())
            }
            source => source,
        };
        self.memory.globs.borrow_mut().insert(glob, source.clone());
        source
    }

    pub(super) fn module(&self, meaning: &Meaning) -> Option<ScopeId> {
        match *meaning {
            Meaning::Root => Some(self.krate.root()),
            Meaning::Item(item) if *self.kind(item) == ItemKind::Module => self.krate.items[item].inside,
            _ => None,
        }
    }

    fn meaning_of(&self, module: ScopeId) -> Meaning {
        self.krate.scopes[module].item.map_or(Meaning::Root, Meaning::Item)
    }

    fn parent_of(&self, module: ScopeId) -> Meaning {
        let parent = self.krate.scopes[module].parent;
        parent.map_or(Meaning::Unknown, |parent| self.meaning_of(self.krate.module_of(parent)))
    }

    /// The struct or enum that this function's `impl` is for.
    pub(super) fn self_type(&self) -> Option<ItemId> {
        self.type_of_impl(self.krate.items[self.item].owner?)
    }

    pub(super) fn type_of_impl(&self, block: ItemId) -> Option<ItemId> {
        let ItemKind::Impl { of_type, .. } = self.kind(block) else { return None };
        let is_named = !of_type.is_empty() && of_type[0] != "Self";
        let scope = self.krate.items[block].scope;
        match is_named.then(|| self.path_in(scope, of_type, Namespace::Types, &mut Visited::default()))? {
            Meaning::Item(ty) => self.unaliased(ty),
            _ => None,
        }
    }

    fn variant(&self, ty: ItemId, name: &str) -> Option<ItemId> {
        let data = &self.krate.items[ty];
        let variants = data.members.iter().filter(|_| data.kind == ItemKind::Enum);
        variants.copied().find(|&variant| self.krate.items[variant].name == name)
    }

    /// The variant or the inherent member that `ty::name` is, if there is just one.
    pub(super) fn associated(&self, ty: ItemId, name: &str) -> Option<ItemId> {
        let ty = self.unaliased(ty)?;
        self.variant(ty, name).or_else(|| {
            let members = self.members(ty, name).chain(self.made_members(ty, name));
            let mut inherent = members.filter(|&member| self.is_inherent(member));
            inherent.next().filter(|_| inherent.next().is_none())
        })
    }

    /// The members with this name of the `impl`s for `ty`, those of traits among them.
    pub(super) fn members(&self, ty: ItemId, name: &str) -> impl Iterator<Item = ItemId> {
        let krate = &*self.krate;
        let named = krate.members.get(&(krate.items[ty].name.clone(), name.into()));
        named.into_iter().flatten().copied().filter(move |&member| {
            krate.items[member].owner.and_then(|block| self.type_of_impl(block)) == Some(ty)
                && self.exists(member)
        })
    }

    pub fn is_inherent(&self, member: ItemId) -> bool {
        let owner = self.krate.items[member].owner;
        owner.is_some_and(|owner| matches!(self.kind(owner), ItemKind::Impl { of_trait: None, .. }))
    }

    /// The path of a module from the crate's root, unless it is inside a block or its place is not known.
    pub(super) fn module_path(&self, module: ScopeId) -> Option<Vec<String>> {
        let krate = &*self.krate;
        let name = |scope: ScopeId| match krate.scopes[scope].item {
            _ if krate.scopes[scope].is_block || krate.target.is_detached => None,
            Some(item) => Some(krate.items[item].name.clone()),
            None => Some("crate".into()),
        };
        let mut path = krate.outwards(module).map(name).collect::<Option<Vec<_>>>()?;
        path.reverse();
        Some(path)
    }

    /// The same, if the host's code may use that path.
    pub(super) fn visible_module_path(&self, module: ScopeId) -> Option<Vec<String>> {
        let krate = &*self.krate;
        let mut modules = krate.outwards(module).filter_map(|scope| krate.scopes[scope].item);
        self.module_path(module).filter(|_| modules.all(|module| krate.is_visible(module, self.host)))
    }

    /// A path by which the host's code can name `item`, which stands in a module or a block.
    pub(super) fn path_to(&self, item: ItemId, namespace: Namespace) -> Option<Vec<String>> {
        let krate = &*self.krate;
        let name = &krate.items[item].name;
        // A private module's items are mostly exported by a module around it.
        let exported = krate.outwards(krate.items[item].scope).find_map(|module| {
            let (meaning, binding) = self.lookup(module, name, namespace, &mut Visited::default());
            let is_usable = meaning == Meaning::Item(item) && krate.is_visible(binding?, self.host);
            Some([self.visible_module_path(module).filter(|_| is_usable)?, vec![name.clone()]].concat())
        });
        let here = vec![name.clone()];
        exported.or_else(|| {
            (self.path_in(self.host, &here, namespace, &mut Visited::default()) == Meaning::Item(item))
                .then_some(here)
        })
    }
}

fn is_keyword(name: &str) -> bool {
    ["", "crate", "self", "super", "Self"].contains(&name)
}

/// These names as a path. Each has been read as a name, but may be a keyword of a later edition.
pub(super) fn path_of(names: &[String], span: proc_macro2::Span) -> syn::Path {
    let name = |name: &String| match is_keyword(name) || syn::parse_str::<syn::Ident>(name).is_ok() {
        true => syn::Ident::new(name, span),
        false => syn::Ident::new_raw(name, span),
    };
    syn::Path {
        leading_colon: names.first().is_some_and(String::is_empty).then(|| syn::Token![::](span)),
        segments: names
            .iter()
            .filter(|name| !name.is_empty())
            .map(name)
            .map(syn::PathSegment::from)
            .collect(),
    }
}
