//! A polynomial newtype with assigning and reference operators.

use pullback::{Differentiable, autodiff};
use std::ops::{AddAssign, Div, Mul, MulAssign, Neg, Sub};

#[derive(Clone, Differentiable)]
struct Poly(Vec<f64>);

#[autodiff]
impl AddAssign<&Poly> for Poly {
    fn add_assign(&mut self, o: &Poly) {
        if self.0.len() < o.0.len() {
            self.0.resize(o.0.len(), 0.0);
        }
        for (a, b) in self.0.iter_mut().zip(o.0.iter()) {
            *a += *b;
        }
    }
}

#[autodiff]
impl MulAssign<f64> for Poly {
    fn mul_assign(&mut self, k: f64) {
        for a in &mut self.0 {
            *a *= k;
        }
    }
}

#[autodiff]
impl Neg for &Poly {
    type Output = Poly;
    fn neg(self) -> Poly {
        Poly(self.0.iter().map(|c| -c).collect())
    }
}

#[autodiff]
impl<'b> Sub<&'b Poly> for &Poly {
    type Output = Poly;
    fn sub(self, o: &'b Poly) -> Self::Output {
        let mut r = -o;
        r += self;
        r
    }
}

#[autodiff]
impl Mul<&Poly> for f64 {
    type Output = Poly;
    fn mul(self, p: &Poly) -> Poly {
        let mut r = p.clone();
        r *= self;
        r
    }
}

#[autodiff]
impl Div<f64> for Poly {
    type Output = Poly;
    fn div(self, k: f64) -> Poly {
        (1.0 / k) * &self
    }
}

#[autodiff]
impl Poly {
    fn eval(&self, t: f64) -> f64 {
        self.0.iter().rev().fold(0.0, |s, c| s * t + c)
    }

    fn derivative(&self) -> Self {
        Self(self.0.iter().enumerate().skip(1).map(|(i, c)| i as f64 * c).collect())
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let p = Poly(x[..4].to_vec());
    let mut q = (&(2.0 * &p) - &p.derivative()) / x[4];
    q *= 0.5;
    q += &Poly(vec![1.0, 2.0]);
    q.eval(x[5])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
