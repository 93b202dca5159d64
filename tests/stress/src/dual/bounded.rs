//! A derivative, with how far from it a right answer may be.

use std::ops::{Add, Mul};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bounded {
    pub exact: f64,
    /// What it would be if no terms cancelled, which says how far rounding can move it.
    pub size: f64,
    /// How far other shares of a running maximum's ties can move it.
    pub slack: f64,
}

impl Bounded {
    pub fn of(exact: f64) -> Self {
        Self { exact, size: exact.abs(), slack: 0.0 }
    }

    pub fn is_finite(self) -> bool {
        self.size < 1e60
    }

    /// Anything from the one to the other.
    pub fn between(self, other: Self) -> Self {
        let low = (self.exact - self.slack).min(other.exact - other.slack);
        let high = (self.exact + self.slack).max(other.exact + other.slack);
        Self { exact: low.midpoint(high), size: self.size + other.size, slack: (high - low) / 2.0 }
    }
}

impl Add for Bounded {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            exact: self.exact + other.exact,
            size: self.size + other.size,
            slack: self.slack + other.slack,
        }
    }
}

impl Mul for Bounded {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let slack = self.slack * (other.exact.abs() + other.slack) + self.exact.abs() * other.slack;
        Self { exact: self.exact * other.exact, size: self.size * other.size, slack }
    }
}
