//! Finds the stores that may go to a field which is marked `skip`, and the parameters that reach each.
//!
//! Only rustc knows which fields are marked. So a way from a parameter to a store comes with its *gate*: the
//! last field that it reads. In `self.time += self.step` nothing is lost if both are marked.

use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Call, Callee, Constructor, Function, Kind, Mutability, Op, OpId, OpKind, Origin, Pass, Phase, Place,
    Prim, Step, Storage, Value, VarData,
};
use pullback_rules::dense::{self, Use};
use std::collections::BTreeMap;

/// The bit of what a closure parameter gives, after those of the parameters.
const CLOSURES: u128 = 1 << u64::BITS;

/// One of the places of an operation.
pub type Gate = (OpId, usize);

/// Where an operation puts a value.
#[derive(Clone, Copy)]
pub enum Destination {
    Place(usize),
    /// The same, if the method turns out to take `&mut self`.
    Receiver(usize),
    /// The field of the result that this argument becomes.
    Field(usize),
}

pub struct Store {
    pub destination: Destination,
    /// The parameters that reach it, as bits, by each gate or by none.
    pub sources: Vec<(Option<Gate>, u128)>,
}

#[derive(Default)]
pub struct Stores {
    pub of: HashMap<OpId, Vec<Store>>,
    pub gates: HashSet<Gate>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Holder(Origin),
    Call(u32),
    Closures,
}

/// A node that something is taken from, and the gate on the way with its number.
type Edge = (Node, Option<usize>);

struct Graph<'a> {
    function: &'a Function,
    /// Whether it has a shadow. Without one it is a constant, or nothing uses it.
    is_active: &'a dyn Fn(Origin) -> bool,
    inflows: HashMap<Node, Vec<Edge>>,
    gates: Vec<Gate>,
    stores: Vec<(OpId, Destination, Vec<Edge>)>,
}

impl Stores {
    pub fn of(function: &Function, is_active: &dyn Fn(Origin) -> bool) -> Self {
        let mut graph =
            Graph { function, is_active, inflows: HashMap::default(), gates: Vec::new(), stores: Vec::new() };
        function.body.walk(&mut |op| graph.add(op));
        let mut stores = Self::default();
        if graph.stores.is_empty() {
            return stores;
        }
        let parameters = graph.parameters();
        for (op, destination, edges) in &graph.stores {
            let sources = graph.sources(edges, &parameters);
            if !sources.is_empty() {
                stores.gates.extend(sources.iter().filter_map(|(gate, _)| *gate));
                stores.of.entry(*op).or_default().push(Store { destination: *destination, sources });
            }
        }
        stores
    }
}

