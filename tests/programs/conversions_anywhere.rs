//! `Into`, `TryInto` and the casts of `num_traits`, where only rustc knows what they make.

use num_traits::{AsPrimitive, Float, FromPrimitive, ToPrimitive};
use pullback::{Differentiable, autodiff};

#[derive(Clone, Copy, Differentiable)]
struct Area(f64);

#[autodiff(hessian)]
impl From<f64> for Area {
    fn from(side: f64) -> Self {
        Self(side * side)
    }
}

#[autodiff(hessian)]
impl From<Area> for f64 {
    fn from(area: Area) -> f64 {
        area.0.sin()
    }
}

#[autodiff(hessian)]
impl TryFrom<[f64; 2]> for Area {
    type Error = String;

    fn try_from([width, height]: [f64; 2]) -> Result<Self, Self::Error> {
        if width < 1.0 { Ok(Self(width * height)) } else { Err("too wide".into()) }
    }
}

#[derive(Differentiable)]
struct Plot {
    name: String,
    area: Area,
    trees: u16,
    slope: Option<f64>,
}

#[autodiff(hessian)]
fn plot(name: impl Into<String>, area: impl Into<Area>, slope: f64) -> Plot {
    Plot { name: name.into(), area: area.into(), trees: 3, slope: slope.into() }
}

#[autodiff(hessian)]
fn worth(plot: &Plot) -> f64 {
    let trees: u64 = plot.trees.into();
    f64::from(plot.area) * f64::from(plot.trees) * plot.slope.unwrap()
        + (trees as usize + plot.name.len()) as f64
}

#[autodiff(hessian)]
fn lifted<T: From<f64>>(x: f64) -> T {
    T::from(x.exp())
}

#[autodiff(hessian)]
fn recast<A: ToPrimitive + AsPrimitive<f64>, T: Float + FromPrimitive>(a: A, scale: T) -> T {
    let wide: f64 = a.as_();
    let same: T = num_traits::NumCast::from(scale).unwrap();
    T::from_f64(a.to_f64().unwrap() * wide).unwrap() * T::from(a).unwrap() * T::from(same.exp()).unwrap()
}

#[autodiff(hessian)]
fn cross(a: &[f64; 2], b: [f64; 2], v: (f64, f64), rest: Vec<f64>) -> f64 {
    a[0] * b[1] * v.0 - a[1] * b[0] * v.1 * rest[1]
}

#[autodiff(hessian)]
pub fn f(x: &[f64]) -> f64 {
    let plots = worth(&plot("north", x[0], x[1])) * worth(&plot("south", Area(x[2]), x[0]));
    let tried = Area::try_from([x[0], x[1]]).unwrap_or(x[2].into());
    let short: Result<[f64; 4], _> = x.try_into();
    let crossed = cross(x[..2].try_into().unwrap(), (x[1], x[2]).into(), [x[2], x[0]].into(), x[1..].into());
    let casts = recast(x[0], x[1]) + recast(2, x[2]) + lifted::<Area>(x[0]).0 * lifted::<f64>(x[1]);
    plots + tried.0 + short.map_or(x[1], |all| all[3]) + crossed + casts
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3, 0.4], &[1.1, 0.6, 1.7]];
