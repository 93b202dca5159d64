//! Prints a stretch of derivative arithmetic without its guards, and again with them for when that gives a
//! NaN.

use super::{Emitter, code};
use crate::ir::Op;
use crate::schedule::{Group, Stretch, Unguarded, by_item, is_guarded};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use std::collections::BTreeMap;

impl Emitter<'_> {
    pub(super) fn stretch(&mut self, stretch: &Stretch) -> TokenStream {
        match &stretch.unguarded {
            Some(groups) => TokenStream::from_iter([
                self.each(groups.before.iter().copied()),
                self.unguarded(groups),
                self.sums(&groups.after),
            ]),
            None => self.each(stretch.ops),
        }
    }

    fn sums(&mut self, ops: &[&Op]) -> TokenStream {
        let groups = by_item(self.function, self.usage(), ops);
        let print = |Group { item, ops }| match item {
            Some(item) => self.add_to_item(&item, &ops),
            None => self.each(ops),
        };
        groups.into_iter().map(print).collect()
    }

    fn unguarded(&mut self, groups: &Unguarded) -> TokenStream {
        let mut quick = TokenStream::new();
        let mut guarded = TokenStream::new();
        for &op in &groups.arithmetic {
            self.at(op.span);
            let statement = self.op(op);
            quick.extend(if groups.skips(op) {
                let derivative = self.value(op.args[0]);
                self.statement(op, derivative)
            } else if is_guarded(op) {
                let args = self.values(&op.args);
                let lanes = self.enabled_lanes();
                let rt = self.rt();
                self.statement(op, code!(self, #rt::Slope::times_in(#(#args),*, #lanes)))
            } else {
                statement.clone()
            });
            guarded.extend(statement);
        }
        let names = self.names_of(&groups.results);
        let rt = self.rt();
        let lanes = self.enabled_lanes();
        // A sum has a NaN if a term has. If it has one otherwise, the guards change nothing.
        let mut terms = BTreeMap::<_, Vec<_>>::new();
        for &result in &groups.tested {
            let name = self.name(result);
            terms.entry(self.function.types.class(self.function.ty(result))).or_default().push(name);
        }
        let plus = |a, b| code!(self, #rt::Slope::plus_in(#a, #b, #lanes));
        let sums = terms.values().map(|terms| sum_by_halves(terms, &plus));
        let test = if groups.has_to_be_finite { code!(self, has_unbounded) } else { code!(self, has_nan) };
        code!(self, let (#(#names,)*) = 'derivatives: {
            #[cfg(not(debug_assertions))]
            {
                #quick
                if !(#(#rt::#test(#sums))|*) {
                    break 'derivatives (#(#names,)*);
                }
                ::core::hint::cold_path();
            }
            #guarded
            (#(#names,)*)
        };)
    }
}

/// No term waits for all the others, as it would in a chain.
fn sum_by_halves(terms: &[Ident], plus: &impl Fn(TokenStream, TokenStream) -> TokenStream) -> TokenStream {
    if let [term] = terms {
        return quote!(#term);
    }
    let (first, second) = terms.split_at(terms.len() / 2);
    plus(sum_by_halves(first, plus), sum_by_halves(second, plus))
}
