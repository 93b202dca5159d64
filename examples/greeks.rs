//! The value of a book of instruments, and its sensitivity to each market quote and each trade's terms.
//!
//! `cargo run --release --example greeks`

use pullback::{Differentiable, autodiff};
use std::collections::{BTreeMap, HashMap};

/// The years at which rates and volatilities are quoted.
const TENORS: [u32; 8] = [1, 2, 3, 5, 7, 10, 20, 30];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Quote {
    Spot,
    Rate(u32),
    Volatility(u32),
}

type Quotes = HashMap<Quote, f64>;

/// The quotes of one kind, on straight lines between the tenors.
fn interpolate(quotes: &Quotes, kind: fn(u32) -> Quote, years: f64) -> f64 {
    let after = TENORS.partition_point(|&tenor| f64::from(tenor) < years).clamp(1, TENORS.len() - 1);
    let (start, end) = (TENORS[after - 1], TENORS[after]);
    let weight = (years - f64::from(start)) / f64::from(end - start);
    (1.0 - weight) * quotes[&kind(start)] + weight * quotes[&kind(end)]
}

fn discount(quotes: &Quotes, years: f64) -> f64 {
    (-interpolate(quotes, Quote::Rate, years) * years).exp()
}

/// Bowling's logistic approximation, which is good to four digits.
fn normal_cdf(z: f64) -> f64 {
    1.0 / (1.0 + (-0.07056 * z.powi(3) - 1.5976 * z).exp())
}

#[autodiff]
trait Instrument {
    fn value(&self, quotes: &Quotes) -> f64;
}

#[derive(Differentiable)]
struct Bond {
    face: f64,
    coupon: f64,
    years: u32,
}

/// It receives the fixed rate.
#[derive(Differentiable)]
struct Swap {
    notional: f64,
    fixed_rate: f64,
    years: u32,
}

#[derive(Differentiable)]
struct Call {
    shares: f64,
    strike: f64,
    months: u32,
}

fn annuity(quotes: &Quotes, years: u32) -> f64 {
    (1..=years).map(|year| discount(quotes, f64::from(year))).sum()
}

#[autodiff]
impl Instrument for Bond {
    fn value(&self, quotes: &Quotes) -> f64 {
        self.face * (self.coupon * annuity(quotes, self.years) + discount(quotes, f64::from(self.years)))
    }
}

#[autodiff]
impl Instrument for Swap {
    fn value(&self, quotes: &Quotes) -> f64 {
        let floating = 1.0 - discount(quotes, f64::from(self.years));
        self.notional * (self.fixed_rate * annuity(quotes, self.years) - floating)
    }
}

#[autodiff]
impl Instrument for Call {
    fn value(&self, quotes: &Quotes) -> f64 {
        let years = f64::from(self.months) / 12.0;
        let spot = quotes[&Quote::Spot];
        let strike = self.strike * discount(quotes, years);
        let spread = interpolate(quotes, Quote::Volatility, years) * years.sqrt();
        let d1 = (spot / strike).ln() / spread + 0.5 * spread;
        self.shares * (spot * normal_cdf(d1) - strike * normal_cdf(d1 - spread))
    }
}

#[autodiff]
fn book_value(book: &[Box<dyn Instrument>], quotes: &Quotes) -> f64 {
    book.iter().map(|trade| trade.value(quotes)).sum()
}

fn market() -> Quotes {
    let mut quotes = Quotes::from([(Quote::Spot, 100.0)]);
    for tenor in TENORS {
        quotes.insert(Quote::Rate(tenor), 0.02 + 0.005 * f64::from(tenor).ln());
        quotes.insert(Quote::Volatility(tenor), 0.25 - 0.002 * f64::from(tenor));
    }
    quotes
}

fn trade(number: u32) -> Box<dyn Instrument> {
    let years = 1 + number * 7 % 29;
    match number % 3 {
        0 => Box::new(Bond { face: 1e4, coupon: 0.03, years }),
        1 => Box::new(Swap {
            notional: if number.is_multiple_of(2) { 5e4 } else { -6e4 },
            fixed_rate: 0.028,
            years,
        }),
        _ => Box::new(Call { shares: 100.0, strike: f64::from(80 + number % 40), months: 12 + 3 * years }),
    }
}

fn main() {
    let book: Vec<_> = (0..300).map(trade).collect();
    let (value, (by_trade, by_quote)) = book_value::value_and_grad(&book, &market());
    println!("The book is worth {value:.2}. One sweep gives its change for each of these moves:");
    for (quote, slope) in BTreeMap::from_iter(by_quote) {
        match quote {
            Quote::Spot => println!("  spot        + 1       {slope:12.2}"),
            Quote::Rate(tenor) => println!("  rate    {tenor:2}y + 1 bp    {:12.2}", slope * 1e-4),
            Quote::Volatility(tenor) => println!("  vol     {tenor:2}y + 1 point {:12.2}", slope * 1e-2),
        }
    }
    if let Some(terms) = by_trade[2].of::<Call>() {
        println!("  first call's strike + 1{:11.2}", terms.strike);
    }
}

#[test]
fn each_greek_is_what_a_bump_gives() {
    let (book, quotes) = ((0..30).map(trade).collect::<Vec<_>>(), market());
    let (by_trade, by_quote) = book_value::grad(&book, &quotes);
    let slope = |bumped: &dyn Fn(f64) -> f64| (bumped(1e-6) - bumped(-1e-6)) / 2e-6;
    let assert_close = |found: f64, wanted: f64| {
        assert!((found - wanted).abs() <= 1e-5 * (1.0 + wanted.abs()), "{found} is not {wanted}");
    };
    assert_eq!(by_quote.len(), quotes.len());
    for (&quote, &level) in &quotes {
        let bumped = |by: f64| {
            let mut moved = quotes.clone();
            moved.insert(quote, level + by);
            book_value(&book, &moved)
        };
        assert_close(by_quote[&quote], slope(&bumped));
    }
    let strike = by_trade[2].of::<Call>().unwrap().strike;
    assert_close(strike, slope(&|by| Call { shares: 100.0, strike: 82.0 + by, months: 57 }.value(&quotes)));
}
