//! Loops with a known count, and the shapes that let the innermost one run in vector lanes.
//!
//! A sum over a fiber is split among several accumulators. A dense loop is cut into tiles, whose terms
//! are all computed before any is added. If it runs along a row of the result, inside a reduction, each
//! tile of that row stays in registers for the whole reduction. None of this depends on the machine, so
//! the order of every sum is fixed.

use super::expression::Outside;
use super::loops::Cursor;
use super::pass::{Pass, Purpose, Write};
use super::{Kernel, Presence, Runs, State, when};
use crate::ir::Update;
use crate::schedule::Insertion;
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
            let (current, body) = (cursor.map(Cursor::current).into_iter(), self.body(pass, state));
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
            let (current, body) = (current.iter(), self.body(pass, state));
            code!(let #counter = #first + lane; #(let #variable = #current;)* #body)
        };
        let (runtime, is_sum) =
            (&self.runtime, self.statement.update == Update::Sum && self.statement.value.ty.is_float());

        if state.is_tiled {
            let (iteration, sliced) = (iteration(pass, state, code!(corner)), runs.slices(code!(width)));
            return code!({ let #variable = corner; #sliced for lane in 0..width { #iteration } });
        }
        if self.wants_tiles(pass, &state) {
            let one_write =
                |at| self.tile_of(pass, at, &state, |pass, state| iteration(pass, state, code!(corner)));
            let writes: TokenStream = (0..pass.writes.len()).map(one_write).collect();
            let sliced = runs.slices(code!(width));
            return code!(#runtime::by_tiles(#start..#end, #[inline(always)] |corner, width| { let #variable = corner; #sliced #writes }););
        }
        let plain = iteration(pass, state.clone(), code!(first));
        let mut loops = code!(for lane in 0..len { #plain });
        if let ([write], [Some(sum)], true) = (&pass.writes[..], &state.accumulators[..], is_sum) {
            let (lanes, zero, sum) = (LANES, &write.zero, sum.clone());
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

    /// Whether the innermost loop is dense, but has a sum or several writes, which keep the compiler from
    /// putting it in vector lanes as it stands.
    fn wants_tiles(&self, pass: &Pass, state: &State) -> bool {
        // The entries of such a result are counted as they come, and so the loop can run only once.
        let is_counting =
            matches!(self.schedule.insertion, Insertion::Ordered { entry, .. } if entry == state.depth);
        let is_sum = self.statement.update == Update::Sum && self.statement.value.ty.is_float();
        let is_summing =
            (is_sum || pass.purpose == Purpose::Adjoint) && state.accumulators.iter().any(Option::is_some);
        self.ends_dense() && !is_counting && (is_summing || pass.writes.len() > 1)
    }

    /// One tile's iterations, for one of the writes of a pass.
    fn tile_of(
        &self,
        pass: &Pass,
        at: usize,
        state: &State,
        iteration: impl Fn(&Pass, State) -> TokenStream,
    ) -> TokenStream {
        let (runtime, write @ Write { array, access, zero }) = (&self.runtime, &pass.writes[at]);
        let run = self.addressing(*access).and_then(|access| self.run_start(access, state));
        let adding = match (&state.accumulators[at], run) {
            (Some(sum), _) => Some(code!(#sum = #sum + #runtime::total(terms, width);)),
            (None, Some(start)) => Some(code!(#runtime::add_tile(#array, #start, &terms[..width]);)),
            (None, None) => None,
        };
        let (sets_term, accumulators) = (adding.is_some(), vec![adding.as_ref().map(|_| code!(terms[lane]))]);
        let alone = Pass { purpose: pass.purpose, writes: vec![write.clone()] };
        let iteration = iteration(&alone, State { sets_term, accumulators, ..state.clone() });
        let terms = sets_term.then(|| code!(let mut terms = [#zero; #runtime::TILE];));
        let is_wanted = if pass.writes.len() > 1 { code!(!#array.is_empty()) } else { code!(true) };
        when(&is_wanted, code!(#terms for lane in 0..width { #iteration } #adding))
    }

    /// The loops from here on, once for each tile of the written row, if they can be tiled.
    pub(super) fn tiled(&self, pass: &Pass, state: &State) -> Option<TokenStream> {
        let ([write], &last) = (&pass.writes[..], self.schedule.order.last()?) else { return None };
        let access = self.accesses[write.access];
        let others: Vec<_> = access.variables().into_iter().filter(|&variable| variable != last).collect();
        let can_tile = self.statement.update == Update::Sum
            && self.ends_dense()
            && self.nest[last].is_rectangular()
            && !self.nest.is_sparse(access)
            && self.is_proven(write.access)
            && access.is_run_along(last)
            && self.schedule.depth(&others) == state.depth
            && state.depth + 1 < self.schedule.order.len();
        let [variable, start, end] = ["now", "start", "end"].map(|role| self.nest.counter(last, role));
        let (runtime, array) = (&self.runtime, &write.array);
        let position = can_tile.then(|| pass.offset(self.position(write.access, state, Outside::Panics)))?;
        let mut state = state.clone();
        (state.is_tiled, state.accumulators[0]) = (true, Some(code!(tile[lane])));
        let (zero, fill) = (&write.zero, self.known_before(pass, &state));
        let before = fill.map_or(
            code!([#zero; #runtime::TILE]; tile[..width].copy_from_slice(&#array[place..][..width])),
            |fill| code!([#fill; #runtime::TILE]),
        );
        let loops = self.deeper(pass, state);
        Some(code! {
            #runtime::by_tiles(#start..#end, #[inline(always)] |corner, width| {
                let #variable = corner;
                let place = #position;
                let mut tile = #before;
                #loops
                #array[place..][..width].copy_from_slice(&tile[..width]);
            });
        })
    }
}
