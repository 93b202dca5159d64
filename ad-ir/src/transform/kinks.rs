//! Gives two spellings of smooth functions their true slopes, where the conventions for their parts would
//! not.
//!
//! Needs common subexpressions merged. Values stay as they are: each result only takes the derivative of
//! another.
//!
//! - The square of a square root has the derivative of what is under the root.
//! - In `sign * g(x.abs())`, and in `if x >= 0.0 { g(x.abs()) } else { h(x.abs()) }`, the test puts zero on
//!   one side. So `abs`, and `max` and `min` with zero, take that side too. If two tests disagree, the slope
//!   is NaN.

use crate::analysis::{Signs, moves, root_of};
use crate::hash::{HashMap, HashSet};
use crate::ir::{Binary, Builder, Const, FloatFn, Function, Op, OpKind, Origin, Predicate, Prim, Value};

/// The side that a test of a float's sign puts zero on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Positive,
    Negative,
    SignBit,
}

#[derive(Default)]
struct Facts {
    signs: Signs,
    /// What is under each root.
    radicands: HashMap<Value, Value>,
    products: HashMap<Value, [Value; 2]>,
    /// The floats that `abs` is taken of.
    sized: HashSet<Value>,
}

fn method(op: &Op) -> Option<FloatFn> {
    if let OpKind::Prim(Prim::Float(function)) = op.kind { Some(function) } else { None }
}

pub fn run(function: &mut Function) {
    let facts = Facts::of(function);
    let mut sides = HashMap::<Value, Vec<Side>>::default();
    function.body.walk(&mut |op| {
        if let Some((x, side)) = facts.sign_test(op)
            && facts.sized.contains(&x)
            && !sides.get(&x).is_some_and(|known| known.contains(&side))
            && steers_size(function, op, x)
        {
            sides.entry(x).or_default().push(side);
        }
    });
    if sides.is_empty() && facts.radicands.is_empty() {
        return;
    }
    function.rewrite(|b, mut op| {
        let carrier = facts.squared_root(b, &op).or_else(|| facts.on_one_side(b, &op, &sides));
        let Some(carrier) = carrier else { return b.push(op) };
        let result = op.results[0];
        op.results[0] = b.function.copy_value(result);
        let args = [op.results[0], carrier];
        b.push(op);
        b.effect(OpKind::Prim(Prim::Alike), &args, &[]);
        b.last().results.push(result);
    });
}

impl Facts {
    fn of(function: &Function) -> Self {
        let mut facts = Self { signs: Signs::of(function), ..Self::default() };
        function.body.walk(&mut |op| match (&op.kind, &op.args[..]) {
            (OpKind::Prim(_), &[x, ..]) if !function.types.is_float(function.ty(x)) => {}
            (OpKind::Prim(Prim::Binary(Binary::Mul)), &[a, b]) => {
                _ = facts.products.insert(op.results[0], [a, b])
            }
            (_, &[x]) if method(op) == Some(FloatFn::Abs) && function.values[x].tainted => {
                _ = facts.sized.insert(x)
            }
            _ => {
                let radicand = root_of(op, &facts.signs);
                facts.radicands.extend(radicand.map(|radicand| (op.results[0], radicand)));
            }
        });
        facts
    }

    fn is(&self, value: Value, number: f64) -> bool {
        self.signs.literal(value) == Some(number)
    }

    /// What `op` comes to, if it is the square of a root, or `weight * root * root`.
    fn squared_root(&self, b: &mut Builder, op: &Op) -> Option<Value> {
        match (&op.kind, &op.args[..]) {
            (OpKind::Prim(Prim::Binary(Binary::Mul)), &[other, root]) => {
                let radicand = *self.radicands.get(&root)?;
                match self.products.get(&other) {
                    _ if other == root => Some(radicand),
                    Some(&([weight, same] | [same, weight])) if same == root => {
                        Some(b.prim(Prim::Binary(Binary::Mul), &[weight, radicand], b.function.ty(root)))
                    }
                    _ => None,
                }
            }
            (_, &[root, exponent])
                if matches!(method(op), Some(FloatFn::Powi | FloatFn::Powf)) && self.is(exponent, 2.0) =>
            {
                self.radicands.get(&root).copied()
            }
            _ => None,
        }
    }

    /// The float whose sign `op` tests.
    fn sign_test(&self, op: &Op) -> Option<(Value, Side)> {
        use Binary::{Ge, Gt, Le, Lt};
        match (&op.kind, &op.args[..]) {
            (OpKind::Prim(Prim::Binary(test @ (Lt | Ge | Gt | Le))), &[a, b]) => {
                let (x, is_with_positive) = match (self.is(a, 0.0), self.is(b, 0.0)) {
                    (false, true) => (a, matches!(test, Lt | Ge)),
                    (true, false) => (b, matches!(test, Gt | Le)),
                    _ => return None,
                };
                Some((x, if is_with_positive { Side::Positive } else { Side::Negative }))
            }
            (OpKind::Prim(Prim::Float(FloatFn::Signum | FloatFn::Copysign)), &[.., x])
            | (OpKind::Prim(Prim::Test(Predicate::IsSignPositive | Predicate::IsSignNegative)), &[x]) => {
                Some((x, Side::SignBit))
            }
            _ => None,
        }
    }

