//! Rotation matrices and quaternions.

use approx::assert_relative_eq;
use nalgebra::{Point3, Quaternion, Rotation2, Rotation3, Unit, UnitQuaternion, Vector2, Vector3};
use pullback::{assert_gradient, autodiff};

check!(rotation_matrices, quaternions);

#[autodiff(hessian)]
fn rotation_matrices(x: &[f64]) -> f64 {
    let v = Vector3::new(x[0], x[1], x[2]);
    let mut r = Rotation3::from_axis_angle(&Unit::new_normalize(v), x[3])
        * Rotation3::from_euler_angles(x[4], x[5], x[0]);
    r *= Rotation3::new(v).inverse() * Rotation3::from_axis_angle(&Vector3::z_axis(), x[1]);
    let plane = Rotation2::new(x[2]);
    (r * Point3::new(1.0, x[5], 0.5)).y
        + r.inverse_transform_vector(&v).x
        + r.angle()
        + r.matrix()[(0, 1)]
        + (plane * Vector2::new(x[0], 2.0)).x * plane.angle()
}

#[autodiff(hessian)]
fn quaternions(x: &[f64]) -> f64 {
    let (v, raw) = (Vector3::new(x[0], x[1], x[2]), Quaternion::new(x[3], x[4], 0.3, x[5]));
    let q = UnitQuaternion::from_quaternion(raw * raw.conjugate() + raw * 2.0)
        * UnitQuaternion::from_scaled_axis(v);
    let p = UnitQuaternion::from_euler_angles(x[0], x[2], x[4])
        * UnitQuaternion::from_axis_angle(&Unit::new_normalize(v), x[1]);
    (q * v).z
        + q.inverse_transform_vector(&v).y
        + (q.inverse() * p).angle()
        + p.to_rotation_matrix()[(2, 0)]
        + q.w * p.i
}

#[autodiff(hessian)]
fn turned(axis: Vector3<f64>) -> f64 {
    (Rotation3::new(axis) * Vector3::new(1.0, 2.0, 3.0)).x
}

#[test]
fn a_scaled_axis_is_smooth_at_zero() {
    assert_relative_eq!(turned::grad(Vector3::zeros()), Vector3::new(0.0, 3.0, -2.0));
    assert_relative_eq!(turned::hvp(Vector3::zeros(), Vector3::y()), Vector3::new(1.0, -1.0, 0.0));
    assert_gradient!(turned(Vector3::new(0.03, -0.04, 0.035)));
}

#[test]
fn a_rotation_is_a_parameter_like_its_floats() {
    #[autodiff]
    fn apply(q: UnitQuaternion<f64>, axis: Unit<Vector3<f64>>, angle: f64) -> Vector3<f64> {
        q.to_rotation_matrix()
            * (Rotation3::from_axis_angle(&axis, angle) * (q * Vector3::new(1.0, 2.0, 3.0)))
    }
    assert_gradient!(apply(
        UnitQuaternion::from_euler_angles(0.1, 0.7, -1.2),
        Unit::new_normalize(Vector3::new(1.0, 2.0, 2.0)),
        0.8
    ));
}
