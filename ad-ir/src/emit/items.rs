//! Sums into several parts of one item of a shadow.

use super::{Emitter, code};
use crate::ir::{Mutability, Op, Place};
use proc_macro2::TokenStream;
use quote::quote_spanned;

impl Emitter<'_> {
    pub(super) fn add_to_item(&mut self, item: &Place, sums: &[&Op]) -> TokenStream {
        let name = self.fresh("item");
        let is_wide = self.function.vars[item.root].is_wide;
        let mut statements = TokenStream::new();
        for op in sums {
            self.at(op.span);
            let rest = &op.places[0].path[item.path.len()..];
            let part = self.shadow_steps(code!(self, &mut *#name), rest, Mutability::Unique, is_wide);
            let term = self.value(op.args[0]);
            let rt = self.rt();
            statements.extend(code!(self, #rt::add(#part, #term);));
        }
        let span = self.span();
        self.change_shadow(item, |shadow| quote_spanned!(span=> { let #name = #shadow; #statements }))
    }
}
