//! A method generic over a closure, a blanket impl and an impl for Vec.

use pullback::autodiff;

#[autodiff]
trait Field {
    fn at(&self, t: f64) -> f64;

    fn mean_of<G: Fn(f64) -> f64>(&self, g: G) -> f64 {
        (0..3).map(|i| g(self.at(f64::from(i)))).sum()
    }
}

#[autodiff]
trait Slope: Field {
    fn slope(&self) -> f64 {
        self.at(1.0) - self.at(0.0)
    }
}

#[autodiff]
impl<T: Field> Slope for T {}
#[autodiff]
impl Field for f64 {
    fn at(&self, t: f64) -> f64 {
        (self * t).sin()
    }
}

#[autodiff]
impl<T: Field> Field for Vec<T> {
    fn at(&self, t: f64) -> f64 {
        self.iter().map(|e| e.at(t)).sum()
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let p = x.to_vec();
    p.slope() * p.mean_of(|v| v * x[1])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
