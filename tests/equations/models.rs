//! Solvers inside probabilistic models, whose failures are rejections.

use crate::assert_near;
use pullback::ode::{self, Limits, Ode};
use pullback::sparse::{self, Csr};
use pullback::{Differentiable, autodiff, prob::*, probabilistic, sparse_kernel};

/// The value, and then the gradient.
fn evaluated<A: Clone, R>(density: LogDensity<A, R>, q: &[f64]) -> Vec<f64> {
    let mut found = vec![f64::NAN; 1 + q.len()];
    found[0] = density.value_and_grad(q, &mut found[1..]);
    found
}

/// A conditional autoregression on a graph.
#[probabilistic]
fn field(neighbours: &Csr<f64>) {
    let n = neighbours.shape()[0];
    let pull = sample!("pull", Normal::new(0.0, 1.0));
    let x = sample!("x", Iid::new(Flat::new(), n));
    let precision: Csr<f64> = &Csr::<f64>::identity(n) - &(neighbours * pull);
    let Ok(factor) = sparse::cholesky(&precision) else { reject!() };
    let mut square = 0.0;
    #[sparse_kernel]
    for i in 0..n {
        for j in 0..n {
            square += x[i] * precision[[i, j]] * x[j];
        }
    }
    factor!(0.5 * (factor.log_determinant() - square));
    observe!("y", Normal::new(factor.solve(&x)[0], 1.0), 0.5);
}

#[probabilistic]
fn pair() {
    let pull = sample!("pull", Normal::new(0.0, 1.0));
    let x = sample!("x", Iid::new(Flat::new(), 2));
    let determinant = 1.0 - pull * pull;
    factor!(0.5 * (determinant.ln() - x[0] * x[0] - x[1] * x[1]) + pull * x[0] * x[1]);
    observe!("y", Normal::new((x[0] + pull * x[1]) / determinant, 1.0), 0.5);
}

#[test]
fn a_model_may_factor_a_sparse_precision() {
    let neighbours = Csr::from_entries([2, 2], [([0, 1], 1.0), ([1, 0], 1.0)]).unwrap();
    let at = |q: &[f64]| evaluated(field::log_density(&neighbours), q);
    assert_near(&at(&[0.4, 1.0, -0.3]), &evaluated(pair::log_density(), &[0.4, 1.0, -0.3]), 1e-12);
    assert_eq!(at(&[1.5, 1.0, -0.3]), [f64::NEG_INFINITY, 0.0, 0.0, 0.0]);
}

/// It blows up at the time `1 / (speed · start)`.
#[derive(Clone, Differentiable)]
struct Runaway {
    speed: f64,
}

#[autodiff]
impl Ode for Runaway {
    fn rate(&self, _time: f64, state: &[f64]) -> Vec<f64> {
        vec![self.speed * state[0] * state[0]]
    }
}

#[probabilistic]
fn growth(times: &[f64], seen: &[f64], is_solved: bool) {
    let speed = sample!("speed", Normal::new(0.0, 1.0));
    let start = sample!("start", LogNormal::new(0.0, 1.0));
    let Ok(states) = ode::solve(&Runaway { speed }, &[start], times, Limits::default()) else { reject!() };
    for (i, state) in states.iter().enumerate() {
        let size = if is_solved { state[0] } else { start / (1.0 - speed * start * times[i]) };
        observe!(("size", i), Normal::new(size, 0.5), seen[i]);
    }
    record!("last", states[times.len() - 1][0]);
}

#[test]
fn a_model_may_solve_an_equation() {
    let at = |q: &[f64], is_solved| evaluated(growth::log_density(&[0.0, 0.5, 1.0], &[1.0; 3], is_solved), q);
    assert_near(&at(&[0.3, 0.2], true), &at(&[0.3, 0.2], false), 1e-6);
    assert_eq!(at(&[2.0, 0.2], true), [f64::NEG_INFINITY, 0.0, 0.0]);
}
