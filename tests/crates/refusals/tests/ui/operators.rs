use pullback::{Differentiable, autodiff};
use std::ops::{Add, MulAssign, Neg};

#[derive(Clone, Copy, Differentiable)]
struct Ohms(f64);

/// What it makes is out of sight, as another crate's code is. For an `impl` that takes an attribute on the call.
macro_rules! unseen {
    ($($item:item)*) => { $($item)* };
}

#[rustfmt::skip] unseen! {
    impl Add for Ohms {
        type Output = Self;
        fn add(self, other: Self) -> Self {
            Self(self.0 * other.0 / (self.0 + other.0))
        }
    }

    impl Neg for Ohms {
        type Output = Self;
        fn neg(self) -> Self {
            Self(-self.0)
        }
    }

    impl MulAssign<f64> for Ohms {
        fn mul_assign(&mut self, factor: f64) {
            self.0 *= factor;
        }
    }
}

#[autodiff]
fn binary(x: &[f64]) -> f64 {
    (Ohms(x[0]) + Ohms(x[1])).0 // error
}

#[autodiff]
fn unary(r: Ohms) -> Ohms {
    -r // error
}

#[autodiff]
fn assigning(r: &mut Ohms, factor: f64) {
    *r *= factor; // error
}

#[autodiff]
fn doubled<T: Copy + Add<Output = T>>(x: T) -> T {
    x + x
}

#[autodiff]
fn through_generic_code(r: Ohms) -> Ohms {
    doubled(r) // 2 errors
}

mod unadoptable {
    #[derive(Clone, Copy, pullback::Differentiable)]
    pub struct Volts(pub f64);

    impl std::ops::Sub for Volts {
        type Output = Self;
        fn sub(self, other: Self) -> Self {
            Self(unsafe { std::ptr::read(&self.0) } - other.0)
        }
    }
}

#[autodiff]
fn refused_operator(a: unadoptable::Volts, b: unadoptable::Volts) -> f64 {
    (a - b).0 * (b - a).0 // error
}

fn main() {}
