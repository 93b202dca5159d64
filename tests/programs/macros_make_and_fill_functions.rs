//! Operators that a macro has made without the attribute, and a macro's statements in a function that is inlined.

use pullback::{Differentiable, autodiff};

#[derive(Clone, Copy, Differentiable)]
struct Offset {
    east: f64,
    north: f64,
}

macro_rules! by_component {
    ($($name:ident $method:ident $symbol:tt),*) => {$(
        impl std::ops::$name for Offset {
            type Output = Offset;

            fn $method(self, other: Offset) -> Offset {
                Offset { east: self.east $symbol other.east, north: self.north $symbol other.north }
            }
        }
    )*};
}

by_component!(Sub sub -, Div div /);

macro_rules! relax {
    ($target:expr, $by:expr) => {
        $target += 0.5 * ($by - $target);
    };
}

fn wave_of(items: impl Iterator<Item = f64>) -> impl Fn(f64) -> f64 {
    use std::f64::consts::PI;
    let mut level = PI;
    for item in items {
        relax!(level, item);
    }
    move |t| (level * t).sin()
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let (here, there) = (Offset { east: x[0], north: x[1] }, Offset { east: x[2], north: x[3] });
    let ratio = (here - there) / there;
    let wave = wave_of(x.iter().map(|x| x * ratio.east));
    wave(ratio.north)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
