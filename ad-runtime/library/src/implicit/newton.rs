//! Solves a system on constants, with exact Jacobians from forward mode.

use super::error::{Error, FUNCTION_VALUE, check_finite, check_length};
use super::inverse::{Inverse, Seek};
use super::jacobian::Linearisation;
use super::model::Model;
use super::system::System;
use super::vectors::{largest_magnitude, subtract};

/// The line search gives up on a step once it has halved it this often.
const MOST_HALVINGS: i32 = 40;

/// Enough for Newton's method to go from two correct digits to all of them.
const MOST_REFINEMENTS: usize = 6;

/// An unknown far below the tolerance may still be many halvings away from its root.
const MOST_APPROACHES: usize = 400;

/// A step that changes the Jacobian by this share leaves the derivative an error of about its square.
const SETTLED: f64 = 1e-8;

/// Each step towards a repeated root changes the Jacobian by a share near one, however short it is.
const UNSETTLED: f64 = 1e-2;

/// When an iteration stops. The default is a tolerance of `1e-9` and 1000 iterations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub(super) tolerance: f64,
    pub(super) iterations: usize,
}

crate::constant!(Limits);

impl Default for Limits {
    fn default() -> Self {
        Self { tolerance: 1e-9, iterations: 1000 }
    }
}

impl Limits {
    /// The iteration has converged once no unknown `x` moves by more than `tolerance * max(1, |x|)`. A
    /// linear solver has once the residual is at most this share of the right-hand side.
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

pub(super) struct Problem<'a, S> {
    system: &'a S,
    seek: Seek,
    limits: Limits,
    linearisation: Linearisation<'a, S>,
}

impl<'a, S: System> Problem<'a, S> {
    pub fn new(system: &'a S, seek: Seek, limits: Limits) -> Self {
        Self { system, seek, limits, linearisation: Linearisation::new(system, seek) }
    }

    /// The inverse of the residual's Jacobian at the solution, and the solution.
    pub fn solve_from(&self, start: &[f64]) -> Result<(Inverse<'a>, Vec<f64>), Error> {
        check_finite("the start", start)?;
        check_finite("the tolerance", &[self.limits.tolerance])?;
        let near = match self.seek {
            Seek::Root => self.newton(start.to_vec())?,
            Seek::FixedPoint => self.newton(self.iterate(start.to_vec())?)?,
        };
        let model = self.refine(near)?;
        model.confirm(|x| self.residual(x))?;
        Ok((Inverse::new(model.jacobian), model.x))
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

    fn newton(&self, mut x: Vec<f64>) -> Result<Model<'a>, Error> {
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
    fn search_line(&self, Model { x, jacobian, step, .. }: &Model) -> Result<Option<Vec<f64>>, Error> {
        for halvings in 0..MOST_HALVINGS {
            let share = 0.5_f64.powi(halvings);
            let trial = subtract(x, share, step);
            // Outside the function's domain this is NaN, which fails the test.
            let next = relative_size(&jacobian.solve(&self.residual(&trial)?)?, x);
            if next <= (1.0 - 0.25 * share) * relative_size(step, x) {
                return Ok(Some(trial));
            }
        }
        Ok(None)
    }

    /// Steps on until the Jacobian stops changing, so that a loose tolerance cannot spoil the derivative.
    fn refine(&self, mut model: Model<'a>) -> Result<Model<'a>, Error> {
        let mut refinements = 0;
        for _ in 0..MOST_APPROACHES {
            let next = self.step_on(&model)?;
            let change = model.change_to(&next)?;
            model = next;
            refinements = if change <= UNSETTLED { refinements + 1 } else { 0 };
            if change <= SETTLED || refinements == MOST_REFINEMENTS {
                return Ok(model);
            }
        }
        Err(Error::Singular)
    }

    /// Takes as much of the model's step as stays in the function's domain.
    fn step_on(&self, model: &Model) -> Result<Model<'a>, Error> {
        let after = |halvings| self.linearise(subtract(&model.x, 0.5_f64.powi(halvings), &model.step));
        let is_inside = |next: &Result<Model<'a>, Error>| !matches!(next, Err(Error::NotFinite { .. }));
        (0..MOST_HALVINGS)
            .map(after)
            .find(is_inside)
            .unwrap_or(Err(Error::NotFinite { what: FUNCTION_VALUE }))
    }

    fn linearise(&self, x: Vec<f64>) -> Result<Model<'a>, Error> {
        let residual = self.residual(&x)?;
        check_finite(FUNCTION_VALUE, &residual)?;
        let jacobian = self.linearisation.at(&x)?;
        Model::new(x, residual, jacobian)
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
}

fn relative_size(step: &[f64], x: &[f64]) -> f64 {
    largest_magnitude(step.iter().zip(x).map(|(step, x)| step / x.abs().max(1.0)))
}
