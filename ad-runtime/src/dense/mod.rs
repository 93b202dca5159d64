//! Rules for the operations of ndarray, nalgebra, glam and num-complex.
//!
//! The value of such an operation comes from the user's own call. Its derivative is a [`Linear`] program
//! over flat shadows, written once: run as it stands it is the tangent, transposed it is the adjoint, and
//! transposed on dual numbers it is the second derivative. The compiler's table says which name has which.

mod arguments;
mod arrays;
mod call;
#[cfg(feature = "num-complex")]
mod complex;
#[cfg(any(feature = "glam", feature = "nalgebra"))]
mod conversions;
#[cfg(feature = "rand_distr")]
mod draws;
mod element;
#[cfg(any(feature = "glam", feature = "num-complex"))]
mod fixed;
mod floats;
mod frame;
#[cfg(feature = "glam")]
mod glam;
mod guard;
mod inherent;
#[cfg(any(feature = "glam", feature = "nalgebra"))]
mod joined;
mod kernels;
mod limits;
mod linear;
#[cfg(feature = "nalgebra")]
mod matrices;
mod number;
mod operand;
mod operators;
mod orders;
mod passes;
mod plan;
#[cfg(feature = "num-complex")]
mod planar;
mod positions;
mod reach;
mod region;
pub mod rules;
mod sided;
mod staged;
mod track;
mod unbounded;
mod vanishing;

pub use arguments::Stays;
pub use arrays::row_major::{ElementsMut, elements};
pub use arrays::{
    Storage, axis_chunk, axis_window, block, broadcast_like, coordinates, functions, halves, lane, nth_index,
    viewed, zipped,
};
pub use call::{Dense, Found, Has, Making, MayBeDense, Unmade};
#[cfg(feature = "rand_distr")]
pub use draws::{is_exponentiated, parameters, standard_member};
pub use element::Float;
pub use frame::*;
pub use inherent::Operation;
pub use linear::Linear;
#[cfg(feature = "nalgebra")]
pub use matrices::composed::{if_solved, probing, spectrum, verdict};
pub use operand::{Receiver, Setting, expect_operand};
pub use orders::{
    FixedLengths, accumulation, by_key, by_order, elements_wanted, folded_axis, folding_axis, subviews,
    zipping_mutably,
};
pub use positions::*;

/// The methods of `Differentiable` by which a checkpoint keeps a clone.
#[cfg(feature = "nalgebra")]
macro_rules! saved_as_clone {
    () => {
        $crate::tangent::duplicated_as_clone!();

        fn __save(&self, log: &mut Log) {
            log.save_clone(self);
        }

        fn __restore(log: &mut Log) -> Self {
            log.restore_clone()
        }
    };
}
#[cfg(feature = "nalgebra")]
use saved_as_clone;
