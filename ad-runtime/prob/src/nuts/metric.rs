//! An affine map from standard normal coordinates to those of a log density. It is a sampler's metric, and a normal
//! approximation.

use crate::linear::{add_scaled, dot};

/// `q = centre + scales · stretch(z)`, where the stretch differs from the identity along a few directions.
#[derive(Clone)]
pub struct Metric {
    pub centre: Vec<f64>,
    pub scales: Vec<f64>,
    /// Orthonormal directions, each with the factor by which it is stretched.
    pub axes: Vec<(Vec<f64>, f64)>,
}

impl Metric {
    fn stretch(&self, z: &mut [f64], power: impl Fn(f64) -> f64) {
        for (direction, factor) in &self.axes {
            add_scaled(z, (power(*factor) - 1.0) * dot(direction, z), direction);
        }
    }

    /// The point that `z` stands for.
    pub fn place(&self, z: &[f64], q: &mut [f64]) {
        q.copy_from_slice(z);
        self.stretch(q, |factor| factor);
        let (centre, scales) = (&self.centre[..q.len()], &self.scales[..q.len()]);
        for at in 0..q.len() {
            q[at] = centre[at] + scales[at] * q[at];
        }
    }

    /// The inverse of [`place`](Self::place).
    pub fn whiten(&self, q: &[f64], z: &mut [f64]) {
        for (at, z) in z.iter_mut().enumerate() {
            *z = (q[at] - self.centre[at]) / self.scales[at];
        }
        self.stretch(z, f64::recip);
    }

    /// The gradient by `z`, given that by `q`.
    pub fn pull_back(&self, q_adj: &[f64], z_adj: &mut [f64]) {
        let (q_adj, scales) = (&q_adj[..z_adj.len()], &self.scales[..z_adj.len()]);
        for at in 0..z_adj.len() {
            z_adj[at] = scales[at] * q_adj[at];
        }
        self.stretch(z_adj, |factor| factor);
    }

    /// The diagonal of the covariance.
    pub fn variances(&self) -> Vec<f64> {
        let variance = |(at, scale): (usize, &f64)| {
            let extra =
                self.axes.iter().map(|(direction, factor)| (factor * factor - 1.0) * direction[at].powi(2));
            scale * scale * (1.0 + extra.sum::<f64>()).max(f64::EPSILON)
        };
        self.scales.iter().enumerate().map(variance).collect()
    }

    /// That of the map.
    pub fn log_determinant(&self) -> f64 {
        self.scales.iter().chain(self.axes.iter().map(|(_, factor)| factor)).map(|factor| factor.ln()).sum()
    }
}
