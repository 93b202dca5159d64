//! Gives the reverse sweep the primal values that it names, by taping or recomputing them.
//!
//! Needs the mirrors of `adjoint`. A region pushes at its end, and its mirror pops and recomputes
//! at its start. Afterwards every value is in scope where it is used.
//!
//! A load is repeated if nothing writes to its place in between, so a store never saves anything:
//! what it would destroy has been taped by the load that read it.

use super::adjoint::Mirrors;
use super::blocks::Blocks;
use crate::analysis::{Candidate, Layout, Reload, Stencil, cheapest_cut, stencils};
use crate::ir::*;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

/// Where residuals go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Store {
    Tape,
    /// A `Vec` for each, which can be differentiated again.
    Locals,
}

/// Prices are in additions. Taping a word is a store and a load, and traffic that grows.
const WORD: u128 = 10;
const REGISTER: u128 = 2;
/// Lanes share the price of arithmetic, but not that of traffic.
const LANES: u128 = 8;
const FLAG: u128 = 5;
/// It may not be possible at all.
const UNKNOWN_TYPE: u128 = 1000;
/// How many times a loop is taken to run.
const TRIPS: u128 = 8;

/// What one forward region has to leave for its mirror.
#[derive(Default)]
struct Residuals {
    taped: Vec<Value>,
    kept: BTreeSet<Var>,
    recomputed: Vec<(Op, Option<Reload>)>,
}

#[derive(Default)]
struct Plan {
    regions: HashMap<RegionId, Residuals>,
    /// The arguments that come again, by site and position.
    again: HashSet<(u32, usize)>,
    /// The arms whose mirrors run in the same pass through a region around them. Their numbers wait there.
    near: HashMap<RegionId, RegionId>,
    /// The loops whose tape grows, and whose mirrors will run in lanes.
    streamed: HashSet<RegionId>,
}

pub fn run(function: &mut Function, mirrors: &Mirrors, store: Store, report: &mut Vec<String>) {
    let mut plan = Plan::default();
    plan.survey(function, &function.body, mirrors, None, false);
    choose_arguments(function, mirrors, &mut plan);
    let stencils = if store == Store::Tape { stencils(function) } else { HashMap::new() };
    choose_values(function, mirrors, store, &stencils, &mut plan, report);
    let mut body = std::mem::take(&mut function.body);
    let tape = function.new_var("tape", Ty::F64, Storage::Tape, proc_macro2::Span::call_site());
    let blocks = Blocks::new(tape, stencils);
    let forward_of = mirrors.iter().map(|(&forward, &mirror)| (mirror, forward)).collect();
    let (values, vars, counters, waiting) = Default::default();
    let mut writer = Writer {
        b: Builder::new(std::mem::take(function)),
        plan,
        forward_of,
        values,
        vars,
        counters,
        waiting,
        blocks,
        stacks: (store == Store::Locals).then(BTreeMap::new),
    };
    writer.region(&mut body, false, &[]);
    let Writer { mut b, stacks, waiting, .. } = writer;
    b.open();
    for stack in stacks.into_iter().flat_map(BTreeMap::into_values) {
        let room = b.usize(0);
        let empty =
            b.compute(OpKind::Construct(Constructor::Growable(Container::Vec)), &[room], &[], stack.ty);
        b.declare(stack.root, Some(empty));
    }
    body.ops.splice(..0, b.close().ops);
    *function = Function { body, ..b.function };
    if !waiting.is_empty() {
        super::promote::run(function);
    }
}

impl Plan {
    /// `home` is the region around this one that has both sweeps, if only `if`s stand between them.
    fn survey(
        &mut self,
        function: &Function,
        region: &Region,
        mirrors: &Mirrors,
        mut home: Option<RegionId>,
        is_fused: bool,
    ) {
        match home {
            _ if !mirrors.contains_key(&region.id) => home = Some(region.id),
            Some(home) => _ = self.near.insert(region.id, home),
            None => {}
        }
        for op in &region.ops {
            for inner in &op.regions {
                let is_fused = is_fused || function.scratch.contains_key(&inner.id);
                if op.runs_to_its_limit() && op.inits().len() <= 1 && !is_fused && is_smooth(function, inner)
                {
                    self.streamed.insert(inner.id);
                }
                self.survey(
                    function,
                    inner,
                    mirrors,
                    home.filter(|_| matches!(op.kind, OpKind::If)),
                    is_fused,
                );
            }
        }
    }
}

