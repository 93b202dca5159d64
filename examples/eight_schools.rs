//! The effect of coaching in eight schools (Rubin, 1981), from the model to a summary, files and a plot.
//!
//! `cargo run --release --features nuts --example eight_schools [FOLDER]`

use pullback::{prob::*, probabilistic};
use std::path::PathBuf;

#[probabilistic]
fn schools(y: &[f64], sigma: &[f64]) -> f64 {
    let mu = sample!("mu", Normal::new(0.0, 5.0));
    let tau = sample!("tau", HalfCauchy::new(5.0));
    for j in 0..y.len() {
        let effect = mu + tau * sample!(("z", j), Normal::new(0.0, 1.0));
        record!(("effect", j), effect);
        observe!(("y", j), Normal::new(effect, sigma[j]), y[j]);
    }
    mu
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let y = [28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0];
    let sigma = [15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0];
    let draws = Nuts::new().seed(1).target_accept(0.95).run(&schools::log_density(&y, &sigma))?;
    println!("{}", draws.summary());

    let folder = PathBuf::from(std::env::args_os().nth(1).unwrap_or("target/eight_schools".into()));
    draws.write_csv(&folder)?;
    let plotted = Selection::new().with("mu").with("tau").with(("effect", 0));
    std::fs::write(folder.join("plot.svg"), draws.plot(&plotted)?)?;
    println!("\nThe draws and plot.svg are in {}.", folder.display());
    Ok(())
}
