//! The solvers of `pullback::implicit`, against derivatives worked out in closed form.

use crate::floats;
use approx::assert_relative_eq;
use pullback::implicit::{self, Error, Limits, System};
use pullback::{Differentiable, assert_gradient, autodiff, tape};
use std::cell::Cell;

#[track_caller]
fn assert_close(got: &[f64], expected: &[f64]) {
    assert_relative_eq!(got, expected, epsilon = 1e-14, max_relative = 1e-12);
}

/// Checks both modes of a scalar function of a slice, and that neither changes a bit of its value.
macro_rules! assert_exact {
    ($function:ident($p:expr $(, $constant:expr)*), $value:expr, $gradient:expr) => {{
        let p: &[f64] = &$p;
        let plain = $function(p $(, $constant)*);
        assert_close(&[plain], &[$value]);
        let (value, gradient) = $function::value_and_grad(p $(, $constant)*);
        assert_eq!(value.to_bits(), plain.to_bits());
        assert_close(&gradient, &$gradient);
        for (at, &expected) in $gradient.iter().enumerate() {
            let direction: Vec<_> = (0..p.len()).map(|i| f64::from(i == at)).collect();
            let (value, slope) = $function::jvp(p $(, $constant)*, &direction);
            assert_eq!(value.to_bits(), plain.to_bits());
            assert_close(&[slope], &[expected]);
        }
    }};
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, Error>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

fn tape_bytes<G>(gradient: impl FnOnce() -> G) -> usize {
    tape::release();
    gradient();
    tape::peak_bytes()
}

/// Symmetric and positive definite.
fn dominant(n: usize) -> Vec<f64> {
    let entry =
        |i: usize, j: usize| ((i * j + i + j) as f64).sin() + if i == j { n as f64 + 1.0 } else { 0.0 };
    (0..n * n).map(|at| entry(at / n, at % n)).collect()
}

mod linear {
    use super::*;

    /// `p` is the matrix and then the right-hand side.
    #[autodiff]
    fn first_unknown(p: &[f64], n: usize) -> f64 {
        implicit::solve(&p[..n * n], &p[n * n..]).unwrap()[0]
    }

    #[test]
    fn a_solve_that_has_to_pivot_has_the_derivative_of_the_inverse() {
        // The inverse is [[-2, 1], [1.5, 0]] / 3, and the solution (1, 2).
        let row = [-2.0 / 3.0, 1.0 / 3.0];
        let gradient = [-row[0], -2.0 * row[0], -row[1], -2.0 * row[1], row[0], row[1]];
        assert_exact!(first_unknown([0.0, 2.0, 3.0, 4.0, 4.0, 11.0], 2), 1.0, gradient);
    }

    #[test]
    fn a_larger_solution_satisfies_its_equations() {
        let (a, b): (Vec<_>, _) = ((0..49).map(|i| f64::from(i * i).sin()).collect(), floats(7));
        let x = implicit::solve(&a, &b).unwrap();
        let product: Vec<f64> = a.chunks(7).map(|row| row.iter().zip(&x).map(|(a, x)| a * x).sum()).collect();
        assert_close(&product, &b);
        assert_gradient!(first_unknown(&[a, b].concat(), 7));
    }

    #[test]
    fn units_do_not_make_a_matrix_singular() {
        assert_close(
            &implicit::solve(&[1e-150, 2e-150, 3e150, 4e150], &[5e-150, 11e150]).unwrap(),
            &[1.0, 2.0],
        );
        let x = implicit::solve(&[1e-100, 2e100, 3e-100, 4e100], &[5.0, 11.0]).unwrap();
        assert_close(&[x[0] * 1e-100, x[1] * 1e100], &[1.0, 2.0]);
    }

    #[test]
    fn a_singular_matrix_is_found_in_spite_of_rounding() {
        assert_eq!(implicit::solve(&[1.0, 2.0, 2.0, 4.0], &[1.0, 1.0]), Err(Error::Singular));
        assert_eq!(implicit::solve(&[0.0], &[0.0]), Err(Error::Singular));
        for n in 3..30 {
            let mut a: Vec<_> = (0..n * n).map(|i| ((i * i + n) as f64).sin()).collect();
            assert!(implicit::solve(&a, &floats(n)).is_ok(), "{n}");
            (0..n).for_each(|j| a[j] = 0.3 * a[n + j] - 0.7 * a[2 * n + j]);
            assert_eq!(implicit::solve(&a, &floats(n)), Err(Error::Singular), "{n}");
        }
    }

    #[test]
    fn bad_input_is_named() {
        assert_fails(implicit::solve(&[1.0; 3], &[1.0; 2]), "the matrix has the wrong shape");
        assert_fails(implicit::solve(&[f64::NAN], &[1.0]), "the matrix is not finite");
        assert_fails(implicit::solve(&[1.0], &[f64::INFINITY]), "the right-hand side is not finite");
        assert_fails(implicit::solve(&[1e-200], &[1e200]), "the solution is not finite");
        assert_eq!(implicit::solve(&[], &[]), Ok(vec![]));
    }

    #[test]
    fn a_caller_can_recover_from_an_error() {
        #[autodiff]
        fn ratio(p: &[f64]) -> Result<f64, Error> {
            Ok(implicit::solve(&p[..1], &p[1..])?[0])
        }
        #[autodiff]
        fn ratio_or_square(p: &[f64]) -> f64 {
            ratio(p).unwrap_or(p[1] * p[1])
        }
        assert_exact!(ratio_or_square([2.0, 3.0]), 1.5, [-0.75, 0.5]);
        assert_exact!(ratio_or_square([0.0, 3.0]), 9.0, [0.0, 6.0]);
    }

    #[test]
    fn the_tape_grows_with_the_matrix_and_not_with_the_elimination() {
        let bytes = |n| tape_bytes(|| first_unknown::grad(&[dominant(n), floats(n)].concat(), n));
        assert!(bytes(80) < 5 * bytes(40), "{} and {}", bytes(40), bytes(80));
    }
}

mod cholesky {
    use super::*;

    #[autodiff]
    fn log_determinant(a: &[f64], n: usize) -> f64 {
        let l = implicit::cholesky(a).unwrap();
        (0..n).map(|i| 2.0 * l[i * n + i].ln()).sum()
    }

    /// `bᵀ a⁻¹ b`, where `p` is `a` and then `b`.
    #[autodiff]
    fn quadratic_form(p: &[f64], n: usize) -> f64 {
        let (a, b) = p.split_at(n * n);
        let x = implicit::cholesky_solve(&implicit::cholesky(a).unwrap(), b).unwrap();
        (0..n).map(|i| x[i] * b[i]).sum()
    }

    /// Moves a symmetric gradient into the lower triangle.
    fn folded(n: usize, entry: impl Fn(usize, usize) -> f64) -> Vec<f64> {
        let copies = |i, j| f64::from(i >= j) + f64::from(i > j);
        (0..n * n).map(|at| copies(at / n, at % n) * entry(at / n, at % n)).collect()
    }

    #[test]
    fn the_factor_is_lower_triangular_and_ignores_the_upper_triangle() {
        assert_eq!(implicit::cholesky(&[4.0, f64::NAN, 2.0, 10.0]), Ok(vec![2.0, 0.0, 1.0, 3.0]));
        assert_eq!(implicit::cholesky_solve(&[2.0, f64::NAN, 1.0, 3.0], &[8.0, 22.0]), Ok(vec![1.0, 2.0]));
        assert_eq!(implicit::cholesky(&[]), Ok(vec![]));
    }

    #[test]
    fn the_gradient_of_the_log_determinant_is_the_inverse() {
        let a = [2.0, -1.0, 0.0, -1.0, 2.0, -1.0, 0.0, -1.0, 2.0];
        let inverse = [[0.75, 0.5, 0.25], [0.5, 1.0, 0.5], [0.25, 0.5, 0.75]];
        assert_exact!(log_determinant(a, 3), 4.0_f64.ln(), folded(3, |i, j| inverse[i][j]));
    }

    #[test]
    fn a_solve_with_the_factor_has_the_derivative_of_the_inverse() {
        let (a, b) = (dominant(11), floats(11));
        let x = implicit::solve(&a, &b).unwrap();
        let value = x.iter().zip(&b).map(|(x, b)| x * b).sum();
        let gradient = [folded(11, |i, j| -x[i] * x[j]), x.iter().map(|x| 2.0 * x).collect()].concat();
        assert_exact!(quadratic_form([a, b].concat(), 11), value, gradient);
    }

    #[test]
    fn bad_input_is_named() {
        let indefinite = implicit::cholesky(&[1.0, 2.0, 2.0, 1.0]);
        assert!(matches!(indefinite, Err(Error::NotPositiveDefinite { row: 1, .. })));
        assert_fails(implicit::cholesky(&[-1.0]), "not positive definite");
        assert_fails(implicit::cholesky(&[0.1, 0.3, 0.3, 0.9]), "not positive definite");
        assert_fails(implicit::cholesky(&[1.0; 5]), "the matrix has the wrong shape");
        assert_fails(implicit::cholesky(&[f64::INFINITY]), "the matrix is not finite");
        assert_fails(implicit::cholesky_solve(&[1.0], &[1.0; 2]), "the factor has the wrong shape");
        assert_fails(implicit::cholesky_solve(&[1.0, 0.0, 1.0, 0.0], &[1.0; 2]), "singular");
        assert_fails(implicit::cholesky_solve(&[1.0], &[f64::NAN]), "the right-hand side is not finite");
        assert_fails(implicit::cholesky_solve(&[1e-200], &[1.0]), "the solution is not finite");
    }

    #[test]
    fn the_tape_grows_with_the_matrix_and_not_with_the_factorisation() {
        let bytes = |n| tape_bytes(|| log_determinant::grad(&dominant(n), n));
        assert!(bytes(80) < 5 * bytes(40), "{} and {}", bytes(40), bytes(80));
    }
}

mod scalar {
    use super::*;

    #[autodiff]
    fn anomaly(p: &[f64]) -> f64 {
        implicit::root(|angle| angle - p[1] * angle.sin() - p[0], p[0] - 1.0, p[0] + 1.0).unwrap()
    }

    #[autodiff(wrt(p))]
    fn square_root(p: &[f64], low: f64, high: f64) -> f64 {
        implicit::root(|x| x * x - p[0], low, high).unwrap()
    }

    #[test]
    fn a_root_is_differentiated_by_what_the_closure_captures_and_not_by_the_interval() {
        for (angle, eccentricity) in [(1.25_f64, 0.5), (0.0, 0.9), (-3.0, 0.1)] {
            let slope = 1.0 - eccentricity * angle.cos();
            let p = [angle - eccentricity * angle.sin(), eccentricity];
            assert_exact!(anomaly(p), angle, [1.0 / slope, angle.sin() / slope]);
        }
    }

    #[test]
    fn a_root_may_be_of_any_size() {
        for x in [1e-100, 1e-20, 1e-9, 3e-4, 7.0, 1e9, 1e100] {
            let (root, gradient) = square_root::value_and_grad(&[x * x], 0.0, 1e150);
            assert_close(&[root / x, gradient[0] * x], &[1.0, 0.5]);
        }
    }

    #[test]
    fn a_root_may_be_at_either_end_of_an_interval_in_either_order() {
        for (low, high) in [(2.0, 3.0), (0.0, 2.0), (3.0, 0.0), (2.0 - 1e-7, 2.0 + 1e-7)] {
            assert_exact!(square_root([4.0], low, high), 2.0, [0.25]);
            let inside = |x: f64| assert!(low.min(high) <= x && x <= low.max(high), "{x}");
            assert_eq!(implicit::root(|x| (inside(x), x * x - 4.0).1, low, high), Ok(2.0));
        }
    }

    #[test]
    fn an_infinite_slope_away_from_the_root_does_not_reach_the_derivative() {
        #[autodiff]
        fn inverse(p: &[f64]) -> f64 {
            implicit::root(|x| (p[0] * x).sqrt() - p[1], 0.0, 10.0).unwrap()
        }
        assert_exact!(inverse([2.0, 3.0]), 4.5, [-2.25, 3.0]);
    }

    #[test]
    fn roots_nest() {
        #[autodiff]
        fn fourth_power(p: &[f64]) -> f64 {
            implicit::root(|x| square_root(&[square_root(&[x], 0.0, 99.0)], 0.0, 99.0) - p[0], 1.0, 99.0)
                .unwrap()
        }
        assert_exact!(fourth_power([2.0]), 16.0, [32.0]);
    }

    #[test]
    fn a_smooth_function_takes_few_calls_and_none_takes_many() {
        let calls = |f: fn(f64) -> f64, low, high| {
            let count = Cell::new(0);
            let _ = implicit::root(|x| (count.set(count.get() + 1), f(x)).1, low, high);
            count.get()
        };
        assert!(calls(|x| x.cos() - x, 0.0, 1.0) <= 25);
        assert!(calls(|x| x.exp() - 3.0, -10.0, 10.0) <= 35);
        assert!(calls(|x| (x - 1e-200).signum(), -f64::MAX, f64::MAX) <= 280);
    }

    #[test]
    fn a_change_of_sign_with_no_slope_is_refused() {
        let functions: [fn(f64) -> f64; 6] = [
            |x| (x - 1.5).powi(3),
            |x| (x - 1.5).cbrt(),
            |x| (x - 1.5).signum(),
            |x| x - 1.5 + 1e-3 * (x - 1.5).signum(),
            |x| (x - 1.5).max(2.0 * (x - 1.5)),
            f64::tan,
        ];
        for (case, f) in functions.into_iter().enumerate() {
            assert_eq!(implicit::root(f, 1.0, 2.2), Err(Error::NoSlope), "{case}");
        }
    }

    #[test]
    fn bad_input_is_named() {
        assert_eq!(implicit::root(|x| x * x + 1.0, -1.0, 1.0), Err(Error::NoSignChange));
        assert_fails(implicit::root(|x| x, f64::NAN, 1.0), "the interval is not finite");
        assert_fails(implicit::root(f64::ln, -1.0, 2.0), "the function's value is not finite");
        assert_fails(implicit::root(|x| x * (x * x - 1.0).sqrt(), -2.0, 2.0), "value is not finite");
    }
}

mod systems {
    use super::*;

    /// The sides of a rectangle, from its area and their difference.
    #[derive(Differentiable)]
    struct Rectangle<'a>(&'a [f64]);

    #[autodiff]
    impl System for Rectangle<'_> {
        fn evaluate(&self, x: &[f64]) -> Vec<f64> {
            vec![x[0] * x[1] - self.0[0], x[0] - x[1] - self.0[1]]
        }
    }

    /// Its fixed point is `x[1] = load / (1 - rate)`, `x[0] = x[1]²`.
    #[derive(Differentiable)]
    struct Feedback {
        rate: f64,
        load: f64,
    }

    #[autodiff]
    impl System for Feedback {
        fn evaluate(&self, x: &[f64]) -> Vec<f64> {
            vec![x[1] * x[1], self.rate * x[1] + self.load]
        }
    }

    #[derive(Differentiable)]
    enum Curve {
        Square(f64),
        Logarithm(f64),
        Arctangent(f64),
    }

    #[autodiff]
    impl System for Curve {
        fn evaluate(&self, x: &[f64]) -> Vec<f64> {
            vec![match self {
                Curve::Square(p) => x[0] * x[0] - p,
                Curve::Logarithm(p) => x[0].ln() - p,
                Curve::Arctangent(p) => (x[0] - p).atan(),
            }]
        }
    }

    #[autodiff(wrt(p))]
    fn long_side(p: &[f64], start: f64, limits: Limits) -> f64 {
        implicit::system_root(&Rectangle(p), &[start * p[0], start], limits).unwrap()[0]
    }

    #[autodiff(wrt(p))]
    fn level(p: &[f64], limits: Limits) -> f64 {
        implicit::fixed_point(&Feedback { rate: p[0], load: p[1] }, &[0.0, 0.0], limits).unwrap()[0]
    }

    #[test]
    fn a_root_is_differentiated_by_the_parameters_and_not_by_the_start() {
        assert_exact!(long_side([6.0, 1.0], 1.0, Limits::default()), 3.0, [0.2, 0.6]);
    }

    #[test]
    fn a_fixed_point_is_differentiated_by_the_parameters() {
        assert_exact!(level([0.5, 1.5], Limits::default()), 9.0, [36.0, 12.0]);
    }

    #[test]
    fn a_loose_tolerance_does_not_spoil_the_derivative() {
        let loose = Limits::default().tolerance(1e-2);
        assert_exact!(long_side([6.0, 1.0], 1.0, loose), 3.0, [0.2, 0.6]);
        assert_exact!(level([0.5, 1.5], loose), 9.0, [36.0, 12.0]);
    }

    #[test]
    fn the_tape_does_not_grow_with_the_iterations() {
        let (few, many) = (Limits::default().iterations(10), Limits::default().iterations(100_000));
        assert_fails(implicit::system_root(&Rectangle(&[6.0, 1.0]), &[6e12, 1e12], few), "converge");
        let near = tape_bytes(|| long_side::grad(&[6.0, 1.0], 1.0, few));
        assert!(near > 0);
        assert_eq!(tape_bytes(|| long_side::grad(&[6.0, 1.0], 1e12, many)), near);

        let slow = Feedback { rate: 0.999, load: 1.0 };
        assert_fails(implicit::fixed_point(&slow, &[0.0; 2], many.iterations(10_000)), "converge");
        let fast = tape_bytes(|| level::grad(&[0.01, 1.0], few));
        assert_eq!(tape_bytes(|| level::grad(&[0.999, 1.0], many)), fast);
    }

    #[test]
    fn a_step_that_overshoots_or_leaves_the_domain_is_shortened() {
        let root = |curve| implicit::system_root(&curve, &[30.0], Limits::default()).unwrap();
        assert_close(&root(Curve::Arctangent(2.0)), &[2.0]);
        assert_close(&root(Curve::Logarithm(0.0)), &[1.0]);
    }

    #[test]
    fn a_solution_with_no_derivative_is_singular() {
        let limits = Limits::default();
        assert_eq!(implicit::system_root(&Curve::Square(0.0), &[1.0], limits), Err(Error::Singular));
        assert_eq!(implicit::system_root(&Curve::Square(0.0), &[0.0], limits), Err(Error::Singular));
        let neutral = Feedback { rate: 1.0, load: 0.0 };
        assert_eq!(implicit::fixed_point(&neutral, &[1.0, 2.0], limits), Err(Error::Singular));
    }

    #[test]
    fn bad_input_is_named() {
        let limits = Limits::default();
        let root = |curve, start: &[f64]| implicit::system_root(&curve, start, limits);
        assert_fails(root(Curve::Square(-1.0), &[0.7]), "did not converge");
        assert_fails(root(Curve::Square(2.0), &[1.0, 1.0]), "the function's value has the wrong shape");
        assert_fails(root(Curve::Square(2.0), &[f64::NAN]), "the start is not finite");
        assert_fails(root(Curve::Square(f64::NAN), &[1.0]), "the function's value is not finite");
        assert_fails(implicit::fixed_point(&Curve::Square(0.0), &[2.0], limits), "did not converge");
        assert_fails(implicit::fixed_point(&Curve::Square(1.0), &[0.0], limits), "in 1000 iterations");
        assert_fails(implicit::fixed_point(&Curve::Logarithm(0.0), &[-1.0], limits), "not finite");
        assert_fails(
            implicit::fixed_point(&Curve::Square(0.0), &[0.5], limits.tolerance(f64::NAN)),
            "tolerance",
        );
    }
}

