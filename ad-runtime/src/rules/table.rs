//! The table of partials as Rust: a type for each row, and its operation on numbers with tangents.
//!
//! Partials are worked out in `f64`, which holds every `f32` exactly.
#![allow(non_camel_case_types, unused, reason = "each row is named after its method, and uses what it needs")]
#![allow(clippy::approx_constant, clippy::wrong_self_convention, reason = "the table is written so")]

use super::curvature::{Curvature, Jet};
use super::methods::{Binary, Power, Ternary, Unary};
use super::partials::{Partials, Row, Steep};
use crate::tangent::{Math, Real};

/// What the table's functions mean in a first derivative.
mod on_floats {
    #[inline(always)]
    pub fn real(n: i32) -> f64 {
        n.into()
    }

    /// The second step is kept apart, in the partials' `last_step`.
    #[inline(always)]
    pub fn steps(first: f64, _: f64) -> f64 {
        first
    }
}

/// What they mean where a partial is differentiated again.
mod on_jets {
    use super::Jet;

    #[inline(always)]
    pub fn real(n: i32) -> Jet {
        Jet(n.into(), 0.0)
    }

    #[inline(always)]
    pub fn steps(first: Jet, second: Jet) -> Jet {
        first * second
    }
}

#[inline(always)]
fn or_zeros<T: Real, const N: usize>(tangents: [Option<&T>; N]) -> [f64; N] {
    tangents.map(|tangent| tangent.map_or(0.0, |tangent| tangent.real_into()))
}

include!(concat!(env!("OUT_DIR"), "/table.rs"));
include!(concat!(env!("OUT_DIR"), "/jets.rs"));
