//! Sparse tensors, their files, the usual kernels on them, and direct solvers.

mod assembly;
mod builder;
mod convert;
#[cfg(feature = "faer")]
pub(crate) mod direct;
mod error;
mod files;
mod gzip;
pub(crate) mod jacobian;
#[doc(hidden)]
pub mod kernel;
#[doc(hidden)]
pub mod layout;
#[cfg(feature = "sparse-algebra")]
mod operators;
mod pattern;
mod ready;
mod tail;
mod tangent;
mod tensor;

pub use assembly::Assembly;
#[cfg(feature = "faer")]
pub use direct::{Cholesky, Lu, cholesky, lu, solve};
pub use error::Error;
pub use files::{read_matrix_market, read_tns, write_matrix_market, write_tns};
pub use jacobian::{HessianPattern, JacobianPattern};
pub use ready::{add, mttkrp, sddmm, spgemm, spmm, spmv, ttv};
pub use tensor::{Element, Tensor};

use layout::{AllCompressed, Blocks, Compressed, Dense, Repeated, Singleton};

/// A matrix in compressed sparse rows.
pub type Csr<T> = Tensor<T, (Dense<0>, Compressed<1>), 2>;
/// A matrix in compressed sparse columns.
pub type Csc<T> = Tensor<T, (Dense<1>, Compressed<0>), 2>;
/// A matrix in compressed sparse rows that stores nothing for an empty row.
pub type Dcsr<T> = Csf<T, 2>;
/// A matrix that stores the row and the column of each entry, sorted by rows.
pub type Coo<T> = Tensor<T, (Repeated<0>, Singleton<1>), 2>;
/// A matrix in compressed sparse rows of dense blocks, each `R` by `C`.
pub type Bsr<T, const R: usize, const C: usize> = Tensor<T, (Dense<0>, Blocks<R, C>), 2>;
/// A sparse vector.
pub type SparseVec<T> = Csf<T, 1>;
/// A tensor in compressed sparse fibers: every level is compressed.
pub type Csf<T, const RANK: usize> = Tensor<T, AllCompressed, RANK>;
