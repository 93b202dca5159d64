//! Derivatives of assembly, conversions and operators.

use crate::sample::{Sample, panic_of};
use fastrand::Rng;
use pullback::{assert_gradient, autodiff, sparse::*};

const X: [f64; 4] = [0.3, -1.2, 0.8, 2.0];

/// It depends on where each entry is.
fn score(a: &Csr<f64>) -> f64 {
    a.entries().map(|([i, j], value)| (value + (1 + i + 3 * j) as f64).powi(3)).sum()
}

fn springs(x: &[f64]) -> Vec<([usize; 2], f64)> {
    let mut entries = Vec::new();
    for i in 0..3 {
        let stiffness = x[i] * x[i + 1];
        entries.push(([i + 1, i + 1], stiffness));
        entries.push(([i, i + 1], -stiffness));
        entries.push(([i, i], stiffness));
    }
    entries
}

#[test]
fn entries_come_from_a_list_an_array_or_an_iterator() {
    type Matrix = Csr<f64>;

    #[autodiff(hessian)]
    fn three_ways(x: &[f64]) -> Result<f64, Error> {
        let listed = Csr::from_entries([4, 4], springs(x))?;
        let written = Matrix::from_entries([2, 2], [([1, 0], x[0]), ([0, 0], 1.0), ([1, 0], x[1] * x[2])])?;
        let drawn = Csr::from_entries([4, 2], x.iter().enumerate().map(|(i, x)| ([i / 2, 1], x.sin())))?;
        Ok(score(&listed) + score(&written) * score(&drawn))
    }
    #[autodiff(hessian)]
    fn unwrapped(x: &[f64]) -> f64 {
        three_ways(x).unwrap()
    }
    assert_gradient!(unwrapped(&X));
}

#[test]
fn a_bad_entry_is_the_same_error_in_a_derivative() {
    #[autodiff(forward)]
    fn outside(x: f64) -> Result<Csr<f64>, Error> {
        Csr::from_entries([1, 1], vec![([0, 1], x)])
    }
    assert_eq!(outside::jvp(1.0, 1.0).0, outside(1.0));
}

#[test]
fn a_repeated_assembly_has_the_bits_of_a_fresh_one() {
    #[autodiff(hessian)]
    fn again(assembly: &Assembly, values: &[f64]) -> f64 {
        score(&assembly.assemble(values))
    }
    let rng = &mut Rng::with_seed(1);
    for (side, count) in [(5, 60), (1000, 20)] {
        let mut entries =
            Vec::from_iter((0..count).map(|_| ([rng.usize(1..side), rng.usize(..side)], rng.f64())));
        entries.push(([0, 0], -0.0));
        let values = Vec::from_iter(entries.iter().map(|entry| entry.1));
        let assembly = Assembly::new([side; 2], entries.iter().map(|entry| entry.0)).unwrap();
        let fresh = Csr::from_entries([side; 2], entries).unwrap();
        assert_eq!(format!("{:?}", assembly.assemble(&values)), format!("{fresh:?}"));
        assert!(panic_of(|| assembly.assemble(&values[1..])).contains("indices, but is given"));
    }
    let assembly = Assembly::new([2, 2], [[1, 1], [0, 1], [1, 1], [0, 0]]).unwrap();
    assert_eq!(again::grad(&assembly, &[0.0; 4]).1, [75.0, 48.0, 75.0, 3.0]);
}

#[test]
fn conversions_have_derivatives() {
    #[autodiff(hessian)]
    fn converted(a: &Csr<f64>) -> f64 {
        let round = a.to_csc().transpose().to_coo().to_dcsr().to_csf().to_bsr::<2, 2>().to_csr();
        let by_columns: Csc<f64> = Csc::from(a);
        score(&round) + score(&a.transpose()) * by_columns.values()[1]
    }
    let a = Csr::from_entries([4, 4], springs(&X)).unwrap();
    assert_gradient!(converted(&a));
    for seed in 0..8 {
        let a = Csr::random(&[4, 6], &mut Rng::with_seed(seed));
        let expected = a.to_dense().reversed_axes().flat();
        assert_eq!([a.transpose().flat(), a.to_csc().transpose().flat()], [expected.clone(), expected]);
    }
}

#[test]
fn values_may_be_changed_in_place() {
    #[autodiff(hessian)]
    fn changed(a: &Csr<f64>, factor: f64) -> f64 {
        let mut b: Csr<f64> = a.clone();
        for value in b.values_mut() {
            *value = (*value * factor).sin();
        }
        b.values_mut()[1] = factor * factor;
        score(&b)
    }
    assert_gradient!(changed(&Csr::from_entries([4, 4], springs(&X)).unwrap(), 0.7));
}

#[test]
fn operators_have_the_values_of_dense_ones_and_derivatives() {
    #[autodiff(hessian)]
    fn combined(a: &Csr<f64>, x: &[f64], step: f64) -> Csr<f64> {
        let scaling: Csr<f64> = Csr::from_diagonal(&(a * x));
        let product: Csr<f64> = a * &scaling;
        let diagonal: Vec<f64> = product.diagonal();
        (Csr::identity(4) - step * a + &product / step) * diagonal[1] - (-&scaling)
    }
    #[autodiff(hessian)]
    fn scored(a: &Csr<f64>, x: &[f64], step: f64) -> f64 {
        score(&combined(a, x, step))
    }
    let a = Csr::from_entries([4, 4], springs(&X)).unwrap();
    assert_gradient!(scored(&a, &X, 0.6));
    use pullback::ndarray::{Array2, arr1};
    let dense = a.to_dense();
    let scaling = Array2::from_diag(&dense.dot(&arr1(&X)));
    let product = dense.dot(&scaling);
    let expected = (Array2::eye(4) - 0.6 * &dense + &product / 0.6) * product[[1, 1]] + scaling;
    crate::sample::assert_close(&combined(&a, &X, 0.6).flat(), &expected.flat());
    assert_eq!(a.map(|value| value as f32).values()[0], (X[0] * X[1]) as f32);
}
