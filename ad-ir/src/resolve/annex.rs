//! An *annex* is a module, beside the caller, in which a helper's names mean what they do in its own.
//!
//! It imports all of that module that the host can see, so those names are rustc's to resolve. It repeats the
//! module's private imports, and copies the private constants, tables, aliases and functions that the helper names.
//! Those of other modules are copied to an annex of their own, inside this one.
//! Any other private thing that the helper may mean is an obstacle: rustc passes over a method or a field that
//! it cannot see, and might find another.

use super::index::{ItemId, ItemKind, ScopeId};
use super::names::{Meaning, Namespace, path_of};
use super::sight::Sight;
use crate::hash::{HashMap, HashSet};
use crate::syntax::respanned;
use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use std::cell::OnceCell;
use std::ops::Range;

/// Tokens of the file that an item is in.
type Code = (ItemId, Range<usize>);

struct Annex<'a> {
    sight: &'a Sight,
    module: ScopeId,
    /// That of the module, if the host may use it.
    path: Option<Vec<String>>,
    /// It stands inside the helper's own.
    is_inner: bool,
    span: Span,
    items: TokenStream,
    /// The items that have been copied, and the names that have been given a meaning.
    copied: HashSet<ItemId>,
    named: HashSet<String>,
    /// The globs that could not be repeated, and the modules whose traits have been imported in their place.
    unrepeated: HashSet<ItemId>,
    searched: HashSet<ScopeId>,
    /// See [`Sight::hidden_members`].
    hidden: HashSet<String>,
    /// The code whose names have yet to be looked at.
    unread: Vec<Code>,
    /// The paths that inner annexes have yet to give their meanings.
    wanted: Vec<(ScopeId, Vec<String>)>,
    parameters: OnceCell<HashMap<String, ItemId>>,
}

fn inner_name(module: ScopeId) -> String {
    format!("__annex{}", module.into_raw().into_u32())
}

impl Sight {
    /// The items of an annex for this helper, which has this `code`.
    pub(super) fn annex(&self, code: Vec<Code>, span: Span) -> Result<TokenStream, String> {
        let module = self.base_of(self.item);
        self.module_path(module).ok_or("its module cannot be named from its caller's")?;
        if code.iter().any(|(of, range)| self.krate.file_of(*of).names(range.clone()).any(|it| it == "mod")) {
            return Err("it declares a module".into());
        }
        let mut own = Annex::new(self, module, false, span)?;
        if self.has_host(module) {
            return Ok(own.items);
        }
        own.unread.extend(code);
        own.read_all()?;

        let mut wanted = own.wanted;
        let mut inner = Vec::<Annex>::new();
        while let Some((module, path)) = wanted.pop() {
            let at = inner.iter().position(|it| it.module == module).unwrap_or(inner.len());
            if at == inner.len() {
                inner.push(Annex::new(self, module, true, span)?);
            }
            inner[at].path(&path)?;
            inner[at].read_all()?;
            wanted.append(&mut inner[at].wanted);
        }
        let inner = inner.into_iter().map(|Annex { module, items, .. }| {
            let name = format_ident!("{}", inner_name(module));
            quote!(mod #name { #items })
        });
        Ok([own.items].into_iter().chain(inner).collect())
    }

    pub(super) fn has_host(&self, module: ScopeId) -> bool {
        self.krate.outwards(self.host).any(|scope| scope == module)
    }

    /// The tokens of this helper's `text`, at `span`. In an annex, `super` is written out.
    pub(super) fn moved(&self, text: &str, span: Span) -> TokenStream {
        let tokens = text.parse().unwrap_or_default();
        respanned(if self.is_in_annex { self.without_super(tokens) } else { tokens }, span)
    }

    fn without_super(&self, tokens: TokenStream) -> TokenStream {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is_super = |at: usize| matches!(tokens.get(at), Some(TokenTree::Ident(name)) if name == "super");
        let mut moved = TokenStream::new();
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            // Alone it is a visibility.
            let steps = (0..).take_while(|step| is_super(at + 3 * step) && tokens.len() > 1).count();
            let module = self.krate.outwards(self.base_of(self.item)).nth(steps);
            match (token, module.filter(|_| steps > 0).and_then(|module| self.module_path(module))) {
                (_, Some(path)) => path_of(&path, Span::call_site()).to_tokens(&mut moved),
                (TokenTree::Group(group), _) => {
                    Group::new(group.delimiter(), self.without_super(group.stream())).to_tokens(&mut moved);
                }
                _ => token.to_tokens(&mut moved),
            }
            at += (3 * steps).saturating_sub(2).max(1);
        }
        moved
    }
}

