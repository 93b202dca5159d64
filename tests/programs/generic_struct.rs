//! A polynomial generic over the float and its degree, used at `f64`.

use pullback::{Differentiable, autodiff};

use num_traits::Float;
#[derive(Clone, Differentiable)]
struct Poly<T, const N: usize> {
    c: [T; N],
}

#[autodiff]
impl<T: Float, const N: usize> Poly<T, N> {
    fn eval(&self, t: T) -> T {
        self.c.iter().rev().fold(T::zero(), |a, &c| a.mul_add(t, c))
    }

    fn scaled(&self, k: T) -> Self {
        Self { c: self.c.map(|c| c * k) }
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let p = Poly { c: [x[0], x[1], x[2]] };
    let q = Poly::<f64, 2> { c: [1.0, x[3]] };
    p.scaled(x[4]).eval(q.eval(x[5]))
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
