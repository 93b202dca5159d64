//! The arithmetic of quaternions and rotation matrices, with the roundings of nalgebra.
//!
//! A quaternion is `x, y, z, w` as nalgebra stores it, and a matrix is by columns.

use super::{Definition, shelf};

pub(super) const ROTATIONS: &[Definition] = shelf! {
    product(x, y, z, w, a, b, c, d) {
        (
            w * a + x * d + y * c - z * b,
            w * b - x * c + y * d + z * a,
            w * c + x * b - y * a + z * d,
            w * d - x * a - y * b - z * c,
        )
    }
    conjugate(x, y, z, w) { (-x, -y, -z, w) }
    rotated(x, y, z, w, a, b, c) {
        let p = (y * c - z * b) * 2.0;
        let q = (z * a - x * c) * 2.0;
        let r = (x * b - y * a) * 2.0;
        (p * w + (y * r - z * q) + a, q * w + (z * p - x * r) + b, r * w + (x * q - y * p) + c)
    }
    matrix_of_versor(x, y, z, w) {
        (
            w * w + x * x - y * y - z * z,
            w * z * 2.0 + x * y * 2.0,
            x * z * 2.0 - w * y * 2.0,
            x * y * 2.0 - w * z * 2.0,
            w * w - x * x + y * y - z * z,
            w * x * 2.0 + y * z * 2.0,
            w * y * 2.0 + x * z * 2.0,
            y * z * 2.0 - w * x * 2.0,
            w * w - x * x - y * y + z * z,
        )
    }

    versor_from_axis_angle(x, y, z, angle) {
        let (sin, cos) = (angle / 2.0).sin_cos();
        (x * sin, y * sin, z * sin, cos)
    }
    versor_from_euler_angles(roll, pitch, yaw) {
        let (a, b) = (roll * 0.5).sin_cos();
        let (c, d) = (pitch * 0.5).sin_cos();
        let (e, f) = (yaw * 0.5).sin_cos();
        (a * d * f - b * c * e, b * c * f + a * d * e, b * d * e - a * c * f, b * d * f + a * c * e)
    }

    matrix_new(angle) {
        let (sin, cos) = angle.sin_cos();
        (cos, sin, -sin, cos)
    }
    matrix_from_axis_angle(x, y, z, angle) {
        let (sin, cos) = angle.sin_cos();
        let rest = 1.0 - cos;
        (
            x * x + (1.0 - x * x) * cos,
            x * y * rest + z * sin,
            x * z * rest - y * sin,
            x * y * rest - z * sin,
            y * y + (1.0 - y * y) * cos,
            y * z * rest + x * sin,
            x * z * rest + y * sin,
            y * z * rest - x * sin,
            z * z + (1.0 - z * z) * cos,
        )
    }
    matrix_from_euler_angles(roll, pitch, yaw) {
        let (a, b) = roll.sin_cos();
        let (c, d) = pitch.sin_cos();
        let (e, f) = yaw.sin_cos();
        (f * d, e * d, -c, f * c * a - e * b, e * c * a + f * b, d * a, f * c * b + e * a, e * c * b - f * a, d * b)
    }
};
