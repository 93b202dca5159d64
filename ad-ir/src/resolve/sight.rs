//! The crate as one function sees it.

use super::index::{Attribute, Crate, ItemId, ItemKind, ScopeId};
use super::names::{Meaning, Namespace};
use crate::hash::HashMap;
use crate::syntax::{Conditions, configure, parse_any_edition};
use proc_macro2::{Span, TokenStream, TokenTree};
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone)]
pub struct Sight {
    pub(super) krate: Arc<Crate>,
    pub(super) conditions: Rc<Conditions>,
    /// The function, or the type under a derive.
    pub(super) item: ItemId,
    /// Where the code that is generated for it goes: the scope of the item with the attribute.
    pub(super) host: ScopeId,
    /// That item.
    pub(super) caller: ItemId,
    /// Its code stands in an annex of its module. See `annex.rs`.
    pub(super) is_in_annex: bool,
    pub(super) memory: Rc<Memory>,
}

/// What has been worked out in this expansion. It depends on `cfg`, and holds tokens.
#[derive(Default)]
pub(super) struct Memory {
    declarations: RefCell<HashMap<ItemId, Option<Rc<syn::Item>>>>,
    /// What each glob imports from.
    pub globs: RefCell<HashMap<ItemId, Meaning>>,
    /// Whether each function has a host.
    pub hosted: RefCell<HashMap<ItemId, bool>>,
    pub names: RefCell<HashMap<(ScopeId, String, Namespace), Meaning>>,
    /// See [`Sight::take_macro_proofs`].
    pub proofs: RefCell<std::collections::BTreeMap<String, TokenStream>>,
}

impl Sight {
    /// `None` if another macro may have moved the item, or put others beside it.
    pub fn new(krate: Arc<Crate>, item: ItemId, conditions: Rc<Conditions>) -> Option<Self> {
        let host = krate.items[item].scope;
        let sight =
            Self { krate, conditions, item, host, caller: item, is_in_annex: false, memory: Rc::default() };
        (!sight.is_in_foreign_block(item)).then_some(sight)
    }

    /// What `item` sees, for code that goes where this function's does.
    pub(super) fn of(&self, item: ItemId, is_in_annex: bool) -> Self {
        Self { item, is_in_annex, ..self.clone() }
    }

    /// The innermost scope that all of the function's body is in.
    pub(super) fn scope(&self) -> ScopeId {
        let item = &self.krate.items[self.item];
        item.inside.unwrap_or(item.scope)
    }

    /// The file that the crate was read from.
    pub fn root(&self) -> &std::path::Path {
        &self.krate.target.root
    }

    /// A number that no other item of the crate has.
    pub fn number(&self) -> u32 {
        self.item.into_raw().into_u32()
    }

    /// Whether generated items can be put beside the function's, for later attributes in its module to use.
    pub fn is_in_module(&self) -> bool {
        !self.krate.scopes[self.host].is_block
    }

    /// A number that the functions of one scope share.
    pub fn host_number(&self) -> u32 {
        self.host.into_raw().into_u32()
    }

    /// Whether any function of the crate has second derivatives.
    pub fn is_hessian_asked(&self) -> bool {
        self.krate.has_hessian
    }

    pub fn kind(&self, item: ItemId) -> &ItemKind {
        &self.krate.items[item].kind
    }

    /// The attributes of `item` that apply in this build, among those that pass `test`.
    pub(super) fn attributes(&self, item: ItemId, test: impl Fn(&Attribute) -> bool) -> Vec<Attribute> {
        let file = self.krate.file_of(item);
        let holds = |guard: &Range<usize>| self.conditions.holds(file.text(guard.clone()));
        let mut attributes = self.krate.attributes(item);
        attributes.retain(|attribute| test(attribute) && attribute.guards.iter().all(holds));
        attributes
    }

    /// Whether an attribute on `item` may be another crate's macro, or ours under another name.
    pub(super) fn has_foreign_attribute(&self, item: ItemId) -> bool {
        !self.attributes(item, |attribute| !attribute.is_inert() && !attribute.is_ours()).is_empty()
    }

    /// The same for the blocks around it. The items in a function's body are not its attributes' business.
    pub(super) fn is_in_foreign_block(&self, item: ItemId) -> bool {
        let mut blocks = self.krate.enclosing(item).skip(1);
        blocks.any(|block| *self.kind(block) != ItemKind::Function && self.has_foreign_attribute(block))
    }

    /// Whether `item` is compiled as it is written, with no derivatives.
    pub fn is_plain(&self, item: ItemId) -> bool {
        !self.is_annotated(item) && !self.has_foreign_attribute(item) && !self.is_in_foreign_block(item)
    }

