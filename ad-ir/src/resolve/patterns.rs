//! Says of each bare name in a pattern whether it is a variable, where its capitals would mislead.
//!
//! rustc checks both spellings: `Name @ _` cannot be a constant, and `self::name` cannot be a variable.

use super::index::ItemKind;
use super::names::{Meaning, Namespace};
use super::sight::Sight;
use crate::names::is_variable;
use crate::syntax::visitors::visit_mut::{self, VisitMut};
use syn::{Pat, parse_quote, parse_quote_spanned};

struct Speller<'a>(&'a Sight);

impl VisitMut for Speller<'_> {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        // The shorthand always binds.
        if field.colon_token.is_some() {
            self.visit_pat_mut(&mut field.pat);
        }
    }

    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        visit_mut::visit_pat_mut(self, pattern);
        let Pat::Ident(bare @ syn::PatIdent { by_ref: None, mutability: None, subpat: None, .. }) = pattern
        else {
            return;
        };
        let name = bare.ident.clone();
        let meaning = self.0.meaning(&name.clone().into(), Namespace::Values);
        let is_constant = match meaning {
            Meaning::Item(item) => *self.0.kind(item) != ItemKind::Function,
            Meaning::Missing => name == "None",
            _ => return,
        };
        if is_constant && is_variable(&name) {
            let in_module: syn::Path = parse_quote_spanned!(name.span()=> self::#name);
            let is_in_module = self.0.meaning(&in_module, Namespace::Values) == meaning;
            let path = if is_in_module { in_module } else { name.into() };
            *pattern = Pat::Path(syn::ExprPath { attrs: Vec::new(), qself: None, path });
        } else if !is_constant && !is_variable(&name) {
            bare.subpat = Some((Default::default(), parse_quote!(_)));
        }
    }
}

impl Sight {
    pub fn spell_out_patterns(&self, body: &mut syn::Block) {
        Speller(self).visit_block_mut(body);
    }
}
