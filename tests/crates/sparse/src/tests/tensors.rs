//! The tensor types, without any kernel.

use crate::sample::{Sample, panic_of};
use fastrand::Rng;
use pullback::ndarray::array;
use pullback::sparse::{layout::Layout, *};
use std::collections::BTreeMap;

fn written_in_any_order<L: Layout, const RANK: usize>(shape: [usize; RANK]) {
    let (mut rng, mut tensor, mut model) =
        (Rng::with_seed(3), Tensor::<f64, L, RANK>::zeros(shape), BTreeMap::new());
    for step in 1..40 {
        let (index, earlier) = (shape.map(|len| rng.usize(..len)), tensor.clone());
        tensor[index] += f64::from(step);
        *model.entry(index).or_insert(0.0) += f64::from(step);
        assert_eq!(tensor, Tensor::from_entries(shape, model.clone()).unwrap());
        assert_eq!(earlier[index] + f64::from(step), model[&index]);
        assert_eq!(BTreeMap::from_iter(tensor.entries().filter(|entry| entry.1 != 0.0)), model);
    }
}

#[test]
fn a_write_inserts_its_entry_in_every_format() {
    use pullback::sparse::layout::*;
    written_in_any_order::<(Dense<0>, Compressed<1>), 2>([5, 7]);
    written_in_any_order::<(Dense<1>, Compressed<0>), 2>([5, 7]);
    written_in_any_order::<(Repeated<0>, Singleton<1>), 2>([5, 7]);
    written_in_any_order::<(Dense<0>, Blocks<2, 3>), 2>([8, 12]);
    written_in_any_order::<AllCompressed, 1>([30]);
    written_in_any_order::<AllCompressed, 2>([9, 7]);
    written_in_any_order::<AllCompressed, 4>([3, 2, 4, 3]);
}

#[test]
fn conversions_keep_the_entries() {
    for seed in 0..20 {
        let a = Csr::<f64>::random(&[4, 6], &mut Rng::with_seed(seed));
        assert_eq!(a.to_csc().to_coo().to_dcsr().to_csc().to_csr(), a);
        assert_eq!(Csr::from(Coo::from(Csc::from(&a.to_csf()))), a);
        assert_eq!(a.to_bsr::<2, 3>().to_csc().to_dense(), a.to_dense());
        assert_eq!(a.transpose().to_dense(), a.to_dense().t());
        assert_eq!(Csr::from_dense(&a.to_dense()), a);
        assert_eq!(Csr::from_dense(&a.to_dense().t()), a.transpose());
    }
}

#[test]
fn entries_come_in_the_order_of_the_values() {
    let dense = array![[1.0f32, 0.0, 2.0, 0.0], [3.0, 0.0, 0.0, 0.0]];
    assert_eq!(Csc::from_dense(&dense).values(), [1.0, 3.0, 2.0]);
    let blocks = Bsr::<f32, 2, 2>::from_dense(&dense);
    assert_eq!(blocks.values(), [1.0, 0.0, 3.0, 0.0, 2.0, 0.0, 0.0, 0.0]);
    assert_eq!(blocks.entries().nth(4), Some(([0, 2], 2.0)));
    assert_eq!((blocks.get([1, 1]), blocks.get([2, 0])), (Some(0.0), None));
}

#[test]
fn sprs_matrices_and_vectors_convert_both_ways() {
    let a = Csr::from_dense(&array![[1.0, 0.0, 2.0], [0.0, 0.0, 3.0]]);
    let (by_rows, by_columns) = (sprs::CsMat::from(&a), sprs::CsMat::from(&a.to_csc()));
    assert!(by_rows.is_csr() && by_columns.is_csc());
    assert_eq!((by_rows.get(1, 2), by_columns.get(0, 2)), (Some(&3.0), Some(&2.0)));
    assert_eq!((Csr::from(&by_rows), Csr::from(&by_columns)), (a.clone(), a));
    let v = SparseVec::from_entries([9], [([7], 1.5)]).unwrap();
    assert_eq!(SparseVec::from(&sprs::CsVec::from(&v)), v);
}

#[test]
fn bad_coordinates_and_shapes_are_refused() {
    let outside = Csr::from_entries([2, 3], [([0, 0], 1.0), ([1, 3], 1.0)]);
    assert_eq!(outside.unwrap_err().to_string(), "entry 1 is at [1, 3], outside the shape [2, 3]");
    let long = Dcsr::<f64>::from_entries([1 << 32, 1], []);
    assert!(long.unwrap_err().to_string().contains("above the limit of 4294967295"));
    assert_eq!(
        panic_of(|| Bsr::<f64, 2, 2>::zeros([3, 4])),
        "the shape [3, 4] is not a whole number of [2, 2] blocks"
    );
    assert_eq!(
        panic_of(|| Coo::<f64>::zeros([2, 2])[[0, 2]]),
        "the index [0, 2] is outside the shape [2, 2]"
    );
}
