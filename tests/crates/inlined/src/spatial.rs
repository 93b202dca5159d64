//! Isometries, views and glam's types. Where a formula has other roundings than its crate, the value is the crate's.

#![allow(clippy::vec_init_then_push, reason = "the spelling is what is tested")]

use crate::small::exact;
use glam::{DMat3, DQuat, DVec3, EulerRot, Mat4, Quat, Vec3A, Vec4, Vec4Swizzles, dvec3};
use nalgebra::{
    DVector, Isometry2, Isometry3, Matrix3, Point2, Point3, Translation3, UnitQuaternion, Vector3,
    VectorView3,
};
use pullback::autodiff;

fn hash(x: f64) -> f64 {
    (3.0 * x).sin()
}

#[autodiff(reverse)]
fn of_isometries(x: &[f64]) -> f64 {
    let a = Vector3::new(x[0], x[1], x[2]);
    let mut pose = Isometry3::new(a, Vector3::new(x[3], x[4], x[5]));
    pose *= Translation3::new(x[1], 1.0, x[4]) * UnitQuaternion::from_euler_angles(x[0], x[6], x[2]);
    pose.translation.x *= x[2];
    let point = Point3::new(x[5], 0.5, x[0]);
    let plane = Isometry2::new(a.xy(), x[3]);
    let (roll, ..) = pose.rotation.euler_angles();
    hash(nalgebra::distance(&(pose.inverse() * point), &point) + pose.rotation.scaled_axis().y + roll)
        + hash((plane * plane * Point2::new(1.0, x[4])).x + pose.rotation.axis().unwrap().z)
}
exact!(isometries: of_isometries(7));

#[autodiff(reverse)]
fn of_views(x: &[f64]) -> f64 {
    let mut m = Matrix3::from_row_slice(x);
    m.set_column(1, &m.column(0).cross(&m.column(2)));
    let corner = m.fixed_view::<2, 2>(1, 0);
    hash((corner * m.row(0).transpose().xy()).norm() + m.fixed_rows::<2>(1).sum())
}
exact!(views: of_views(9));

#[autodiff(reverse)]
fn of_escaping_views(x: &[f64]) -> f64 {
    let m = Matrix3::from_row_slice(x);
    let long = DVector::from_column_slice(x);
    let mut views: Vec<VectorView3<f64>> = Vec::new();
    views.push(m.column(1));
    views[0].dot(&long.fixed_rows::<3>(4))
}
crate::right!(a_view_that_is_kept_stays_a_view: of_escaping_views(9));

#[autodiff(reverse)]
fn of_glam(x: &[f64]) -> f64 {
    let a = dvec3(x[0], x[1], x[2]);
    let mut b = DVec3::from_slice(&x[3..]) - DVec3::Y;
    b[2] *= a.length();
    let q = DQuat::from_euler(EulerRot::ZXYEx, x[6], x[0], x[4]) * DQuat::from_scaled_axis(b);
    let m = DMat3::from_quat(q) + DMat3::from_cols(a, b, a.cross(b)) * 0.1;
    hash((q * a).dot(m.inverse().col(1)) + b.try_normalize().unwrap().angle_between(a))
}
exact!(glam: of_glam(7));

#[autodiff(reverse)]
fn of_lanes(v: Vec4, w: Vec3A) -> f32 {
    let m = Mat4::from_quat(Quat::from_vec4(v.normalize()) * Quat::from_rotation_x(w.y));
    (m * v.wzyx()).dot(v) + m.transform_point3a(w).cross(w).length()
}

#[test]
fn glam_keeps_the_bits_of_its_vector_instructions() {
    let floats: Vec<_> = crate::floats(200).into_iter().map(|it| it as f32).collect();
    for x in floats.windows(7) {
        let (v, w) = (Vec4::from_slice(x), Vec3A::from_slice(&x[4..]));
        assert_eq!(of_lanes::value_and_grad(v, w).0.to_bits(), of_lanes(v, w).to_bits(), "at {x:?}");
    }
    pullback::assert_gradient!(of_lanes(Vec4::new(0.3, -0.8, 0.5, 0.9), Vec3A::new(0.7, 0.2, -0.4)));
}
