//! A zero that an array operation computes, times an infinite slope, is the true limit or NaN.

use ndarray::{Array1, array};
use pullback::autodiff;

#[test]
fn a_computed_zero_gives_nan() {
    #[autodiff]
    fn limit(x: &Array1<f64>, case: u8) -> f64 {
        match case {
            0 => x.sqrt().pow2().sum(),
            1 => (x.ln() + 0.5).exp().sum(),
            _ => x.sqrt().dot(&x.sqrt()),
        }
    }
    let x = array![0.0, 4.0];
    for case in 0..3 {
        let gradient = limit::grad(&x, case);
        assert!(gradient[0].is_nan() && gradient[1].is_finite(), "case {case}: {gradient}");
        assert!(limit::jvp(&x, case, &array![1.0, 0.0]).1.is_nan(), "case {case}");
    }
}

#[test]
fn true_zeros_stay() {
    #[autodiff]
    fn smooth(x: &Array1<f64>, case: u8) -> f64 {
        match case {
            0 => x.sqrt().pow2()[1],
            1 => (x.sqrt() * array![0.0, 2.0] - 3.0).pow2().sum(),
            2 => x.pow2().sqrt().pow2().sum() / 8.0,
            _ => x.mapv(|x| x * x).sqrt().pow2().sum() / 8.0,
        }
    }
    for case in 0..4 {
        assert_eq!(smooth::grad(&array![0.0, 4.0], case), array![0.0, 1.0], "case {case}");
    }
}
