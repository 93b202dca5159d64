//! Scales, dual quaternions, general eigenvalues, and the decompositions of complex matrices.

use nalgebra::{
    DMatrix, DVector, Matrix3, Point3, Scale3, Translation3, UnitDualQuaternion, UnitQuaternion, Vector3,
};
use num_complex::Complex64;
use pullback::autodiff;

#[autodiff(hessian)]
fn scales_and_screws(x: &[f64]) -> f64 {
    let scale = Scale3::new(x[0], x[1], x[2]);
    let turn = UnitQuaternion::from_scaled_axis(Vector3::new(x[3], x[4], x[5]));
    let screw = UnitDualQuaternion::from_parts(Translation3::new(x[1], x[2], x[0]), turn);
    let point = (screw * screw).transform_point(&(scale * Point3::new(1.0, x[3], 2.0)));
    point.coords.dot(&screw.inverse().translation().vector) + scale.to_homogeneous().trace()
}

#[autodiff(hessian)]
fn general_eigenvalues(x: &[f64]) -> f64 {
    let a = Matrix3::new(x[0], 2.0 + x[1], 0.3, -2.0, x[2], x[3], x[4], 0.1, 3.0 + x[5]);
    let spread: f64 = a.complex_eigenvalues().iter().map(|it| it.norm() + it.re.sin()).sum();
    let b = Matrix3::new(5.0, x[0], x[1], 0.2, 1.0, x[2], 0.1 * x[3], 0.1, -4.0);
    spread + b.schur().eigenvalues().unwrap().map(f64::sin).sum()
}

#[autodiff(hessian)]
fn complex_factors(x: &[f64]) -> f64 {
    let a = DMatrix::from_fn(3, 3, |i, j| {
        Complex64::new(x[(i + 2 * j) % 6] + if i == j { 3.0 } else { 0.0 }, x[(2 * i + j + 1) % 6])
    });
    let b = DVector::from_fn(3, |i, _| Complex64::new(x[i], 1.0));
    let hermitian = a.adjoint() * &a;
    let solved = a.clone().lu().solve(&b).unwrap() + hermitian.clone().cholesky().unwrap().solve(&b);
    let values = hermitian.symmetric_eigenvalues();
    (solved[1] + a.determinant() + a.try_inverse().unwrap()[(0, 2)]).norm() + values.max()
}

check!(scales_and_screws, general_eigenvalues, complex_factors);