impl<'a> Annex<'a> {
    /// One with the globs and the traits of `module`, since traits are used without being named.
    fn new(sight: &'a Sight, module: ScopeId, is_inner: bool, span: Span) -> Result<Self, String> {
        let mut annex = Self {
            sight,
            module,
            path: sight.visible_module_path(module),
            is_inner,
            span,
            items: TokenStream::new(),
            copied: HashSet::default(),
            named: HashSet::default(),
            unrepeated: HashSet::default(),
            searched: HashSet::from_iter([module]),
            hidden: sight.hidden_members(module),
            unread: Vec::new(),
            wanted: Vec::new(),
            parameters: OnceCell::new(),
        };
        if let Some(path) = annex.path.clone() {
            annex.add_glob(&path);
        }
        if sight.has_host(module) {
            return Ok(annex);
        }
        for item in annex.items_of(module)? {
            match sight.kind(item) {
                _ if annex.is_visible(item) => {}
                ItemKind::Glob(_) if annex.repeat_glob(item) => {}
                ItemKind::Glob(_) => {
                    annex.unrepeated.insert(item);
                    annex.import_traits_of(item)?;
                }
                _ => annex.import_if_trait(item)?,
            }
        }
        Ok(annex)
    }

    /// Those that this annex's module can see.
    fn items_of(&self, module: ScopeId) -> Result<Vec<ItemId>, String> {
        let krate = &*self.sight.krate;
        if krate.scopes[module].unread_parts > 0 {
            return Err("a macro declares items in its module".into());
        }
        let items = krate.scopes[module].items.iter().copied();
        let may_bring_trait =
            |item| matches!(self.sight.kind(item), ItemKind::Glob(_) | ItemKind::Import(_) | ItemKind::Trait);
        Ok(items
            .filter(|&it| may_bring_trait(it) && krate.is_visible(it, self.module) && self.sight.exists(it))
            .collect())
    }

    /// Whether the glob of the module brings `item`, which is one of its own.
    fn is_visible(&self, item: ItemId) -> bool {
        self.path.is_some() && self.sight.krate.is_visible(item, self.sight.host)
    }

    /// Says whether that could be done. A glob brings what its own module can see.
    fn repeat_glob(&mut self, glob: ItemId) -> bool {
        let sight = self.sight;
        let is_alike = sight.module(&sight.glob_source(glob)).is_none_or(|source| {
            sight.has_host(source) == sight.krate.outwards(self.module).any(|it| it == source)
        });
        self.usable_path(glob).filter(|_| is_alike).map(|path| self.add_glob(&path)).is_some()
    }

    fn import_traits_of(&mut self, glob: ItemId) -> Result<(), String> {
        let sight = self.sight;
        let source = sight.glob_source(glob);
        let Some(module) = sight.module(&source) else {
            // An enum has no traits in it.
            let is_harmless = self.repeat_glob(glob) || matches!(source, Meaning::Item(_));
            return if is_harmless { Ok(()) } else { Err("one of its imports is private".into()) };
        };
        if !self.searched.insert(module) {
            return Ok(());
        }
        for item in self.items_of(module)? {
            let name = &sight.krate.items[item].name;
            let meaning = |scope| sight.lookup(scope, name, Namespace::Types, &mut HashSet::default()).0;
            match sight.kind(item) {
                ItemKind::Glob(_) => self.import_traits_of(item)?,
                _ if name != "_" && meaning(module) != meaning(self.module) => {}
                _ => self.import_if_trait(item)?,
            }
        }
        Ok(())
    }

    /// The methods of a trait that cannot be imported are hidden.
    fn import_if_trait(&mut self, item: ItemId) -> Result<(), String> {
        let sight = self.sight;
        let items = &sight.krate.items;
        let meaning = match sight.kind(item) {
            ItemKind::Import(path) => sight.imported(item, path, Namespace::Types, &mut HashSet::default()),
            _ => Meaning::Item(item),
        };
        match (&meaning, self.usable_path(item).or_else(|| self.path_to(&meaning, Namespace::Types))) {
            (&Meaning::Item(found), _) if *sight.kind(found) != ItemKind::Trait => {}
            (Meaning::Missing | Meaning::Root, _) => {}
            (_, Some(path)) => self.add_import(&path, "_"),
            (&Meaning::Item(found), None) => {
                self.hidden.extend(items[found].members.iter().map(|&it| items[it].name.clone()));
            }
            (_, None) => return Err(format!("its import of `{}` is private", items[item].name)),
        }
        Ok(())
    }

    fn read_all(&mut self) -> Result<(), String> {
        while let Some(code) = self.unread.pop() {
            self.read(code)?;
        }
        Ok(())
    }

