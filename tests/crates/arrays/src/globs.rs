//! Small types that come by globs, or whose types are learnt late.

use glam::*;
use nalgebra::*;
use pullback::autodiff;

#[autodiff(hessian)]
fn by_globs(x: &[f64]) -> f64 {
    let turn = UnitQuaternion::from_scaled_axis(Vector3::new(x[0], x[1], x[2]));
    (turn * Vector3::x()).y * dvec3(1.0, 2.0, 2.0).normalize().dot(DVec3::from_slice(&x[3..]))
}

#[autodiff(hessian)]
fn field_before_its_type(x: &[f64]) -> f64 {
    let mut matrix = DMat3::from_axis_angle(std::hint::black_box(DVec3::Y), x[0]);
    matrix.x_axis.x += x[1];
    let matrices = [matrix, DMat3::IDENTITY];
    let mut vector = DVec3::from_slice(&x[2..]);
    for _ in 0..3 {
        vector = matrix * vector;
    }
    (matrices[0] * vector).length()
}

check!(by_globs, field_before_its_type);
