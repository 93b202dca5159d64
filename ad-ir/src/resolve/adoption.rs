//! Helpers: the crate's functions that a derivative reaches, and that have no attribute.
//!
//! A helper is *adopted* by the attribute of its caller, which parses its text and writes its derivatives.
//! They go beside the caller if the helper's names mean the same there, and else into an annex of its module.

use super::index::{ItemId, ItemKind, ScopeId};
use super::names::{Meaning, Namespace, path_of};
use super::sight::Sight;
use crate::syntax::{is_floatless, mentions};
use proc_macro2::{Ident, Span, TokenStream};
use quote::format_ident;
use std::ops::Range;
use syn::{FnArg, ReturnType};

/// Where the receiver's type is not known, the methods of other modules are all adopted only if they are few.
pub(super) const MOST_DISTANT_NAMESAKES: usize = 8;

/// What these give depends on where they stand.
const PLACED_MACROS: [&str; 7] =
    ["line", "column", "file", "module_path", "include", "include_str", "include_bytes"];

#[derive(Clone, Debug)]
pub struct Helper {
    pub item: ItemId,
    pub placement: Placement,
    /// A bit for each parameter that this call gives a derivative. A method has one rule for all its calls.
    pub differentiated: u64,
    /// The call, at which errors in the helper are shown.
    pub span: Span,
    /// Whether the call is known to be of this function, and not of a namesake.
    pub is_certain: bool,
    /// Whether the call is certain to lose a derivative if the function has none. The resolver rules that out
    /// where another function may be meant, and [`Program::helpers`](crate::Program::helpers) where no
    /// derivative may pass.
    pub is_needed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    Beside,
    Annex,
    /// Its own module has its derivatives. See `hosts.rs`.
    Hosted,
}

/// A helper's source, and what has to stand around its derivatives.
pub struct Adopted {
    pub function: syn::ItemFn,
    /// The `impl` of a method.
    pub header: Option<syn::ItemImpl>,
    /// The items of its annex.
    pub annex: TokenStream,
    /// Copies of the items of the function that it is declared in.
    pub neighbours: TokenStream,
}

impl Sight {
    /// `function` as a helper. `None` if it has derivatives of its own, or can put none anywhere.
    pub fn helper(&self, function: ItemId, differentiated: u64, span: Span) -> Option<Helper> {
        let is_free = !self.is_member(function);
        let needs_none = || self.signature(function).is_none_or(|signature| only_reads(&signature));
        if *self.kind(function) != ItemKind::Function
            || !self.is_plain(function)
            || needs_none()
            || self.is_unfit_conversion(function)
            || !self.confirm_origin(function)
        {
            return None;
        }
        let is_beside = !self.is_in_annex && self.reads_alike_beside(function);
        let placement = match is_beside {
            true => Placement::Beside,
            false if self.finds_hosted(function) => Placement::Hosted,
            false => Placement::Annex,
        };
        let differentiated = if is_free { differentiated } else { u64::MAX };
        Some(Helper { item: function, placement, differentiated, span, is_certain: true, is_needed: true })
    }

    /// The helpers that a call of the method `name` may be of, on a `receiver` if that is known.
    pub fn method_helpers(&self, name: &Ident, arguments: usize, receiver: Option<ItemId>) -> Vec<Helper> {
        let krate = &*self.krate;
        let text = syn::ext::IdentExt::unraw(name).to_string();
        if let Some(method) = receiver.and_then(|ty| self.method(ty, &text)) {
            return Vec::from_iter(self.helper(method, u64::MAX, name.span()));
        }
        let namesakes: Vec<_> = krate.functions_named(&text).collect();
        let fits = |signature: syn::Signature| {
            signature.receiver().is_some() && signature.inputs.len() == arguments + 1
        };
        let candidates = namesakes.iter().copied().filter(|&method| {
            (namesakes.len() <= MOST_DISTANT_NAMESAKES || self.is_near(method))
                && self.is_inherent(method)
                && krate.is_visible(method, self.scope())
                && self.is_in_reach(krate.items[method].scope)
                && self.exists(method)
                && self.signature(method).is_some_and(fits)
        });
        let helpers = candidates.filter_map(|method| self.helper(method, u64::MAX, name.span()));
        helpers
            .map(|helper| Helper { is_certain: namesakes.len() == 1, is_needed: false, ..helper })
            .collect()
    }

    /// Whether `item` is in this function's module.
    pub(super) fn is_near(&self, item: ItemId) -> bool {
        self.krate.module_of(self.krate.items[item].scope) == self.krate.module_of(self.scope())
    }

