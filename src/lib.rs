//! Automatic differentiation by procedural macro, on stable Rust.
//!
//! Put [`autodiff`] on a function. Most of the helpers that it calls need nothing.
//!
//! ```
//! use pullback::autodiff;
//!
//! #[autodiff]
//! fn energy(x: &[f64], stiffness: f64) -> f64 {
//!     0.5 * stiffness * x.iter().map(|x| x * x).sum::<f64>()
//! }
//!
//! let (value, (x_grad, stiffness_grad)) = energy::value_and_grad(&[1.0, 2.0], 4.0);
//! assert_eq!((value, x_grad, stiffness_grad), (10.0, vec![4.0, 8.0], 2.5));
//! ```
//!
//! The function itself is untouched, and what cannot be differentiated is a compile error. Derive
//! [`Differentiable`](macro@Differentiable) for your own types, and test derivatives with
//! [`assert_gradient!`]. [`companions`] shows what the attribute generates.
//!
//! The manual is in the package's folder `docs`, and starts with `tutorial.md`. Its `supported-rust.md` lists
//! what can be differentiated, and the few blind spots.
//!
//! | feature | adds |
//! | --- | --- |
//! | `implicit` (default) | solvers that are differentiated through their equations |
//! | `prob` (default) | [`probabilistic`] models, their distributions and `rand` |
//! | `sparse` (default) | sparse tensors, [`sparse_kernel`] and sparse Jacobians and Hessians |
//! | `sparse-algebra` | operators on sparse matrices, and derivatives of conversions |
//! | `faer` | direct solvers for sparse matrices |
//! | `ode`, `diffsol` | a solver of differential equations, and one for stiff ones |
//! | `glam`, `nalgebra`, `num-complex` | derivatives of those crates' types; ndarray's need no feature |
//! | `rayon` | derivatives of parallel iterators, and parallel sparse kernels |
//! | `anyhow` | anyhow's errors in differentiated results |
//! | `rand_distr` | rand_distr's distributions as differentiated values, in fields and arguments |
//! | `argmin` | `f::problem`, a problem for argmin's solvers |
//! | `mpi` | differentiable all-reduce and broadcast |
//! | `nuts` | the NUTS sampler, approximations, predictions and LOO for [`probabilistic`] models |
//! | `prob-hessian` | exact Hessians for [`probabilistic`] models with the option `hessian` |
//! | `serde` | stored traces |
//! | `sprs` | conversions between sparse matrices |

#[cfg(any(doc, doctest))]
pub mod companions;
pub mod errors;
#[cfg(doctest)]
mod manual;

pub use ndarray;
#[cfg(feature = "implicit")]
pub use pullback_library::implicit;
#[cfg(feature = "ode")]
pub use pullback_library::ode;
#[cfg(feature = "argmin")]
pub use pullback_library::problem::{Problem, ProblemMatrix};
#[cfg(feature = "mpi")]
pub use pullback_library::ranks::{Ranks, mpi};
#[cfg(feature = "sparse")]
pub use pullback_library::sparse;
#[cfg(not(feature = "prob"))]
pub use pullback_macros::absent_probabilistic as probabilistic;
#[cfg(not(feature = "sparse"))]
pub use pullback_macros::absent_sparse_kernel as sparse_kernel;
#[cfg(feature = "prob")]
pub use pullback_macros::probabilistic;
#[cfg(feature = "sparse")]
pub use pullback_macros::sparse_kernel;
pub use pullback_macros::{Differentiable, assert_gradient, autodiff};
#[cfg(feature = "prob")]
pub use pullback_prob::public as prob;
pub use pullback_runtime::protocol::stop_gradient;
pub use pullback_runtime::tangent::{Differentiable, Flatten, ObjectTangent, Tangent};
pub use pullback_special::functions as special;
#[cfg(feature = "prob")]
pub use rand;

/// The memory that reverse mode keeps between calls.
pub mod tape {
    pub use pullback_runtime::release;
    pub use pullback_runtime::tape::peak_bytes;
}

/// All that generated code names, under one path.
#[doc(hidden)]
pub mod __runtime {
    pub use pullback_library::__runtime::*;
    #[cfg(feature = "prob")]
    pub use pullback_prob::plumbing as prob;
    pub use pullback_special::{functions as special, libm};
}
