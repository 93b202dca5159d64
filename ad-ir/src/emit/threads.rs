//! Prints a loop over parts as a closure that rayon's threads call, and a loop that adds up what they give.

use super::{Emitter, code};
use crate::ir::{Branches, Const, Fork, Mutability, Op};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

impl Emitter<'_> {
    pub(super) fn fork(&mut self, op: &Op, Fork { tapes, summed, windows }: &Fork) -> TokenStream {
        let body = &op.regions[0];
        let rt = self.rt();
        let span = self.span();
        let part = self.name(body.params[0]);
        let parts = self.value(op.args[0]);
        let mut items = code!(self, 0..#parts);
        let mut pattern = quote!(#part);
        let mut opening = TokenStream::new();
        let mut merging = TokenStream::new();
        let mut given = Vec::new();
        let summed = summed.iter().map(|&var| (var, None));
        for (var, window) in summed.chain(windows.iter().map(|&(var, window)| (var, Some(window)))) {
            let whole = self.function.place(var);
            let name = self.var_name(var);
            let own = self.fresh("own");
            let window = window.map(|window| window.map(|value| self.value(value)));
            if let Some([start, len]) = &window
                && !self.function.vars[var].shadow
            {
                let sequence = self.place(&whole, Mutability::Unique);
                items =
                    code!(self, ::core::iter::Iterator::zip(#items, #sequence[#start..].chunks_mut(#len)));
                pattern = code!(self, (#pattern, mut #name));
                continue;
            }
            let shadow = self.shadow(&whole);
            let first = window.as_ref().map(|[start, len]| code!(self, #start + #part * #len));
            let made = match &window {
                Some([_, len]) => code!(self, #rt::copied(#rt::window(#shadow, #first, #len))),
                None => code!(self, #rt::threads::blank(#shadow)),
            };
            opening.extend(if self.is_lent(&whole) {
                code!(self, let mut #own = #made; let mut #name = #name.is_some().then_some(&mut #own);)
            } else {
                code!(self, let mut #name = #made;)
            });
            merging.extend(self.change_shadow(&whole, |shadow| match &first {
                Some(first) => quote_spanned!(span=> #rt::threads::put_back(#shadow, #first, #own)),
                None => quote_spanned!(span=> #rt::add(#shadow, #own)),
            }));
            given.push((if self.is_lent(&whole) { own.clone() } else { name }, own));
        }

        let pairs = body.params.iter().zip(&op.results).skip(1);
        let (carried, sums): (Vec<_>, Vec<_>) =
            pairs.map(|(&param, &result)| (self.name(param), self.name(result))).unzip();
        let empty_sum = |&param| self.constant(&Const::EmptySum, self.function.ty(param));
        let empty: Vec<_> = body.params[1..].iter().map(empty_sum).collect();
        let statements = self.inside(self.nesting.in_loop(), |this| this.statements(body));
        let next = self.values(&body.yields[1..]);
        self.at(op.span);
        let inits = self.values(op.inits());
        let (given, owns): (Vec<_>, Vec<_>) = given.into_iter().unzip();
        let how = match tapes {
            Branches::Scratch => code!(self, scratch),
            Branches::Left => code!(self, left),
            Branches::Resumed => code!(self, resumed),
        };
        let results = self.fresh("parts");
        let one_part = code!(self, |tape, #pattern| lanes.outside().run(#[inline(always)] || {
            #opening
            #(let #carried = #empty;)*
            #statements
            (#part, #(#next,)* #(#given,)*)
        }));
        let trips = self.usage().is_used(op.results[0]).then(|| self.name(op.results[0]));
        let count = trips.map(|trips| code!(self, let #trips = #parts;));
        code!(self,
            #count
            let #results = #rt::threads::#how(tape, #items, #one_part);
            #(let mut #sums = #inits;)*
            for (#part, #(#carried,)* #(#owns,)*) in #results {
                #(#sums = #sums + #carried;)*
                #merging
            }
        )
    }
}
