//! The trait `Math`: the operations of `f32` and `f64`, under names that no other trait has.

use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

include!(concat!(env!("OUT_DIR"), "/math.rs"));
