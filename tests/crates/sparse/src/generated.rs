//! Made-up kernels, against the same loops without the attribute and against dense gradients.

#![allow(unused, clippy::all, reason = "the code is made up")]

use crate::sample::{Sample, assert_close};
use pullback::ndarray::{Array2, Array3};
use pullback::{autodiff, sparse::*, sparse_kernel};

macro_rules! compare {
    ($($len:ident)*; $($name:ident $tangent:ident $gradient:ident: $ty:ty [$($shape:expr),*],)* => $result:ty [$($out:expr),*]) => {
        #[test]
        fn matches_the_dense_loops() {
            for round in 0..24 {
                let rng = &mut fastrand::Rng::with_seed(round);
                $(let $len = [0, 2, 2, 4, 4, 4, 6, 6, 10][rng.usize(..9)];)*
                let (alpha, lengths) = (rng.f64() + 0.5, [$($len),*]);
                $(let $name = <$ty>::random(&[$($shape),*], rng);)*
                let value = kernel($(&$name,)* alpha, $($len),*);
                assert_close(&value.flat(), &slow($(&$name,)* alpha, $($len),*).flat());
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
