//! Dense linear algebra on square matrices that are flat by rows.

use std::cell::{OnceCell, RefCell};
use std::fmt;

/// How far a sum of probabilities may be from 1, a covariance from symmetry, and so on.
pub const TOLERANCE: f64 = 1e-8;

/// Over the shorter of the two. Its partial sums let it run in lanes.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let len = a.len().min(b.len());
    let mut sums = [0.0; 4];
    let mut at = 0;
    while at + 4 <= len {
        let (a, b) = (&a[at..at + 4], &b[at..at + 4]);
        sums = [sums[0] + a[0] * b[0], sums[1] + a[1] * b[1], sums[2] + a[2] * b[2], sums[3] + a[3] * b[3]];
        at += 4;
    }
    while at < len {
        sums[0] += a[at] * b[at];
        at += 1;
    }
    (sums[0] + sums[2]) + (sums[1] + sums[3])
}

/// `y += factor · x`, over the shorter of the two.
#[inline]
pub fn add_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
    let len = y.len().min(x.len());
    let mut at = 0;
    while at < len {
        y[at] += factor * x[at];
        at += 1;
    }
}

pub fn is_symmetric(a: &[f64], side: usize) -> bool {
    let is_mirrored = |i: usize, j: usize| {
        let gap = (a[i * side + j] - a[j * side + i]).abs();
        gap == 0.0 || gap <= TOLERANCE * a[i * side + i].sqrt() * a[j * side + j].sqrt()
    };
    a.len() == side * side && (0..side).all(|i| (0..i).all(|j| is_mirrored(i, j)))
}

/// Whether it is a finite lower triangle with a positive diagonal.
pub fn is_factor(lower: &[f64], side: usize) -> bool {
    let is_row = |(i, row): (usize, &[f64])| {
        row[i] > 0.0
            && row[..=i].iter().all(|entry| entry.is_finite())
            && row[i + 1..].iter().all(|&entry| entry == 0.0)
    };
    lower.len() == side * side && lower.chunks(side.max(1)).enumerate().all(is_row)
}

/// Replaces `a` by the lower factor of its symmetric part, or gives the row whose pivot is not positive.
pub fn cholesky(a: &mut [f64], side: usize) -> Result<(), usize> {
    for i in 0..side {
        for j in 0..=i {
            let rest = 0.5 * (a[i * side + j] + a[j * side + i]) - dot(&a[i * side..][..j], &a[j * side..]);
            if i == j && !(rest > 0.0 && rest.is_finite()) {
                return Err(i);
            }
            a[j * side + i] = 0.0;
            a[i * side + j] = if i == j { rest.sqrt() } else { rest / a[j * side + j] };
        }
    }
    Ok(())
}

/// Replaces `x` by `lower⁻¹ x`.
pub fn solve_lower(lower: &[f64], x: &mut [f64]) {
    let side = x.len();
    for i in 0..side {
        x[i] = (x[i] - dot(&x[..i], &lower[i * side..])) / lower[i * side + i];
    }
}

/// Replaces `x` by `lower⁻ᵀ x`.
pub fn solve_upper(lower: &[f64], x: &mut [f64]) {
    let side = x.len();
    for i in (0..side).rev() {
        x[i] /= lower[i * side + i];
        let solved = x[i];
        add_scaled(&mut x[..i], -solved, &lower[i * side..]);
    }
}

/// The logarithm of the determinant of a triangle.
pub fn log_determinant(lower: &[f64], side: usize) -> f64 {
    (0..side).map(|i| lower[i * side + i].ln()).sum()
}

/// `(lower · lowerᵀ)⁻¹`.
pub fn inverse(lower: &[f64], side: usize) -> Vec<f64> {
    // Row `i` is column `i` of `lower⁻¹`, which is zero before `i`.
    let mut columns = pullback_runtime::buffers::repeated(0.0, side * side);
    for (i, column) in columns.chunks_mut(side.max(1)).enumerate() {
        for k in i..side {
            column[k] =
                (f64::from(k == i) - dot(&column[i..k], &lower[k * side + i..])) / lower[k * side + k];
        }
    }
    let mut inverse = pullback_runtime::buffers::repeated(0.0, side * side);
    for i in 0..side {
        for j in 0..=i {
            let entry = dot(&columns[i * side + i..(i + 1) * side], &columns[j * side + i..]);
            inverse[i * side + j] = entry;
            inverse[j * side + i] = entry;
        }
    }
    pullback_runtime::buffers::recycle(columns);
    inverse
}

/// `a · bᵀ`.
pub fn times_transpose(a: &[f64], b: &[f64], side: usize) -> Vec<f64> {
    (0..side * side).map(|at| dot(&a[at / side * side..][..side], &b[at % side * side..])).collect()
}

/// Shows a flat matrix as its rows.
pub struct Rows<'a>(pub &'a [f64]);

impl fmt::Debug for Rows<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.len().isqrt() {
            side if side == 0 || side * side != self.0.len() => f.write_str("empty or not square"),
            side @ 9.. => write!(f, "a matrix of {side} by {side}"),
            side => f.debug_list().entries(self.0.chunks(side)).finish(),
        }
    }
}

/// A covariance, and what follows from it.
#[derive(Default)]
pub struct Factor {
    covariance: Vec<f64>,
    is_valid: bool,
    pub lower: Vec<f64>,
    /// That of `lower`.
    pub log_determinant: f64,
    inverse: OnceCell<Vec<f64>>,
}

impl Factor {
    /// The inverse of the covariance.
    pub fn inverse(&self) -> &[f64] {
        self.inverse.get_or_init(|| inverse(&self.lower, self.lower.len().isqrt()))
    }

    fn renew(&mut self, covariance: &[f64], side: usize) {
        covariance.clone_into(&mut self.covariance);
        covariance.clone_into(&mut self.lower);
        self.is_valid = is_symmetric(covariance, side) && cholesky(&mut self.lower, side).is_ok();
        self.log_determinant = log_determinant(&self.lower, side);
        self.inverse.take().into_iter().for_each(pullback_runtime::buffers::recycle);
    }
}

/// What `read` makes of the factor of `covariance`, if that is symmetric, positive definite and has `side` rows.
///
/// Each thread remembers its latest few. Comparing costs no more than the solve that follows, so observations that
/// share a covariance factor it once, for the checks and both sweeps, however the model is written.
pub fn with_factor<T>(covariance: &[f64], side: usize, read: impl FnOnce(&Factor) -> T) -> Option<T> {
    let factor = recalled(covariance, side)?;
    let outcome = factor.is_valid.then(|| read(&factor));
    LATEST.with_borrow_mut(|latest| latest.push(factor));
    outcome
}

thread_local! {
    /// From the oldest to the latest.
    static LATEST: RefCell<Vec<Factor>> = const { RefCell::new(Vec::new()) };
}

fn recalled(covariance: &[f64], side: usize) -> Option<Factor> {
    if covariance.len() != side * side {
        return None;
    }
    let most = if side <= 100 { 8 } else { 2 };
    Some(LATEST.with_borrow_mut(|latest| {
        if let Some(at) = latest.iter().rposition(|factor| factor.covariance == covariance) {
            return latest.remove(at);
        }
        let mut factor = if latest.len() >= most { latest.remove(0) } else { Factor::default() };
        factor.renew(covariance, side);
        factor
    }))
}
