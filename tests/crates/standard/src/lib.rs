//! The methods of `std`, ndarray, nalgebra, itertools and rayon that lowering has its own copies of, against the real
//! ones.
//!
//! A case is a function of some floats `x` and a number `n`, and runs on many of both. Its derivatives have
//! to give the plain function's bits, call `tick` as often, and panic where it does. Each tick is another
//! weight, so the order of the calls shows in the value.

#![cfg(test)]
// The cases call methods for the sake of calling them.
#![allow(clippy::all)]

mod comparison;

/// Declares a differentiated function and a test for each case.
macro_rules! cases {
    (|$x:ident, $n:ident| $($name:ident $body:block)*) => {
        $(
            #[pullback::autodiff(wrt($x))]
            #[allow(unused_variables)]
            fn $name($x: &[f64], $n: usize) -> f64 $body
        )*

        mod agrees_with_the_plain_function {
            $(#[test]
            fn $name() {
                crate::comparison::compare(
                    super::$name,
                    |x, n| super::$name::value_and_grad(x, n),
                    |x, n, along| super::$name::jvp(x, n, along),
                );
            })*
        }
    };
}

mod adaptors;
mod arrays;
mod clones;
mod comparing;
mod consumers;
mod coverage;
mod regrouped;
mod removals;
mod sequences;
mod sorts;
mod threads;
mod tools;
mod variants;
mod zips;
