//! Closures over the elements of ndarray's arrays.

use ndarray::prelude::*;
use ndarray::{Zip, azip};
use pullback::autodiff;

check!(maps, visiting_order, axes, zips, zipped_lanes, constant_grids);

#[autodiff(hessian)]
fn maps(x: &[f64]) -> f64 {
    let a = Array2::from_shape_vec((2, 3), x.to_vec()).unwrap();
    let mask = a.mapv(|v| v > 0.0);
    let mut b = a.map(|&v| v * x[0]).mapv_into(|v| v.max(0.1 * v));
    b.map_inplace(|v| *v += v.sin());
    b.zip_mut_with(&a.row(0), |b, &a| *b *= a);
    let mut total = 0.0;
    b.for_each(|v| total += v * v);
    for (v, is_kept) in a.iter().zip(&mask) {
        total += if *is_kept { *v } else { 0.0 };
    }
    total
}

/// Each closure has state, so the value shows the order of its calls.
#[autodiff]
fn visiting_order(x: &[f64]) -> f64 {
    let mut a = Array2::from_shape_fn((3, 4).f(), |(i, j)| x[(i + 2 * j) % 6]);
    let mut state = 0.0_f64;
    let mut next = |v: f64| {
        state = (state + v).sin();
        state
    };
    let b = a.slice(s![..;-1, ..]).mapv(&mut next);
    a.slice_mut(s![..;2, ..;-2]).mapv_inplace(&mut next);
    let c = Zip::from(&a).and(&b).map_collect(|a, b| next(a * b));
    c.slice(s![1.., ..;2]).fold(0.0, |sum, v| 0.5 * sum + v) + c.sum() + b.sum()
}

#[autodiff]
fn axes(x: &[f64]) -> f64 {
    let a = ArrayView2::from_shape((2, 3), x).unwrap();
    let lengths = a.map_axis(Axis(0), |column| column.dot(&column).sqrt());
    let greatest = a.fold_axis(Axis(1), f64::NEG_INFINITY, |&m, &v| m.max(v));
    let mut total = lengths.sum() * greatest.sum();
    for (i, row) in a.rows().into_iter().enumerate() {
        total += row.dot(&lengths) * greatest[i];
    }
    for column in a.columns() {
        total += column[0] * column[1];
    }
    total + lengths.windows(2).into_iter().map(|pair| (pair[1] - pair[0]).powi(2)).sum::<f64>()
}

#[autodiff]
fn zips(x: &[f64]) -> f64 {
    let a = Array2::from_shape_vec((2, 3), x.to_vec()).unwrap();
    let mut out = Array2::<f64>::ones((3, 2));
    Zip::indexed(&mut out).and(a.t()).and_broadcast(a.column(1)).for_each(|(i, j), out, &a, &b| {
        *out += a * b * (i + 2 * j) as f64;
    });
    azip!((index (i, _), out in out.slice_mut(s![1.., ..]), &a in a.slice(s![.., 1..])) *out *= a + i as f64);
    out.pow2().sum()
}

#[autodiff]
fn zipped_lanes(x: &[f64]) -> f64 {
    let mut a = Array2::from_shape_vec((3, 2), x.to_vec()).unwrap();
    let mut totals = Array1::zeros(a.nrows());
    Zip::from(&mut totals).and(a.rows()).for_each(|total, row| *total = row.exp().sum());
    Zip::from(a.rows_mut()).and(&totals).for_each(|mut row, &total| row /= total);
    a.sin().sum()
}

#[autodiff]
fn constant_grids(x: &[f64]) -> f64 {
    let times = Array1::<f64>::linspace(0.0, 1.0, 11);
    let model = times.mapv(|t| x[0] * (x[1] * t).exp());
    times.map(|t| t * x[2]).sum() * times.fold(0.0, |sum, &t| sum + (t * x[3]).cos())
        + (model - &times).pow2().sum()
}
