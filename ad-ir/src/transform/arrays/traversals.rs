//! Finds the loops that lowering has made of closures over elements, with the calls around each.
//!
//! Such a loop works on `Vec`s, which are gathered from arrays in the order of one frame. Afterwards they may be
//! scattered back, and its results may be assembled to an array.

use super::index::Index;
use crate::hash::HashMap;
use crate::ir::{ArrayCall, Constructor, Loop, Op, OpKind, Origin, Place, Query, Read, Step, Ty, Value, Var};

#[derive(Clone)]
pub struct Traversal {
    /// The positions of all its operations, in order.
    pub members: Vec<usize>,
    /// That of its loop.
    pub repeat: usize,
    pub inputs: Vec<Input>,
    /// The `Vec` that takes what the closure gives, and what becomes of that.
    pub output: Option<(Var, Outlet)>,
}

#[derive(Clone)]
pub struct Input {
    pub array: Place,
    pub items: Var,
    pub element: Ty,
    pub may_broadcast: bool,
    pub is_written: bool,
}

#[derive(Clone, Copy)]
pub enum Outlet {
    Array(Value),
    /// It takes the place of the input at this position.
    Input(usize),
}

/// By the position of the last operation of each.
pub fn find(index: &Index) -> HashMap<usize, Traversal> {
    let gathers = (0..index.ops.len()).filter(|&at| matches!(index.call_at(at), Some(ArrayCall::Gather)));
    let mut frames: Vec<_> = gathers.map(|at| index.ops[at].places[1].root).collect();
    frames.dedup();
    let found = frames.into_iter().filter_map(|frame| Traversal::of(index, frame));
    found.filter_map(|traversal| Some((*traversal.members.last()?, traversal))).collect()
}

impl Traversal {
    fn of(index: &Index, frame: Var) -> Option<Self> {
        let members = index.initialisation(frame)?.to_vec();
        let mut found = Self { members, repeat: 0, inputs: Vec::new(), output: None };
        let mut limits = Vec::new();
        let mut broadcasts = HashMap::default();
        for &at in index.users(Origin::Var(frame)) {
            let op = &index.ops[at];
            found.members.push(at);
            match (index.call_at(at), &op.kind) {
                (Some(ArrayCall::Broadcast), _) => {
                    let (view, declaration) = index.declared_from(at)?;
                    found.members.push(declaration);
                    broadcasts.insert(view, &op.places[0]);
                }
                (Some(ArrayCall::Gather), _) => {
                    found.add_input(index, at, broadcasts.get(&op.places[0].root).copied())?
                }
                (Some(ArrayCall::Assemble), _) => {
                    found.add_output(index, op, Outlet::Array(op.results[0]))?
                }
                (Some(ArrayCall::Scatter), _) => {
                    let input = found.inputs.iter().position(|input| input.array.is_same(&op.places[0]))?;
                    found.inputs[input].is_written = true;
                    found.add_output(index, op, Outlet::Input(input))?;
                }
                (_, OpKind::Opaque(_)) if op.places.len() == 1 && op.args.is_empty() => {
                    limits.extend(&op.results)
                }
                _ => return None,
            }
        }
        for &at in found.inputs.iter().flat_map(|input| index.users(Origin::Var(input.items))) {
            if let OpKind::Query(Query::Len) = index.ops[at].kind {
                found.members.push(at);
                limits.push(index.ops[at].results[0]);
            }
        }
        let is_its_loop = |op: &Op| {
            let is_plain =
                matches!(op.kind, OpKind::Loop(Loop { bounded: true, stops_early: false, reversed: false }));
            is_plain && limits.contains(&op.args[0])
        };
        found.repeat = index.ops.iter().position(is_its_loop)?;
        found.members.push(found.repeat);
        found.members.sort();
        found.members.dedup();
        (found.keeps_to_its_elements(index) && index.is_closed(&found.members, &found.results(index.ops)))
            .then_some(found)
    }

    /// `source` is the array that is broadcast, if the gather `at` is from that.
    fn add_input(&mut self, index: &Index, at: usize, source: Option<&Place>) -> Option<()> {
        let types = &index.function.types;
        let (items, declaration) = index.declared_from(at)?;
        let element =
            types.element(index.function.vars[items].ty).filter(|&it| types.scalar_name(it).is_some())?;
        let array = source.unwrap_or(&index.ops[at].places[0]).clone();
        self.members.push(declaration);
        self.inputs.push(Input { array, items, element, may_broadcast: source.is_some(), is_written: false });
        Some(())
    }

    fn add_output(&mut self, index: &Index, op: &Op, outlet: Outlet) -> Option<()> {
        let (items, moved) = index.moved_from(op.args[0])?;
        self.members.push(moved);
        if matches!(outlet, Outlet::Input(input) if self.inputs[input].items == items) {
            return Some(());
        }
        let [made, declaration] = index.initialisation(items)?;
        self.members.extend([made, declaration]);
        let is_new = matches!(index.ops[made].kind, OpKind::Construct(Constructor::RepeatVec));
        (self.output.replace((items, outlet)).is_none() && is_new).then_some(())
    }

    /// Whether each iteration touches only its own item of each `Vec`, and gives one result if there are any.
    fn keeps_to_its_elements(&self, index: &Index) -> bool {
        let repeat = &index.ops[self.repeat];
        let body = &repeat.regions[0];
        let counter = body.params[0];
        let is_output = |place: &Place| self.output.is_some_and(|(output, _)| output == place.root);
        let mut accesses = 0;
        let mut outputs = 0;
        let strays = body.any(&mut |op| {
            let input =
                op.places.iter().find_map(|place| self.inputs.iter().find(|it| it.items == place.root));
            if input.is_none() && !op.places.iter().any(is_output) {
                return false;
            }
            accesses += 1;
            outputs += usize::from(input.is_none());
            let is_allowed = match op.kind {
                OpKind::Load(Read::Move | Read::Coerce) => input.is_some(),
                OpKind::Store => input.is_none_or(|input| input.is_written),
                _ => false,
            };
            !is_allowed
                || !index.function.is_on_scalars(op)
                || !matches!(op.places[0].path[..], [Step::Index(at, _)] if at == counter)
        });
        let mut uses = 0;
        body.each_use(&mut |value| uses += usize::from(value == counter));
        let always_given = body.ops.iter().filter(|op| op.places.iter().any(is_output)).count();
        !strays
            && uses == accesses
            && [outputs, always_given] == [usize::from(self.output.is_some()); 2]
            && repeat.can_be_copied(index.function)
    }

    /// What its loop carries, and then the array that it makes.
    pub fn results(&self, ops: &[Op]) -> Vec<Value> {
        let array = if let Some((_, Outlet::Array(array))) = self.output { Some(array) } else { None };
        ops[self.repeat].results[1..].iter().copied().chain(array).collect()
    }

    /// Whether it only makes an array, each element of which it would give at any other time too.
    pub fn is_pure(&self, index: &Index) -> bool {
        let repeat = &index.ops[self.repeat];
        let Some((output, Outlet::Array(_))) = self.output else { return false };
        let mut own = vec![output];
        repeat.inits().is_empty()
            && !repeat.any(&mut |op| {
                own.extend(matches!(op.kind, OpKind::Declare).then(|| op.places[0].root));
                op.written(index.function).any(|place| !own.contains(&place.root))
            })
    }
}
