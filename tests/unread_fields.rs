//! That no derivative reads a field is known only of a crate whose code is all in sight, so this is one by itself.

use pullback::{Differentiable, autodiff};

#[test]
fn a_root_in_a_field_that_nothing_reads_stays_unused() {
    #[derive(Differentiable)]
    struct Summary {
        centre: f64,
        scatter: f64,
    }
    #[autodiff]
    fn squares(summary: &Summary, x: &[f64]) -> f64 {
        x.iter().map(|x| (x - summary.centre).powi(2) + summary.centre).sum()
    }
    #[autodiff]
    fn unused(x: &[f64], variance: f64) -> f64 {
        squares(&Summary { centre: x[0], scatter: variance.sqrt() }, x)
    }
    assert_eq!(unused::grad(&[2.0, 2.0], 0.0), (vec![2.0, 0.0], 0.0));
}
