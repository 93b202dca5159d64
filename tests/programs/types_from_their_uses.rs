//! Types that rustc infers only from what is done with a value, and marker types as arguments.

use num_traits::{Float, NumCast};
use pullback::{Differentiable, autodiff};
use std::marker::PhantomData;

trait Unit {
    const METRES: f64;
}

struct Foot;

impl Unit for Foot {
    const METRES: f64 = 0.3048;
}

#[derive(Differentiable)]
struct Length<T, U> {
    value: T,
    unit: PhantomData<U>,
}

fn literal<T: NumCast>(value: f64) -> T {
    T::from(value).unwrap()
}

impl<T: Float, U: Unit> Length<T, U> {
    fn new(value: T) -> Option<Self> {
        if value.abs() > literal(90.0) {
            return None;
        }
        Some(Self { value, unit: PhantomData })
    }

    fn metres(&self) -> T {
        self.value * literal(U::METRES)
    }
}

fn product<T: Float>(a: impl Into<f64>, b: T) -> f64 {
    a.into() * b.to_f64().unwrap()
}

#[derive(Differentiable)]
struct Season {
    days: std::ops::RangeInclusive<u32>,
    weight: f64,
}

#[autodiff(reverse, forward)]
pub fn f(x: &[f64]) -> f64 {
    let lengths: Vec<Length<f64, Foot>> =
        x.iter().map(|&x| Length::new(x)).collect::<Option<_>>().expect("they are short");
    let season = Season { days: 3..=5, weight: x[0] };
    product::<f64>(lengths[0].metres(), lengths[1].metres())
        * season.weight
        * <f64 as From<u32>>::from(*season.days.end())
}

pub const POINTS: &[&[f64]] = &[&[2.0, -3.5], &[0.5, 7.0]];
