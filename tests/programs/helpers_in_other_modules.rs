//! A helper's names keep the meanings that they have in its own module.

use geometry::Point;
use pullback::autodiff;

const SCALE: f64 = 100.0;

fn soften(x: f64) -> f64 {
    x.tanh()
}

mod geometry {
    use super::units::metres as convert;
    use pullback::Differentiable;
    use std::f64::consts::E as BASE;

    const SCALE: f64 = 2.0 * HALF;
    const HALF: f64 = 0.75;
    type Real = f64;

    #[derive(Clone, Copy, Differentiable)]
    pub struct Point {
        pub x: Real,
        pub y: Real,
    }

    impl Point {
        pub fn at(x: Real, y: Real) -> Self {
            Self { x: convert(x), y }
        }

        pub fn dot(self, other: Point) -> Real {
            soften(self.x * other.x) + self.y * other.y
        }
    }

    fn soften(x: Real) -> Real {
        SCALE * x.sin() + BASE * super::soften(x)
    }

    pub fn spread(point: &Point) -> Real {
        self::soften(point.dot(*point))
    }
}

mod units {
    pub fn metres(feet: f64) -> f64 {
        0.3048 * feet
    }
}

mod bump {
    #[pullback::autodiff]
    pub fn bump(t: f64) -> f64 {
        (-t * t).exp()
    }
}

use bump::bump;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let point = Point::at(x[0], x[1]);
    geometry::spread(&point) * point.dot(Point::at(x[2], 1.0)) + soften(x[2] / SCALE) + bump(x[0])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3], &[-0.6, 1.2, 0.35]];
