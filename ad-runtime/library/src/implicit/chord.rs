//! The steps that give a constant solution its derivatives. See Note [Chord steps].

use super::error::{Error, check_finite};
use pullback_macros::autodiff;
use pullback_runtime::protocol::stop_gradient;

/// One for each order of derivative.
pub(super) const STEPS: usize = 2;

/// Subtracts the derivatives of `step` from those of `x`, and leaves every bit of its value.
#[autodiff(crate = crate, __only(), hessian)]
pub(super) fn take_step(x: &mut [f64], step: &[f64]) -> Result<(), Error> {
    // Infinity would not cancel.
    check_finite("the residual", stop_gradient(step))?;
    for i in 0..x.len() {
        x[i] -= step[i] - stop_gradient(step[i]);
    }
    Ok(())
}
