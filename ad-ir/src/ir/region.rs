//! Regions, and the ways to visit what is in them.

use super::{Function, Op, OpKind, Query, Read, Set, Step, Table, Value, Var};
use crate::hash::HashSet;

/// Names a region across clones and rewrites.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RegionId(pub u32);

#[derive(Clone, Debug, Default)]
pub struct Region {
    pub id: RegionId,
    pub params: Vec<Value>,
    pub ops: Vec<Op>,
    pub yields: Vec<Value>,
}

impl Region {
    /// Visits every operation, each before those inside it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Op)) {
        for op in &self.ops {
            op.walk(visit);
        }
    }

    pub fn walk_mut(&mut self, visit: &mut dyn FnMut(&mut Op)) {
        for op in &mut self.ops {
            visit(op);
            for region in &mut op.regions {
                region.walk_mut(visit);
            }
        }
    }

    /// Visits this region and all inside it, innermost first.
    pub fn each_region_mut(&mut self, visit: &mut dyn FnMut(&mut Region)) {
        for op in &mut self.ops {
            for region in &mut op.regions {
                region.each_region_mut(visit);
            }
        }
        visit(self);
    }

    /// Whether an operation passes `test`. They are tried in the order of a walk.
    pub fn any(&self, test: &mut dyn FnMut(&Op) -> bool) -> bool {
        self.ops.iter().any(|op| op.any(test))
    }

    /// The values that it and the regions inside it define, but for constants.
    pub fn definitions(&self) -> HashSet<Value> {
        let mut defined: HashSet<_> = self.params.iter().copied().collect();
        self.walk(&mut |op| {
            if !matches!(op.kind, OpKind::Const(_)) {
                defined.extend(&op.results);
            }
            for region in &op.regions {
                defined.extend(&region.params);
            }
        });
        defined
    }

    /// The variables that it and the regions inside it name, each once.
    pub fn roots(&self) -> Vec<Var> {
        let mut seen = Set::default();
        let mut roots = Vec::new();
        self.walk(&mut |op| {
            for place in &op.places {
                if seen.insert(place.root) {
                    roots.push(place.root);
                }
            }
        });
        roots
    }

    /// Whether it only reads and writes what is in the items of the sequence `var`, and never runs again for a
    /// checkpoint.
    pub fn reaches_only_elements(&self, function: &Function, var: Var) -> bool {
        let is_access = |op: &Op| {
            let is_inside = matches!(op.places[0].path.first(), Some(Step::Index(..) | Step::Range(..)));
            match op.kind {
                OpKind::Query(Query::Len) => true,
                OpKind::Query(Query::InBounds) | OpKind::Reshape(_) => is_inside,
                OpKind::Load(Read::Move | Read::Coerce) | OpKind::Store => {
                    is_inside && function.is_on_scalars(op)
                }
                OpKind::Take | OpKind::Accumulate | OpKind::Clear => is_inside,
                _ => false,
            }
        };
        !self.any(&mut |op| {
            matches!(op.kind, OpKind::Checkpoint(_))
                || op.call().is_some() && !op.regions.is_empty()
                || op.places.iter().any(|place| place.root == var) && !is_access(op)
        })
    }

    pub fn touches(&self, var: Var) -> bool {
        self.any(&mut |op| op.places.iter().any(|place| place.root == var))
    }

    /// Removes the operations that fail `keep`, here and in all regions inside.
    pub fn retain(&mut self, keep: impl Fn(&Op) -> bool) {
        self.each_region_mut(&mut |region| region.ops.retain(&keep));
    }

    /// Visits every use of a value, yields included.
    pub fn each_use(&self, visit: &mut dyn FnMut(Value)) {
        for op in &self.ops {
            op.each_operand(visit);
            for region in &op.regions {
                region.each_use(visit);
            }
        }
        for &value in &self.yields {
            visit(value);
        }
    }

    pub fn each_use_mut(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        for op in &mut self.ops {
            op.operands_mut(visit);
            for region in &mut op.regions {
                region.each_use_mut(visit);
            }
        }
        for value in &mut self.yields {
            visit(value);
        }
    }

    pub fn substitute(&mut self, replaced: &Table<Value, Value>) {
        self.each_use_mut(&mut |value| {
            if let Some(&replacement) = replaced.get(*value) {
                *value = replacement;
            }
        });
    }
}
