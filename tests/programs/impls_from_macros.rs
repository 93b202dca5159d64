//! What a macro implements needs no attribute, even if another module has a macro of its name.

use lengths::Metres;
use pullback::autodiff;
use times::Seconds;

pub trait Measure {
    fn amount(self) -> f64;
}

mod lengths {
    macro_rules! measure {
        ($unit:ident) => {
            impl super::Measure for $unit {
                fn amount(self) -> f64 {
                    self.0 * self.0
                }
            }

            impl std::ops::Add for $unit {
                type Output = Self;
                fn add(self, other: Self) -> Self {
                    Self(self.0 + other.0)
                }
            }
        };
    }

    #[derive(Clone, Copy, pullback::Differentiable)]
    pub struct Metres(pub f64);

    measure!(Metres);
}

mod times {
    macro_rules! measure {
        ($unit:ident) => {
            impl super::Measure for $unit {
                fn amount(self) -> f64 {
                    self.0.exp()
                }
            }

            impl $unit {
                pub fn doubled(self) -> Self {
                    Self(2.0 * self.0)
                }
            }
        };
    }

    #[derive(Clone, Copy, pullback::Differentiable)]
    pub struct Seconds(pub f64);

    measure!(Seconds);
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let way: Metres = Metres(x[0]) + Metres(x[1]);
    way.amount() / Seconds(x[2]).doubled().amount()
}

pub const POINTS: &[&[f64]] = &[&[0.4, 1.3, 0.55]];
