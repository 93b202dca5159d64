//! Finance: a Monte Carlo price, whose gradient is the option's sensitivities.

use pullback::autodiff;

use crate::random::SplitMix64;
use crate::workload::Program;

/// The price of a one-year call on the mean of a stock over evenly spaced dates. `market` is the stock's
/// price, the interest rate, and the volatility up to each date. `shocks` has a row for each path.
#[autodiff(reverse, wrt(market))]
pub fn price(market: &[f64], strike: f64, shocks: &[f64]) -> f64 {
    let (spot, rate, volatilities) = (market[0], market[1], &market[2..]);
    let dates = volatilities.len();
    let dt = 1.0 / dates as f64;
    let mut payoffs = 0.0;
    for path in shocks.chunks_exact(dates) {
        let mut stock = spot;
        let mut sum = 0.0;
        for (volatility, shock) in volatilities.iter().zip(path) {
            stock *= ((rate - 0.5 * volatility * volatility) * dt + volatility * dt.sqrt() * shock).exp();
            sum += stock;
        }
        payoffs += (sum / dates as f64 - strike).max(0.0);
    }
    (-rate).exp() * payoffs / (shocks.len() / dates) as f64
}

/// The arguments of [`price()`].
pub struct AsianOption {
    market: Vec<f64>,
    strike: f64,
    shocks: Vec<f64>,
}

impl AsianOption {
    /// An option at the money, with its paths drawn beforehand.
    pub fn generate(paths: usize, dates: usize) -> Self {
        let mut random = SplitMix64::default();
        let mut market = vec![1.0, 0.03];
        market.extend((0..dates).map(|_| 0.15 + 0.1 * random.uniform()));
        Self { market, strike: 1.0, shocks: random.normals(paths * dates) }
    }
}

impl Program for AsianOption {
    fn parameters(&self) -> &[f64] {
        &self.market
    }

    fn value(&self, market: &[f64]) -> f64 {
        price(market, self.strike, &self.shocks)
    }

    fn gradient_into(&self, market: &[f64], gradient: &mut [f64]) -> f64 {
        price::grad_into(market, self.strike, &self.shocks, gradient)
    }
}
