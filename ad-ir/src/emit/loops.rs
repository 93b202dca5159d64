//! A loop as it is written, with whatever its plan puts before it and around it.

use super::cursor::Run;
use super::lanes::InLanes;
use super::{Emitter, code};
use crate::ir::{Loop, Mutability, Op};
use crate::schedule::{Lanes, LoopPlan, Search};
use proc_macro2::{Ident, TokenStream};
use quote::quote;

impl Emitter<'_> {
    pub(super) fn planned_loop(&mut self, op: &Op, kind: Loop) -> TokenStream {
        let plan = self.schedule.of_loop(op);
        if let Some(fork) = plan.threads {
            return self.fork(op, fork);
        }
        let loops = self.with_views(op, |this| this.repeat(op, kind, plan));
        match &plan.products {
            Ok(nest) => self.products_or(op, nest, loops),
            Err(_) => loops,
        }
    }

    fn repeat(&mut self, op: &Op, kind: Loop, plan: &LoopPlan) -> TokenStream {
        let body = &op.regions[0];
        let counter = self.name(body.params[0]);
        let carried = self.names_of(&body.params[1..]);
        let inits = self.values(op.inits());
        let limit = op.limit().map(|limit| self.value(limit));
        let mut before = code!(self, #(let mut #carried = #inits;)*);
        let mut first = code!(self, 0_usize);
        if let Some(InLanes { done, statements }) = self.in_lanes(op, kind, plan) {
            before.extend(statements);
            first = quote!(#done);
        }

        before.extend(self.view_blocks(op));
        let wrapping = self.wrapping(op);
        let nesting = if op.checkpoint().is_some() { self.nesting.under_checkpoint() } else { self.nesting };
        let step = self.inside(nesting.in_loop(), |this| this.statements(body));
        let mut statements = TokenStream::from_iter([wrapping.step_begins, step, wrapping.step_ends]);
        self.at(op.span);
        let again = self.value(body.yields[0]);
        let next = self.values(&body.yields[1..]);
        let trips = self.name(op.results[0]);
        // The condition may itself be a carried value, so it is read before they change.
        let go_on = self.fresh("go_on");
        if kind.stops_early {
            statements.extend(code!(self, let #go_on = #again;));
        }
        if !carried.is_empty() {
            statements.extend(code!(self, (#(#carried),*) = (#(#next),*);));
        }
        if self.usage().is_used(op.results[0]) || limit.is_none() {
            before.extend(code!(self, let mut #trips = #first;));
            statements.extend(code!(self, #trips += 1;));
        }
        if kind.stops_early {
            statements.extend(match limit {
                None if self.schedule.body.has_many_loops => code!(self, if #go_on { continue; } break;),
                _ => code!(self, if !#go_on { break; }),
            });
        }

        let repeat = match (limit, &plan.search) {
            (Some(limit), Ok(search)) => self.search(search, &counter, &limit, &statements),
            (Some(limit), Err(_)) => self.counted(&counter, [&first, &limit], kind.reversed, &statements),
            (None, _) => code!(self, loop { let #counter = #trips; #statements }),
        };
        // The carried variables hold the results from here on.
        op.results[1..].iter().zip(carried).for_each(|(&result, name)| self.names.alias(result, name));
        TokenStream::from_iter([before, wrapping.before, repeat, wrapping.after])
    }

    fn in_lanes(&mut self, op: &Op, kind: Loop, plan: &LoopPlan) -> Option<InLanes> {
        let lanes = if self.nesting.run == Run::Second { plan.lanes_when_rerun() } else { plan.lanes() };
        match lanes {
            Lanes::Packs(packs) => Some(self.packed_loop(op, packs, kind.reversed)),
            Lanes::Vectors(vectors) => Some(self.vector_loop(op, vectors)),
            Lanes::Scalar => None,
        }
    }

    fn counted(
        &mut self,
        counter: &Ident,
        [first, limit]: [&TokenStream; 2],
        reversed: bool,
        statements: &TokenStream,
    ) -> TokenStream {
        let next = self.schedule.body.has_many_loops.then(|| self.fresh("next"));
        match (next, reversed) {
            (None, false) => code!(self, for #counter in #first..#limit { #statements }),
            (None, true) => {
                code!(self, for #counter in ::core::iter::Iterator::rev(#first..#limit) { #statements })
            }
            (Some(next), false) => code!(self, if #first < #limit {
                let mut #next = #first;
                loop { let #counter = #next; #statements #next += 1; if #next != #limit { continue; } break; }
            }),
            (Some(next), true) => code!(self, if #first < #limit {
                let mut #next = #limit;
                loop { #next -= 1; let #counter = #next; #statements if #next != #first { continue; } break; }
            }),
        }
    }

    /// A loop that passes over the blocks of iterations that would change nothing.
    fn search(
        &mut self,
        search: &Search,
        counter: &Ident,
        limit: &TokenStream,
        statements: &TokenStream,
    ) -> TokenStream {
        let (comparison, holds) = search.is_idle;
        let sequence = self.place(&search.sequence, Mutability::Shared);
        let start = self.polynomial(&search.start);
        let best = self.name(search.best);
        let [left, block, x] = ["left", "block", "x"].map(|stem| self.fresh(stem));
        let symbol = self.parsed(comparison.symbol());
        let rt = self.rt();
        let is_idle = code!(self, |#x| (#x #symbol #best) == #holds);
        code!(self,
            let mut #left = 0..#limit;
            while #left.start < #left.end {
                let #block = #rt::next_busy_block(&#sequence[..], #start, &mut #left, #is_idle);
                for #counter in #block { #statements }
            }
        )
    }
}
