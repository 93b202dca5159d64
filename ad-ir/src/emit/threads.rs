//! Prints a loop over parts as a closure that rayon's threads call, and a loop that adds up what they give.

use super::*;

impl Emitter<'_> {
    pub(super) fn fork(&mut self, op: &Op, Fork { tapes, summed, windows }: &Fork) -> TokenStream {
        let (body, rt, span) = (&op.regions[0], self.rt.clone(), self.span);
        let (part, parts) = (self.name(body.params[0]), self.value(op.args[0]));
        let (mut items, mut pattern) = (code!(self, 0..#parts), quote!(#part));
        let (mut opening, mut merging, mut given) = (TokenStream::new(), TokenStream::new(), Vec::new());
        for (var, window) in summed
            .iter()
            .map(|&var| (var, None))
            .chain(windows.iter().map(|&(var, window)| (var, Some(window))))
        {
            let (whole, name, own) = (self.function.place(var), self.var_name(var), self.fresh("own"));
            let window = window.map(|window| window.map(|value| self.value(value)));
            if let (Some([start, len]), false) = (&window, self.function.vars[var].shadow) {
                let sequence = self.place(&whole, Mutability::Unique);
                items =
                    code!(self, ::core::iter::Iterator::zip(#items, #sequence[#start..].chunks_mut(#len)));
                pattern = code!(self, (#pattern, mut #name));
                continue;
            }
            let (shadow, first) =
                (self.shadow(&whole), window.as_ref().map(|[start, len]| code!(self, #start + #part * #len)));
            let made = match &window {
                Some([_, len]) => code!(self, #rt::copied(#rt::window(#shadow, #first, #len))),
                None => code!(self, #rt::threads::blank(#shadow)),
            };
            opening.extend(match self.is_lent(&whole) {
                true => {
                    code!(self, let mut #own = #made; let mut #name = #name.is_some().then_some(&mut #own);)
                }
                false => code!(self, let mut #name = #made;),
            });
            merging.extend(self.change_shadow(&whole, |shadow| match &first {
                Some(first) => quote_spanned!(span=> #rt::threads::put_back(#shadow, #first, #own)),
                None => quote_spanned!(span=> #rt::add(#shadow, #own)),
            }));
            given.push((if self.is_lent(&whole) { own.clone() } else { name }, own));
        }
        let (carried, sums): (Vec<_>, Vec<_>) = body
            .params
            .iter()
            .zip(&op.results)
            .skip(1)
            .map(|(&param, &result)| (self.name(param), self.name(result)))
            .unzip();
        let empty: Vec<_> = body.params[1..]
            .iter()
            .map(|&param| self.constant(&Const::EmptySum, self.function.ty(param)))
            .collect();
        let (mut shared, mut owned) = (HashSet::new(), HashSet::new());
        owned.extend(summed.iter().chain(windows.iter().map(|(var, _)| var)));
        body.walk(&mut |op| {
            let roots = if matches!(op.kind, OpKind::Declare) { &mut owned } else { &mut shared };
            roots.extend(op.places.iter().map(|place| place.root));
        });
        let frozen = shared.difference(&owned).copied().filter(|&var| self.function.vars[var].shadow);
        let outer = std::mem::replace(&mut self.frozen, frozen.collect());
        self.loops += 1;
        let (statements, next) = (self.statements(body), self.values(&body.yields[1..]));
        (self.loops, self.frozen) = (self.loops - 1, outer);
        self.at(op.span);
        let (inits, (given, owns)): (_, (Vec<_>, Vec<_>)) =
            (self.values(op.inits()), given.into_iter().unzip());
        let (how, results) = (Ident::new(&format!("{tapes:?}").to_lowercase(), span), self.fresh("parts"));
        code!(self,
            let #results = #rt::threads::#how(tape, #items, |tape, #pattern| lanes.outside().run(#[inline(always)] || {
                #opening
                #(let #carried = #empty;)*
                #statements
                (#part, #(#next,)* #(#given,)*)
            }));
            #(let mut #sums = #inits;)*
            for (#part, #(#carried,)* #(#owns,)*) in #results {
                #(#sums = #sums + #carried;)*
                #merging
            }
        )
    }
}
