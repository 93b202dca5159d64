//! Molecular dynamics: the energy of a cluster of atoms, whose gradient gives the forces.

use pullback::autodiff;

use crate::random::SplitMix64;
use crate::workload::Program;

/// The Lennard-Jones energy of every pair, in reduced units. An atom is three of `positions`.
#[autodiff(reverse)]
pub fn energy(positions: &[f64]) -> f64 {
    let atoms = positions.len() / 3;
    let mut total = 0.0;
    for i in 0..atoms {
        for j in i + 1..atoms {
            let dx = positions[3 * i] - positions[3 * j];
            let dy = positions[3 * i + 1] - positions[3 * j + 1];
            let dz = positions[3 * i + 2] - positions[3 * j + 2];
            let inverse_square = 1.0 / (dx * dx + dy * dy + dz * dz);
            let attraction = inverse_square * inverse_square * inverse_square;
            total += 4.0 * attraction * (attraction - 1.0);
        }
    }
    total
}

/// The argument of [`energy()`].
pub struct Cluster {
    positions: Vec<f64>,
}

impl Cluster {
    /// A cube with `side` atoms along each edge, each a little out of place.
    pub fn generate(side: usize) -> Self {
        let mut random = SplitMix64::default();
        let sites = (0..side.pow(3)).flat_map(|atom| [atom % side, atom / side % side, atom / side / side]);
        Self { positions: sites.map(|site| 1.1 * site as f64 + 0.1 * random.uniform()).collect() }
    }
}

impl Program for Cluster {
    fn parameters(&self) -> &[f64] {
        &self.positions
    }

    fn value(&self, positions: &[f64]) -> f64 {
        energy(positions)
    }

    fn gradient_into(&self, positions: &[f64], gradient: &mut [f64]) -> f64 {
        energy::grad_into(positions, gradient)
    }
}
