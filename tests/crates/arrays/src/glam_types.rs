//! glam's vectors, matrices, quaternions and affine maps.

use glam::{Affine3A, DMat3, DMat4, DQuat, DVec3, EulerRot, Quat, Vec3, Vec3A, Vec4, dvec3};
use pullback::{Differentiable, assert_gradient, autodiff};

check!(vectors, turns);

#[autodiff(hessian)]
fn vectors(x: &[f64]) -> f64 {
    let a = dvec3(x[0], x[1], x[2]);
    let mut b = DVec3::from_slice(&x[3..]).map(f64::sin);
    b[1] *= a.z;
    b += a.cross(b).normalize_or_zero() / (2.0 + a.abs());
    let total: DVec3 = [a, b].into_iter().sum();
    a.extend(b.length()).length() + DVec3::angle_between(a, b) + total.max(a).element_sum()
}

#[autodiff(hessian)]
fn turns(x: &[f64]) -> f64 {
    let v = DVec3::from_slice(x);
    let q = DQuat::from_euler(EulerRot::YXZ, x[3], x[4], x[5]).slerp(DQuat::from_scaled_axis(v), 0.3);
    let placed = DMat4::from_rotation_translation(q, v).inverse();
    (DMat3::from_quat(q) * v).y + placed.transform_point3(DVec3::X).z + q.to_euler(EulerRot::ZYX).1
}

#[derive(Clone, Differentiable)]
struct Body {
    frame: Affine3A,
    spin: Quat,
    tint: Vec4,
}

#[test]
fn each_type_is_its_own_tangent() {
    #[autodiff]
    fn shade(body: &Body, light: Vec3A) -> f32 {
        (body.spin * body.frame.transform_point3a(light)).z * body.tint.w
    }
    let body =
        Body { frame: Affine3A::from_translation(Vec3::Z), spin: Quat::IDENTITY, tint: Vec4::splat(2.0) };
    let (by_body, by_light) = shade::grad(&body, Vec3A::X);
    assert_eq!(
        (by_body.tint, by_body.frame.translation, by_light),
        (Vec4::W, Vec3A::Z * 2.0, Vec3A::Z * 2.0)
    );
    assert_gradient!(shade(&Body { spin: Quat::from_rotation_y(0.7), ..body }, Vec3A::new(0.3, -0.5, 0.8)));
}
