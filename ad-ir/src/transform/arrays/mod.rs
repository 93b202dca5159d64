//! Turns the elementwise steps of an expression on ndarray's arrays into one pair of loops.
//!
//! `(&a - &b.row(i)).mapv(f).sum()` is four calls, each with an array, a shadow and a pass of its own. It becomes
//!
//! ```text
//! if the operands fit { for each row { for each element { sum += f(a[p] - b[q]) } } } else { the calls }
//! ```
//!
//! The runtime's `sheets` says whether they fit, and where the rows are. A view is read in its array, and so needs
//! no shadow. The calls remain for all other layouts, for the panics, and to give rustc the result's type.
//!
//! Needs simplified SSA, with the loops of closures filled. It leaves that, and floats keep their bits.

mod chains;
mod fallback;
mod index;
mod nest;
mod traversals;
mod views;

use super::simplify::{self, Motion};
use crate::analysis::{Layout, Lenders};
use crate::hash::HashMap;
use crate::ir::{Builder, Function, Op, OpKind, Optimisation, Origin, Region, Table};
use chains::Chain;
use index::Index;
use std::collections::BTreeMap;
use std::mem::take;
use views::Views;

pub fn run(function: &mut Function) {
    if function.array_calls.runtime.is_none() || !function.allows(Optimisation::Arrays) {
        return;
    }
    let lenders = Layout::of(function, &HashMap::default()).into_lenders();
    let views = Views::of(function);
    let mut body = take(&mut function.body);
    let mut pass = Pass { b: Builder::new(take(function)), views, lenders, has_fused: false };
    pass.region(&mut body, false);
    *function = Function { body, ..pass.b.function };
    if pass.has_fused {
        views::make_constant(function);
        simplify::run(function, Motion::Free);
    }
}

struct Pass {
    b: Builder,
    views: Views,
    lenders: Table<Origin, Lenders>,
    has_fused: bool,
}

impl Pass {
    fn region(&mut self, region: &mut Region, repeats: bool) {
        for op in &mut region.ops {
            let repeats = repeats || matches!(op.kind, OpKind::Loop(_) | OpKind::Call(_));
            op.regions.iter_mut().for_each(|inner| self.region(inner, repeats));
        }
        let mut chains = self.chains(region, repeats);
        if chains.is_empty() {
            return;
        }
        self.has_fused = true;
        let ops = take(&mut region.ops);
        let is_taken: Vec<_> =
            (0..ops.len()).map(|at| chains.values().any(|chain| chain.members.contains(&at))).collect();
        self.b.open();
        for (at, op) in ops.iter().enumerate() {
            if let Some(chain) = chains.remove(&at) {
                self.b.span = op.span;
                nest::build(&mut self.b, &chain, &ops);
            } else if !is_taken[at] {
                self.b.push(Op::clone(op));
            }
        }
        region.ops = self.b.close().ops;
    }

    /// By the position of the last operation of each.
    fn chains(&self, region: &Region, repeats: bool) -> BTreeMap<usize, Chain> {
        let function = &self.b.function;
        let mut chains = BTreeMap::<usize, Chain>::new();
        if region.ops.iter().all(|op| op.call().is_none() && !self.views.is_copied_by(op)) {
            return chains;
        }
        let index = Index::of(function, region, &self.views, &self.lenders);
        let traversals = traversals::find(&index);
        for at in (0..region.ops.len()).rev() {
            let is_free = |at: &usize| chains.values().all(|chain| !chain.members.contains(at));
            // One step that runs once gains too little for its code.
            if is_free(&at)
                && let Some(chain) = Chain::ending_at(&index, &traversals, at)
                && (repeats || chain.steps > 1)
                && chain.members.iter().all(is_free)
            {
                chains.insert(chain.end, chain);
            }
        }
        chains
    }
}
