//! The order of each region's statements, and where its declarations go.

use super::{Stretch, Usage, stretches};
use crate::hash::{HashMap, HashSet};
use crate::ir::{Callee, FloatFn, Function, Op, OpId, OpKind, Optimisation, Region};
use std::collections::BTreeMap;

/// The most operations of a region that is not long.
const LONGEST_SHORT: usize = 200;

pub struct RegionPlan<'a> {
    /// It declares keys and shadows as late as it can, which is when rustc knows their types. See
    /// Note [Few open questions].
    pub is_long: bool,
    /// Each with the declarations that were put off until then.
    pub stretches: Vec<(Vec<&'a Op>, Stretch<'a>)>,
    /// The declarations that were put off and never came due.
    pub unused: Vec<&'a Op>,
    /// The calls, by site, that may be of a float's operator or method and have both their halves here. Their
    /// partials wait in a variable, and not on the tape.
    pub nearby_calls: Vec<u32>,
}

pub(super) fn plan<'a>(function: &'a Function, usage: &Usage) -> HashMap<OpId, RegionPlan<'a>> {
    let mut regions = vec![&function.body];
    function.body.walk(&mut |op| regions.extend(&op.regions));
    let plan = |region: &'a Region| Some((region.ops.first()?.id(), RegionPlan::of(function, usage, region)));
    regions.into_iter().filter_map(plan).collect()
}

impl<'a> RegionPlan<'a> {
    fn of(function: &Function, usage: &Usage, region: &'a Region) -> Self {
        // The two sweeps are one expression, which has to come last.
        let has_sweeps = region.ops.iter().any(|op| matches!(op.kind, OpKind::Sweeps));
        let is_short = region.ops.len() <= LONGEST_SHORT && function.allows(Optimisation::ShortForms);
        let is_long = !is_short && !has_sweeps;

        let mut postponed = BTreeMap::new();
        let mut stretches = Vec::new();
        for stretch in stretches::divide(function, usage, &region.ops) {
            if is_long
                && let [op] = stretch.ops
                && declares_empty_shadow(function, op)
            {
                postponed.insert(op.places[0].root, op);
                continue;
            }
            let mut due = Vec::new();
            for op in stretch.ops.iter().filter(|_| is_long) {
                op.walk(&mut |op| due.extend(op.places.iter().filter_map(|at| postponed.remove(&at.root))));
            }
            stretches.push((due, stretch));
        }
        let unused = postponed.into_values().collect();
        Self { is_long, stretches, unused, nearby_calls: nearby_calls(region) }
    }
}

fn declares_empty_shadow(function: &Function, op: &Op) -> bool {
    matches!(op.kind, OpKind::Declare) && op.args.is_empty() && function.vars[op.places[0].root].shadow
}

fn nearby_calls(region: &Region) -> Vec<u32> {
    let may_be_of_floats = |callee: &Callee| match callee {
        Callee::Method(name, _) => FloatFn::method(&name.to_string()).is_some(),
        _ => matches!(callee, Callee::Operator(_)),
    };
    let mut recorded = HashSet::default();
    let calls = region.ops.iter().filter_map(Op::call);
    let candidates = calls.filter(|call| !call.is_second && may_be_of_floats(&call.callee));
    candidates.map(|call| call.site).filter(|&site| !recorded.insert(site)).collect()
}
