//! A curve in a `BTreeMap`, which is searched by range, thinned out and drained.

use pullback::{Differentiable, autodiff};
use std::collections::BTreeMap;

#[derive(Clone, Differentiable)]
struct Curve {
    knots: BTreeMap<u32, f64>,
}

impl Curve {
    fn at(&self, day: u32) -> f64 {
        let (&start, &low) = self.knots.range(..=day).next_back().unwrap();
        match self.knots.range(day + 1..).next() {
            Some((&end, &high)) => low + (high - low) * f64::from(day - start) / f64::from(end - start),
            None => low,
        }
    }

    fn bump(&mut self, by: f64) {
        for (day, rate) in self.knots.iter_mut() {
            *rate *= 1.0 + by * f64::from(*day) / 100.0;
        }
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut curve = Curve { knots: x.iter().enumerate().map(|(i, &rate)| (10 * i as u32, rate)).collect() };
    let flat = curve.clone();
    curve.bump(x[1]);
    let mut total = curve.at(13) * flat.at(27) + curve.at(99);
    total += curve.knots.range(5..25).map(|(_, rate)| rate * rate).sum::<f64>();
    curve.knots.retain(|&day, rate| day == 0 || *rate > 0.0);
    curve.knots.values_mut().for_each(|rate| *rate = rate.sin());
    total *= curve.knots.last_key_value().map_or(1.0, |(_, rate)| *rate);
    while let Some((day, rate)) = curve.knots.pop_first() {
        total = total * 0.5 + rate * f64::from(day + 1);
    }
    total + flat.knots.into_values().product::<f64>()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
