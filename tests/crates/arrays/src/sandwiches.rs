//! Functions of a matrix that are written with its vectors, where its values repeat.

use nalgebra::{DMatrix, Matrix3, SymmetricEigen};
use pullback::autodiff;

const WEIGHTS: Matrix3<f64> = Matrix3::new(0.3, -1.0, 0.7, 0.2, 1.1, -0.4, 0.9, 0.5, -0.6);

fn deformed(x: &[f64]) -> Matrix3<f64> {
    Matrix3::new(1.0 + x[0], x[1], x[2], x[3], 1.0, x[4], 0.5 * x[1], x[0] * x[2], 1.0 + x[5])
}

fn applied(a: &Matrix3<f64>, f: impl Fn(f64) -> f64) -> Matrix3<f64> {
    let SymmetricEigen { eigenvalues, eigenvectors: q } = a.symmetric_eigen();
    let diagonal = Matrix3::from_diagonal(&eigenvalues.map(f));
    q * diagonal * q.transpose()
}

#[autodiff(hessian)]
fn logarithm(x: &[f64]) -> f64 {
    let f = deformed(x);
    applied(&(f.transpose() * f), |it| it.ln() + x[3] * it).dot(&WEIGHTS).exp()
}

#[autodiff(hessian)]
fn recomposed(x: &[f64]) -> f64 {
    let f = DMatrix::from_column_slice(3, 3, deformed(x).as_slice());
    let mut eigen = SymmetricEigen::new(f.transpose() * &f);
    eigen.eigenvalues = eigen.eigenvalues.map(f64::sqrt);
    for value in eigen.eigenvalues.iter_mut() {
        *value = value.sin();
    }
    let root = eigen.recompose();
    root[(0, 1)] * root[(2, 2)] + root[(1, 2)].exp()
}

#[autodiff(hessian)]
fn polar(x: &[f64]) -> f64 {
    let svd = deformed(x).svd(true, true);
    let (u, v_t) = (svd.u.unwrap(), svd.v_t.unwrap());
    let stretch = v_t.transpose() * Matrix3::from_diagonal(&svd.singular_values) * v_t;
    (u * v_t).dot(&WEIGHTS).exp() + stretch.dot(&WEIGHTS).sin()
}

check!(logarithm, recomposed, polar);

#[test]
fn repeated_values_have_derivatives() {
    for x in [[0.0; 6], [0.0, 0.0, 0.0, 0.0, 0.0, 0.4]] {
        pullback::assert_gradient!(logarithm(&x));
        pullback::assert_gradient!(recomposed(&x));
        pullback::assert_gradient!(polar(&x));
    }
}
