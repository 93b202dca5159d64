//! Which floats have to keep their bits. The rest serve only derivatives, where an ulp is no matter.

use crate::hash::{HashMap, HashSet};
use crate::ir::{Function, OpKind, Place, Storage, Value};

/// What the result, the path taken, or any code of the user's may depend on.
pub fn exact_values(function: &Function) -> HashSet<Value> {
    let mut sources = HashMap::<Value, Vec<Value>>::default();
    // A second yield is a tangent.
    let mut pending = Vec::from_iter(function.body.yields.first().copied());
    function.body.walk(&mut |op| {
        let mut flow = |to: Value, from: &[Value]| sources.entry(to).or_default().extend(from);
        pending.extend(op.places.iter().flat_map(Place::values));
        let is_for_derivatives = |place: &Place| {
            function.vars[place.root].shadow || matches!(function.vars[place.root].storage, Storage::Tape)
        };
        match op.kind {
            OpKind::Prim(_) if !op.traps => flow(op.results[0], &op.args),
            OpKind::If => {
                pending.extend(&op.args);
                for region in &op.regions {
                    op.results
                        .iter()
                        .zip(&region.yields)
                        .for_each(|(&result, &value)| flow(result, &[value]));
                }
            }
            OpKind::Loop(_) => {
                let body = &op.regions[0];
                pending.extend(op.limit().into_iter().chain([body.yields[0]]));
                for (at, &init) in op.inits().iter().enumerate() {
                    flow(op.results[at + 1], &[body.params[at + 1]]);
                    flow(body.params[at + 1], &[init, body.yields[at + 1]]);
                }
            }
            OpKind::Tape(_) => {}
            _ if op.call().is_none() && op.places.first().is_some_and(is_for_derivatives) => {}
            _ => pending.extend(op.args.iter().chain(op.regions.iter().flat_map(|region| &region.yields))),
        }
    });
    let mut exact = HashSet::default();
    while let Some(value) = pending.pop() {
        if exact.insert(value) {
            pending.extend(sources.get(&value).into_iter().flatten());
        }
    }
    exact
}