    /// Whether `scope` is a module, or a block around the host.
    pub(super) fn is_in_reach(&self, scope: ScopeId) -> bool {
        !self.krate.scopes[scope].is_block || self.krate.outwards(self.host).any(|it| it == scope)
    }

    /// The scope of `function`, or the one around the function that it is declared in.
    pub(super) fn base_of(&self, function: ItemId) -> ScopeId {
        let scope = self.krate.items[function].scope;
        self.krate.outwards(scope).find(|&scope| self.is_in_reach(scope)).unwrap_or(scope)
    }

    /// The tokens of a helper, and those of its `impl`'s header and types.
    pub(super) fn source_of(&self, function: ItemId) -> Vec<Range<usize>> {
        let item = &self.krate.items[function];
        let owner = item.owner.map(|owner| &self.krate.items[owner]);
        let header = owner.and_then(|owner| Some(owner.tokens.start..owner.body?));
        let members = owner.into_iter().flat_map(|owner| &owner.members);
        let types = members.filter(|&&member| *self.kind(member) == ItemKind::Alias && self.exists(member));
        let types = types.map(|&ty| self.krate.items[ty].tokens.clone());
        [item.tokens.clone()].into_iter().chain(header).chain(types).collect()
    }

    /// Whether only blocks that declare none of its names lie between the host and the scope of `function`.
    fn reads_alike_beside(&self, function: ItemId) -> bool {
        let krate = &*self.krate;
        let base = self.base_of(function);
        let file = krate.file_of(function);
        let changes_nothing = |scope: ScopeId| {
            let scope = &krate.scopes[scope];
            let mut names = self.source_of(function).into_iter().flat_map(|range| file.names(range));
            // An import may be of a trait.
            let is_import = |&item: &ItemId| {
                matches!(self.kind(item), ItemKind::Import(_) | ItemKind::Glob(_) | ItemKind::Trait)
            };
            scope.is_block
                && !scope.is_opaque
                && !scope.items.iter().any(is_import)
                && !names.any(|name| scope.names.contains_key(name))
        };
        krate.outwards(self.host).any(|scope| scope == base)
            && krate.outwards(self.host).take_while(|&scope| scope != base).all(changes_nothing)
    }

    /// What a helper sees.
    pub fn of_helper(&self, helper: &Helper) -> Self {
        self.of(helper.item, helper.placement == Placement::Annex)
    }

    /// The source of this helper, with every token at `span`. The error says what stands in the way.
    pub fn adopt(&self, span: Span) -> Result<Adopted, String> {
        let krate = &*self.krate;
        let item = &krate.items[self.item];
        let file = krate.file_of(self.item);
        let neighbours = self.neighbours()?;
        let whole = |&item: &ItemId| {
            let item = &krate.items[item];
            item.attributes.first().map_or(item.tokens.start, |bracket| bracket - 1)..item.tokens.end
        };
        let neighbours: Vec<_> = neighbours.iter().map(whole).collect();
        let tokens = |range: Range<usize>| self.moved(file.text(range), span);
        let unreadable = || "its text could not be parsed".to_string();
        let Some(syn::Item::Fn(mut function)) = self.parse(tokens(item.tokens.clone())) else {
            return Err(unreadable());
        };
        let macros = self.expand_macros_of(&mut function);
        let ranges = [self.source_of(self.item), neighbours.clone()].concat();
        let is_called = |name: &str| mentions(&function, |word| word == name);
        let rules = macros.iter().map(|&it| (it, krate.code_of(it)));
        let code: Vec<_> = ranges.into_iter().map(|range| (self.item, range)).chain(rules).collect();
        for (of, range) in &code {
            let is_neighbour = *of == self.item && neighbours.contains(range);
            self.check_macros(*of, range.clone(), &|name| is_neighbour || is_called(name))?;
        }
        let annex = if self.is_in_annex { self.annex(code, span)? } else { TokenStream::new() };
        let header = item.owner.map(|_| self.impl_header(span).ok_or_else(unreadable));
        let neighbours = neighbours.into_iter().map(tokens).collect();
        Ok(Adopted { function, header: header.transpose()?, annex, neighbours })
    }

