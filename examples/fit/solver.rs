//! Nonlinear least squares: Levenberg-Marquardt as an argmin solver. argmin's own Gauss-Newton
//! takes undamped steps, which diverge from a poor start.

use argmin::core::{Error, Executor, IterState, KV, Operator, Problem, Solver, State, TerminationReason};

use crate::qr::Qr;

const MAX_ITERATIONS: u64 = 5000;

/// Short first steps keep a far start from leaping onto a plateau, where it would stay.
const FIRST_DAMPING: f64 = 100.0;

/// With more damping than this, a step is lost in rounding.
const MAX_DAMPING: f64 = 1e20;

/// A prediction and its gradient by the parameters `b`, as pullback's `value_and_grad` gives them.
pub type ValueAndGrad = fn(b: &[f64], x: &[f64]) -> (f64, Vec<f64>);

/// Observations, and a model that should predict each `y` from its row of `x`.
pub struct LeastSquares {
    pub model: ValueAndGrad,
    pub x: Vec<Vec<f64>>,
    pub y: Vec<f64>,
}

#[derive(Debug)]
pub struct Fit {
    pub parameters: Vec<f64>,
    pub standard_errors: Vec<f64>,
    pub residual_sd: f64,
    pub iterations: u64,
}

/// The problem near one point: its sum of squares, and its Jacobian and residuals, factored.
pub struct Linearised {
    cost: f64,
    qr: Qr,
}

impl LeastSquares {
    /// Minimises the sum of squares from `start`.
    pub fn fit(&self, start: &[f64]) -> Result<Fit, Error> {
        let here = self.linearise(start);
        if !here.is_finite() {
            return Err(Error::msg("the model or its gradient is not finite at the start"));
        }
        let solver = LevenbergMarquardt { here, damping: FIRST_DAMPING, scales: vec![0.0; start.len()] };
        let mut result = Executor::new(self, solver)
            .configure(|state| state.param(start.to_vec()).max_iters(MAX_ITERATIONS))
            .run()?;
        let parameters = result.state.take_param().expect("the solver keeps a point");
        let iterations = result.state.get_iter();

        let Linearised { cost, qr } = result.solver.here;
        let residual_sd = (cost / (self.y.len() - start.len()) as f64).sqrt();
        let standard_errors: Vec<f64> = qr.variances().iter().map(|v| residual_sd * v.sqrt()).collect();
        if !standard_errors.iter().all(|error| error.is_finite()) {
            return Err(Error::msg("the data do not determine every parameter"));
        }
        // At a minimum, a full Gauss-Newton step goes nowhere.
        let settled = qr
            .solve()
            .iter()
            .enumerate()
            .all(|(j, step)| step.abs() <= 1e-4 * standard_errors[j] + 1e-10 * parameters[j].abs());
        if !settled {
            return Err(Error::msg(format!("no minimum was found in {iterations} iterations")));
        }
        Ok(Fit { parameters, standard_errors, residual_sd, iterations })
    }

    fn linearise(&self, b: &[f64]) -> Linearised {
        let mut cost = 0.0;
        let mut qr = Qr::new(b.len());
        for (x, y) in self.x.iter().zip(&self.y) {
            // Each gradient is one row of the Jacobian.
            let (prediction, gradient) = (self.model)(b, x);
            cost += (y - prediction).powi(2);
            qr.push(&gradient, y - prediction);
        }
        Linearised { cost, qr }
    }
}

impl Operator for &LeastSquares {
    type Param = Vec<f64>;
    type Output = Linearised;

    fn apply(&self, b: &Vec<f64>) -> Result<Linearised, Error> {
        Ok(self.linearise(b))
    }
}

impl Linearised {
    fn is_finite(&self) -> bool {
        self.cost.is_finite() && self.qr.reduction().is_finite()
    }

    fn improves_on(&self, other: &Self) -> bool {
        // The cost is flat to within rounding while the parameters have only half their digits.
        // From there on, progress shows only in what a further step could still gain.
        if (self.cost - other.cost).abs() <= 1e-11 * other.cost {
            self.qr.reduction() < other.qr.reduction()
        } else {
            self.is_finite() && self.cost < other.cost
        }
    }
}

struct LevenbergMarquardt {
    here: Linearised,
    damping: f64,
    /// The largest norm seen in each column of the Jacobian. Damping in proportion to these makes
    /// the steps independent of the parameters' units (Moré, 1978).
    scales: Vec<f64>,
}

impl LevenbergMarquardt {
    /// The Gauss-Newton step, with an extra equation for each parameter that holds it back.
    fn damped_step(&mut self) -> Vec<f64> {
        let mut qr = self.here.qr.clone();
        let unknowns = self.scales.len();
        for (j, scale) in self.scales.iter_mut().enumerate() {
            *scale = scale.max(self.here.qr.column_norm(j));
            let mut restraint = vec![0.0; unknowns];
            // A parameter that has had no effect so far must still be held in place.
            restraint[j] = self.damping.sqrt() * if *scale > 0.0 { *scale } else { 1.0 };
            qr.push(&restraint, 0.0);
        }
        qr.solve()
    }
}

type Iterate = IterState<Vec<f64>, (), (), (), (), f64>;

impl<O: Operator<Param = Vec<f64>, Output = Linearised>> Solver<O, Iterate> for LevenbergMarquardt {
    fn name(&self) -> &str {
        "Levenberg-Marquardt"
    }

    fn next_iter(
        &mut self,
        problem: &mut Problem<O>,
        state: Iterate,
    ) -> Result<(Iterate, Option<KV>), Error> {
        let b = state.get_param().expect("the solver keeps a point");
        while self.damping < MAX_DAMPING {
            let trial = b.iter().zip(self.damped_step()).map(|(b, step)| b + step).collect();
            let there = problem.apply(&trial)?;
            if there.improves_on(&self.here) {
                self.here = there;
                self.damping = (self.damping / 3.0).max(1.0 / MAX_DAMPING);
                return Ok((state.param(trial).cost(self.here.cost), None));
            }
            self.damping *= 2.0;
        }
        Ok((state.terminate_with(TerminationReason::SolverConverged), None))
    }
}

#[cfg(test)]
mod tests {
    use pullback::autodiff;

    use super::*;

    #[autodiff(reverse, wrt(b))]
    fn line(b: &[f64], x: &[f64]) -> f64 {
        b[0] + b[1] * x[0]
    }

    fn fit_line(x: [f64; 3], y: [f64; 3]) -> Result<Fit, Error> {
        let problem = LeastSquares { model: line::value_and_grad, x: x.map(|x| vec![x]).into(), y: y.into() };
        problem.fit(&[0.0, 0.0])
    }

    #[test]
    fn a_line_gets_the_textbook_estimates_and_errors() {
        let fit = fit_line([-1.0, 0.0, 1.0], [0.0, 3.0, 3.0]).unwrap();
        let variance: f64 = 1.5;
        let expected = [2.0, 1.5, (variance / 3.0).sqrt(), (variance / 2.0).sqrt()];
        for (got, expected) in fit.parameters.iter().chain(&fit.standard_errors).zip(expected) {
            assert!((got - expected).abs() < 1e-12, "{fit:?}");
        }
    }

    #[test]
    fn a_parameter_without_effect_is_an_error() {
        let error = fit_line([0.0; 3], [1.0, 2.0, 3.0]).unwrap_err();
        assert!(error.to_string().contains("do not determine"), "{error}");
    }
}