/// Whether it is elementwise arithmetic that compares nothing, so that it may be repeated to within an ulp.
fn is_smooth(function: &Function, body: &Region) -> bool {
    let is_index = |op: &Op| op.args.iter().all(|&arg| function.types.is_int(function.ty(arg)));
    let is_sum = body.params.len() == 1 || crate::analysis::packs::carries_only_sums(function, body);
    is_sum
        && body.ops.iter().all(|op| match &op.kind {
            OpKind::Const(_) => true,
            OpKind::Load(_) | OpKind::Store => op.places[0].float_at(function).is_some(),
            OpKind::Prim(Prim::Binary(binary)) => {
                binary.is_arithmetic() && (is_index(op) || *binary != Binary::Rem)
            }
            OpKind::Prim(Prim::Method(name)) => {
                ["abs", "sqrt", "exp", "ln", "tanh", "sin", "cos"].contains(&&**name)
            }
            kind => matches!(kind, OpKind::Prim(Prim::Neg | Prim::Wrapping(_))),
        })
}

fn choose_arguments(function: &mut Function, mirrors: &Mirrors, plan: &mut Plan) {
    let layout = Layout::of(function, mirrors);
    for (site, position) in layout.replay_positions() {
        let record = &layout.records[&site];
        let Some((op, call)) = record.op.and_then(|op| Some((op, op.call()?))) else { continue };
        for (at, argument) in call.arguments.iter().enumerate() {
            let Pass::Borrow(place, Mutability::Shared) = argument.pass else { continue };
            let place = &op.places[place];
            let is_wanted = !matches!(call.callee, Callee::Callback(_) | Callee::Operator(_))
                && !function.types.is_scalar(place.ty);
            // A buffer can be kept, but its tangent would have to come with it.
            let how = layout.reload(place, false, record, Some(position));
            let Some(how) = how.filter(|&how| is_wanted && !(call.is_second && how == Reload::Kept)) else {
                continue;
            };
            plan.again.insert((site, at));
            if how == Reload::Kept {
                plan.regions.entry(layout.homes[&place.root]).or_default().kept.insert(place.root);
            }
        }
    }
    function.body.walk_mut(&mut |op| {
        let OpKind::Call(call) = &mut op.kind else { return };
        let call = Rc::make_mut(call);
        for (at, argument) in call.arguments.iter_mut().enumerate() {
            argument.again = plan.again.contains(&(call.site, at));
            if call.phase == Phase::Replay && matches!(argument.pass, Pass::Borrow(..)) && !argument.again {
                (argument.pass, argument.loans[Order::Tangent as usize]) = (Pass::Gone, None);
            }
        }
        op.drop_unused_places();
    });
}

