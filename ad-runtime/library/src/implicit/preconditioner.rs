//! Approximate inverses, which make an iterative solver faster and change neither its answer nor its derivatives.

use super::error::Error;
use super::vectors::each_times;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

type Map = Arc<dyn Fn(&[f64]) -> Vec<f64> + Send + Sync>;

/// A linear map that is close to an operator's inverse. It is a constant: make it of `stop_gradient` of what is
/// differentiated.
///
/// The default is the identity. That of [`conjugate_gradients`](super::conjugate_gradients()) has to be symmetric and
/// positive definite.
#[derive(Clone)]
pub struct Preconditioner {
    map: Map,
    transposed: Map,
}

impl Preconditioner {
    /// Your own map, which is taken to be its own transpose.
    pub fn symmetric(map: impl Fn(&[f64]) -> Vec<f64> + Send + Sync + 'static) -> Self {
        let map: Map = Arc::new(map);
        Self { transposed: map.clone(), map }
    }

    /// Your own map, and its transpose for reverse mode.
    pub fn new(
        map: impl Fn(&[f64]) -> Vec<f64> + Send + Sync + 'static,
        transposed: impl Fn(&[f64]) -> Vec<f64> + Send + Sync + 'static,
    ) -> Self {
        Self { map: Arc::new(map), transposed: Arc::new(transposed) }
    }

    /// Divides by the operator's diagonal, where that is not zero. This is Jacobi's preconditioner.
    pub fn diagonal(diagonal: &[f64]) -> Self {
        let factors: Vec<_> =
            diagonal.iter().map(|&entry| if entry == 0.0 { 1.0 } else { entry.recip() }).collect();
        Self::symmetric(
            move |x| if x.len() == factors.len() { each_times(x, &factors) } else { factors.clone() },
        )
    }

    /// Solves with the factors that elimination gives `matrix` if it fills in nothing. They are symmetric if that is.
    ///
    /// # Errors
    ///
    /// [`Error::WrongShape`] unless it is square, and [`Error::Singular`] if a pivot is zero.
    #[cfg(feature = "sparse")]
    pub fn incomplete_lu(matrix: &crate::sparse::Csr<f64>) -> Result<Self, Error> {
        let factors = Arc::new(super::incomplete::Incomplete::of(matrix)?);
        let same = factors.clone();
        Ok(Self::new(move |b| factors.solve(b), move |b| same.solve_transposed(b)))
    }

    /// Checks it on a vector that is not zero.
    pub(super) fn admit(&self, x: &[f64]) -> Result<(), Error> {
        const WHAT: &str = "the preconditioner's value";
        let value = self.apply(x);
        super::error::check_length(WHAT, &value, x.len())?;
        super::error::check_finite(WHAT, &value)
    }

    pub(super) fn apply(&self, x: &[f64]) -> Vec<f64> {
        (self.map)(x)
    }

    pub(super) fn transposed(&self) -> Self {
        Self { map: self.transposed.clone(), transposed: self.map.clone() }
    }
}

impl Default for Preconditioner {
    fn default() -> Self {
        Self::symmetric(<[f64]>::to_vec)
    }
}

impl fmt::Debug for Preconditioner {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Preconditioner").finish_non_exhaustive()
    }
}

crate::constant!(Preconditioner);

// Generated code asks this of a constant to know that it keeps no differentiated value, and it is given none.
impl RefUnwindSafe for Preconditioner {}
impl UnwindSafe for Preconditioner {}
