//! Kernels among ordinary differentiated code.

use crate::sample::{Sample, assert_close, panic_of};
use fastrand::Rng;
use pullback::ndarray::{Array2, ArrayView2, Axis, array};
use pullback::{Differentiable, assert_gradient, autodiff, sparse::*, sparse_kernel};

fn filled<T: Sample>(shape: &[usize], seed: u64) -> T {
    let (rng, len) = (&mut Rng::with_seed(seed), shape.iter().product());
    let mask = Vec::from_iter((0..len).map(|at| at % 3 != 1 && at % 7 != 3));
    T::from_flat(shape, &vec![1.0; len], &mask).alike(shape, rng)
}

#[autodiff]
fn squares(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum()
}

#[test]
fn ordinary_code_calls_kernels_and_overwrites_their_operands() {
    #[autodiff]
    fn power(a: &Csr<f64>, start: &[f64]) -> f64 {
        let (mut x, mut b) = (start.to_vec(), a.clone());
        for _ in 0..2 {
            let y = spmv(&b, &x);
            x[0] = y[1].sin();
            x[2] *= y[0];
            b = add(&spgemm(&b, a), &b);
        }
        squares(&x) + squares(b.values()) * a.get([0, 2]).unwrap_or(1.0) / a.nnz() as f64
    }
    assert_gradient!(power(&filled(&[4, 4], 1), &[0.3, -0.2, 0.9, 0.5]));
}

#[test]
fn the_ready_made_kernels_have_derivatives() {
    #[autodiff]
    fn chain(t: &Csf<f64, 3>, s: &Csr<f64>, u: &Array2<f64>, x: &[f64]) -> (f64, Array2<f64>) {
        let m = mttkrp(t, u, u);
        (squares(ttv(t, x).values()), spmm(&sddmm(s, &m, u), u))
    }
    let (t, s, u, x) = (filled(&[3, 3, 3], 1), filled(&[3, 3], 2), filled(&[3, 5], 3), [0.5, -1.0, 2.0]);
    let seed: Array2<f64> = filled(&[3, 5], 4);
    let (_, gradients) = chain::vjp(&t, &s, &u, &x, (1.0, seed.clone()));
    let mut middle_rows: Array2<f64> = filled(&[5, 5], 8);
    middle_rows.slice_axis_inplace(Axis(0), (1..4).into());
    assert_eq!(spmm::vjp(&s, &u, middle_rows.view().to_owned()), spmm::vjp(&s, &u, middle_rows));
    let (dt, ds, du, dx) = (filled(&[3, 3, 3], 5), filled(&[3, 3], 6), filled(&[3, 5], 7), [1.0, 0.5, -0.3]);
    let (_, change) = chain::jvp(&t, &s, &u, &x, &dt, &ds, &du, &dx);

    let moved = |step: f64| {
        let shift =
            |from: Vec<f64>, by: Vec<f64>| Vec::from_iter(from.iter().zip(by).map(|(a, b)| a + step * b));
        let t = Csf::from_flat(&[3, 3, 3], &shift(t.flat(), dt.flat()), &t.mask());
        let s = Csr::from_flat(&[3, 3], &shift(s.flat(), ds.flat()), &s.mask());
        let (sum, product) = chain(&t, &s, &(&u + &du * step), &shift(x.into(), dx.into()));
        sum + (product * &seed).sum()
    };
    let forward = change.0 + (change.1 * &seed).sum();
    assert!((forward - (moved(1e-6) - moved(-1e-6)) / 2e-6).abs() < 1e-6);
    let found = [gradients.0.flat(), gradients.1.flat(), gradients.2.flat(), gradients.3].concat();
    let along = [dt.flat(), ds.flat(), du.flat(), dx.into()].concat();
    assert_close(&[found.iter().zip(along).map(|(a, b)| a * b).sum()], &[forward]);
}

#[test]
fn the_attribute_may_stand_on_a_nest() {
    #[autodiff(reverse)]
    fn leaky(x: f64, slope: f64) -> f64 {
        if x > 0.0 { x } else { slope * x }
    }
    #[autodiff(reverse)]
    fn layer(a: &Csc<f64>, x: &[f64], slope: f64) -> f64 {
        let mut y = vec![slope; a.shape()[0]];
        y[0] = x[1] * x[2];
        #[sparse_kernel]
        for i in 0..y.len() {
            for j in 0..x.len() {
                if let Some(weight) = a.get([i, j]) {
                    y[i] += leaky(weight * x[j], slope);
                }
            }
        }
        squares(&y)
    }
    assert_gradient!(layer(&filled(&[3, 4], 1), &[0.3, -0.2, 0.9, 0.5], 0.1));
}

#[test]
fn nests_of_several_statements_have_derivatives() {
    #[sparse_kernel]
    #[autodiff]
    fn softmax_and_solve(a: &Csr<f64>, b: &[f64]) -> f64 {
        let n = b.len();
        let mut c: Csr<f64> = Csr::zeros([n, n]);
        for i in 0..n {
            let mut top = b[i];
            let mut sum = 0.0;
            for j in 0..n {
                top = top.max(a[[i, j]]);
            }
            for j in 0..n {
                let Some(v) = a.get([i, j]) else { continue };
                sum += (v - top).exp();
            }
            for j in 0..n {
                let Some(v) = a.get([i, j]) else { continue };
                c[[i, j]] = top * (v - top).exp() / sum;
            }
        }
        let mut x = vec![0.0; n];
        for i in 0..n {
            let mut rest = b[i];
            for j in 0..i {
                rest -= c[[i, j]] * x[j];
            }
            x[i] = rest / (2.0 + c[[i, i]]);
        }
        squares(&x)
    }
    assert_gradient!(softmax_and_solve(&filled(&[4, 4], 1), &[0.3, -0.2, 0.9, 0.5]));
}

