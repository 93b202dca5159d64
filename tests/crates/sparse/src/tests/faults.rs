//! Kinds of fault that users of other sparse libraries have met.

use pullback::ndarray::array;
use pullback::{autodiff, sparse::*, sparse_kernel};

#[sparse_kernel]
pub fn gram(a: &Csr<f64>, b: &Csr<f64>) -> Csr<f64> {
    let mut c = Csr::zeros([a.shape()[1], b.shape()[1]]);
    for i in 0..a.shape()[1] {
        for j in 0..b.shape()[1] {
            for k in 0..a.shape()[0] {
                c[[i, j]] += a[[k, i]] * b[[k, j]];
            }
        }
    }
    c
}

#[sparse_kernel]
fn triple(a: &Csr<f64>, b: &Csr<f64>, c: &Csr<f64>) -> Csr<f64> {
    let mut d = Csr::zeros([a.shape()[0], c.shape()[1]]);
    for i in 0..a.shape()[0] {
        for l in 0..c.shape()[1] {
            for j in 0..b.shape()[0] {
                for k in 0..c.shape()[0] {
                    d[[i, l]] += a[[i, j]] * b[[j, k]] * c[[k, l]];
                }
            }
        }
    }
    d
}

#[sparse_kernel]
pub fn symmetrised(a: &Csr<f64>) -> Csr<f64> {
    let [n, _] = a.shape();
    let mut c = Csr::zeros(a.shape());
    for i in 0..n {
        for j in 0..n {
            c[[i, j]] = a[[i, j]] + a[[j, i]];
        }
    }
    c
}

fn row_starts(a: &Csr<f64>) -> Vec<usize> {
    (0..=a.shape()[0]).map(|row| a.entries().filter(|([i, _], _)| *i < row).count()).collect()
}

#[test]
fn products_into_sparse_results_need_a_workspace() {
    let a = Csr::from_dense(&array![[1.0, 0.0, 2.0], [0.0, 0.0, 0.0], [3.0, 4.0, 0.0]]);
    let square = spgemm(&a, &a);
    assert_eq!(square, Csr::from_dense(&array![[7.0, 8.0, 2.0], [0.0, 0.0, 0.0], [3.0, 0.0, 6.0]]));
    assert_eq!(row_starts(&square), [0, 3, 3, 5]);
    assert_eq!(gram(&a, &a), Csr::from_dense(&array![[10.0, 12.0, 2.0], [12.0, 16.0, 0.0], [2.0, 0.0, 4.0]]));
    assert_eq!(triple(&a, &a, &a), spgemm(&square, &a));
}

#[test]
fn operands_may_want_opposite_loop_orders() {
    let a = Csr::from_dense(&array![[1.0, 2.0], [0.0, 0.0]]);
    assert_eq!(symmetrised(&a), Csr::from_dense(&array![[2.0, 2.0], [2.0, 0.0]]));
}

#[test]
fn an_index_may_be_repeated() {
    #[sparse_kernel]
    fn diagonal(a: &Csr<f64>) -> Vec<f64> {
        let mut d = vec![0.0; a.shape()[0]];
        for i in 0..d.len() {
            d[i] = a[[i, i]];
        }
        d
    }
    assert_eq!(
        diagonal(&Csr::from_dense(&array![[1.0, 2.0, 0.0], [3.0, 0.0, 0.0], [0.0, 0.0, 5.0]])),
        [1.0, 0.0, 5.0]
    );
    assert_eq!(diagonal(&Csr::from_dense(&array![[1.0, 2.0, 3.0]])), [1.0]);
}

#[test]
fn a_reduction_may_negate_its_accumulator() {
    #[sparse_kernel]
    fn alternating(a: &SparseVec<f64>) -> f64 {
        let mut s = 0.0;
        for i in 0..a.shape()[0] {
            s = a[i] - s;
        }
        s
    }
    assert_eq!(alternating(&SparseVec::from_dense(&array![5.0, 0.0, 3.0])), 8.0);
}

#[test]
fn minima_and_maxima_see_the_absent_zeros() {
    #[sparse_kernel]
    fn extremes(a: &Csr<f64>) -> (Csr<f64>, Vec<f64>, Vec<f64>) {
        let [m, n] = a.shape();
        let mut negative = Csr::zeros([m, n]);
        let mut largest = vec![f64::NEG_INFINITY; m];
        let mut largest_stored = vec![f64::NEG_INFINITY; m];
        for i in 0..m {
            for j in 0..n {
                negative[[i, j]] = a[[i, j]].min(0.0);
                largest[i] = largest[i].max(a[[i, j]]);
                if let Some(v) = a.get([i, j]) {
                    largest_stored[i] = largest_stored[i].max(v);
                }
            }
        }
        (negative, largest, largest_stored)
    }
    let a = Csr::from_dense(&array![[-2.0, 0.0], [-3.0, -1.0], [0.0, 0.0]]);
    assert_eq!(extremes(&a), (a, vec![0.0, -1.0, 0.0], vec![-2.0, -1.0, f64::NEG_INFINITY]));
    assert_eq!(extremes(&Csr::zeros([1, 4_000_000_000])).1, [0.0]);
}

