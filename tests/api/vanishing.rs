//! A zero that was computed, times an infinite slope, is the true limit or NaN. Any other zero stays zero.

use approx::assert_relative_eq;
use pullback::autodiff;

/// The macro cannot see what it is, so the runtime's rules serve.
type Unseen = f64;

#[autodiff]
fn root(x: f64) -> f64 {
    x.sqrt()
}

#[autodiff]
fn cosine(x: f64) -> f64 {
    x.cos()
}

#[autodiff]
fn at_most_one(x: f64) -> f64 {
    x.min(1.0)
}

#[autodiff]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[test]
fn the_square_of_a_root_has_its_limit() {
    #[autodiff(hessian)]
    fn variance(x: f64) -> f64 {
        let sd = x.sqrt();
        sd * sd + 3.0 * sd * sd + sd.powi(2)
    }
    assert_eq!((variance::grad(0.0), variance::jvp(0.0, 1.0).1), (5.0, 5.0));
    assert_eq!(variance::hvp(0.0, 1.0), 0.0);
}

#[test]
fn within_a_function() {
    #[autodiff(hessian)]
    fn limit(x: f64, case: u8) -> f64 {
        match case {
            0 => (1.0 - x).acos().powi(2),
            1 => x.sqrt().cos(),
            2 => (x.ln() + 0.5).exp(),
            3 => x.sqrt().exp() + (-x.sqrt()).exp(),
            4 => 1.0 / (1.0 / x + 1.0),
            5 => x.powi(3).cbrt(),
            6 => (x.powi(3).ln() / 3.0).exp(),
            _ => {
                let (root, mut sum) = (x.sqrt(), 0.0);
                for n in 1..x as u32 + 4 {
                    sum += (f64::from(n) * root).cos();
                }
                sum
            }
        }
    }
    for case in 0..8 {
        assert!(limit::grad(0.0, case).is_nan(), "reverse, case {case}");
        assert!(limit::vjp_batch(0.0, case, [1.0, 0.0]).1[0].is_nan(), "batch, case {case}");
        assert_eq!(limit::vjp_batch(0.0, case, [1.0, 0.0]).1[1], 0.0, "zero seed, case {case}");
        assert!(limit::jvp(0.0, case, 1.0).1.is_nan(), "forward, case {case}");
        assert!(limit::hvp(0.0, case, 1.0).is_nan(), "second order, case {case}");
    }
}

#[test]
fn across_calls() {
    #[autodiff]
    fn limit(x: f64, case: u8) -> f64 {
        match case {
            0 => cosine(x.sqrt()),
            1 => root(x).cos(),
            2 => cosine(root(x)),
            _ => {
                let sd: f64 = root(x);
                sd * sd
            }
        }
    }
    #[autodiff]
    fn unseen(x: Unseen) -> Unseen {
        let sd = x.sqrt();
        sd * sd
    }
    for case in 0..4 {
        assert!(limit::grad(0.0, case).is_nan(), "reverse, case {case}");
        assert!(limit::jvp(0.0, case, 1.0).1.is_nan(), "forward, case {case}");
    }
    assert!(unseen::grad(0.0).is_nan() && unseen::jvp(0.0, 1.0).1.is_nan());
}

#[test]
fn through_a_buffer() {
    #[autodiff]
    fn limit(x: &[f64], from: usize) -> f64 {
        let roots: Vec<f64> = x.iter().map(|x| x.sqrt()).collect();
        roots[from..].iter().map(|root| root * root).sum()
    }
    assert!(limit::grad(&[0.0, 4.0], 0)[0].is_nan());
    assert_eq!(limit::grad(&[0.0, 4.0], 0)[1], 1.0);
    assert_eq!(limit::grad(&[0.0, 4.0], 1), [0.0, 1.0]);
}

#[test]
fn after_a_fused_sum() {
    #[autodiff]
    fn limit(x: &[f64]) -> f64 {
        (x.iter().map(|x| x.sqrt() * x.exp().min(1.0)).sum::<f64>() - 2.0).powi(2)
    }
    assert!(limit::grad(&[0.0, 4.0])[0].is_nan());
}