#[test]
fn the_gradient_of_a_solve_follows_the_stored_entries() {
    #[autodiff(reverse)]
    #[sparse_kernel]
    fn last_unknown(l: &Csr<f64>, b: &[f64]) -> f64 {
        let mut x = b.to_vec();
        for i in 0..b.len() {
            for j in 0..i {
                x[i] -= l[[i, j]] * x[j];
            }
        }
        x[b.len() - 1]
    }
    // The solution is 1, 2, 3 and so on. A copy of it for each row would take 80 GB.
    let n = 100_000;
    let l = Csr::from_entries([n, n], (1..n).map(|i| ([i, i - 1], -1.0))).unwrap();
    let (by_l, by_b) = last_unknown::grad(&l, &vec![1.0; n]);
    assert!(by_l.entries().all(|([i, _], slope)| slope == -(i as f64)) && by_b == vec![1.0; n]);
    let narrow = Csr::zeros([3, 1]);
    assert!(panic_of(|| last_unknown(&narrow, &[1.0; 3])).contains("is 1, outside its shape [3, 1]"));
}

#[test]
fn a_method_may_be_a_differentiated_kernel() {
    #[derive(Clone, Differentiable)]
    struct Graph {
        edges: Csr<f32>,
        damping: f32,
    }
    #[autodiff(reverse)]
    impl Graph {
        #[sparse_kernel]
        fn energy(&self, x: &[f32]) -> f32 {
            let edges: &Csr<f32> = &self.edges;
            let mut sum = 0.0f32;
            for i in 0..x.len() {
                for j in 0..x.len() {
                    sum += self.damping * edges[[i, j]] * x[i] * x[j];
                }
            }
            sum
        }
    }
    let graph = Graph { edges: Csr::from_dense(&array![[0.0, 3.0], [0.0, 1.0]]), damping: 0.5 };
    let (by_graph, by_x) = graph.energy_grad(&[2.0, 4.0]);
    assert_eq!((by_graph.edges.values(), by_graph.damping, by_x), (&[4.0, 8.0][..], 40.0, vec![6.0, 7.0]));
}

#[test]
fn dense_operands_may_be_outputs_and_have_any_layout() {
    #[autodiff(wrt(b, c))]
    #[sparse_kernel]
    fn accumulate(a: &Csr<f64>, b: ArrayView2<f64>, c: &mut Array2<f64>) {
        for i in 0..a.shape()[0] {
            for k in 0..a.shape()[1] {
                for j in 0..b.ncols() {
                    c[[i, j]] += a[[i, k]] * b[[k, j]];
                }
            }
        }
    }
    let (a, b) = (Csr::from_dense(&array![[1.0, 2.0], [0.0, 3.0]]), array![[1.0, 10.0], [100.0, 1000.0]]);
    let seed = array![[1.0, 2.0], [3.0, 4.0]].reversed_axes();
    let (mut c, mut shadow) = (Array2::ones((2, 2)).reversed_axes(), seed.clone());
    let ((), by_b) = accumulate::vjp(&a, b.t(), &mut c, &mut shadow);
    assert_eq!(c, a.to_dense().dot(&b.t()) + 1.0);
    assert_eq!((by_b, &shadow), (a.to_dense().t().dot(&seed), &seed));
}

#[test]
fn a_seed_may_have_any_pattern_but_a_tangent_may_not() {
    let (a, b) = (Csr::from_dense(&array![[1.0, 0.0, 0.0]]), Csr::from_dense(&array![[0.0, 2.0, 0.0]]));
    let seed = Csr::from_dense(&array![[0.0, 5.0, 7.0]]);
    let expected = (a.zero_tangent(), Csr::from_dense(&array![[0.0, 5.0, 0.0]]));
    assert_eq!(add::vjp(&a, &b, seed.clone()).1, expected);
    assert_eq!(add::pullback(&a, &b).1(seed.clone()), expected);
    assert!(
        panic_of(|| add::vjp(&a, &b, Csr::zeros([3, 1]))).contains("[1, 3], but its seed has shape [3, 1]")
    );
    assert!(panic_of(|| add::jvp(&a, &b, &a, &a)).contains("`b` and its tangent store different entries"));
}

#[test]
fn ordinary_code_reads_tensors_and_updates_arrays_by_index() {
    #[autodiff]
    fn picked(a: &Csr<f64>, v: &SparseVec<f64>, b: &Array2<f64>) -> f64 {
        let mut c = b.clone();
        c[[1, 0]] *= (a[[0, 1]] + v[0]) * b[[2, 1]];
        c[[0, 1]] = a[[0, 2]] + v[1];
        let d = spmm(a, &c);
        d[[1, 0]] * d[[0, 1]]
    }
    assert_gradient!(picked(
        &filled(&[3, 3], 1),
        &filled(&[2], 2),
        &filled::<Array2<f64>>(&[2, 3], 3).reversed_axes()
    ));
}

#[test]
fn an_output_has_to_keep_the_pattern_of_its_seed() {
    #[autodiff(reverse)]
    fn increase(by: &Csr<f64>, c: &mut Csr<f64>) {
        *c = add(c, by);
    }
    let c = Csr::from_dense(&array![[0.0, 2.0]]);
    assert_eq!(increase::vjp(&c, &mut c.clone(), &mut c.clone()).1, c);
    let other = Csr::from_dense(&array![[1.0, 0.0]]);
    assert!(
        panic_of(|| increase::vjp(&other, &mut c.clone(), &mut c.clone())).contains("changed the pattern")
    );
}
