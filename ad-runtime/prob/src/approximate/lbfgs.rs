//! Climbs a log density by limited-memory BFGS, from a diagonal that is learnt too (Gilbert and Lemaréchal, 1989).

use crate::density::Target;
use crate::error::Result;
use crate::linear::{add_scaled, dot};
use std::collections::VecDeque;

const MEMORY: usize = 12;
/// Enough halvings or doublings of a step for any scale.
const TRIALS: usize = 200;

/// A point where all is finite.
#[derive(Clone)]
pub struct Place {
    pub q: Vec<f64>,
    pub height: f64,
    pub g: Vec<f64>,
}

impl Place {
    pub fn at(target: Target, q: Vec<f64>) -> Result<Option<Self>> {
        let mut g = vec![0.0; q.len()];
        let height = target.evaluate(&q, &mut g)?;
        let is_finite = height.is_finite() && g.iter().chain(&q).all(|x| x.is_finite());
        Ok(is_finite.then_some(Self { q, height, g }))
    }

    /// How far heights near this one may be off by rounding.
    pub fn rounding(&self) -> f64 {
        1e-14 * (1.0 + self.height.abs())
    }

    /// A place along `direction`, which is uphill, that meets the weak Wolfe conditions, or else any higher one.
    pub fn search(&self, target: Target, direction: &[f64]) -> Result<Option<Self>> {
        let slope = dot(&self.g, direction);
        let mut short = 0.0;
        let mut long = f64::INFINITY;
        let mut length = 1.0;
        let mut best = None;
        for _ in 0..TRIALS {
            let mut q = self.q.clone();
            add_scaled(&mut q, length, direction);
            if q == self.q && long < f64::INFINITY || long - short < 1e-9 * short {
                break;
            }
            let is_higher = |next: &Self| {
                let gain = next.height - self.height;
                // Near the top only the slopes can tell.
                gain >= 1e-4 * length * slope
                    || gain > -self.rounding() && dot(&next.g, direction) > -0.9 * slope
            };
            match Self::at(target, q)?.filter(is_higher) {
                Some(next) if dot(&next.g, direction) <= 0.9 * slope => return Ok(Some(next)),
                Some(next) => (short, best) = (length, Some(next)),
                None => long = length,
            }
            length = if long < f64::INFINITY { 0.5 * (short + long) } else { 3.0 * length };
        }
        Ok(best.filter(|best| best.height > self.height))
    }
}

pub struct Climber<'a> {
    target: Target<'a>,
    pub place: Place,
    /// Each step, and how much the gradient fell over it.
    pub history: VecDeque<(Vec<f64>, Vec<f64>)>,
    /// The first guess at the covariance.
    pub variances: Vec<f64>,
    /// How many steps in a row have gained nothing.
    idle: usize,
}

impl<'a> Climber<'a> {
    pub fn new(target: Target<'a>, place: Place) -> Self {
        let steepest = place.g.iter().fold(1.0, |steepest: f64, slope| steepest.max(slope.abs()));
        Self {
            target,
            variances: vec![steepest.recip(); place.q.len()],
            place,
            history: VecDeque::new(),
            idle: 0,
        }
    }

    /// The estimate of the covariance, times `vector`.
    pub fn times_covariance(&self, vector: &[f64]) -> Vec<f64> {
        let mut product = vector.to_vec();
        let mut shares = Vec::new();
        for (step, fall) in self.history.iter().rev() {
            shares.push(dot(step, &product) / dot(step, fall));
            add_scaled(&mut product, -shares[shares.len() - 1], fall);
        }
        product.iter_mut().zip(&self.variances).for_each(|(x, variance)| *x *= variance);
        for ((step, fall), share) in self.history.iter().zip(shares.into_iter().rev()) {
            let correction = share - dot(fall, &product) / dot(step, fall);
            add_scaled(&mut product, correction, step);
        }
        product
    }

    /// Takes a step, unless it can get no higher.
    pub fn step(&mut self) -> Result<bool> {
        let direction = self.times_covariance(&self.place.g);
        let is_uphill = dot(&direction, &self.place.g) > 0.0;
        let next =
            if is_uphill && self.idle < 5 { self.place.search(self.target, &direction)? } else { None };
        let Some(next) = next else { return Ok(false) };
        self.idle = if next.height - self.place.height > self.place.rounding() { 0 } else { self.idle + 1 };
        let difference = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<_>>();
        self.learn(difference(&next.q, &self.place.q), difference(&self.place.g, &next.g));
        self.place = next;
        Ok(true)
    }

    fn learn(&mut self, step: Vec<f64>, fall: Vec<f64>) {
        let curvature = dot(&step, &fall);
        if !(curvature > 0.0 && curvature.is_normal()) {
            return;
        }
        let falls: f64 =
            fall.iter().zip(&self.variances).map(|(fall, variance)| fall * fall * variance).sum();
        let steps: f64 =
            step.iter().zip(&self.variances).map(|(step, variance)| step * step / variance).sum();
        for (at, variance) in self.variances.iter_mut().enumerate() {
            let kept = falls / *variance * (1.0 - step[at] * step[at] / *variance / steps).max(0.0);
            let next = curvature / (kept + fall[at] * fall[at]);
            *variance = if next.is_normal() { next } else { *variance };
        }
        if self.history.len() == MEMORY {
            self.history.pop_front();
        }
        self.history.push_back((step, fall));
    }
}
