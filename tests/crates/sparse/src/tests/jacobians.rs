//! Sparse Jacobians of ordinary functions.

use crate::sample::panic_of;
use pullback::{autodiff, sparse::*};

fn ramp(len: usize) -> Vec<f64> {
    (0..len).map(|at| at as f64 + 1.0).collect()
}

macro_rules! in_modes {
    ($($name:ident: $($mode:ident),*;)*) => {$(
        #[test]
        fn $name() {
            #[autodiff($($mode),*)]
            fn stencil(x: &[f64]) -> Vec<f64> {
                x.windows(3).map(|w| w[0] * w[1] - w[2].sin()).collect()
            }
            // The pattern does not depend on which products happen to be zero.
            let pattern = stencil::jacobian_pattern(&[0.0; 100]);
            assert_eq!((pattern.shape(), pattern.nnz(), pattern.colours()), ([98, 100], 294, 3));
            let x = ramp(100);
            assert_eq!(stencil::sparse_jacobian(&x, &pattern).to_dense(), stencil::jacobian(&x));
            let message = panic_of(|| stencil::sparse_jacobian(&x[1..], &pattern));
            assert!(message.contains("has shape [97, 99], but its pattern has [98, 100]"), "{message}");
        }
    )*};
}
in_modes! {
    a_stencil_takes_three_colours_in_forward_mode: forward;
    a_stencil_takes_three_colours_in_reverse_mode: reverse;
}

#[test]
fn a_full_row_is_coloured_by_rows() {
    #[autodiff]
    fn constraints(x: Vec<f64>, out: &mut [f64]) -> f64 {
        out.iter_mut().zip(&x).for_each(|(out, x)| *out += x * x);
        x.iter().sum()
    }
    let (x, mut out) = (ramp(200), [0.0; 200]);
    let pattern = constraints::jacobian_pattern(x.clone(), &mut out);
    assert_eq!((pattern.nnz(), pattern.colours(), out[2]), (400, 2, 9.0));
    let jacobian = constraints::sparse_jacobian(x.clone(), &mut out, &pattern);
    assert_eq!(out[2], 18.0);
    assert_eq!(jacobian.to_dense(), constraints::jacobian(x, &mut out));
}

#[test]
fn a_pattern_that_no_longer_fits_is_an_error() {
    #[autodiff(forward)]
    fn switched(x: &[f64], at: usize) -> Vec<f64> {
        let curvature = if x[0] > 0.0 { 0.0 } else { x[at - 1] - 2.0 * x[at] + x[at + 1] };
        vec![x[0].abs(), curvature]
    }
    let mut x = ramp(40);
    let pattern = switched::jacobian_pattern(&x, 1);
    x[0] = -1.0;
    for at in 1..39 {
        let message = panic_of(|| switched::sparse_jacobian(&x, at, &pattern));
        assert!(
            message.contains(&format!("no longer fits: the Jacobian has an entry at [1, {}]", at - 1)),
            "{message}"
        );
    }
    // One with entries to spare still fits.
    let wider = switched::jacobian_pattern(&x, 5);
    assert_eq!(switched::sparse_jacobian(&ramp(40), 5, &wider).values(), [1.0, 0.0, 0.0, 0.0]);
}

#[test]
fn a_pattern_is_found_through_a_kernel() {
    #[autodiff(forward, wrt(x))]
    fn product(a: &Csr<f64>, x: &[f64]) -> Vec<f64> {
        spmv(a, x)
    }
    let entries = (0..300).flat_map(|i| [([i, i], 2.0), ([i, (7 * i + 3) % 300], i as f64)]);
    let (a, x) = (Csr::from_entries([300, 300], entries).unwrap(), ramp(300));
    assert_eq!(product::sparse_jacobian(&a, &x, &product::jacobian_pattern(&a, &x)), a);
}

#[test]
fn a_full_row_and_a_full_column_are_coloured_from_both_sides() {
    #[autodiff]
    fn bordered(x: &[f64], couples: bool) -> Vec<f64> {
        let mut y: Vec<f64> = x.iter().map(|own| own * x[5]).collect();
        y[9] = x.iter().map(|x| x * x).sum();
        if couples {
            y[20] += 1e-30 * x[30];
        }
        y
    }
    let x = ramp(600);
    let pattern = bordered::jacobian_pattern(&x, false);
    assert_eq!((pattern.nnz(), pattern.colours()), (1797, 3));
    assert_eq!(bordered::sparse_jacobian(&x, false, &pattern).to_dense(), bordered::jacobian(&x, false));
    assert!(panic_of(|| bordered::sparse_jacobian(&x, true, &pattern)).contains("an entry at [20, 30]"));
}
