//! The functions of the `libm` crate.

use libm::{erf as error, exp, sinf};
use pullback::autodiff;

#[autodiff]
fn twice(x: f64, function: impl Fn(f64) -> f64) -> f64 {
    function(function(x))
}

#[autodiff]
fn elementary(a: f64, b: f64) -> f64 {
    let (sine, cosine) = libm::sincos(a * b);
    let circular = libm::sin(a) * libm::cos(b) + libm::tan(a) + libm::atan2(sine, cosine) + libm::atan(b);
    let inverse = libm::asin(a) * libm::acos(a) + libm::atanh(a) + libm::acosh(b) * libm::asinh(a);
    let hyperbolic = libm::sinh(a) * libm::cosh(b) + libm::tanh(a);
    let powers = exp(a) + libm::exp2(a) * libm::exp10(a) + libm::expm1(b) + libm::pow(a, b);
    let logarithms = libm::log(a) + libm::log1p(a) * libm::log2(b) + libm::log10(a);
    let roots = libm::sqrt(a) * libm::cbrt(b) + libm::hypot(a, b) + twice(a, libm::sin);
    circular + inverse + hyperbolic + powers + logarithms + roots
}

#[autodiff]
fn piecewise(a: f64, b: f64) -> f64 {
    let (rest, quotient) = libm::remquo(7.0 * b, a);
    let (mantissa, exponent) = libm::frexp(9.0 * b);
    let (fraction, whole) = libm::modf(3.0 * b);
    let parts = rest * quotient as f64 + libm::ldexp(mantissa * mantissa, exponent) + fraction * whole;
    let remainders = libm::fmod(5.0 * b, a) * libm::remainder(5.0 * b, a) + libm::floor(b) * a;
    let signs = libm::fabs(a - b) * libm::copysign(a, -b) + libm::fdim(b, a) * libm::fmax(a, b);
    parts + remainders + libm::fma(signs, libm::fmin(a, b), libm::nextafter(a, b))
}

mod singles {
    use libm::*;
    use pullback::autodiff;

    #[autodiff]
    pub fn single(a: f32) -> f32 {
        powf(a, 1.5) * super::sinf(a) + lgammaf_r(a).0 + frexpf(a).0 + erff(a)
    }
}

#[autodiff]
fn special(a: f64, b: f64) -> f64 {
    let gamma = libm::tgamma(a - b) + libm::lgamma(b) * libm::lgamma_r(-a).0;
    let bessel = libm::j0(a) * libm::j1(b) + libm::jn(3, b) + libm::y0(a) * libm::y1(b) + libm::yn(2, b);
    error(a) * libm::erfc(b) + gamma + bessel
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    x.iter().copied().map(libm::cos).sum::<f64>()
        + elementary(x[0], x[1])
        + piecewise(x[0], x[1])
        + special(x[0], x[1])
        + 1e-9 * singles::single(x[0] as f32) as f64
}

#[test]
fn functions_of_singles_have_derivatives_too() {
    pullback::assert_gradient!(singles::single(0.7));
}

pub const POINTS: &[&[f64]] = &[&[0.72, 1.3], &[0.31, 2.9]];
