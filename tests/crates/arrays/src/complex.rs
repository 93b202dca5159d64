//! Complex numbers.

use num_complex::{Complex, Complex64};
use pullback::autodiff;

check!(arithmetic, powers, trigonometry, polynomial);

#[autodiff(hessian)]
fn arithmetic(x: &[f64]) -> f64 {
    let (a, b) = (Complex64::new(x[0], x[1]), Complex { re: x[2], im: x[3] });
    let mut z = (a * b - x[4]) / (2.0 - b.conj()) + x[5] / -a;
    z /= Complex::cis(x[0]).scale(x[1]);
    z *= x[2];
    z.im -= a.norm_sqr();
    let (length, angle) = (z + Complex::from(x[3])).to_polar();
    length * angle
}

#[autodiff(hessian)]
fn powers(x: &[f64]) -> f64 {
    let (a, b) = (Complex64::from_polar(x[0].abs(), x[1]), Complex64::new(x[2], x[3]));
    let z =
        a.powc(b) + a.sqrt() * b.cbrt() + a.ln() * b.exp() + a.powi(-2) + b.powu(3) + b.powf(x[4]) + a.inv();
    let z = z + a.expf(x[5]) + b.log(x[5]) + a.exp2() + b.log2() + a.log10();
    z.re + 0.7 * z.im
}

#[autodiff(hessian)]
fn trigonometry(x: &[f64]) -> f64 {
    let (a, b) = (Complex64::new(x[0], x[1]), Complex64::new(x[2], x[3]));
    let z = a.sin() * b.cos() + a.tan() + a.sinh() * b.cosh() + b.tanh();
    let z = z + a.asin() * b.acos() + a.atan() + a.asinh() * b.acosh() + b.atanh();
    z.re + 0.7 * z.im
}

#[autodiff]
fn polynomial(x: &[f64]) -> f64 {
    let roots: Vec<Complex64> = x.chunks(2).map(|pair| Complex64::new(pair[0], pair[1])).collect();
    let value: Complex64 = roots.iter().map(|root| Complex64::i() - root).product();
    (value + roots.iter().sum::<Complex64>()).norm()
}

#[test]
fn a_gradient_has_the_slopes_by_both_parts() {
    #[autodiff]
    fn real_of_square(z: Complex64) -> f64 {
        z.powi(2).re
    }
    assert_eq!(real_of_square::grad(Complex64::new(3.0, 4.0)), Complex64::new(6.0, -8.0));
    assert_eq!(real_of_square::grad(Complex64::ZERO), Complex64::ZERO);
}

mod by_traits {
    use num_complex::{Complex64, ComplexFloat};

    #[pullback::autodiff]
    fn of_num_complex(z: Complex64) -> f64 {
        z.conj().abs() + z.powi(2).re()
    }

    #[test]
    fn a_well_known_trait_is_no_rival() {
        let gradient = of_num_complex::grad(Complex64::new(3.0, 4.0));
        approx::assert_relative_eq!(gradient.re, 6.6);
        approx::assert_relative_eq!(gradient.im, -7.2);
    }
}
