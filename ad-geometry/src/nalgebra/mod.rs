//! The formulas for nalgebra 0.35.

mod duals;
mod matrices;
mod motions;
mod operators;
mod projections;
mod reductions;
mod rotations;

use crate::table::Section;

pub const SECTIONS: &[&[Section]] = &[
    matrices::FORMULAS,
    rotations::FORMULAS,
    motions::FORMULAS,
    duals::FORMULAS,
    projections::FORMULAS,
    reductions::FORMULAS,
    operators::FORMULAS,
];
