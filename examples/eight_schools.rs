//! The effect of coaching in eight schools (Rubin, 1981), from the model to a summary, files and a plot.
//!
//! `cargo run --release --features nuts --example eight_schools [FOLDER]`

use pullback::{prob::*, probabilistic};
use std::error::Error;
use std::path::Path;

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

fn analyse(folder: &Path) -> Result<Draws, Box<dyn Error>> {
    let y = [28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0];
    let sigma = [15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0];
    let draws = Nuts::new().seed(1).target_accept(0.95).run(&schools::log_density(&y, &sigma))?;
    println!("{}", draws.summary());

    draws.write_csv(folder)?;
    let plotted = Selection::new().with("mu").with("tau").with(("effect", 0));
    std::fs::write(folder.join("plot.svg"), draws.plot(&plotted)?)?;
    println!("\nThe draws and plot.svg are in {}.", folder.display());
    Ok(draws)
}

fn main() -> Result<(), Box<dyn Error>> {
    analyse(std::env::args_os().nth(1).unwrap_or("target/eight_schools".into()).as_ref()).map(drop)
}

#[test]
fn it_finds_the_known_mean_and_leaves_its_files() {
    let folder = std::env::temp_dir().join(format!("eight_schools-{}", std::process::id()));
    let draws = analyse(&folder).unwrap();
    assert!((draws.mean("mu") - 4.4).abs() < 0.3);
    assert_eq!(Draws::read_csv(&folder).unwrap(), draws);
    assert!(std::fs::read_to_string(folder.join("plot.svg")).unwrap().contains("<polyline"));
    std::fs::remove_dir_all(folder).unwrap();
}