    fn read(&mut self, (of, range): Code) -> Result<(), String> {
        let sight = self.sight;
        let file = sight.krate.file_of(of);
        let own_type = sight.self_type().map(|ty| &*sight.krate.items[ty].name);
        for at in range.clone() {
            let before = at.checked_sub(1).map_or("", |before| file.word(before));
            let is_member =
                before == "." && file.word(at - 2) != "." || at >= 2 && file.has_separator(at - 2);
            // `pair.0.1` has one number in it.
            if let Some(member) = file.word(at).split('.').find(|&it| is_member && self.hidden.contains(it))
                && !(of == sight.item && self.is_open_field(at))
            {
                return Err(format!(
                    "it uses the private `{}{member}`",
                    if before == "." { before } else { "::" }
                ));
            }
            let Some(name) = file.name(at) else { continue };
            let ty = own_type.filter(|_| name == "Self").unwrap_or(name);
            if ["{", "("].contains(&file.word(at + 1))
                && range.contains(&(at + 1))
                && before != ">"
                && self.hidden.contains(&format!("{ty}{{"))
                && before != "impl"
            {
                return Err(format!("`{ty}` has private fields"));
            }
            if !is_member {
                self.path(&file.path(at).0)?;
            }
        }
        Ok(())
    }

    /// Whether the name at `at` is a field that the host sees, though another type has a private one like it.
    fn is_open_field(&self, at: usize) -> bool {
        let krate = &*self.sight.krate;
        let file = krate.file_of(self.sight.item);
        let is_open =
            |ty: ItemId| !self.hidden.contains(&format!("{}.{}", krate.items[ty].name, file.word(at)));
        krate.items[self.sight.item].tokens.contains(&at)
            && !["(", ":"].contains(&file.word(at + 1))
            && self.field_at(at).is_some_and(|(holder, _)| is_open(holder))
    }

    /// The struct that has the field at `at`, and that field's type, if the way to it starts at a parameter.
    fn field_at(&self, at: usize) -> Option<(ItemId, syn::Type)> {
        let sight = self.sight;
        let file = sight.krate.file_of(sight.item);
        let holder = match (file.word(at - 3), file.word(at - 1)) {
            (".", ".") => sight.type_of(&self.field_at(at - 2)?.1)?,
            (_, ".") if !file.has_separator(at - 4) => {
                *self.parameters.get_or_init(|| sight.lasting_parameters()).get(file.word(at - 2))?
            }
            _ => return None,
        };
        Some((holder, sight.field_type(holder, &syn::parse_str(file.word(at)).ok()?)?))
    }

    /// Gives the annex what the first name of `path` means, and checks that the rest can be seen.
    fn path(&mut self, path: &[String]) -> Result<(), String> {
        let sight = self.sight;
        let path = path.strip_prefix(&["self".into()]).unwrap_or(path);
        let Some((name, rest)) = path.split_first() else { return Ok(()) };
        for namespace in [Namespace::Types, Namespace::Values] {
            let (meaning, Some(binding)) =
                sight.lookup(self.module, name, namespace, &mut HashSet::default())
            else {
                continue;
            };
            let is_private = matches!(meaning, Meaning::Item(it) if !sight.krate.is_visible(it, sight.host));
            let direct = match sight.kind(binding) {
                ItemKind::Glob(_) if !self.unrepeated.contains(&binding) && !is_private => continue,
                ItemKind::Glob(_) => None,
                // It hides what a glob brings, as it does in the module.
                _ if self.is_visible(binding) => {
                    self.path.clone().map(|it| [it, vec![name.clone()]].concat())
                }
                _ => self.usable_path(binding),
            };
            match (direct.or_else(|| self.path_to(&meaning, namespace)), sight.module(&meaning), meaning) {
                (Some(found), ..) => self.add_import(&found, name),
                (None, Some(_), _) if rest.is_empty() => {}
                (None, Some(module), _) => {
                    self.add_import(&self.inner_path(module), name);
                    self.wanted.push((module, rest.into()));
                    return Ok(());
                }
                (None, None, Meaning::Item(item)) => self.copy(item, name)?,
                _ => return Err(format!("it uses `{name}`, which is private")),
            }
        }
        self.check_visible(path)
    }

