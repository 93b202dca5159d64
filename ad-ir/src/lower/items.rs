//! Items and `cfg` attributes inside the user's function.
//!
//! Generated code has other blocks than the user's, so every item goes to the top. Where that could
//! change what a name means, `renaming.rs` has given it another, or else it is refused.

use super::{Flow, Lowerer};
use crate::syntax::mentions;
use crate::syntax::visitors::visit::{self, Visit};
use proc_macro2::{Ident, TokenTree};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Item, Stmt, UseTree};

/// The names that an item brings into scope; `None` stands for a glob.
pub(super) fn names_of(item: &Item) -> Vec<Option<&Ident>> {
    fn imported<'a>(tree: &'a UseTree, parent: Option<&'a Ident>) -> Vec<Option<&'a Ident>> {
        match tree {
            UseTree::Path(path) => imported(&path.tree, Some(&path.ident)),
            UseTree::Name(name) => vec![if name.ident == "self" { parent } else { Some(&name.ident) }],
            UseTree::Rename(rename) => vec![Some(&rename.rename)],
            UseTree::Glob(_) => vec![None],
            UseTree::Group(group) => group.items.iter().flat_map(|tree| imported(tree, parent)).collect(),
        }
    }
    let name = match item {
        Item::Use(import) => return imported(&import.tree, None),
        Item::Const(item) => &item.ident,
        Item::Static(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Struct(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Type(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Mod(item) => &item.ident,
        Item::Macro(syn::ItemMacro { ident: Some(name), .. }) => name,
        _ => return Vec::new(),
    };
    vec![Some(name)]
}

fn declares(block: &syn::Block, item: &Item) -> bool {
    block.stmts.iter().any(|statement| matches!(statement, Stmt::Item(declared) if declared == item))
}

/// Whether `body` uses a name of `item` outside the blocks that declare it.
pub(super) fn is_named_elsewhere(item: &Item, body: &syn::Block) -> bool {
    struct Search<'a>(&'a Item, Vec<Option<&'a Ident>>, bool);
    impl Visit<'_> for Search<'_> {
        fn visit_block(&mut self, block: &syn::Block) {
            if !declares(block, self.0) {
                self.2 |= self.1.contains(&None);
                visit::visit_block(self, block);
            }
        }
        fn visit_path(&mut self, path: &syn::Path) {
            self.2 |= self.1.contains(&path.segments.first().map(|first| &first.ident));
            visit::visit_path(self, path);
        }
        fn visit_item(&mut self, item: &Item) {
            self.2 |= mentions(item, |name| self.1.contains(&Some(name)));
        }
        fn visit_macro(&mut self, call: &syn::Macro) {
            self.2 |= mentions(call, |name| self.1.contains(&Some(name)));
        }
    }
    let mut search = Search(item, names_of(item), false);
    search.visit_block(body);
    search.2
}

impl Lowerer<'_> {
    pub(super) fn hoist(&mut self, item: &Item) -> Flow<()> {
        if self.b.function.items.contains(item) {
            return Ok(());
        }
        let span = self.b.span;
        self.at(names_of(item).into_iter().flatten().next().map_or_else(|| item.span(), Ident::span));
        if let Item::Static(item) = item
            && (!matches!(item.mutability, syn::StaticMutability::None)
                || mentions(&item.ty, |name| name.to_string().starts_with(char::is_uppercase)))
        {
            return self
                .refuse("the derivative would get a copy of this `static`; move it out of the function");
        }
        if is_named_elsewhere(item, self.source.body) {
            return self.refuse(
                "in the derivative this would hide a name that is used outside its block; \
                 rename it, or move it to the top of the function",
            );
        }
        self.b.span = span;
        self.inference.declare(item);
        self.b.function.items.push(item.clone());
        Ok(())
    }

    /// Whether an item or a generic parameter of this function could capture a name in `code`.
    pub(super) fn may_capture(&self, code: &impl ToTokens) -> bool {
        struct Items<'a>(Vec<Option<&'a Ident>>);
        impl<'a> Visit<'a> for Items<'a> {
            fn visit_item(&mut self, item: &'a Item) {
                self.0.extend(names_of(item));
            }
        }
        let mut own = Items(self.source.signature.generics.iter().map(Some).collect());
        own.visit_block(self.source.body);
        own.0.contains(&None) || mentions(code, |name| own.0.contains(&Some(name)))
    }

    /// A macro is handed code before its `cfg` is decided.
    pub(super) fn refuse_conditional(&mut self, code: &impl ToTokens) -> Flow<()> {
        if !self.mentions_cfg || self.env.in_library {
            return Ok(());
        }
        let mut tokens = code.to_token_stream().into_iter();
        while let (Some(TokenTree::Punct(mark)), Some(TokenTree::Group(attribute))) =
            (tokens.next(), tokens.next())
        {
            if mark.as_char() == '#'
                && attribute.stream().into_iter().next().is_some_and(|name| name.to_string() == "cfg")
            {
                self.at(attribute.span());
                return self.refuse(
                    "`#[autodiff]` cannot tell whether this is compiled; write `if cfg!(..)` in its place",
                );
            }
        }
        Ok(())
    }
}
