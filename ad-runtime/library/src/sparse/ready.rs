//! The usual kernels. Each is its dense loop nest, and panics if the shapes of its operands do not match.
//! All have derivatives. The second ones take long to build, so all but that of `spmv` need a feature.

#![allow(clippy::needless_range_loop, reason = "kernels are written as dense loops")]

use super::{Csf, Csr, Dcsr, Element};
use ndarray::Array2;
use num_traits::Float;
use pullback_macros::{autodiff, sparse_kernel};

/// The product of a sparse matrix and a dense vector.
#[autodiff(crate = crate, hessian)]
#[sparse_kernel]
pub fn spmv<T: Float + Element>(a: &Csr<T>, x: &[T]) -> Vec<T> {
    let mut y = vec![T::zero(); a.shape()[0]];
    for i in 0..a.shape()[0] {
        for j in 0..a.shape()[1] {
            y[i] = y[i] + a[[i, j]] * x[j];
        }
    }
    y
}

/// The product of a sparse matrix and a dense one.
#[cfg_attr(feature = "sparse-algebra", autodiff(crate = crate, hessian))]
#[cfg_attr(not(feature = "sparse-algebra"), autodiff(crate = crate))]
#[sparse_kernel]
pub fn spmm<T: Float + Element>(a: &Csr<T>, b: &Array2<T>) -> Array2<T> {
    let mut c = Array2::zeros((a.shape()[0], b.ncols()));
    for i in 0..a.shape()[0] {
        for j in 0..b.ncols() {
            for k in 0..a.shape()[1] {
                c[[i, j]] = c[[i, j]] + a[[i, k]] * b[[k, j]];
            }
        }
    }
    c
}

/// The product of two sparse matrices.
#[cfg_attr(feature = "sparse-algebra", autodiff(crate = crate, hessian))]
#[cfg_attr(not(feature = "sparse-algebra"), autodiff(crate = crate))]
#[sparse_kernel]
pub fn spgemm<T: Float + Element>(a: &Csr<T>, b: &Csr<T>) -> Csr<T> {
    let mut c = Csr::zeros([a.shape()[0], b.shape()[1]]);
    for i in 0..a.shape()[0] {
        for j in 0..b.shape()[1] {
            for k in 0..a.shape()[1] {
                c[[i, j]] = c[[i, j]] + a[[i, k]] * b[[k, j]];
            }
        }
    }
    c
}

/// The sum of two sparse matrices.
#[cfg_attr(feature = "sparse-algebra", autodiff(crate = crate, hessian))]
#[cfg_attr(not(feature = "sparse-algebra"), autodiff(crate = crate))]
#[sparse_kernel]
pub fn add<T: Float + Element>(a: &Csr<T>, b: &Csr<T>) -> Csr<T> {
    let mut c = Csr::zeros(a.shape());
    for i in 0..a.shape()[0] {
        for j in 0..a.shape()[1] {
            c[[i, j]] = a[[i, j]] + b[[i, j]];
        }
    }
    c
}

#[cfg(feature = "sparse-algebra")]
#[autodiff(crate = crate, __only(), hessian)]
#[sparse_kernel]
pub(super) fn subtract<T: Float + Element>(a: &Csr<T>, b: &Csr<T>) -> Csr<T> {
    let mut c = Csr::zeros(a.shape());
    for i in 0..a.shape()[0] {
        for j in 0..a.shape()[1] {
            c[[i, j]] = a[[i, j]] - b[[i, j]];
        }
    }
    c
}

/// `s` times `u·vᵀ`, element by element. The result shares the pattern of `s`.
#[cfg_attr(feature = "sparse-algebra", autodiff(crate = crate, hessian))]
#[cfg_attr(not(feature = "sparse-algebra"), autodiff(crate = crate))]
#[sparse_kernel]
pub fn sddmm<T: Float + Element>(s: &Csr<T>, u: &Array2<T>, v: &Array2<T>) -> Csr<T> {
    let mut c = Csr::zeros(s.shape());
    for i in 0..s.shape()[0] {
        for j in 0..s.shape()[1] {
            for k in 0..u.ncols() {
                c[[i, j]] = c[[i, j]] + s[[i, j]] * u[[i, k]] * v[[j, k]];
            }
        }
    }
    c
}

/// The product of a tensor and a vector, along the tensor's last dimension.
#[cfg_attr(feature = "sparse-algebra", autodiff(crate = crate, hessian))]
#[cfg_attr(not(feature = "sparse-algebra"), autodiff(crate = crate))]
#[sparse_kernel]
pub fn ttv<T: Float + Element>(t: &Csf<T, 3>, x: &[T]) -> Dcsr<T> {
    let mut y = Dcsr::zeros([t.shape()[0], t.shape()[1]]);
    for i in 0..t.shape()[0] {
        for j in 0..t.shape()[1] {
            for k in 0..t.shape()[2] {
                y[[i, j]] = y[[i, j]] + t[[i, j, k]] * x[k];
            }
        }
    }
    y
}

/// A matricised tensor times a Khatri-Rao product: the sum of `t[i, j, k] · b[j, r] · c[k, r]` over `j` and
/// `k`.
#[cfg_attr(feature = "sparse-algebra", autodiff(crate = crate, hessian))]
#[cfg_attr(not(feature = "sparse-algebra"), autodiff(crate = crate))]
#[sparse_kernel]
pub fn mttkrp<T: Float + Element>(t: &Csf<T, 3>, b: &Array2<T>, c: &Array2<T>) -> Array2<T> {
    let mut m = Array2::zeros((t.shape()[0], b.ncols()));
    for i in 0..t.shape()[0] {
        for j in 0..t.shape()[1] {
            for k in 0..t.shape()[2] {
                for r in 0..b.ncols() {
                    m[[i, r]] = m[[i, r]] + t[[i, j, k]] * b[[j, r]] * c[[k, r]];
                }
            }
        }
    }
    m
}
