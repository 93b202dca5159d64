//! Decides whether a loop can run each iteration's adjoint right after it, or says why not.
//!
//! Its iterations may meet only in sums, and it may write only to buffers that each iteration fills before
//! reading them. The adjoint of each sum has to be known before the loop, which it is if the rest of the
//! function is linear in the sum. Failing that, an outermost loop with one sum can run with an adjoint that
//! is made up.

use super::sums::uses_any;
use super::{Activity, Reason, Term, Terms, Verdict, exposes, fixed_length, is_sum, sources};
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Binary, Const, Cost, Function, Op, OpKind, Origin, Place, Prim, Region, Storage, Value, Var,
};
use std::collections::BTreeSet;

/// A body that costs more additions than this is better not computed twice.
const CHEAPEST_FUSED: u64 = 24;

pub struct Fusion {
    /// The positions of the carried values that are active.
    pub sums: Vec<usize>,
    pub touched: Touched,
    pub adjoints: SumAdjoints,
}

/// Where the adjoints of a fused loop's sums come from.
pub enum SumAdjoints {
    /// For each sum, the linear steps that lead from it to the end of its region.
    Known(Vec<Vec<LinearStep>>),
    /// The loop runs with an adjoint of 1 into scratch shadows, which are scaled later.
    MadeUp {
        /// The gradients that get nothing else until then, and so are their own scratch.
        rescaled: Vec<Origin>,
        /// A second run would do what the first did, and nothing else.
        can_run_again: bool,
    },
}

pub enum LinearStep {
    /// `result` has these terms in what came before. A factor that is defined only after the loop comes with
    /// the constant that it is.
    Terms { result: Value, terms: Vec<(Term, Option<Const>)> },
    /// A later loop only adds to `init`, which gives `result`.
    Carried { init: Value, result: Value },
}

/// The active things from around some operations that they use.
#[derive(Default)]
pub struct Touched {
    /// What they do not also write.
    pub read: BTreeSet<Origin>,
    pub written: BTreeSet<Var>,
}

impl Touched {
    pub fn by(ops: &[Op], function: &Function, activity: &Activity) -> Self {
        let mut touched = Self::default();
        let mut inner = HashSet::default();
        let is_active = |place: &&Place| {
            activity.place(function, place) && !matches!(function.vars[place.root].storage, Storage::Callback)
        };
        let mut visit = |op: &Op| {
            let defined = op.results.iter().chain(op.regions.iter().flat_map(|region| &region.params));
            inner.extend(defined.copied().map(Origin::Value));
            if let OpKind::Declare = op.kind {
                inner.insert(Origin::Var(op.places[0].root));
            }
            let used = op.args.iter().chain(op.regions.iter().flat_map(|region| &region.yields));
            touched.read.extend(used.copied().filter(|&value| activity.value(value)).map(Origin::Value));
            touched.read.extend(op.places.iter().filter(is_active).map(|place| Origin::Var(place.root)));
            if !matches!(op.kind, OpKind::Load(_) | OpKind::Unpack(..)) {
                touched.written.extend(op.written(function).filter(is_active).map(|place| place.root));
            }
        };
        ops.iter().for_each(|op| op.walk(&mut visit));
        touched.written.retain(|&var| !inner.contains(&Origin::Var(var)));
        touched.read.retain(|origin| {
            !inner.contains(origin) && !matches!(origin, Origin::Var(var) if touched.written.contains(var))
        });
        touched
    }
}

/// What the decision depends on, beside the loop.
pub struct Fuser<'a> {
    pub function: &'a Function,
    /// The function's body.
    pub whole: &'a Region,
    pub activity: &'a Activity,
    pub terms: &'a Terms,
    /// The slices whose gradients nothing has been added to yet.
    pub still_zero: &'a HashSet<Origin>,
}

