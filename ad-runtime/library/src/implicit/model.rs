//! The linear model of a system's residual at a point, and whether the residual's values bear it out.
//!
//! A derivative of the solution is as good as this model. The model is false if `evaluate` hides some of its
//! slope from forward mode. It holds at no distance that rounding leaves visible if the root is repeated, or
//! lies on a kink.

use super::error::{Error, check_finite};
use super::jacobian::Jacobian;
use super::vectors::{largest_magnitude, subtract};
use std::rc::Rc;

/// The lengths of the steps that test a model, as shares of a [`Probe`]'s direction, the likeliest first.
const SHARES: [f64; 13] = [1e-7, 1e-5, 1e-9, 1e-3, 1e-11, 1e-6, 1e-8, 1e-4, 1e-10, 1e-12, 1e-13, 1e-2, 1e-1];

/// A second step of this share keeps rounding from passing a test by chance.
const SECOND_STEP: f64 = 0.618_033_988_749_894_9;

/// The shares by which the residual's mean slope over a step may differ from the model's, and its slopes on
/// the two sides from that mean. Together they leave the Jacobian an error of about their product from
/// rounding.
const MOST_MISS: f64 = 1e-3;
const MOST_BEND: f64 = 3e-2;

pub(super) struct Model<'a> {
    pub x: Vec<f64>,
    residual: Vec<f64>,
    pub jacobian: Rc<dyn Jacobian + 'a>,
    /// What to subtract from `x` to reach the model's root.
    pub step: Vec<f64>,
}

/// The way that the root moves if each term of each equation is off by about its own size.
struct Probe {
    direction: Vec<f64>,
    /// What a change of each unknown is measured against.
    scales: Vec<f64>,
}

/// How the residual departs from its model over a step to either side.
struct Departure {
    miss: f64,
    bend: f64,
    /// The residual has changed at all.
    is_visible: bool,
}

impl Probe {
    fn size(&self, change: impl IntoIterator<Item = f64>) -> f64 {
        largest_magnitude(change.into_iter().zip(&self.scales).map(|(change, scale)| change / scale))
    }
}

impl<'a> Model<'a> {
    pub fn new(x: Vec<f64>, residual: Vec<f64>, jacobian: Rc<dyn Jacobian + 'a>) -> Result<Self, Error> {
        let step = jacobian.solve(&residual)?;
        check_finite("Newton's step", &step)?;
        Ok(Self { x, residual, jacobian, step })
    }

    /// Each unknown's own size, which is its unit unless it is zero but for rounding.
    fn own_units(&self) -> Vec<f64> {
        self.x.iter().map(|x| if x.is_normal() { x.abs() } else { 1.0 }).collect()
    }

    fn probe(&self, units: &[f64]) -> Result<Probe, Error> {
        // Irregular, so that no symmetry of the equations cancels it.
        let push = |(at, terms): (usize, f64)| terms * (1.0 + 0.5 * (1.0 + at as f64).sin());
        let pushes: Vec<f64> = self.jacobian.terms(units).into_iter().enumerate().map(push).collect();
        let direction = self.jacobian.solve(&pushes)?;
        let scales = direction.iter().zip(units).map(|(moved, unit)| moved.abs() + unit).collect();
        Ok(Probe { direction, scales })
    }

    /// The share by which the Jacobian of `next` differs from this one, along this one's step.
    pub fn change_to(&self, next: &Self) -> Result<f64, Error> {
        let probe = self.probe(&self.own_units())?;
        let size = probe.size(self.step.iter().copied());
        if size == 0.0 {
            return Ok(0.0);
        }
        let drift = subtract(&self.jacobian.times(&self.step), 1.0, &next.jacobian.times(&self.step));
        Ok(probe.size(next.jacobian.solve(&drift)?) / size)
    }

    /// Looks for a distance at which `residual` follows the model.
    pub fn confirm(&self, residual: impl Fn(&[f64]) -> Result<Vec<f64>, Error>) -> Result<(), Error> {
        let mut fault = Error::Singular;
        for units in [self.own_units(), self.x.iter().map(|x| x.abs().max(1.0)).collect()] {
            let probe = self.probe(&units)?;
            // From far enough, any bounded term looks flat.
            let longest = largest_magnitude(units) / largest_magnitude(probe.direction.iter().copied());
            for share in SHARES.into_iter().filter(|&share| self.x.is_empty() || share <= longest) {
                let first = self.departure(&probe, share, &residual)?;
                if first.bend <= MOST_BEND {
                    let second = self.departure(&probe, SECOND_STEP * share, &residual)?;
                    if first.miss <= MOST_MISS && second.miss <= MOST_MISS && second.bend <= MOST_BEND {
                        return Ok(());
                    }
                    // Neither rounding nor curvature would miss by the same share at both distances.
                    if (first.miss - second.miss).abs() < MOST_MISS * first.miss && first.is_visible {
                        fault = Error::WrongSlope;
                    }
                }
            }
        }
        Err(fault)
    }

    fn departure(
        &self,
        probe: &Probe,
        share: f64,
        residual: impl Fn(&[f64]) -> Result<Vec<f64>, Error>,
    ) -> Result<Departure, Error> {
        let mut is_visible = false;
        // In the units of the unknowns. Outside the function's domain it is NaN, which passes no test.
        let mut unexplained = |share: f64| -> Result<Vec<f64>, Error> {
            let there = subtract(&self.x, share, &probe.direction);
            let found = residual(&there)?;
            is_visible |= found != self.residual;
            let shown = self.jacobian.solve(&subtract(&found, 1.0, &self.residual))?;
            Ok(subtract(&shown, 1.0, &subtract(&there, 1.0, &self.x)))
        };
        let ahead = unexplained(share)?;
        let behind = unexplained(-share)?;
        Ok(Departure {
            miss: probe.size(subtract(&ahead, 1.0, &behind)) / (2.0 * share),
            bend: probe.size(subtract(&ahead, -1.0, &behind)) / (2.0 * share),
            is_visible,
        })
    }
}
