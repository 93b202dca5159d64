//! Methods that write their results, edit a matrix, or are made of others.

use glam::{DVec3, FloatExt};
use nalgebra::{DMatrix, DVector, Matrix3, Rotation3, Unit, UnitQuaternion, Vector3};
use ndarray::linalg::{general_mat_mul, kron};
use ndarray::{Array1, Array2, Axis, Zip, s};
use pullback::autodiff;

fn square(x: &[f64]) -> DMatrix<f64> {
    DMatrix::from_fn(3, 3, |i, j| x[(i + 2 * j) % 6] + if i == j { 3.0 } else { 0.1 * i as f64 })
}

fn weighed(m: &DMatrix<f64>) -> f64 {
    m.map_with_location(|i, j, it| it * (1.0 + i as f64 + 0.3 * j as f64)).sum()
}

#[autodiff]
fn outputs(x: &[f64]) -> f64 {
    let a = square(x);
    let mut b = DMatrix::zeros(3, 3);
    a.tr_mul_to(&a, &mut b);
    let mut c = DMatrix::zeros(3, 3);
    b.mul_to(&a, &mut c);
    assert!(c.try_inverse_mut(), "it is singular");
    let is_regular = a.is_invertible() && a.rank(1e-9) == 3;
    assert!(is_regular);
    let mut rhs = DVector::from_column_slice(&x[..3]);
    assert!(a.clone().lu().solve_mut(&mut rhs));
    b.clone().cholesky().unwrap().solve_mut(&mut rhs);
    a.solve_lower_triangular_mut(&mut c.column_mut(1));
    b.zip_apply(&c, |p, q| *p *= q);
    b.swap((0, 1), (2, 2));
    b.gemm_tr(x[0], &a, &c, x[1]);
    weighed(&b) + rhs.argmax().1 + a.zip_fold(&c, 0.0, |sum, p, q| sum + p * q)
}

#[autodiff]
fn edits(x: &[f64]) -> f64 {
    let mut a = square(x).insert_column(1, x[0]).remove_row(0).select_columns(&[3, 1, 1]);
    a.swap_rows(0, 1);
    a.resize_mut(3, 3, x[2]);
    a.fill_upper_triangle(x[3], 2);
    weighed(&a)
}

#[autodiff]
fn units(x: &[f64]) -> f64 {
    let v = Vector3::new(x[0], x[1], x[2]);
    let (axis, length) = Unit::try_new_and_get(v, 1e-9).unwrap();
    let mut turn = UnitQuaternion::new_unchecked(nalgebra::Quaternion::new(x[3], x[4], x[5], 0.3));
    let before = turn.renormalize();
    let matrix: Rotation3<f64> = nalgebra::convert(turn);
    let nearest = Rotation3::from_matrix(&(matrix.matrix() + Matrix3::from_diagonal(&v) * 0.1));
    (nearest * v).dot(axis.as_ref()) + (axis.as_ref() * length).y + before
}

#[autodiff]
fn blocks(x: &[f64]) -> f64 {
    let mut a = Array2::from_shape_fn((4, 4), |(i, j)| x[(i + 2 * j) % 6] * (1.0 + i as f64));
    let (mut top, bottom) = a.multi_slice_mut((s![..2, ..], s![2.., ..]));
    top *= &bottom;
    let (mut left, right) = a.view_mut().split_at(Axis(1), 2);
    left += &right;
    a.swap_axes(0, 1);

    a.accumulate_axis_inplace(Axis(1), |&earlier, later| *later += earlier.sin());
    let pooled = Zip::from(a.exact_chunks((2, 2))).map_collect(|block| block.sum() * block[[0, 1]]);
    a.invert_axis(Axis(0));
    let edges: f64 = a.windows((2, 3)).into_iter().map(|w| w[[0, 0]] * w[[1, 2]]).sum();
    let bands: f64 = a.axis_chunks_iter(Axis(0), 3).map(|band| band.sum().sin()).sum();
    for mut band in a.axis_chunks_iter_mut(Axis(0), 3) {
        band *= x[1];
    }
    let (head, tail) = a.view().split_at(Axis(0), 1);
    let mut product = kron(&pooled, &pooled);
    general_mat_mul(x[0], &a, &a.t(), x[1], &mut product);
    let line = product.slice_move(s![1_usize, ..;2]).cumprod(Axis(0));
    edges + bands + head.sum() * tail[[1, 1]] + 1e-3 * line.dot(&Array1::logspace(2.0, x[2], x[3], 2))
}

#[autodiff]
fn extended_floats(x: &[f64]) -> f64 {
    let mut out = [0.0; 4];
    (DVec3::from_slice(x) * x[3]).write_to_slice(&mut out);
    out[1].remap(-2.0, x[5], x[0], 1.0) + x[1].lerp(x[2], out[2])
}

check!(outputs, edits, units, blocks, extended_floats);