fn choose_values(
    function: &Function,
    mirrors: &Mirrors,
    store: Store,
    stencils: &HashMap<RegionId, Vec<Stencil>>,
    plan: &mut Plan,
    report: &mut Vec<String>,
) {
    let layout = Layout::of(function, mirrors);
    let (is_mirror, mut needed): (HashSet<_>, _) = (mirrors.values().collect(), BTreeSet::new());
    let mut counters = HashSet::new();
    function.body.walk(&mut |op| {
        counters.extend(op.regions.iter().filter_map(|region| region.params.first().copied()));
        for region in op.regions.iter().filter(|region| is_mirror.contains(&region.id)) {
            needed.extend(region.ops.iter().flat_map(Op::operands).chain(region.yields.iter().copied()));
        }
    });
    let is_missing = |value: &Value| layout.is_lost(*value) && !counters.contains(value);
    needed.retain(is_missing);
    // `Some` if the value can be recomputed, with the way to the memory that it reads.
    let recipe = |value: Value| {
        let definition = &layout.definitions[&value];
        let op = definition.op?;
        let all_scalar = op.args.iter().chain(&op.results).all(|&value| function.is_scalar(value));
        let measured = matches!(op.kind, OpKind::Query(Query::Len));
        match (&op.kind, op.places.first()) {
            _ if function.is_fast_math && decides_on_arithmetic(function, &layout, op) => None,
            (OpKind::Const(_) | OpKind::Prim(_) | OpKind::Query(Query::Matches(_)), None) if all_scalar => {
                Some((op, None))
            }
            (
                OpKind::Load(_) | OpKind::Query(Query::Len | Query::HasPayload | Query::Matches(_)),
                Some(place),
            ) if all_scalar => {
                let how = layout.reload(place, measured, definition, None)?;
                (store == Store::Tape || how != Reload::Kept).then_some((op, Some(how)))
            }
            _ => None,
        }
    };
    let mut recipes = BTreeMap::new();
    let mut pending: Vec<_> = needed.iter().copied().collect();
    while let Some(value) = pending.pop() {
        recipes.entry(value).or_insert_with(|| {
            recipe(value).inspect(|(op, _)| pending.extend(op.operands().filter(is_missing)))
        });
    }
    // The loads of a stencil share one word for each iteration.
    let neighbours: HashMap<_, _> = (stencils.values().flatten())
        .flat_map(|Stencil { loads, .. }| loads.iter().map(|&(value, _)| (value, loads.len())))
        .collect();
    let numbers: HashMap<_, _> = recipes.keys().enumerate().map(|(at, &value)| (value, at)).collect();
    let candidates: Vec<_> = (recipes.iter())
        .map(|(&value, recipe)| {
            let region = layout.definitions[&value].region;
            let weight = LANES * TRIPS.pow(layout.loop_depth(region).min(20));
            let lanes = if plan.streamed.contains(&region) { LANES } else { 1 };
            let size = match function.types.kind(function.ty(value)) {
                _ if plan.near.contains_key(&region) && function.is_scalar(value) => REGISTER,
                _ if let Some(&count) = neighbours.get(&value) => WORD.div_ceil(count as u128),
                Kind::Bool => FLAG,
                Kind::Float(_) | Kind::Int(_) => WORD,
                _ => UNKNOWN_TYPE,
            };
            let is_free = recipe.is_some_and(|(op, _)| match op.places.first() {
                Some(place) => {
                    matches!(function.vars[place.root].storage, Storage::Param(_, Passing::Shared))
                }
                None => matches!(op.kind, OpKind::Const(_)),
            });
            let is_recomputed = is_free || !function.allows(Optimisation::Storing) && recipe.is_some();
            let recomputing =
                recipe.filter(|_| is_free || function.allows(Optimisation::Recomputing)).map(|(op, _)| {
                    let price = if is_recomputed { 0 } else { u128::from(op.cost()) * weight / lanes };
                    (price, op.operands().filter_map(|operand| numbers.get(&operand).copied()).collect())
                });
            Candidate {
                storing: (!is_recomputed).then_some(size * weight),
                recomputing,
                needed: needed.contains(&value),
            }
        })
        .collect();
    let is_stored = cheapest_cut(&candidates);
    let (mut wanted, mut pending) = (BTreeSet::new(), Vec::from_iter(needed));
    while let Some(value) = pending.pop() {
        if wanted.insert((layout.definitions[&value].position, value)) && !is_stored[numbers[&value]] {
            pending.extend(recipes[&value].iter().flat_map(|(op, _)| op.operands()).filter(is_missing));
        }
    }
    for (_, value) in wanted {
        let definition = &layout.definitions[&value];
        match recipes[&value].filter(|_| !is_stored[numbers[&value]]) {
            Some((op, how)) => {
                plan.regions.entry(definition.region).or_default().recomputed.push((op.clone(), how));
                if let Some(place) = op.places.first().filter(|_| how == Some(Reload::Kept)) {
                    plan.regions.entry(layout.homes[&place.root]).or_default().kept.insert(place.root);
                }
            }
            None => {
                plan.regions.entry(definition.region).or_default().taped.push(value);
                if plan.near.contains_key(&definition.region) && function.is_scalar(value) {
                    continue;
                }
                report.push(explain(
                    function,
                    value,
                    definition.op,
                    recipes[&value].is_some(),
                    layout.loop_depth(definition.region),
                ));
            }
        }
    }
}

