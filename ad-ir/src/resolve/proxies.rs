//! A *proxy* is a function with a custom rule and the option `stands_for`, which names another crate's function.
//! Differentiated calls of that function go to it.

use super::Reach;
use super::index::{ItemId, ItemKind};
use super::names::{Meaning, Namespace, names_of, path_of};
use super::sight::Sight;
use crate::library::{self, Shelf};
use crate::syntax::{TypeName, mentions};
use proc_macro2::Span;

pub struct Proxy {
    pub item: ItemId,
    /// The path of the other crate's function, as any module writes it.
    pub original: syn::Path,
}

impl Sight {
    /// The names in the path of a function that is not the crate's. Those that a glob brings start at the type.
    fn foreign_names(&self, path: &[String]) -> Option<Vec<String>> {
        let first =
            self.resolve(&path[..1], if path.len() > 1 { Namespace::Types } else { Namespace::Values });
        match self.resolve(path, Namespace::Values) {
            Meaning::Foreign(names) => Some(names),
            Meaning::Unknown if first == Meaning::Unknown => Some(path.into()),
            _ => None,
        }
    }

    /// The other crate that has the function at `path`, which is written as `Type::name` or by a longer path.
    pub fn crate_of(&self, path: &syn::Path) -> Option<String> {
        let names = self.foreign_names(&names_of(path))?;
        if names.len() > 2 {
            return names.into_iter().next();
        }
        // Only a glob can have brought the type, and of several the one that knows most is rand_distr's.
        let krate = &*self.krate;
        let globs = krate.outwards(self.scope()).flat_map(|scope| &krate.scopes[scope].globs);
        let source = |&glob: &ItemId| match self.glob_source(glob) {
            Meaning::Foreign(path) => path.into_iter().next().filter(|name| name.starts_with("rand")),
            _ => None,
        };
        globs.filter_map(source).max()
    }

    /// Whether `ty` holds one of rand_distr's distributions of a family that differentiated code makes.
    pub fn may_hold_differentiated_distribution(&self, ty: &syn::Type) -> bool {
        let is_made = |family: &str| {
            let makes = |&function: &ItemId| {
                let file = self.krate.file_of(function);
                let is_constructor =
                    |at| matches!(&file.path(at).0[..], [owner, name] if owner == family && name == "new");
                self.krate.items[function].tokens.clone().any(is_constructor)
                    && self.of(function, false).reach() != Reach::Never
            };
            self.krate.functions.values().flatten().any(makes)
        };
        mentions(ty, |word| library::holds(Shelf::Draws, &word.to_string()) && is_made(&word.to_string()))
    }

    /// Whether a word of the crate's passes `test`, which is also given the token after it.
    pub fn has_word(&self, test: impl Fn(&str, &str) -> bool) -> bool {
        self.krate.files.values().any(|file| file.whole().any(|at| test(file.word(at), file.word(at + 1))))
    }

    /// The proxies of functions that have this name, each with the names in that function's path.
    fn proxies_named(&self, name: &str) -> impl Iterator<Item = (ItemId, Vec<String>)> {
        let original = |&proxy: &ItemId| {
            let file = self.krate.file_of(proxy);
            let mut options =
                self.attributes(proxy, |it| it.is_ours()).into_iter().flat_map(|it| it.arguments);
            let written = file.path(options.find(|&at| file.word(at) == "stands_for")? + 2).0;
            let names = self.of(proxy, false).foreign_names(Some(&written).filter(|it| !it.is_empty())?)?;
            (names.last()? == name && self.exists(proxy)).then_some((proxy, names))
        };
        self.krate.proxies.iter().filter_map(original).collect::<Vec<_>>().into_iter()
    }

    /// The proxy that a call of `path` is taken to have. Crates export a function by several paths.
    pub fn proxy_of_function(&self, path: &syn::Path, span: Span) -> Option<Proxy> {
        if self.krate.proxies.is_empty() {
            return None;
        }
        let called = self.foreign_names(&names_of(path))?;
        let owner = |names: &[String]| names.iter().nth_back(1).filter(|it| is_type(it)).cloned();
        let shared = |names: &[String]| names.iter().filter(|name| called.contains(name)).count();
        let is_standard = |names: &[String]| ["std", "core", "alloc"].contains(&&*names[0]);
        let fits = |names: &[String]| {
            let is_by_glob = called.len() == 1 + usize::from(owner(&called).is_some());
            owner(names) == owner(&called)
                && (is_by_glob || names[0] == called[0] || is_standard(names) && is_standard(&called))
        };
        let candidates = self.proxies_named(called.last()?).filter(|(_, names)| fits(names));
        let (item, names) = candidates.max_by_key(|(_, names)| shared(names))?;
        let root = (names.len() > 1 && !is_type(&names[0])).then(String::new);
        Some(Proxy { item, original: path_of(&[Vec::from_iter(root), names].concat(), span) })
    }

    /// The proxies of methods that have this name and so many other parameters, each with its receiver's type.
    pub fn proxies_of_method(&self, name: &str, arity: usize) -> Vec<(ItemId, syn::Type)> {
        let with_receiver = |(proxy, names): (ItemId, Vec<String>)| {
            names.iter().nth_back(1).filter(|owner| is_type(owner))?;
            let signature = self.signature(proxy).filter(|it| it.inputs.len() == arity + 1)?;
            let syn::FnArg::Typed(first) = signature.inputs.first()? else { return None };
            Some((proxy, self.spell_out_of(proxy, &first.ty)))
        };
        self.proxies_named(name).filter_map(with_receiver).collect()
    }

    /// The path by which this function calls `proxy`. The error says what to do.
    pub fn path_of_proxy(&self, proxy: ItemId, span: Span) -> Result<syn::Path, String> {
        let is_free = *self.kind(proxy) == ItemKind::Function && !self.is_member(proxy);
        let names = self.path_to(proxy, Namespace::Values).filter(|_| is_free);
        names.map(|names| path_of(&names, span)).ok_or_else(|| {
            format!("{} has the rule of this call, but cannot be named here; make it a free `pub(crate)` function", self.describe(proxy))
        })
    }
}

fn is_type(name: &str) -> bool {
    name.starts_with(char::is_uppercase) || TypeName::primitive(name).is_some()
}
