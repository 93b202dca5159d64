//! Each formula for a small type has the roundings of its crate. An item of `x` is in many terms, so that a
//! difference in the last bit shows in some sum.

use crate::right;
use approx::assert_relative_eq;
use nalgebra::{
    Matrix2, Matrix2x3, Matrix3, Point3, Quaternion, Rotation2, Rotation3, SVector, Unit, UnitQuaternion,
    Vector2, Vector3, Vector4, matrix, vector,
};
use num_complex::{Complex, Complex64};
use pullback::autodiff;

/// Keeps the last bits of a large term from being rounded away.
fn hash(x: f64) -> f64 {
    (3.0 * x).sin()
}

/// A test of the bits at many points, and of the slopes at one.
macro_rules! exact {
    ($test:ident: $function:ident($len:expr)) => {
        #[test]
        fn $test() {
            for x in crate::floats(200 + $len).windows($len) {
                assert_eq!($function::value_and_grad(x).0.to_bits(), $function(x).to_bits(), "at {x:?}");
            }
            crate::assert_right($function, |x| $function::value_and_grad(x), &crate::floats($len));
            assert_eq!(crate::tape_of(|| $function::grad(&crate::floats($len))), 0, "a call is left");
        }
    };
}
pub(crate) use exact;

#[autodiff(reverse)]
fn of_vectors(x: &[f64]) -> f64 {
    let a = Vector3::from_column_slice(&x[..3]);
    let mut b = vector![x[3], x[4], x[5]];
    b += a.cross(&b) * x[6] - a.component_div(&b.add_scalar(3.0));
    b.y *= 0.5;
    let c = Vector4::new(a.x, b.y, a[2], x[7]);
    let long = SVector::<f64, 5>::from_fn(|row, _| x[row]);
    let tip = Point3::from(a) + b;
    hash(a.dot(&b) + b.normalize().z + c.dot(&c.map(f64::sin)) + long.norm_squared())
        + hash((tip - Point3::origin()).norm() + a.metric_distance(&b) + a.xy().perp(&b.xy()) + c.sum())
}
exact!(vectors: of_vectors(8));

#[autodiff(reverse)]
fn of_matrices(x: &[f64]) -> f64 {
    let m = Matrix3::from_row_slice(&x[..9]) + Matrix3::identity() * 3.0;
    let wide = Matrix2x3::new(x[0], x[2], x[4], x[1], x[3], x[9]);
    let small: Matrix2<f64> = wide * m * wide.transpose() + matrix![4.0, x[1]; x[2], 5.0];
    let inverse = m.try_inverse().unwrap_or(Matrix3::zeros());
    let square = Matrix3::from_diagonal(&m.diagonal()) * inverse;
    hash(
        m.determinant()
            + inverse[(0, 1)]
            + inverse[(1, 0)]
            + inverse.m23
            + square.trace()
            + square.norm_squared(),
    ) + hash(small.determinant() + small.try_inverse().map_or(0.0, |it| it.sum()))
}
exact!(matrices: of_matrices(10));

#[autodiff(reverse)]
fn of_quaternions(x: &[f64]) -> f64 {
    let v = Vector3::new(x[0], x[1], x[2]);
    let raw = Quaternion::new(x[3], x[4], x[5], x[6]);
    let turn = UnitQuaternion::from_quaternion(raw * raw.conjugate().normalize() + raw * 0.5)
        * UnitQuaternion::from_axis_angle(&Unit::new_normalize(v), x[7])
        * UnitQuaternion::from_euler_angles(x[1], x[3], x[5]).inverse();
    let moved = turn.transform_point(&Point3::from(v)).coords + turn.inverse_transform_vector(&v);
    hash(
        moved.dot(&(turn * Vector3::x_axis()))
            + (turn.to_rotation_matrix() * v).sum()
            + turn.w
            + turn.imag().y,
    )
}
exact!(quaternions: of_quaternions(8));

