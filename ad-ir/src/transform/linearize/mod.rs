//! Computes each active primitive's partial derivatives beside it, from the rule table.
//!
//! Both modes read the terms that this leaves. It also asks each container of unknown type where
//! an index leads, so that the shadow can follow.

mod corners;
mod partials;

use crate::analysis::{Activity, Lengths, Product, Signs, Term, Terms, root_of};
use crate::hash::{HashMap, HashSet};
use crate::ir::{Binary, Builder, FloatFn, Function, Op, OpKind, Place, Prim, Query, Steepness, Step, Value};
use partials::Partials;

/// How the derivative will be differentiated in turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Again {
    Never,
    /// Once, along one tangent.
    Forward,
    /// In any mode, and any number of times.
    Anyhow,
}

struct Linearize<'a> {
    activity: &'a Activity,
    again: Again,
    signs: Signs,
    /// The results of square roots.
    roots: HashSet<Value>,
    lengths: Lengths,
    /// For each sum of squares, the same sum of the squares of the tangents.
    squared_speeds: HashMap<Value, Value>,
}

pub fn run(function: &mut Function, activity: &Activity, again: Again) -> Terms {
    let signs = Signs::of(function);
    let mut roots = HashSet::default();
    function.body.walk(&mut |op| roots.extend(root_of(op, &signs).map(|_| op.results[0])));
    let lengths = Lengths::of(function, activity, &signs);
    let squared_speeds = if again == Again::Forward {
        corners::squared_speeds(function, &lengths)
    } else {
        HashMap::default()
    };
    let pass = Linearize { activity, again, signs, roots, lengths, squared_speeds };
    let mut terms = Terms::default();
    function.rewrite(|b, mut op| {
        if !matches!(op.kind, OpKind::Opaque(_) | OpKind::Query(_)) {
            for place in &mut op.places {
                if activity.place(&b.function, place) && !b.function.vars[place.root].shadow {
                    locate(b, place);
                }
            }
        }
        if matches!(op.kind, OpKind::Prim(_)) && activity.value(op.results[0]) {
            let result = op.results[0];
            terms.extend(pass.arithmetic(b, op).map(|terms| (result, terms)));
        } else {
            b.push(op);
        }
    });
    terms
}

fn locate(b: &mut Builder, place: &mut Place) {
    for at in 0..place.path.len() {
        if let Step::Index(index, ty) = place.path[at]
            && (b.function.types.element(ty).is_none() || !b.function.types.is_int(b.function.ty(index)))
        {
            let (container, unknown) =
                (Place { root: place.root, path: place.path[..at].to_vec(), ty }, b.function.types.unknown());
            let access = b.function.indexing(&place.path[at]);
            let location = b.compute(OpKind::Query(Query::Locate(access)), &[index], &[&container], unknown);
            place.path[at] = Step::Located(index, location, access);
        }
    }
}

