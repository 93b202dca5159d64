//! What a pack reads from memory and writes to it.

use super::*;
use crate::analysis::packs::{Address, Way, kind_of};
use Mutability::{Shared, Unique};

impl Emitter<'_> {
    pub(super) fn bracket_memory(&mut self, pack: &Pack, op: &Op, brackets: &mut Brackets) {
        let (plan, live, rt) = (&pack.plan, &pack.live, self.rt.clone());
        let outer: BTreeSet<_> =
            plan.private.values().filter(|var| !plan.declared.contains_key(var)).collect();
        for &primal in outer {
            let whole = self.place(&self.function.place(primal), Shared);
            let (len, zero) = (code!(self, #rt::len(&#whole)), code!(self, #live.splat(0.0)));
            brackets.before.extend(self.privatise(pack, primal, zero, len));
        }
        for (cache, name) in plan.spreads.iter().zip(&pack.spreads) {
            let (start, step, span) = (
                self.polynomial(&cache.start, Some(plan)),
                cache.step.as_constant().unwrap_or(1) as usize,
                self.span,
            );
            let (counter, limit) = (self.name(op.regions[0].params[0]), self.value(op.args[0]));
            let [settle, finish] = [step, 1].map(|count| {
                self.change_shadow(
                    &cache.sequence,
                    |shadow| quote_spanned!(span=> #name = #live.settle::<#count>(#shadow, #start, #name)),
                )
            });
            brackets.before.extend(code!(self, let mut #name = #live.no_spread();));
            brackets.closing.extend(settle);
            brackets.after.extend(
                code!(self, let #counter = #rt::Ramp::flat(usize::next_multiple_of(#limit, #WIDTH)); #finish),
            );
        }
        for (cache, name) in plan.rows.iter().zip(&pack.rows) {
            let sequence = self.place(&cache.sequence, Shared);
            let [start, step] = [&cache.start, &cache.step].map(|index| self.polynomial(index, Some(plan)));
            brackets.before.extend(code!(self, let mut #name = #rt::Columns::new();));
            brackets
                .opening
                .extend(code!(self, let mut #name = #live.rows(&mut #name, &#sequence[..], #start, #step);));
        }
        for (table, name) in plan.tables.iter().zip(&pack.tables) {
            let (sequence, start) =
                (self.place(&table.sequence, Shared), self.polynomial(&table.start, None));
            let (counter, limit) = (self.name(op.regions[0].params[0]), self.value(op.args[0]));
            brackets.before.extend(code!(self,
                let ::core::option::Option::Some(mut #name) = #rt::Table::of(&#sequence[..], #start, #limit) else { return };
            ));
            brackets.opening.extend(code!(self, let mut #name = #name.rows(#live, #counter.first);));
        }
        for (cache, name) in plan.partials.iter().zip(&pack.partials) {
            let (start, [index, total]) =
                (self.polynomial(&cache.start, None), ["index", "total"].map(|stem| self.fresh(stem)));
            let span = self.span;
            let add = self.change_shadow(
                &cache.sequence,
                |shadow| quote_spanned!(span=> #rt::add(#rt::at_mut(#shadow, #index), #total)),
            );
            brackets.before.extend(code!(self, let mut #name = #rt::Columns::new();));
            brackets.opening.extend(code!(self, let mut #name = #name.partials(#start);));
            brackets.after.extend(code!(self, for (#index, #total) in #name.totals(tape, #start) { #add }));
        }
        for ((place, indices), name) in plan.registers.iter().zip(&pack.registers) {
            let mut bind = TokenStream::new();
            for (value, index) in place
                .values()
                .zip(indices)
                .filter(|(value, _)| !self.constants.contains_key(value))
                .collect::<Vec<_>>()
            {
                let (value, index) = (self.name(value), self.polynomial(index, None));
                bind.extend(code!(self, let #value = #index;));
            }
            let span = self.span;
            let add = self.change_shadow(place, |shadow| quote_spanned!(span=> #rt::add(#shadow, #name)));
            brackets.before.extend(code!(self, let mut #name = #live.splat(0.0);));
            // If no lane got there, the place may not exist.
            brackets.after.extend(code!(self, let #name = #name.sum(); if #name != 0.0 { #bind #add }));
        }
    }

    /// Gives each lane its own `primal`, filled with `item`, and its own shadows of it, under their names.
    fn privatise(&mut self, pack: &Pack, primal: Var, item: TokenStream, len: TokenStream) -> TokenStream {
        let (live, rt, length) = (&pack.live, self.rt.clone(), self.fresh("len"));
        let mut tokens = code!(self, let #length = #len;);
        for (&var, _) in pack.plan.private.iter().filter(|&(_, &of)| of == primal) {
            let (name, item) = (
                self.var_name(var),
                if var == primal { item.clone() } else { code!(self, #live.splat(0.0)) },
            );
            tokens
                .extend(code!(self, let mut #name = #rt::slots(#item, #length); let #name = &mut #name[..];));
        }
        tokens
    }

    pub(super) fn pack_access(&mut self, pack: &Pack, op: &Op, way: &Way) -> TokenStream {
        let (live, rt, span) = (&pack.live, self.rt.clone(), self.span);
        let (place, result) = (&op.places[0], op.results.first().map(|&result| self.name(result)));
        if let Way::LiveLanes = way {
            return self.by_lane(pack, op, false);
        }
        if let Way::Private = way {
            return self.private_access(pack, op);
        }
        let term = self.written_value(pack, op);
        match way {
            Way::Run(address) => self.run_access(pack, op, address, term),
            Way::Integers(address) => {
                let (sequence, at) = (self.place(&address.sequence, Shared), self.value(address.index));
                code!(self, let #result = #live.integers(&#sequence[..], #at.first);)
            }
            Way::Gather(address) => {
                let form = pack.plan.form(address.index).unwrap_or(Form::Ramp);
                let (sequence, at) =
                    (self.place(&address.sequence, Shared), self.position(pack, address, form));
                let gather = Ident::new(if form == Form::Ramp { "stride" } else { "gather" }, span);
                code!(self, let #result = #live.#gather(&#sequence[..], #at);)
            }
            Way::Row(address, at) => {
                let (sequence, rows) = (self.place(&address.sequence, Shared), &pack.rows[*at]);
                let at = self.position(pack, address, Form::Ramp);
                code!(self, let #result = #live.column(&mut #rows, &#sequence[..], #at);)
            }
            Way::Width(table) => {
                let (table, result) = (&pack.tables[*table], result.into_iter());
                code!(self, #(let #result = #table.width();)*)
            }
            Way::Column { table, column } => {
                let (table, column) = (&pack.tables[*table], self.value(*column));
                code!(self, let #result = #table.column(#live, #column);)
            }
            Way::Spread { at, offset } => {
                let (spread, step) =
                    (&pack.spreads[*at], pack.plan.spreads[*at].step.as_constant().unwrap_or(1) as usize);
                code!(self, #live.spread::<#step, #offset>(&mut #spread, #term);)
            }
            Way::Register(at) => {
                let partial = &pack.registers[*at];
                code!(self, #partial = #live.add_to(#partial, #term);)
            }
            Way::Partial(Address { sequence, window, index }, at) => {
                let (partials, index, total) = (&pack.partials[*at], self.value(*index), self.fresh("total"));
                let start = window.map(|(start, _)| self.value(start)).into_iter();
                let index = code!(self, #(#start +)* #index);
                self.change_shadow(sequence, |shadow| quote_spanned!(span=>
                    if let ::core::option::Option::Some(#total) = #live.add_partial(&mut #partials, #index, #term) {
                        #rt::add(#rt::at_mut(#shadow, #index), #total)
                    }
                ))
            }
            _ => self
                .change_shadow(place, |shadow| quote_spanned!(span=> #rt::add(#shadow, #live.total(#term)))),
        }
    }

    fn written_value(&mut self, pack: &Pack, op: &Op) -> TokenStream {
        let live = &pack.live;
        match (&op.kind, op.args.first()) {
            (OpKind::Accumulate, Some(&term)) => self.term(pack, term),
            (_, Some(&value)) => self.in_form(pack, value, Form::Floats),
            (_, None) => code!(self, #live.splat(0.0)),
        }
    }

    fn position(&mut self, pack: &Pack, &Address { window, index, .. }: &Address, form: Form) -> TokenStream {
        let Some((start, len)) = window else { return self.in_form(pack, index, form) };
        let (start, len, index) = (self.value(start), self.value(len), self.value(index));
        code!(self, #start.within(#len, #index))
    }

    fn run_access(&mut self, pack: &Pack, op: &Op, address: &Address, value: TokenStream) -> TokenStream {
        let (live, span, sequence) = (&pack.live, self.span, &address.sequence);
        let (at, result) =
            (self.position(pack, address, Form::Ramp), op.results.first().map(|&result| self.name(result)));
        let is_shadow = self.function.vars[sequence.root].shadow;
        let (read, write) = match (kind_of(op), is_shadow) {
            (OpKind::Load(_), false) => {
                let sequence = self.place(sequence, Shared);
                return code!(self, let #result = #live.load(&#sequence[..], #at.first););
            }
            (_, false) => {
                let sequence = self.place(sequence, Unique);
                return code!(self, #live.store(&mut #sequence[..], #at.first, #value););
            }
            (OpKind::Accumulate, _) => {
                return self.change_shadow(
                    sequence,
                    |shadow| quote_spanned!(span=> #live.accumulate(#shadow, #at.first, #value)),
                );
            }
            (kind, _) => (result.is_some(), !matches!(kind, OpKind::Load(_))),
        };
        let read = read.then(|| {
            let shadow = self.shadow(sequence);
            code!(self, let #result = #live.read(#shadow, #at.first);)
        });
        let write = write.then(|| {
            self.change_shadow(
                sequence,
                |shadow| quote_spanned!(span=> #live.write(#shadow, #at.first, #value)),
            )
        });
        code!(self, #read #write)
    }

    fn private_access(&mut self, pack: &Pack, op: &Op) -> TokenStream {
        let (live, place) = (&pack.live, &op.places[0]);
        let result = op.results.first().map(|&result| self.name(result));
        let index = match (&op.kind, place.path.last()) {
            (OpKind::Declare, _) if let Some(&(item, len)) = pack.plan.declared.get(&place.root) => {
                let (item, len) = (self.in_form(pack, item, Form::Floats), self.value(len));
                return self.privatise(pack, place.root, item, len);
            }
            (OpKind::Query(query), _) => {
                let place = self.place(place, Shared);
                return match query {
                    Query::Len => code!(self, let #result = #place.len();),
                    _ => code!(self, let _ = &#place;),
                };
            }
            (_, Some(&Step::Index(index, _))) => index,
            _ => return TokenStream::new(),
        };
        let slots = match self.function.vars[place.root].storage {
            Storage::Tape => {
                let stack = self.stack(pack);
                code!(self, #stack.slots)
            }
            _ => self.parent(place, Unique),
        };
        let value = self.written_value(pack, op);
        let is_uniform = pack.plan.form(index).is_none();
        let at = if is_uniform { self.value(index) } else { self.in_form(pack, index, Form::Each) };
        let old = if is_uniform {
            code!(self, #live.unslot(#slots[#at]))
        } else {
            code!(self, #live.pick(&#slots[..], #at))
        };
        let read = result.map(|result| code!(self, let #result = #old;));
        let new = match op.kind {
            OpKind::Load(_) => return code!(self, #read),
            OpKind::Accumulate => code!(self, #old.plus(#value)),
            _ => value,
        };
        let stored = self.fresh("stored");
        // A lane that is past the loop's end has nothing that anything reads.
        let write = match (is_uniform, pack.divergence.get()) {
            (true, 0) => code!(self, #slots[#at] = #stored.slot();),
            (true, _) => code!(self, #slots[#at] = #live.blend(#stored, #old).slot();),
            (false, _) => code!(self, #live.put(&mut #slots[..], #at, #stored);),
        };
        code!(self, #read let #stored = #new; #write)
    }
}