    /// `op` as a choice by a test of the sign, if it has a kink at the zero of one of `sides`.
    fn on_one_side(&self, b: &mut Builder, op: &Op, sides: &HashMap<Value, Vec<Side>>) -> Option<Value> {
        let x = match (method(op)?, &op.args[..]) {
            // Its own convention at a size of zero would undo that of `abs`.
            (FloatFn::Copysign, &[size, x]) if sides.contains_key(&x) => {
                let ty = b.function.ty(x);
                let signs = [size, x].map(|signed| b.prim(Prim::Float(FloatFn::Signum), &[signed], ty));
                let sign = b.prim(Prim::Binary(Binary::Mul), &signs, ty);
                return Some(b.prim(Prim::Binary(Binary::Mul), &[sign, size], ty));
            }
            (FloatFn::Abs, &[x]) => x,
            (FloatFn::Max | FloatFn::Min, &([x, zero] | [zero, x])) if self.is(zero, 0.0) => x,
            _ => return None,
        };
        let ty = b.function.ty(x);
        let (first, others) = sides.get(&x)?.split_first()?;
        let zero = b.constant(Const::Real("0.0".into()), ty);
        let is_positive = first.holds(b, x, zero);
        let (positive, negative) = match method(op)? {
            FloatFn::Max => (x, zero),
            FloatFn::Min => (zero, x),
            _ => (x, b.prim(Prim::Neg, &[x], ty)),
        };
        let mut at_zero = b.select(is_positive, positive, negative);
        for other in others {
            let is_positive_too = other.holds(b, x, zero);
            let disagree = b.test(Binary::Xor, is_positive, is_positive_too);
            let nan = b.prim(Prim::Binary(Binary::Div), &[zero, zero], ty);
            let nan = b.prim(Prim::Binary(Binary::Mul), &[nan, x], ty);
            at_zero = b.select(disagree, nan, at_zero);
        }
        let is_zero = b.test(Binary::Eq, x, zero);
        let elsewhere = b.prim(Prim::Float(method(op)?), &op.args, ty);
        Some(b.select(is_zero, at_zero, elsewhere))
    }
}

impl Side {
    /// Whether the zero `x` is on the positive side.
    fn holds(self, b: &mut Builder, x: Value, zero: Value) -> Value {
        match self {
            Self::Positive => b.bool(true),
            Self::Negative => b.bool(false),
            Self::SignBit => {
                let sign = b.prim(Prim::Float(FloatFn::Signum), &[x], b.function.ty(x));
                b.test(Binary::Gt, sign, zero)
            }
        }
    }
}

/// Whether the outcome of `test` chooses or multiplies something that is made from `x.abs()`.
fn steers_size(function: &Function, test: &Op, x: Value) -> bool {
    let mut sizes = HashSet::default();
    function.body.walk(&mut |op| {
        let is_size = |value: &Value| sizes.contains(&Origin::Value(*value));
        if method(op) == Some(FloatFn::Abs) && op.args == [x] || op.args.iter().any(is_size) {
            sizes.extend(op.results.iter().copied().map(Origin::Value));
        }
        for (source, target) in moves(op) {
            if sizes.contains(&source) {
                sizes.insert(target);
            }
        }
        // A walk comes to a region after the operation that has it, so one that reads a size is taken to give
        // one.
        let mut is_read_inside = false;
        let mut note = |value| is_read_inside |= sizes.contains(&Origin::Value(value));
        op.regions.iter().for_each(|region| region.each_use(&mut note));
        if is_read_inside {
            sizes.extend(op.results.iter().copied().map(Origin::Value));
        }
    });
    let is_size = |value: &Value| sizes.contains(&Origin::Value(*value));
    if method(test) == Some(FloatFn::Copysign) && is_size(&test.args[0]) {
        return true;
    }
    let mut signs = HashSet::from_iter([test.results[0]]);
    function.body.any(&mut |op| {
        let steers = match op.kind {
            OpKind::If | OpKind::Prim(Prim::Select) => signs.contains(&op.args[0]),
            OpKind::Prim(Prim::Not | Prim::Neg | Prim::Binary(Binary::Mul)) => {
                op.args.iter().any(|arg| signs.contains(arg))
            }
            _ => false,
        };
        let mut meets_size = op.args.iter().any(is_size);
        if steers {
            signs.extend(&op.results);
            op.regions.iter().for_each(|arm| arm.each_use(&mut |value| meets_size |= is_size(&value)));
        }
        steers && meets_size
    })
}
