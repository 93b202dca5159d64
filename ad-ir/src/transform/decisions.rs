//! What the passes have decided, for those who ask why, or whether fusion was worth it.

use crate::analysis::Verdict;
use crate::hash::{HashMap, HashSet};
use crate::ir::{Function, OpKind, Region, RegionId};
use proc_macro2::Span;

/// Each loop is named by its body.
#[derive(Default)]
pub struct Decisions {
    /// What is taped and why, a sentence each.
    pub sentences: Vec<String>,
    /// The loops that were there to be differentiated, each before those inside it.
    pub loops: Vec<PrimalLoop>,
    /// For a loop that fills its buffers, the copy that runs in its place if they are too long for that.
    pub fallbacks: HashMap<RegionId, RegionId>,
    /// For the loops that fusion has come to.
    pub fusion: HashMap<RegionId, Verdict<()>>,
    /// For the loops over the parts of a parallel one.
    pub threads: HashMap<RegionId, Verdict<()>>,
    /// The loops whose stencils are taped as one copy of the run that they read.
    pub stencil_copies: HashSet<RegionId>,
    /// The region of the reverse sweep for each of the forward sweep.
    pub mirrors: HashMap<RegionId, RegionId>,
}

pub struct PrimalLoop {
    pub body: RegionId,
    pub span: Span,
    /// How many loops are around it.
    pub depth: usize,
    pub within: Within,
}

/// What a loop is directly inside of.
#[derive(Clone, Copy)]
pub enum Within {
    Function,
    Loop,
    Branch,
    Closure,
}

impl Decisions {
    pub(super) fn list_loops(&mut self, function: &Function) {
        self.list(&function.body, 0, Within::Function);
    }

    /// Whether one of the most deeply nested loops is fused, or inside one that is.
    pub(super) fn fuse_a_deepest_loop(&self) -> bool {
        let deepest = self.loops.iter().map(|each| each.depth).max();
        let mut are_fused = Vec::new();
        self.loops.iter().any(|each| {
            are_fused.truncate(each.depth);
            are_fused.push(self.fusion.get(&each.body).is_some_and(Result::is_ok));
            Some(each.depth) == deepest && are_fused.contains(&true)
        })
    }

    fn list(&mut self, region: &Region, depth: usize, within: Within) {
        for op in &region.ops {
            for inner in op.regions.iter().filter(|inner| !inner.ops.is_empty()) {
                match op.kind {
                    OpKind::Loop(_) if self.fallbacks.values().any(|&copy| copy == inner.id) => {}
                    OpKind::Loop(_) => {
                        self.loops.push(PrimalLoop { body: inner.id, span: op.span, depth, within });
                        self.list(inner, depth + 1, Within::Loop);
                    }
                    OpKind::Call(_) => self.list(inner, depth, Within::Closure),
                    _ => self.list(inner, depth, Within::Branch),
                }
            }
        }
    }
}
