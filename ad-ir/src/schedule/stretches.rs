//! Finds the stretches of derivative arithmetic that can do without their guards against zero times infinity.
//!
//! Where a guard would have mattered there is a NaN, which reaches what the stretch gives. Only then is it
//! done again, guarded.

use super::Usage;
use crate::hash::{HashMap, HashSet};
use crate::ir::{Binary, Function, Op, OpKind, Optimisation, Place, Prim, Reshape, TapeOp, Value};

/// A guard costs as much as two tests. A stretch has to save this many tests' worth to pay.
const FEWEST_SAVED: usize = 6;

/// Operations that follow each other.
pub struct Stretch<'a> {
    pub ops: &'a [Op],
    /// Without this they run as they stand.
    pub unguarded: Option<Unguarded<'a>>,
}

/// The operations of a stretch, in three groups that can run one after the other.
#[derive(Default)]
pub struct Unguarded<'a> {
    pub before: Vec<&'a Op>,
    pub arithmetic: Vec<&'a Op>,
    /// The sums into shadows.
    pub after: Vec<&'a Op>,
    /// What the arithmetic gives to other code.
    pub results: Vec<Value>,
    /// The results that are tested for a NaN. A witness is not: where it lacks a guard, so does its
    /// derivative. Nor is a result whose NaN would get into one that is.
    pub tested: Vec<Value>,
}

pub fn is_guarded(op: &Op) -> bool {
    matches!(op.kind, OpKind::Prim(Prim::Scale | Prim::Chain | Prim::Curve))
}

/// Whether two operations in a row push floats of one type, or pop them, and so need only one check of the stack.
pub fn share_a_check(function: &Function, a: &Op, b: &Op) -> bool {
    let floats = match (&a.kind, &b.kind) {
        (OpKind::Tape(TapeOp::Push(_)), OpKind::Tape(TapeOp::Push(_))) => [a.args[0], b.args[0]],
        (OpKind::Tape(TapeOp::Pop(_)), OpKind::Tape(TapeOp::Pop(_))) => [a.results[0], b.results[0]],
        _ => return false,
    };
    let [a, b] = floats.map(|float| function.ty(float));
    function.types.is_named_float(a) && function.types.kind(a) == function.types.kind(b)
}

/// `ops` in stretches. An operation that fits in no group has one to itself, or with those that share its check.
pub(super) fn divide<'a>(
    function: &Function,
    usage: &Usage,
    mut ops: &'a [Op],
) -> impl Iterator<Item = Stretch<'a>> {
    std::iter::from_fn(move || {
        let groups = Unguarded::longest(function, usage, ops);
        let len = groups.before.len() + groups.arithmetic.len() + groups.after.len();
        let pays = function.allows(Optimisation::Unguarded) && groups.pays();
        let shared = ops.chunk_by(|a, b| share_a_check(function, a, b)).next()?.len();
        Some(Stretch { ops: ops.split_off(..len.max(shared))?, unguarded: pays.then_some(groups) })
    })
}

impl<'a> Unguarded<'a> {
    /// The longest one that `ops` start with.
    fn longest(function: &Function, usage: &Usage, ops: &'a [Op]) -> Self {
        let mut groups = Self::default();
        let mut derived = HashSet::default();
        let mut summed = HashSet::default();
        for op in ops {
            let is_derived = op.operands().any(|operand| derived.contains(&operand));
            let is_untouched = |place: &Place| !summed.contains(&place.root);
            match op.kind {
                _ if is_guarded(op) || is_derived && keeps_nan(function, op) => {
                    derived.insert(op.results[0]);
                    groups.arithmetic.push(op);
                }
                OpKind::Accumulate | OpKind::Reshape(Reshape::Mark) => {
                    summed.insert(op.places[0].root);
                    groups.after.push(op);
                }
                OpKind::Const(_)
                | OpKind::Prim(_)
                | OpKind::Load(_)
                | OpKind::Take
                | OpKind::Tape(TapeOp::Pop(_) | TapeOp::Reread(_))
                    if !is_derived && op.places.iter().all(is_untouched) =>
                {
                    groups.before.push(op)
                }
                _ => break,
            }
        }

        let mut inner_uses = HashMap::default();
        for &arg in groups.arithmetic.iter().flat_map(|op| &op.args) {
            *inner_uses.entry(arg).or_insert(0) += 1;
        }
        let results = groups.arithmetic.iter().map(|op| op.results[0]);
        groups.results = results.filter(|result| usage.uses.get(result) != inner_uses.get(result)).collect();
        let witnesses = groups.witnesses();
        let mut covered = HashSet::<Value>::default();
        for op in groups.arithmetic.iter().rev() {
            let result = op.results[0];
            let is_covered = covered.contains(&result);
            let is_tested = !is_covered && groups.results.contains(&result) && !witnesses.contains(&result);
            groups.tested.extend(is_tested.then_some(result));
            if is_covered || is_tested {
                covered.extend(infectious(op));
            }
        }
        groups.tested.reverse();
        groups
    }

    fn witnesses(&self) -> HashSet<Value> {
        let mut witnesses = HashSet::default();
        for op in &self.arithmetic {
            let is_witness = match op.kind {
                OpKind::Prim(Prim::Size | Prim::Common(_)) => true,
                OpKind::Prim(Prim::Sum | Prim::Select) => op.args.iter().any(|arg| witnesses.contains(arg)),
                _ => false,
            };
            if is_witness {
                witnesses.insert(op.results[0]);
            }
        }
        witnesses
    }

    /// Whether `op` is a doubt that need not be raised without guards, since the product that follows is then
    /// NaN.
    pub fn skips(&self, op: &Op) -> bool {
        matches!(op.kind, OpKind::Prim(Prim::Doubt(_))) && !self.results.contains(&op.results[0])
    }

    fn pays(&self) -> bool {
        let guards = self.arithmetic.iter().filter(|op| is_guarded(op)).count();
        !self.tested.is_empty() && 2 * guards >= self.tested.len() + FEWEST_SAVED
    }
}

/// The arguments that are sure to make the result NaN if they are, when there are no guards.
fn infectious(op: &Op) -> &[Value] {
    match op.kind {
        OpKind::Prim(Prim::Sum | Prim::Neg | Prim::Binary(Binary::Add | Binary::Sub)) => &op.args,
        OpKind::Prim(Prim::Scale | Prim::Chain | Prim::Curve) => &op.args[..1],
        _ => &[],
    }
}

fn keeps_nan(function: &Function, op: &Op) -> bool {
    match &op.kind {
        OpKind::Prim(Prim::Binary(Binary::Mul)) => true,
        OpKind::Prim(Prim::Binary(binary)) => {
            binary.is_arithmetic() && function.types.is_float(function.ty(op.results[0]))
        }
        OpKind::Prim(Prim::Size | Prim::Doubt(_) | Prim::Report(_) | Prim::Common(_) | Prim::Mark) => true,
        OpKind::Prim(Prim::Sum | Prim::Neg | Prim::Select) => true,
        _ => false,
    }
}
