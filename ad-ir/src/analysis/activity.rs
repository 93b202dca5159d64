//! Finds the values and variables that need a shadow.
//!
//! One is *active* if it is varied, which is to say that an input reaches it, and useful, which is
//! to say that it reaches an output. Both are reachability in one graph of data flow, through
//! loops and memory. A variable is one node for its whole life; lowering's taint refines that.

use crate::ir::{
    Call, Callee, Container, Function, Key, Kind, Op, OpKind, Origin, Pass, Passing, Place, Prim, Region,
    Reshape, Set, Storage, Table, Value, Var,
};

#[derive(Clone, Copy)]
enum Node {
    Holder(Origin),
    /// The call at this site.
    Call(u32),
}

impl Key for Node {
    fn number(self) -> usize {
        match self {
            Self::Holder(origin) => 2 * origin.number(),
            Self::Call(site) => 2 * site as usize + 1,
        }
    }
}

pub struct Activity {
    active: Set<Node>,
}

#[derive(Default)]
struct Graph {
    forward: Table<Node, Vec<Node>>,
    backward: Table<Node, Vec<Node>>,
    sources: Vec<Node>,
    sinks: Vec<Node>,
}

fn reach(edges: &Table<Node, Vec<Node>>, mut pending: Vec<Node>, within: &dyn Fn(Node) -> bool) -> Set<Node> {
    let mut seen = Set::default();
    while let Some(node) = pending.pop() {
        if within(node)
            && seen.insert(node)
            && let Some(next) = edges.get(node)
        {
            pending.extend_from_slice(next);
        }
    }
    seen
}

impl Activity {
    pub fn of(function: &Function) -> Self {
        let mut graph = Graph::default();
        function.body.walk(&mut |op| graph.add(function, op));
        let var = |&var: &Var| Node::Holder(Origin::Var(var));
        graph.sources.extend(function.inputs.iter().map(var));
        graph.sinks.extend(function.body.yields.iter().map(|&value| Node::Holder(Origin::Value(value))));
        let is_output = |var: &&Var| {
            let data = &function.vars[**var];
            data.shadow || matches!(data.storage, Storage::Param(_, Passing::Unique))
        };
        graph.sinks.extend(function.inputs.iter().filter(is_output).map(var));
        // It may be a `&mut` from constant code. Then it has no shadow type, which is the refusal.
        for &origin in &function.receivers {
            if let Origin::Var(var) = origin
                && !matches!(
                    function.types.kind(function.vars[var].ty),
                    Kind::Sequence(Container::Vec | Container::Array, _)
                )
            {
                graph.sinks.push(Node::Holder(origin));
            }
        }
        let varied = reach(&graph.forward, graph.sources, &|_| true);
        Self { active: reach(&graph.backward, graph.sinks, &|node| varied.contains(node)) }
    }

    pub fn value(&self, value: Value) -> bool {
        self.active.contains(Node::Holder(Origin::Value(value)))
    }

    pub fn var(&self, var: Var) -> bool {
        self.active.contains(Node::Holder(Origin::Var(var)))
    }

    pub fn place(&self, function: &Function, place: &Place) -> bool {
        self.var(place.root) && function.types.may_hold_floats(place.ty)
    }

    /// Whether `op` is certain to be given a derivative, whatever the types are that only rustc knows.
    pub fn is_given_floats(&self, function: &Function, op: &Op) -> bool {
        let is_plain_input = |place: &Place| {
            function.inputs.contains(&place.root)
                && function.types.is_transparent(function.vars[place.root].ty)
        };
        op.args.iter().any(|&arg| function.types.is_float(function.ty(arg)) && self.value(arg))
            || op.places.iter().any(|place| is_plain_input(place) && self.place(function, place))
    }

    /// Whether the call is given a derivative, and so has to go through its callee's rule.
    pub fn call(&self, call: &Call) -> bool {
        self.active.contains(Node::Call(call.site))
    }
}

/// The seeds that a caller gives to a reverse sweep. In second order they have tangents.
fn seeds(region: &Region) -> impl Iterator<Item = &Value> {
    region.ops.iter().filter(|op| matches!(op.kind, OpKind::Seed)).flat_map(|op| &op.results)
}

