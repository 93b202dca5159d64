//! Whether the fields and methods in a function would be the same ones if it stood in its caller.

use super::index::{ItemId, ItemKind, ScopeId};
use super::names::{Meaning, Namespace, names_of};
use super::sight::Sight;
use crate::hash::HashSet;
use crate::syntax::{Operator, is_array_name, label_of, mentions};

/// What is imported from these modules of `std` is no trait whose method could come before another.
const HARMLESS_MODULES: &str =
    "array cell cmp collections convert f32 f64 fmt hint iter marker mem ops rc slice sync time vec";
/// The same for the names that start so, in the crates that have arrays.
const HARMLESS_STARTS: [&str; 7] = ["Axis", "Complex6", "Complex3", "Isometry", "Point", "Rotation", "Unit"];
/// The path of whatever traits a scope's macros make starts so, as no other can.
const BY_MACRO: &str = "macro";

#[derive(Default)]
pub(super) struct Private {
    /// Those of the fields that have accessors, of their structs, and of functions, which may be inlined too.
    pub usable: HashSet<String>,
    pub closed: HashSet<String>,
}

impl Private {
    fn add(&mut self, name: String, is_usable: bool) {
        if is_usable { &mut self.usable } else { &mut self.closed }.insert(name);
    }
}

impl Sight {
    /// The scopes from which this function takes names.
    pub(super) fn scopes(&self) -> impl Iterator<Item = ScopeId> {
        let module = self.krate.module_of(self.scope());
        self.krate.outwards(self.scope()).take_while(move |&scope| scope != module).chain([module])
    }

    /// The names that `callee` can use and the host cannot.
    pub(super) fn private_to(&self, callee: &Sight) -> Private {
        let krate = &*self.krate;
        let is_shared = |scope: ScopeId| krate.outwards(self.host).any(|it| it == scope);
        let around: Vec<_> = krate.outwards(callee.scope()).take_while(|&scope| !is_shared(scope)).collect();
        let items_of = |scope: ScopeId| krate.scopes[scope].items.iter().copied();
        let modules = around.iter().flat_map(|&scope| items_of(scope));
        let inside =
            modules.filter(|&it| *self.kind(it) == ItemKind::Module).filter_map(|it| krate.items[it].inside);
        let mut private = Private::default();
        for item in around.iter().copied().chain(inside).flat_map(items_of) {
            if let ItemKind::Struct { .. } = self.kind(item)
                && let Some(syn::Item::Struct(declared)) = self.declaration(item).as_deref()
            {
                let fields = declared.fields.iter().zip(declared.fields.members());
                for (_, member) in fields.filter(|(field, _)| !self.is_field_visible(item, field)) {
                    let is_usable =
                        self.record(item).is_some() || self.carriage(item) > super::Carriage::Carried;
                    private.add(label_of(&member), is_usable);
                    private.add(declared.ident.to_string(), true);
                }
            }
            let is_import = matches!(self.kind(item), ItemKind::Import(_));
            let members = krate.items[item].members.iter().copied().chain((!is_import).then_some(item));
            for member in members.filter(|&it| !krate.is_visible(it, self.host)) {
                private.add(krate.items[member].name.clone(), *self.kind(member) == ItemKind::Function);
            }
        }
        private
    }

    /// Whether the same traits that could have one of `members` are in scope here and for `callee`.
    pub(super) fn finds_methods_alike(
        &self,
        callee: &Sight,
        members: &HashSet<String>,
        function: &syn::ItemFn,
        header: Option<&syn::ItemImpl>,
    ) -> bool {
        if self.scope() == callee.scope() {
            return true;
        }
        let is_alike = |declared: ItemId| self.has_in_scope(declared) == callee.has_in_scope(declared);
        let names_an_operator = members.iter().any(|name| {
            Operator::of_method(name).is_some() || ["index", "index_mut", "deref", "fmt"].contains(&&**name)
        });
        let ours = self.foreign_traits(names_an_operator);
        let theirs = callee.foreign_traits(names_an_operator);
        // A numeric trait adds nothing to a float's own methods, and the callee's may be there for its bounds.
        let is_numeric = |path: &&Vec<String>| {
            let name = &path[path.len() - 1];
            let is_bound = |word: &proc_macro2::Ident| word == name;
            path[0].starts_with("num")
                && name != "*"
                && self.impls_named(name).is_empty()
                && (ours.contains(*path) || mentions(&function.sig, is_bound) || mentions(&header, is_bound))
        };
        // rustc is asked about those.
        let is_made_here = |path: &Vec<String>| path[0] == BY_MACRO && ours.contains(path);
        members.iter().all(|name| self.declared_in_traits(name).all(is_alike))
            && ours.symmetric_difference(&theirs).all(|path| is_numeric(&path) || is_made_here(path))
    }

