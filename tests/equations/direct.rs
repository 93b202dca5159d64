use crate::*;
use pullback::implicit::{self, Error};
use pullback::{assert_gradient, autodiff, sparse};

#[autodiff(hessian, wrt(x))]
fn by_solve(x: &[f64], wind: f64) -> f64 {
    score(&sparse::solve(&grid(x, wind), &loads(x)).unwrap())
}

#[test]
fn a_sparse_solve_has_the_derivatives_of_a_dense_one() {
    for wind in [0.0, 0.3, 5.0] {
        assert_same_derivatives!(by_solve, by_elimination, &waves(16), 1e-11, wind);
    }
}

#[test]
fn factors_serve_several_right_hand_sides() {
    #[autodiff(hessian)]
    fn twice(a: &Csr<f64>, b: &[f64]) -> Result<Vec<f64>, sparse::Error> {
        let factors = sparse::lu(a)?;
        Ok(factors.solve(&factors.solve(b)))
    }
    #[autodiff(hessian)]
    fn scored(a: &Csr<f64>, b: &[f64]) -> f64 {
        score(&twice(a, b).unwrap())
    }
    let a = grid(&waves(4), 0.3);
    assert_gradient!(scored(&a, &waves(4)));
    assert_eq!(scored::grad(&a, &waves(4)).0.map(|_| true), a.map(|_| true));
}

#[autodiff(hessian)]
fn likelihood(x: &[f64]) -> f64 {
    let factor = sparse::cholesky(&grid(x, 0.0)).unwrap();
    factor.log_determinant().powi(2) + 1e-3 * score(&factor.solve(&loads(x)))
}

#[autodiff(hessian)]
fn dense_likelihood(x: &[f64]) -> f64 {
    let l = implicit::cholesky(&dense_grid(x, 0.0)).unwrap();
    let log_determinant: f64 = (0..x.len()).map(|i| 2.0 * l[i * x.len() + i].ln()).sum();
    log_determinant.powi(2) + 1e-3 * score(&implicit::cholesky_solve(&l, &loads(x)).unwrap())
}

#[test]
fn a_log_determinant_has_the_derivatives_of_a_dense_one() {
    assert_same_derivatives!(likelihood, dense_likelihood, &waves(25), 1e-11);
}

#[autodiff(hessian)]
fn log_determinant(a: &Csr<f64>) -> f64 {
    sparse::cholesky(a).unwrap().log_determinant()
}

/// Compares the gradient with a few columns of the inverse, and the Hessian with products of those.
fn assert_selected_inverse(a: &Csr<f64>, tolerance: f64) {
    let n = a.shape()[0];
    let scales = Csr::from_diagonal(&waves(n));
    let tangent = &(&scales * a) * &scales;
    let (gradient, product) = log_determinant::grad_and_hvp(a, &tangent);
    let factor = sparse::cholesky(a).unwrap();
    for j in [0, n / 3, n - 1] {
        let inverse = factor.solve(&Vec::from_iter((0..n).map(|i| f64::from(i == j))));
        let change = factor.solve(&(&-&tangent * &inverse));
        for (found, expected) in [(&gradient, inverse), (&product, change)] {
            let stored = (0..n).filter_map(|i| Some((found.get([i, j])?, expected[i])));
            let (found, expected): (Vec<_>, Vec<_>) = stored.unzip();
            assert_near(&found, &expected, tolerance);
        }
    }
}

#[test]
fn the_gradient_of_a_log_determinant_is_the_inverse_where_the_factor_has_wide_blocks() {
    let n = 300;
    let links = (0..n).flat_map(|i| (1..12).map(move |k| [i, (i * 7 + k * k * 13) % n]));
    let half = Csr::from_entries([n, n], links.map(|index| (index, 0.5))).unwrap();
    assert_selected_inverse(&(&half + half.transpose() + Csr::identity(n) * 30.0), 1e-11);
}