/// Whether `op` makes a flag or an integer of a computed float. With `fast_math` the float's last bits can
/// differ between the sweeps, which still have to take the same path.
fn decides_on_arithmetic(function: &Function, layout: &Layout, op: &Op) -> bool {
    let is_float = |value: &Value| function.types.is_float(function.ty(*value));
    let is_computed = |value: &Value| {
        let definition = layout.definitions.get(value).and_then(|definition| definition.op);
        definition.is_some_and(|op| matches!(op.kind, OpKind::Prim(_)))
    };
    !op.results.iter().any(is_float) && op.args.iter().any(|arg| is_float(arg) && is_computed(arg))
}

fn explain(function: &Function, value: Value, op: Option<&Op>, is_recomputable: bool, depth: u32) -> String {
    let what = match (&function.values[value].name, op) {
        (Some(name), _) => format!("`{name}`"),
        (None, Some(op)) if let Some(place) = op.places.first() => {
            format!("A read of `{}`", function.vars[place.root].name)
        }
        (None, op) => format!("A result of {}", op.map_or("a loop".into(), |op| mnemonic(&op.kind))),
    };
    let why = match op.map(|op| &op.kind) {
        _ if is_recomputable => "that is cheaper than recomputing it",
        None => "the loop carries it from one iteration to the next",
        Some(OpKind::Load(_) | OpKind::Query(_)) => "what it was read from is overwritten or gone by then",
        Some(OpKind::If | OpKind::Loop(_)) => "it depends on the path taken",
        Some(_) => "it comes from code that must run only once",
    };
    format!("{what} is taped at loop depth {depth}: {why}.")
}

struct Writer {
    b: Builder,
    plan: Plan,
    forward_of: HashMap<RegionId, RegionId>,
    /// What stands for a value or a buffer of the forward sweep in the reverse sweep.
    values: HashMap<Value, Value>,
    vars: HashMap<Var, Var>,
    counters: HashMap<RegionId, Value>,
    /// The variable of each residual of a near arm, and the region that declares it.
    waiting: BTreeMap<Value, (Place, RegionId)>,
    /// The floats that each loop tapes into blocks, which it claims before it starts.
    blocks: Blocks,
    /// The `Vec` of each residual, if they do not go on the tape.
    stacks: Option<BTreeMap<Value, Place>>,
}

impl Writer {
    fn renamed(&self, mut op: Op) -> Op {
        op.operands_mut(&mut |value| *value = self.values.get(value).copied().unwrap_or(*value));
        op.places
            .iter_mut()
            .for_each(|place| place.root = self.vars.get(&place.root).copied().unwrap_or(place.root));
        op
    }

    fn region(&mut self, region: &mut Region, mut is_reverse: bool, blocks: &[(Value, Value)]) {
        self.b.open();
        let slot = |this: &mut Self, start: Value| this.blocks.slot(&mut this.b, start, region.params[0]);
        self.counters.extend(region.params.first().map(|&counter| (region.id, counter)));
        if let Some(&forward) = self.forward_of.get(&region.id) {
            is_reverse = true;
            self.values.extend(self.counters.get(&forward).copied().zip(region.params.first().copied()));
            for &(value, start) in blocks {
                let slot = slot(self, start);
                let again = self.b.load(&slot);
                self.b.function.values[again].name = self.b.function.values[value].name.clone();
                self.values.insert(value, again);
            }
            self.restore(forward);
        }
        for op in std::mem::take(&mut region.ops) {
            let mut op = if is_reverse { self.renamed(op) } else { op };
            self.b.span = op.span;
            let blocks = self.claim_blocks(&op);
            op.regions.iter_mut().for_each(|inner| self.region(inner, is_reverse, &blocks));
            self.b.push(op);
        }
        if is_reverse {
            region
                .yields
                .iter_mut()
                .for_each(|value| *value = self.values.get(value).copied().unwrap_or(*value));
        } else {
            for &(value, start) in blocks {
                let slot = slot(self, start);
                self.b.store(&slot, value);
            }
            self.save(region.id);
        }
        let ops = self.b.close().ops;
        self.b.open();
        for (place, _) in self.waiting.values().filter(|(_, home)| *home == region.id) {
            self.b.declare(place.root, None);
        }
        region.ops = self.b.close().ops.into_iter().chain(ops).collect();
    }

