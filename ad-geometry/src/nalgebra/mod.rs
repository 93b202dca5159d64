//! The formulas for nalgebra 0.35.

mod matrices;
mod motions;
mod operators;
mod rotations;

use crate::table::Section;

pub const SECTIONS: &[&[Section]] =
    &[matrices::FORMULAS, rotations::FORMULAS, motions::FORMULAS, operators::FORMULAS];
