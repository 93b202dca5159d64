//! Kernels whose tensors are fields or stand behind aliases, and sums over absent entries.

use crate::sample::{Sample, assert_close};
use fastrand::Rng;
use pullback::ndarray::Array2;
use pullback::{Differentiable, assert_gradient, autodiff, sparse::*, sparse_kernel};

type Real = f64;
type Matrix = Csr<Real>;
type Columns<T> = Csc<T>;

/// It would take hours to visit every coordinate of one.
fn huge() -> Matrix {
    Csr::from_entries([1_000_000; 2], [([3, 5], 2.0)]).unwrap()
}

#[test]
fn tensors_may_stand_behind_aliases() {
    #[sparse_kernel]
    fn masked(a: &Matrix, b: &Columns<Real>, scale: Real) -> Matrix {
        let mut c = Matrix::zeros(a.shape());
        for i in 0..a.shape()[0] {
            for j in 0..a.shape()[1] {
                c[[i, j]] = scale * a[[i, j]] * b[[i, j]];
            }
        }
        c
    }
    assert_eq!(masked(&huge(), &huge().to_csc(), 0.5), huge());
}

#[derive(Clone, Differentiable)]
struct Graph {
    weights: Matrix,
    #[autodiff(skip)]
    links: Csr<f64>,
}

#[autodiff]
impl Graph {
    #[sparse_kernel]
    fn spread(&self, x: &[f64]) -> Vec<f64> {
        let mut y = vec![0.0; self.weights.shape()[0]];
        for i in 0..self.weights.shape()[0] {
            for j in 0..self.weights.shape()[1] {
                y[i] += (self.weights[[i, j]] + self.links[[i, j]]) * x[j];
            }
        }
        y
    }
}

#[test]
fn a_method_may_read_its_fields() {
    let spread = Graph { weights: huge(), links: huge() }.spread(&vec![1.0; 1_000_000]);
    assert_eq!((spread[3], spread.iter().sum::<f64>()), (4.0, 4.0));

    #[autodiff]
    fn by_weights(weights: &Matrix, x: &[f64]) -> Vec<f64> {
        Graph { weights: weights.clone(), links: Csr::identity(2) }.spread(x)
    }
    assert_gradient!(by_weights(&Csr::from_entries([2, 2], [([0, 1], 0.7)]).unwrap(), &[0.3, 2.0]));
}

#[test]
fn fields_may_be_nested_generic_or_written() {
    struct Held<T> {
        a: Csr<T>,
    }
    struct Layer {
        held: Held<f32>,
        out: Array2<f32>,
    }
    #[sparse_kernel]
    fn run(layer: &mut Layer) {
        for i in 0..layer.held.a.shape()[0] {
            for j in 0..layer.held.a.shape()[1] {
                layer.out[[i, 0]] += layer.held.a[[i, j]];
            }
        }
    }
    let mut layer =
        Layer { held: Held { a: huge().map(|it| it as f32) }, out: Array2::zeros([1_000_000, 1]) };
    run(&mut layer);
    assert_eq!(layer.out[[3, 0]], 2.0);
}

#[autodiff(hessian)]
#[sparse_kernel]
fn partition(a: &Csr<f64>, shifts: &[f64]) -> f64 {
    let mut rows = vec![0.0; a.shape()[0]];
    let mut all = 0.0;
    for i in 0..a.shape()[0] {
        for j in 0..a.shape()[1] {
            rows[i] += (a[[i, j]] - shifts[i]).exp();
            all += a[[i, j]].cos();
        }
    }
    rows.iter().map(|sum| sum.ln()).sum::<f64>() + all
}

#[test]
fn absent_entries_that_give_one_term_are_counted() {
    assert_close(&[partition(&huge(), &vec![0.0; 1_000_000])], &[1e12 + 1e6 * 1e6_f64.ln()]);
    let shifts = [0.3, -0.5, 1.0];
    for seed in 0..6 {
        let a = Csr::random(&[3, 4], &mut Rng::with_seed(seed));
        let dense = a.to_dense();
        let rows = dense.rows().into_iter().zip(shifts).map(|(row, shift)| (&row - shift).exp().sum().ln());
        assert_close(&[partition(&a, &shifts)], &[rows.sum::<f64>() + dense.cos().sum()]);
        assert_gradient!(partition(&a, &shifts));
    }
}

macro_rules! low_rank_error {
    ($($option:ident)?) => {
        #[pullback::sparse_kernel($($option)?)]
        pub fn error(a: &pullback::sparse::Csr<f64>, u: &[f64]) -> f64 {
            let mut sum = 0.0;
            for i in 0..a.shape()[0] {
                for j in 0..a.shape()[1] {
                    sum += (a[[i, j]] - u[i] * u[j]).powi(2);
                }
            }
            sum
        }
    };
}

#[deny(unfulfilled_lint_expectations)]
#[expect(deprecated)]
mod warned {
    low_rank_error!();
}

#[deny(deprecated)]
mod meant {
    low_rank_error!(every_coordinate);
}

#[test]
fn a_sum_over_every_coordinate_is_warned_of_unless_it_is_meant() {
    let a = Csr::identity(2);
    assert_eq!([warned::error(&a, &[1.0, 2.0]), meant::error(&a, &[1.0, 2.0])], [17.0; 2]);
}
