//! Programs as the users of ndarray, nalgebra, glam and num-complex write them.
//!
//! A trait of the user's is refused where it has a method that complex numbers have from well-known traits:
//!
//! ```compile_fail,E0034
//! use num_complex::Complex64;
//!
//! trait Manhattan {
//!     fn abs(self) -> f64;
//! }
//!
//! impl Manhattan for Complex64 {
//!     fn abs(self) -> f64 {
//!         self.l1_norm()
//!     }
//! }
//!
//! #[pullback::autodiff]
//! fn length(z: Complex64) -> f64 {
//!     z.abs()
//! }
//! # fn main() {}
//! ```

#![cfg(test)]

/// Declares a test for each program, which checks every mode against differences and the value bit for bit.
macro_rules! check {
    ($($program:ident),* $(,)?) => {
        mod agrees_with_differences {
            $(#[test]
            fn $program() {
                for x in [[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], [-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]] {
                    pullback::assert_gradient!(super::$program(&x));
                }
            })*
        }
    };
}

mod array_closures;
mod array_signatures;
mod array_views;
mod arrays;
mod complex;
mod composed;
mod factors;
mod families;
mod generic_arrays;
mod glam_types;
mod globs;
mod matrices;
mod motions;
mod rotations;
mod sandwiches;
mod spectra;
mod subscripts;
mod vanishing;
mod whole_arrays;
