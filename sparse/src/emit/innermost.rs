//! Loops with a known count, and the shapes that let the innermost one run in vector lanes.
//!
//! A sum over that loop is split among several accumulators. If the loop instead runs along a row of the
//! result, inside a reduction, the row is cut into tiles that stay in registers for the whole reduction.
//! Neither depends on the machine, so the order of every sum is fixed.

use super::expression::Outside;
use super::loops::Cursor;
use super::pass::Pass;
use super::{Kernel, Presence, Run, Runs, State};
use crate::ir::Update;
use proc_macro2::{Ident, TokenStream};
use std::rc::Rc;

/// The widest takes half the registers of AVX2, in `f64`.
const TILES: [usize; 4] = [32, 8, 4, 1];
/// Accumulators along a dense dimension, and along a fiber, which tends to be short.
const DENSE_LANES: usize = 8;
const FIBER_LANES: usize = 4;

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
        let iteration = |state: State, first: TokenStream| {
            let (current, body) = (current.iter(), self.body(pass, state));
            code!(let #counter = #first + lane; #(let #variable = #current;)* #body)
        };
        let runtime = &self.runtime;

        if let Some(width) = state.tile {
            let iteration = iteration(state, code!(corner));
            let sliced = runs.sliced.take().into_iter().map(|Run { name, array, start, .. }| code!(let #name = #runtime::tile::<_, #width>(#array, #start);));
            return code!({ let #variable = corner; #(#sliced)* for lane in 0..#width { #iteration } });
        }
        let plain = iteration(state.clone(), code!(first));
        let mut loops = code!(for lane in 0..len { #plain });
        if let ([write], [Some(sum)]) = (&pass.writes[..], &state.accumulators[..])
            && self.statement.update == Update::Sum
            && self.statement.value.ty.is_float()
        {
            let (width, zero, sum) =
                (if cursor.is_some() { FIBER_LANES } else { DENSE_LANES }, &write.zero, sum.clone());
            state.accumulators[0] = Some(code!(sums[lane]));
            let split = iteration(state, code!(first + chunk * #width));
            let names: Vec<_> = runs.sliced.borrow().iter().map(|run| run.name.clone()).collect();
            loops = code! {
                let chunks = len / #width;
                if chunks > 0 {
                    let mut sums = [#zero; #width];
                    #(let #names = #names.as_chunks::<#width>().0;)*
                    for chunk in 0..chunks {
                        #(let #names = &#names[chunk];)*
                        for lane in 0..#width { #split }
                    }
                    #sum = #sum + #runtime::total(sums);
                }
                for lane in chunks * #width..len { #plain }
            };
        }
        let sliced = runs.sliced.take().into_iter().map(|Run { name, array, start, is_written }| {
            let unique = is_written.then(|| code!(mut));
            code!(let #name = &#unique #array[#start..][..len];)
        });
        code! {
            if #start < #end {
                let (first, len) = (#start, #end - #start);
                let #counter = first;
                #(#sliced)*
                #loops
            }
        }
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
        let sweep = |width: usize| {
            let mut state = state.clone();
            (state.tile, state.accumulators[0]) = (Some(width), Some(code!(tile[lane])));
            let before = self
                .known_before(pass, &state)
                .map_or(code!(*#runtime::tile(#array, place)), |fill| code!([#fill; #width]));
            let loops = self.deeper(pass, state);
            code! {
                while #end - corner >= #width {
                    let #variable = corner;
                    let place = #position;
                    let mut tile: [_; #width] = #before;
                    #loops
                    #array[place..][..#width].copy_from_slice(&tile);
                    corner += #width;
                }
            }
        };
        let sweeps = TILES.map(sweep);
        Some(code!(let mut corner = #start; #(#sweeps)*))
    }
}