#[test]
fn true_zeros_stay() {
    #[autodiff]
    fn zero(x: f64, weight: f64, case: u8) -> f64 {
        match case {
            0 => x * x.sqrt(),
            1 => (weight * x.sqrt() - 1.0).powi(2),
            2 => at_most_one(1.0 / x).powi(2),
            3 => at_most_one(root(x).recip()).powi(2),
            _ => {
                let unused = x.sqrt().cos();
                if x > 0.0 { unused } else { 0.0 }
            }
        }
    }
    for case in 0..5 {
        assert_eq!(zero::grad(0.0, 0.0, case).0, 0.0, "case {case}");
    }
}

#[test]
fn a_smooth_function_of_a_length_is_right_however_that_is_found() {
    #[autodiff]
    fn smooth(x: &[f64], case: u8) -> f64 {
        let length: f64 = match case {
            0 => (x[0] * x[0] + x[1] * x[1]).sqrt(),
            1 => dot(x, x).sqrt(),
            2 => root(dot(x, x)),
            3 => root(x[0] * x[0] + x[1] * x[1]),
            4 => (2.0 - 2.0 * x[0].cos()).sqrt(),
            _ => {
                let squares: Vec<f64> = x.iter().map(|x| x * x).collect();
                squares.iter().sum::<f64>().sqrt()
            }
        };
        length.cos() + 3.0 * x[0]
    }
    for case in 0..6 {
        assert_eq!(smooth::grad(&[0.0; 2], case), [3.0, 0.0], "reverse, case {case}");
        assert_eq!(smooth::vjp_batch(&[0.0; 2], case, [1.0, 2.0]).1[1], [6.0, 0.0], "batch, case {case}");
        assert_eq!(smooth::jvp(&[0.0; 2], case, &[1.0, 1.0]).1, 3.0, "forward, case {case}");
    }
}

#[test]
fn strong_zero_makes_every_zero_win() {
    #[autodiff(strong_zero)]
    fn limits(x: f64, y: Unseen) -> f64 {
        let unseen: f64 = cosine(y.sqrt().cos() - 1.0);
        x.sqrt().cos() + root(x).cos() + unseen
    }
    assert_eq!(limits::grad(0.0, 0.0), (0.0, 0.0));
}

#[test]
fn a_fused_sum_does_not_overflow_where_its_gradient_does_not() {
    #[autodiff(hessian)]
    fn soft_max(x: &[f64], sharpness: f64) -> f64 {
        x.iter().map(|x| (sharpness * x).exp()).sum::<f64>().ln()
    }
    #[autodiff]
    fn single(x: f32, count: u16) -> f32 {
        (0..count).map(|n| (100.0 * x - f32::from(n)).exp()).sum::<f32>().ln()
    }
    #[autodiff]
    fn exponential(x: f64) -> f64 {
        (100.0 * x).exp()
    }
    #[autodiff]
    fn with_calls(x: &[f64]) -> f64 {
        x.iter().map(|&x| exponential(x)).sum::<f64>().ln()
    }
    let (value, (by_x, by_sharpness)) = soft_max::value_and_grad(&[7.08, 1.0], 100.0);
    assert_eq!(value, soft_max(&[7.08, 1.0], 100.0));
    assert_relative_eq!(by_x[0], 100.0, max_relative = 1e-14);
    assert_relative_eq!(by_sharpness, 7.08, max_relative = 1e-14);
    assert_relative_eq!(
        soft_max::hvp(&[7.0, 7.0], 100.0, &[1.0, 0.0], 0.0).0[0],
        2500.0,
        max_relative = 1e-13
    );
    assert_relative_eq!(single::grad(0.87, 5), 100.0, max_relative = 1e-6);
    assert!(with_calls::grad(&[7.08, 1.0])[0].is_nan());
}