    /// The paths of what is imported here and may be a trait that cannot be looked up by its name.
    pub(super) fn foreign_traits(&self, counts_operators: bool) -> HashSet<Vec<String>> {
        let krate = &*self.krate;
        let mut traits = HashSet::default();
        let mut scopes: Vec<_> = self.scopes().collect();
        let mut at = 0;
        while let Some(&scope) = scopes.get(at) {
            at += 1;
            traits.extend(
                self.may_make(scope, &["trait", "use"]).then(|| vec![BY_MACRO.into(), format!("{scope:?}")]),
            );
            let items = krate.scopes[scope].items.iter().copied();
            for item in items.filter(|&it| krate.is_visible(it, self.scope())) {
                let path = match self.kind(item) {
                    ItemKind::Import(path) if self.exists(item) => {
                        match self.imported(item, path, Namespace::Types, &mut HashSet::default()) {
                            Meaning::Foreign(path) => path,
                            Meaning::Item(own) if krate.items[own].name == krate.items[item].name => continue,
                            Meaning::Missing | Meaning::Root => continue,
                            _ => path.clone(),
                        }
                    }
                    ItemKind::Glob(_) if self.exists(item) => match self.glob_source(item) {
                        Meaning::Foreign(path) => [path, vec!["*".into()]].concat(),
                        source => {
                            scopes.extend(self.module(&source).filter(|module| !scopes.contains(module)));
                            continue;
                        }
                    },
                    _ => continue,
                };
                traits.extend((!is_harmless(&path, counts_operators)).then_some(path));
            }
        }
        traits
    }

    /// Whether generic code that names `members` calls the same functions once `ty` is written in place of a
    /// parameter whose bounds are the crate's traits and the plainest of `std`'s.
    pub fn reads_alike_for(&self, ty: ItemId, members: &HashSet<String>) -> bool {
        const OF_STD: [&str; 8] =
            ["clone", "clone_from", "default", "eq", "ne", "partial_cmp", "product", "sum"];
        members.iter().all(|name| {
            let declared: Vec<_> = self.declared_in_traits(name).collect();
            let is_hidden = self.members(ty, name).chain(self.made(name)).any(|it| self.is_inherent(it));
            match declared[..] {
                _ if Operator::of_method(name).is_some() => false,
                [] => !(is_hidden && OF_STD.contains(&&**name)),
                [only] => !is_hidden && self.has_in_scope(only),
                _ => false,
            }
        })
    }

    /// Adds the paths of the other crates' traits that `bound` is or has above it. Says whether one of the
    /// crate's own among them has members. `None` if one cannot be read.
    pub fn foreign_bounds(&self, bound: &syn::Path, found: &mut Vec<Vec<String>>) -> Option<bool> {
        let mut pending = vec![(self.clone(), bound.clone())];
        let mut own = Vec::new();
        while let Some((sight, bound)) = pending.pop() {
            match sight.meaning(&bound, Namespace::Types) {
                Meaning::Foreign(path) => found.push(path),
                Meaning::Item(item) if own.contains(&item) => {}
                Meaning::Item(item) => {
                    let declaration = self.declaration(item)?;
                    let syn::Item::Trait(declared) = &*declaration else { return None };
                    for above in &declared.supertraits {
                        if let syn::TypeParamBound::Trait(above) = above {
                            pending.push((self.of(item, false), above.path.clone()));
                        }
                    }
                    own.push(item);
                }
                _ => found.push(names_of(&bound)),
            }
        }
        Some(own.iter().any(|&item| !self.krate.items[item].members.is_empty()))
    }
}

fn is_harmless(path: &[String], counts_operators: bool) -> bool {
    let Some(last) = path.last() else { return true };
    match &*path[0] {
        _ if last.starts_with(char::is_lowercase) => true,
        "pullback" | "rayon" | "serde" => true,
        "std" | "core" | "alloc" if let Some(module) = path.get(1) => {
            HARMLESS_MODULES.split(' ').any(|it| it == module)
                && !(counts_operators && ["ops", "fmt"].contains(&&**module))
        }
        "nalgebra" | "ndarray" | "num_complex" => {
            is_array_name(last)
                || ["Complex", "Quaternion"].contains(&&**last)
                || HARMLESS_STARTS.iter().any(|it| last.starts_with(it))
        }
        _ => false,
    }
}
