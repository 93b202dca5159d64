//! Isometries and their like, and the ways out of a rotation.

#![allow(clippy::toplevel_ref_arg, reason = "`stack!` expands to one")]

use approx::assert_relative_eq;
use nalgebra::{
    Isometry2, Isometry3, Matrix2, Matrix3, Point2, Point3, RealField, Rotation3, Similarity3, Translation3,
    UnitQuaternion, Vector2, Vector3, distance, stack,
};
use pullback::{assert_gradient, autodiff};

check!(isometries, logarithms, blocks_and_aliases, generic_floats);

#[autodiff(hessian)]
fn isometries(x: &[f64]) -> f64 {
    let a = Vector3::new(x[0], x[1], x[2]);
    let mut pose = Isometry3::new(a, Vector3::new(x[3], x[4], x[5]));
    pose *= Translation3::new(x[1], 1.0, x[4]);
    pose.translation.x *= x[2];
    let point = Point3::new(x[5], 0.5, x[0]);
    let plane = Isometry2::new(a.xy(), x[3]);
    distance(&(pose.inverse() * point), &(Similarity3::from_isometry(pose, 2.0 + x[1]) * point))
        + pose.to_homogeneous().transform_point(&point).y
        + (plane * plane * Point2::new(1.0, x[4])).x * plane.rotation.angle()
}

#[autodiff(hessian)]
fn logarithms(x: &[f64]) -> f64 {
    let q = UnitQuaternion::from_euler_angles(x[0], x[1], x[2]);
    let r = Rotation3::new(Vector3::new(x[3], x[4], x[5]));
    let (roll, pitch, yaw) = r.euler_angles();
    q.slerp(&UnitQuaternion::from_rotation_matrix(&r), 0.3 * x[0]).scaled_axis().dot(&r.scaled_axis())
        + roll * pitch
        + yaw
}

type Square = Matrix2<f64>;

#[autodiff]
fn blocks_and_aliases(x: &[f64]) -> f64 {
    let v = Vector2::new(x[0], x[1]);
    let m = Square::from_columns(&[v, Vector2::new(x[2], x[3])]) * Square::from_fn(|i, j| x[2 + i + 2 * j]);
    stack![m, v; v.transpose(), 0].determinant()
}

fn skew<T: RealField>(v: &Vector3<T>) -> Matrix3<T> {
    Matrix3::from_columns(&[v.cross(&Vector3::x()), v.cross(&Vector3::y()), v.cross(&Vector3::z())])
}

fn screw<T: RealField + Copy>(x: &[T]) -> T {
    let turn = Vector3::new(x[0], x[1], x[2]);
    let moved = Isometry3::new(skew(&turn) * Vector3::from_column_slice(&x[3..]), turn) * Point3::from(turn);
    RealField::atan2(moved.coords.norm(), x[4] * nalgebra::convert::<f64, T>(0.5))
}

#[autodiff]
fn generic_floats(x: &[f64]) -> f64 {
    screw(x)
}

#[test]
fn a_logarithm_is_smooth_at_the_identity() {
    #[autodiff(hessian)]
    fn round_trip(turn: Vector3<f64>) -> f64 {
        let log = UnitQuaternion::new(turn).scaled_axis() + Rotation3::new(turn).scaled_axis();
        log.x + log.y * log.z
    }
    assert_relative_eq!(round_trip::grad(Vector3::zeros()), Vector3::x() * 2.0);
    assert_relative_eq!(round_trip::hvp(Vector3::zeros(), Vector3::y()), Vector3::z() * 4.0);
}

#[test]
fn an_isometry_is_a_parameter_like_its_floats() {
    #[autodiff]
    fn height(pose: &Isometry3<f64>) -> f64 {
        (pose * Point3::new(1.0, 2.0, 3.0)).z
    }
    assert_eq!(height::grad(&Isometry3::identity()).as_slice(), [4.0, -2.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
    assert_gradient!(height(&Isometry3::new(Vector3::x(), Vector3::new(0.3, -0.8, 0.4))));
}
