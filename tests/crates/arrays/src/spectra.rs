//! Eigenvalues, singular values, QR and the exponential.

use approx::assert_relative_eq;
use nalgebra::{Complex, Matrix2, Matrix3, Matrix3x2, Vector3};
use pullback::{assert_gradient, autodiff};

check!(decompositions, complex_matrices);

#[autodiff(hessian)]
fn decompositions(x: &[f64]) -> f64 {
    let tall = Matrix3x2::from_column_slice(x);
    let square = tall.tr_mul(&tall);
    let eigen = square.symmetric_eigen();
    let log = eigen.eigenvectors
        * Matrix2::from_diagonal(&eigen.eigenvalues.map(f64::ln))
        * eigen.eigenvectors.transpose();
    let fitted = tall.svd(true, true).solve(&Vector3::new(1.0, x[0], 2.0), 1e-12).unwrap();
    let (q, r) = tall.qr().unpack();
    log[(0, 1)] + fitted.x + q[(2, 0)] * r[(0, 1)] + tall.fixed_rows::<2>(1).into_owned().exp()[(1, 0)]
}

#[autodiff(hessian)]
fn complex_matrices(x: &[f64]) -> f64 {
    let m = Matrix2::from_fn(|i, j| Complex::new(x[i + 2 * j], x[2 + j + 2 * i]));
    (m * m.adjoint()).determinant().re + m.try_inverse().unwrap()[(0, 1)].im + m.exp().norm()
}

fn ogden(stretch: f64) -> f64 {
    0.6 * stretch.powf(1.3) - 0.01 * stretch.powf(-2.0)
}

#[autodiff(hessian)]
fn by_eigenvalues(f: &Matrix3<f64>) -> f64 {
    f.tr_mul(f).symmetric_eigenvalues().iter().map(|square| ogden(square.sqrt())).sum()
}

#[autodiff(hessian)]
fn by_singular_values(f: &Matrix3<f64>) -> f64 {
    f.svd(false, false).singular_values.map(ogden).sum()
}

#[test]
fn a_symmetric_function_of_a_spectrum_is_right_at_ties() {
    assert_relative_eq!(
        by_eigenvalues::grad(&Matrix3::identity()),
        Matrix3::identity() * 0.8,
        epsilon = 1e-14
    );
    for f in [Matrix3::identity(), Matrix3::from_diagonal(&Vector3::new(1.2, 0.9, 0.9))] {
        assert_gradient!(by_eigenvalues(&f));
        assert_gradient!(by_singular_values(&f));
    }
}

#[test]
fn eigenvectors_have_no_derivative_at_a_tie() {
    #[autodiff]
    fn slant(shear: f64) -> f64 {
        Matrix2::new(1.0, shear, shear, 1.0).symmetric_eigen().eigenvectors[(0, 1)]
    }
    assert!(slant::grad(0.0).is_nan());
    assert!(slant::jvp(0.0, 1.0).1.is_nan());
}
