//! The loops inside a pack. All lanes share their counters, whether or not they run them equally often.

use super::{Brackets, PackPrinter};
use crate::emit::code;
use crate::ir::{Loop, Mutability, Op, Place, Step, Value};
use crate::schedule::LaneForm;
use proc_macro2::{Ident, TokenStream};

impl PackPrinter<'_, '_> {
    pub(super) fn repeat(&mut self, op: &Op, kind: Loop) -> TokenStream {
        let body = &op.regions[0];
        let is_uneven = self.plan.is_uneven(op);
        let mut brackets = Brackets::default();
        let named = self.plan.named_by(op);
        brackets.before.extend(named.iter().map(|sequence| self.name_sequence(sequence)));
        let mut range = code!(self, 0_usize..);
        if let Some(limit) = op.limit() {
            range.extend(self.most(limit));
        }
        if kind.reversed {
            range = code!(self, ::core::iter::Iterator::rev(#range));
        }
        self.bracket_trips(op, kind, &mut brackets);

        let was_divergent = self.is_divergent;
        self.is_divergent |= is_uneven;
        let gathered = is_uneven.then(|| std::mem::take(&mut self.gathered));
        let statements = self.statements(body);
        self.gathered = gathered.unwrap_or_else(|| std::mem::take(&mut self.gathered));
        self.is_divergent = was_divergent;
        self.scalar.stand_ins.forget_sequences(named.len());
        self.scalar.at(op.span);
        self.bracket_carried(op, &mut brackets);

        let counter = self.scalar.name(body.params[0]);
        let Brackets { before, opening, closing, after } = brackets;
        code!(self, #before for #counter in #range { #opening #statements #closing } #after)
    }

    /// The greatest that `count` is in any live lane.
    pub(super) fn most(&mut self, count: Value) -> TokenStream {
        if self.form(count).is_none() {
            return self.scalar.value(count);
        }
        let live = &self.vars.live;
        let counts = self.in_form(count, LaneForm::Each);
        code!(self, #live.most(#counts))
    }

    /// Finds the lanes that run each iteration, ends the loop when none does, and counts their trips.
    fn bracket_trips(&mut self, op: &Op, kind: Loop, brackets: &mut Brackets) {
        let live = &self.vars.live;
        let body = &op.regions[0];
        let counter = self.scalar.name(body.params[0]);
        let is_uneven = self.plan.is_uneven(op);
        if kind.stops_early || !kind.bounded {
            let running = self.scalar.fresh("running");
            if is_uneven {
                let again = self.in_form(body.yields[0], LaneForm::Flags);
                brackets.before.extend(code!(self, let mut #running = #live;));
                brackets.opening.extend(code!(self, let #live = #running;));
                brackets.closing.extend(code!(self, #running = #live.when(#again);));
            } else {
                let again = self.scalar.value(body.yields[0]);
                brackets.before.extend(code!(self, let mut #running = true;));
                brackets.opening.extend(code!(self, if !#running { break; }));
                brackets.closing.extend(code!(self, #running = #again;));
            }
        }
        if let Some(limit) = op.limit().filter(|&limit| self.form(limit).is_some()) {
            let limits = self.scalar.fresh("limits");
            let each = self.in_form(limit, LaneForm::Each);
            brackets.before.extend(code!(self, let #limits = #live.limits(#each);));
            brackets.opening.extend(code!(self, let #live = #live.below(#counter, #limits);));
        }
        if is_uneven && !op.runs_to_its_limit() {
            brackets.opening.extend(code!(self, if !#live.any() { break; }));
        }

        if !self.scalar.usage().is_used(op.results[0]) {
            return;
        }
        let trips = self.scalar.name(op.results[0]);
        if op.runs_to_its_limit() {
            let limit = self.passed_on(&op.args[..1], &op.results[..1]);
            brackets.after.extend(code!(self, let #trips = #(#limit)*;));
        } else if is_uneven {
            brackets.before.extend(code!(self, let mut #trips = #live.counts(#live.unset());));
            brackets.closing.extend(code!(self, #trips = #live.count(#trips);));
            brackets.after.extend(code!(self, let #trips = #trips.each();));
        } else {
            brackets.before.extend(code!(self, let mut #trips = 0_usize;));
            brackets.closing.extend(code!(self, #trips += 1;));
        }
    }

    /// A lane that sits an iteration out keeps its carried values.
    fn bracket_carried(&mut self, op: &Op, brackets: &mut Brackets) {
        let live = &self.vars.live;
        let body = &op.regions[0];
        let mut variables = Vec::new();
        let mut updates = Vec::new();
        for (at, &init) in op.inits().iter().enumerate() {
            let [param, next, result] =
                [&body.params, &body.yields, &op.results].map(|values| values[at + 1]);
            if !self.is_held(param) {
                continue;
            }
            // What is the same in all running lanes still ends up different.
            let is_kept_apart = self.form(param) != self.form(result);
            for holder in [param].into_iter().chain(is_kept_apart.then_some(result)) {
                let name = self.scalar.name(holder);
                let [init, next] = [init, next].map(|value| self.passed_on(&[value], &[holder]).remove(0));
                brackets.before.extend(code!(self, let mut #name = #init;));
                let is_masked = self.plan.is_uneven(op) && self.form(holder).is_some();
                updates.push(if is_masked { code!(self, #live.blend(#next, #name)) } else { next });
                variables.push(name);
            }
            if !is_kept_apart {
                let [param, result]: [Ident; 2] = [param, result].map(|value| self.scalar.name(value));
                brackets.after.extend(code!(self, let #result = #param;));
            }
        }
        if !variables.is_empty() {
            brackets.closing.extend(code!(self, (#(#variables),*) = (#(#updates),*);));
        }
    }

    /// A window that is out of bounds is empty, so that only a read of it panics.
    fn name_sequence(&mut self, sequence: &Place) -> TokenStream {
        let rt = self.scalar.rt();
        let depth = sequence.path.iter().take_while(|step| !matches!(step, Step::Range(..))).count();
        let (path, windows) = sequence.path.split_at(depth);
        let whole = self.scalar.place(&Place { path: path.to_vec(), ..*sequence }, Mutability::Shared);
        let slice = windows.iter().fold(code!(self, &#whole[..]), |slice, window| {
            let extent = self.scalar.values(&Vec::from_iter(window.values()));
            code!(self, #rt::run_or_nothing(#slice, #(#extent),*))
        });
        let name = self.scalar.fresh("sequence");
        self.scalar.stand_ins.name_sequence(sequence, code!(self, (*#name)));
        code!(self, let #name = #slice;)
    }
}
