//! Finds the `Vec`s that a loop can take for slices.
//!
//! For all that LLVM knows, a store to an element of one `Vec` changes where another is, and how long. A slice
//! stays in registers.

use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Container, Function, Kind, Mutability, Op, OpId, OpKind, Optimisation, Region, Reshape, Storage, Value,
    Var,
};

pub struct View {
    pub var: Var,
    pub access: Mutability,
    /// The length that a shadow is given first.
    pub len: Option<Value>,
}

/// For each loop that has any. A loop inside one has its views too.
pub(super) fn plan(function: &Function) -> HashMap<OpId, Vec<View>> {
    let mut views = HashMap::default();
    if function.allows(Optimisation::Views) && function.forks.is_empty() {
        let mut lengthened = Vec::new();
        function.body.walk(&mut |op| {
            lengthened.extend(matches!(op.kind, OpKind::Reshape(Reshape::Lengthen(_))).then_some(op))
        });
        Planner { function, lengthened, views: &mut views }.region(&function.body, &HashSet::default());
    }
    views
}

struct Planner<'a> {
    function: &'a Function,
    lengthened: Vec<&'a Op>,
    views: &'a mut HashMap<OpId, Vec<View>>,
}

impl Planner<'_> {
    fn region(&mut self, region: &Region, viewed: &HashSet<Var>) {
        for op in region.ops.iter().filter(|op| !op.regions.is_empty() && op.call().is_none()) {
            let mut viewed = viewed.clone();
            if let OpKind::Loop(_) = op.kind {
                let body = &op.regions[0];
                let new = body.roots().into_iter().filter(|var| !viewed.contains(var));
                let views: Vec<_> = new.filter_map(|var| self.view(body, var)).collect();
                viewed.extend(views.iter().map(|view| view.var));
                self.views.insert(op.id(), views);
            }
            op.regions.iter().for_each(|inner| self.region(inner, &viewed));
        }
    }

    fn view(&self, body: &Region, var: Var) -> Option<View> {
        let function = self.function;
        let data = &function.vars[var];
        let is_written = body.any(&mut |op| op.written(function).any(|place| place.root == var));
        let access = if is_written { Mutability::Unique } else { Mutability::Shared };
        let mut len = None;
        match (&data.storage, function.types.kind(data.ty)) {
            (Storage::Local, _) if data.shadow => {
                let is_its_own = |op: &&&Op| {
                    op.places[0].root == var
                        && matches!(op.kind, OpKind::Reshape(Reshape::Lengthen(of)) if of == body.id)
                };
                len = Some(self.lengthened.iter().find(is_its_own)?.args[0]);
            }
            (Storage::Local, Kind::Sequence(Container::Vec, _)) => {}
            // The blocks of a loop that does nothing else with the tape, and has no loop inside to pack.
            (Storage::Tape, _) => {
                let is_in_the_way = |op: &Op| {
                    let is_other_stack =
                        |root: Var| root != var && matches!(function.vars[root].storage, Storage::Tape);
                    matches!(
                        op.kind,
                        OpKind::Tape(_)
                            | OpKind::Call(_)
                            | OpKind::Opaque(_)
                            | OpKind::Construct(_)
                            | OpKind::Declare
                            | OpKind::Loop(_)
                    ) || op.places.iter().any(|place| is_other_stack(place.root))
                };
                return (!body.any(&mut |op| is_in_the_way(op))).then_some(View { var, access, len });
            }
            _ => return None,
        }
        body.reaches_only_elements(function, var).then_some(View { var, access, len })
    }
}