impl Fuser<'_> {
    /// For the loop at this position of `region`.
    pub fn decide(&self, region: &Region, at: usize) -> Verdict<Fusion> {
        let Self { function, activity, terms, .. } = *self;
        let op = &region.ops[at];
        let rest = &region.ops[at + 1..];
        let body = &op.regions[0];
        let sums: Vec<_> = (0..op.inits().len()).filter(|&at| activity.value(body.params[at + 1])).collect();
        Reason::NoSum.unless(!sums.is_empty(), op)?;
        for &sum in &sums {
            Reason::Recurrence(body.params[sum + 1]).unless(is_sum(op, sum, activity, terms), op)?;
        }
        Reason::NeedsNoTape.unless(self.needs_tape(op, &sums), op)?;
        let touched = Touched::by(std::slice::from_ref(op), function, activity);
        for &var in &touched.written {
            let len = fixed_length(function, var, self.whole);
            if !function.is_local(var) || exposes(&body.ops, var, len) || exposes(rest, var, len) {
                return Err(Reason::LastingWrite(var).at(self.first_write(op, var)));
            }
        }

        let later = Touched::by(rest, function, activity);
        // The transpose of a later write would take what this loop has added too early.
        let overwritten = later.written.iter().find(|&&var| touched.read.contains(&Origin::Var(var)));
        let known = match overwritten {
            Some(&var) => Err(rest.iter().find(|op| self.writes(op, var)).unwrap_or(op)),
            None => sums.iter().map(|&at| self.linear_steps(op.results[at + 1], op, rest)).collect(),
        };
        let adjoints = match known {
            Ok(steps) => SumAdjoints::Known(steps),
            Err(culprit) => {
                Reason::UnknownSlopeOfSums.unless(sums.len() == 1, culprit)?;
                Reason::UnknownSlopeOfInnerSum.unless(region.id == self.whole.id, culprit)?;
                let is_f64 = function.types.is_f64(function.ty(op.results[sums[0] + 1]));
                let is_own_scratch = |origin: &Origin| {
                    is_f64 && self.still_zero.contains(origin) && !later.read.contains(origin)
                };
                let rescaled: Vec<_> = touched.read.iter().copied().filter(is_own_scratch).collect();
                Reason::UnknownSlopeOfLongSum.unless(!self.streams(body, &rescaled), culprit)?;
                SumAdjoints::MadeUp { rescaled, can_run_again: self.can_run_again(body, &touched.written) }
            }
        };
        Ok(Fusion { sums, touched, adjoints })
    }

    /// Whether `op`, or anything inside it, writes to `var`.
    fn writes(&self, op: &Op, var: Var) -> bool {
        op.written(self.function).any(|place| place.root == var)
            || op.regions.iter().flat_map(|region| &region.ops).any(|inner| self.writes(inner, var))
    }

    fn first_write<'o>(&self, op: &'o Op, var: Var) -> &'o Op {
        let writer = op.regions.iter().flat_map(|region| &region.ops).find(|inner| self.writes(inner, var));
        writer.map_or(op, |writer| self.first_write(writer, var))
    }

    /// A loop whose reverse sweep can recompute all that it needs has no tape, and is faster apart.
    fn needs_tape(&self, op: &Op, sums: &[usize]) -> bool {
        let body = &op.regions[0];
        let is_cheap_to_repeat = |op: &Op| {
            matches!(op.kind, OpKind::Const(_) | OpKind::Load(_) | OpKind::Query(_) | OpKind::Prim(_))
                && op.cost() < Cost::Series
                && op.results.iter().all(|&result| self.function.is_scalar(result))
        };
        op.inits().len() > sums.len()
            || body.ops.iter().map(|op| op.cost().additions()).sum::<u64>() > CHEAPEST_FUSED
            || !body.ops.iter().all(is_cheap_to_repeat)
    }

    /// Whether it is an innermost loop along an active sequence, whose scratch would be as long as its tape.
    fn streams(&self, body: &Region, rescaled: &[Origin]) -> bool {
        let mut stepping = vec![body.params[0]];
        let mut is_streaming = false;
        for op in &body.ops {
            let steps = op.operands().any(|operand| stepping.contains(&operand));
            match op.kind {
                OpKind::Prim(Prim::Binary(Binary::Add | Binary::Sub) | Prim::Wrapping(_)) if steps => {
                    stepping.extend(&op.results)
                }
                OpKind::Load(_) if !rescaled.contains(&Origin::Var(op.places[0].root)) => {
                    is_streaming |= steps && self.activity.value(op.results[0])
                }
                OpKind::Loop(_) | OpKind::Call(_) => return false,
                _ => {}
            }
        }
        is_streaming
    }

    /// How `rest` depends on `sum`, if that is linearly and with slopes that are known before `summing`. If
    /// not, the first operation that is in the way.
    fn linear_steps<'o>(&self, sum: Value, summing: &Op, rest: &'o [Op]) -> Result<Vec<LinearStep>, &'o Op> {
        let ops = rest.iter().chain([summing]);
        let later: HashMap<_, _> =
            ops.flat_map(|op| op.results.iter().map(move |&result| (result, op))).collect();
        let mut reached = HashSet::from_iter([sum]);
        let mut steps = Vec::new();
        for op in rest {
            match op.kind {
                _ if op.regions.iter().any(|region| uses_any(region, &reached)) => return Err(op),
                OpKind::Opaque(_) => {}
                _ if !sources(op, self.terms).any(|arg| reached.contains(arg)) => {}
                OpKind::Prim(_) if !self.activity.value(op.results[0]) => {}
                OpKind::Prim(_) => {
                    let result = op.results[0];
                    let terms = self.terms.get(&result).ok_or(op)?.iter();
                    let terms = terms.filter(|term| reached.contains(&term.operand));
                    let terms: Option<_> = terms.map(|term| known_ahead(term, &later)).collect();
                    steps.push(LinearStep::Terms { result, terms: terms.ok_or(op)? });
                    reached.insert(result);
                }
                OpKind::Loop(_) => {
                    for (at, (&init, &result)) in op.inits().iter().zip(&op.results[1..]).enumerate() {
                        if !reached.contains(&init) {
                            continue;
                        }
                        if !is_sum(op, at, self.activity, self.terms) {
                            return Err(op);
                        }
                        steps.push(LinearStep::Carried { init, result });
                        reached.insert(result);
                    }
                }
                _ => return Err(op),
            }
        }
        Ok(steps)
    }

    /// `body` fills the `private` buffers itself.
    fn can_run_again(&self, body: &Region, private: &BTreeSet<Var>) -> bool {
        let mut declared = HashSet::default();
        !body.any(&mut |op| {
            if let OpKind::Declare = op.kind {
                declared.insert(op.places[0].root);
            }
            let is_outer = |place: &Place| !declared.contains(&place.root) && !private.contains(&place.root);
            match &op.kind {
                OpKind::Call(_) => true,
                OpKind::Opaque(opaque) => !op.places.is_empty() || !opaque.only_checks(),
                _ => op.written(self.function).any(is_outer),
            }
        })
    }
}

/// `term`, if its factor needs none of the values that are defined `later`, but for a constant.
fn known_ahead(term: &Term, later: &HashMap<Value, &Op>) -> Option<(Term, Option<Const>)> {
    if term.when.is_some() || term.corner.is_some() || term.second_factor.is_some() {
        return None;
    }
    match term.factor.and_then(|factor| later.get(&factor)) {
        Some(Op { kind: OpKind::Const(constant), .. }) => Some((*term, Some(constant.clone()))),
        Some(_) => None,
        None => Some((*term, None)),
    }
}
