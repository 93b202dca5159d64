//! Loops with a known count, and the shapes that let the innermost one run in vector lanes.
//!
//! A sum over a fiber is split among several accumulators. A dense loop is cut into tiles, whose terms
//! are all computed before any is added. If it runs along a row of the result, inside a reduction, each
//! tile of that row stays in registers for the whole reduction. None of this depends on the machine, so
//! the order of every sum is fixed.

use super::expression::Outside;
use super::loops::Cursor;
use super::pass::{Pass, Purpose, Write};
use super::{Kernel, Presence, Runs, State};
use crate::combinatorics::are_distinct;
use crate::ir::Update;
use crate::local;
use crate::schedule::{Insertion, Walk};
use crate::support::NOWHERE;
use proc_macro2::{Ident, TokenStream};
use std::rc::Rc;

/// Accumulators along a fiber, which tends to be short.
const LANES: usize = 4;

impl Kernel<'_> {
    /// Whether the innermost loop runs over a dimension that no sparse tensor has.
    pub(super) fn ends_dense(&self) -> bool {
        let depth = self.schedule.order.len();
        depth > 0 && self.schedule.walks.iter().all(|walk| walk.depths.iter().all(|&ready| ready < depth))
    }

    /// The loop over `start..end`: values of its variable, or positions of its one cursor.
    pub(super) fn counted(
        &self,
        pass: &Pass,
        cursor: Option<&Cursor>,
        (start, end): (&Ident, &Ident),
        mut state: State,
    ) -> TokenStream {
        let variable = self.variable(&state, "now");
        let counter = cursor.map_or(&variable, |cursor| &cursor.at);
        cursor.into_iter().for_each(|cursor| cursor.enter(&mut state, Presence::Present));
        if state.depth < self.schedule.order.len()
            || cursor.is_some_and(|cursor| !cursor.level.is_contiguous())
        {
            let current = cursor.map(Cursor::current).into_iter();
            let body = self.body(pass, state);
            return code!(for #counter in #start..#end { #(let #variable = #current;)* #body });
        }
        let runs = Rc::new(Runs {
            cursor: cursor.map(|cursor| (cursor.access, code!(first))),
            sliced: Default::default(),
        });
        let current = cursor.map(|cursor| {
            cursor.value_for({
                let coordinate = runs.element(&cursor.arrays.coordinates, cursor.access, code!(first), false);
                code!((#coordinate as usize))
            })
        });
        state.runs = Some(runs.clone());
        let iteration = |pass: &Pass, state: State, first: TokenStream| {
            let current = current.iter();
            let body = self.body(pass, state);
            code!(let #counter = #first + lane; #(let #variable = #current;)* #body)
        };
        let runtime = &self.runtime;
        let is_sum = self.is_float_sum();

        if self.wants_tiles(pass, &state) {
            let one_write = |at| {
                let alone = pass.only(at);
                let accumulators = vec![state.accumulators[at].clone()];
                let state = State { accumulators, ..state.clone() };
                let tile = self
                    .by_terms(&alone, state, code!(TILE), |state| iteration(&alone, state, code!(corner)));
                let array = &pass.writes[at].array;
                if pass.writes.len() > 1 { code!(if !#array.is_empty() { #tile }) } else { tile }
            };
            let writes: TokenStream = (0..pass.writes.len()).map(one_write).collect();
            let sliced = runs.slices(code!(width));
            let tile = code!({ let #variable = corner; #sliced #writes });
            return if state.is_tiled { tile } else { self.each_tile(start, end, tile) };
        }
        if state.is_tiled {
            let iteration = iteration(pass, state, code!(corner));
            let sliced = runs.slices(code!(width));
            return code!({ let #variable = corner; #sliced for lane in 0..width { #iteration } });
        }
        if cursor.is_some() && self.wants_chunks(pass, &state) {
            let chunk =
                self.by_terms(pass, state, code!(CHUNK), |state| iteration(pass, state, code!(first)));
            let sliced = runs.slices(code!(width));
            return code! {
                #runtime::by_chunks(#start..#end, #[inline(always)] |first, width| { #sliced #chunk });
            };
        }
        let plain = iteration(pass, state.clone(), code!(first));
        let mut loops = code!(for lane in 0..len { #plain });
        if let ([write], [Some(sum)], true) = (&pass.writes[..], &state.accumulators[..], is_sum) {
            let lanes = LANES;
            let zero = &write.zero;
            let sum = sum.clone();
            state.accumulators[0] = Some(code!(sums[lane]));
            let split = iteration(pass, state, code!(first + chunk * #lanes));
            let names: Vec<_> = runs.sliced.borrow().iter().map(|run| run.name.clone()).collect();
            loops = code! {
                let chunks = len / #lanes;
                if chunks > 0 {
                    let mut sums = [#zero; #lanes];
                    #(let #names = #names.as_chunks::<#lanes>().0;)*
                    for chunk in 0..chunks {
                        #(let #names = &#names[chunk];)*
                        for lane in 0..#lanes { #split }
                    }
                    #sum = #sum + #runtime::total(sums, #lanes);
                }
                // A constant count is unrolled, where another would be made ready for a long loop.
                for rest in 0..#lanes - 1 {
                    let lane = chunks * #lanes + rest;
                    if lane >= len { break; }
                    #plain
                }
            };
        }
        let sliced = runs.slices(code!(len));
        code! {
            if #start < #end {
                let (first, len) = (#start, #end - #start);
                let #counter = first;
                #sliced
                #loops
            }
        }
    }

    /// The entries of some results are counted as they come, so that the loop has to run once, in order.
    fn is_counting(&self, state: &State) -> bool {
        matches!(self.schedule.insertion, Insertion::Ordered { entry, .. } if entry == state.depth)
    }

    /// Whether the innermost loop is dense, but has a sum or several writes, which keep the compiler from
    /// putting it in vector lanes as it stands.
    fn wants_tiles(&self, pass: &Pass, state: &State) -> bool {
        let is_summing = (self.is_float_sum() || pass.purpose == Purpose::Adjoint)
            && !state.holds_tile
            && state.accumulators.iter().any(Option::is_some);
        self.ends_dense() && !self.is_counting(state) && (is_summing || pass.writes.len() > 1)
    }

    /// Whether the innermost loop, over a fiber, adds to scattered elements or has several writes.
    fn wants_chunks(&self, pass: &Pass, state: &State) -> bool {
        let scatters =
            |at: usize| state.accumulators[at].is_none() && self.run_of(&pass.writes[at], state).is_none();
        let adds_in_place =
            !pass.is_value() || self.is_float_sum() && self.addressing(self.target()).is_some();
        adds_in_place
            && !self.is_counting(state)
            && (pass.writes.len() > 1 || (0..pass.writes.len()).any(scatters))
    }

    fn is_float_sum(&self) -> bool {
        self.statement.update == Update::Sum && self.statement.value.ty.is_float()
    }

    /// Where the run starts that a write steps through, if it does.
    fn run_of(&self, write: &Write, state: &State) -> Option<TokenStream> {
        self.run_start(self.addressing(write.access)?, state)
    }

    fn each_tile(&self, start: &Ident, end: &Ident, body: TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        code!(#runtime::by_tiles(#start..#end, #[inline(always)] |corner, width| #body);)
    }

    /// `width` iterations, of at most the runtime's constant `widest`. What they add is all
    /// computed first.
    fn by_terms(
        &self,
        pass: &Pass,
        mut state: State,
        widest: TokenStream,
        iteration: impl FnOnce(State) -> TokenStream,
    ) -> TokenStream {
        let runtime = &self.runtime;
        let mut before = TokenStream::new();
        let mut after = TokenStream::new();
        for (at, write @ Write { array, zero, .. }) in pass.writes.iter().enumerate() {
            let terms = local(&format!("terms{at}"));
            let places = local(&format!("places{at}"));
            before.extend(code!(let mut #terms = [#zero; #runtime::#widest];));
            after.extend(match (&state.accumulators[at], self.run_of(write, &state)) {
                (Some(sum), _) => code!(#sum = #sum + #runtime::total(#terms, width);),
                (None, Some(start)) => code!(#runtime::add_tile(#array, #start, &#terms[..width]);),
                (None, None) => {
                    before.extend(code!(let mut #places = [usize::MAX; #runtime::#widest];));
                    after.extend(code!(#runtime::scatter(#array, &#places[..width], &#terms);));
                    continue;
                }
            });
            state.accumulators[at] = Some(code!(#terms[lane]));
        }
        state.sets_term = true;
        let iteration = iteration(state);
        code!(#before for lane in 0..width { #iteration } #after)
    }

    /// Whether an access is to one row throughout the loops from here on, the last of which runs along it.
    fn has_row(&self, access: usize, state: &State) -> bool {
        let (Some(&last), row) = (self.schedule.order.last(), self.accesses[access]) else { return false };
        let others: Vec<_> = row.variables().into_iter().filter(|&variable| variable != last).collect();
        self.statement.update == Update::Sum
            && self.ends_dense()
            && self.nest[last].is_rectangular()
            && !self.nest.is_sparse(row)
            && self.is_proven(access)
            && row.is_run_along(last)
            && self.schedule.depth(&others) == state.depth
            && state.depth + 1 < self.schedule.order.len()
            && !state.is_tiled
    }

    /// Whether the value's loops, if none is empty, store a tile over every element of the target without
    /// loading it. That is so if nothing is tested or stepped through before they come to a row.
    pub(super) fn sets_every_row(&self) -> bool {
        let statement = self.statement;
        let target = &self.statement.target;
        let Some(variables) = target.plain_variables().filter(|all| all.len() > 1 && are_distinct(all))
        else {
            return false;
        };
        let state = State { depth: variables.len() - 1, ..self.start(1) };
        let is_entered_freely = |walk: &Walk| {
            let mut levels = walk.format.levels.iter().zip(&walk.depths);
            self.is_proven(self.place_of(&walk.access))
                && levels.all(|(level, &depth)| depth > state.depth || level.is_full())
        };
        statement.fill.is_some()
            && statement.guards.is_empty()
            && self.schedule.support != NOWHERE
            && self.has_row(self.target(), &state)
            && (0..variables.len()).all(|at| self.nest.covers(statement, target, at))
            && self.schedule.walks.iter().all(is_entered_freely)
            && statement.reads(self.nest).iter().all(|read| read.operand != target.operand)
    }

    /// The loops from here on, once for each tile of a row, if they can be tiled. That is the row that is
    /// written, or else that of the seeds.
    pub(super) fn tiled(&self, pass: &Pass, state: &State) -> Option<TokenStream> {
        let write = pass.writes.first()?;
        let seeds = self.of_operand(self.target(), "adj");
        let is_written = pass.writes.len() == 1 && self.has_row(write.access, state);
        let (array, access) = match pass.purpose {
            _ if is_written => (&write.array, write.access),
            Purpose::Adjoint if self.has_row(self.target(), state) => (&seeds, self.target()),
            _ => return None,
        };
        let runtime = &self.runtime;
        let last = *self.schedule.order.last()?;
        let [variable, start, end] = ["now", "start", "end"].map(|role| self.nest.counter(last, role));
        let position = pass.offset(self.position(access, state, Outside::Panics));
        let before = self.known_before(pass, state).map_or_else(
            || code!(#runtime::tile(&#array[place..][..width])),
            |fill| code!([#fill; #runtime::TILE]),
        );
        let mut state = State { is_tiled: true, holds_tile: is_written, ..state.clone() };
        *(if is_written { &mut state.accumulators[0] } else { &mut state.seed }) = Some(code!(tile[lane]));
        let after = is_written.then(|| code!(#array[place..][..width].copy_from_slice(&tile[..width]);));
        let loops = self.deeper(pass, state);
        let tile =
            code!({ let #variable = corner; let place = #position; let mut tile = #before; #loops #after });
        Some(self.each_tile(&start, &end, tile))
    }
}
