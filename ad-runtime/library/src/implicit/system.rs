//! Roots and fixed points of a function of several unknowns.

use super::error::Error;
use super::inverse::{Inverse, Seek, settled};
use super::newton::{Limits, Problem};
use pullback_macros::autodiff;
use pullback_runtime::protocol::stop_gradient;
use pullback_runtime::tangent::Differentiable;

/// A function from `n` unknowns to `n` values. The type holds the parameters that the solution is
/// differentiated by, and its `impl` carries `#[autodiff]`. One that is linear is an operator for
/// [`conjugate_gradients`](super::conjugate_gradients()) and [`gmres`](super::gmres()).
///
/// ```
/// use pullback::implicit::{self, Limits, System};
/// use pullback::{Differentiable, autodiff};
///
/// #[derive(Differentiable)]
/// struct Rectangle {
///     area: f64,
///     excess: f64,
/// }
///
/// #[autodiff]
/// impl System for Rectangle {
///     fn evaluate(&self, sides: &[f64]) -> Vec<f64> {
///         vec![sides[0] * sides[1] - self.area, sides[0] - sides[1] - self.excess]
///     }
/// }
///
/// #[autodiff]
/// fn long_side(area: f64, excess: f64) -> f64 {
///     implicit::system_root(&Rectangle { area, excess }, &[1.0, 1.0], Limits::default()).unwrap()[0]
/// }
///
/// let (by_area, by_excess) = long_side::grad(6.0, 1.0);
/// assert!((by_area - 0.2).abs() < 1e-15 && (by_excess - 0.6).abs() < 1e-15);
/// ```
#[autodiff(crate = crate, __optional_hessian)]
pub trait System: Differentiable {
    /// The function at `x`. It has to give the same values whenever it is given the same `x`.
    fn evaluate(&self, x: &[f64]) -> Vec<f64>;
}

/// A matrix is the operator that multiplies by it.
#[cfg(feature = "sparse")]
#[autodiff(crate = crate, __only(), hessian)]
impl System for crate::sparse::Csr<f64> {
    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        crate::sparse::spmv(self, x)
    }
}

/// A system whose parameters are constants, so that products with its Jacobian do no work for them.
#[autodiff(crate = crate, __only(jvp, pullback, __products), wrt(x))]
pub(super) fn by_unknowns<S: System>(system: &S, x: &[f64]) -> Vec<f64> {
    system.evaluate(x)
}

/// An `x` at which `system` is zero, by Newton's method from `start`, with a line search.
///
/// # Errors
///
/// [`Error::WrongShape`] unless there are as many values as unknowns, [`Error::NotFinite`],
/// [`Error::NoConvergence`], [`Error::WrongSlope`], and [`Error::Singular`] if the Jacobian is, at the root
/// or on the way.
#[autodiff(crate = crate, __only(), hessian, wrt(system, start))]
pub fn system_root<S: System>(system: &S, start: &[f64], limits: Limits) -> Result<Vec<f64>, Error> {
    solution(system, stop_gradient(start), limits, Seek::Root)
}

/// The `x` that `system` maps to itself, by applying it to `start` again and again. Newton's method
/// then removes the error that remains.
///
/// # Errors
///
/// Those of [`system_root()`]. It is [`Error::Singular`] if the Jacobian has the eigenvalue 1 there.
#[autodiff(crate = crate, __only(), hessian, wrt(system, start))]
pub fn fixed_point<S: System>(system: &S, start: &[f64], limits: Limits) -> Result<Vec<f64>, Error> {
    solution(system, stop_gradient(start), limits, Seek::FixedPoint)
}

#[autodiff(crate = crate, __only(), hessian, wrt(system))]
fn solution<S: System>(system: &S, start: &[f64], limits: Limits, seek: Seek) -> Result<Vec<f64>, Error> {
    let (inverse, x) = solve(stop_gradient(system), start, limits, seek)?;
    let no_target: Vec<f64> = Vec::new();
    Ok(settled(system, &no_target, seek, &x, &inverse))
}

fn solve<'a, S: System>(
    system: &'a S,
    start: &[f64],
    limits: Limits,
    seek: Seek,
) -> Result<(Inverse<'a>, Vec<f64>), Error> {
    Problem::new(system, seek, limits).solve_from(start)
}
