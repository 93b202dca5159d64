//! The vector functions, against libm over the whole range.

use crate::{assert_close, assert_reported, at_each_width, floats, slopes};
use pullback::__runtime::{Lanes, baseline};
use pullback::autodiff;

/// Every exponent with a few fractions, the ends of each function's range, and the floats nearest to
/// multiples of a right angle.
fn arguments() -> Vec<f64> {
    let fractions =
        (0..24_u64).map(|i| i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 12).chain([1, (1 << 52) - 1]);
    let everywhere = fractions
        .flat_map(|fraction| (0..2048).map(move |exponent| f64::from_bits(exponent << 52 | fraction)));
    let dense = (0..40_000)
        .flat_map(|i| [f64::from(i) * 0.018_7, f64::from(i) * 5.1e-5, 1.0 + f64::from(i - 20_000) * 1e-9]);
    let angles = (1..20_000).map(|i| f64::from(i).powi(2) * std::f64::consts::FRAC_PI_2);
    everywhere.chain(dense).chain(angles).flat_map(|x| [x, -x]).collect()
}

fn check(lanes: impl Lanes, arguments: &[f64]) {
    for &x in arguments.as_chunks::<8>().0 {
        lanes.in_packs::<f64, 1>(|live| {
            let pack = live.floats([x]);
            for (x, got) in x.into_iter().zip(pack.round().each()[0]) {
                assert!(got.to_bits() == x.round().to_bits() || x.is_nan(), "{x:e} is rounded to {got:e}");
            }
            for (x, got) in x.into_iter().zip(live.hypot(pack, pack + pack).each()[0]) {
                let expected = x.hypot(x + x);
                assert!(got.to_bits().abs_diff(expected.to_bits()) <= 4 || x.is_nan(), "hypot at {x:e}");
            }
            let results = [
                live.exp(pack),
                live.ln(pack),
                live.tanh(pack),
                live.sin(pack),
                live.cos(pack),
                live.ln_1p(pack),
            ];
            let functions = [f64::exp, f64::ln, f64::tanh, f64::sin, f64::cos, f64::ln_1p];
            for (which, (result, function)) in results.into_iter().zip(functions).enumerate() {
                for (x, got) in x.into_iter().zip(result.each()[0]) {
                    let expected: f64 = function(x);
                    let ulps = if expected.is_finite() && x != 0.0 { 4 } else { 0 };
                    let agrees = got.to_bits().abs_diff(expected.to_bits()) <= ulps
                        || got.is_nan() && expected.is_nan();
                    assert!(agrees, "function {which} at {x:e} gives {got:e}, not {expected:e}");
                }
            }
        });
    }
}

#[test]
fn vector_functions_are_within_four_ulp() {
    let arguments = arguments();
    at_each_width(|| match baseline().wider() {
        Some(wider) => {
            wider.wider().map_or_else(|| check(wider, &arguments), |widest| check(widest, &arguments))
        }
        None => check(baseline(), &arguments),
    });
}

#[autodiff(fast_math)]
fn waves(x: &[f64]) -> f64 {
    x.iter().map(|x| (x.exp() + 1.0).ln() * x.tanh() - x.sin() * x.cos()).sum()
}

#[test]
fn fast_math_changes_only_the_last_bits() {
    assert_reported(include_str!("fast_math.rs"), "in packs of");
    let x = floats(27);
    at_each_width(|| {
        let (value, gradient) = waves::value_and_grad(&x);
        assert_close(&[value], &[waves(&x)]);
        assert_close(&gradient, &slopes!(waves(x)));
        assert!(waves::value_and_grad(&[&x[..], &[f64::NAN]].concat()).0.is_nan());
    });
    pullback::assert_gradient!(waves(&x));
}

#[autodiff(fast_math, wrt(x))]
fn turns(x: &[f64], y: &[f64]) -> f64 {
    let mut total = 0.0;
    for (x, y) in x.iter().zip(y) {
        total += if x * 0.1 - y * 0.1 > 0.0 { 1.0 / (2.0 + x) } else { 7.0 / (2.0 + x) };
    }
    total * total
}

/// The derivative of `total` is `-n / (2 + x)²`, for the `n` of the arm that the value came from.
#[test]
fn both_sweeps_take_the_same_arm_at_a_tie() {
    for x in floats(12) {
        at_each_width(|| {
            let (value, gradient) = turns::value_and_grad(&[x; 16], &[x; 16]);
            assert_close(&gradient, &[-value / 8.0 / (2.0 + x); 16]);
        });
    }
}
