//! Functions under a block's attribute that cannot be differentiated, and that no derivative reaches.

use pullback::{Differentiable, autodiff};
use std::fmt;

#[derive(Clone, Differentiable)]
pub struct Curve<T> {
    knots: Vec<T>,
}

#[autodiff]
impl Curve<f64> {
    fn at(&self, t: f64) -> f64 {
        self.knots[0] + t * self.knots[1]
    }

    #[allow(dead_code)]
    pub fn first_mut(&mut self) -> &mut f64 {
        &mut self.knots[0]
    }

    pub fn rounded(&self) -> f64 {
        format!("{:.1}", self.knots[0]).parse().unwrap()
    }

    pub fn seconds(&self) -> f64 {
        std::time::Duration::from_secs_f64(self.knots[0].abs()).as_secs_f64()
    }

    pub fn write(&self, to: &mut fmt::Formatter) -> fmt::Result {
        write!(to, "{}", self.rounded())
    }
}

impl<T: Copy> Curve<T> {
    #[autodiff]
    fn line(start: T, slope: T) -> Curve<T> {
        Curve { knots: vec![start, slope] }
    }

    #[autodiff]
    fn slope(&self) -> T {
        self.knots[1]
    }
}

#[allow(non_upper_case_globals)]
const first: usize = 0;

#[autodiff]
#[allow(non_snake_case)]
pub fn f(x: &[f64]) -> f64 {
    let fixed = Curve::line(0.26, 2.0);
    let curve = Curve::line(x[0], x[1]);
    #[allow(non_upper_case_globals)]
    let factor = match (x.len() % 3, x.get(2)) {
        (first, Some(Last)) => *Last,
        _ => 1.0,
    };
    curve.at(factor) * curve.slope() * fixed.rounded() * fixed.seconds()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3], &[-0.6, 1.2, 0.35, 1.0]];
