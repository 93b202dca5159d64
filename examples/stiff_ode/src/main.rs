//! Fits the rates of Robertson's chemical reactions, which span nine orders of magnitude, to noisy measurements.
//!
//! `cargo run --release -p pullback-stiff-ode [fit.svg]`

mod plot;

use pullback::ode::{self, Limits, Ode};
use pullback::{Differentiable, autodiff, implicit};
use std::error::Error;

const TRUE_RATES: [f64; 3] = [0.04, 1e4, 3e7];
const GUESS: [f64; 3] = [0.2, 2e3, 1e7];
const TIMES: [f64; 8] = [0.0, 1e-3, 0.1, 2.0, 40.0, 4e2, 4e3, 4e4];

#[derive(Clone, Differentiable)]
struct Reactions {
    rates: Vec<f64>,
}

#[autodiff]
impl Ode for Reactions {
    fn rate(&self, _time: f64, y: &[f64]) -> Vec<f64> {
        let forth = self.rates[0] * y[0];
        let back = self.rates[1] * y[1] * y[2];
        let onward = self.rates[2] * y[1] * y[1];
        vec![back - forth, forth - back - onward, onward]
    }
}

/// The three concentrations at each time.
fn concentrations(rates: Vec<f64>, times: &[f64]) -> Result<Vec<Vec<f64>>, ode::Error> {
    let limits = Limits::default().tolerances(1e-6, 1e-12);
    ode::solve_stiff(&Reactions { rates }, &[1.0, 0.0, 0.0], times, limits)
}

/// By how much the logarithm of each concentration after the start misses its measurement.
#[autodiff(forward, wrt(logarithms))]
fn misses(logarithms: &[f64], measured: &[f64]) -> Vec<f64> {
    let rates = logarithms.iter().map(|it| it.exp()).collect();
    let states = concentrations(rates, &TIMES).expect("the reactions can be followed");
    states[1..].concat().iter().zip(measured).map(|(found, measured)| (found / measured).ln()).collect()
}

/// The true concentrations, each up to 2% off.
fn measure() -> Result<Vec<f64>, ode::Error> {
    let exact = concentrations(TRUE_RATES.into(), &TIMES)?[1..].concat();
    Ok(exact.iter().zip(1..).map(|(exact, at)| exact * (1.0 + 0.02 * f64::from(at * at).sin())).collect())
}

/// By the method of Gauss and Newton, on the rates' logarithms.
fn fit(measured: &[f64]) -> Result<Vec<f64>, Box<dyn Error>> {
    let mut logarithms = GUESS.map(f64::ln);
    for _ in 0..20 {
        let jacobian = misses::jacobian(&logarithms, measured);
        let slopes = jacobian.t().dot(&pullback::ndarray::arr1(&misses(&logarithms, measured)));
        let step = implicit::solve(&Vec::from_iter(jacobian.t().dot(&jacobian)), &slopes.to_vec())?;
        logarithms.iter_mut().zip(&step).for_each(|(logarithm, step)| *logarithm -= step);
        if step.iter().all(|step| step.abs() < 1e-2) {
            return Ok(logarithms.map(f64::exp).into());
        }
    }
    Err("the fit has not settled".into())
}

/// The fitted curves and the measurements, as SVG.
fn picture(rates: Vec<f64>, measured: &[f64]) -> Result<String, Box<dyn Error>> {
    let later = (-16..=20).map(|quarters| 10_f64.powf(f64::from(quarters) / 4.0));
    let times: Vec<_> = std::iter::once(0.0).chain(later).collect();
    let fitted = concentrations(rates, &times)?[1..].concat();
    Ok(plot::draw((&times[1..], &fitted), (&TIMES[1..], measured))?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let measured = measure()?;
    let rates = fit(&measured)?;
    println!("    guess    fitted      true");
    for ((guess, fitted), truth) in GUESS.iter().zip(&rates).zip(TRUE_RATES) {
        println!("{guess:9.3e} {fitted:9.3e} {truth:9.3e}");
    }
    if let Some(path) = std::env::args().nth(1) {
        std::fs::write(path, picture(rates, &measured)?)?;
    }
    Ok(())
}

#[test]
fn the_solution_is_that_of_another_solver() {
    // From SciPy's Radau method, at a relative tolerance of 1e-12.
    let known =
        [7.15827069e-01, 9.18553476e-06, 2.84163746e-01, 5.16809601e-04, 2.06829449e-09, 9.99483188e-01];
    let found = concentrations(TRUE_RATES.into(), &[0.0, 40.0, 4e6]).unwrap();
    for (found, known) in found[1..].concat().into_iter().zip(known) {
        assert!((found / known - 1.0).abs() < 1e-4, "{found} and {known}");
    }
}

#[test]
fn the_fit_finds_the_rates_and_is_drawn() {
    let measured = measure().unwrap();
    let rates = fit(&measured).unwrap();
    assert!(
        rates.iter().zip(TRUE_RATES).all(|(found, truth)| (found / truth - 1.0).abs() < 0.05),
        "{rates:?}"
    );
    assert_eq!(picture(rates, &measured).unwrap().matches("<circle").count(), measured.len());
}
