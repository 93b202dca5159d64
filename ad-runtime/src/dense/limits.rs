//! Keeps a rule from taking a zero that was computed, times an infinite slope, for zero.
//!
//! In a rule's products a zero wins on either side, which is right for a length at the origin. It is wrong for
//! `x.powi(3).cbrt()`. So the first of two such operations reports to the common witness, and the second then gives
//! NaN where its operand is zero. See the compiler's Note [The common witness].

use super::linear::{AtZero, Call, Linear, Reads, Term};
use super::number::Number;
use super::track::Track;
use crate::simd::{CommonWitness, Extreme, direction_bit};
use crate::tangent::Flag;

/// What is the same in every call of a rule.
#[derive(Clone, Copy)]
struct Traits {
    reads: Reads,
    writes: bool,
    is_pointwise: bool,
    at_zero: AtZero,
}

/// Runs `R` for one `direction`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn flow<R: Linear, T: Track>(call: &Call<'_, T>, direction: usize) {
    let traits =
        Traits { reads: R::READS, writes: R::Writes::HOLDS, is_pointwise: R::MARKS, at_zero: R::AT_ZERO };
    if const { matches!(R::READS, Reads::Nothing) && !R::MARKS } {
        R::flow(call);
    } else if const { T::IS_REVERSE } {
        reverse(call, traits, direction, R::flow);
    } else {
        forward(call, traits, direction, R::flow);
    }
}

/// The size of the derivative at a position.
#[inline(always)]
fn size_at<T: Track>(term: &Term<'_, T>, at: usize) -> f64 {
    term.track.read(at).map_or(0.0, |it| it.value().abs())
}

/// The positions at which a differentiated term is zero.
#[inline(always)]
fn zeros<T: Track>(term: &Term<'_, T>) -> impl Iterator<Item = usize> {
    let has_any = !term.track.is_absent() && Number::has_zero(term.floats);
    // The floats of a factorisation go on after those that have derivatives.
    let len = if has_any { term.floats.len().min(term.len() << usize::from(term.is_complex)) } else { 0 };
    (0..len).filter(|&at| term.floats[at].value() == 0.0)
}

fn is_steep<T: Track>(call: &Call<'_, T>, at_zero: AtZero) -> bool {
    match at_zero {
        AtZero::Mild => false,
        AtZero::Steep => true,
        AtZero::Power => call.operands[1].floats.iter().any(|it| it.value() != 0.0 && it.value() < 0.5),
    }
}

fn spoil<T: Track>(term: &Term<'_, T>, at: usize) {
    term.track.increase(at, Number::with_tangent(f64::NAN, f64::NAN));
}

#[inline(never)]
fn forward<T: Track>(call: &Call<'_, T>, traits: Traits, direction: usize, flow: fn(&Call<'_, T>)) {
    let had_vanished = CommonWitness::size(Extreme::Finite, direction) != 0.0;
    let is_moving = |term: &Term<'_, T>| zeros(term).any(|at| size_at(term, at) != 0.0);
    let mut may_vanish = !had_vanished && call.operands.iter().any(is_moving);
    flow(call);
    let result = &call.result;
    match call.operands {
        [operand, ..] if had_vanished && is_steep(call, traits.at_zero) => {
            zeros(operand).filter(|&at| size_at(operand, at) == 0.0).for_each(|at| spoil(result, at));
        }
        [a, b]
            if !had_vanished
                && traits.reads == Reads::Nothing
                && !a.track.is_absent()
                && !b.track.is_absent() =>
        {
            let cancels = |at: usize| size_at(result, at) == 0.0 && size_at(b, at) != 0.0;
            may_vanish |=
                b.len() == result.len() && result.track.may_have_zero(b.len()) && (0..b.len()).any(cancels);
        }
        _ => {}
    }
    if may_vanish {
        CommonWitness::report(Extreme::Finite, direction_bit(direction));
    }
}

#[inline(never)]
fn reverse<T: Track>(call: &Call<'_, T>, traits: Traits, direction: usize, flow: fn(&Call<'_, T>)) {
    let seed = if traits.writes { &call.operands[0] } else { &call.result };
    let is_wild = |at: usize| !size_at(seed, at).is_finite();
    let is_after_high_root =
        CommonWitness::size(Extreme::HighRoot, direction) != 0.0 && (0..seed.len()).any(is_wild);
    // The matrix in a product with a vector gets one adjoint for each element.
    let is_outer_product = |term: &Term<'_, T>| match call.operands {
        [a, b] => term.len() == a.len().min(b.len()) * seed.len(),
        _ => false,
    };
    flow(call);
    for operand in call.operands.iter().filter(|it| !it.track.is_absent()) {
        let is_beside = traits.is_pointwise && operand.len() == seed.len();
        if is_after_high_root {
            zeros(operand).filter(|&at| !is_beside || is_wild(at)).for_each(|at| spoil(operand, at));
        }
        // Adjoints may cancel in a product of matrices, and where an operand is broadcast.
        let is_shared = if traits.is_pointwise {
            operand.len() < seed.len()
        } else {
            traits.reads == Reads::Others && !is_outer_product(operand)
        };
        if is_shared
            && CommonWitness::size(Extreme::Finite, direction) == 0.0
            && operand.track.may_have_zero(operand.len())
            && (0..operand.len()).any(|at| size_at(operand, at) == 0.0)
            && (0..seed.len()).any(|at| size_at(seed, at) != 0.0)
        {
            CommonWitness::report(Extreme::Finite, direction_bit(direction));
        }
    }
    let operand = &call.operands[0];
    if is_steep(call, traits.at_zero) && zeros(operand).any(|at| !size_at(operand, at).is_finite()) {
        CommonWitness::report(Extreme::HighRoot, direction_bit(direction));
    }
}
