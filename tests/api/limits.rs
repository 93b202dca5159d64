//! Zeros that meet infinite slopes after a way through arrays or through memory. See also `vanishing`.

use pullback::ndarray::{Array1, arr1, arr2};
use pullback::{Differentiable, autodiff};

const DRAWS: [f64; 4] = [1.0, -1.0, 2.0, -2.0];

#[autodiff(hessian)]
#[inline(never)]
fn cubes(x: &Array1<f64>) -> Array1<f64> {
    x * x * x
}

#[test]
fn a_high_root_of_a_stationary_array_is_no_zero() {
    #[autodiff(hessian)]
    fn limit(x: &Array1<f64>, case: u8) -> f64 {
        match case {
            0 => x.powi(3).cbrt().sum(),
            1 => cubes(x).powf(1.0 / 3.0).sum(),
            2 => x.powi(3)[0].cbrt() + x[1],
            3 => (x.powi(3).ln() / 3.0).exp().sum(),
            4 => arr1(&[x[0] * x[0] * x[0]]).cbrt().sum() + x[1],
            _ => cubes(x)[0].cbrt() + x[1],
        }
    }
    let x = arr1(&[0.0, 2.0]);
    for case in 0..6 {
        let gradient = limit::grad(&x, case);
        assert!(gradient[0].is_nan(), "reverse, case {case}");
        assert!((gradient[1] - 1.0).abs() < 1e-14, "beside it, case {case}");
        assert!(limit::jvp(&x, case, &arr1(&[1.0, 0.0])).1.is_nan(), "forward, case {case}");
        assert!((limit::jvp(&x, case, &arr1(&[0.0, 1.0])).1 - 1.0).abs() < 1e-14, "zero seed, case {case}");
        assert!(limit::hvp(&x, case, &arr1(&[1.0, 0.0]))[0].is_nan(), "second order, case {case}");
    }
}

#[test]
fn tangents_that_cancel_before_a_high_root() {
    #[autodiff(forward)]
    fn limit(x: &Array1<f64>) -> f64 {
        (x.powi(3) - 3.0 * x.pow2() + 3.0 * x - 1.0).cbrt().sum()
    }
    #[autodiff(forward)]
    fn of_a_float(x: f64) -> f64 {
        (x.powi(3) - 3.0 * x * x + 3.0 * x - 1.0).cbrt()
    }
    assert!(limit::jvp(&arr1(&[1.0]), &arr1(&[1.0])).1.is_nan());
    assert!(of_a_float::jvp(1.0, 1.0).1.is_nan());
}

#[test]
fn the_length_of_an_array_keeps_its_kink() {
    #[autodiff]
    fn length(x: &Array1<f64>) -> f64 {
        x.pow2().sum().sqrt()
    }
    let origin = arr1(&[0.0, 0.0]);
    assert_eq!(length::grad(&origin), origin);
    assert_eq!(length::jvp(&origin, &arr1(&[1.0, 0.0])).1, 0.0);
}

#[test]
fn adjoints_that_cancel_in_an_array() {
    #[autodiff]
    fn limit(x: &Array1<f64>, case: u8) -> f64 {
        let roots = x.sqrt();
        match case {
            0 => (roots.exp() + (-&roots).exp()).sum(),
            1 => arr2(&[[1.0, 1.0], [-1.0, 1.0]]).dot(&roots).exp().sum(),
            2 => (&arr2(&[[1.0], [-1.0]]) * &roots).exp().sum(),
            _ => (&roots * &arr1(&[0.0, 1.0])).sum(),
        }
    }
    let x = arr1(&[0.0, 4.0]);
    for case in 0..3 {
        assert!(limit::grad(&x, case)[0].is_nan(), "case {case}");
    }
    assert_eq!(limit::grad(&x, 3), arr1(&[0.0, 0.25]), "masked");
}

#[derive(Differentiable)]
struct Gain {
    factor: f64,
}

#[autodiff]
#[inline(never)]
fn gain(variance: f64) -> Gain {
    Gain { factor: 1.0 + variance.sqrt() }
}

macro_rules! maker {
    ($name:ident, $root:ident) => {
        #[autodiff]
        fn $name(variance: f64) -> Vec<f64> {
            vec![variance.$root()]
        }
    };
}
maker!(made_by_macro, sqrt);

#[autodiff(wrt(gain))]
#[inline(never)]
fn expectation(gain: &Gain, draws: &[f64]) -> f64 {
    draws.iter().map(|draw| ((gain.factor - 1.0) * draw).exp()).sum()
}

#[test]
fn a_root_that_is_changed_or_unseen_before_it_is_stored() {
    #[autodiff(wrt(variance))]
    fn limit(variance: f64, draws: &[f64], case: u8) -> f64 {
        match case {
            0 => expectation(&Gain { factor: 1.0 + variance.sqrt() }, draws),
            1 => expectation(&gain(variance), draws),
            2 => expectation(&Gain { factor: 1.0 + variance.powf(0.5) }, draws),
            3 => {
                let made = gain(variance);
                made.factor + made.factor.recip()
            }
            4 => {
                let roots: Vec<f64> = made_by_macro(variance);
                draws.iter().map(|draw| (roots[0] * draw).exp()).sum()
            }
            _ => {
                let factors: Vec<f64> =
                    draws.iter().map(|draw| 1.0 + (variance * draw.abs()).sqrt()).collect();
                factors.iter().map(|factor| factor + factor.recip()).sum()
            }
        }
    }
    for case in 0..6 {
        assert!(limit::grad(0.0, &DRAWS, case).is_nan(), "case {case}");
    }
}

#[test]
fn a_changed_root_that_nothing_uses() {
    #[autodiff]
    fn shifted(x: &[f64]) -> Vec<f64> {
        x.iter().map(|x| 1.0 + x.sqrt()).collect()
    }
    #[autodiff]
    fn misfit(x: &[f64], from: usize) -> f64 {
        shifted(x)[from..].iter().map(|y| (y - 2.0) * (y - 2.0)).sum()
    }
    assert_eq!(shifted::vjp(&[0.0, 4.0], vec![0.0, 1.0]).1, [0.0, 0.25]);
    assert_eq!(misfit::grad(&[0.0, 4.0], 1), [0.0, 0.5]);
}

#[test]
fn a_nan_that_is_passed_over() {
    #[autodiff]
    #[inline(never)]
    fn hit(height: f64) -> Option<f64> {
        let half_chord = (1.0 - height * height).sqrt();
        let distance = (3.0 - half_chord) + (half_chord - half_chord.sin());
        (distance > 0.0).then_some(distance)
    }
    #[autodiff]
    fn path(height: f64) -> f64 {
        hit(height).map_or(3.0 * height, |distance| distance + distance.ln())
    }
    assert_eq!(path::grad(2.0), 3.0);
}

#[test]
fn a_sigmoid_is_flat_where_its_exponential_overflows() {
    #[autodiff]
    fn sigmoid(x: f32) -> f32 {
        1.0 / (1.0 + (-x).exp())
    }
    #[autodiff]
    fn hill(dose: f64) -> f64 {
        1.0 / (1.0 + (-dose.ln()).exp())
    }
    assert_eq!((sigmoid::jvp(-100.0, 1.0).1, sigmoid::grad(-100.0)), (0.0, 0.0));
    assert_eq!(sigmoid::jvp(0.0, 1.0).1, 0.25);
    assert!(hill::jvp(0.0, 1.0).1.is_nan());
}