#[autodiff(reverse)]
fn of_rotations(x: &[f64]) -> f64 {
    let v = Vector3::new(x[0], x[1], x[2]);
    let mut turn = Rotation3::from_euler_angles(x[3], x[4], x[5]);
    turn *= Rotation3::from_axis_angle(&Unit::new_normalize(v), x[6]).inverse();
    let flat = Rotation2::new(x[0]) * Vector2::new(x[4], x[5]);
    hash(
        turn.inverse_transform_vector(&(v * 2.0)).dot(&(turn * v))
            + turn.matrix().sum()
            + turn[(1, 2)]
            + flat.y,
    )
}
exact!(rotations: of_rotations(7));

#[autodiff(reverse)]
fn of_complex_numbers(x: &[f64]) -> f64 {
    let z = Complex::new(x[0], x[1]);
    let mut w = Complex64::from_polar(x[2] + 2.0, x[3]);
    w *= (z * w - 0.5) / (2.0 - z.conj()) + x[4] / w;
    let all =
        z.exp() * z.sin() + z.cos() * w.inv() - z.sinh() / z.cosh() + Complex64::cis(x[4]) * Complex::i();
    let all = Complex64::ONE + all * Complex64::I;
    hash(all.norm() + all.arg() + (w * w).norm_sqr() + all.im)
}
exact!(complex_numbers: of_complex_numbers(5));

#[autodiff(reverse)]
fn totals(x: &[f64]) -> f64 {
    let centre: Vector2<f64> = x.chunks(2).map(|p| Vector2::new(p[0], p[1] * p[0])).sum();
    let wave = x.iter().map(|&x| Complex::new(x, 1.0)).product::<Complex64>();
    centre.norm() + wave.re
}
right!(sums_and_products: totals(6));

#[test]
fn a_rotation_by_zero_has_the_slopes_of_those_beside_it() {
    #[autodiff(reverse)]
    fn height(angle: f64) -> f64 {
        let axis = Unit::new_normalize(Vector3::new(0.3, 0.7, 0.1));
        (Rotation3::from_axis_angle(&axis, angle) * Vector3::new(0.9, 0.2, 0.4)).z
    }
    let (value, slope) = height::value_and_grad(0.0);
    assert_eq!(value, 0.4);
    assert_relative_eq!(slope, height::grad(1e-9), max_relative = 1e-8);
}

#[test]
fn a_length_has_its_slopes_where_its_square_is_out_of_range() {
    #[autodiff(reverse)]
    fn length(v: &Vector3<f64>) -> f64 {
        v.norm()
    }
    for scale in [1e-200, 1e-160, 1.0, 1e200] {
        let v = Vector3::new(3.0, 0.0, -4.0) * scale;
        assert_eq!(length::value_and_grad(&v).0, v.norm());
        assert_relative_eq!(length::grad(&v), Vector3::new(0.6, 0.0, -0.8), max_relative = 1e-14);
    }
    assert_eq!(length::grad(&Vector3::zeros()), Vector3::zeros());
}

#[test]
fn a_smooth_function_of_a_length_has_its_hessian_at_the_origin() {
    #[autodiff(reverse, hessian)]
    fn bowl(x: &[f64]) -> f64 {
        let length = Vector2::new(x[0], x[1]).norm();
        length.powi(2) - length.cos()
    }
    assert_eq!(bowl::hessian(&[0.0, 0.0]), pullback::ndarray::array![[3.0, 0.0], [0.0, 3.0]]);
}

#[test]
#[should_panic = "out of bounds"]
fn a_row_past_the_end_is_not_in_the_next_column() {
    #[autodiff(reverse, wrt(m))]
    fn element(m: &Matrix2<f64>, row: usize) -> f64 {
        m[(row, 0)]
    }
    element::grad(&Matrix2::identity(), 2);
}

#[test]
fn a_solve_has_its_second_derivatives_where_only_a_linear_function_follows() {
    #[pullback::autodiff(hessian)]
    fn compliance(x: &[f64]) -> f64 {
        let stiffness = nalgebra::Matrix2::new(x[0], 0.0, 0.0, x[1]);
        let shift = stiffness.cholesky().unwrap().solve(&nalgebra::Vector2::new(1.0, 2.0));
        shift.x + shift.y
    }
    let product = compliance::hvp(&[4.0, 1.0], &[1.0, 1.0]);
    assert!((product[0] - 2.0 / 64.0).abs() < 1e-15 && (product[1] - 4.0).abs() < 1e-14, "{product:?}");
}
