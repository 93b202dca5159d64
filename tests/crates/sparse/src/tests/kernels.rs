//! The ways to write a kernel, each against the same function without the attribute.

use crate::sample::{Sample, assert_close, panic_of};
use fastrand::Rng;
use pullback::ndarray::{Array1, Array2, Array3, ArrayView2, ArrayViewMut2, array};
use pullback::{sparse::*, sparse_kernel};

/// A test that gives the function and its slow reading the same random operands, of these shapes.
macro_rules! same {
    ($($(#[$options:meta])? fn $name:ident($($operand:ident: &$ty:ty = $shape:expr),*) -> $result:ty $body:block)*) => {$(
        #[test]
        fn $name() {
            #[sparse_kernel$(($options))?]
            fn kernel($($operand: &$ty),*) -> $result $body
            fn slow($($operand: &$ty),*) -> $result $body
            for seed in 0..8 {
                let rng = &mut Rng::with_seed(seed);
                $(let $operand = <$ty>::random(&$shape, rng);)*
                assert_close(&kernel($(&$operand),*).flat(), &slow($(&$operand),*).flat());
            }
        }
    )*};
}

fn leaky(x: f64, slope: f64) -> f64 {
    if x > 0.0 { x } else { slope * x }
}

same! {
    fn a_row_softmax_takes_three_statements(a: &Csr<f64> = [5, 7]) -> Csr<f64> {
        let (m, n) = (a.shape()[0], a.shape()[1]);
        let mut c = Csr::zeros([m, n]);
        for i in 0..m {
            let mut top = f64::NEG_INFINITY;
            let mut sum = 0.0;
            for j in 0..n {
                if let Some(v) = a.get([i, j]) && v > top {
                    top = v;
                }
            }
            for j in 0..n {
                let Some(v) = a.get([i, j]) else { continue };
                sum += (v - top).exp();
            }
            for j in 0..n {
                match a.get([i, j]) {
                    Some(v) if v != 0.0 => c[[i, j]] = (v - top).exp() / sum,
                    _ => {}
                }
            }
        }
        c
    }

    fn min_plus_has_infinity_for_its_identity(a: &Csr<f64> = [5, 6], b: &Csc<f64> = [6, 4]) -> Csr<f64> {
        let mut c = Csr::zeros([a.shape()[0], b.shape()[1]]);
        for i in 0..a.shape()[0] {
            for j in 0..b.shape()[1] {
                let mut best = f64::INFINITY;
                for k in 0..a.shape()[1] {
                    if let (Some(x), Some(y)) = (a.get([i, k]), b.get([k, j])) {
                        best = best.min(x + y);
                    }
                }
                if best < f64::INFINITY {
                    c[[i, j]] = best;
                }
            }
        }
        c
    }

    fn a_triangular_solve_keeps_its_outer_loop(l: &Csr<f64> = [6, 6], b: &Vec<f64> = [6]) -> Vec<f64> {
        let mut x = vec![0.0; b.len()];
        for i in 0..b.len() {
            let mut rest = b[i];
            for j in 0..i {
                rest -= l[[i, j]] * x[j];
            }
            x[i] = rest / (2.0 + l[[i, i]]);
        }
        x
    }

    fn a_solve_may_run_backwards_and_by_columns(u: &Csc<f64> = [6, 6], b: &Vec<f64> = [6]) -> Vec<f64> {
        let mut x = b.to_vec();
        for j in (0..b.len()).rev() {
            x[j] /= 2.0 + u[[j, j]];
            for i in 0..j {
                x[i] -= u[[i, j]] * x[j];
            }
        }
        x
    }

    fn a_loop_over_stored_entries_may_hold_any_code(a: &Coo<f64> = [5, 7]) -> Vec<f64> {
        let mut found = Vec::new();
        for i in 0..5 {
            for j in (1..=5).rev() {
                let Some(v) = a.get([i, j]) else { continue };
                found.push(j as f64);
                if v < 0.0 {
                    break;
                }
            }
        }
        found
    }

    fn iterators_may_stand_for_loops(a: &Csr<f64> = [4, 5], x: &Vec<f64> = [5]) -> Vec<f64> {
        let (by_columns, mut y) = (a.to_csc(), vec![0.0; 4]);
        for (i, element) in y.iter_mut().enumerate() {
            let (mut sum, scale) = (0.0, 0.5);
            for (j, factor) in x.iter().enumerate() {
                sum += by_columns[[i, j]] * factor;
            }
            *element = scale * sum - (0..5).map(|j| a[[i, j]].abs()).sum::<f64>();
        }
        y
    }

    fn a_semiring_may_ask_for_its_own_entry(a: &Csr<f64> = [5, 5]) -> Csr<f64> {
        let mut longest: Csr<f64> = Csr::zeros([5, 5]);
        let mut shortest: Csr<f64> = Csr::zeros([5, 5]);
        for i in 0..5 {
            for j in 0..5 {
                for k in 0..5 {
                    let second = a.get([k, j]);
                    if let (Some(x), Some(y)) = (a.get([i, k]), second) {
                        longest[[i, j]] = longest.get([i, j]).map_or(x + y, |old| old.max(x + y));
                        if x + y < shortest.get([i, j]).unwrap_or(0.5) {
                            shortest[[i, j]] = x + y;
                        }
                    }
                }
            }
        }
        add(&longest, &shortest)
    }

    fn nests_may_stand_in_ordinary_loops(a: &Csc<f64> = [5, 5], start: &Array1<f64> = [5]) -> Vec<f64> {
        let mut x = start.to_vec();
        for _ in 0..3 {
            let mut y = vec![0.0; x.len()];
            for i in 0..y.len() {
                for j in 0..x.len() {
                    y[i] += a[[i, j]] * x[j];
                }
            }
            x = y;
        }
        x
    }

    fn a_convolution_has_affine_subscripts(a: &Dcsr<f64> = [9, 4], w: &Vec<f64> = [3]) -> Csr<f64> {
        let rows = a.shape()[0] - w.len() + 1;
        let mut c = Csr::zeros([rows, a.shape()[1]]);
        for i in 0..rows {
            for j in 0..a.shape()[1] {
                for k in 0..w.len() {
                    c[[i, j]] += a[[i + k, j]] * w[k];
                }
            }
        }
        c
    }

    fn a_kronecker_product_has_digits(a: &Csr<f64> = [2, 3], b: &Coo<f64> = [4, 2]) -> Csc<f64> {
        let [m, n] = a.shape();
        let [p, q] = b.shape();
        let mut c = Csc::zeros([m * p, n * q]);
        for i in 0..m {
            for j in 0..n {
                for k in 0..p {
                    for l in 0..q {
                        c[[i * p + k, j * q + l]] = a[[i, j]] * b[[k, l]];
                    }
                }
            }
        }
        c
    }

    fn conditions_keep_subscripts_in_bounds(a: &Csr<f64> = [4, 3], b: &Csr<f64> = [4, 5], x: &Vec<f64> = [4]) -> Csr<f64> {
        let n = a.shape()[1];
        let mut c = Csr::zeros([4, n + b.shape()[1]]);
        for i in 0..4 {
            for j in 0..c.shape()[1] {
                let weight = if i > 0 { x[i - 1] } else { 1.0 };
                if j < n {
                    c[[i, j]] = weight * a[[i, j]];
                } else {
                    c[[i, j]] = b[[i, j - n]];
                }
            }
        }
        c
    }

    fn a_tensor_with_entries_may_be_updated(a: &Bsr<f64, 2, 2> = [4, 6], b: &Csr<f64> = [4, 6]) -> Bsr<f64, 2, 2> {
        let mut c = a.clone();
        for i in 0..4 {
            for j in 1..=4 {
                if let Some(v) = c.get([i, j]) {
                    c[[i, j]] = leaky(v, 0.1);
                }
                c[[i, j]] -= b[[i, j]];
            }
        }
        for i in 0..4 {
            c[[i, i]] += 1.0 + b[[i, i]];
        }
        c
    }

    fn subscripts_may_be_looked_up(a: &Csr<f64> = [4, 5]) -> Vec<f64> {
        let (order, group) = (vec![2, 0, 3, 1], vec![1, 1, 0, 1, 0]);
        let mut y = vec![0.0; 2];
        for i in 0..order.len() {
            for j in 0..group.len() {
                if j == i {
                    continue;
                }
                y[group[j]] += a[[order[i], j]] * i as f64;
            }
        }
        y
    }

    fn any_number_of_operands_merge(a: &Csr<f64> = [4, 5], b: &Dcsr<f64> = [4, 5], v: &SparseVec<f64> = [5], t: &Csf<f64, 4> = [2, 4, 5, 3]) -> Coo<f64> {
        let mut c = Coo::zeros([4, 5]);
        for i in 0..4 {
            for j in 0..5 {
                c[[i, j]] = (a[[i, j]] + v[j]) * (b[[i, j]] - t[[0, i, j, 0]]) + t[[1, i, j, 1]] + t[[1, i, j, 2]];
            }
        }
        c
    }

    #[parallel]
    fn threads_split_a_dense_result(a: &Csr<f64> = [150, 3], b: &Array2<f64> = [3, 45]) -> Array2<f64> {
        let mut c = Array2::zeros((a.shape()[0], b.ncols()));
        for i in 0..a.shape()[0] {
            for k in 0..a.shape()[1] {
                for j in 0..b.ncols() {
                    c[[i, j]] += a[[i, k]] * b[[k, j]];
                }
            }
        }
        c
    }

    #[parallel]
    fn threads_split_sums_and_sparse_results(a: &Csr<f64> = [150, 4], b: &Dcsr<f64> = [4, 3]) -> Coo<f64> {
        let [m, n] = a.shape();
        let mut total = 1.0;
        let mut squares: Csr<f64> = Csr::zeros([m, n]);
        let mut c = Coo::zeros([m, b.shape()[1]]);
        for i in 0..m {
            for k in 0..n {
                total += a[[i, k]];
                squares[[i, k]] = a[[i, k]].powi(2);
            }
        }
        for i in 0..m {
            for j in 0..b.shape()[1] {
                for k in 0..n {
                    c[[i, j]] += total * squares[[i, k]] * b[[k, j]];
                }
            }
        }
        c
    }
}

#[test]
fn the_ready_made_kernels_match_dense_products() {
    for (seed, width) in (0..6).zip([0, 1, 7, 32, 45, 70]) {
        let rng = &mut Rng::with_seed(seed);
        let (a, b) = (Csr::<f64>::random(&[9, 11], rng), Csr::<f64>::random(&[11, 90], rng));
        let (u, v) = (Array2::<f64>::random(&[9, width], rng), Array2::<f64>::random(&[11, width], rng));
        let (t, x) = (Csf::<f64, 3>::random(&[2, 9, 11], rng), Array1::<f64>::random(&[11], rng));
        assert_close(&spmv(&a, &x.to_vec()), &a.to_dense().dot(&x).to_vec());
        assert_close(&spmm(&a, &v).flat(), &a.to_dense().dot(&v).flat());
        assert_close(&spgemm(&a, &b).flat(), &a.to_dense().dot(&b.to_dense()).flat());
        assert_close(&sddmm(&a, &u, &v).flat(), &(a.to_dense() * u.dot(&v.t())).flat());
        let dense: Array3<f64> = t.to_dense();
        assert_close(
            &ttv(&t, &x.to_vec()).flat(),
            &Vec::from_iter(dense.rows().into_iter().map(|row| row.dot(&x))),
        );
        let rows =
            dense.outer_iter().flat_map(|slice| (slice.dot(&v) * &u).sum_axis(pullback::ndarray::Axis(0)));
        assert_close(&mttkrp(&t, &u, &v).flat(), &Vec::from_iter(rows));
    }
    assert_eq!(spmv(&Csr::from_dense(&array![[2.0f32, 3.0]]), &[1.0, 10.0]), [32.0]);
}

#[test]
fn cost_follows_the_stored_entries() {
    #[sparse_kernel]
    fn sampled(s: &Csr<f64>, u: &Array2<f64>) -> Csr<f64> {
        let mut c = Csr::zeros(s.shape());
        for i in 0..s.shape()[0] {
            for j in i..s.shape()[1] {
                let mut dot = 0.0;
                for k in 0..u.ncols() {
                    dot += u[[i, k]] * u[[j, k]];
                }
                c[[i, j]] = s[[i, j]] * dot + if i == j { 1.0 } else { 0.0 };
            }
        }
        c
    }
    // Visiting every coordinate would take hours.
    let n = 200_000;
    let s = Csr::from_entries([n, n], [([5, n - 1], 2.0)]).unwrap();
    let c = sampled(&s, &Array2::ones((n, 3)));
    assert_eq!((c.nnz(), c[[5, n - 1]], c[[7, 7]]), (n + 1, 6.0, 1.0));

    #[sparse_kernel]
    fn is_symmetric(a: &Csr<f64>) -> bool {
        let mut holds = true;
        for i in 0..a.shape()[0] {
            for j in 0..a.shape()[1] {
                holds &= a[[i, j]] == a[[j, i]];
            }
        }
        holds
    }
    assert!(!is_symmetric(&s) && is_symmetric(&add(&s, &s.transpose())));
}

#[test]
fn patterns_depend_on_structure_and_not_on_values() {
    let a = Csr::from_entries([2, 2], [([0, 0], 1.0), ([1, 1], 0.0)]).unwrap();
    let b = Csr::from_entries([2, 2], [([0, 0], -1.0)]).unwrap();
    assert_eq!(add(&a, &b).entries().collect::<Vec<_>>(), [([0, 0], 0.0), ([1, 1], 0.0)]);
    assert_eq!(spmv(&b, &[1.0, f64::NAN]), [-1.0, 0.0]);
    let t = Csf::from_entries([2, 2, 2], [([1, 0, 1], 0.0)]).unwrap();
    assert_eq!(ttv(&t, &[1.0, 1.0]).entries().collect::<Vec<_>>(), [([1, 0], 0.0)]);
}

#[sparse_kernel]
fn accumulate(a: &Csr<f64>, b: ArrayView2<'_, f64>, mut c: ArrayViewMut2<'_, f64>, count: &mut usize) {
    for i in 0..a.shape()[0] {
        for k in 0..a.shape()[1] {
            if a.get([i, k]).is_some() {
                *count += 1;
            }
            for j in 0..b.ncols() {
                c[[i, j]] += a[[i, k]] * b[[k, j]];
            }
        }
    }
}

#[test]
fn arrays_may_have_any_layout() {
    let (a, b) = (Csr::from_dense(&array![[1.0, 2.0], [0.0, 3.0]]), array![[1.0, 10.0], [100.0, 1000.0]]);
    let (mut c, mut count) = (Array2::ones((2, 2)), 0);
    accumulate(&a, b.t(), c.view_mut().reversed_axes(), &mut count);
    assert_eq!((c.reversed_axes(), count), (a.to_dense().dot(&b.t()) + 1.0, 3));
}

#[test]
fn mismatched_shapes_panic_before_anything_is_written() {
    let (a, mut c, mut count) = (Csr::from_dense(&array![[1.0, 2.0, 3.0]]), Array2::zeros((1, 2)), 0);
    let message = panic_of(|| accumulate(&a, Array2::ones((4, 2)).view(), c.view_mut(), &mut count));
    let expected =
        "subscript 0 of `b`, of shape [4, 2], does not fit; `k` runs over 0..3, from `a`, of shape [1, 3]";
    assert_eq!(message, format!("mismatched shapes: {expected}"));
    assert_eq!((c.sum(), count), (0.0, 0));
    let mut y = vec![7.0];
    assert!(panic_of(|| spmv::eval_into(&a, &[1.0], &mut y)).contains("`x`, of shape [1]"));
    assert_eq!(y, [7.0]);
}

#[test]
fn eval_into_reuses_the_storage() {
    let rng = &mut Rng::with_seed(1);
    let (full, x) = (Csr::from_dense(&Array2::ones((6, 6))), Array2::<f64>::random(&[6, 3], rng));
    let (mut c, mut y, mut m) = (spgemm(&full, &full), vec![9.0; 20], Array2::ones((5, 5)));
    let storage = (c.values().as_ptr(), y.as_ptr(), m.as_ptr());
    for n in [4, 6, 5] {
        let a = Csr::<f64>::random(&[n, 6], rng);
        spgemm::eval_into(&a, &full, &mut c);
        spmv::eval_into(&a, &[2.0; 6], &mut y);
        spmm::eval_into(&a, &x, &mut m);
        assert_eq!((&c, &y, &m), (&spgemm(&a, &full), &spmv(&a, &[2.0; 6]), &spmm(&a, &x)));
        assert_eq!((c.values().as_ptr(), y.as_ptr(), m.as_ptr()), storage);
    }
    for inner in [0, 2] {
        m.fill(7.0);
        spmm::eval_into(&Csr::zeros([5, inner]), &Array2::ones((inner, 3)), &mut m);
        assert_eq!(m, Array2::from_elem((5, 3), 0.0));
    }
}

#[test]
fn eval_into_clears_the_rows_that_the_loops_skip() {
    let (t, ones) = (Csf::from_entries([2, 1, 1], [([1, 0, 0], 2.0)]).unwrap(), Array2::ones((1, 2)));
    let mut m = Array2::from_elem((2, 2), 7.0);
    mttkrp::eval_into(&t, &ones, &ones, &mut m);
    assert_eq!(m, array![[0.0, 0.0], [2.0, 2.0]]);
}

#[test]
fn a_method_may_be_a_kernel() {
    struct Graph {
        edges: Csr<f32>,
        damping: f32,
    }
    impl Graph {
        #[sparse_kernel]
        fn spread(&self, rank: &[f32]) -> Vec<f32> {
            let edges: &Csr<f32> = &self.edges;
            let mut next = vec![1.0 - self.damping; rank.len()];
            for i in 0..rank.len() {
                for j in 0..rank.len() {
                    next[j] += self.damping * edges[[i, j]] * rank[i];
                }
            }
            next
        }
    }
    let graph = Graph { edges: Csr::from_dense(&array![[0.0, 1.0], [0.0, 0.0]]), damping: 0.5 };
    assert_eq!(graph.spread(&[4.0, 8.0]), [0.5, 2.5]);
}
