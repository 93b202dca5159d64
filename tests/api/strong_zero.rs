//! A zero derivative times infinity or NaN is zero.

use pullback::autodiff;

#[test]
fn in_scalar_code() {
    #[autodiff(strong_zero)]
    fn roots(x: f64, y: f64) -> [f64; 3] {
        [x.sqrt(), y / x + y * f64::NAN, 3.0 * y]
    }
    assert_eq!(roots::vjp(0.0, 1.0, [0.0, 0.0, 1.0]).1, (0.0, 3.0));
    assert_eq!(roots::jvp(0.0, 1.0, 0.0, 0.0).1, [0.0; 3]);
}

#[test]
fn in_vector_loops() {
    #[autodiff(strong_zero)]
    fn products(x: &[f64], y: &[f64], out: &mut [f64]) {
        for at in 0..x.len() {
            out[at] = x[at] * y[at];
        }
    }
    let (x, y, zeros) = ([f64::NAN; 37], [f64::INFINITY; 37], vec![0.0; 37]);
    assert_eq!(products::vjp(&x, &y, &mut [0.0; 37], &mut [0.0; 37]).1, (zeros.clone(), zeros));
}

#[test]
fn in_a_sum_that_is_scaled_afterwards() {
    #[autodiff(strong_zero)]
    fn root_of_sum(x: &[f64], rounds: usize) -> f64 {
        let mut sum = 0.0;
        for _ in 0..rounds {
            for x in &x[1..] {
                sum += x.sin();
            }
        }
        sum.sqrt()
    }
    assert_eq!(root_of_sum::grad(&[1.0, 0.0], 100), [0.0, f64::INFINITY]);
}

#[test]
fn on_floats_whose_type_is_not_written() {
    type Length = f64;
    #[autodiff(strong_zero)]
    fn root(x: Length, y: Length) -> Length {
        x.sqrt() / x + y
    }
    assert_eq!(root::vjp(0.0, 1.0, 0.0).1, (0.0, 0.0));
    assert_eq!(root::jvp(0.0, 1.0, 0.0, 1.0).1, 1.0);
}

#[test]
fn in_custom_rules() {
    #[autodiff(vjp = root_vjp, jvp = root_jvp)]
    fn root(x: f64) -> f64 {
        x.sqrt()
    }
    fn root_vjp(_: f64, y: &f64, seed: f64) -> f64 {
        seed * 0.5 / y
    }
    fn root_jvp(x: f64, x_tan: f64) -> (f64, f64) {
        (root(x), x_tan * 0.5 / root(x))
    }
    #[autodiff(strong_zero)]
    fn weighted(x: f64, weight: f64) -> f64 {
        weight * root(x) + weight
    }
    assert_eq!((root::vjp(0.0, 0.0).1, root::jvp(0.0, 0.0).1), (0.0, 0.0));
    assert_eq!(weighted::grad(0.0, 0.0), (0.0, 1.0));
    assert_eq!(weighted::jvp(0.0, 2.0, 0.0, 1.0).1, 1.0);
}

#[test]
fn in_a_sum_to_which_a_scalar_adds_nothing() {
    #[autodiff(strong_zero)]
    fn root_of_hinges(x: f64, data: &[f64]) -> f64 {
        let mut sum = 0.0;
        for &datum in data {
            if x > datum {
                sum += (x - datum).sin();
            }
        }
        sum.sqrt() + x
    }
    assert_eq!(root_of_hinges::grad(1.0, &[2.0; 9]), (1.0, vec![0.0; 9]));
    #[autodiff(strong_zero)]
    fn root_of_count(x: f64, n: u32) -> f64 {
        let mut sum = 0.0;
        for at in 0..n {
            if x > f64::from(at) {
                sum += (x * f64::from(at)).sin();
            }
        }
        sum.sqrt() + x
    }
    assert_eq!(root_of_count::grad(-1.0, 9), 1.0);
}
