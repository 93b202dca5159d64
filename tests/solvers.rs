//! Annotated functions as problems for argmin's solvers.
#![forbid(unsafe_code)]
#![deny(warnings)]

use approx::assert_abs_diff_eq;
use argmin::core::{CostFunction, Executor, Gradient, Hessian, Jacobian, Operator, State};
use argmin::solver::gaussnewton::GaussNewton;
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::neldermead::NelderMead;
use argmin::solver::newton::Newton;
use argmin::solver::quasinewton::LBFGS;
use argmin::solver::trustregion::{Dogleg, Steihaug, TrustRegion};
use pullback::ndarray::array;
use pullback::{Differentiable, Flatten, autodiff};

/// The best point that `$solver` finds from the problem's own start.
macro_rules! solve {
    ($problem:expr, $solver:expr) => {{
        let problem = $problem;
        let start = problem.start();
        let run = Executor::new(problem, $solver).configure(|state| state.param(start).max_iters(1000)).run();
        run.unwrap().state.get_best_param().unwrap().clone()
    }};
}

#[autodiff(hessian, wrt(x))]
fn rosenbrock(x: &[f64], steepness: f64) -> f64 {
    x.windows(2).map(|w| steepness * (w[1] - w[0] * w[0]).powi(2) + (1.0 - w[0]).powi(2)).sum()
}

#[test]
fn a_problem_has_the_value_and_the_derivatives_at_any_point() {
    let (problem, point) = (rosenbrock::problem(&[9.0, 9.0], 100.0), vec![2.0, 3.0]);
    assert_eq!(problem.start(), [9.0, 9.0]);
    assert_eq!(problem.cost(&point).unwrap(), 101.0);
    assert_eq!(problem.gradient(&point).unwrap(), [802.0, -200.0]);
    assert_eq!(problem.hessian(&point).unwrap().0, array![[3602.0, -800.0], [-800.0, 200.0]]);
    assert_eq!(problem.jacobian(&point).unwrap().0, array![[802.0, -200.0]]);
}

#[test]
fn solvers_of_every_order_find_the_minimum() {
    let problem = || rosenbrock::problem(&[-1.2, 1.0], 100.0);
    for found in [
        solve!(problem(), LBFGS::new(MoreThuenteLineSearch::new(), 5)),
        solve!(problem(), Newton::<f64>::new()),
        solve!(problem(), TrustRegion::new(Steihaug::new().with_max_iters(5))),
        solve!(problem(), TrustRegion::new(Dogleg::new())),
    ] {
        assert_abs_diff_eq!(found[..], [1.0, 1.0], epsilon = 1e-8);
    }
    let simplex = NelderMead::new(vec![vec![0.0, 0.0], vec![1.0, 0.0], vec![0.0, 1.0]]);
    let found = Executor::new(problem(), simplex).configure(|state| state.max_iters(500)).run().unwrap();
    assert_abs_diff_eq!(found.state.best_param.unwrap()[..], [1.0, 1.0], epsilon = 1e-4);
}

#[derive(Clone, Differentiable)]
struct Decay {
    height: f64,
    #[autodiff(skip)]
    floor: f64,
    name: String,
    rates: Vec<f32>,
}

#[autodiff]
impl Decay {
    #[autodiff(wrt(self))]
    fn residuals(&self, times: &[f64], seen: Vec<f64>) -> Vec<f64> {
        let rate = self.rates[0] as f64;
        (0..times.len()).map(|i| self.floor + self.height * (-rate * times[i]).exp() - seen[i]).collect()
    }
}

#[test]
fn a_struct_is_fitted_by_its_floats_and_keeps_the_rest() {
    let times = [0.0, 1.0, 2.0, 3.0];
    let seen = times.map(|t: f64| 1.0 + 3.0 * (-0.5 * t).exp()).to_vec();
    let mut decay = Decay { height: 2.0, floor: 1.0, name: "tracer".into(), rates: vec![0.25] };
    let found = solve!(decay.residuals_problem(&times, seen), GaussNewton::<f64>::new());
    decay.copy_from_flat(&found);
    assert_abs_diff_eq!([decay.height, decay.rates[0].into()][..], [3.0, 0.5], epsilon = 1e-6);
    assert_eq!((decay.floor, &*decay.name), (1.0, "tracer"));
}

#[autodiff(forward)]
fn several<T: num_traits::Float>(scale: T, power: i32, (a, b): (T, T), last: &[T; 1]) -> T {
    scale * a.powi(power) + b * last[0]
}

#[test]
fn parameters_are_laid_out_in_order() {
    let problem = several::problem(1.0_f32, 2, (2.0, 3.0), &[4.0]);
    assert_eq!(problem.start(), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(problem.apply(&vec![2.0, 3.0, 5.0, 7.0]).unwrap(), [53.0]);
    assert_eq!(problem.gradient(&vec![2.0, 3.0, 5.0, 7.0]).unwrap(), [9.0, 12.0, 7.0, 5.0]);
}

#[test]
fn a_wrong_length_and_a_singular_matrix_are_errors() {
    let error = rosenbrock::problem(&[0.0; 2], 1.0).gradient(&vec![0.0; 3]).unwrap_err();
    assert!(error.to_string().contains("have 2 floats, but the point has 3"), "{error}");

    let flat = Executor::new(rosenbrock::problem(&[0.0; 2], 0.0), Newton::<f64>::new());
    assert!(flat.configure(|state| state.param(vec![0.0; 2]).max_iters(1)).run().is_err());
}
