//! Sparse Hessians of ordinary functions, and second derivatives of kernels.

use crate::sample::{Sample, assert_close, panic_of};
use pullback::ndarray::Array2;
use pullback::{assert_gradient, autodiff, sparse::*, sparse_kernel};

fn waves(len: usize) -> Vec<f64> {
    (1..=len).map(|at| (at as f64).sin()).collect()
}

#[test]
fn a_band_takes_as_many_colours_as_it_is_wide() {
    #[autodiff(hessian)]
    fn beam(x: &[f64]) -> f64 {
        x.windows(3).map(|w| (w[0] * w[1] * w[2]).sin()).sum()
    }
    // The pattern does not depend on which products happen to be zero.
    let pattern = beam::hessian_pattern(&[0.0; 100]);
    assert_eq!((pattern.shape(), pattern.nnz(), pattern.colours()), ([100, 100], 494, 5));
    let x = waves(100);
    assert_close(&beam::sparse_hessian(&x, &pattern).flat(), &beam::hessian(&x).flat());
    assert!(panic_of(|| beam::sparse_hessian(&x[1..], &pattern)).contains("has shape [99, 99]"));
    assert_eq!(beam::sparse_hessian(&[], &beam::hessian_pattern(&[])).shape(), [0, 0]);
}

#[test]
fn an_arrowhead_takes_two_colours() {
    #[autodiff(hessian)]
    fn hub(x: &[f64], centre: f64) -> f64 {
        x.iter().map(|x| (x - centre).powi(4)).sum()
    }
    let x = waves(600);
    let pattern = hub::hessian_pattern(&x, 0.5);
    assert_eq!((pattern.nnz(), pattern.colours()), (1801, 2));
    let hessian = hub::sparse_hessian(&x, 0.5, &pattern);
    let curvature = 12.0 * (x[7] - 0.5).powi(2);
    assert_close(
        &[hessian[[7, 7]], hessian[[600, 7]], hessian[[7, 600]]],
        &[curvature, -curvature, -curvature],
    );
}

#[test]
fn the_pattern_of_a_lagrangian_does_not_depend_on_its_multipliers() {
    #[autodiff(hessian, wrt(x))]
    fn lagrangian(x: &[f64], weight: f64, multipliers: &[f64]) -> f64 {
        let objective: f64 = x[..5].iter().map(|x| x.exp()).sum();
        let constraints: f64 =
            (0..x.len()).map(|i| multipliers[i] * (x[i] * x[(7 * i + 3) % x.len()]).sin()).sum();
        weight * objective + constraints
    }
    let x = waves(40);
    let pattern = lagrangian::hessian_pattern(&[0.0; 40], 0.0, &[0.0; 40]);
    assert!(pattern.nnz() <= 120, "{pattern:?}");
    assert_close(
        &lagrangian::sparse_hessian(&x, 2.0, &x, &pattern).flat(),
        &lagrangian::hessian(&x, 2.0, &x).flat(),
    );
}

#[test]
fn a_pattern_that_no_longer_fits_is_an_error() {
    #[autodiff(hessian)]
    fn contact(x: &[f64]) -> f64 {
        x.iter().map(|x| x * x).sum::<f64>() + if x[0] > x[9] { 1e-6 * x[0] * x[9] } else { 0.0 }
    }
    let mut x = [0.0; 10];
    let pattern = contact::hessian_pattern(&x);
    x[0] = 1.0;
    let message = panic_of(|| contact::sparse_hessian(&x, &pattern));
    assert!(message.contains("no longer fits: the Hessian has an entry at [0, 9]"), "{message}");
}

fn matrix() -> Csr<f64> {
    let stored = (0..12).filter(|at| at % 5 != 1).map(|at| ([at / 4, at % 4], (1.0 + at as f64).sin()));
    Csr::from_entries([3, 4], stored).unwrap()
}

#[test]
fn the_ready_made_kernels_have_second_derivatives() {
    #[autodiff(hessian)]
    fn chain(a: &Csr<f64>, u: &Array2<f64>, x: &[f64]) -> f64 {
        let gram = spgemm(&a.transpose(), a);
        let masked = add(&sddmm(&gram, u, &spmm(&gram, u)), &gram);
        spmv(&masked, x).iter().map(|y| y.sin()).sum()
    }
    let u = Array2::from_shape_vec([4, 2], waves(8)).unwrap() * 0.4;
    assert_gradient!(chain(&matrix(), &u, &waves(4)));
}

#[test]
fn functions_and_folds_in_a_kernel_have_second_derivatives() {
    #[autodiff(hessian)]
    #[sparse_kernel]
    fn rows(a: &Csr<f64>, x: &[f64], scale: f64) -> f64 {
        let mut y = x[..3].to_vec();
        for i in 0..3 {
            for j in 0..4 {
                if let Some(v) = a.get([i, j]) {
                    y[i] = (y[i] * v + x[j]).sin();
                }
            }
        }
        let mut total = 0.0;
        for i in 0..3 {
            let mut top = f64::NEG_INFINITY;
            for j in 0..4 {
                top = top.max(a[[i, j]] * x[j]);
            }
            for j in 0..4 {
                total += (a[[i, j]] * scale).tanh() * top * y[i];
            }
        }
        total * total
    }
    assert_gradient!(rows(&matrix(), &waves(4), 0.7));
}

#[test]
fn a_kernel_takes_a_kink_on_the_side_of_the_tangent() {
    #[autodiff(hessian, wrt(x))]
    #[sparse_kernel]
    fn squared_sizes(a: &Csr<f64>, x: &[f64]) -> f64 {
        let mut y = vec![0.0; x.len()];
        for i in 0..a.shape()[0] {
            for j in 0..a.shape()[1] {
                y[i] += (a[[i, j]] * x[j]).abs();
            }
        }
        y.iter().map(|y| y * y).sum()
    }
    let a = Csr::from_diagonal(&[1.0, -3.0]);
    assert_eq!(squared_sizes::hvp(&a, &[0.0; 2], &[1.0, -1.0]), [2.0, -18.0]);
}

#[test]
fn a_pattern_is_found_through_a_kernel() {
    #[autodiff(hessian, wrt(x))]
    fn energy(a: &Csr<f64>, x: &[f64]) -> f64 {
        spmv(a, x).iter().zip(x).map(|(y, x)| 0.5 * x * y).sum()
    }
    let half = Csr::from_entries([50, 50], (0..50).map(|i| ([i, (7 * i + 3) % 50], 1.0 + i as f64))).unwrap();
    let a = &half + half.transpose();
    assert_eq!(energy::sparse_hessian(&a, &waves(50), &energy::hessian_pattern(&a, &[0.0; 50])), a);
}
