//! Eigenvectors of small symmetric matrices, and orthonormal bases.

use crate::linear::{add_scaled, dot};

/// The eigenvalues of the flat matrix `a`, and its eigenvectors as rows, by Jacobi's rotations. Those keep the
/// digits of small eigenvalues beside large ones.
pub fn eigen(mut a: Vec<f64>, side: usize) -> (Vec<f64>, Vec<f64>) {
    const SWEEPS: usize = 40;
    let mut vectors: Vec<_> = (0..side * side).map(|at| f64::from(at / side == at % side)).collect();
    for _ in 0..SWEEPS {
        let mut is_diagonal = true;
        for (p, q) in (0..side).flat_map(|q| (0..q).map(move |p| (p, q))) {
            let [first, second, off] = [a[p * side + p], a[q * side + q], a[p * side + q]];
            if off.is_nan() || off.abs() <= 1e-13 * first.abs().sqrt() * second.abs().sqrt() {
                continue;
            }
            is_diagonal = false;
            let ratio = (second - first) / (2.0 * off);
            let tan = ratio.signum() / (ratio.abs() + ratio.hypot(1.0));
            let cos = (1.0 + tan * tan).sqrt().recip();
            rotate(&mut a, side, (p, q), (cos, tan * cos));
            rotate(&mut vectors, side, (p, q), (cos, tan * cos));
            a[p * side + p] = first - tan * off;
            a[q * side + q] = second + tan * off;
            a[p * side + q] = 0.0;
            a[q * side + p] = 0.0;
            for k in 0..side {
                a[k * side + p] = a[p * side + k];
                a[k * side + q] = a[q * side + k];
            }
        }
        if is_diagonal {
            break;
        }
    }
    ((0..side).map(|i| a[i * side + i]).collect(), vectors)
}

/// Turns the rows `p` and `q`, of which `p` is the first.
fn rotate(rows: &mut [f64], side: usize, (p, q): (usize, usize), (cos, sin): (f64, f64)) {
    let (before, from) = rows.split_at_mut(q * side);
    let (upper, lower) = (&mut before[p * side..][..side], &mut from[..side]);
    for k in 0..side {
        (upper[k], lower[k]) = (cos * upper[k] - sin * lower[k], sin * upper[k] + cos * lower[k]);
    }
}

/// An orthonormal basis of what `vectors` span, with at most `most` of them.
pub fn orthonormal(vectors: impl Iterator<Item = Vec<f64>>, most: usize) -> Vec<Vec<f64>> {
    let mut basis: Vec<Vec<f64>> = Vec::new();
    for mut vector in vectors {
        if basis.len() == most {
            break;
        }
        let whole = dot(&vector, &vector).sqrt();
        // The second pass takes out the rounding of the first.
        for earlier in basis.iter().chain(&basis) {
            let share = dot(earlier, &vector);
            add_scaled(&mut vector, -share, earlier);
        }
        let length = dot(&vector, &vector).sqrt();
        if length > 1e-9 * whole && length.is_finite() {
            basis.push(vector.iter().map(|x| x / length).collect());
        }
    }
    basis
}

/// The sum of `vectors` with these weights.
pub fn combination(weights: &[f64], vectors: &[Vec<f64>]) -> Vec<f64> {
    let mut sum = vec![0.0; vectors.first().map_or(0, Vec::len)];
    weights.iter().zip(vectors).for_each(|(&weight, vector)| add_scaled(&mut sum, weight, vector));
    sum
}
