//! The symmetric matrix that the argument of `cholesky` stands for.

#![allow(clippy::needless_range_loop, reason = "a loop by index is the cheapest to differentiate")]

use crate::implicit::Error;
use crate::implicit::error::check_square;
use crate::sparse::Csr;
use crate::sparse::convert::NOWHERE;
use crate::sparse::pattern::narrow;
use pullback_macros::autodiff;
use pullback_runtime::protocol::stop_gradient;

/// It is far above rounding, so that the difference quotients of single entries can be taken.
const MOST_ASYMMETRY: f64 = 1e-2;

#[autodiff(crate = crate, __only(), hessian)]
pub(super) fn symmetric(a: &Csr<f64>) -> Result<Csr<f64>, Error> {
    let (zeros, origins): (Csr<f64>, Vec<[u32; 2]>) = pairs(stop_gradient(a))?;
    let mut mean: Csr<f64> = zeros;
    for at in 0..origins.len() {
        let [own, mirror] = origins[at];
        let own: f64 = if own == NOWHERE { 0.0 } else { a.values[own as usize] };
        let mirror: f64 = if mirror == NOWHERE { 0.0 } else { a.values[mirror as usize] };
        mean.values[at] = 0.5 * own + 0.5 * mirror;
    }
    Ok(mean)
}

/// Zeros in the symmetric pattern, and for each the positions in `a` of the two numbers whose mean it is to be.
fn pairs(a: &Csr<f64>) -> Result<(Csr<f64>, Vec<[u32; 2]>), Error> {
    check_square(a)?;
    let has_side = |is_lower: bool| a.entries().any(|([i, j], _)| i != j && (j < i) == is_lower);
    let is_triangle = !(has_side(true) && has_side(false));
    // Each entry holds its position, counted from 1.
    let own = a.with_values((1..=narrow(a.nnz())).map(f64::from).collect());
    let mirror = own.transpose();
    let zeros = (&own + &mirror).map(|_| 0.0);
    let [own, mirror] = [own, mirror].map(|numbers| &zeros + numbers);

    let roots: Vec<_> = a.diagonal().iter().map(|entry| entry.abs().sqrt()).collect();
    let value = |position: u32| if position == NOWHERE { 0.0 } else { a.values[position as usize] };
    let pair = |(([i, j], own), &mirror): (([usize; 2], f64), &f64)| {
        let [own, mirror] = [own, mirror].map(|number| (number as u32).checked_sub(1).unwrap_or(NOWHERE));
        if is_triangle {
            Ok([own.min(mirror); 2])
        } else if (value(own) - value(mirror)).abs() <= MOST_ASYMMETRY * roots[i] * roots[j] {
            Ok([own, mirror])
        } else {
            Err(Error::NotSymmetric)
        }
    };
    let origins = own.entries().zip(mirror.values()).map(pair).collect::<Result<_, _>>()?;
    Ok((zeros, origins))
}