impl Graph<'_> {
    fn value(&self, value: Value) -> Option<Edge> {
        let function = self.function;
        let can_vary = function.values[value].tainted && function.types.may_hold_floats(function.ty(value));
        can_vary.then_some((Node::Holder(Origin::Value(value)), None))
    }

    fn may_be_skipped(&self, place: &Place) -> bool {
        let data = &self.function.vars[place.root];
        place.path.iter().any(|step| matches!(step, Step::Field(_) | Step::Variant(..)))
            && !data.shadow
            && !self.function.types.is_transparent(data.ty)
            && self.function.types.may_hold_floats(place.ty)
    }

    fn place(&mut self, op: &Op, at: usize) -> Option<Edge> {
        let place = &op.places[at];
        let root = Origin::Var(place.root);
        if !self.function.vars[place.root].tainted || !self.function.types.may_hold_floats(place.ty) {
            return None;
        }
        if !self.may_be_skipped(place) {
            return Some((Node::Holder(root), None));
        }
        (self.is_active)(root).then(|| {
            self.gates.push((op.id(), at));
            (Node::Holder(root), Some(self.gates.len() - 1))
        })
    }

    fn flow(&mut self, from: impl IntoIterator<Item = Edge>, to: Origin) {
        self.inflows.entry(Node::Holder(to)).or_default().extend(from);
    }

    fn pass(&mut self, from: &[Value], to: &[Value]) {
        from.iter().zip(to).for_each(|(&from, &to)| self.flow(self.value(from), Origin::Value(to)));
    }

    fn store(&mut self, op: &Op, destination: Destination, from: Vec<Edge>) {
        let (Destination::Place(at) | Destination::Receiver(at)) = destination else {
            return self.stores.push((op.id(), destination, from));
        };
        let root = Origin::Var(op.places[at].root);
        self.flow(from.iter().copied(), root);
        if self.may_be_skipped(&op.places[at]) && (self.is_active)(root) {
            self.stores.push((op.id(), destination, from));
        }
    }

    fn add(&mut self, op: &Op) {
        let args: Vec<_> = op.args.iter().filter_map(|&arg| self.value(arg)).collect();
        match &op.kind {
            OpKind::Prim(Prim::Float(function)) if function.is_flat() => {}
            OpKind::Prim(_) => self.flow(args, Origin::Value(op.results[0])),
            OpKind::Construct(constructor) => {
                let result = Origin::Value(op.results[0]);
                self.flow(args, result);
                let kind = self.function.types.kind(self.function.ty(op.results[0]));
                let is_users = matches!(constructor, Constructor::Record(..))
                    && !matches!(kind, Kind::Option(_) | Kind::Result(..));
                for (at, &arg) in op.args.iter().enumerate().filter(|_| is_users) {
                    if (self.is_active)(result) {
                        self.store(op, Destination::Field(at), Vec::from_iter(self.value(arg)));
                    }
                }
            }
            OpKind::Declare | OpKind::Store | OpKind::Insert | OpKind::Accumulate | OpKind::Reshape(_) => {
                self.store(op, Destination::Place(0), args);
            }
            OpKind::Load(_) | OpKind::Take | OpKind::Remove | OpKind::Unpack(..) => {
                for (&result, at) in op.results.iter().rev().zip((0..op.places.len()).rev()) {
                    let from = self.place(op, at);
                    self.flow(from, Origin::Value(result));
                }
            }
            OpKind::Swap => {
                for (from, to) in [(0, 1), (1, 0)] {
                    let from = self.place(op, from);
                    self.store(op, Destination::Place(to), Vec::from_iter(from));
                }
            }
            OpKind::If => op.regions.iter().for_each(|region| self.pass(&region.yields, &op.results)),
            OpKind::Loop(_) => {
                let body = &op.regions[0];
                self.pass(op.inits(), &body.params[1..]);
                self.pass(&body.yields[1..], &body.params[1..]);
                self.pass(&body.params[1..], &op.results[1..]);
            }
            OpKind::Call(call) if matches!(call.phase, Phase::Record | Phase::Tangent) => self.call(op, call),
            _ => {}
        }
    }

    fn call(&mut self, op: &Op, call: &Call) {
        let site = (Node::Call(call.site), None);
        let mut given = Vec::new();
        for argument in &call.arguments {
            given.push(match &argument.pass {
                Pass::Value(at) if argument.active => self.value(op.args[*at]),
                Pass::Borrow(at, _) | Pass::Native(at) if argument.active => self.place(op, *at),
                Pass::Closure(at, parameters) => {
                    parameters.iter().for_each(|&(var, _)| self.flow([site], Origin::Var(var)));
                    op.regions[*at].yields.first().and_then(|&result| self.value(result))
                }
                _ => None,
            });
        }
        given.push(matches!(call.callee, Callee::Callback(_)).then_some((Node::Closures, None)));
        self.inflows.entry(site.0).or_default().extend(given.iter().flatten());
        self.flow([site], Origin::Value(op.results[0]));
        for (position, argument) in call.arguments.iter().enumerate() {
            let Pass::Borrow(at, Mutability::Unique) = argument.pass else { continue };
            let destination = match &call.callee {
                Callee::Method(name, _) if position == 0 && !dense::has(&name.to_string(), Use::Writes) => {
                    Destination::Receiver(at)
                }
                _ => Destination::Place(at),
            };
            let others = given.iter().enumerate().filter(|&(other, _)| other != position);
            self.store(op, destination, others.filter_map(|(_, edge)| *edge).collect());
        }
    }

    /// The parameters that reach each node, by any way.
    fn parameters(&self) -> HashMap<Node, u128> {
        let mut outflows = HashMap::<Node, Vec<Node>>::default();
        for (&to, edges) in &self.inflows {
            edges.iter().for_each(|&(from, _)| outflows.entry(from).or_default().push(to));
        }
        let inputs = self.function.inputs.iter().map(|&var| Node::Holder(Origin::Var(var)));
        let mut pending: Vec<_> =
            inputs.chain([Node::Closures]).map(|node| (node, self.own_bit(node))).collect();
        let mut reached = HashMap::<Node, u128>::default();
        while let Some((node, bits)) = pending.pop() {
            let known = reached.entry(node).or_default();
            if bits & !*known != 0 {
                *known |= bits;
                pending.extend(outflows.get(&node).into_iter().flatten().map(|&to| (to, *known)));
            }
        }
        reached
    }

    fn own_bit(&self, node: Node) -> u128 {
        match node {
            Node::Closures => CLOSURES,
            Node::Holder(Origin::Var(var)) => match &self.function.vars[var] {
                VarData { storage: Storage::Param(at, _), shadow: false, .. } => 1 << at,
                _ => 0,
            },
            _ => 0,
        }
    }

    /// Follows `edges` back to the first gates and to the parameters.
    fn sources(&self, edges: &[Edge], parameters: &HashMap<Node, u128>) -> Vec<(Option<Gate>, u128)> {
        let mut pending = edges.to_vec();
        let mut seen = HashSet::default();
        let mut direct = 0;
        let mut gated = BTreeMap::new();
        while let Some((node, gate)) = pending.pop() {
            let bits = parameters.get(&node).copied().unwrap_or(0);
            if let Some(gate) = gate {
                gated.insert(gate, bits);
            } else if bits & !direct != 0 && seen.insert(node) {
                direct |= self.own_bit(node);
                pending.extend(self.inflows.get(&node).into_iter().flatten());
            }
        }
        let gated = gated.into_iter().map(|(gate, bits)| (Some(self.gates[gate]), bits & !direct));
        [(None, direct)].into_iter().chain(gated).filter(|&(_, bits)| bits != 0).collect()
    }
}
