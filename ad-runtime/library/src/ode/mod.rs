//! Ordinary differential equations that `#[autodiff]` code can solve. A solution is differentiated by the
//! equation's parameters, the initial state and the times.
//!
//! ```
//! use pullback::ode::{self, Limits, Ode};
//! use pullback::{Differentiable, autodiff};
//!
//! #[derive(Clone, Differentiable)]
//! struct Decay {
//!     speed: f64,
//! }
//!
//! #[autodiff]
//! impl Ode for Decay {
//!     fn rate(&self, _time: f64, state: &[f64]) -> Vec<f64> {
//!         vec![-self.speed * state[0]]
//!     }
//! }
//!
//! #[autodiff]
//! fn left(speed: f64, time: f64) -> f64 {
//!     ode::solve(&Decay { speed }, &[1.0], &[0.0, time], Limits::default()).unwrap()[1][0]
//! }
//!
//! let (by_speed, _) = left::grad(1.0, 2.0);
//! assert!((by_speed + 2.0 * f64::exp(-2.0)).abs() < 1e-7);
//! ```

// Note [Derivatives of a path]
//
// A solver runs on constants and finds a *path*: its steps, each with the points at which a Runge-Kutta formula takes
// the rate. The derivatives are those of these formulas, with the steps held fixed. Each *interval* between two given
// times is stretched to run from 0 to 1, so the times are parameters of the rate like any other.
//
// Steps that suit the state may be far too long for its derivatives, as where it rests at an equilibrium. So one
// tangent, the *probe*, is integrated along with the state, and its error counts too.

mod derivatives;
mod error;
mod explicit;
mod field;
mod jumps;
mod path;
mod step;
#[cfg(feature = "diffsol")]
mod stiff;

pub use error::Error;

use derivatives::states;
use path::{Method, Path};
use pullback_macros::autodiff;
use pullback_runtime::protocol::stop_gradient;
use pullback_runtime::tangent::Differentiable;

/// The right-hand side of an equation. The type owns the parameters that the solution is differentiated by, and
/// its `impl` carries `#[autodiff]`.
#[autodiff(crate = crate, __optional_hessian)]
pub trait Ode: Differentiable + Clone + 'static {
    /// How fast each number of the state changes. It has to give the same values whenever it is given the same
    /// arguments, and may jump only at the times that the solver is given.
    fn rate(&self, time: f64, state: &[f64]) -> Vec<f64>;
}

/// How exact a solution has to be. The default is a relative error of `1e-8`, an absolute one of `1e-10`, and a
/// million steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    relative: f64,
    absolute: f64,
    steps: usize,
}

crate::constant!(Limits, Error);

impl Default for Limits {
    fn default() -> Self {
        Self { relative: 1e-8, absolute: 1e-10, steps: 1_000_000 }
    }
}

impl Limits {
    /// One step may add an error of `absolute + relative * |y|` to each number `y` of the state.
    #[must_use]
    pub fn tolerances(self, relative: f64, absolute: f64) -> Self {
        Self { relative, absolute, ..self }
    }

    /// The solver fails if it has not reached the last time after this many steps.
    #[must_use]
    pub fn steps(self, steps: usize) -> Self {
        Self { steps, ..self }
    }

    fn allowed_error(self, size: f64) -> f64 {
        self.absolute + self.relative * size.abs()
    }
}

/// The state at each of `times`, given the `initial` one at the first, by the method of Dormand and Prince.
///
/// The times may also fall.
///
/// # Errors
///
/// Any [`Error`]. An equation that is stiff takes [too many steps](Error::TooManySteps).
#[autodiff(crate = crate, __only(), hessian, wrt(equation, initial, times))]
pub fn solve<E: Ode>(
    equation: &E,
    initial: &[f64],
    times: &[f64],
    limits: Limits,
) -> Result<Vec<Vec<f64>>, Error> {
    solve_by(Method::Explicit, equation, initial, times, limits)
}

/// The same for a stiff equation, by diffsol's backward differentiation formulas. Its Jacobian is dense.
///
/// # Errors
///
/// Any [`Error`].
#[cfg(feature = "diffsol")]
#[autodiff(crate = crate, __only(), hessian, wrt(equation, initial, times))]
pub fn solve_stiff<E: Ode>(
    equation: &E,
    initial: &[f64],
    times: &[f64],
    limits: Limits,
) -> Result<Vec<Vec<f64>>, Error> {
    solve_by(Method::Stiff, equation, initial, times, limits)
}

#[autodiff(crate = crate, __only(), hessian, wrt(equation, initial, times))]
fn solve_by<E: Ode>(
    method: Method,
    equation: &E,
    initial: &[f64],
    times: &[f64],
    limits: Limits,
) -> Result<Vec<Vec<f64>>, Error> {
    let path: Path =
        Path::find(stop_gradient(equation), stop_gradient(initial), stop_gradient(times), limits, method)?;
    Ok(states(equation, initial, times, &path))
}