    /// The same for an operator, without its body, which is most often what stands in the way.
    pub fn adopt_operator_signature(&self, span: Span) -> Option<Adopted> {
        let item = &self.krate.items[self.item];
        let header = self.impl_header(span).filter(|header| header.trait_.is_some())?;
        let signature = item.tokens.start..item.body?;
        let text = format!("{} {{}}", self.krate.file_of(self.item).text(signature.clone()));
        let syn::Item::Fn(function) = self.parse(self.moved(&text, span))? else { return None };
        let mut ranges = self.source_of(self.item);
        ranges[0] = signature;
        let annex = if self.is_in_annex {
            self.annex(ranges.into_iter().map(|it| (self.item, it)).collect(), span).ok()?
        } else {
            TokenStream::new()
        };
        Some(Adopted { function, header: Some(header), annex, neighbours: TokenStream::new() })
    }

    /// The items to copy along with a helper that is declared in a function's body.
    fn neighbours(&self) -> Result<Vec<ItemId>, String> {
        let krate = &*self.krate;
        let base = self.base_of(self.item);
        let blocks = krate.outwards(krate.items[self.item].scope).take_while(|&scope| scope != base);
        let mut items: Vec<_> = blocks.flat_map(|scope| krate.scopes[scope].items.iter().copied()).collect();
        // The names of one `use` share its tokens.
        items.dedup_by_key(|item| krate.items[*item].tokens.start);
        let is_copied = |item: ItemId| {
            self.can_copy(item)
                || matches!(
                    self.kind(item),
                    ItemKind::Import(_) | ItemKind::Glob(_) | ItemKind::MacroDefinition
                )
        };
        match items.iter().find(|&&item| !is_copied(item)) {
            Some(&other) => Err(format!(
                "it is declared in a function, beside an item that cannot be copied ({})",
                krate.place_of(other, krate.items[other].tokens.start)
            )),
            None => Ok(items),
        }
    }

    /// Whether a copy of `item` does all that it does. That of a type, or of a static that may change, would be
    /// another.
    pub(super) fn can_copy(&self, item: ItemId) -> bool {
        let data = &self.krate.items[item];
        let file = self.krate.file_of(item);
        let has_state = |at: usize| match file.word(at) {
            "static" => !self.krate.is_table(file, at),
            word => ["thread_local", "lazy_static"].contains(&word),
        };
        matches!(data.kind, ItemKind::Function | ItemKind::Constant | ItemKind::Alias)
            && !data.tokens.clone().any(has_state)
            && !self.has_foreign_attribute(item)
    }

    /// The scope of a `macro_rules!` is the text after it, so a call means the same at the host only if the
    /// macro is declared once, and not after the host. Only the calls that pass `is_left` have not been expanded.
    pub(super) fn check_macros(
        &self,
        of: ItemId,
        range: Range<usize>,
        is_left: &dyn Fn(&str) -> bool,
    ) -> Result<(), String> {
        let krate = &*self.krate;
        let caller = &krate.items[self.caller];
        let is_inside = |&&definition: &&ItemId| {
            krate.enclosing(of).any(|item| {
                krate.items[item].inside == Some(krate.items[definition].scope)
                    && *self.kind(item) == ItemKind::Function
            })
        };
        for (name, _) in krate.file_of(of).macros(range).filter(|(name, _)| is_left(name)) {
            let definitions: Vec<_> =
                krate.macros.get(name).into_iter().flatten().filter(|it| !is_inside(it)).collect();
            let is_alike = match definitions[..] {
                [] => !PLACED_MACROS.contains(&name),
                [&only] if !self.is_in_annex => {
                    krate.items[only].file != caller.file
                        || krate.items[only].tokens.start < caller.tokens.start
                }
                _ => false,
            };
            if !is_alike {
                return Err(format!("`{name}!` may mean something else where its caller stands"));
            }
        }
        Ok(())
    }

