//! How near to the oracle's numbers a program's have to be.

use crate::dual::{Bounded, Precision};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rounding {
    /// The plain function, its derivatives and the oracle all have the same values.
    Exact,
    /// The oracle's may differ in their last bits, since the array crates have other code for real floats.
    OtherInOracle,
    /// So may the derivatives', with `fast_math` or a parallel sum.
    Free,
}

#[derive(Clone, Copy)]
pub struct Tolerance {
    pub precision: Precision,
    pub rounding: Rounding,
}

impl Tolerance {
    pub(super) fn is_near(self, found: f64, expected: f64) -> bool {
        (found - expected).abs() <= self.precision.choose(1e-9, 2e-4) * (1.0 + expected.abs())
    }

    pub(super) fn is_same_value(self, found: f64, expected: f64) -> bool {
        found.to_bits() == expected.to_bits()
            || found.is_nan() && expected.is_nan()
            || self.rounding == Rounding::OtherInOracle && found == expected
            || self.rounding == Rounding::Free && self.is_near(found, expected)
    }

    pub(super) fn is_same_slope(self, found: f64, expected: Bounded) -> bool {
        let precision = self.precision;
        let error = match self.rounding {
            Rounding::Exact => precision.choose(1e-10, 1e-4) * expected.size + precision.choose(1e-14, 1e-7),
            Rounding::OtherInOracle | Rounding::Free => precision.choose(1e-7, 1e-3) * (1.0 + expected.size),
        };
        (found - expected.exact).abs() <= error + expected.slack
    }
}
