//! A derive writes the derivatives of its module's helpers, where no other module could.

use pullback::autodiff;

mod money {
    use pullback::Differentiable;

    #[derive(Clone, Copy, Differentiable)]
    pub struct Money(f64);

    impl Money {
        pub fn new(amount: f64) -> Self {
            Self(amount)
        }

        pub fn amount(self) -> f64 {
            self.0
        }
    }

    impl std::ops::Add for Money {
        type Output = Self;

        fn add(self, other: Self) -> Self {
            Self(self.0 + other.0)
        }
    }

    pub fn discounted(cash: Money, curve: &super::curve::Curve, years: f64) -> Money {
        Money(cash.0 * curve.discount(years))
    }
}

mod curve {
    use pullback::Differentiable;

    macro_rules! percent {
        ($rate:expr) => {
            $rate / 100.0
        };
    }

    static FLOOR: f64 = percent!(0.5);

    #[derive(Differentiable)]
    pub struct Curve {
        rates: Vec<f64>,
    }

    impl Curve {
        pub fn new(rates: &[f64]) -> Self {
            Self { rates: rates.to_vec() }
        }

        fn rate(&self, years: f64) -> f64 {
            FLOOR + self.rates[0] + self.rates[1] * years
        }

        pub fn discount(&self, years: f64) -> f64 {
            (-self.rate(years) * years).exp()
        }

        /// No derivative reaches it, so it is not judged.
        pub fn first_bits(&self) -> f64 {
            f64::from_bits(self.rates[0].to_bits())
        }
    }
}

#[autodiff(reverse, forward)]
pub fn f(x: &[f64]) -> f64 {
    let curve = curve::Curve::new(&x[..2]);
    let mut total = money::Money::new(curve::Curve::new(&[1.0]).first_bits());
    for year in 1..4 {
        total = total + money::discounted(money::Money::new(x[2]), &curve, f64::from(year));
    }
    total.amount()
}

pub const POINTS: &[&[f64]] = &[&[0.02, 0.004, 3.0], &[0.3, -0.01, -1.5]];
