//! Skips the tangents that only a constant weight multiplies, wherever that weight is zero.
//!
//! In `for bone in .. { skinned += weights[bone] * (transforms[bone] * base) }` most weights are zero, and the
//! tangents of the product are nearly all the work. A term with a constant factor of zero has no derivative,
//! whatever the slopes inside it are.
//!
//! Needs simplified tangents. Each such block of them ends up in an `if`, and no primal value moves.

use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Binary, Builder, Const, Function, Op, OpKind, Optimisation, Passing, Prim, Read, Region, Storage, Value,
};

/// With fewer operations than this to skip, a branch that is guessed wrong costs more than they do.
const FEWEST_SKIPPED: usize = 16;

pub fn run(function: &mut Function) {
    if !function.allows(Optimisation::Idle) || !function.types.is_batched() || !function.has_loops() {
        return;
    }
    let mut uses = HashMap::<Value, usize>::default();
    function.body.each_use(&mut |value| *uses.entry(value).or_default() += 1);
    function.rewrite(|b, mut op| {
        if let (OpKind::Loop(_), [body]) = (&op.kind, &mut op.regions[..]) {
            let weights = body.ops.iter().filter(|op| is_weight(&b.function, op));
            let block = { weights }.find_map(|op| Block::of(&b.function, body, op.results[0], &uses));
            if let Some(block) = block {
                block.guard(b, body);
            }
        }
        b.push(op);
    });
}

/// Whether `op` reads a float of a parameter that is never differentiated.
fn is_weight(function: &Function, op: &Op) -> bool {
    matches!(op.kind, OpKind::Load(Read::Move | Read::Coerce)) && {
        let root = op.places[0].root;
        let data = &function.vars[root];
        matches!(data.storage, Storage::Param(_, Passing::Shared))
            && !data.shadow
            && !function.inputs.contains(&root)
            && function.types.is_named_float(function.ty(op.results[0]))
    }
}

/// Positions are among the operations of a loop's body.
struct Block {
    weight: Value,
    /// The tangents times the weight.
    products: Vec<Value>,
    /// Those products, and all that only they need.
    skipped: HashSet<usize>,
    /// What uses a product before the last has been made.
    postponed: HashSet<usize>,
    last: usize,
}

fn is_on_tangents(function: &Function, op: &Op) -> bool {
    let is_linear = matches!(
        op.kind,
        OpKind::Prim(Prim::Sum | Prim::Scale | Prim::Curve | Prim::Neg | Prim::Binary(Binary::Mul))
            | OpKind::Load(Read::Move)
    );
    is_linear && !op.traps && function.types.slope_of(function.ty(op.results[0])).is_some()
}

impl Block {
    fn of(function: &Function, body: &Region, weight: Value, uses: &HashMap<Value, usize>) -> Option<Self> {
        let is_product = |op: &Op| {
            matches!(op.kind, OpKind::Prim(Prim::Scale | Prim::Curve))
                && op.args[1] == weight
                && is_on_tangents(function, op)
        };
        let last = body.ops.iter().rposition(is_product)?;
        let ops = &body.ops[..=last];
        let is_written = |op: &Op| {
            let root = op.places.first().map(|place| place.root);
            body.any(&mut |other| other.written(function).any(|place| Some(place.root) == root))
        };

        let mut skipped = HashSet::default();
        let mut products = Vec::new();
        let mut inner_uses = HashMap::<Value, usize>::default();
        for (at, op) in ops.iter().enumerate().rev().filter(|(_, op)| is_on_tangents(function, op)) {
            let result = op.results[0];
            if is_product(op) {
                products.push(result);
            } else if inner_uses.get(&result) != uses.get(&result) || is_written(op) {
                continue;
            }
            skipped.insert(at);
            op.each_operand(&mut |operand| *inner_uses.entry(operand).or_default() += 1);
        }

        let mut late: HashSet<_> = products.iter().copied().collect();
        let mut postponed = HashSet::default();
        for (at, op) in ops.iter().enumerate() {
            let mut is_late = op.operands().any(|operand| late.contains(&operand));
            op.regions.iter().for_each(|inner| inner.each_use(&mut |used| is_late |= late.contains(&used)));
            if is_late {
                if !is_on_tangents(function, op) || !op.places.is_empty() || skipped.contains(&at) {
                    return None;
                }
                late.insert(op.results[0]);
                postponed.insert(at);
            }
        }
        let pays = products.len() > 1 && skipped.len() >= FEWEST_SKIPPED;
        pays.then_some(Self { weight, products, skipped, postponed, last })
    }

    fn guard(self, b: &mut Builder, body: &mut Region) {
        let mut runs = b.function.new_region();
        let mut after = Vec::new();
        b.open();
        for (at, op) in std::mem::take(&mut body.ops).into_iter().enumerate() {
            match () {
                () if self.skipped.contains(&at) => runs.ops.push(op),
                () if self.postponed.contains(&at) || at > self.last => after.push(op),
                () => b.push(op),
            }
        }
        let mut skips = b.function.new_region();
        let mut products = Vec::new();
        for result in runs.ops.iter_mut().map(|op| &mut op.results[0]).filter(|it| self.products.contains(it))
        {
            products.push(*result);
            *result = b.function.copy_value(*result);
            runs.yields.push(*result);
            skips.yields.push(b.constant(Const::Zero, b.function.ty(*result)));
        }
        let zero = b.constant(Const::Real("0.0".into()), b.function.ty(self.weight));
        let counts = b.test(Binary::Ne, self.weight, zero);
        b.nest(OpKind::If, &[counts], vec![runs, skips]);
        b.last().results = products;
        body.ops = b.close().ops;
        body.ops.extend(after);
    }
}
