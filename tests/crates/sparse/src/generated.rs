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
                $(let $len = [0, 2, 2, 4, 4, 4, 6, 6, 10, 14][rng.usize(..10)];)*
                let alpha = rng.f64() + 0.5;
                $(let $name = <$ty>::random(&[$($shape),*], rng);)*
                let value = kernel($(&$name,)* alpha, $($len),*);
                assert_close(&value.flat(), &slow($(&$name,)* alpha, $($len),*).flat());

                let seed = <$result>::random(&[$($out),*], rng);
                let (again, ($($tangent,)* found_by_alpha)) = kernel::vjp($(&$name,)* alpha, $($len,)* seed.clone());
                let (_, ($($gradient,)* by_alpha)) = dense::vjp($(&$name.flat(), &$name.mask(),)* alpha, $($len,)* seed.flat());
                assert_eq!(again, value);
                assert_close(&[found_by_alpha], &[by_alpha]);
                $(
                    assert_eq!($tangent.mask(), $name.mask());
                    let stored = $gradient.iter().zip($name.mask()).map(|(&slope, is_stored)| if is_stored { slope } else { 0.0 });
                    assert_close(&$tangent.flat(), &Vec::from_iter(stored));
                )*

                $(let $tangent = $name.alike(&[$($shape),*], rng);)*
                let (again, change) = kernel::jvp($(&$name,)* alpha, $($len,)* $(&$tangent,)* 0.5);
                let dot = |left: &[f64], right: &[f64]| left.iter().zip(right).map(|(a, b)| a * b).sum::<f64>();
                assert_eq!(again, value);
                assert_close(&[dot(&change.flat(), &seed.flat())], &[0.5 * by_alpha $(+ dot(&$gradient, &$tangent.flat()))*]);
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
