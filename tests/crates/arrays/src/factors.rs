//! Inverses, determinants, and solving by LU and Cholesky.

use approx::assert_relative_eq;
use nalgebra::{Cholesky, DMatrix, DVector, Matrix3, Matrix3x2, Matrix4, Vector3};
use pullback::autodiff;

check!(lu, gaussian_process, inverses);

/// Its elimination has to exchange rows.
#[autodiff(hessian)]
fn uneven(x: &[f64], n: usize) -> DMatrix<f64> {
    DMatrix::from_fn(n, n, |i, j| {
        x[(i + 2 * j) % 6] * (1 + i * j) as f64 + if (i + 1) % n == j { 3.0 } else { 0.0 }
    })
}

#[autodiff(hessian)]
fn lu(x: &[f64]) -> f64 {
    let factors = uneven(x, 4).lu();
    let solved = factors.solve(&DMatrix::from_fn(4, 2, |i, j| x[i + j])).unwrap();
    solved.norm()
        + factors.determinant().abs().ln()
        + factors.try_inverse().unwrap().sum()
        + (factors.l() + factors.u()).norm()
}

#[autodiff(hessian)]
fn gaussian_process(x: &[f64]) -> f64 {
    let y = DVector::from_column_slice(&x[2..]);
    let kernel = DMatrix::from_fn(4, 4, |i, j| {
        (x[0] - (i as f64 - j as f64).powi(2) * x[1] * x[1]).exp() + if i == j { 0.1 } else { 0.0 }
    });
    let factor = kernel.cholesky().expect("it is positive definite");
    let whitened = factor.l().solve_lower_triangular(&y).unwrap();
    y.dot(&factor.solve(&y))
        + factor.ln_determinant()
        + factor.determinant()
        + factor.inverse().trace()
        + whitened.sum()
}

#[autodiff(hessian)]
fn inverses(x: &[f64]) -> f64 {
    let tall = Matrix3x2::from_column_slice(x);
    let gram = tall * tall.transpose() + Matrix3::identity();
    let b = Vector3::new(x[0], 1.0, x[4]);
    let Some(factor) = Cholesky::new(gram) else { return 0.0 };
    let solved = factor.solve(&b) + gram.lu().solve(&b).unwrap() + gram.solve_upper_triangular(&b).unwrap();
    solved.sum()
        + uneven(x, 5).try_inverse().map_or(0.0, |inverse| inverse.sum())
        + uneven(x, 5).determinant() / 100.0
}

#[test]
fn the_determinant_of_a_singular_matrix_has_its_cofactors_as_slopes() {
    #[autodiff]
    fn determinant(a: Matrix4<f64>) -> f64 {
        a.determinant()
    }
    let mut cofactors = Matrix4::zeros();
    cofactors[(0, 0)] = 24.0;
    assert_relative_eq!(determinant::grad(Matrix4::from_diagonal(&[0.0, 2.0, 3.0, 4.0].into())), cofactors);
}

#[test]
fn a_failed_inverse_has_no_derivative() {
    #[autodiff]
    fn trace_of_inverse(a: Matrix3<f64>) -> f64 {
        a.try_inverse().map_or(a.trace(), |inverse| inverse.trace())
    }
    assert_eq!(trace_of_inverse::grad(Matrix3::zeros()), Matrix3::identity());
}
