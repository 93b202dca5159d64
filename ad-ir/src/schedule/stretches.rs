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
    /// derivative. Nor is a result for which the other tests speak.
    pub tested: Vec<Value>,
    /// They are tested for an infinity too. One finite product then clears all others that have its factor.
    pub has_to_be_finite: bool,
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
        groups.choose_tests();
        groups
    }

    fn choose_tests(&mut self) {
        let witnesses = self.witnesses();
        let mut proofs = Proofs {
            makers: self.arithmetic.iter().map(|&op| (op.results[0], op)).collect(),
            finite: HashSet::default(),
            sound: HashSet::default(),
            needs_finite: false,
        };
        for &result in self.results.iter().rev().filter(|result| !witnesses.contains(result)) {
            if !proofs.finite.contains(&result) && !proofs.is_sound(result) {
                proofs.test(result);
                self.tested.push(result);
            }
        }
        self.tested.reverse();
        self.has_to_be_finite = proofs.needs_finite;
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

/// What the tests that have been chosen so far show, if they pass.
struct Proofs<'a> {
    makers: HashMap<Value, &'a Op>,
    /// A NaN in one of these would get into a test, and so would an infinity.
    finite: HashSet<Value>,
    /// These are what they would be with guards.
    sound: HashSet<Value>,
    /// Some product is known to be sound only because its factor is not infinite.
    needs_finite: bool,
}

impl Proofs<'_> {
    fn test(&mut self, result: Value) {
        let mut pending = vec![result];
        while let Some(value) = pending.pop() {
            if self.finite.insert(value)
                && let Some(op) = self.makers.get(&value)
            {
                use Binary::{Add, Mul, Sub};
                let is_infectious = is_guarded(op)
                    || matches!(op.kind, OpKind::Prim(Prim::Sum | Prim::Neg | Prim::Binary(Add | Sub | Mul)));
                pending.extend(op.args.iter().filter(|_| is_infectious));
            }
        }
    }

    /// Whether no guard on the way to `result` can have mattered.
    fn is_sound(&mut self, result: Value) -> bool {
        let mut visited = HashSet::default();
        let mut needs_finite = false;
        let mut pending = vec![result];
        while let Some(value) = pending.pop() {
            let Some(op) = self.makers.get(&value) else { continue };
            if self.sound.contains(&value) || !visited.insert(value) {
                continue;
            }
            match op.kind {
                // It is left to the product that follows.
                OpKind::Prim(Prim::Doubt(_)) => return false,
                _ if !is_guarded(op) || self.finite.contains(&value) => {}
                OpKind::Prim(Prim::Scale) if self.finite.contains(&op.args[1]) => needs_finite = true,
                _ => return false,
            }
            pending.extend(&op.args);
        }
        self.sound.extend(visited);
        self.needs_finite |= needs_finite;
        true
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
