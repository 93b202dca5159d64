//! A loop as it is written, after whatever part of it runs in vectors or packs.

use super::*;

/// The most loops of a body in which they are `for` loops.
///
/// What a `for` loop's body assigns reaches its exit only by the way back. rustc's borrow checker carries that
/// through all the rest of the function in a pass of its own, which for many loops takes cubic time. A loop that
/// ends in `continue` or `break` assigns nothing on the way back.
pub(super) const MOST_FOR_LOOPS: usize = 40;

impl Emitter<'_> {
    pub(super) fn repeat(&mut self, op: &Op, Loop { stops_early, reversed, .. }: Loop) -> TokenStream {
        let body = &op.regions[0];
        let (counter, carried) = (
            self.name(body.params[0]),
            body.params[1..].iter().map(|&param| self.name(param)).collect::<Vec<_>>(),
        );
        let (inits, limit) = (self.values(op.inits()), op.limit().map(|limit| self.value(limit)));
        let mut before = code!(self, #(let mut #carried = #inits;)*);
        let mut first = code!(self, 0_usize);
        if let Some((done, vector_loop)) = self.packed_loop(op, reversed).or_else(|| self.vector_loop(op)) {
            before.extend(vector_loop);
            first = quote!(#done);
        }
        let (wrapping, run) = (self.wrapping(op), self.run);
        if run == journal::Run::Only && op.checkpoint().is_some() {
            self.run = journal::Run::Either;
        }
        self.loops += 1;
        let mut statements =
            TokenStream::from_iter([wrapping.step_begins, self.statements(body), wrapping.step_ends]);
        (self.loops, self.run) = (self.loops - 1, run);
        self.at(op.span);
        let (next, trips) = (self.values(&body.yields), self.name(op.results[0]));
        let (again, next) = (&next[0], &next[1..]);
        // The condition may itself be a carried value, so it is read before they change.
        let go_on = self.fresh("go_on");
        statements.extend(stops_early.then(|| code!(self, let #go_on = #again;)));
        statements.extend((!carried.is_empty()).then(|| code!(self, (#(#carried),*) = (#(#next),*);)));
        let counts = self.used.contains(&op.results[0]) || limit.is_none();
        before.extend(counts.then(|| code!(self, let mut #trips = #first;)));
        statements.extend(counts.then(|| code!(self, #trips += 1;)));
        statements.extend(stops_early.then(|| match limit {
            None if self.has_many_loops => code!(self, if #go_on { continue; } break;),
            _ => code!(self, if !#go_on { break; }),
        }));
        let repeat = match limit {
            Some(limit)
                if !reversed && let Some(search) = Search::of(self.function, &self.polynomials, op) =>
            {
                self.search(&search, &counter, &limit, &statements)
            }
            Some(limit) => self.counted(&counter, [&first, &limit], reversed, &statements),
            None => code!(self, loop { let #counter = #trips; #statements }),
        };
        // The carried variables hold the results from here on.
        op.results[1..].iter().zip(carried).for_each(|(&result, name)| self.names.alias(result, name));
        TokenStream::from_iter([before, wrapping.before, repeat, wrapping.after])
    }

    fn counted(
        &mut self,
        counter: &Ident,
        [first, limit]: [&TokenStream; 2],
        reversed: bool,
        statements: &TokenStream,
    ) -> TokenStream {
        let next = self.has_many_loops.then(|| self.fresh("next"));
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
}
