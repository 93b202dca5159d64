//! Checks that the chord steps of [`root`](super::root) converge.
//!
//! Each step multiplies the error of the root's derivative by `1 - share`, where `share` is the closure's own
//! derivative by its unknown, over the slope that its values show. Differentiated code cannot read that, but
//! the rules of [`split`] and [`join`] can, which stand after the first step and after the last.
//!
//! | share | cause | the root's derivative |
//! | --- | --- | --- |
//! | 1 | none | is what the steps give |
//! | 0 | `round` or `stop_gradient` hides the unknown | is that of the first step, and its second is NaN |
//! | any other | a part of it is hidden, a custom rule is wrong, or there are ripples | is NaN |

use pullback_macros::autodiff;

/// A second derivative is one step behind a first. The number after the first is odd, so that a share of 2
/// does not look like one of 0 in reverse mode.
pub(super) const STEPS: usize = 6;
const LATER_STEPS: i32 = STEPS as i32 - 1;

/// How far from 1 and from 0 a share may be.
const NEAR_ONE: f64 = 1e-3;
const NEAR_ZERO: f64 = 1e-9;

/// A probe's tangent is this much larger than the root's, so that rounding in the closure does not hide it.
const AMPLIFICATION: f64 = (1_u64 << 40) as f64;

/// One unknown for the later steps, one for [`join`], and one to probe the closure with.
type Copies = (f64, f64, f64);

#[derive(PartialEq)]
enum Feedback {
    Whole,
    Absent,
    Partial,
}

impl Feedback {
    /// `first` is the tangent after one step, and `response` that of the step from the probe.
    fn of_tangents(first: f64, response: f64) -> Self {
        let share = (response / first + 1.0) / AMPLIFICATION;
        if first == 0.0 || (share - 1.0).abs() <= NEAR_ONE {
            Self::Whole
        } else if share.abs() <= NEAR_ZERO {
            Self::Absent
        } else {
            Self::Partial
        }
    }

    /// `left` is what remains of the root's adjoint, `seed`, before the later steps.
    fn of_adjoints(left: f64, seed: f64) -> Self {
        let remainder = left / seed;
        if seed == 0.0 || remainder.abs() <= NEAR_ONE.powi(LATER_STEPS) {
            Self::Whole
        } else if (remainder - 1.0).abs() <= NEAR_ZERO {
            Self::Absent
        } else {
            Self::Partial
        }
    }
}

#[autodiff(crate = crate, __only(), hessian, vjp = split_vjp, jvp = split_jvp)]
pub(super) fn split(x: f64) -> (f64, f64, f64) {
    (x, x, x)
}

fn split_jvp(x: f64, x_tan: f64) -> (Copies, Copies) {
    (split(x), (x_tan, x_tan, AMPLIFICATION * x_tan))
}

#[autodiff(crate = crate, __only(), forward, jvp = split_vjp_jvp)]
fn split_vjp(_x: f64, _copies: &(f64, f64, f64), seeds: (f64, f64, f64)) -> f64 {
    let (left, seed, _) = seeds;
    match Feedback::of_adjoints(left, seed) {
        Feedback::Whole => left,
        // Each later step has passed all of the seed to the closure, which this takes back.
        Feedback::Absent => left - f64::from(LATER_STEPS) * seed,
        Feedback::Partial => f64::NAN,
    }
}

fn split_vjp_jvp(
    x: f64,
    copies: &Copies,
    seeds: Copies,
    _: f64,
    _: &Copies,
    seeds_tan: Copies,
) -> (f64, f64) {
    // Where the seed is zero, its tangent takes the way that it would have taken.
    let (left, seed, _) = if seeds.1 == 0.0 { seeds_tan } else { seeds };
    let is_whole = Feedback::of_adjoints(left, seed) == Feedback::Whole;
    (split_vjp(x, copies, seeds), if is_whole { seeds_tan.0 } else { f64::NAN })
}

/// The root, from the unknown after the last step and after the first, and the step from the probe.
#[autodiff(crate = crate, __only(), hessian, vjp = join_vjp, jvp = join_jvp)]
pub(super) fn join(last: f64, _first: f64, _response: f64) -> f64 {
    last
}

fn join_jvp(last: f64, _: f64, _: f64, last_tan: f64, first_tan: f64, response_tan: f64) -> (f64, f64) {
    let tangent = match Feedback::of_tangents(first_tan, response_tan) {
        Feedback::Whole => last_tan,
        Feedback::Absent => first_tan,
        Feedback::Partial => f64::NAN,
    };
    (last, tangent)
}

#[autodiff(crate = crate, __only(), forward)]
fn join_vjp(_last: f64, _first: f64, _response: f64, _root: &f64, seed: f64) -> (f64, f64, f64) {
    (seed, seed, 0.0)
}
