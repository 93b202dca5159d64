//! The root of a closure of one unknown.
//!
//! A closure has no `jvp` to call, so the slope for the chord steps comes from differences. It only sets
//! how fast those steps converge: what they converge to is the derivative of the closure's own code.

use super::bracket::{Bracket, Sample};
use super::error::{Error, FUNCTION_VALUE, check_finite};
use super::feedback::{STEPS, join, split};
use pullback_macros::autodiff;
use pullback_runtime::protocol::stop_gradient;

/// A slope is trusted once two differences agree to this share of it.
const AGREEMENT: f64 = 1e-4;

/// Irrational, so that neither symmetry nor rounding makes two poor differences agree.
const GOLDEN: f64 = 0.618_033_988_749_894_9;

/// An `x` between `low` and `high` at which `f` changes sign, to the last bit.
///
/// The root is differentiated by whatever `f` captures. `f` is called only inside the interval, and has
/// to give the same value whenever it is given the same `x`. The derivative is NaN if that of `f` by `x`
/// is neither zero nor the slope that its values show.
///
/// # Errors
///
/// [`Error::NoSignChange`], [`Error::NotFinite`] and [`Error::NoSlope`].
#[autodiff(crate = crate, __only(), hessian)]
pub fn root(f: impl Fn(f64) -> f64, low: f64, high: f64) -> Result<f64, Error> {
    let (low, high): (f64, f64) = (stop_gradient(low), stop_gradient(high));
    check_finite("the interval", &[low, high])?;
    let mut bracket = Bracket::new(
        Sample { x: low, y: stop_gradient(f(low)) },
        Sample { x: high, y: stop_gradient(f(high)) },
    )?;
    while let Some(x) = bracket.next() {
        let y: f64 = stop_gradient(f(x));
        bracket.narrow(Sample { x, y })?;
    }
    let root = bracket.root();

    let mut slope = None;
    for (a, b) in probes(root.x, low.min(high), low.max(high)) {
        slope = agreed_slope(
            root,
            Sample { x: a, y: stop_gradient(f(a)) },
            Sample { x: b, y: stop_gradient(f(b)) },
        );
        if slope.is_some() {
            break;
        }
    }
    let slope: f64 = slope.ok_or(Error::NoSlope)?;

    // See Note [Chord steps].
    let mut x: f64 = root.x;
    let mut first: f64 = x;
    let mut response: f64 = 0.0;
    for taken in 0..STEPS {
        let step = f(x) / slope;
        check_finite(FUNCTION_VALUE, &[stop_gradient(step)])?;
        x -= step - stop_gradient(step);
        if taken == 0 {
            let copies: (f64, f64, f64) = split(x);
            x = copies.0;
            first = copies.1;
            response = f(copies.2) / slope;
        }
    }
    Ok(join(x, first, response))
}

/// Pairs of points near `x` to take differences at, the likeliest distance first. They lie on both sides
/// where there is room, so that a kink shows.
fn probes(x: f64, low: f64, high: f64) -> Vec<(f64, f64)> {
    let scale = (high - low).min(x.abs().max(1.0));
    let distances = [1e-6, 1e-8, 1e-10, 1e-12, 1e-4, 1e-2].map(|share| share * scale);
    let pair = |distance: f64| {
        let (far, near) = if x + distance <= high { (distance, -distance) } else { (-distance, distance) };
        let across = x + GOLDEN * near;
        (x + far, if (low..=high).contains(&across) { across } else { x + GOLDEN * far })
    };
    distances.into_iter().chain([(1e-6 * x.abs()).min(0.25 * scale)]).map(pair).collect()
}

/// The slope at `root` of the parabola through the three samples, if that is nearly straight.
fn agreed_slope(root: Sample, a: Sample, b: Sample) -> Option<f64> {
    let to_a = a.x - root.x;
    let to_b = b.x - root.x;
    let slope_a = (a.y - root.y) / to_a;
    let slope_b = (b.y - root.y) / to_b;
    let slope = slope_a + to_a / (to_a - to_b) * (slope_b - slope_a);
    (slope.is_finite() && (slope_a - slope_b).abs() < AGREEMENT * slope.abs()).then_some(slope)
}
