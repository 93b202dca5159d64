//! A bound on a named type changes what rustc infers, so no other function's code is moved under it.

use pullback::{Differentiable, autodiff};
use std::ops::Sub;

#[autodiff]
pub trait Quantity: Copy {
    fn wrap(amount: f64) -> Self;
    fn amount(self) -> f64;
}

#[derive(Clone, Copy, Differentiable)]
pub struct Bar(f64);

#[derive(Clone, Copy, Differentiable)]
pub struct Loss(f64);

#[derive(Clone, Copy, Differentiable)]
pub struct Psi(f64);

const VACUUM: Bar = Bar(0.0);

impl From<Psi> for Bar {
    fn from(pressure: Psi) -> Self {
        Self(0.069 * pressure.0)
    }
}

impl<T: Copy> PartialEq<T> for Bar
where
    Bar: From<T>,
{
    fn eq(&self, other: &T) -> bool {
        self.0 == Bar::from(*other).0
    }
}

macro_rules! quantity {
    ($(#[$attribute:meta])* $unit:ident, $pressure:ident => $check:expr) => {
        $(#[$attribute])*
        impl Quantity for $unit {
            fn wrap(amount: f64) -> Self {
                Self(amount)
            }

            fn amount(self) -> f64 {
                let $pressure = self;
                assert!($check);
                self.0
            }
        }
    };
}

quantity!(#[autodiff] Bar, it => it != VACUUM);
quantity!(#[autodiff] Loss, it => it.0.is_finite());
quantity!(Psi, it => it.0 > 0.0);

impl Sub for Bar {
    type Output = Loss;
    fn sub(self, other: Self) -> Loss {
        Self::Output::wrap(self.0 - other.0)
    }
}

#[autodiff]
fn flow<T: Quantity>(inlet: T, outlet: f64) -> f64
where
    Bar: From<T>,
{
    let outlet = Bar(outlet);
    (Bar::from(inlet) - outlet).amount().sqrt() * outlet.amount()
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    flow(Bar(x[0]), x[1])
}

pub const POINTS: &[&[f64]] = &[&[2.4, 1.3]];
