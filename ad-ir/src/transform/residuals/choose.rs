//! Chooses which values the reverse sweep gets from the tape, and which it recomputes.

use super::{Choices, Mirrors, Store};
use crate::analysis::{Candidate, Layout, Reload, Stencil, cheapest_cut};
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Binary, Const, Cost, FloatFn, Function, IntFn, Kind, Mutability, Op, OpKind, Optimisation, Order, Pass,
    Passing, Phase, Prim, Query, Region, RegionId, Storage, Value, mnemonic,
};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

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

impl Choices {
    /// `home` is the region around this one that has both sweeps, if only `if`s stand between them.
    pub(super) fn survey(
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
    let is_sum = body.params.len() == 1 || crate::analysis::carries_only_sums(function, body);
    is_sum
        && body.ops.iter().all(|op| match &op.kind {
            OpKind::Const(_) => true,
            OpKind::Load(_) | OpKind::Store => op.places[0].float_at(function).is_some(),
            OpKind::Prim(Prim::Binary(binary)) => {
                binary.is_arithmetic() && (is_index(op) || *binary != Binary::Rem)
            }
            OpKind::Prim(Prim::Float(function)) => {
                use FloatFn::{Abs, Cos, Exp, Ln, Sin, Sqrt, Tanh};
                matches!(function, Abs | Sqrt | Exp | Ln | Tanh | Sin | Cos)
            }
            kind => matches!(kind, OpKind::Prim(Prim::Neg | Prim::Wrapping(_) | Prim::Int(IntFn::Abs))),
        })
}

pub(super) fn choose_arguments(function: &mut Function, mirrors: &Mirrors, choices: &mut Choices) {
    let layout = Layout::of(function, mirrors);
    for (site, position) in layout.replay_positions() {
        let record = &layout.records[&site];
        let Some((op, call)) = record.op.and_then(|op| Some((op, op.call()?))) else { continue };
        for (at, argument) in call.arguments.iter().enumerate() {
            let Pass::Borrow(place, Mutability::Shared) = argument.pass else { continue };
            let place = &op.places[place];
            let is_wanted = crate::transform::adjoint::may_be_passed_again(function, &call.callee, place);
            // A buffer can be kept, but its tangent would have to come with it.
            let how = layout.reload(place, false, record, Some(position));
            let Some(how) = how.filter(|&how| is_wanted && !(call.is_second && how == Reload::Kept)) else {
                continue;
            };
            choices.again.insert((site, at));
            if how == Reload::Kept {
                choices.regions.entry(layout.homes[&place.root]).or_default().kept.insert(place.root);
            }
        }
    }
    function.body.walk_mut(&mut |op| {
        let OpKind::Call(call) = &mut op.kind else { return };
        let call = Rc::make_mut(call);
        for (at, argument) in call.arguments.iter_mut().enumerate() {
            argument.again = choices.again.contains(&(call.site, at));
            if call.phase == Phase::Replay && matches!(argument.pass, Pass::Borrow(..)) && !argument.again {
                argument.pass = Pass::Gone;
                argument.loans[Order::Tangent as usize] = None;
            }
        }
        op.drop_unused_places();
    });
}

pub(super) fn choose_values(
    function: &Function,
    mirrors: &Mirrors,
    store: Store,
    stencils: &HashMap<RegionId, Vec<Stencil>>,
    choices: &mut Choices,
    report: &mut Vec<String>,
) {
    let layout = Layout::of(function, mirrors);
    let is_mirror: HashSet<_> = mirrors.values().collect();
    let mut needed = BTreeSet::new();
    let mut counters = HashSet::default();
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
        let definition = &layout.definitions[value];
        let op = definition.op?;
        let all_scalar = function.is_on_scalars(op);
        let measured = matches!(op.kind, OpKind::Query(Query::Len));
        match (&op.kind, op.places.first()) {
            _ if function.options.is_fast_math && decides_on_arithmetic(function, &layout, op) => None,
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
            let region = layout.definitions[value].region;
            let weight = LANES * TRIPS.pow(layout.loop_depth(region).min(20));
            let lanes = if choices.streamed.contains(&region) { LANES } else { 1 };
            let size = match function.types.kind(function.ty(value)) {
                _ if choices.near.contains_key(&region) && function.is_scalar(value) => REGISTER,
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
                    let price = if is_recomputed {
                        0
                    } else {
                        u128::from(cost(&layout, op).additions()) * weight / lanes
                    };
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
    let mut wanted = BTreeSet::new();
    let mut pending = Vec::from_iter(needed);
    while let Some(value) = pending.pop() {
        if wanted.insert((layout.definitions[value].position, value)) && !is_stored[numbers[&value]] {
            pending.extend(recipes[&value].iter().flat_map(|(op, _)| op.operands()).filter(is_missing));
        }
    }
    for (_, value) in wanted {
        let definition = &layout.definitions[value];
        match recipes[&value].filter(|_| !is_stored[numbers[&value]]) {
            Some((op, how)) => {
                choices.regions.entry(definition.region).or_default().recomputed.push((op.clone(), how));
                if let Some(place) = op.places.first().filter(|_| how == Some(Reload::Kept)) {
                    choices.regions.entry(layout.homes[&place.root]).or_default().kept.insert(place.root);
                }
            }
            None => {
                choices.regions.entry(definition.region).or_default().taped.push(value);
                if choices.near.contains_key(&definition.region) && function.is_scalar(value) {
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
    // Floats that are pushed one after another share a check.
    for residuals in choices.regions.values_mut() {
        residuals.taped.sort_by_key(|&value| function.types.is_float(function.ty(value)));
    }
}

/// What it takes to run `op` again. The remainder by a power of two is a mask.
fn cost(layout: &Layout, op: &Op) -> Cost {
    let is_power_of_two = |value: &Value| {
        let definition = layout.definitions.get(*value).and_then(|definition| definition.op);
        matches!(definition.map(|op| &op.kind), Some(OpKind::Const(Const::Number(digits)))
            if digits.parse().is_ok_and(u64::is_power_of_two))
    };
    match op.kind {
        OpKind::Prim(Prim::Binary(Binary::Rem)) if is_power_of_two(&op.args[1]) => Cost::Addition,
        _ => op.cost(),
    }
}

/// Whether `op` makes a flag or an integer of a computed float. With `fast_math` the float's last bits can
/// differ between the sweeps, which still have to take the same path.
fn decides_on_arithmetic(function: &Function, layout: &Layout, op: &Op) -> bool {
    let is_float = |value: &Value| function.types.is_float(function.ty(*value));
    let is_computed = |value: &Value| {
        let definition = layout.definitions.get(*value).and_then(|definition| definition.op);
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
