//! Fits a yield curve to a book of deposits, bonds and swaps, with the curve behind a trait.

use pullback::{Differentiable, autodiff};

#[autodiff]
trait Curve {
    fn rate(&self, years: f64) -> f64;

    fn discount(&self, years: f64) -> f64 {
        (-self.rate(years) * years).exp()
    }
}

#[derive(Differentiable)]
struct Svensson {
    weights: [f64; 4],
    scales: [f64; 2],
}

#[autodiff]
impl Curve for Svensson {
    fn rate(&self, years: f64) -> f64 {
        let [level, slope, hump, late_hump] = self.weights;
        let loadings = |scale: f64| {
            let decay = (-years / scale).exp();
            let mean = (1.0 - decay) * scale / years;
            (mean, mean - decay)
        };
        let (near, far) = (loadings(self.scales[0]), loadings(self.scales[1]));
        level + slope * near.0 + hump * near.1 + late_hump * far.1
    }
}

enum Instrument {
    Deposit { years: f64 },
    Bond { coupon: f64, payments: usize },
    Swap { payments: usize },
}

fn annuity(curve: &impl Curve, payments: usize) -> f64 {
    (1..=payments).map(|k| 0.5 * curve.discount(0.5 * k as f64)).sum()
}

impl Instrument {
    fn quote<C: Curve>(&self, curve: &C) -> f64 {
        match *self {
            Self::Deposit { years } => (curve.discount(years).recip() - 1.0) / years,
            Self::Bond { coupon, payments } => {
                coupon * annuity(curve, payments) + curve.discount(0.5 * payments as f64)
            }
            Self::Swap { payments } => {
                (1.0 - curve.discount(0.5 * payments as f64)) / annuity(curve, payments)
            }
        }
    }
}

pub struct Data {
    book: Vec<(Instrument, f64)>,
}

#[autodiff(reverse, wrt(x))]
pub fn f(x: &[f64], data: &Data) -> f64 {
    let curve = Svensson { weights: [x[0], x[1], x[2], x[3]], scales: [x[4], x[5]] };
    data.book.iter().map(|(instrument, seen)| (instrument.quote(&curve) - seen).powi(2)).sum()
}

pub fn setup() -> (Vec<f64>, Data) {
    let entry = |k: usize| match k % 3 {
        0 => (Instrument::Deposit { years: 0.1 + 0.003 * k as f64 }, 0.02),
        1 => (Instrument::Bond { coupon: 0.04, payments: 2 + k % 59 }, 1.0),
        _ => (Instrument::Swap { payments: 2 + k % 39 }, 0.03),
    };
    (vec![0.04, -0.02, 0.01, 0.015, 1.5, 8.0], Data { book: (0..450).map(entry).collect() })
}
