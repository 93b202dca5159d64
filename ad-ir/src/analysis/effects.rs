//! What a checkpoint has to know to run code twice and its effects once.

use crate::ir::*;
use std::collections::{BTreeSet, HashMap, HashSet};

/// Whether a second run leaves it out.
pub fn is_skipped(op: &Op) -> bool {
    match &op.kind {
        OpKind::Opaque(opaque) => opaque.effect != Effect::Harmless,
        _ => op.call().is_some_and(|call| call.phase == Phase::Plain),
    }
}

/// For each skipped operation: the places that it may change and other code then reads.
pub type Followed = HashMap<*const Op, Vec<Place>>;

pub fn followed(function: &Function) -> Followed {
    let mut liveness = Liveness { function, changed: HashSet::new(), followed: Followed::new() };
    function.body.walk(&mut |op| {
        let written =
            op.written(function).filter(|place| is_skipped(op) && function.vars[place.root].mutable);
        liveness.changed.extend(written.map(|place| place.root));
    });
    if !liveness.changed.is_empty() {
        liveness.region(&function.body, &mut HashSet::new(), true);
    }
    liveness.followed
}

struct Liveness<'a> {
    function: &'a Function,
    changed: HashSet<Var>,
    followed: Followed,
}

impl Liveness<'_> {
    /// Turns what is live after `region` into what is live before it.
    fn region(&mut self, region: &Region, live: &mut HashSet<Var>, is_final: bool) {
        for op in region.ops.iter().rev() {
            match &op.kind {
                _ if is_skipped(op) && is_final => {
                    // The caller may read an output.
                    let is_read = |place: &&Place| {
                        let data = &self.function.vars[place.root];
                        live.contains(&place.root)
                            || data.tainted && matches!(data.storage, Storage::Param(_, Passing::Unique))
                    };
                    let places = op.written(self.function).filter(is_read).cloned().collect();
                    self.followed.insert(op, places);
                }
                _ if is_skipped(op) => {}
                OpKind::Declare | OpKind::Store | OpKind::Recycle | OpKind::Retire(_)
                    if op.places[0].path.is_empty() =>
                {
                    _ = live.remove(&op.places[0].root)
                }
                OpKind::If => {
                    let mut otherwise = live.clone();
                    self.region(&op.regions[0], live, is_final);
                    self.region(&op.regions[1], &mut otherwise, is_final);
                    live.extend(otherwise);
                }
                _ => {
                    // Any other region may run again after itself.
                    for inner in &op.regions {
                        let mut before = HashSet::new();
                        self.region(inner, &mut before, false);
                        live.extend(before);
                    }
                    op.regions
                        .iter()
                        .filter(|_| is_final)
                        .for_each(|inner| self.region(inner, &mut live.clone(), true));
                    live.extend(
                        op.places.iter().map(|place| place.root).filter(|var| self.changed.contains(var)),
                    );
                }
            }
        }
    }
}

/// What a second run of a loop's body needs from around it.
#[derive(Default)]
pub struct Surroundings {
    pub values: BTreeSet<Value>,
    pub read: BTreeSet<Var>,
    pub written: BTreeSet<Var>,
}

impl Surroundings {
    pub fn of(function: &Function, body: &Region, followed: &Followed) -> Self {
        let (mut found, mut inner) = (Self::default(), HashSet::new());
        inner.extend(body.params.iter().copied().map(Origin::Value));
        found.values.extend(&body.yields[1..]);
        body.walk(&mut |op| {
            let defined = op.results.iter().chain(op.regions.iter().flat_map(|region| &region.params));
            inner.extend(defined.copied().map(Origin::Value));
            inner.extend(matches!(op.kind, OpKind::Declare).then(|| Origin::Var(op.places[0].root)));
            if is_skipped(op) {
                for place in followed.get(&std::ptr::from_ref(op)).into_iter().flatten() {
                    found.written.insert(place.root);
                    found.values.extend(place.values());
                }
            } else {
                found.values.extend(
                    op.operands().chain(op.regions.iter().flat_map(|region| region.yields.iter().copied())),
                );
                found.read.extend(op.places.iter().map(|place| place.root));
                found.written.extend(op.written(function).map(|place| place.root));
            }
        });
        let is_outer = |&var: &Var| {
            !inner.contains(&Origin::Var(var))
                && !matches!(
                    function.vars[var].storage,
                    Storage::Global(_) | Storage::Tape | Storage::Callback
                )
        };
        found.values.retain(|&value| !inner.contains(&Origin::Value(value)));
        found.written.retain(is_outer);
        found.read.retain(|var| is_outer(var) && !found.written.contains(var));
        found
    }
}
