//! Takes each kink on one side, for a derivative that will be differentiated again.
//!
//! The slope of `x.abs().powi(2)` is `2 |x|` times the slope of `abs`. With the convention that `abs` has the
//! slope 0 at 0, that is right, but its own slope comes out as 0 and not 2. Just beside the kink both are
//! right. So the first derivative keeps the convention, and is differentiated as it is beside the kink: on
//! the side that the tangent points to, or on the positive side if there is no tangent yet.

use super::Again;
use super::partials::Partials;
use crate::analysis::{Corner, Lengths, Summand};
use crate::hash::HashMap;
use crate::ir::{Binary, Builder, Const, FloatFn, Function, OpKind, Prim, Value};
use pullback_rules::partials::Singularity;
use std::collections::BTreeSet;

fn real(b: &mut Builder, digits: &str, like: Value) -> Value {
    b.constant(Const::Real(digits.into()), b.function.ty(like))
}

fn compute(b: &mut Builder, prim: Prim, args: &[Value]) -> Value {
    b.prim(prim, args, b.function.ty(args[0]))
}

fn define(b: &mut Builder, result: Value, prim: Prim, args: &[Value]) {
    b.effect(OpKind::Prim(prim), args, &[]);
    b.last().results.push(result);
}

/// Defines `result` as `y`, which `rule` makes of `operands`, and gives the corner of each of those.
pub(super) fn kink(
    b: &mut Builder,
    rule: FloatFn,
    operands: &[Value],
    y: Value,
    again: Again,
    result: Value,
) -> Vec<Corner> {
    let condition = rule.kink().expect("the caller has seen it");
    let is_there = Partials::at(b, operands, y, true).value(condition);
    let zero = real(b, "0.0", y);
    let direction: Vec<_> = match (again, rule.singularity()) {
        (Again::Forward, _) => {
            operands.iter().map(|&operand| compute(b, Prim::Tangent, &[operand])).collect()
        }
        // No one side of a cone has all its second derivatives.
        (_, Some(Singularity::Cone(_))) => vec![compute(b, Prim::Binary(Binary::Div), &[zero, zero]); 2],
        _ => [real(b, "1.0", y), zero][..operands.len()].to_vec(),
    };
    let y_beside = compute(b, Prim::Float(rule), &direction);
    let mut partials = Partials::at(b, &direction, y_beside, true);
    let slopes: Vec<_> = rule.partials().iter().map(|partial| partials.value(partial)).collect();
    let mut beside = zero;
    for (&operand, &slope) in operands.iter().zip(&slopes) {
        let part = compute(b, Prim::Binary(Binary::Mul), &[slope, operand]);
        beside = compute(b, Prim::Binary(Binary::Add), &[beside, part]);
    }
    let carrier = b.select(is_there, beside, y);
    define(b, result, Prim::Alike, &[y, carrier]);
    slopes.into_iter().map(|slope_beside| Corner::Kink { is_there, slope_beside }).collect()
}

/// Defines `result` as `length`, which leaves the origin at the root of `squared_speed`.
pub(super) fn origin(b: &mut Builder, length: Value, squared_speed: Value, result: Value) -> Corner {
    let zero = real(b, "0.0", length);
    let speed = compute(b, Prim::Float(FloatFn::Sqrt), &[squared_speed]);
    let is_zero = b.test(Binary::Eq, length, zero);
    let moves = b.test(Binary::Ne, speed, zero);
    let is_there = b.test(Binary::And, is_zero, moves);
    let elsewhere = compute(b, Prim::Tangent, &[length]);
    let tangent = b.select(is_there, speed, elsewhere);
    define(b, result, Prim::WithTangent, &[length, tangent]);
    Corner::Origin { is_there, twice_speed: compute(b, Prim::Binary(Binary::Add), &[speed, speed]) }
}

/// Computes beside each sum of squares the same sum of the squares of the tangents, and says which value that
/// is.
pub(super) fn squared_speeds(function: &mut Function, lengths: &Lengths) -> HashMap<Value, Value> {
    let varying = lengths.summands.iter().filter(|(_, summand)| !matches!(summand, Summand::Constant));
    let varying: BTreeSet<_> = varying.map(|(&value, _)| value).collect();
    let twins: HashMap<_, _> =
        varying.into_iter().map(|value| (value, function.new_value(function.ty(value)))).collect();
    if twins.is_empty() {
        return twins;
    }
    let twin = |b: &mut Builder, value| twins.get(&value).copied().unwrap_or_else(|| real(b, "0.0", value));
    function.rewrite(|b, mut op| {
        if let OpKind::Loop(_) = op.kind {
            for at in 1..op.results.len() {
                let carried = op.regions[0].params[at];
                let Some(&Summand::Carried { init, next }) = lengths.summands.get(&carried) else { continue };
                let last = twins.get(&op.results[at]).copied();
                op.results.push(last.unwrap_or_else(|| b.function.copy_value(carried)));
                op.args.push(twin(b, init));
                op.regions[0].params.push(twins[&carried]);
                op.regions[0].yields.push(twin(b, next));
            }
            return b.push(op);
        }
        let found =
            op.results.first().and_then(|result| Some((*twins.get(result)?, lengths.summands[result])));
        b.push(op);
        match found {
            Some((result, Summand::Square { base, weight })) => {
                let tangent = compute(b, Prim::Tangent, &[base]);
                let times = Prim::Binary(Binary::Mul);
                let weighted = weight.map_or(tangent, |weight| compute(b, times.clone(), &[weight, tangent]));
                define(b, result, times, &[weighted, tangent]);
            }
            Some((result, Summand::Sum(first, second))) => {
                let parts = [first, second].map(|part| twin(b, part));
                define(b, result, Prim::Binary(Binary::Add), &parts);
            }
            Some((result, Summand::Same(part))) => {
                let part = twin(b, part);
                define(b, result, Prim::Alike, &[part, part]);
            }
            Some((result, Summand::Weighted(part, how, weight))) => {
                let part = twin(b, part);
                define(b, result, Prim::Binary(how), &[part, weight]);
            }
            Some((_, Summand::Constant | Summand::Carried { .. } | Summand::Last(_))) | None => {}
        }
    });
    twins
}