    /// Whether its `cfg`s, and those around it, hold in this build.
    pub(super) fn exists(&self, item: ItemId) -> bool {
        let krate = &*self.krate;
        let holds = |item: ItemId| {
            let file = krate.file_of(item);
            let outer = self.attributes(item, |attribute| attribute.path == ["cfg"]);
            let outer = outer.into_iter().map(|attribute| (file, attribute.arguments.start));
            let module = krate.items[item].inside.filter(|_| krate.items[item].kind == ItemKind::Module);
            let inner = module.into_iter().flat_map(|scope| &krate.scopes[scope].inner_attributes);
            let inner = inner.map(|&(file, bracket)| (&krate.files[file], bracket + 2));
            let mut lists = outer.chain(inner.filter(|&(file, list)| file.word(list - 1) == "cfg"));
            lists.all(|(file, list)| self.conditions.holds(file.text(file.inside(list))))
        };
        // What this function stands in is being compiled.
        krate.enclosing(item).take_while(|&item| krate.enclosing(self.item).all(|own| own != item)).all(holds)
    }

    /// Whether an attribute of ours gives `function` its derivatives in this build.
    pub fn is_annotated(&self, function: ItemId) -> bool {
        let krate = &*self.krate;
        let blocks = krate.enclosing(function).skip(1);
        let blocks = blocks.take_while(|&block| krate.items[block].kind != ItemKind::Function);
        [function].into_iter().chain(blocks).any(|item| !self.attributes(item, Attribute::is_ours).is_empty())
    }

    /// The declaration of `item`, with an empty body, and a constant without its value.
    pub(super) fn declaration(&self, item: ItemId) -> Option<Rc<syn::Item>> {
        let parse = || {
            let data = &self.krate.items[item];
            let file = self.krate.file_of(item);
            let Range { start, end } = data.tokens;
            let (end, rest) = match data.kind {
                ItemKind::Function | ItemKind::Impl { .. } | ItemKind::Trait => {
                    (data.body.unwrap_or(end - 1), "{}")
                }
                ItemKind::Constant => (file.outermost(start..end).find(|&at| file.word(at) == "=")?, "= ();"),
                _ => (end, ""),
            };
            self.parse(format!("{}\n{rest}", file.text(start..end)).parse().ok()?).map(Rc::new)
        };
        if let Some(known) = self.memory.declarations.borrow().get(&item) {
            return known.clone();
        }
        let declaration = parse();
        self.memory.declarations.borrow_mut().insert(item, declaration.clone());
        declaration
    }

    /// An item as this build sees it.
    pub(super) fn parse(&self, tokens: TokenStream) -> Option<syn::Item> {
        let mut item = parse_any_edition(tokens).ok()?;
        configure(&mut item, &self.conditions);
        Some(item)
    }

    /// The `impl` that this function is in, with only its types, and with every token at `span`.
    pub fn impl_header(&self, span: Span) -> Option<syn::ItemImpl> {
        let file = self.krate.file_of(self.item);
        let source = self.source_of(self.item);
        let [_, header, types @ ..] = &source[..] else { return None };
        let types: String = types.iter().map(|range| file.text(range.clone())).collect();
        let text = format!(
            "{}
{{{types}}}",
            file.text(header.clone())
        );
        if let syn::Item::Impl(block) = self.parse(self.moved(&text, span))? { Some(block) } else { None }
    }

    /// The type of a struct's field, even if that is skipped. The struct's generic parameters stay in it.
    pub fn declared_field_type(&self, of: ItemId, member: &syn::Member) -> Option<syn::Type> {
        let declaration = self.declaration(of)?;
        let syn::Item::Struct(declared) = &*declaration else { return None };
        let (field, _) =
            declared.fields.iter().zip(declared.fields.members()).find(|(_, it)| it == member)?;
        Some(self.spell_out_in(of, &field.ty, true))
    }

    /// Whether `function` is a member of an `impl` or a trait.
    pub fn is_member(&self, function: ItemId) -> bool {
        self.krate.items[function].owner.is_some()
    }

    pub fn is_associated(&self) -> bool {
        self.is_member(self.item)
    }

    /// `item` as a message names it, with its place.
    pub fn describe(&self, item: ItemId) -> String {
        let data = &self.krate.items[item];
        let owner = match data.owner.map(|owner| self.kind(owner)) {
            Some(ItemKind::Impl { of_type, .. }) => of_type.last().map(|name| format!("{name}::")),
            _ => None,
        };
        format!(
            "`{}{}` ({})",
            owner.unwrap_or_default(),
            data.name,
            self.krate.place_of(item, data.tokens.start)
        )
    }

    pub fn describe_own(&self) -> String {
        self.describe(self.item)
    }

    /// The first line of this function on which its names go on as those of `code` do.
    pub fn line_of(&self, code: TokenStream) -> Option<usize> {
        let data = &self.krate.items[self.item];
        let file = self.krate.file_of(self.item);
        let mut wanted = Vec::new();
        push_names(code, &mut wanted);
        let starts = |&at: &usize| {
            file.name(at).is_some() && file.names(at..data.tokens.end).take(wanted.len()).eq(&wanted)
        };
        (data.body?..data.tokens.end).find(starts).filter(|_| !wanted.is_empty()).map(|at| file.line(at))
    }
}

fn push_names(code: TokenStream, names: &mut Vec<String>) {
    for token in code {
        match token {
            TokenTree::Ident(name) => names.push(name.to_string().trim_start_matches("r#").into()),
            TokenTree::Group(group) => push_names(group.stream(), names),
            _ => {}
        }
    }
}
