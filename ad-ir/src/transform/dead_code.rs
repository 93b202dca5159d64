//! Removes what has no effect and no live result, carried values and whole loops among them.

use crate::ir::*;
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Value(Value),
    /// An operation, by its position in a walk.
    Op(usize),
}

struct Uses<'a> {
    function: &'a Function,
    needs: HashMap<Node, Vec<Node>>,
    roots: Vec<Node>,
    count: usize,
}

pub fn run(function: &mut Function) {
    let mut uses = Uses { function, needs: HashMap::new(), roots: Vec::new(), count: 0 };
    uses.region(&function.body, None);
    let Uses { needs, roots: mut pending, .. } = uses;
    pending.extend(function.body.yields.iter().copied().map(Node::Value));
    let mut live = HashSet::new();
    while let Some(node) = pending.pop() {
        if live.insert(node) {
            pending.extend(needs.get(&node).into_iter().flatten());
        }
    }
    sweep(&mut function.body, &live, &mut 0);
}

impl Uses<'_> {
    fn has_effect(&self, op: &Op) -> bool {
        // What is not a number may be moved, and rustc infers types from it.
        let is_scalar = |&value: &Value| self.function.is_scalar(value);
        op.traps
            || match &op.kind {
                OpKind::Const(_) | OpKind::Seed | OpKind::SeedTangent | OpKind::If => false,
                OpKind::Load(Read::Move | Read::Clone | Read::Duplicate)
                | OpKind::Construct(Constructor::Array | Constructor::Tuple | Constructor::RepeatArray(_))
                    if self.function.types.is_plain_data(self.function.ty(op.results[0])) =>
                {
                    false
                }
                OpKind::Prim(_) | OpKind::Load(_) => !op.args.iter().chain(&op.results).all(is_scalar),
                OpKind::Query(query) => matches!(query, Query::OwnLen),
                OpKind::Loop(repeat) => !repeat.bounded,
                _ => true,
            }
    }

    fn need(&mut self, user: Node, used: impl IntoIterator<Item = Value>) {
        self.needs.entry(user).or_default().extend(used.into_iter().map(Node::Value));
    }

    fn region(&mut self, region: &Region, parent: Option<Node>) {
        for op in &region.ops {
            self.count += 1;
            let node = Node::Op(self.count);
            self.roots.extend(self.has_effect(op).then_some(node));
            self.needs.entry(node).or_default().extend(parent);
            op.results
                .iter()
                .for_each(|&result| self.needs.entry(Node::Value(result)).or_default().push(node));
            match op.kind {
                OpKind::If => {
                    self.need(node, op.operands());
                    for (at, &result) in op.results.iter().enumerate() {
                        self.need(Node::Value(result), op.regions.iter().map(|region| region.yields[at]));
                    }
                }
                OpKind::Loop(_) => {
                    let body = &op.regions[0];
                    self.need(node, op.limit().into_iter().chain([body.yields[0]]));
                    for (at, &init) in op.inits().iter().enumerate() {
                        self.need(Node::Value(op.results[at + 1]), [body.params[at + 1]]);
                        self.need(Node::Value(body.params[at + 1]), [init, body.yields[at + 1]]);
                    }
                    body.params
                        .iter()
                        .for_each(|&param| self.needs.entry(Node::Value(param)).or_default().push(node));
                }
                _ => self.need(
                    node,
                    op.operands().chain(op.regions.iter().flat_map(|region| region.yields.iter().copied())),
                ),
            }
            op.regions.iter().for_each(|region| self.region(region, Some(node)));
        }
    }
}

fn sweep(region: &mut Region, live: &HashSet<Node>, count: &mut usize) {
    let is_live = |value: &Value| live.contains(&Node::Value(*value));
    let keep = |values: &mut Vec<Value>, from: usize, kept: &[bool]| {
        let mut kept = std::iter::repeat_n(&true, from).chain(kept);
        values.retain(|_| kept.next() == Some(&true));
    };
    region.ops.retain_mut(|op| {
        *count += 1;
        let node = Node::Op(*count);
        op.regions.iter_mut().for_each(|region| sweep(region, live, count));
        match op.kind {
            OpKind::If => {
                let kept: Vec<_> = op.results.iter().map(is_live).collect();
                op.regions.iter_mut().for_each(|region| keep(&mut region.yields, 0, &kept));
                keep(&mut op.results, 0, &kept);
            }
            OpKind::Loop(Loop { bounded, .. }) => {
                let kept: Vec<_> = op.regions[0].params[1..].iter().map(is_live).collect();
                keep(&mut op.args, usize::from(bounded), &kept);
                keep(&mut op.results, 1, &kept);
                keep(&mut op.regions[0].params, 1, &kept);
                keep(&mut op.regions[0].yields, 1, &kept);
            }
            _ => {}
        }
        live.contains(&node)
    });
}