impl Graph {
    fn flow(&mut self, from: Option<Node>, to: Option<Node>) {
        if let Some((from, to)) = from.zip(to) {
            self.forward.entry(from).push(to);
            self.backward.entry(to).push(from);
        }
    }

    fn add(&mut self, function: &Function, op: &Op) {
        let types = &function.types;
        let value = |&value: &Value| {
            let can_vary = function.values[value].tainted && types.may_hold_floats(function.ty(value));
            can_vary.then_some(Node::Holder(Origin::Value(value)))
        };
        let place = |place: &Place| {
            let can_vary = function.vars[place.root].tainted && types.may_hold_floats(place.ty);
            can_vary.then_some(Node::Holder(Origin::Var(place.root)))
        };
        match &op.kind {
            OpKind::Prim(Prim::Float(function)) if function.is_flat() => {}
            OpKind::Prim(Prim::Size | Prim::Common(_) | Prim::Vanished | Prim::Marked | Prim::Tangent) => {}
            OpKind::Prim(Prim::Alike) => self.flow(value(&op.args[1]), value(&op.results[0])),
            OpKind::Prim(Prim::Doubt(_) | Prim::Report(_) | Prim::Mark | Prim::WithTangent) => {
                self.flow(value(&op.args[0]), value(&op.results[0]));
            }
            OpKind::Reshape(Reshape::Mark) => {}
            OpKind::Prim(_) | OpKind::Construct(_) => {
                op.args.iter().for_each(|arg| self.flow(value(arg), value(&op.results[0])));
            }
            OpKind::Declare
            | OpKind::Store
            | OpKind::Insert
            | OpKind::Accumulate
            | OpKind::AccumulateScaled
            | OpKind::Reshape(_) => {
                op.args.iter().for_each(|arg| self.flow(value(arg), place(&op.places[0])));
                self.flow(op.places.get(1).and_then(place), place(&op.places[0]));
            }
            OpKind::Sweeps => {
                self.sinks.extend(op.regions[0].yields.iter().filter_map(value));
                self.sources.extend(seeds(&op.regions[1]).filter_map(value));
            }
            OpKind::Load(_) | OpKind::Take | OpKind::Remove | OpKind::Unpack(..) => {
                op.results.iter().for_each(|result| self.flow(place(&op.places[0]), value(result)));
            }
            OpKind::Swap => {
                self.flow(place(&op.places[0]), place(&op.places[1]));
                self.flow(place(&op.places[1]), place(&op.places[0]));
            }
            OpKind::If => {
                let pairs = op.regions.iter().flat_map(|region| region.yields.iter().zip(&op.results));
                pairs.for_each(|(yielded, result)| self.flow(value(yielded), value(result)));
            }
            OpKind::Loop(_) => {
                for (at, init) in op.inits().iter().enumerate() {
                    let carried = value(&op.regions[0].params[at + 1]);
                    self.flow(value(init), carried);
                    self.flow(value(&op.regions[0].yields[at + 1]), carried);
                    self.flow(carried, value(&op.results[at + 1]));
                }
            }
            OpKind::Call(call) => {
                // Even with no useful result it has to be shown to lose nothing, so it is a sink.
                let site = Some(Node::Call(call.site));
                self.sinks.extend(site);
                self.sources.extend(site.filter(|_| {
                    !op.regions.is_empty()
                        || call.makes_closures
                        || matches!(call.callee, Callee::Callback(_))
                }));
                op.args.iter().for_each(|arg| self.flow(value(arg), site));
                op.places.iter().for_each(|arg| self.flow(place(arg), site));
                op.results.iter().for_each(|result| self.flow(site, value(result)));
                op.written(function).for_each(|written| self.flow(site, place(written)));
                self.sinks.extend(op.regions.iter().flat_map(|region| &region.yields).filter_map(value));
                self.sources.extend(op.regions.iter().flat_map(seeds).filter_map(value));
                for argument in &call.arguments {
                    if let Pass::Closure(_, parameters) = &argument.pass {
                        let vars = parameters
                            .iter()
                            .flat_map(|(var, shadows)| shadows.iter().flatten().chain([var]));
                        let nodes = vars.filter_map(|&var| place(&function.place(var)));
                        self.sources.extend(nodes.clone());
                        self.sinks.extend(nodes);
                    }
                }
            }
            _ => {}
        }
    }
}