    /// Claims the blocks of a loop, and gives where each value's starts.
    fn claim_blocks(&mut self, op: &Op) -> Vec<(Value, Value)> {
        let may_claim = op.runs_to_its_limit()
            && op.checkpoint().is_none()
            && self.stacks.is_none()
            && self.b.function.allows(Optimisation::Blocks);
        let (true, Some(body)) = (may_claim, op.regions.first()) else { return Vec::new() };
        match (self.forward_of.get(&body.id), self.plan.regions.get_mut(&body.id)) {
            (Some(&forward), _) => self.blocks.pop(&mut self.b, forward, op.args[0]),
            (None, Some(residuals)) => self.blocks.push(&mut self.b, op, &mut residuals.taped),
            (None, None) => Vec::new(),
        }
    }

    fn save(&mut self, region: RegionId) {
        let Some(residuals) = self.plan.regions.get(&region) else { return };
        for (op, _) in residuals.recomputed.iter().rev().filter(|(_, how)| *how == Some(Reload::Again)) {
            self.b.effect(OpKind::Tape(TapeOp::Spill(op.places[0].root)), &op.results, &[]);
        }
        for &var in &residuals.kept {
            let buffer = self.b.load(&self.b.function.place(var));
            self.b.effect(OpKind::Tape(TapeOp::Push(None)), &[buffer], &[]);
        }
        for &value in &residuals.taped {
            if let Some(&home) = self.plan.near.get(&region).filter(|_| self.b.function.is_scalar(value)) {
                let data = self.b.function.values[value].clone();
                let var = self.b.function.new_var(
                    data.name.unwrap_or("v".into()),
                    data.ty,
                    Storage::Local,
                    self.b.span,
                );
                let place = self.b.function.place(var);
                self.b.store(&place, value);
                self.waiting.insert(value, (place, home));
                continue;
            }
            let Some(stacks) = &mut self.stacks else {
                self.b.effect(OpKind::Tape(TapeOp::Push(Some(value))), &[value], &[]);
                continue;
            };
            let ty = self.b.function.types.add(Kind::Sequence(Container::Vec, self.b.function.ty(value)));
            let stack = self.b.function.new_var("residuals", ty, Storage::Local, self.b.span);
            let stack = stacks.entry(value).or_insert(self.b.function.place(stack));
            let len = self.b.compute(OpKind::Query(Query::Len), &[], &[stack], Ty::USIZE);
            self.b.effect(OpKind::Insert, &[len, value], &[stack]);
        }
    }

    fn restore(&mut self, forward: RegionId) {
        let Some(residuals) = self.plan.regions.remove(&forward) else { return };
        let pop = |b: &mut Builder, result: Value, of: Option<Value>| {
            b.push(Op { results: vec![result], ..Op::new(OpKind::Tape(TapeOp::Pop(of)), b.span) });
            result
        };
        for &value in residuals.taped.iter().rev() {
            let again = match &self.stacks {
                _ if let Some((place, _)) = self.waiting.get(&value) => self.b.load(place),
                Some(stacks) => {
                    let (len, one) = (
                        self.b.compute(OpKind::Query(Query::Len), &[], &[&stacks[&value]], Ty::USIZE),
                        self.b.usize(1),
                    );
                    let last = self.b.wrapping(Binary::Sub, len, one);
                    self.b.compute(OpKind::Remove, &[last], &[&stacks[&value]], self.b.function.ty(value))
                }
                None => {
                    let again = self.b.function.copy_value(value);
                    pop(&mut self.b, again, Some(value))
                }
            };
            self.values.insert(value, again);
        }
        for &var in residuals.kept.iter().rev() {
            let buffer = self.b.function.new_value(self.b.function.vars[var].ty);
            let (again, buffer) = (
                self.b.function.vars.alloc(self.b.function.vars[var].clone()),
                pop(&mut self.b, buffer, None),
            );
            self.b.declare(again, Some(buffer));
            self.vars.insert(var, again);
        }
        for (op, how) in residuals.recomputed {
            let mut op = self.renamed(op);
            let again = self.b.function.copy_value(op.results[0]);
            self.values.insert(std::mem::replace(&mut op.results[0], again), again);
            if how == Some(Reload::Again) {
                op.kind = OpKind::Tape(TapeOp::Reread(Box::new(op.kind)));
            }
            self.b.push(op);
        }
    }
}
