//! The linear algebra that argmin's Newton methods ask of a matrix. Its `Vec` back end has no inverse.

use crate::implicit;
use argmin::core::Error;
use argmin_math::{ArgminDot, ArgminInv, ArgminTranspose};
use ndarray::{Array2, aview1};

/// The Jacobian or the Hessian of a [`Problem`](super::Problem), with the products and the inverse that
/// argmin's solvers need.
///
/// ```
/// use argmin::core::Jacobian;
///
/// #[pullback::autodiff]
/// fn sides(x: f64, y: f64) -> [f64; 2] {
///     [x * y, x - y]
/// }
///
/// let matrix = sides::problem(0.0, 0.0).jacobian(&vec![2.0, 3.0])?;
/// assert_eq!(matrix.0, pullback::ndarray::array![[3.0, 2.0], [1.0, -1.0]]);
/// # Ok::<(), argmin::core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct ProblemMatrix(pub Array2<f64>);

impl ArgminTranspose<Self> for ProblemMatrix {
    fn t(self) -> Self {
        Self(self.0.reversed_axes())
    }
}

impl ArgminDot<Self, Self> for ProblemMatrix {
    fn dot(&self, other: &Self) -> Self {
        Self(self.0.dot(&other.0))
    }
}

impl ArgminDot<Vec<f64>, Vec<f64>> for ProblemMatrix {
    fn dot(&self, other: &Vec<f64>) -> Vec<f64> {
        self.0.dot(&aview1(other)).to_vec()
    }
}

impl ArgminInv<Self> for ProblemMatrix {
    fn inv(&self) -> Result<Self, Error> {
        Ok(Self(implicit::inverse(&self.0)?))
    }
}
