//! The types that may stand for a matrix in a distribution.

use pullback_macros::autodiff;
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
    /// A copy of its rows.
    fn to_rows(&self) -> Vec<Vec<f64>>;
}

/// The tuple lets a slice, whose shadow has no size, pass for a generic argument.
#[autodiff(crate = crate, __only(), reverse)]
#[inline]
pub fn rows_of<M: ToRows>(matrix: (M,)) -> Vec<Vec<f64>> {
    ToRows::to_rows(&matrix.0)
}

/// The entries, row after row, or none if the matrix is not square. A row may stop at the diagonal.
#[autodiff(crate = crate, __only(), reverse)]
#[inline]
pub fn by_rows(rows: &[Vec<f64>]) -> Vec<f64> {
    let side: usize = side_of(rows);
    let mut flat = vec![0.0; side * side];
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
    ($self:ident; $($(#[$attribute:meta])* [$($generics:tt)*] $ty:ty = $rows:expr;)*) => {$(
        $(#[$attribute])*
        #[autodiff(crate = crate, __only(), reverse)]
        impl<$($generics)*> ToRows for $ty {
            #[inline]
            fn to_rows(&$self) -> Vec<Vec<f64>> {
                $rows
            }
        }
    )*};
}

matrices! { self;
    [M: ToRows] &M = M::to_rows(*self);
    [] &[Vec<f64>] = self.to_vec();
    [] Vec<Vec<f64>> = self.clone();
    [const N: usize] [Vec<f64>; N] = self.to_vec();
    [const N: usize] [[f64; N]; N] = self.iter().map(|row| row.to_vec()).collect();
}

macro_rules! indexed {
    ($($(#[$attribute:meta])* [$($generics:tt)*] $ty:ty;)*) => {
        matrices! { self; $(
            $(#[$attribute])* [$($generics)*] $ty =
                (0..self.nrows()).map(|i| (0..self.ncols()).map(|j| self[(i, j)]).collect()).collect();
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
