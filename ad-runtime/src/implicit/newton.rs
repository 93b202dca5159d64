//! Solves a system on constants, with exact Jacobians from forward mode.

use super::error::{Error, FUNCTION_VALUE, check_finite, check_length};
use super::lu::{Lu, largest_magnitude};
use super::system::System;

/// The line search gives up on a step once it has halved it this often.
const MOST_HALVINGS: i32 = 40;

/// Enough for Newton's method to go from two correct digits to all of them.
const MOST_REFINEMENTS: usize = 6;

/// A step that changes the Jacobian by this share leaves the derivative an error of about its square.
const SETTLED: f64 = 1e-8;

/// Each step towards a repeated root changes the Jacobian by a share near one, however short it is.
const UNSETTLED: f64 = 1e-2;

/// When an iteration stops. The default is a tolerance of `1e-9` and 1000 iterations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    tolerance: f64,
    iterations: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { tolerance: 1e-9, iterations: 1000 }
    }
}

impl Limits {
    /// The iteration has converged once no unknown `x` moves by more than `tolerance * max(1, |x|)`.
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The iteration fails if it has not converged after this many steps.
    #[must_use]
    pub fn iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    fn are_met(self, x: &[f64], step: &[f64]) -> bool {
        relative_size(step, x) <= self.tolerance
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Seek {
    Root,
    FixedPoint,
}

pub(super) struct Problem<'a, S> {
    system: &'a S,
    seek: Seek,
    limits: Limits,
}

/// The residual's linear model at a point.
struct Linearised {
    x: Vec<f64>,
    jacobian: Vec<f64>,
    lu: Lu,
    /// What to subtract from `x` to reach the model's root.
    step: Vec<f64>,
}

impl<'a, S: System> Problem<'a, S> {
    pub fn new(system: &'a S, seek: Seek, limits: Limits) -> Self {
        Self { system, seek, limits }
    }

    /// The factors of the residual's Jacobian at the solution, and the solution.
    pub fn solve_from(&self, start: &[f64]) -> Result<(Lu, Vec<f64>), Error> {
        check_finite("the start", start)?;
        check_finite("the tolerance", &[self.limits.tolerance])?;
        let near = match self.seek {
            Seek::Root => self.newton(start.to_vec())?,
            Seek::FixedPoint => self.newton(self.iterate(start.to_vec())?)?,
        };
        let Linearised { lu, x, .. } = self.refine(near)?;
        Ok((lu, x))
    }

    fn iterate(&self, mut x: Vec<f64>) -> Result<Vec<f64>, Error> {
        for done in 0..self.limits.iterations {
            let next = self.value(&x)?;
            match check_finite(FUNCTION_VALUE, &next) {
                Err(_) if done > 0 => return Err(Error::NoConvergence { iterations: done + 1 }),
                checked => checked?,
            }
            if self.limits.are_met(&x, &subtract(&x, 1.0, &next)) {
                return Ok(next);
            }
            x = next;
        }
        Err(Error::NoConvergence { iterations: self.limits.iterations })
    }

    fn newton(&self, mut x: Vec<f64>) -> Result<Linearised, Error> {
        for done in 0..self.limits.iterations {
            let model = self.linearise(x)?;
            if self.limits.are_met(&model.x, &model.step) {
                return Ok(model);
            }
            x = self.search_line(&model)?.ok_or(Error::NoConvergence { iterations: done + 1 })?;
        }
        Err(Error::NoConvergence { iterations: self.limits.iterations })
    }

    /// Progress is measured by the step that the same model would take next, as in Deuflhard's natural
    /// monotonicity test, since the size of the residual depends on the units of each equation.
    fn search_line(&self, Linearised { x, lu, step, .. }: &Linearised) -> Result<Option<Vec<f64>>, Error> {
        for halvings in 0..MOST_HALVINGS {
            let share = 0.5_f64.powi(halvings);
            let trial = subtract(x, share, step);
            // Outside the function's domain this is NaN, which fails the test.
            let next = relative_size(&lu.solve(&self.residual(&trial)?), x);
            if next <= (1.0 - 0.25 * share) * relative_size(step, x) {
                return Ok(Some(trial));
            }
        }
        Ok(None)
    }

    /// Steps on until the Jacobian stops changing, so that a loose tolerance cannot spoil the derivative.
    fn refine(&self, mut model: Linearised) -> Result<Linearised, Error> {
        let mut change = 0.0;
        for _ in 0..MOST_REFINEMENTS {
            let next = self.linearise(subtract(&model.x, 1.0, &model.step))?;
            change = model.change_to(&next);
            model = next;
            if change <= SETTLED {
                break;
            }
        }
        if change <= UNSETTLED { Ok(model) } else { Err(Error::Singular) }
    }

    fn linearise(&self, x: Vec<f64>) -> Result<Linearised, Error> {
        let residual = self.residual(&x)?;
        check_finite(FUNCTION_VALUE, &residual)?;
        let jacobian = self.jacobian(&x);
        check_finite("the function's Jacobian", &jacobian)?;
        let lu = Lu::of(&jacobian, x.len())?;
        let step = lu.solve(&residual);
        check_finite("Newton's step", &step)?;
        Ok(Linearised { x, jacobian, lu, step })
    }

    fn value(&self, x: &[f64]) -> Result<Vec<f64>, Error> {
        let value = self.system.evaluate(x);
        check_length(FUNCTION_VALUE, &value, x.len())?;
        Ok(value)
    }

    fn residual(&self, x: &[f64]) -> Result<Vec<f64>, Error> {
        let value = self.value(x)?;
        Ok(match self.seek {
            Seek::Root => value,
            Seek::FixedPoint => subtract(&value, 1.0, x),
        })
    }

    fn jacobian(&self, x: &[f64]) -> Vec<f64> {
        let n = x.len();
        let (system_tan, mut x_tan) = (self.system.zero_tangent(), vec![0.0; n]);
        let mut jacobian = vec![0.0; n * n];
        for j in 0..n {
            x_tan[j] = 1.0;
            let (_, column) = self.system.evaluate_jvp(x, &system_tan, &x_tan);
            x_tan[j] = 0.0;
            jacobian[j..].iter_mut().step_by(n).zip(column).for_each(|(entry, slope)| *entry = slope);
            if self.seek == Seek::FixedPoint {
                jacobian[j * n + j] -= 1.0;
            }
        }
        jacobian
    }
}

impl Linearised {
    /// The share by which the Jacobian of `next` differs from this one, along this one's step.
    fn change_to(&self, next: &Self) -> f64 {
        let size = relative_size(&self.step, &self.x);
        if size == 0.0 {
            return 0.0;
        }
        let along_step = |row: &[f64]| row.iter().zip(&self.step).map(|(slope, step)| slope * step).sum();
        let difference = subtract(&self.jacobian, 1.0, &next.jacobian);
        let drift: Vec<f64> = difference.chunks_exact(self.x.len()).map(along_step).collect();
        relative_size(&next.lu.solve(&drift), &self.x) / size
    }
}

fn relative_size(step: &[f64], x: &[f64]) -> f64 {
    largest_magnitude(step.iter().zip(x).map(|(step, x)| step / x.abs().max(1.0)))
}

/// `a - share * b`.
fn subtract(a: &[f64], share: f64, b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - share * b).collect()
}
