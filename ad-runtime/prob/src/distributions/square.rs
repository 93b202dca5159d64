//! The types that may stand for a matrix in a distribution.

use crate::attribute::autodiff;
use pullback_runtime::buffers::repeated;
use pullback_runtime::tangent::Differentiable;

/// A matrix of `f64`: a slice, a `Vec` or an array of rows; ndarray's `Array2` or `ArrayView2`; or, with their
/// feature, nalgebra's `DMatrix` or `SMatrix`.
///
/// In a model, a distribution's `new` takes a reference to any of them. Elsewhere it takes rows.
///
/// ```
/// # use pullback::prob::*;
/// let standard = MultivariateNormal::new(&[0.0], &pullback::ndarray::Array2::eye(1).to_rows());
/// assert_eq!(standard.log_density(&vec![1.0]), Normal::new(0.0, 1.0).log_density(&1.0));
/// ```
#[autodiff(crate = crate, __only(), reverse)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a matrix that a distribution can take",
    note = "give a reference to rows, an `Array2` or a `DMatrix` of `f64`"
)]
pub trait ToRows: Differentiable {
    /// A copy of its rows, or none if it is not square.
    fn to_rows(&self) -> Vec<Vec<f64>> {
        let flat: Vec<f64> = self.__flat();
        rows_of(&flat)
    }

    /// What [`by_rows`] gives.
    #[doc(hidden)]
    fn __flat(&self) -> Vec<f64>;
}

/// The tuple lets a slice, whose shadow has no size, pass for a generic argument.
#[autodiff(crate = crate, __only(), reverse)]
#[inline]
pub fn flat_of<M: ToRows>(matrix: (M,)) -> Vec<f64> {
    ToRows::__flat(&matrix.0)
}

/// The inverse of [`by_rows()`].
#[autodiff(crate = crate, __only(), reverse)]
#[inline]
pub fn rows_of(flat: &[f64]) -> Vec<Vec<f64>> {
    let side: usize = flat.len().isqrt();
    (0..side).map(|i| flat[i * side..(i + 1) * side].to_vec()).collect()
}

/// The entries, row after row, or none if the matrix is not square. A row may stop at the diagonal.
///
/// The storage is the pool's even where the matrix is data, for which a log density calls the plain function.
#[autodiff(crate = crate, __only(), reverse)]
#[inline]
pub fn by_rows(rows: &[Vec<f64>]) -> Vec<f64> {
    let side: usize = side_of(rows);
    let mut flat: Vec<f64> = repeated(0.0, side * side);
    for i in 0..side {
        flat[i * side..i * side + rows[i].len()].copy_from_slice(&rows[i]);
    }
    flat
}

#[inline]
fn side_of(rows: &[Vec<f64>]) -> usize {
    if rows.iter().enumerate().all(|(i, row)| i < row.len() && row.len() <= rows.len()) {
        rows.len()
    } else {
        0
    }
}

macro_rules! matrices {
    ($self:ident; $($(#[$attribute:meta])* [$($generics:tt)*] $ty:ty = $flat:expr;)*) => {$(
        $(#[$attribute])*
        #[autodiff(crate = crate, __only(), reverse)]
        impl<$($generics)*> ToRows for $ty {
            #[inline]
            fn __flat(&$self) -> Vec<f64> {
                $flat
            }
        }
    )*};
}

matrices! { self;
    [M: ToRows] &M = M::__flat(*self);
    [] &[Vec<f64>] = by_rows(self);
    [] Vec<Vec<f64>> = by_rows(self);
    [const N: usize] [Vec<f64>; N] = by_rows(&self[..]);
    [const N: usize] [[f64; N]; N] = {
        let mut flat: Vec<f64> = repeated(0.0, N * N);
        for i in 0..N {
            flat[i * N..(i + 1) * N].copy_from_slice(&self[i]);
        }
        flat
    };
}

macro_rules! indexed {
    ($($(#[$attribute:meta])* [$($generics:tt)*] $ty:ty;)*) => {
        matrices! { self; $(
            $(#[$attribute])* [$($generics)*] $ty = {
                let side: usize = if self.nrows() == self.ncols() { self.nrows() } else { 0 };
                let mut flat: Vec<f64> = repeated(0.0, side * side);
                for i in 0..side {
                    for j in 0..side {
                        flat[i * side + j] = self[(i, j)];
                    }
                }
                flat
            };
        )* }
    };
}

indexed! {
    [] ndarray::Array2<f64>;
    [] ndarray::ArrayView2<'_, f64>;
    #[cfg(feature = "nalgebra")]
    [] nalgebra::DMatrix<f64>;
    #[cfg(feature = "nalgebra")]
    [const N: usize] nalgebra::SMatrix<f64, N, N>;
}
