//! Prints a fit beside the answers that it should have found.

use crate::dataset::Certified;
use crate::solver::Fit;

/// NIST certifies this many digits.
const CERTIFIED_DIGITS: f64 = 11.0;

pub fn beside_truth(fit: &Fit, names: &[&str], truth: &[f64]) {
    println!("Converged in {} iterations.\n", fit.iterations);
    println!("{:<12}{:>10}{:>12}{:>10}", "", "estimate", "std. error", "true");
    for (j, name) in names.iter().enumerate() {
        let (estimate, error) = (fit.parameters[j], fit.standard_errors[j]);
        println!("{name:<12}{estimate:>10.4}{error:>12.4}{:>10.4}", truth[j]);
    }
    println!("{:<12}{:>10.4}", "residual sd", fit.residual_sd);
}

pub fn beside_certified(fit: &Fit, certified: &Certified) {
    println!("Converged in {} iterations.", fit.iterations);
    table("parameter", &fit.parameters, certified.parameters.as_deref());
    table("std. error", &fit.standard_errors, certified.standard_errors.as_deref());
    println!();
    row("residual sd", fit.residual_sd, certified.residual_sd);
}

fn table(title: &str, fitted: &[f64], certified: Option<&[f64]>) {
    print!("\n{title:<12}{:>19}", "fitted");
    if certified.is_some() {
        print!("{:>19}{:>8}", "certified", "digits");
    }
    println!();
    for (j, &value) in fitted.iter().enumerate() {
        row(&format!("  b[{j}]"), value, certified.map(|certified| certified[j]));
    }
}

fn row(label: &str, fitted: f64, certified: Option<f64>) {
    print!("{label:<12}{fitted:>19.10e}");
    if let Some(certified) = certified {
        print!("{certified:>19.10e}{:>8.1}", digits(fitted, certified));
    }
    println!();
}

/// How many leading digits agree: the log relative error, or the absolute one against zero.
fn digits(fitted: f64, certified: f64) -> f64 {
    let scale = if certified == 0.0 { 1.0 } else { certified.abs() };
    (scale / (fitted - certified).abs()).log10().clamp(0.0, CERTIFIED_DIGITS)
}