mod second_order {
    use super::*;

    #[autodiff(hessian)]
    fn by_root(p: f64) -> f64 {
        implicit::root(|x| x * x - p, 0.0, 10.0).unwrap()
    }

    #[autodiff(hessian)]
    fn by_cholesky(p: f64) -> f64 {
        implicit::cholesky(&[p]).unwrap()[0]
    }

    #[derive(Differentiable)]
    struct Heron(f64);

    #[autodiff(hessian)]
    impl System for Heron {
        fn evaluate(&self, x: &[f64]) -> Vec<f64> {
            vec![0.5 * (x[0] + self.0 / x[0])]
        }
    }

    #[autodiff(hessian)]
    fn by_fixed_point(p: f64) -> f64 {
        implicit::fixed_point(&Heron(p), &[1.0], Limits::default()).unwrap()[0]
    }

    #[test]
    fn a_square_root_has_its_curvature_whichever_solver_finds_it() {
        for curvature in [by_root::hvp(4.0, 1.0), by_cholesky::hvp(4.0, 1.0), by_fixed_point::hvp(4.0, 1.0)] {
            assert_close(&[curvature], &[-1.0 / 32.0]);
        }
    }

    #[autodiff(hessian)]
    fn through_solves(a: &[f64], b: &[f64]) -> f64 {
        let x = implicit::solve(a, b).unwrap();
        let y = implicit::cholesky_solve(&implicit::cholesky(a).unwrap(), &x).unwrap();
        x[0] * y[2]
    }

