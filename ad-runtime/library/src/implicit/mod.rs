//! Solvers that `#[autodiff]` code can call, whose derivatives come from the equations that they solve
//! and not from the steps that they take.
//!
//! Dense matrices are square, and flat by rows.
//!
//! ```
//! use pullback::{autodiff, implicit};
//!
//! /// The angle that solves Kepler's equation.
//! #[autodiff]
//! fn anomaly(mean: f64, eccentricity: f64) -> f64 {
//!     implicit::root(|angle| angle - eccentricity * angle.sin() - mean, -4.0, 4.0).unwrap()
//! }
//!
//! let (by_mean, _) = anomaly::grad(0.0, 0.5);
//! assert!((by_mean - 2.0).abs() < 1e-15);
//! ```

#![allow(clippy::needless_range_loop, reason = "the indices are those of the formulas")]

// Note [Chord steps]
//
// Each solver finds the `x` with `F(x, p) = 0` on constants, along with a constant factorisation of
// `J = ∂F/∂x`. It then takes steps `x -= J⁻¹ F(x, p)` in differentiated code, with the value of each
// step cancelled, so that only its derivatives remain. After `k` such steps the derivatives of `x` up
// to order `k` are those of the solution. With `F = x² - p`, the first step gives `x` the slope
// `1 / 2x`, and the second corrects its curvature.

mod bracket;
mod chord;
mod definite;
pub(crate) mod error;
mod feedback;
#[cfg(feature = "sparse")]
mod incomplete;
pub(crate) mod inverse;
mod iterative;
mod jacobian;
mod krylov;
mod linear;
pub(crate) mod lu;
mod model;
mod newton;
mod preconditioner;
mod scalar;
#[cfg(feature = "sparse")]
pub(crate) mod sparse_jacobian;
mod system;
pub(crate) mod vectors;

pub use definite::{cholesky, cholesky_solve};
pub use error::Error;
pub use iterative::{conjugate_gradients, gmres};
#[cfg(feature = "argmin")]
pub(crate) use linear::inverse;
pub use linear::solve;
pub use newton::Limits;
pub use preconditioner::Preconditioner;
pub use scalar::root;
pub use system::{System, fixed_point, system_root};
