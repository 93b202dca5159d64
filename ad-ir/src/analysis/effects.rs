//! What a checkpoint has to know to run code twice and its effects once.

use super::surroundings::Slot;
use crate::hash::{HashMap, HashSet};
use crate::ir::{Effect, Function, Op, OpId, OpKind, Passing, Phase, Place, Region, Storage, Var};

/// Whether a second run leaves it out.
pub fn is_skipped(op: &Op) -> bool {
    match &op.kind {
        OpKind::Opaque(opaque) => opaque.effect != Effect::Harmless,
        _ => op.call().is_some_and(|call| call.phase == Phase::Plain),
    }
}

/// For each skipped operation: the places that it may change and other code then reads.
///
/// What is read only after a checkpointed loop is listed once, for that loop, since its own second runs do
/// without it.
pub type Followed = HashMap<OpId, Vec<Place>>;

pub fn followed(function: &Function) -> Followed {
    let mut liveness = Liveness {
        function,
        changed: HashSet::default(),
        followed: Followed::default(),
        in_checkpoint: false,
    };
    function.body.walk(&mut |op| {
        let written =
            op.written(function).filter(|place| is_skipped(op) && function.vars[place.root].mutable);
        liveness.changed.extend(written.map(|place| place.root));
    });
    if !liveness.changed.is_empty() {
        liveness.region(&function.body, &mut HashSet::default(), true);
    }
    liveness.followed
}

struct Liveness<'a> {
    function: &'a Function,
    changed: HashSet<Var>,
    followed: Followed,
    in_checkpoint: bool,
}

impl Liveness<'_> {
    fn is_read(&self, place: &Place, live: &HashSet<Var>) -> bool {
        let data = &self.function.vars[place.root];
        // The caller may read an output.
        let is_output = data.tainted && matches!(data.storage, Storage::Param(_, Passing::Unique));
        live.contains(&place.root) || is_output && !self.in_checkpoint
    }

    fn checkpointed_loop(&mut self, op: &Op, live: &mut HashSet<Var>) {
        let function = self.function;
        let body = &op.regions[0];
        let mut declared = HashSet::default();
        let mut changed = Vec::new();
        body.walk(&mut |op| {
            if let OpKind::Declare = op.kind {
                declared.insert(op.places[0].root);
            }
            for place in op.written(function).filter(|place| is_skipped(op) && self.is_read(place, live)) {
                let slot = Slot::around(function, place);
                if !declared.contains(&slot.var) && !changed.contains(&slot) {
                    changed.push(slot);
                }
            }
        });
        self.followed.insert(op.id(), changed.iter().map(|slot| slot.place(function)).collect());

        let mut in_steps = HashSet::default();
        let outer = std::mem::replace(&mut self.in_checkpoint, true);
        self.region(body, &mut in_steps, false);
        self.region(body, &mut in_steps.clone(), true);
        self.in_checkpoint = outer;
        live.extend(in_steps);
    }

    /// Turns what is live after `region` into what is live before it.
    fn region(&mut self, region: &Region, live: &mut HashSet<Var>, is_final: bool) {
        for op in region.ops.iter().rev() {
            match &op.kind {
                _ if is_skipped(op) && is_final => {
                    let places = op.written(self.function).filter(|place| self.is_read(place, live));
                    self.followed.insert(op.id(), places.cloned().collect());
                }
                _ if is_final && op.checkpoint().is_some() => self.checkpointed_loop(op, live),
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
                        let mut before = HashSet::default();
                        self.region(inner, &mut before, false);
                        live.extend(before);
                    }
                    if is_final {
                        op.regions.iter().for_each(|inner| self.region(inner, &mut live.clone(), true));
                    }
                    let roots = op.places.iter().map(|place| place.root);
                    live.extend(roots.filter(|var| self.changed.contains(var)));
                }
            }
        }
    }
}
