//! Arrays of any storage and dimension, and arrays of complex numbers.

use ndarray::prelude::*;
use ndarray::{Data, DataMut, Zip};
use num_complex::Complex64;
use pullback::autodiff;

check!(storages, complex_elements);

fn energy<S: Data<Elem = f64>, D: Dimension>(a: &ArrayBase<S, D>) -> f64 {
    a.iter().map(|v| v * v).sum::<f64>() + a.mapv(f64::sin).sum()
}

fn damp<S: DataMut<Elem = f64>>(a: &mut ArrayBase<S, Ix1>, by: f64) {
    a.mapv_inplace(|v| v * by);
}

#[autodiff]
fn storages(x: &[f64]) -> f64 {
    let a = ArrayView2::from_shape((2, 3), x).unwrap();
    let mut b = a.dot(&a.row(1));
    damp(&mut b, x[2]);
    energy(&a.t()) * energy(&b)
}

#[autodiff(hessian)]
fn complex_elements(x: &[f64]) -> f64 {
    let phases = ArrayView2::from_shape((2, 3), x).unwrap();
    let gate = phases.mapv(Complex64::cis);
    let state: Array1<Complex64> = x.chunks(2).map(|pair| Complex64::new(pair[0], pair[1])).collect();
    let mut next = gate.dot(&state) * x[1];
    next[1] *= Complex64::i();
    Zip::from(&mut next).and(phases.column(0)).for_each(|z, &by| *z *= by);
    next.mapv(|z| z.norm_sqr()).sum() + (&next * &next).sum().im
}
