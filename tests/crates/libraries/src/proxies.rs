//! A rule for another crate's function serves its plain calls.

#![allow(clippy::map_identity, reason = "the function is one that has no rule")]

use pullback::{assert_gradient, autodiff};
use rand_distr::Normal;

mod rules {
    use pullback::autodiff;
    use rand_distr::Normal;

    #[autodiff(stands_for = std::convert::identity, jvp = same_jvp, vjp = same_vjp)]
    pub fn same(x: f64) -> f64 {
        std::convert::identity(x)
    }

    fn same_jvp(x: f64, tangent: f64) -> (f64, f64) {
        (x, tangent)
    }

    fn same_vjp(_: f64, _: &f64, seed: f64) -> f64 {
        seed
    }

    #[autodiff(stands_for = Normal::from_zscore, wrt(z), jvp = at_score_jvp, vjp = at_score_vjp)]
    pub fn at_score(normal: &Normal<f64>, z: f64) -> f64 {
        normal.from_zscore(z)
    }

    fn at_score_jvp(normal: &Normal<f64>, z: f64, tangent: f64) -> (f64, f64) {
        (normal.from_zscore(z), normal.std_dev() * tangent)
    }

    fn at_score_vjp(normal: &Normal<f64>, _: f64, _: &f64, seed: f64) -> f64 {
        normal.std_dev() * seed
    }
}

fn twice(x: f64, function: impl Fn(f64) -> f64) -> f64 {
    function(function(x))
}

#[autodiff(wrt(x))]
fn unedited(x: &[f64], normal: &Normal<f64>) -> f64 {
    use std::convert::identity as same;
    let scores: f64 = x.iter().copied().map(same).map(|z| normal.from_zscore(z)).product();
    scores + Normal::from_zscore(normal, core::convert::identity(x[0])) + twice(x[1], same)
}

#[test]
fn functions_and_methods_get_the_rule() {
    let normal = Normal::new(1.0, 2.0).unwrap();
    assert_eq!(unedited::grad(&[1.0, 2.0], &normal), [12.0, 7.0]);
    assert_gradient!(unedited(&[0.3, -1.1], &normal));
}
