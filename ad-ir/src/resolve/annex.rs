//! An *annex* is a module, beside the caller, in which a helper's names mean what they do in its own.
//!
//! It imports all of that module that the host can see, so those names are rustc's to resolve. It repeats the
//! module's private imports, and copies the private constants, aliases and functions that the helper names.
//! Any other private thing that the helper may mean is an obstacle: rustc passes over a method or a field that
//! it cannot see, and might find another.

use super::index::{ItemId, ItemKind, ScopeId};
use super::names::{Meaning, Namespace, path_of};
use super::sight::Sight;
use crate::hash::{HashMap, HashSet};
use crate::syntax::visitors::visit::{self, Visit};
use crate::syntax::{bare, respanned};
use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use std::cell::OnceCell;
use std::ops::Range;

/// Tokens of the file that an item is in.
type Code = (ItemId, Range<usize>);

struct Annex<'a> {
    sight: &'a Sight,
    module: ScopeId,
    span: Span,
    items: TokenStream,
    /// The items and the imports of the module that the annex has.
    annexed: HashSet<ItemId>,
    imported: HashSet<String>,
    /// The code whose names have yet to be looked at.
    unread: Vec<Code>,
    parameters: OnceCell<HashMap<String, ItemId>>,
}

impl Sight {
    /// The items of an annex for this helper, which has this `code`.
    pub(super) fn annex(&self, code: Vec<Code>, span: Span) -> Result<TokenStream, String> {
        let module = self.base_of(self.item);
        let path = self.visible_module_path(module).ok_or("its module cannot be named from its caller's")?;
        let path = path_of(&path, Span::call_site());
        if code.iter().any(|(of, range)| self.krate.file_of(*of).names(range.clone()).any(|it| it == "mod")) {
            return Err("it declares a module".into());
        }
        let items = quote!(use #path::*;);
        let mut annex = Annex {
            sight: self,
            module,
            span,
            items,
            annexed: HashSet::default(),
            imported: HashSet::default(),
            unread: code,
            parameters: OnceCell::new(),
        };
        if !self.has_host(module) {
            annex.fill()?;
        }
        Ok(annex.items)
    }

    /// The parameters that the body does not shadow, each with the crate's type that it is or borrows.
    fn lasting_parameters(&self) -> HashMap<String, ItemId> {
        struct Forget(HashMap<String, ItemId>);
        impl Visit<'_> for Forget {
            fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
                self.0.remove(&binding.ident.to_string());
                visit::visit_pat_ident(self, binding);
            }

            fn visit_fn_arg(&mut self, input: &syn::FnArg) {
                if let syn::FnArg::Receiver(_) = input {
                    self.0.remove("self");
                }
                visit::visit_fn_arg(self, input);
            }
        }
        let text = self.krate.file_of(self.item).text(self.krate.items[self.item].tokens.clone());
        let Some(syn::Item::Fn(function)) = text.parse().ok().and_then(|tokens| self.parse(tokens)) else {
            return HashMap::default();
        };
        let typed = |input: &syn::FnArg| {
            let syn::FnArg::Typed(typed) = input else { return Some(("self".into(), self.self_type()?)) };
            let syn::Pat::Ident(binding) = &*typed.pat else { return None };
            let ty = if let syn::Type::Reference(to) = bare(&typed.ty) { &to.elem } else { &typed.ty };
            Some((binding.ident.to_string(), self.type_of(&self.spell_out_of(self.item, ty))?))
        };
        let mut parameters = Forget(function.sig.inputs.iter().filter_map(typed).collect());
        parameters.visit_block(&function.block);
        parameters.0
    }

    fn has_host(&self, module: ScopeId) -> bool {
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

impl Annex<'_> {
    fn fill(&mut self) -> Result<(), String> {
        let sight = self.sight;
        let scope = &sight.krate.scopes[self.module];
        if scope.is_opaque {
            return Err("a macro declares items in its module".into());
        }
        for &item in scope.items.iter().filter(|&&item| !self.is_visible(item)).collect::<Vec<_>>() {
            // Traits are used without being named.
            let may_bring_trait = match sight.kind(item) {
                ItemKind::Glob(_) => true,
                ItemKind::Import(path) => {
                    match sight.imported(item, path, Namespace::Types, &mut HashSet::default()) {
                        Meaning::Item(found) => *sight.kind(found) == ItemKind::Trait,
                        found => found != Meaning::Missing,
                    }
                }
                _ => false,
            };
            if may_bring_trait && sight.exists(item) {
                self.import(item)?;
            }
        }
        let hidden = self.hidden_members();
        while let Some(code) = self.unread.pop() {
            self.read(code, &hidden)?;
        }
        Ok(())
    }

    fn is_visible(&self, item: ItemId) -> bool {
        self.sight.krate.is_visible(item, self.sight.host)
    }

    /// The fields and the methods that the module sees and the host does not. A type with such a field is
    /// among them, followed by a brace, and followed by a dot and that field.
    fn hidden_members(&self) -> HashSet<String> {
        let sight = self.sight;
        let krate = &*sight.krate;
        let mut hidden = HashSet::default();
        let scopes = krate.outwards(self.module).take_while(|&scope| !sight.has_host(scope));
        for &item in scopes.flat_map(|scope| &krate.scopes[scope].items) {
            let is_hidden = |&&member: &&ItemId| {
                !self.is_visible(member) || *sight.kind(item) == ItemKind::Trait && !self.is_visible(item)
            };
            hidden.extend(
                krate.items[item].members.iter().filter(is_hidden).map(|&it| krate.items[it].name.clone()),
            );
            let declaration =
                matches!(sight.kind(item), ItemKind::Struct { .. }).then(|| sight.declaration(item));
            let Some(syn::Item::Struct(declared)) = declaration.flatten().as_deref().cloned() else {
                continue;
            };
            for (field, member) in declared.fields.iter().zip(declared.fields.members()) {
                let is_open = match &field.vis {
                    syn::Visibility::Restricted(within) if within.path.is_ident("super") => krate.scopes
                        [krate.items[item].scope]
                        .parent
                        .is_some_and(|parent| sight.has_host(parent)),
                    syn::Visibility::Restricted(within) => within.path.is_ident("crate"),
                    other => *other != syn::Visibility::Inherited,
                };
                if !is_open {
                    hidden.insert(member.to_token_stream().to_string());
                    hidden.insert(format!("{}.{}", declared.ident, member.to_token_stream()));
                    hidden.insert(format!("{}{{", declared.ident));
                }
            }
        }
        hidden
    }

    fn read(&mut self, (of, range): Code, hidden: &HashSet<String>) -> Result<(), String> {
        let sight = self.sight;
        let file = sight.krate.file_of(of);
        let own_type = sight.self_type().map(|ty| &*sight.krate.items[ty].name);
        for at in range.clone() {
            let before = at.checked_sub(1).map_or("", |before| file.word(before));
            let is_member =
                before == "." && file.word(at - 2) != "." || at >= 2 && file.has_separator(at - 2);
            // `pair.0.1` has one number in it.
            if let Some(member) = file.word(at).split('.').find(|&it| is_member && hidden.contains(it))
                && !(of == sight.item && self.is_open_field(at, hidden))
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
                && hidden.contains(&format!("{ty}{{"))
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
    fn is_open_field(&self, at: usize, hidden: &HashSet<String>) -> bool {
        let krate = &*self.sight.krate;
        let file = krate.file_of(self.sight.item);
        let is_open = |ty: ItemId| !hidden.contains(&format!("{}.{}", krate.items[ty].name, file.word(at)));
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
        let Some(name) = path.first() else { return Ok(()) };
        for namespace in [Namespace::Types, Namespace::Values] {
            let (_, Some(binding)) = sight.lookup(self.module, name, namespace, &mut HashSet::default())
            else {
                continue;
            };
            match sight.kind(binding) {
                ItemKind::Glob(_) => {}
                // It hides what a glob brings, as it does in the module.
                _ if self.is_visible(binding) => self.add_import(&self.in_module(name), name),
                ItemKind::Import(_) => self.import(binding)?,
                _ => self.copy(binding)?,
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

    fn in_module(&self, name: &str) -> Vec<String> {
        [self.sight.module_path(self.module).unwrap_or_default(), vec![name.into()]].concat()
    }

    fn add_import(&mut self, path: &[String], name: &str) {
        if name == "_" || self.imported.insert(name.into()) {
            let path = path_of(path, Span::call_site());
            let name = if name == "_" {
                quote!(_)
            } else {
                path_of(&[name.into()], Span::call_site()).into_token_stream()
            };
            self.items.extend(quote!(use #path as #name;));
        }
    }

    fn import(&mut self, import: ItemId) -> Result<(), String> {
        let sight = self.sight;
        let krate = &*sight.krate;
        let (ItemKind::Import(written) | ItemKind::Glob(written)) = sight.kind(import) else { return Ok(()) };
        if !self.annexed.insert(import) {
            return Ok(());
        }
        let path = self
            .absolute(import, written)
            .ok_or_else(|| format!("its import of `{}` is private", written.join("::")))?;
        self.check_visible(&path)?;
        if let ItemKind::Import(_) = sight.kind(import) {
            self.add_import(&path, &krate.items[import].name);
            return Ok(());
        }
        // A glob brings what its own module can see.
        let source = sight.module(&sight.glob_source(import));
        if source.is_some_and(|source| {
            sight.has_host(source) != krate.outwards(self.module).any(|it| it == source)
        }) {
            return Err(format!("`use {}::*` would bring other names to its caller", written.join("::")));
        }
        let path = path_of(&path, Span::call_site());
        self.items.extend(quote!(use #path::*;));
        Ok(())
    }

    /// The path of an import, as it is written in any module.
    fn absolute(&self, import: ItemId, path: &[String]) -> Option<Vec<String>> {
        let sight = self.sight;
        let krate = &*sight.krate;
        let relative = path.iter().take_while(|name| ["self", "super"].contains(&&***name)).count();
        let rest = &path[relative + usize::from(path.first()?.is_empty())..];
        let start = match &*path[0] {
            "crate" => return Some(path.into()),
            "self" | "super" => {
                krate.outwards(self.module).nth(path.iter().filter(|it| *it == "super").count())?
            }
            _ if krate.target.is_edition_2015 => krate.root(),
            "" => return Some(path.into()),
            _ => self.module,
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

    fn copy(&mut self, item: ItemId) -> Result<(), String> {
        let sight = self.sight;
        let data = &sight.krate.items[item];
        if !sight.can_copy(item) || data.kind == ItemKind::Function && sight.is_annotated(item) {
            return Err(format!("it uses `{}`, which is private", data.name));
        }
        if self.annexed.insert(item) {
            let file = sight.krate.file_of(item);
            sight.check_macros(item, data.tokens.clone(), &|_| true)?;
            let start =
                file.outermost(data.tokens.clone()).find(|&at| !["pub", "("].contains(&file.word(at)));
            self.items.extend(
                sight.moved(file.text(start.unwrap_or(data.tokens.start)..data.tokens.end), self.span),
            );
            self.unread.push((item, data.tokens.clone()));
        }
        Ok(())
    }
}
