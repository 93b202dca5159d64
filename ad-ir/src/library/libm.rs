//! The functions of the `libm` crate, each as a formula that has its derivatives.
//!
//! Only those are taken from here. The value is libm's own, and comes as the last parameter. All floats are
//! `f64`s. `libm::f(..)` gives a constant, and `special::f(..)` goes through that function's rule.

use super::{Definition, shelf};

pub(super) const LIBM: &[Definition] = shelf! {
    acos(x, y) { x.acos() }
    acosh(x, y) { x.acosh() }
    asin(x, y) { x.asin() }
    asinh(x, y) { x.asinh() }
    atan(x, y) { x.atan() }
    atan2(a, b, y) { a.atan2(b) }
    atanh(x, y) { x.atanh() }
    cos(x, y) { x.cos() }
    cosh(x, y) { x.cosh() }
    sin(x, y) { x.sin() }
    sincos(x, y) { x.sin_cos() }
    sinh(x, y) { x.sinh() }
    tan(x, y) { x.tan() }
    tanh(x, y) { x.tanh() }

    cbrt(x, y) { x.cbrt() }
    exp(x, y) { x.exp() }
    exp2(x, y) { x.exp2() }
    exp10(x, y) { 10.0_f64.powf(x) }
    expm1(x, y) { x.exp_m1() }
    hypot(a, b, y) { a.hypot(b) }
    log(x, y) { x.ln() }
    log1p(x, y) { x.ln_1p() }
    log2(x, y) { x.log2() }
    log10(x, y) { x.log10() }
    pow(x, p, y) { x.powf(p) }
    sqrt(x, y) { x.sqrt() }

    ceil | floor | rint | round | roundeven | trunc(x, y) { y }
    copysign(x, sign, y) { x.copysign(sign) }
    fabs(x, y) { x.abs() }
    fdim(a, b, y) { (a - b).max(0.0) }
    fma(a, b, c, y) { a * b + c }
    fmax | fmaximum | fmaximum_num(a, b, y) { a.max(b) }
    fmin | fminimum | fminimum_num(a, b, y) { a.min(b) }
    nextafter(x, towards, y) { x }

    fmod(a, b, y) { a % b }
    remainder(a, b, y) { a - ((a - y) / b).round() * b }
    remquo(a, b, y) { (a - ((a - y.0) / b).round() * b, y.1) }
    modf(x, y) { (x, y.1) }
    frexp(x, y) { (x * libm::scalbn(1.0, -y.1), y.1) }
    ldexp | scalbn(x, n, y) { x * libm::scalbn(1.0, n) }

    erf(x, y) { special::erf(x) }
    erfc(x, y) { special::erfc(x) }
    lgamma(x, y) { special::ln_gamma(x) }
    lgamma_r(x, y) { (special::ln_gamma(x), y.1) }
    tgamma(x, y) { y * (special::ln_gamma(x) - libm::lgamma(x)).exp() }

    j0(x, y) { cylinder(x, |k| libm::jn(k, x)) }
    j1(x, y) { cylinder(x, |k| libm::jn(1 + k, x)) }
    jn(n, x, y) { cylinder(x, |k| libm::jn(n + k, x)) }
    y0(x, y) { cylinder(x, |k| libm::yn(k, x)) }
    y1(x, y) { cylinder(x, |k| libm::yn(1 + k, x)) }
    yn(n, x, y) { cylinder(x, |k| libm::yn(n + k, x)) }
};
