//! A small geometry library: many operators in several modules, of which a derivative reaches a few.

use pullback::autodiff;

mod arrow {
    use std::ops::{Add, Mul, Neg};

    #[derive(Clone, Copy, pullback::Differentiable)]
    pub struct Arrow {
        pub east: f64,
        pub north: f64,
    }

    impl Add for Arrow {
        type Output = Self;
        fn add(self, other: Self) -> Self {
            Self { east: self.east + other.east, north: self.north + other.north }
        }
    }

    impl Mul<f64> for Arrow {
        type Output = Self;
        fn mul(self, by: f64) -> Self::Output {
            Self { east: self.east * by, north: self.north * by }
        }
    }

    impl Mul<Arrow> for f64 {
        type Output = Arrow;
        fn mul(self, arrow: Arrow) -> Arrow {
            arrow * self
        }
    }

    impl Mul for Arrow {
        type Output = f64;
        fn mul(self, other: Self) -> f64 {
            self.east * other.east + self.north * other.north
        }
    }

    impl Neg for &Arrow {
        type Output = Arrow;
        fn neg(self) -> Arrow {
            -1.0 * *self
        }
    }
}

mod turn {
    use super::arrow::Arrow;

    /// Its private field has the name of a public one.
    #[derive(Clone, Copy)]
    pub struct Turn {
        east: f64,
    }

    pub const HALF: Turn = Turn { east: -1.0 };

    impl std::ops::Mul<Arrow> for Turn {
        type Output = Arrow;
        fn mul(self, arrow: Arrow) -> Arrow {
            arrow * self.east
        }
    }

    pub fn bearing(leg: &super::Leg, wind: Arrow) -> f64 {
        leg.end.north.atan2(leg.end.east + wind.east)
    }
}

use arrow::Arrow;

#[derive(Clone, Copy, pullback::Differentiable)]
pub struct Leg {
    start: Arrow,
    end: Arrow,
}

/// No derivative reaches it, and the operator that it uses cannot be followed from here.
impl std::ops::Mul<Leg> for turn::Turn {
    type Output = Leg;
    fn mul(self, leg: Leg) -> Leg {
        Leg { start: self * leg.start, end: self * leg.end }
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let fixed = Arrow { east: 1.0, north: 0.5 };
    let wind = (turn::HALF * Leg { start: fixed, end: fixed }).end;
    let leg = Leg { start: Arrow { east: x[0], north: x[1] }, end: Arrow { east: x[1], north: x[2] } };
    let middle = (leg.start * x[2] + 0.5 * -&leg.end) * x[0];
    (middle * leg.end) * (leg.start * wind) + middle.north + turn::bearing(&leg, wind)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3], &[-0.6, 1.2, 0.35]];