    /// The visibility of this method, as it is written wherever its derivatives go.
    pub fn visibility(&self) -> syn::Visibility {
        if !self.is_inherent(self.item) {
            return syn::Visibility::Inherited;
        }
        let module = self.krate.items[self.item].visible_in.filter(|&module| module != self.krate.root());
        match module.map(|module| self.module_path(module)) {
            None => syn::parse_quote!(pub(crate)),
            Some(Some(path)) => {
                let path = path_of(&path, Span::call_site());
                syn::parse_quote!(pub(in #path))
            }
            Some(None) => syn::Visibility::Inherited,
        }
    }

    /// The type that this helper is a method of, as the host names it, unless it is generic.
    pub fn owner_path(&self) -> Option<syn::Path> {
        let ty = self.self_type().filter(|_| self.is_inherent(self.item))?;
        let is_plain = super::types::generics_of(&*self.declaration(ty)?)?.params.is_empty();
        Some(path_of(&self.path_to(ty, Namespace::Types).filter(|_| is_plain)?, Span::call_site()))
    }

    pub fn own_signature(&self) -> Option<syn::Signature> {
        if let syn::Item::Fn(function) = &*self.declaration(self.item)? {
            Some(function.sig.clone())
        } else {
            None
        }
    }

    /// The name of the companion that `helper` gets. `tag` stands for its options.
    pub fn companion_of(&self, helper: &Helper, tag: &str) -> Ident {
        let Helper { item, placement, differentiated, .. } = *helper;
        let name = &self.krate.items[item].name;
        format_ident!(
            "__{name}_{}_{differentiated:x}_{tag}_{placement}",
            item.into_raw().into_u32(),
            placement = format!("{placement:?}")
        )
    }

    /// A path by which rustc can be asked whether a call is of `function`. There is none for a copy.
    pub fn identity(&self, function: ItemId, span: Span) -> Option<syn::Path> {
        let krate = &*self.krate;
        let item = &krate.items[function];
        let is_own = item.scope == krate.module_of(self.host) && !self.is_in_annex;
        let own = is_own.then(|| vec!["self".into(), item.name.clone()]);
        let elsewhere = || self.path_to(function, Namespace::Values).filter(|path| path.len() > 1);
        let path = own.or_else(elsewhere)?;
        Some(path_of(&path, Span::call_site().located_at(span)))
    }

    /// Whether the name of this free function is that of a module or a type where it is declared or imported,
    /// so that its companion cannot have it.
    pub fn has_crowded_name(&self) -> bool {
        self.is_crowded(self.item)
    }

    fn is_crowded(&self, function: ItemId) -> bool {
        let krate = &*self.krate;
        let item = &krate.items[function];
        let has_type = |scope: ScopeId| {
            let is_type = |&other: &ItemId| {
                matches!(
                    self.kind(other),
                    ItemKind::Module
                        | ItemKind::Struct { .. }
                        | ItemKind::Enum
                        | ItemKind::Alias
                        | ItemKind::Trait
                ) && self.exists(other)
            };
            krate.scopes[scope].names.get(&item.name).is_some_and(|named| named.iter().any(is_type))
        };
        let brings_it = |&import: &ItemId| {
            has_type(krate.items[import].scope)
                && self.of(import, false).resolve(std::slice::from_ref(&item.name), Namespace::Values)
                    == Meaning::Item(function)
        };
        has_type(item.scope)
            || krate.imports.get(&item.name).is_some_and(|imports| imports.iter().any(brings_it))
    }

    /// The path of the companion of an annotated function, where `written` does not lead to it.
    pub fn hidden_companion(&self, function: ItemId, written: &syn::Path) -> Option<syn::Path> {
        let krate = &*self.krate;
        let item = &krate.items[function];
        let file = krate.file_of(function);
        if item.owner.is_some() || !self.is_annotated(function) {
            return None;
        }
        let attributes = self.attributes(function, |attribute| attribute.is_ours());
        let mut options = attributes.into_iter().flat_map(|attribute| attribute.arguments);
        let chosen = options.find(|&at| file.word(at) == "name" && file.word(at + 1) == "=");
        let name = match chosen.and_then(|at| file.name(at + 2)) {
            Some(chosen) => chosen.into(),
            None if self.is_crowded(function) => format!("__{}", item.name),
            None if matches!(self.meaning(written, Namespace::Types), Meaning::Item(_)) => item.name.clone(),
            None => return None,
        };
        let is_here = !self.is_in_annex
            && krate.outwards(self.scope()).any(|it| it == item.scope)
            && krate.module_of(self.scope()) == krate.module_of(item.scope);
        let module = if is_here { Vec::new() } else { self.visible_module_path(item.scope)? };
        Some(path_of(&[module, vec![name]].concat(), Span::call_site()))
    }
}

/// Whether a function gives only integers and their like, and can write to no float. Nothing can be proved of a
/// type parameter, which may also be a closure.
pub(super) fn only_reads(signature: &syn::Signature) -> bool {
    let may_write = |input: &FnArg| match input {
        FnArg::Receiver(receiver) => matches!(receiver.kind, syn::ReceiverKind::Reference(.., Some(_))),
        FnArg::Typed(typed) => {
            !is_floatless(&typed.ty)
                && mentions(&typed.ty, |name| ["mut", "impl", "dyn", "fn"].iter().any(|it| name == it))
        }
    };
    let is_discrete =
        |ty: &syn::Type| is_floatless(ty) && !mentions(ty, |name| name == "String" || name == "str");
    matches!(&signature.output, ReturnType::Type(_, result) if is_discrete(result))
        && signature.generics.type_params().next().is_none()
        && !signature.inputs.iter().any(may_write)
}
