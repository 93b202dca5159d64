//! The price of an option on an average, by Monte Carlo over chunks of which the last is shorter.

use crate::random::SplitMix64;
use pullback::autodiff;

pub struct Data {
    shocks: Vec<f64>,
}

#[autodiff(reverse, wrt(x))]
pub fn f(x: &[f64], data: &Data) -> f64 {
    let (spot, rate, volatility) = (x[0], x[1], x[2]);
    let step = 1.0_f64 / 32.0;
    let mut total = 0.0;
    for path in data.shocks.chunks(32) {
        let mut price = spot;
        let mut sum = 0.0;
        for shock in path {
            price += price * (rate * step + volatility * step.sqrt() * shock);
            sum += price;
        }
        total += (sum / 32.0 - 1.0).max(0.0).powi(2);
    }
    total / data.shocks.len().div_ceil(32) as f64
}

pub fn setup() -> (Vec<f64>, Data) {
    (vec![1.0, 0.03, 0.2], Data { shocks: SplitMix64::default().normals(32 * 2000 + 7) })
}