    fn check_visible(&self, path: &[String]) -> Result<(), String> {
        let sight = self.sight.of(self.sight.item, true);
        for length in 1..path.len() {
            let parent =
                sight.path_in(self.module, &path[..length], Namespace::Types, &mut HashSet::default());
            let Some(module) = sight.module(&parent) else { break };
            let binding =
                |namespace| sight.lookup(module, &path[length], namespace, &mut HashSet::default()).1;
            let is_hidden = [Namespace::Types, Namespace::Values]
                .into_iter()
                .filter_map(binding)
                .any(|it| !self.is_visible(it));
            if is_hidden
                || path[0] == "super"
                    && path[length] != "super"
                    && sight.visible_module_path(module).is_none()
            {
                return Err(format!("it uses `{}`, which is private", path[..=length].join("::")));
            }
        }
        Ok(())
    }

    /// A path by which the host can name what has this meaning.
    fn path_to(&self, meaning: &Meaning, namespace: Namespace) -> Option<Vec<String>> {
        match *meaning {
            Meaning::Foreign(ref path) => Some([&[String::new()], &path[..]].concat()),
            Meaning::Item(item) if let Some(owner) = self.sight.krate.items[item].owner => {
                let owner = self.path_to(&Meaning::Item(owner), Namespace::Types)?;
                Some([owner, vec![self.sight.krate.items[item].name.clone()]].concat())
            }
            Meaning::Item(item) => self.sight.path_to(item, namespace).filter(|path| path.len() > 1),
            _ => None,
        }
    }

    fn inner_path(&self, module: ScopeId) -> Vec<String> {
        vec![if self.is_inner { "super" } else { "self" }.into(), inner_name(module)]
    }

    fn visibility(&self) -> Option<TokenStream> {
        self.is_inner.then(|| quote!(pub(super)))
    }

    fn add_glob(&mut self, path: &[String]) {
        let path = path_of(path, Span::call_site());
        let visibility = self.visibility();
        self.items.extend(quote!(#visibility use #path::*;));
    }

    fn add_import(&mut self, path: &[String], name: &str) {
        if name == "_" || self.named.insert(name.into()) {
            let path = path_of(path, Span::call_site());
            let name = if name == "_" {
                quote!(_)
            } else {
                path_of(&[name.into()], Span::call_site()).into_token_stream()
            };
            let visibility = self.visibility();
            self.items.extend(quote!(#visibility use #path as #name;));
        }
    }

    /// The path of an import, if the host may use it.
    fn usable_path(&self, import: ItemId) -> Option<Vec<String>> {
        let (ItemKind::Import(written) | ItemKind::Glob(written)) = self.sight.kind(import) else {
            return None;
        };
        self.absolute(import, written).filter(|path| self.check_visible(path).is_ok())
    }

    /// The path of an import, as it is written in any module.
    fn absolute(&self, import: ItemId, path: &[String]) -> Option<Vec<String>> {
        let sight = self.sight;
        let krate = &*sight.krate;
        let module = krate.items[import].scope;
        let relative = path.iter().take_while(|name| ["self", "super"].contains(&&***name)).count();
        let rest = &path[relative + usize::from(path.first()?.is_empty())..];
        let start = match &*path[0] {
            "crate" => return Some(path.into()),
            "self" | "super" => {
                krate.outwards(module).nth(path.iter().filter(|it| *it == "super").count())?
            }
            _ if krate.target.is_edition_2015 => krate.root(),
            "" => return Some(path.into()),
            _ => module,
        };
        let (_, binding) = rest.first().map_or((Meaning::Root, None), |first| {
            sight.lookup(start, first, Namespace::Types, &mut HashSet::default())
        });
        let is_other_crate = relative == 0 && binding.is_none_or(|binding| binding == import);
        Some(
            [if is_other_crate { vec![String::new()] } else { sight.module_path(start)? }, rest.into()]
                .concat(),
        )
    }

    /// Lets `name` mean a copy of `item`.
    fn copy(&mut self, item: ItemId, name: &str) -> Result<(), String> {
        let sight = self.sight;
        let data = &sight.krate.items[item];
        if !sight.can_copy(item) || data.kind == ItemKind::Function && sight.is_annotated(item) {
            return Err(format!("it uses `{}`, which is private", data.name));
        }
        if data.scope != self.module || data.name != name {
            self.add_import(&[self.inner_path(data.scope), vec![data.name.clone()]].concat(), name);
            self.wanted.push((data.scope, vec![data.name.clone()]));
        } else if self.copied.insert(item) {
            let file = sight.krate.file_of(item);
            sight.check_macros(item, data.tokens.clone(), &|_| true)?;
            let start =
                file.outermost(data.tokens.clone()).find(|&at| !["pub", "("].contains(&file.word(at)));
            let text = file.text(start.unwrap_or(data.tokens.start)..data.tokens.end);
            self.items.extend(self.visibility());
            self.items.extend(sight.of(item, true).moved(text, self.span));
            self.unread.push((item, data.tokens.clone()));
        }
        Ok(())
    }
}