    #[test]
    fn linear_solves_agree_with_differences_of_their_gradients() {
        assert_gradient!(through_solves(&dominant(3), &floats(3)));
    }
}

mod trust {
    use super::*;
    use pullback::stop_gradient;

    /// `shown` is the share of the slope of `t²` that forward and reverse mode see.
    #[autodiff(hessian, wrt(p))]
    fn square_root(p: f64, shown: f64) -> f64 {
        implicit::root(|t| shown * t * t + (1.0 - shown) * stop_gradient(t * t) - p, 0.0, 3.0).unwrap()
    }

    #[autodiff(hessian, wrt(p))]
    fn squared_error(p: f64, shown: f64) -> f64 {
        (square_root(p, shown) - 2.0).powi(2)
    }

    #[test]
    fn a_closure_that_hides_its_unknown_has_the_slope_of_its_values() {
        for slope in [square_root::grad(4.0, 0.0), square_root::jvp(4.0, 0.0, 1.0).1] {
            assert_relative_eq!(slope, 0.25, max_relative = 1e-8);
        }
        assert!(square_root::hvp(4.0, 0.0, 1.0).is_nan());
        assert!(squared_error::hvp(4.0, 0.0, 1.0).is_nan());
        assert_close(&[squared_error::hvp(4.0, 1.0, 1.0)], &[0.125]);
    }

