//! What [`autodiff`] generates. This module exists only in the documentation.
//!
//! A function gets a companion type of the same name, whose associated functions are its derivatives.
//! [`energy`](enum@energy) and [`polar`](enum@polar) are two such types, as your own documentation would show
//! them.
//!
//! A function that returns one float has gradients, and with `hessian` second derivatives:
//!
//! ```
//! # use pullback::{autodiff, ndarray::array};
//! #[autodiff(hessian)]
//! fn energy(x: &[f64]) -> f64 {
//!     x[0] * x[0] * x[1]
//! }
//!
//! let x = [3.0, 2.0];
//! assert_eq!(energy::grad(&x), [12.0, 9.0]);
//! assert_eq!(energy::value_and_grad(&x), (18.0, vec![12.0, 9.0]));
//!
//! let mut gradient = [0.0; 2];
//! assert_eq!(energy::grad_into(&x, &mut gradient), 18.0);
//! assert_eq!(gradient, [12.0, 9.0]);
//!
//! assert_eq!(energy::hessian(&x), array![[4.0, 6.0], [6.0, 0.0]]);
//! assert_eq!(energy::hvp(&x, &[1.0, 0.0]), [4.0, 6.0]);
//! assert_eq!(energy::grad_and_hvp(&x, &[1.0, 0.0]), (vec![12.0, 9.0], vec![4.0, 6.0]));
//! ```
//!
//! Any function has its Jacobian, and products with it from either side:
//!
//! ```
//! # use pullback::{autodiff, ndarray::array};
//! #[autodiff]
//! fn polar(radius: f64, angle: f64) -> Vec<f64> {
//!     vec![radius * angle.cos(), radius * angle.sin()]
//! }
//!
//! assert_eq!(polar::jacobian(2.0, 0.0), array![[1.0, 0.0], [0.0, 2.0]]);
//!
//! // Forward mode takes a tangent for each parameter, and reverse mode a seed for the result.
//! assert_eq!(polar::jvp(2.0, 0.0, 1.0, 1.0), (vec![2.0, 0.0], vec![1.0, 2.0]));
//! assert_eq!(polar::vjp(2.0, 0.0, vec![1.0, 1.0]), (vec![2.0, 0.0], (1.0, 2.0)));
//!
//! // Several of either share one run.
//! assert_eq!(polar::jvp_batch(2.0, 0.0, [1.0, 0.0], [0.0, 1.0]).1, [[1.0, 0.0], [0.0, 2.0]]);
//! assert_eq!(polar::vjp_batch(2.0, 0.0, [vec![1.0, 0.0], vec![0.0, 1.0]]).1, [(1.0, 0.0), (0.0, 2.0)]);
//! let (_, back) = polar::pullback(2.0, 0.0);
//! assert_eq!(back(vec![0.0, 1.0]), (0.0, 2.0));
//!
//! let pattern = polar::jacobian_pattern(2.0, 1.0);
//! assert_eq!(polar::sparse_jacobian(2.0, 0.0, &pattern)[[1, 1]], 2.0);
//!
//! let mut point = Vec::new();
//! polar::eval_into(2.0, 0.0, &mut point);
//! assert_eq!(point, [2.0, 0.0]);
//! ```

use crate::autodiff;

/// A function with one float for a result.
#[autodiff(hessian, crate = crate)]
pub fn energy(x: &[f64]) -> f64 {
    x[0] * x[0] * x[1]
}

/// A function with several.
#[autodiff(crate = crate)]
pub fn polar(radius: f64, angle: f64) -> Vec<f64> {
    vec![radius * angle.cos(), radius * angle.sin()]
}
