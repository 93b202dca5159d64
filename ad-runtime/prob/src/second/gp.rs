//! Second order for Gaussian processes.
#![allow(
    clippy::ptr_arg,
    clippy::too_many_arguments,
    reason = "a rule's signature follows from its function's"
)]

use super::{applied, combined, matrix, product, symmetric_part, transposed};
use crate::gp::{CovarianceKernel, kernel_matrix, kernel_matrix_vjp, times_factor, times_factor_vjp};
use crate::linear::{solve_lower, solve_upper, with_factor};

/// The second derivative of a correlation.
fn bend(kernel: CovarianceKernel, r: f64) -> f64 {
    let [value, _] = kernel.at(r);
    let [three, five] = [3.0_f64, 5.0].map(|order| order.sqrt() * r);
    match kernel {
        _ if value == 0.0 => 0.0,
        CovarianceKernel::SquaredExponential => (r * r - 1.0) * value,
        CovarianceKernel::Exponential => value,
        CovarianceKernel::Matern32 => 3.0 * (three - 1.0) * (-three).exp(),
        CovarianceKernel::Matern52 => 5.0 / 3.0 * (five * five - five - 1.0) * (-five).exp(),
    }
}

/// One entry's tangent by the distance, the amplitude and the length, and the tangents of its slopes by them.
fn entry_tangents(
    kernel: CovarianceKernel,
    [d, amplitude, length]: [f64; 3],
    tangents: [f64; 3],
) -> (f64, [f64; 3]) {
    let [d_tan, amplitude_tan, length_tan] = tangents;
    let r = d.abs() / length;
    let r_tan = (d.signum() * d_tan - r * length_tan) / length;
    let [value, slope] = kernel.at(r);
    let slope = if d == 0.0 { 0.0 } else { slope };
    let variance = amplitude * amplitude;
    let variance_tan = 2.0 * amplitude * amplitude_tan;
    let steepness = variance * slope / length;
    let steepness_tan =
        (variance_tan * slope + variance * bend(kernel, r) * r_tan - steepness * length_tan) / length;
    let by_amplitude = 2.0 * (amplitude_tan * value + amplitude * slope * r_tan);
    let by_length = -steepness_tan * r - steepness * r_tan;
    (variance_tan * value + variance * slope * r_tan, [d.signum() * steepness_tan, by_amplitude, by_length])
}

pub fn kernel_matrix_jvp(
    kernel: CovarianceKernel,
    distances: &[Vec<f64>],
    amplitude: f64,
    length: f64,
    distances_tan: &[Vec<f64>],
    amplitude_tan: f64,
    length_tan: f64,
) -> (Vec<Vec<f64>>, Vec<Vec<f64>>) {
    let mut tangent = distances_tan.to_vec();
    for (entry, &d) in tangent.iter_mut().flatten().zip(distances.iter().flatten()) {
        (*entry, _) = entry_tangents(kernel, [d, amplitude, length], [*entry, amplitude_tan, length_tan]);
    }
    (kernel_matrix(kernel, distances, amplitude, length), tangent)
}

type KernelGradients = (Vec<Vec<f64>>, f64, f64);

pub fn kernel_matrix_vjp_jvp(
    kernel: CovarianceKernel,
    distances: &[Vec<f64>],
    amplitude: f64,
    length: f64,
    value: &Vec<Vec<f64>>,
    seed: Vec<Vec<f64>>,
    distances_tan: &[Vec<f64>],
    amplitude_tan: f64,
    length_tan: f64,
    _: &Vec<Vec<f64>>,
    seed_tan: Vec<Vec<f64>>,
) -> (KernelGradients, KernelGradients) {
    let gradients = |seed| kernel_matrix_vjp(kernel, distances, amplitude, length, value, seed);
    let (mut by_distances, mut by_amplitude, mut by_length) = gradients(seed_tan);
    let inputs = distances.iter().flatten().zip(distances_tan.iter().flatten());
    for ((by_distance, seed), (&d, &d_tan)) in
        by_distances.iter_mut().flatten().zip(seed.iter().flatten()).zip(inputs)
    {
        let (_, changes) = entry_tangents(kernel, [d, amplitude, length], [d_tan, amplitude_tan, length_tan]);
        *by_distance += seed * changes[0];
        by_amplitude += seed * changes[1];
        by_length += seed * changes[2];
    }
    (gradients(seed), (by_distances, by_amplitude, by_length))
}

/// `solve` on each row of a symmetric matrix, and then on each column.
fn solved_both_ways(solve: fn(&[f64], &mut [f64]), lower: &[f64], mut a: Vec<f64>) -> Vec<f64> {
    let side = a.len().isqrt().max(1);
    for _ in 0..2 {
        a.chunks_mut(side).for_each(|row| solve(lower, row));
        a = transposed(&a);
    }
    a
}

/// The factor `L` of `cov`, and the lower triangle that `L` is multiplied by to give its tangent.
fn factor_and_turn(cov: &[f64], cov_tan: &[f64], side: usize) -> Option<(Vec<f64>, Vec<f64>)> {
    let lower = with_factor(cov, side, |factor| factor.lower.clone())?;
    let whitened = solved_both_ways(solve_lower, &lower, symmetric_part(cov_tan));
    let share = |i: usize, j: usize| if i == j { 0.5 } else { f64::from(j < i) };
    Some((lower, matrix(side, |i, j| share(i, j) * whitened[i * side + j])))
}

pub fn times_factor_jvp(
    cov: &[f64],
    z: &[f64],
    cov_tan: &[f64],
    z_tan: &[f64],
) -> (Option<Vec<f64>>, Option<Vec<f64>>) {
    let tangent = factor_and_turn(cov, cov_tan, z.len())
        .map(|(lower, turn)| applied(&lower, &combined(&[(1.0, &applied(&turn, z)), (1.0, z_tan)])));
    (times_factor(cov, z), tangent)
}

type FactorGradients = (Vec<f64>, Vec<f64>);

pub fn times_factor_vjp_jvp(
    cov: &[f64],
    z: &[f64],
    value: &Option<Vec<f64>>,
    seed: Option<Vec<f64>>,
    cov_tan: &[f64],
    z_tan: &[f64],
    _: &Option<Vec<f64>>,
    seed_tan: Option<Vec<f64>>,
) -> (FactorGradients, FactorGradients) {
    let side = z.len();
    let (cov_adj, z_adj) = times_factor_vjp(cov, z, value, seed);
    let (by_cov, by_z) = times_factor_vjp(cov, z, value, seed_tan);
    let Some((lower, turn)) = factor_and_turn(cov, cov_tan, side) else {
        return ((cov_adj, z_adj), (by_cov, by_z));
    };
    let z_change = applied(&transposed(&turn), &z_adj);
    let half = |left: &[f64], right: &[f64]| matrix(side, |i, j| 0.5 * left[i.max(j)] * right[i.min(j)]);
    let inside = combined(&[
        (1.0, &half(&z_change, z)),
        (1.0, &half(&z_adj, z_tan)),
        (-2.0, &symmetric_part(&product(&half(&z_adj, z), &turn))),
    ]);
    let by_cov = combined(&[(1.0, &by_cov), (1.0, &solved_both_ways(solve_upper, &lower, inside))]);
    ((cov_adj, z_adj), (by_cov, combined(&[(1.0, &by_z), (1.0, &z_change)])))
}