    #[test]
    fn a_closure_with_a_wrong_derivative_gives_nan() {
        for shown in [-1.0, 0.01, 0.5, 0.99, 2.0, 1e3] {
            assert!(square_root::grad(4.0, shown).is_nan(), "{shown}");
            assert!(square_root::jvp(4.0, shown, 1.0).1.is_nan(), "{shown}");
            assert!(square_root::hvp(4.0, shown, 1.0).is_nan(), "{shown}");
        }
    }

    #[test]
    fn a_direction_along_which_the_root_stays_is_no_fault() {
        #[autodiff]
        fn ratio(a: f64, b: f64) -> f64 {
            implicit::root(|t| a * t.exp() - b, -9.0, 9.0).unwrap()
        }
        for b in floats(50).into_iter().map(|b| 2.0 + b) {
            assert!(ratio::jvp(0.7, b, 0.7, b).1.abs() < 1e-14);
        }
    }

    /// Has the roots `centre ± √gap`, and hides a share of its slope.
    #[derive(Differentiable)]
    struct Parabola {
        centre: f64,
        gap: f64,
        hidden: f64,
    }

    #[autodiff]
    impl System for Parabola {
        fn evaluate(&self, x: &[f64]) -> Vec<f64> {
            let all = x[0] * x[0] - 2.0 * self.centre * x[0] + self.centre * self.centre;
            vec![all + self.hidden * (stop_gradient(all) - all) - self.gap, x[1] * x[1] - 2.0]
        }
    }