#[test]
fn a_product_of_sparse_matrices_has_the_right_gradients() {
    #[autodiff(reverse)]
    fn total(a: &Csr<f64>, b: &Csr<f64>) -> f64 {
        spgemm(a, b).values().iter().sum()
    }
    let (a, b) =
        (Csr::from_dense(&array![[1.0, 2.0], [0.0, 3.0]]), Csr::from_dense(&array![[4.0, 0.0], [5.0, 6.0]]));
    let (value, (by_a, by_b)) = total::value_and_grad(&a, &b);
    assert_eq!((value, by_a.values(), by_b.values()), (59.0, &[4.0, 11.0, 11.0][..], &[1.0, 5.0, 5.0][..]));
}

#[test]
fn a_gradient_has_the_pattern_of_its_operand() {
    #[autodiff(reverse)]
    fn total(a: &Csr<f64>, x: &[f64]) -> f64 {
        spmv(a, x).iter().sum()
    }
    let diagonal = |values: &[f64]| {
        Csr::from_entries([values.len(); 2], values.iter().enumerate().map(|(at, &value)| ([at, at], value)))
            .unwrap()
    };
    assert_eq!(total::grad(&diagonal(&[2.0, 0.0]), &[3.0, 5.0]), (diagonal(&[3.0, 5.0]), vec![2.0, 0.0]));
    // Anything dense of this shape would take 8 terabytes.
    let (twos, threes) = (vec![2.0; 1_000_000], vec![3.0; 1_000_000]);
    let (by_a, by_x) = total::grad(&diagonal(&twos), &threes);
    assert!(by_a.values() == threes && by_x == twos);
}

#[test]
fn duplicates_are_summed_before_anything_nonlinear() {
    #[sparse_kernel]
    fn squared(m: &Coo<f64>) -> Coo<f64> {
        let mut s = Coo::zeros(m.shape());
        for j in 0..m.shape()[1] {
            s[[0, j]] = m[[0, j]] * m[[0, j]];
        }
        s
    }
    let m = Coo::from_entries([1, 2], [([0, 1], 2.0), ([0, 0], 5.0), ([0, 1], 3.0)]).unwrap();
    assert_eq!(squared(&m).values(), [25.0, 25.0]);
}

#[test]
fn rows_and_dimensions_may_be_empty() {
    let one = Csr::from_entries([3, 2], [([0, 1], 7.0)]).unwrap();
    let none = Csr::zeros([3, 2]);
    assert_eq!((add(&one, &none), add(&none, &none)), (one.clone(), none.clone()));
    assert_eq!((row_starts(&one), row_starts(&none)), (vec![0, 1, 1, 1], vec![0; 4]));
    assert_eq!(spmv(&one, &[1.0, 1.0]), [7.0, 0.0, 0.0]);
    assert_eq!(spgemm(&Csr::<f64>::zeros([0, 4]), &Csr::zeros([4, 4])), Csr::zeros([0, 4]));
}

#[test]
fn an_index_never_wraps() {
    let a = Csr::from_entries([70_000, 1], [([0, 0], 1.0), ([65_536, 0], 2.0)]).unwrap();
    assert_eq!(gram(&a, &a).values(), [5.0]);
    assert!(SparseVec::from_entries([usize::MAX], [([1 << 32], 1.0)]).is_err());
}

#[test]
fn a_frontier_does_not_pile_up_entries() {
    #[sparse_kernel]
    fn step(a: &Csr<bool>, frontier: &SparseVec<bool>) -> SparseVec<bool> {
        let mut next = SparseVec::zeros([a.shape()[1]]);
        for i in 0..a.shape()[0] {
            for j in 0..a.shape()[1] {
                next[j] |= a[[i, j]] & frontier[i];
            }
        }
        next
    }
    let path = Csr::from_entries([4, 4], (0..3).map(|i| ([i, i + 1], true))).unwrap();
    let mut frontier = SparseVec::from_entries([4], [([0], true)]).unwrap();
    for reached in 1..4 {
        frontier = step(&path, &frontier);
        assert_eq!(frontier.entries().collect::<Vec<_>>(), [([reached], true)]);
    }
    assert_eq!(step(&path, &frontier).nnz(), 0);
}
