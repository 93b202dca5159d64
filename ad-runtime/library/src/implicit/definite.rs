//! The Cholesky factor, as the root of `L Lᵀ - A`, and a solve with it.

use super::chord::take_step;
use super::error::{Error, check_finite, check_length};
use super::lu::WORST_CONDITION;
use pullback_macros::autodiff;
use pullback_runtime::protocol::stop_gradient;

/// The lower triangular `l` with `l lᵀ = a` and a positive diagonal. It has zeros above the diagonal.
///
/// Only the lower triangle of `a` is read. An entry there stands for its mirror image too, and takes
/// the derivative of both.
///
/// # Errors
///
/// [`Error::WrongShape`] unless the length of `a` is a square, [`Error::NotFinite`] and
/// [`Error::NotPositiveDefinite`].
#[autodiff(crate = crate, __only(), hessian)]
pub fn cholesky(a: &[f64]) -> Result<Vec<f64>, Error> {
    let n: usize = a.len().isqrt();
    let constant: Vec<f64> = factor(stop_gradient(a), n)?;
    // Solves `step constantᵀ + constant stepᵀ = l lᵀ - a`, an entry at a time. As a closure it is inlined,
    // and the tape holds each matrix once.
    let chord_step = |l: &[f64]| {
        let mut step = vec![0.0; n * n];
        for i in 0..n {
            for j in 0..i + 1 {
                let mut rest = -a[i * n + j];
                // The entry being solved for is still zero, so the last term leaves it out.
                for k in 0..j + 1 {
                    let ik = i * n + k;
                    let jk = j * n + k;
                    rest += l[ik] * l[jk] - (step[ik] * constant[jk] + constant[ik] * step[jk]);
                }
                let copies = if i == j { 2.0 } else { 1.0 };
                step[i * n + j] = rest / (copies * constant[j * n + j]);
            }
        }
        step
    };
    // Each step goes into a buffer of its own: were `l` overwritten, every read of it would have to be taped.
    let mut once = constant.to_vec();
    take_step(&mut once, &chord_step(&constant))?;
    let mut twice = once.to_vec();
    take_step(&mut twice, &chord_step(&once))?;
    Ok(twice)
}

/// The `x` with `l lᵀ x = b`, where `l` is a factor such as [`cholesky()`] gives. Only its lower
/// triangle is read.
///
/// # Errors
///
/// [`Error::WrongShape`] unless `l` has `b.len()` rows and columns, [`Error::NotFinite`], and
/// [`Error::Singular`] if there is a zero on the diagonal.
#[autodiff(crate = crate, __only(), hessian)]
pub fn cholesky_solve(l: &[f64], b: &[f64]) -> Result<Vec<f64>, Error> {
    let n = b.len();
    check_factor(stop_gradient(l), n)?;
    check_finite("the right-hand side", stop_gradient(b))?;
    // Substitution costs no more than one chord step would, so it is differentiated as it stands.
    let mut x = b.to_vec();
    for i in 0..n {
        let mut rest = x[i];
        for j in 0..i {
            rest -= l[i * n + j] * x[j];
        }
        x[i] = rest / l[i * n + i];
    }
    for i in (0..n).rev() {
        let solved = x[i] / l[i * n + i];
        x[i] = solved;
        for j in 0..i {
            x[j] -= l[i * n + j] * solved;
        }
    }
    check_finite("the solution", stop_gradient(&x))?;
    Ok(x)
}

fn factor(a: &[f64], n: usize) -> Result<Vec<f64>, Error> {
    check_lower_triangle("the matrix", a, n)?;
    let mut l = vec![0.0; n * n];
    for i in 0..n {
        let (above, row) = l.split_at_mut(i * n);
        for (j, earlier) in above.chunks_exact(n).enumerate() {
            row[j] = (a[i * n + j] - dot(&row[..j], earlier)) / earlier[j];
        }
        let diagonal = a[i * n + i];
        let pivot = diagonal - dot(&row[..i], row);
        // Rounding alone can make this much of a pivot that should be zero.
        let noise = 2.0 * (i + 1) as f64 * f64::EPSILON * diagonal.abs();
        if pivot.is_nan() || pivot <= noise {
            return Err(Error::NotPositiveDefinite { row: i });
        }
        row[i] = pivot.sqrt();
    }
    if n > 0 && inverse_norm(a, &l, n) >= WORST_CONDITION {
        let share = |i: usize| l[i * n + i] / a[i * n + i].sqrt();
        let row = (0..n).min_by(|&i, &j| share(i).total_cmp(&share(j))).unwrap_or_default();
        return Err(Error::NotPositiveDefinite { row });
    }
    Ok(l)
}

/// A lower bound on the norm of the inverse of `a`, once that is scaled to a diagonal of ones, by two steps
/// of inverse iteration. No pivot need be small for it to be large.
fn inverse_norm(a: &[f64], l: &[f64], n: usize) -> f64 {
    let scales: Vec<f64> = a.iter().step_by(n + 1).map(|diagonal| diagonal.sqrt()).collect();
    // Irregular, so that no simple null vector is orthogonal to it.
    let mut x: Vec<f64> = (0..n).map(|i| (1.0 + i as f64).sin()).collect();
    let mut growth = 0.0;
    for _ in 0..2 {
        let length = dot(&x, &x).sqrt();
        for i in 0..n {
            x[i] = (x[i] / length * scales[i] - dot(&l[i * n..][..i], &x)) / l[i * n + i];
        }
        for i in (0..n).rev() {
            let solved = x[i] / l[i * n + i];
            x.iter_mut().zip(&l[i * n..][..i]).for_each(|(x, entry)| *x -= entry * solved);
            x[i] = solved * scales[i];
        }
        growth = dot(&x, &x).sqrt();
    }
    if growth.is_nan() { f64::INFINITY } else { growth }
}

/// Over the shorter of the two.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn check_factor(l: &[f64], n: usize) -> Result<(), Error> {
    check_lower_triangle("the factor", l, n)?;
    if l.iter().step_by(n + 1).any(|&diagonal| diagonal == 0.0) { Err(Error::Singular) } else { Ok(()) }
}

fn check_lower_triangle(what: &'static str, matrix: &[f64], n: usize) -> Result<(), Error> {
    check_length(what, matrix, n.saturating_mul(n))?;
    (0..n).try_for_each(|i| check_finite(what, &matrix[i * n..][..=i]))
}