    #[autodiff(wrt(gap))]
    fn upper_root(centre: f64, gap: f64, hidden: f64, start: f64) -> Result<f64, Error> {
        Ok(implicit::system_root(&Parabola { centre, gap, hidden }, &[start, 1.0], Limits::default())?[0])
    }

    #[test]
    fn a_repeated_root_that_rounding_hides_is_an_error() {
        for centre in floats(40).into_iter().map(|x| (9.0 * x).exp()).chain([1.0]) {
            for start in [0.0, 2.0 * centre, 1.7 * centre] {
                assert!(upper_root(centre, 0.0, 0.0, start).is_err(), "{centre} from {start}");
            }
        }
        assert_eq!(upper_root(1.0, 0.0, 0.0, 0.0), Err(Error::Singular));
    }

    #[test]
    fn close_roots_and_tiny_ones_have_their_slopes() {
        for (centre, distance) in [(1.0, 1e-4), (1e-9, 1e-12), (0.0, 1e-40), (1e12, 1e10)] {
            let gap = distance * distance;
            let (_, slope) = upper_root::jvp(centre, gap, 0.0, 2.0 * centre + 1.0, 1.0);
            assert_relative_eq!(slope.unwrap() * distance, 0.5, max_relative = 1e-6);
        }
    }

    #[test]
    fn a_system_with_a_wrong_derivative_is_an_error() {
        assert_eq!(upper_root(1.0, 4.0, 0.1, 4.0), Err(Error::WrongSlope));

        #[derive(Differentiable)]
        struct Blind(f64);
        #[autodiff]
        impl System for Blind {
            fn evaluate(&self, x: &[f64]) -> Vec<f64> {
                vec![0.5 * stop_gradient(x[0]).cos() + self.0]
            }
        }
        assert_eq!(implicit::fixed_point(&Blind(1.0), &[0.0], Limits::default()), Err(Error::WrongSlope));
    }

