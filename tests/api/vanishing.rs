//! A zero that was computed, times an infinite slope, is the true limit or NaN. Any other zero stays zero.

use approx::assert_relative_eq;
use pullback::autodiff;

macro_rules! float {
    () => {
        f64
    };
}

/// The macro cannot see what it is, so the runtime's rules serve.
type Unseen = float!();

#[autodiff]
#[inline(never)]
fn root(x: f64) -> f64 {
    x.sqrt()
}

#[autodiff]
#[inline(never)]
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
            7 => (0.5 * x.ln()).exp().cos(),
            8 => (x - x.sin()).cbrt(),
            _ => {
                let (root, mut sum) = (x.sqrt(), 0.0);
                for n in 1..x as u32 + 4 {
                    sum += (f64::from(n) * root).cos();
                }
                sum
            }
        }
    }
    for case in 0..10 {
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

mod through_memory {
    use super::root;
    use pullback::ndarray::{Array1, arr1};
    use pullback::special::log_sum_exp;
    use pullback::{Differentiable, autodiff};

    #[derive(Clone, Differentiable)]
    struct Spread {
        mean: f64,
        sd: f64,
    }

    #[autodiff(hessian)]
    fn spread(mean: f64, sd: f64) -> Spread {
        Spread { mean, sd }
    }

    #[autodiff(hessian)]
    fn moment(spread: &Spread, is_second: bool) -> f64 {
        if is_second { spread.sd * spread.sd } else { spread.mean.exp() }
    }

    #[autodiff(hessian)]
    fn total(logs: &[f64]) -> f64 {
        logs.iter().map(|log| log.exp()).sum()
    }

    #[autodiff(hessian)]
    fn product(a: &[f64], b: &[f64]) -> f64 {
        a.iter().zip(b).map(|(a, b)| a * b).sum()
    }

    #[test]
    fn a_struct() {
        #[autodiff]
        fn limit(variance: f64, case: u8, is_second: bool) -> f64 {
            let made = match case {
                0 => Spread { mean: 1.0, sd: variance.sqrt() },
                1 => Spread { mean: 1.0, sd: root(variance) },
                _ => spread(1.0, variance.sqrt()),
            };
            moment(&made, is_second)
        }
        #[autodiff]
        fn by_logarithm(variance: f64) -> f64 {
            moment(&Spread { mean: 1.0, sd: (0.5 * variance.ln()).exp() }, true)
        }
        assert!(by_logarithm::grad(0.0).is_nan());
        for case in 0..3 {
            assert!(limit::grad(0.0, case, true).is_nan(), "used, case {case}");
            assert_eq!(limit::grad(0.0, case, false), 0.0, "unused, case {case}");
            let [seeded, unseeded] = limit::vjp_batch(0.0, case, true, [1.0, 0.0]).1;
            assert!(seeded.is_nan() && unseeded == 0.0, "batch, case {case}");
        }
    }

    #[test]
    fn a_buffer_that_crosses_a_call() {
        #[autodiff(hessian)]
        fn limit(weights: &[f64], from: usize, case: u8) -> f64 {
            let logs: Vec<f64> = weights.iter().map(|weight| weight.ln()).collect();
            let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
            match case {
                0 => total(&logs[from..]),
                1 => log_sum_exp(&logs[from..]).exp(),
                _ => product(&roots[from..], &roots[from..]),
            }
        }
        let mut weights = [4.0; 21];
        weights[0] = 0.0;
        for case in 0..3 {
            let gradient = limit::grad(&weights, 0, case);
            assert!(gradient[0].is_nan(), "used, case {case}");
            assert!((gradient[1] - 1.0).abs() < 1e-14, "beside it, case {case}");
            assert!(limit::hvp(&weights, 0, case, &[1.0; 21])[0].is_nan(), "second order, case {case}");
        }
        assert!(limit::hvp(&[0.0, 1.0], 0, 1, &[1.0, 0.0])[1].is_nan());
        for case in 0..2 {
            assert_eq!(limit::grad(&weights, 1, case)[0], 0.0, "unused, case {case}");
        }
    }

    #[test]
    fn adjoints_that_cancel() {
        #[autodiff]
        fn either_side(spread: &Spread) -> f64 {
            let step = 2.0 * spread.sd;
            (spread.mean + step).exp() + (spread.mean - step).exp()
        }
        #[autodiff]
        fn limit(variance: f64, is_in_callee: bool) -> f64 {
            let sd = variance.sqrt();
            if is_in_callee { either_side(&Spread { mean: 1.0, sd }) } else { 0.0 }
        }
        #[autodiff]
        fn sigma_points(variance: f64) -> f64 {
            let sd = variance.sqrt();
            total(&[1.0 + sd, 1.0 - sd])
        }
        assert!(limit::grad(0.0, true).is_nan() && sigma_points::grad(0.0).is_nan());
        assert_eq!(limit::grad(0.0, false), 0.0);
    }

    #[test]
    fn a_field_that_is_changed_in_place() {
        #[autodiff]
        fn add(bank: &mut Spread, resistance: f64, case: u8) {
            if case == 0 {
                bank.mean += 1.0 / resistance;
            } else {
                bank.mean += 1.0;
                bank.mean /= resistance;
            }
        }
        #[autodiff]
        fn limit(resistance: f64, case: u8) -> f64 {
            let mut bank = spread(0.0, 0.0);
            add(&mut bank, resistance, case);
            bank.mean.recip()
        }
        assert!(limit::grad(0.0, 0).is_nan() && limit::grad(0.0, 1).is_nan());
    }

    #[test]
    fn a_root_that_is_floored_before_it_is_stored_stays_unused() {
        #[autodiff]
        fn floored(x: &[f64]) -> f64 {
            let roots: Vec<f64> = x.iter().map(|x| x.sqrt().max(0.5)).collect();
            product(&roots, &roots)
        }
        assert_eq!(floored::grad(&[0.0, 4.0]), [0.0, 1.0]);
    }

    #[test]
    fn a_buffer_of_quotients() {
        #[autodiff]
        fn in_parallel(resistances: &[f64]) -> f64 {
            let conductances: Vec<f64> = resistances.iter().map(|resistance| 1.0 / resistance).collect();
            1.0 / conductances.iter().sum::<f64>()
        }
        let gradient = in_parallel::grad(&[0.0, 2.0]);
        assert!(gradient[0].is_nan() && gradient[1] == 0.0);
    }

    #[test]
    fn a_pass_does_not_doubt_the_next() {
        #[autodiff]
        fn totals(weights: &[f64]) -> [f64; 2] {
            let logs: Vec<f64> = weights.iter().map(|weight| weight.ln()).collect();
            [total(&logs[..1]), total(&logs[1..])]
        }
        assert!(totals::vjp(&[0.0, 1.0], [1.0, 0.0]).1[0].is_nan());
        assert_eq!(totals::vjp(&[0.0, 1.0], [0.0, 1.0]).1, [0.0, 1.0]);
        assert_eq!(totals::jacobian(&[0.0, 1.0]).row(1), arr1(&[0.0, 1.0]));
    }

    #[test]
    fn a_custom_rule() {
        fn square_vjp(x: f64, _: &f64, seed: f64) -> f64 {
            2.0 * x * seed
        }
        fn root_vjp(_: f64, root: &f64, seed: f64) -> f64 {
            0.5 / root * seed
        }
        #[autodiff(reverse, vjp = square_vjp)]
        fn own_square(x: f64) -> f64 {
            x * x
        }
        #[autodiff(reverse, vjp = root_vjp)]
        fn own_root(x: f64) -> f64 {
            x.sqrt()
        }
        #[autodiff(reverse)]
        fn limit(x: f64, case: u8) -> f64 {
            let unused = own_root(x);
            match case {
                0 => own_square(x.sqrt()),
                1 => own_root(x).cos(),
                2 => own_square(own_root(x)),
                3 => x,
                _ => unused,
            }
        }
        for case in 0..3 {
            assert!(limit::grad(0.0, case).is_nan(), "case {case}");
        }
        assert_eq!(limit::grad(0.0, 3), 1.0);
    }

    #[test]
    fn array_operations() {
        #[autodiff(hessian)]
        fn limit(x: &Array1<f64>, case: u8) -> f64 {
            let mut roots = x.sqrt();
            match case {
                0 => roots.dot(&roots),
                1 => {
                    roots *= &x.sqrt();
                    roots.sum()
                }
                2 => x.ln().exp().sum(),
                3 => (&roots + 0.0).dot(&x.mapv(f64::sqrt)),
                _ => roots[1] * roots[1],
            }
        }
        let x = arr1(&[0.0, 4.0]);
        for case in 0..4 {
            assert!(limit::grad(&x, case)[0].is_nan(), "case {case}");
            assert!(limit::hvp(&x, case, &arr1(&[1.0, 1.0]))[0].is_nan(), "second order, case {case}");
        }
        assert_eq!(limit::grad(&x, 4), arr1(&[0.0, 1.0]));
    }

    #[test]
    fn forward_mode() {
        #[autodiff]
        fn volume(radius: f64) -> f64 {
            4.0 * radius * radius * radius
        }
        #[autodiff]
        fn radius(volume: f64) -> f64 {
            (volume / 4.0).cbrt()
        }
        #[autodiff]
        fn volumes(radii: &[f64]) -> f64 {
            4.0 * radii.iter().map(|radius| radius.powi(3)).sum::<f64>()
        }
        fn side_jvp(volume: f64, tangent: f64) -> (f64, f64) {
            (volume.cbrt(), tangent / (3.0 * volume.cbrt().powi(2)))
        }
        #[autodiff(forward, jvp = side_jvp)]
        fn side(volume: f64) -> f64 {
            volume.cbrt()
        }
        #[autodiff(forward)]
        fn limit(r: f64, other: f64, case: u8) -> f64 {
            other
                + match case {
                    0 => radius(volume(r)),
                    1 => volume(r).cbrt(),
                    2 => radius(r * r * r),
                    3 => spread(0.0, r * r * r).sd.cbrt(),
                    4 => volumes(&[r, r]).cbrt(),
                    5 => side(volume(r)),
                    _ => (0..3 + other as u32).fold(1.0, |power: f64, _| power * r).cbrt(),
                }
        }
        for case in 0..7 {
            assert!(limit::jvp(0.0, 0.0, case, 1.0, 0.0).1.is_nan(), "case {case}");
            assert_eq!(limit::jvp(0.0, 0.0, case, 0.0, 1.0).1, 1.0, "zero seed, case {case}");
        }
    }
}

mod cancelling_in_memory {
    use pullback::{Differentiable, autodiff};

    const DRAWS: [f64; 4] = [1.0, -1.0, 2.0, -2.0];

    #[derive(Differentiable)]
    struct Noise {
        level: f64,
        width: f64,
    }

    impl Noise {
        fn of(level: f64, variance: f64) -> Self {
            Self { level, width: variance.sqrt() }
        }

        fn at(&self, draw: f64) -> f64 {
            self.level + self.width * draw
        }

        #[autodiff(hessian, wrt(self))]
        fn expectation(&self, draws: &[f64]) -> f64 {
            draws.iter().map(|draw| (self.level + self.width * draw).exp()).sum()
        }
    }

    #[test]
    fn a_field() {
        #[autodiff(hessian, wrt(variance))]
        fn limit(variance: f64, draws: &[f64], case: u8) -> f64 {
            let noise = Noise::of(0.0, variance);
            match case {
                0 => noise.expectation(draws),
                1 => draws.iter().map(|&draw| noise.at(draw).exp()).sum(),
                2 => draws.iter().map(|draw| (noise.width * draw).exp()).sum(),
                _ => draws.iter().map(|draw| (noise.level * draw).exp()).sum(),
            }
        }
        for case in 0..3 {
            assert!(limit::grad(0.0, &DRAWS, case).is_nan(), "case {case}");
            assert!(limit::hvp(0.0, &DRAWS, case, 1.0).is_nan(), "second order, case {case}");
            assert_eq!(limit::vjp_batch(0.0, &DRAWS, case, [1.0, 0.0]).1[1], 0.0, "zero seed, case {case}");
        }
        assert_eq!(limit::grad(0.0, &[0.0; 4], 2), 0.0, "weights of zero");
        assert_eq!(limit::grad(0.0, &DRAWS, 3), 0.0, "unused");
    }

    #[autodiff(wrt(deviations))]
    fn shocked(deviations: &[f64], draws: &[f64]) -> f64 {
        let mut sum = 0.0;
        for draw in draws {
            for deviation in deviations {
                sum += (deviation * draw).exp();
            }
        }
        sum
    }

    #[test]
    fn the_elements_of_a_buffer() {
        #[autodiff(wrt(variances))]
        fn limit(variances: &[f64], draws: &[f64], from: usize, is_in_callee: bool) -> f64 {
            let roots: Vec<f64> = variances.iter().map(|variance| variance.sqrt()).collect();
            if is_in_callee {
                return shocked(&roots[from..], draws);
            }
            let mut sum = 0.0;
            for draw in draws {
                for root in &roots[from..] {
                    sum += (root * draw).exp();
                }
            }
            sum
        }
        let mut variances = [0.25; 21];
        variances[0] = 0.0;
        for is_in_callee in [false, true] {
            let gradient = limit::grad(&variances, &DRAWS, 0, is_in_callee);
            assert!(gradient[0].is_nan() && gradient[1].is_finite());
            assert_eq!(limit::grad(&variances, &DRAWS, 1, is_in_callee)[0], 0.0);
        }
    }

    #[test]
    fn the_multiples_of_one_root() {
        fn deviation(variance: f64) -> f64 {
            variance.sqrt()
        }
        #[autodiff]
        fn limit(variance: f64, draws: &[f64], count: usize, is_called: bool) -> f64 {
            let sd = if is_called { deviation(variance) } else { variance.sqrt() };
            let points: Vec<f64> = draws.iter().map(|draw| 1.0 + sd * draw).collect();
            points[..count].iter().map(|point| point.exp()).sum()
        }
        #[autodiff]
        fn either_side(variance: f64, count: usize) -> f64 {
            let sd = variance.sqrt();
            [1.0, 1.0 + sd, 1.0 - sd][..count].iter().map(|point: &f64| point.exp()).sum()
        }
        for is_called in [false, true] {
            assert!(limit::grad(0.0, &DRAWS, 4, is_called).0.is_nan());
            assert_eq!(limit::grad(0.0, &DRAWS, 0, is_called).0, 0.0);
        }
        assert!(either_side::grad(0.0, 3).is_nan());
        assert_eq!(either_side::grad(0.0, 1), 0.0);
    }
}
