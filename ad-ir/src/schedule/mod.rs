//! The last pass: makes every choice of how a derivative is to run, so that `emit` only prints.
//!
//! Needs a finished function whose operations have ids. Changes nothing, and leaves side tables. A
//! [`Schedule`] borrows its function, so no pass can outdate it.
//!
//! No choice here changes the bits of a primal float without `fast_math`, or the order of effects and panics.
//! A loop that is given a faster form keeps its scalar one, for when a check at run time fails.

mod body;
mod cost;
pub mod explain;
mod items;
mod lanes;
mod loops;
pub(crate) mod packs;
pub(crate) mod products;
mod regions;
mod reruns;
mod searches;
mod stretches;
mod usage;
pub(crate) mod vectors;
mod views;

pub(crate) use body::{BodyPlan, callee_key, is_by_name};
pub(crate) use items::{Group, by_item};
pub(crate) use lanes::{LaneForm, kind_of};
pub(crate) use loops::{Lanes, LoopPlan};
pub(crate) use regions::RegionPlan;
pub(crate) use reruns::{Checkpoint, Closure, Input, Reruns, Saved};
pub(crate) use searches::Search;
pub(crate) use stretches::{Stretch, Unguarded, is_guarded, share_a_check};
pub(crate) use usage::{Usage, origin};
pub(crate) use views::View;

use crate::Derivative;
use crate::hash::HashMap;
use crate::ir::{Function, Op, OpId, Region};

pub(crate) struct Schedule<'a> {
    pub function: &'a Function,
    pub derivative: Derivative,
    pub usage: Usage,
    pub body: BodyPlan,
    pub reruns: Reruns<'a>,
    loops: HashMap<OpId, LoopPlan<'a>>,
    views: HashMap<OpId, Vec<View>>,
    /// By the first operation of each.
    regions: HashMap<OpId, RegionPlan<'a>>,
}

impl<'a> Schedule<'a> {
    pub fn of(function: &'a Function, derivative: Derivative) -> Self {
        let usage = Usage::of(function);
        let loops = loops::plan(function, &usage);
        Self {
            function,
            derivative,
            body: BodyPlan::of(function, derivative, &loops),
            reruns: Reruns::of(function, &usage),
            regions: regions::plan(function, &usage),
            views: views::plan(function),
            loops,
            usage,
        }
    }

    pub fn of_loop(&self, op: &Op) -> &LoopPlan<'a> {
        &self.loops[&op.id()]
    }

    pub fn views_of(&self, op: &Op) -> &[View] {
        self.views.get(&op.id()).map_or(&[], Vec::as_slice)
    }

    /// `None` if it has no operations.
    pub fn of_region(&self, region: &Region) -> Option<&RegionPlan<'a>> {
        region.ops.first().map(|first| &self.regions[&first.id()])
    }
}