#[test]
fn one_triangle_stands_for_both() {
    let a = grid(&waves(4), 0.0);
    let lower = Csr::from_entries([4, 4], a.entries().filter(|([i, j], _)| j <= i)).unwrap();
    assert_eq!(log_determinant(&lower), log_determinant(&a));
    assert_gradient!(log_determinant(&lower));
    let gradient = log_determinant::grad(&a);
    assert_eq!(gradient, gradient.transpose());
    assert_near(&[log_determinant::grad(&lower)[[1, 0]]], &[2.0 * gradient[[1, 0]]], 1e-14);
}

#[test]
fn bad_matrices_are_errors() {
    let of = |entries: [[f64; 2]; 2]| Csr::from_dense(&pullback::ndarray::arr2(&entries));
    let solve = |a: Csr<f64>| sparse::solve(&a, &[1.0, 2.0]).unwrap_err();
    assert_eq!(solve(of([[1.0, 2.0], [2.0, 4.0]])), Error::Singular);
    assert_eq!(solve(of([[0.1, 0.3], [0.7, 2.1]])), Error::Singular);
    assert_eq!(solve(of([[1.0, 2.0], [0.0, 0.0]])), Error::Singular);
    assert_eq!(solve(of([[1.0, 0.0], [2.0, 0.0]])), Error::Singular);
    assert_eq!(solve(Csr::zeros([2, 2])), Error::Singular);
    assert!(matches!(solve(of([[1.0, f64::NAN], [0.0, 1.0]])), Error::NotFinite { .. }));
    assert!(matches!(solve(Csr::zeros([2, 3])), Error::WrongShape { .. }));
    assert!(matches!(solve(Csr::identity(3)), Error::WrongShape { .. }));
    assert_eq!(sparse::cholesky(&of([[1.0, 2.0], [2.0, 1.0]])).unwrap_err(), Error::Indefinite);
    assert_eq!(sparse::cholesky(&of([[2.0, 1.0], [0.5, 2.0]])).unwrap_err(), Error::NotSymmetric);

    // Nothing holds this one's temperature, and rounding leaves its last pivot on either side of zero.
    let x = waves(100);
    let floating = grid(&x, 0.0) - Csr::from_diagonal(&x) * 0.1;
    assert_eq!(sparse::solve(&floating, &x), Err(Error::Singular));
    assert_eq!(sparse::cholesky(&floating).unwrap_err(), Error::Indefinite);

    assert_eq!(sparse::solve(&of([[1.0, 2.0], [2.0, 1.0]]), &[3.0, 3.0]), Ok(vec![1.0, 1.0]));
    assert_eq!(sparse::solve(&of([[0.0, 1e-200], [1e200, 0.0]]), &[1e-200, 1e200]), Ok(vec![1.0, 1.0]));
    assert_eq!(sparse::solve(&Csr::zeros([0, 0]), &[]), Ok(vec![]));
}

#[test]
fn a_checkpointed_loop_may_solve() {
    #[autodiff]
    fn cooled(a: &Csr<f64>, x: &[f64]) -> f64 {
        let factor = sparse::cholesky(a).unwrap();
        let none = implicit::Preconditioner::default();
        let mut heat = x.to_vec();
        #[checkpoint(2)]
        for _ in 0..4 {
            heat = sparse::solve(a, &factor.solve(&heat)).unwrap();
            heat = implicit::gmres(a, &heat, &none, implicit::Limits::default()).unwrap();
        }
        heat.iter().sum()
    }
    assert_gradient!(cooled(&Csr::from_diagonal(&[1.0, 2.0]), &[1.0, 2.0]));
}

#[test]
#[ignore = "needs `SPARSE_DATA`"]
fn real_matrices_have_their_derivatives() {
    #[autodiff(hessian)]
    fn cubes(a: &Csr<f64>, b: &[f64]) -> f64 {
        sparse::solve(a, b).unwrap().iter().map(|x| x.powi(3)).sum()
    }
    for name in ["bcsstk13", "west0479"] {
        assert_follows_scaling!(cubes, &real_matrix(name), 1e-6);
    }
    assert_selected_inverse(&real_matrix("bcsstk13"), 1e-7);
    assert_eq!(sparse::lu(&real_matrix("zenios")).unwrap_err(), Error::Singular);
    assert!(matches!(sparse::lu(&real_matrix("lp_e226")), Err(Error::WrongShape { .. })));
}
