//! Unrolls the loops that have few trips, so that their indices are constants.

use super::numbers;
use super::parts::Parts;
use crate::hash::HashSet;
use crate::ir::{
    Binary, Builder, Copies, Function, IntFn, Loop, Op, OpKind, Place, Prim, Region, Step, Ty, Value,
};

/// The most trips of a loop that is unrolled, and the most operations that it may become.
#[derive(Clone, Copy)]
struct Allowance {
    trips: usize,
    size: usize,
}

const SHORT: Allowance = Allowance { trips: 4, size: 160 };
/// Where calls are inlined, for a loop that keeps an array from being split.
const LONG: Allowance = Allowance { trips: 8, size: 2400 };

/// Says whether there were any.
pub(super) fn run(function: &mut Function) -> bool {
    let numbers = numbers(function);
    let mut ceilings = numbers.clone();
    function.body.walk(&mut |op| {
        if let OpKind::Prim(Prim::Int(IntFn::Min)) = op.kind {
            let least = op.args.iter().filter_map(|arg| ceilings.get(arg).copied()).min();
            ceilings.extend(least.map(|least| (op.results[0], least)));
        }
    });
    let mut has_unrolled = false;
    function.rewrite(|b, op| {
        let ceiling = op.limit().filter(|_| op.runs_to_its_limit()).and_then(|limit| ceilings.get(&limit));
        match ceiling {
            Some(&trips) if is_worth_it(&b.function, &op, trips, numbers.contains_key(&op.args[0])) => {
                unroll(b, &op, trips, numbers.contains_key(&op.args[0]));
                has_unrolled = true;
            }
            _ => b.push(op),
        }
    });
    has_unrolled
}

fn is_worth_it(function: &Function, op: &Op, trips: usize, is_exact: bool) -> bool {
    let fits = |allowed: Allowance| trips <= allowed.trips && trips * op.size() <= allowed.size;
    let is_innermost = || !op.regions[0].any(&mut |op| matches!(op.kind, OpKind::Loop(_)));
    let is_reversed = matches!(op.kind, OpKind::Loop(Loop { reversed: true, .. }));
    let gains = match function.options.inlines {
        true => is_exact && fits(SHORT) && is_innermost() || fits(LONG) && indexes_small_array(function, op),
        false => is_exact && fits(SHORT) && indexes_small_array(function, op),
    };
    gains && (is_exact || !is_reversed) && op.can_be_copied(function)
}

/// Whether an index that is made from the loop's counter goes into a variable that could be split.
fn indexes_small_array(function: &Function, op: &Op) -> bool {
    let body = &op.regions[0];
    let mut counted: HashSet<_> = [body.params[0]].into_iter().collect();
    body.any(&mut |op| {
        if matches!(op.kind, OpKind::Prim(_)) && op.args.iter().any(|arg| counted.contains(arg)) {
            counted.insert(op.results[0]);
        }
        let is_small = |place: &Place| {
            function.is_local(place.root) && Parts::of(function, function.vars[place.root].ty).is_some()
        };
        let has_length = |place: &Place| {
            place.path.iter().any(|step| {
                matches!(*step, Step::Index(index, ty)
                    if counted.contains(&index) && is_in_place(function, place, ty))
            })
        };
        op.places.iter().any(|place| has_length(place) && is_small(place))
    })
}

/// Whether the sequence `ty` on the way to `place` is an array, or a window of one.
fn is_in_place(function: &Function, place: &Place, ty: Ty) -> bool {
    function.types.length(ty).is_some() || function.types.is_plain_data(function.vars[place.root].ty)
}

/// Unless the loop has exactly so many trips, each is put under a test of its limit.
fn unroll(b: &mut Builder, op: &Op, trips: usize, is_exact: bool) {
    let body = &op.regions[0];
    let is_reversed = matches!(op.kind, OpKind::Loop(Loop { reversed: true, .. }));
    let mut carried = op.inits().to_vec();
    for trip in 0..trips {
        let counter = b.usize(if is_reversed { trips - 1 - trip } else { trip });
        let mut copies = Copies::default();
        copies.values.extend(body.params.iter().copied().zip([counter].into_iter().chain(carried.clone())));
        let ops = body.ops.iter().map(|op| copies.op(&mut b.function, op)).collect();
        let yields = body.yields[1..].iter().map(|&value| copies.of(value)).collect();
        let step = Region { ops, yields, ..b.function.new_region() };
        carried = match is_exact {
            true => {
                b.current().ops.extend(step.ops);
                step.yields
            }
            false => guarded(b, counter, op.args[0], step, carried),
        };
    }
    // An `if` that is always taken gives the results their values, and is then folded away.
    let always = b.bool(true);
    let yields = [&op.args[..1], &carried].concat();
    let arms = [(); 2].map(|()| Region { yields: yields.clone(), ..b.function.new_region() });
    b.nest(OpKind::If, &[always], arms.into());
    b.last().results.clone_from(&op.results);
}

/// Runs `step` if `counter` is below `limit`, and gives what is carried after that.
fn guarded(b: &mut Builder, counter: Value, limit: Value, step: Region, carried: Vec<Value>) -> Vec<Value> {
    let runs = b.test(Binary::Lt, counter, limit);
    let results: Vec<_> = carried.iter().map(|&value| b.function.copy_value(value)).collect();
    results.iter().for_each(|&result| b.function.values[result].tainted = true);
    let skipped = Region { yields: carried, ..b.function.new_region() };
    b.nest(OpKind::If, &[runs], vec![step, skipped]);
    b.last().results.clone_from(&results);
    results
}
