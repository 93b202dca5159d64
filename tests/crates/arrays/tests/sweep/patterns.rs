//! Sparse Jacobians through array operations. A pattern is found at zero, where most coefficients vanish.

use approx::assert_relative_eq;
use nalgebra::{Matrix2, Quaternion, Vector2};
use ndarray::Array1;
use num_complex::Complex64;
use pullback::autodiff;

const LEN: usize = 20;

#[autodiff(wrt(x))]
fn stencil(name: &str, x: &[f64]) -> Vec<f64> {
    let mut y = Vec::new();
    for w in x.windows(2) {
        let v = Vector2::new(w[0], w[1]);
        let z = Complex64::new(w[0], w[1]);
        y.push(match name {
            "norm" => v.norm(),
            "max" => (v + Vector2::y()).max(),
            "angle" => v.angle(&Vector2::x()),
            "determinant" => Matrix2::from_diagonal(&v).determinant(),
            "power" => z.powi(3).re,
            "scaled" => (z * 2.0).im,
            "conjugate" => Quaternion::new(w[0], w[1], 0.0, 0.0).conjugate().i,
            _ => {
                let mut a = Array1::from_elem(1, w[0]);
                a.assign(&Array1::from_elem(1, w[1]));
                a *= w[1];
                (&a * &a)[0]
            }
        });
    }
    y
}

#[test]
fn a_pattern_has_every_entry_that_can_be_there_and_no_other() {
    let x: Vec<_> = (0..LEN).map(|at| 2.0 * (1.0 + 2.3 * at as f64).sin()).collect();
    let both = ["norm", "max", "angle", "determinant", "power"].map(|name| (name, 2));
    for (name, per_row) in both.into_iter().chain(["scaled", "conjugate", "assigned"].map(|name| (name, 1))) {
        let pattern = stencil::jacobian_pattern(name, &[0.0; LEN]);
        assert_eq!(pattern.nnz(), per_row * (LEN - 1), "{name}");
        let sparse = stencil::sparse_jacobian(name, &x, &pattern);
        for ((row, column), &entry) in stencil::jacobian(name, &x).indexed_iter() {
            assert_relative_eq!(sparse.get([row, column]).unwrap_or(0.0), entry);
        }
    }
}

#[test]
fn reverse_mode_finds_the_pattern_too() {
    #[autodiff(reverse)]
    fn squares(x: &Array1<f32>) -> Array1<f32> {
        x * x
    }
    assert_eq!(squares::jacobian_pattern(&Array1::zeros(LEN)).nnz(), LEN);
}
