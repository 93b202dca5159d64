//! Conjugate gradients and GMRES, on constants.
//!
//! Both run in *cycles*, each of which starts from the true residual. So rounding in their recurrences cannot make
//! them stop too soon.

use super::error::Error;
use super::vectors::{add_scaled, dot, irregular, largest_magnitude, norm, scale_for, scaled, subtract};

/// The most vectors that GMRES keeps, and the most floats in them where the unknowns are few.
const BASIS: usize = 40;
const BASIS_FLOATS: usize = 1 << 18;

/// Rounding may leave a residual of this share of the terms that it is the sum of.
const ROUNDING: f64 = 32.0 * f64::EPSILON;

/// If that is more than this share of the right-hand side, the matrix is as good as singular.
const WORST_RESIDUAL: f64 = 1e-3;

pub(super) const OPERATOR_VALUE: &str = "the operator's value";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    ConjugateGradients,
    Gmres,
}

#[derive(Clone, Copy)]
pub(super) struct Krylov {
    pub method: Method,
    /// The share of the right-hand side that may be left.
    pub tolerance: f64,
    pub iterations: usize,
}

/// A linear map.
pub(super) type Map<'a> = dyn Fn(&[f64]) -> Vec<f64> + 'a;

struct Cycle<'a> {
    times: &'a Map<'a>,
    precondition: &'a Map<'a>,
    /// The length of residual to stop at.
    goal: f64,
    iterations_left: usize,
}

impl Krylov {
    pub fn solve(self, times: &Map, precondition: &Map, b: &[f64]) -> Result<Vec<f64>, Error> {
        let largest = largest_magnitude(b.iter().copied());
        if !largest.is_finite() {
            return Ok(vec![f64::NAN; b.len()]);
        }
        // Its squares then neither overflow nor underflow.
        let scale = scale_for(largest);
        let b = scaled(b, scale);
        let size = norm(&b);
        let mut cycle =
            Cycle { times, precondition, goal: self.tolerance * size, iterations_left: self.iterations };
        let mut x = vec![0.0; b.len()];
        let mut residual = b.clone();
        let mut left = size;
        while left > cycle.goal {
            let change = match self.method {
                Method::ConjugateGradients => cycle.conjugate_gradients(residual)?,
                Method::Gmres => cycle.gmres(&residual)?,
            };
            add_scaled(&mut x, 1.0, &change);
            residual = subtract(&b, 1.0, &times(&x));
            let before = std::mem::replace(&mut left, norm(&residual));
            if !left.is_finite() {
                return Err(Error::NotFinite { what: OPERATOR_VALUE });
            }
            if left <= cycle.goal || left > 0.5 * before && is_rounding(times, &x, left, size) {
                break;
            }
            if cycle.iterations_left == 0 || left >= before {
                return Err(Error::NoConvergence { iterations: self.iterations - cycle.iterations_left });
            }
        }
        Ok(scaled(&x, scale.recip()))
    }
}

/// Whether a residual of length `left` is as small as that of a direct solver.
fn is_rounding(times: &Map, x: &[f64], left: f64, size: f64) -> bool {
    let shaken: Vec<_> = irregular(x.len(), 0).iter().zip(x).map(|(sign, x)| x.copysign(*sign)).collect();
    left <= WORST_RESIDUAL * size && left <= ROUNDING * (norm(&times(&shaken)) + size)
}

impl Cycle<'_> {
    fn conjugate_gradients(&mut self, mut residual: Vec<f64>) -> Result<Vec<f64>, Error> {
        let mut x = vec![0.0; residual.len()];
        let mut direction = (self.precondition)(&residual);
        let mut energy = dot(&residual, &direction);
        // Past this the recurrence no longer follows the true residual.
        let goal = self.goal.max(f64::EPSILON * norm(&residual));
        while self.iterations_left > 0 {
            self.iterations_left -= 1;
            let image = (self.times)(&direction);
            let curvature = dot(&direction, &image);
            if !curvature.is_finite() {
                return Err(Error::NotFinite { what: OPERATOR_VALUE });
            }
            if curvature <= 0.0 || energy <= 0.0 {
                return Err(Error::Indefinite);
            }
            add_scaled(&mut x, energy / curvature, &direction);
            add_scaled(&mut residual, -energy / curvature, &image);
            if norm(&residual) <= goal {
                break;
            }
            let mut next = (self.precondition)(&residual);
            let next_energy = dot(&residual, &next);
            add_scaled(&mut next, next_energy / energy, &direction);
            direction = next;
            energy = next_energy;
        }
        Ok(x)
    }

    /// Preconditioned from the right, so that it is the true residual which it makes least.
    fn gmres(&mut self, residual: &[f64]) -> Result<Vec<f64>, Error> {
        let n = residual.len();
        let size = norm(residual);
        let goal = self.goal.max(f64::EPSILON * size);
        let mut basis = vec![scaled(residual, size.recip())];
        // The columns of the triangle that rotations leave of Arnoldi's matrix, and the right-hand side for it.
        let mut triangle: Vec<Vec<f64>> = Vec::new();
        let mut rotations: Vec<(f64, f64)> = Vec::new();
        let mut rotated = vec![size];
        for k in 0..BASIS.max(BASIS_FLOATS / n).min(n).min(self.iterations_left) {
            self.iterations_left -= 1;
            let mut next = (self.times)(&(self.precondition)(&basis[k]));
            let whole = norm(&next);
            if !whole.is_finite() {
                return Err(Error::NotFinite { what: OPERATOR_VALUE });
            }
            let remove = |earlier: &Vec<f64>| {
                let share = dot(&next, earlier);
                add_scaled(&mut next, -share, earlier);
                share
            };
            let mut column: Vec<_> = basis.iter().map(remove).collect();
            for (i, &(cos, sin)) in rotations.iter().enumerate() {
                let upper = column[i];
                column[i] = cos * upper + sin * column[i + 1];
                column[i + 1] = cos * column[i + 1] - sin * upper;
            }
            let rest = norm(&next);
            let pivot = column[k].hypot(rest);
            if pivot <= ROUNDING * whole {
                break;
            }
            let cos = column[k] / pivot;
            let sin = rest / pivot;
            column[k] = pivot;
            triangle.push(column);
            rotations.push((cos, sin));
            rotated.push(-sin * rotated[k]);
            rotated[k] *= cos;
            if rotated[k + 1].abs() <= goal {
                break;
            }
            basis.push(scaled(&next, rest.recip()));
        }

        let mut x = vec![0.0; n];
        for (k, column) in triangle.iter().enumerate().rev() {
            let share = rotated[k] / column[k];
            add_scaled(&mut rotated[..k], -share, column);
            add_scaled(&mut x, share, &basis[k]);
        }
        Ok((self.precondition)(&x))
    }
}
