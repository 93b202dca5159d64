//! The arithmetic of complex numbers, with the roundings of num-complex.
//!
//! The parts of the receiver or the left operand are `a` and `b`. A pair is a complex result.

use super::{Definition, shelf};

pub(super) const COMPLEX: &[Definition] = shelf! {
    add(a, b, c, d) { (a + c, b + d) }
    sub(a, b, c, d) { (a - c, b - d) }
    mul(a, b, c, d) { (a * c - b * d, a * d + b * c) }
    div(a, b, c, d) {
        let size = c * c + d * d;
        ((a * c + b * d) / size, (b * c - a * d) / size)
    }

    add(a, b, x) { (a + x, b) }
    sub(a, b, x) { (a - x, b) }
    mul | scale(a, b, x) { (a * x, b * x) }
    div | unscale(a, b, x) { (a / x, b / x) }

    real_add(x, c, d) { (x + c, d) }
    real_sub(x, c, d) { (x - c, 0.0 - d) }
    real_mul(x, c, d) { (x * c, x * d) }
    real_div(x, c, d) {
        let size = c * c + d * d;
        (x * c / size, 0.0 - x * d / size)
    }

    conj(a, b) { (a, -b) }
    inv(a, b) {
        let size = a * a + b * b;
        (a / size, -b / size)
    }
    norm_sqr(a, b) { a * a + b * b }
    norm(a, b) { a.hypot(b) }
    arg(a, b) { b.atan2(a) }

    cis(angle) { (angle.cos(), angle.sin()) }
    from_polar(length, angle) { (length * angle.cos(), length * angle.sin()) }

    // Where a part is not finite, the products would be NaN and the result is not.
    exp(a, b) {
        let length = a.exp();
        let x = length * b.cos();
        let y = length * b.sin();
        let has_no_angle = a.is_infinite() & !b.is_finite();
        let y = if (b == 0.0) & !length.is_finite() & !a.is_finite() { b } else { y };
        (if has_no_angle { length } else { x }, if has_no_angle & (a < 0.0) { length } else { y })
    }
    sin(a, b) { (a.sin() * b.cosh(), a.cos() * b.sinh()) }
    cos(a, b) { (a.cos() * b.cosh(), -a.sin() * b.sinh()) }
    sinh(a, b) { (a.sinh() * b.cos(), a.cosh() * b.sin()) }
    cosh(a, b) { (a.cosh() * b.cos(), a.sinh() * b.sin()) }
};