    /// A boundary value problem whose solution is odd, so that its middle is zero but for rounding.
    #[derive(Differentiable)]
    struct Rod(f64);

    #[autodiff]
    impl System for Rod {
        fn evaluate(&self, u: &[f64]) -> Vec<f64> {
            let at = |i: usize| {
                if i == 0 {
                    -self.0
                } else if i > u.len() {
                    self.0
                } else {
                    u[i - 1]
                }
            };
            (1..u.len() + 1)
                .map(|i| at(i - 1) - 2.0 * at(i) + at(i + 1) - 1e-3 * (at(i).exp() - (-at(i)).exp()))
                .collect()
        }
    }

    #[test]
    fn unknowns_at_zero_are_no_fault() {
        for end in [0.0, 1e-20, 1.0] {
            let u = implicit::system_root(&Rod(end), &floats(61), Limits::default()).unwrap();
            assert!(u[30].abs() < 1e-12, "{end}");
        }
    }

    #[test]
    fn a_matrix_that_leaves_no_digits_is_an_error() {
        let hilbert = |n: usize| (0..n * n).map(|at| 1.0 / (at / n + at % n + 1) as f64).collect::<Vec<_>>();
        assert!(implicit::solve(&hilbert(9), &floats(9)).is_ok() && implicit::cholesky(&hilbert(9)).is_ok());
        assert_eq!(implicit::solve(&hilbert(11), &floats(11)), Err(Error::Singular));
        assert_fails(implicit::cholesky(&hilbert(12)), "not positive definite");
    }
}
