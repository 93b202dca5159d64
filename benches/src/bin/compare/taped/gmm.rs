use std::ops::Range;

use echidna::{Reverse64, Scalar};
use num_traits::Float;
use pullback_benches::problems::gmm::{Gmm, log_normaliser};

use super::{Taped, ValueAndGrad, sum_in_blocks, zero};

const POINTS_PER_TAPE: usize = 4;

impl Taped for Gmm {
    fn value_and_grad(&self) -> ValueAndGrad<'_> {
        let (_, _, n) = sizes(self);
        sum_in_blocks(parameters(self), n, POINTS_PER_TAPE, |parameters, points| {
            partial_posterior(self, parameters, points)
        })
    }
}

fn sizes(gmm: &Gmm) -> (usize, usize, usize) {
    let k = gmm.alpha.len();
    let d = gmm.mu.len() / k;
    (d, k, gmm.x.len() / d)
}

fn parameters(gmm: &Gmm) -> Vec<f64> {
    [&gmm.alpha[..], &gmm.mu, &gmm.q, &gmm.l].concat()
}

fn squared_norm(v: &[Reverse64]) -> Reverse64 {
    v.iter().fold(zero(), |sum, &v| sum + v * v)
}

/// The shift cancels out of the derivative, so it is found without the tape.
fn log_sum_exp(x: &[Reverse64]) -> Reverse64 {
    let top = x.iter().map(Scalar::value).fold(f64::NEG_INFINITY, f64::max);
    x.iter().fold(zero(), |sum, &x| sum + (x - top).exp()).ln() + top
}

/// The terms of the log posterior for `points`. The first block also takes those of no point.
fn partial_posterior(gmm: &Gmm, parameters: &[Reverse64], points: Range<usize>) -> Reverse64 {
    let (d, k, n) = sizes(gmm);
    let below = d * (d - 1) / 2;
    let (alpha, rest) = parameters.split_at(k);
    let (mu, rest) = rest.split_at(k * d);
    let (q, l) = rest.split_at(k * d);

    let diagonal: Vec<_> = q.iter().map(|q| q.exp()).collect();
    let log_det: Vec<_> = q.chunks(d).map(|q| q.iter().fold(zero(), |sum, &q| sum + q)).collect();

    let mut total = zero();
    if points.start == 0 {
        total -= log_sum_exp(alpha) * n as f64;
        total -= (squared_norm(&diagonal) + squared_norm(l)) * (0.5 * gmm.gamma * gmm.gamma);
        total += log_det.iter().fold(zero(), |sum, &s| sum + s) * gmm.m as f64;
        total += Reverse64::constant(log_normaliser(d, k, n, gmm.gamma, gmm.m));
    }

    let mut centred = vec![zero(); d];
    let mut scaled = vec![zero(); d];
    let mut terms = vec![zero(); k];
    for i in points {
        for c in 0..k {
            for j in 0..d {
                centred[j] = gmm.x[i * d + j] - mu[c * d + j];
                scaled[j] = diagonal[c * d + j] * centred[j];
            }
            for column in 0..d {
                let start = c * below + column * (2 * d - column - 1) / 2;
                let factor = centred[column];
                for (scaled, &entry) in scaled[column + 1..].iter_mut().zip(&l[start..]) {
                    *scaled += entry * factor;
                }
            }
            terms[c] = alpha[c] + log_det[c] - squared_norm(&scaled) * 0.5;
        }
        total += log_sum_exp(&terms);
    }
    total
}
