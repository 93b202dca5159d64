//! Finds the square roots of sums of squares. At the origin they have a kink, and not an infinite slope.

use super::{Activity, Signs};
use crate::hash::HashMap;
use crate::ir::{Binary, FloatFn, Function, Op, OpKind, Prim, Value};

/// What a sum of squares is made of.
#[derive(Clone, Copy, Debug)]
pub enum Summand {
    Constant,
    /// The square of `base`, times a constant if there is one.
    Square {
        base: Value,
        weight: Option<Value>,
    },
    Sum(Value, Value),
    Same(Value),
    /// Another sum of squares, multiplied or divided by a constant.
    Weighted(Value, Binary, Value),
    /// What a loop carries, from its start and from one iteration to the next.
    Carried {
        init: Value,
        next: Value,
    },
    /// What a loop leaves of this carried value.
    Last(Value),
}

#[derive(Default)]
pub struct Lengths {
    /// The sums of squares under a root, and all their parts.
    pub summands: HashMap<Value, Summand>,
}

struct Search<'a> {
    activity: &'a Activity,
    signs: &'a Signs,
    products: HashMap<Value, [Value; 2]>,
    /// What each value is, if the values that it names are sums of squares.
    candidates: HashMap<Value, Summand>,
}

/// What `op` takes the square root of.
pub fn root_of(op: &Op, signs: &Signs) -> Option<Value> {
    let OpKind::Prim(Prim::Float(function)) = op.kind else { return None };
    let is_root =
        function == FloatFn::Sqrt || function == FloatFn::Powf && signs.literal(op.args[1]) == Some(0.5);
    is_root.then(|| op.args[0])
}

impl Lengths {
    pub fn of(function: &Function, activity: &Activity, signs: &Signs) -> Self {
        let mut search =
            Search { activity, signs, products: HashMap::default(), candidates: HashMap::default() };
        let mut radicands = Vec::new();
        function.body.walk(&mut |op| {
            search.add(op);
            radicands.extend(root_of(op, signs));
        });
        let active = radicands.into_iter().filter(|&radicand| activity.value(radicand));
        Self { summands: active.filter_map(|radicand| search.parts(radicand)).flatten().collect() }
    }

    pub fn is_sum_of_squares(&self, value: Value) -> bool {
        self.summands.contains_key(&value)
    }
}

impl Search<'_> {
    fn add(&mut self, op: &Op) {
        match &op.kind {
            OpKind::Prim(prim) => {
                let summand = self.summand(prim, &op.args);
                self.candidates.extend(summand.map(|summand| (op.results[0], summand)));
                if let (Prim::Binary(Binary::Mul), &[a, b]) = (prim, &op.args[..]) {
                    self.products.insert(op.results[0], [a, b]);
                }
            }
            OpKind::Loop(_) => {
                let body = &op.regions[0];
                for (at, &init) in op.inits().iter().enumerate() {
                    let carried = body.params[at + 1];
                    self.candidates.insert(carried, Summand::Carried { init, next: body.yields[at + 1] });
                    self.candidates.insert(op.results[at + 1], Summand::Last(carried));
                }
            }
            _ => {}
        }
    }

    fn summand(&self, prim: &Prim, args: &[Value]) -> Option<Summand> {
        let is_constant = |value: Value| !self.activity.value(value);
        Some(match (prim, args) {
            (Prim::Ascribe(_), &[a]) | (Prim::Alike, &[_, a]) => Summand::Same(a),
            (Prim::Binary(Binary::Add), &[a, b]) => Summand::Sum(a, b),
            (Prim::Binary(Binary::Mul), &[a, b]) if a == b => Summand::Square { base: a, weight: None },
            (Prim::Binary(op @ (Binary::Mul | Binary::Div)), &[a, b]) if is_constant(b) => {
                Summand::Weighted(a, *op, b)
            }
            (Prim::Binary(Binary::Mul), &[a, b]) if is_constant(a) => Summand::Weighted(b, Binary::Mul, a),
            // `weight * x * x`
            (Prim::Binary(Binary::Mul), &[a, base]) => match *self.products.get(&a)? {
                [weight, same] | [same, weight] if same == base && is_constant(weight) => {
                    Summand::Square { base, weight: Some(weight) }
                }
                _ => return None,
            },
            (Prim::Float(FloatFn::Powi | FloatFn::Powf), &[base, exponent])
                if self.signs.literal(exponent) == Some(2.0) =>
            {
                Summand::Square { base, weight: None }
            }
            _ => return None,
        })
    }

    /// `whole` and all its parts, if it is a sum of squares.
    fn parts(&self, whole: Value) -> Option<HashMap<Value, Summand>> {
        let mut found = HashMap::default();
        let mut pending = vec![whole];
        while let Some(value) = pending.pop() {
            let summand =
                if self.activity.value(value) { *self.candidates.get(&value)? } else { Summand::Constant };
            if found.insert(value, summand).is_some() {
                continue;
            }
            match summand {
                Summand::Constant | Summand::Square { .. } => {}
                Summand::Sum(a, b) | Summand::Carried { init: a, next: b } => pending.extend([a, b]),
                Summand::Same(part) | Summand::Weighted(part, ..) | Summand::Last(part) => pending.push(part),
            }
        }
        Some(found)
    }
}