impl Linearize<'_> {
    /// Appends `op` and its partials. `None` for a conversion, whose derivative is no sum of terms.
    fn arithmetic(&self, b: &mut Builder, op: Op) -> Option<Vec<Term>> {
        if let Some((rule, operands)) = self.rule(&op) {
            return Some(self.by_rule(b, rule, operands, op.clone()));
        }
        let terms = self.without_rule(&op);
        b.push(op);
        terms
    }

    /// The row of the table for `op`, and its operands there.
    fn rule<'o>(&self, op: &'o Op) -> Option<(FloatFn, &'o [Value])> {
        let rule = match &op.kind {
            OpKind::Prim(Prim::Binary(Binary::Div)) if self.signs.literal(op.args[0]) == Some(1.0) => {
                return Some((FloatFn::Recip, &op.args[1..]));
            }
            OpKind::Prim(Prim::Binary(op)) => FloatFn::operator(*op)?,
            OpKind::Prim(Prim::Neg) => FloatFn::Neg,
            OpKind::Prim(Prim::Float(function)) => *function,
            OpKind::Prim(Prim::Sum) => FloatFn::Add,
            _ => return None,
        };
        Some((rule, &op.args))
    }

    fn without_rule(&self, op: &Op) -> Option<Vec<Term>> {
        let times =
            |at: usize, product| Term { factor: Some(op.args[1 - at]), product, ..Term::of(op.args[at]) };
        let arm = |at: usize, holds| Term { when: Some((op.args[0], holds)), ..Term::of(op.args[at]) };
        let mut terms = match op.kind {
            OpKind::Prim(Prim::Ascribe(_) | Prim::Doubt(_) | Prim::Report(_) | Prim::Mark) => {
                vec![Term::of(op.args[0])]
            }
            OpKind::Prim(Prim::Alike) => vec![Term::of(op.args[1])],
            OpKind::Prim(Prim::WithTangent) => Vec::new(),
            OpKind::Prim(Prim::Scale) => vec![times(0, Product::Scale), times(1, Product::Chain)],
            OpKind::Prim(Prim::Curve) => vec![times(0, Product::Curve), times(1, Product::Chain)],
            OpKind::Prim(Prim::Chain | Prim::Rescaled) => {
                vec![times(0, Product::Chain), times(1, Product::Chain)]
            }
            OpKind::Prim(Prim::Select) => vec![arm(1, true), arm(2, false)],
            _ => return None,
        };
        terms.retain(|term| self.activity.value(term.operand));
        Some(terms)
    }

    fn by_rule(&self, b: &mut Builder, rule: FloatFn, operands: &[Value], mut op: Op) -> Vec<Term> {
        let result = op.results[0];
        let radicand = root_of(&op, &self.signs);
        let squared_speed = radicand.and_then(|radicand| self.squared_speeds.get(&radicand));
        let has_kink = self.again != Again::Never && rule.kink().is_some();
        // At a corner the result needs another derivative than the operation's own.
        if has_kink || squared_speed.is_some() {
            op.results[0] = b.function.copy_value(result);
        }
        let y = op.results[0];
        b.push(op);
        let mut corners = match squared_speed {
            Some(&squared_speed) => vec![corners::origin(b, y, squared_speed, result)],
            None if has_kink => corners::kink(b, rule, operands, y, self.again, result),
            None => Vec::new(),
        }
        .into_iter();

        // A length has only a kink, for which a guard is enough, unless it is differentiated with no
        // direction.
        let is_length = self.again != Again::Anyhow
            && radicand.is_some_and(|radicand| self.lengths.is_sum_of_squares(radicand));
        let mut partials = Partials::at(b, operands, y, self.again != Again::Never);
        let mut terms = Vec::new();
        for (at, &operand) in operands.iter().enumerate() {
            let corner = corners.next();
            if self.activity.value(operand) {
                let steepness = self.steepness(rule, at, operands).filter(|_| !is_length);
                terms.extend(
                    partials.term(&rule.partials()[at], Term { steepness, corner, ..Term::of(operand) }),
                );
            }
        }
        if b.function.array_calls.steps.contains(&result) {
            let is_fixed = |term: &&mut Term| term.factors().all(|factor| !b.function.values[factor].tainted);
            terms.iter_mut().filter(is_fixed).for_each(|term| term.product = Product::Chain);
        }
        // The square of a root's reciprocal is in range, as what is under the root is.
        if rule == FloatFn::Recip && self.roots.contains(&operands[0]) {
            for term in &mut terms {
                term.factor = Some(b.prim(Prim::Binary(Binary::Mul), &[y, y], b.function.ty(y)));
                term.second_factor = None;
            }
        }
        terms
    }

    /// The rule's, unless the operand's sign or a power that is written out says better.
    fn steepness(&self, rule: FloatFn, at: usize, operands: &[Value]) -> Option<Steepness> {
        let steepness = rule.steepness(at)?;
        let is_out_of_reach = match rule {
            FloatFn::Ln1p => self.signs.is_not_negative(operands[at]),
            FloatFn::Asin | FloatFn::Acos | FloatFn::Acosh | FloatFn::Atanh => false,
            _ => self.signs.is_positive(operands[at]),
        };
        let is_mere_kink =
            steepness == Steepness::Pole && self.again != Again::Forward && self.signs.is_even(operands[at]);
        if is_out_of_reach || is_mere_kink {
            return None;
        }
        let exponent =
            matches!(rule, FloatFn::Powi | FloatFn::Powf).then(|| self.signs.literal(operands[1])).flatten();
        match exponent {
            Some(0.0 | 1.0..) => None,
            Some(0.5..1.0) => Some(Steepness::Root),
            _ => Some(steepness),
        }
    }
}
