//! What a pack reads from memory and writes to it.

use super::{Brackets, PackPrinter};
use crate::Derivative;
use crate::analysis::Polynomial;
use crate::emit::code;
use crate::ir::{Mutability, Op, OpKind, Place, Query, Step, Storage, Value, Var};
use crate::schedule::packs::{Address, Arithmetic, Sliced, Strip, Table, WIDTH, Way, Whole};
use crate::schedule::{LaneForm, kind_of};
use Mutability::{Shared, Unique};
use proc_macro2::{Ident, TokenStream};
use quote::quote_spanned;
use std::collections::BTreeSet;

impl PackPrinter<'_, '_> {
    pub(super) fn bracket_memory(&mut self, op: &Op, brackets: &mut Brackets) {
        let Self { plan, vars, .. } = *self;
        let live = &vars.live;
        let rt = self.scalar.rt();
        let outer = plan.private.values().filter(|var| !plan.declared.contains_key(var));
        for &primal in BTreeSet::from_iter(outer) {
            let whole = self.scalar.place(&self.scalar.function.place(primal), Shared);
            let len = code!(self, #rt::len(&#whole));
            brackets.before.extend(self.privatise(primal, code!(self, #live.constant(0.0)), len));
        }
        for Whole { shadow, primal } in &plan.wholes {
            let Some(primal) = primal else { continue };
            let primal = self.scalar.place(primal, Shared);
            let span = self.span();
            let lengthen = |shadow| quote_spanned!(span=> #live.lengthen(#shadow, #rt::len(&#primal)));
            brackets.before.extend(self.scalar.change_shadow(shadow, lengthen));
        }
        for (slices, name) in plan.slices.iter().zip(&vars.slices) {
            self.bracket_slices(op, slices, name, brackets);
        }
        for (at, (spread, name)) in plan.spreads.iter().zip(&vars.spreads).enumerate() {
            self.bracket_spread(op, spread, plan.sliced_spreads.get(&at).copied(), name, brackets);
        }
        for (rows, name) in plan.rows.iter().zip(&vars.rows) {
            self.bracket_rows(rows, name, brackets);
        }
        for (table, name) in plan.tables.iter().zip(&vars.tables) {
            self.bracket_table(op, table, name, brackets);
        }
        for (partials, name) in plan.partials.iter().zip(&vars.partials) {
            self.bracket_partials(partials, name, brackets);
        }
        for ((place, indices), name) in plan.registers.iter().zip(&vars.registers) {
            self.bracket_register(place, indices, name, brackets);
        }
    }

    fn in_first_lane(&mut self, index: &Polynomial) -> TokenStream {
        self.scalar.polynomial_in_first_lane(index, |factor| self.plan.forms.varies(factor))
    }

    fn bracket_spread(
        &mut self,
        op: &Op,
        spread: &Strip,
        sliced: Option<Sliced>,
        name: &Ident,
        brackets: &mut Brackets,
    ) {
        let live = &self.vars.live;
        let rt = self.scalar.rt();
        let span = self.span();
        let start = self.in_first_lane(&spread.start);
        let counter = &self.vars.counter;
        let limit = self.scalar.value(op.args[0]);
        let step = step_of(spread);
        let [settle, finish] = [step, 1].map(|count| {
            if let Some(sliced) = sliced {
                let settle =
                    code!(self, #name = #live.settle_in::<#count>(it, #step * #counter.first, #name););
                return self.with_cells(sliced, settle);
            }
            let is_whole = self.plan.is_whole(&spread.sequence);
            let settle =
                |shadow| quote_spanned!(span=> #name = #live.settle::<#count, #is_whole>(#shadow, #start, #name));
            self.scalar.change_shadow(&spread.sequence, settle)
        });
        brackets.before.extend(code!(self, let mut #name = #live.no_spread();));
        brackets.closing.extend(settle);
        brackets.after.extend(code!(self,
            let #counter = #rt::Ramp::flat(usize::next_multiple_of(#limit, #WIDTH));
            #finish
        ));
    }

    fn bracket_rows(&mut self, rows: &Strip, name: &Ident, brackets: &mut Brackets) {
        let live = &self.vars.live;
        let rt = self.scalar.rt();
        let sequence = self.scalar.place(&rows.sequence, Shared);
        let [start, step] = [&rows.start, &rows.step].map(|index| self.in_first_lane(index));
        brackets.before.extend(code!(self, let mut #name = #rt::Columns::new();));
        brackets.opening.extend(code!(self,
            let mut #name = #live.rows(&mut #name, &#sequence[..], #start, #step);
        ));
    }

    fn bracket_table(&mut self, op: &Op, table: &Table, name: &Ident, brackets: &mut Brackets) {
        let live = &self.vars.live;
        let rt = self.scalar.rt();
        let sequence = self.scalar.place(&table.sequence, Shared);
        let start = self.scalar.polynomial(&table.start);
        let counter = &self.vars.counter;
        let limit = self.scalar.value(op.args[0]);
        brackets.before.extend(code!(self,
            let ::core::option::Option::Some(mut #name) = #rt::Table::of(&#sequence[..], #start, #limit)
            else { return };
        ));
        brackets.opening.extend(code!(self, let mut #name = #name.rows(#live, #counter.first);));
    }

    fn bracket_partials(&mut self, partials: &Strip, name: &Ident, brackets: &mut Brackets) {
        let rt = self.scalar.rt();
        let span = self.span();
        let start = self.scalar.polynomial(&partials.start);
        let [index, total] = ["index", "total"].map(|stem| self.scalar.fresh(stem));
        let add = |shadow| quote_spanned!(span=> #rt::add(#rt::at_mut(#shadow, #index), #total));
        let add = self.scalar.change_shadow(&partials.sequence, add);
        let element = self.element();
        brackets.before.extend(code!(self, let mut #name = #rt::Columns::<#element, 1>::new();));
        brackets.opening.extend(code!(self, let mut #name = #name.partials(#start);));
        let totals = match self.scalar.derivative {
            Derivative::Tangent => code!(self, #name.sums(#start)),
            _ => code!(self, #name.totals(tape, #start)),
        };
        brackets.after.extend(code!(self, for (#index, #total) in #totals { #add }));
    }

    fn bracket_register(
        &mut self,
        place: &Place,
        indices: &[Polynomial],
        name: &Ident,
        brackets: &mut Brackets,
    ) {
        let live = &self.vars.live;
        let rt = self.scalar.rt();
        let span = self.span();
        let constants = &self.scalar.usage().constants;
        let mut bind = TokenStream::new();
        for (value, index) in place.values().zip(indices).filter(|(value, _)| !constants.contains_key(value))
        {
            let value = self.scalar.name(value);
            let index = self.scalar.polynomial(index);
            bind.extend(code!(self, let #value = #index;));
        }
        let add = self.scalar.change_shadow(place, |shadow| quote_spanned!(span=> #rt::add(#shadow, #name)));
        brackets.before.extend(code!(self, let mut #name = #live.constant(0.0);));
        let element = self.element();
        // If no lane got there, the place may not exist.
        brackets.after.extend(
            code!(self, let #name = #name.sum(); if #name != #rt::lit::<#element>(0.0) { #bind #add }),
        );
    }

    /// Gives each lane its own `primal`, filled with `item`, and its own shadows of it, under their names.
    fn privatise(&mut self, primal: Var, item: TokenStream, len: TokenStream) -> TokenStream {
        let live = &self.vars.live;
        let rt = self.scalar.rt();
        let length = self.scalar.fresh("len");
        let mut tokens = code!(self, let #length = #len;);
        for (&var, _) in self.plan.private.iter().filter(|&(_, &of)| of == primal) {
            let name = self.scalar.var_name(var);
            let item = if var == primal { item.clone() } else { code!(self, #live.constant(0.0)) };
            tokens.extend(code!(self,
                let mut #name = #rt::slots(#item, #length);
                let #name = &mut #name[..];
            ));
        }
        tokens
    }

    pub(super) fn access(&mut self, op: &Op, way: &Way) -> TokenStream {
        let vars = self.vars;
        let live = &vars.live;
        let rt = self.scalar.rt();
        let span = self.span();
        let result = self.result(op);
        match way {
            Way::LiveLanes => self.by_lane(op, Arithmetic::LiveLanes),
            Way::Ends => self.at_ends(op),
            Way::Private => self.private_access(op),
            Way::Run(address) => self.run_access(op, address),
            Way::Sliced(sliced) => self.sliced_access(op, *sliced),
            Way::Integers(address) => {
                let sequence = self.scalar.place(&address.sequence, Shared);
                let at = self.scalar.value(address.index);
                code!(self, let #result = #live.integers(&#sequence[..], #at.first);)
            }
            Way::Gather => self.gather(op),
            Way::InItems { depth } => self.read_in_items(op, *depth),
            Way::Stride(address) => {
                let sequence = self.scalar.place(&address.sequence, Shared);
                let at = self.position(address);
                code!(self, let #result = #live.stride(&#sequence[..], #at);)
            }
            Way::Row(address, rows) => {
                let rows = &vars.rows[*rows];
                let sequence = self.scalar.place(&address.sequence, Shared);
                let at = self.position(address);
                code!(self, let #result = #live.column(&mut #rows, &#sequence[..], #at);)
            }
            Way::Width(table) => {
                let table = &vars.tables[*table];
                result.map(|result| code!(self, let #result = #table.width();)).unwrap_or_default()
            }
            Way::Column { table, column } => {
                let table = &vars.tables[*table];
                let column = self.scalar.value(*column);
                code!(self, let #result = #table.column(#live, #column);)
            }
            Way::Spread { at, offset } => {
                let spread = &vars.spreads[*at];
                let step = step_of(&self.plan.spreads[*at]);
                let term = self.written_value(op);
                code!(self, #live.spread::<#step, #offset>(&mut #spread, #term);)
            }
            Way::Register(at) => {
                let partial = &vars.registers[*at];
                let term = self.written_value(op);
                code!(self, #partial = #live.add_to(#partial, #term);)
            }
            Way::Partial(address, at) => self.add_to_partials(op, address, &vars.partials[*at]),
            Way::Total => {
                let term = self.written_value(op);
                let add = |shadow| quote_spanned!(span=> #rt::add(#shadow, #live.total(#term)));
                self.scalar.change_shadow(&op.places[0], add)
            }
        }
    }

    fn add_to_partials(&mut self, op: &Op, address: &Address, partials: &Ident) -> TokenStream {
        let live = &self.vars.live;
        let rt = self.scalar.rt();
        let span = self.span();
        let term = self.written_value(op);
        let index = self.scalar.value(address.index);
        let total = self.scalar.fresh("total");
        let start = address.window.map(|(start, _)| self.scalar.value(start)).into_iter();
        let index = code!(self, #(#start +)* #index);
        let added = code!(self, #live.add_partial(&mut #partials, #index, #term));
        let is_whole = self.plan.is_whole(&address.sequence);
        self.scalar.change_shadow(&address.sequence, |shadow| {
            let add = match is_whole {
                true => quote_spanned!(span=> #live.add_to_whole(#shadow, #index, #total)),
                false => quote_spanned!(span=> #rt::add(#rt::at_mut(#shadow, #index), #total)),
            };
            quote_spanned!(span=> if let ::core::option::Option::Some(#total) = #added { #add })
        })
    }

    pub(super) fn written_value(&mut self, op: &Op) -> TokenStream {
        let live = &self.vars.live;
        match (&op.kind, op.args.first()) {
            (OpKind::Accumulate, Some(&term)) => self.term(term),
            (_, Some(&value)) => self.floats(value),
            (_, None) => code!(self, #live.constant(0.0)),
        }
    }

    fn position(&mut self, &Address { window, index, .. }: &Address) -> TokenStream {
        let Some((start, len)) = window else { return self.in_form(index, LaneForm::Ramp) };
        let [start, len, index] = [start, len, index].map(|value| self.scalar.value(value));
        code!(self, #start.within(#len, #index))
    }

    fn run_access(&mut self, op: &Op, address: &Address) -> TokenStream {
        let live = &self.vars.live;
        let span = self.span();
        let sequence = &address.sequence;
        let value = self.written_value(op);
        let at = self.position(address);
        let result = self.result(op);
        let is_shadow = self.scalar.function.vars[sequence.root].shadow;
        let is_whole = self.plan.is_whole(sequence);
        match kind_of(op) {
            OpKind::Load(_) if !is_shadow => {
                let sequence = self.scalar.place(sequence, Shared);
                code!(self, let #result = #live.load(&#sequence[..], #at.first);)
            }
            _ if !is_shadow => {
                let sequence = self.scalar.place(sequence, Unique);
                code!(self, #live.store(&mut #sequence[..], #at.first, #value);)
            }
            OpKind::Accumulate => {
                let add =
                    |shadow| quote_spanned!(span=> #live.accumulate::<#is_whole>(#shadow, #at.first, #value));
                self.scalar.change_shadow(sequence, add)
            }
            kind => {
                let read = result.map(|result| {
                    let shadow = self.scalar.shadow(sequence);
                    code!(self, let #result = #live.read(#shadow, #at.first);)
                });
                let write =
                    |shadow| quote_spanned!(span=> #live.write::<#is_whole>(#shadow, #at.first, #value));
                let writes = !matches!(kind, OpKind::Load(_));
                let write = writes.then(|| self.scalar.change_shadow(sequence, write));
                code!(self, #read #write)
            }
        }
    }

    fn private_access(&mut self, op: &Op) -> TokenStream {
        let place = &op.places[0];
        let result = self.result(op);
        match (&op.kind, place.path.last()) {
            (OpKind::Declare, _) if let Some(&(item, len)) = self.plan.declared.get(&place.root) => {
                let item = self.floats(item);
                let len = self.scalar.value(len);
                self.privatise(place.root, item, len)
            }
            (OpKind::Query(query), _) => {
                let place = self.scalar.place(place, Shared);
                match query {
                    Query::Len => code!(self, let #result = #place.len();),
                    _ => code!(self, let _ = &#place;),
                }
            }
            (_, Some(&Step::Index(index, _))) => self.private_element(op, index),
            _ => TokenStream::new(),
        }
    }

    fn private_element(&mut self, op: &Op, index: Value) -> TokenStream {
        let live = &self.vars.live;
        let place = &op.places[0];
        let stack = self.stack();
        let slots = match self.scalar.function.vars[place.root].storage {
            Storage::Tape => code!(self, #stack.slots),
            _ => self.scalar.parent(place, Unique),
        };
        let value = self.written_value(op);
        let is_uniform = self.form(index).is_none();
        let at = if is_uniform { self.scalar.value(index) } else { self.in_form(index, LaneForm::Each) };
        let old = if is_uniform {
            code!(self, #live.unslot(#slots[#at]))
        } else {
            code!(self, #live.pick(&#slots[..], #at))
        };
        let read = self.result(op).map(|result| code!(self, let #result = #old;));
        let new = match op.kind {
            OpKind::Load(_) => return code!(self, #read),
            OpKind::Accumulate => code!(self, #old.plus(#value)),
            _ => value,
        };
        let stored = self.scalar.fresh("stored");
        let write = if !is_uniform {
            code!(self, #live.put(&mut #slots[..], #at, #stored);)
        } else if self.is_divergent {
            code!(self, #slots[#at] = #live.blend(#stored, #old).slot();)
        } else {
            // A lane that is past the loop's end has nothing that anything reads.
            code!(self, #slots[#at] = #stored.slot();)
        };
        code!(self, #read let #stored = #new; #write)
    }
}

fn step_of(spread: &Strip) -> usize {
    spread.step.as_constant().expect("a spread has a constant step") as usize
}
