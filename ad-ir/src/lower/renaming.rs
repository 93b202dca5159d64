//! Gives an item in an inner block a name of its own, if its name means something else outside that block.
//!
//! A use of the name that was missed would silently mean the outer item. So an item keeps its name if a macro
//! in its block could hide such a use, and is then refused where it is hoisted.

use super::items::{is_named_elsewhere, names_of};
use crate::names::{DIVERGING_MACROS, OBSERVING_MACROS};
use crate::syntax::visitors::visit_mut::{self, VisitMut};
use crate::syntax::{last_name, mentions};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Expr, Item, Stmt, Token, UseTree};

pub(super) fn keep_items_apart(body: &mut syn::Block) {
    // A new name makes an item that uses it differ from its twin in another block, so this goes on.
    let mut count = 0;
    while has_inner_items(body) {
        let mut blocks = Blocks { whole: &body.clone(), count };
        visit_mut::visit_block_mut(&mut blocks, body);
        if std::mem::replace(&mut count, blocks.count) == blocks.count {
            break;
        }
    }
}

fn has_inner_items(body: &syn::Block) -> bool {
    const KEYWORDS: [&str; 8] = ["const", "static", "fn", "struct", "enum", "type", "use", "mod"];
    let others = body.stmts.iter().filter(|statement| !matches!(statement, Stmt::Item(_)));
    mentions(&quote!(#(#others)*), |word| KEYWORDS.iter().any(|keyword| word == keyword))
}

/// Renames the items of each block, innermost first.
struct Blocks<'a> {
    whole: &'a syn::Block,
    /// How many new names there are.
    count: usize,
}

impl VisitMut for Blocks<'_> {
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        let items =
            block.stmts.iter().filter_map(|it| if let Stmt::Item(item) = it { Some(item) } else { None });
        let clashing =
            items.filter(|item| !matches!(item, Item::Macro(_)) && is_named_elsewhere(item, self.whole));
        let names: Vec<Ident> = clashing.flat_map(names_of).flatten().cloned().collect();
        visit_mut::visit_block_mut(self, block);

        for old in names.iter().filter(|name| *name != "_") {
            let new = format_ident!("{}__{}", old.unraw(), self.count);
            let mut renaming = Renaming { old, new, is_certain: true };
            let mut renamed = block.clone();
            for statement in &mut renamed.stmts {
                if let Stmt::Item(item) = statement {
                    renaming.declaration(item);
                }
            }
            visit_mut::visit_block_mut(&mut renaming, &mut renamed);
            if renaming.is_certain {
                *block = renamed;
                self.count += 1;
            }
        }
    }
}

struct Renaming<'a> {
    old: &'a Ident,
    new: Ident,
    /// No use of the name can have been missed.
    is_certain: bool,
}

impl Renaming<'_> {
    fn rename(&self, name: &mut Ident) {
        if name == self.old {
            *name = Ident::new(&self.new.to_string(), name.span());
        }
    }

    fn declaration(&self, item: &mut Item) {
        match item {
            Item::Use(import) => self.import(&mut import.tree),
            Item::Const(syn::ItemConst { ident, .. })
            | Item::Static(syn::ItemStatic { ident, .. })
            | Item::Fn(syn::ItemFn { sig: syn::Signature { ident, .. }, .. })
            | Item::Struct(syn::ItemStruct { ident, .. })
            | Item::Enum(syn::ItemEnum { ident, .. })
            | Item::Type(syn::ItemType { ident, .. })
            | Item::Trait(syn::ItemTrait { ident, .. })
            | Item::Mod(syn::ItemMod { ident, .. }) => self.rename(ident),
            _ => {}
        }
    }

    fn import(&self, tree: &mut UseTree) {
        match tree {
            UseTree::Path(path) => self.import(&mut path.tree),
            UseTree::Group(group) => group.items.iter_mut().for_each(|tree| self.import(tree)),
            UseTree::Rename(import) => self.rename(&mut import.rename),
            UseTree::Name(syn::UseName { ident }) if ident == self.old => {
                let new = &self.new;
                *tree = syn::parse_quote!(#ident as #new);
            }
            UseTree::Name(_) | UseTree::Glob(_) => {}
        }
    }

    /// Whether the name is in `tokens`, where a format string may have it too.
    fn is_in(&self, tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Ident(name) => name == *self.old,
            TokenTree::Group(group) => self.is_in(group.stream()),
            TokenTree::Literal(text) => {
                let text = text.to_string();
                [format!("{{{}", self.old), format!("{}$", self.old)].iter().any(|it| text.contains(it))
            }
            TokenTree::Punct(_) => false,
        })
    }
}

impl VisitMut for Renaming<'_> {
    /// An item that still declares the name, or that imports by way of it, has uses that are not told apart.
    fn visit_item_mut(&mut self, item: &mut Item) {
        let declares = names_of(item).iter().any(|name| name.is_none_or(|name| name == self.old));
        let imports_from_it = matches!(item, Item::Use(import)
            if matches!(&import.tree, UseTree::Path(path) if path.ident == *self.old));
        self.is_certain &= !declares && !imports_from_it;
        if !matches!(item, Item::Mod(_)) {
            visit_mut::visit_item_mut(self, item);
        }
    }

    fn visit_attribute_mut(&mut self, attribute: &mut syn::Attribute) {
        self.is_certain &= !self.is_in(attribute.meta.to_token_stream());
    }

    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        if let (None, Some(first)) = (path.leading_colon, path.segments.first_mut()) {
            self.rename(&mut first.ident);
        }
        visit_mut::visit_path_mut(self, path);
    }

    fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
        self.rename(&mut binding.ident);
        visit_mut::visit_pat_ident_mut(self, binding);
    }

    // A shorthand would lose the field's name.
    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        field.colon_token.get_or_insert_default();
        visit_mut::visit_field_pat_mut(self, field);
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        field.colon_token.get_or_insert_default();
        visit_mut::visit_field_value_mut(self, field);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let name = last_name(&call.path);
        self.is_certain &=
            [&OBSERVING_MACROS[..], &DIVERGING_MACROS, &["vec", "dbg"]].concat().contains(&&*name);
        if !self.is_in(call.tokens.clone()) {
            return;
        }
        let tokens = &call.tokens;
        if let Ok(Expr::Repeat(mut repeat)) = syn::parse2(quote!([#tokens])) {
            self.visit_expr_repeat_mut(&mut repeat);
            let syn::ExprRepeat { expr, len, .. } = repeat;
            call.tokens = quote!(#expr; #len);
        } else if let Ok(mut arguments) =
            call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        {
            arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            call.tokens = arguments.into_token_stream();
        }
        self.is_certain &= !self.is_in(call.tokens.clone());
    }
}
