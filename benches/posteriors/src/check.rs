//! Compares the models with their reference points and moments.

use crate::export::export;
use crate::posterior::{Moments, Posterior, each};
use anyhow::{Context, Result, ensure};
use pullback::prob::*;
use std::path::Path;

const LEAST_BULK_SIZE: f64 = 400.0;

/// The floats of a value, in order.
pub fn floats(value: &Value) -> Vec<f64> {
    match value {
        Value::Real(x) => vec![*x],
        Value::Vector(x) => x.clone(),
        Value::List(parts) => parts.iter().flat_map(floats).collect(),
        _ => Vec::new(),
    }
}

pub fn ensure_close(what: &str, found: &[f64], known: &[f64], tolerance: f64) -> Result<()> {
    let is_close = |(found, known): (&f64, &f64)| found == known || (found / known - 1.0).abs() <= tolerance;
    let agree = found.len() == known.len() && found.iter().zip(known).all(is_close);
    ensure!(agree, "{what} is {found:?}, and should be {known:?}");
    Ok(())
}

pub fn points(folder: &Path) -> Result<()> {
    each(folder, 400, |posterior| {
        // A badly conditioned covariance, longer steps than the reference's, and 5000 terms that cancel.
        let is_rough = ["gp_pois_regr", "one_comp_mm_elim_abs", "diamonds"].contains(&posterior.name);
        let tolerance = if is_rough { 1e-6 } else { 1e-9 };
        for point in &posterior.reference.points {
            let trace = (posterior.trace)(&posterior.choices(&point.values)?)?;
            ensure_close("the log density", &[trace.score()], &[point.log_density], tolerance)?;
            for (address, known) in posterior.choices(&point.gradient)?.iter() {
                let found =
                    trace.choice_gradient(address).with_context(|| format!("`{address}` has no gradient"))?;
                ensure_close(
                    &format!("the gradient by `{address}`"),
                    &floats(&found),
                    &floats(known),
                    tolerance,
                )?;
            }
        }
        Ok(())
    })
}

/// The address of a name such as `theta[3]`, which counts from 1.
fn address(name: &str) -> Result<Address> {
    Ok(match name.strip_suffix(']').and_then(|name| name.split_once('[')) {
        Some((name, index)) => Address::new((name, index.parse::<i64>()? - 1)),
        None => Address::new(name),
    })
}

/// Three posteriors have minor modes, in which a chain from anywhere may settle. The references are of the main
/// ones, which their first points are in.
fn start(posterior: &Posterior) -> Result<Choices> {
    match ["low_dim_gauss_mix", "lotka_volterra", "hmm_drive_1"].contains(&posterior.name) {
        true => posterior.choices(&posterior.reference.points[0].values),
        false => Ok(Choices::new()),
    }
}

fn sample(posterior: &Posterior, output: &Path) -> Result<()> {
    // A thousand draws of this one are worth barely enough.
    let draws = if posterior.name == "gp_pois_regr" { 2000 } else { 1000 };
    let sampler = Nuts::new().seed(1).draws(draws).start(start(posterior)?).quiet();
    let draws = posterior.density.sample(&sampler)?;
    let (summary, mut least_size, mut most_errors) = (draws.summary(), f64::INFINITY, 0.0_f64);
    for Moments { name, mean, sd, mcse_mean, mcse_sd } in posterior.moments() {
        let found =
            summary.get(address(name)?).with_context(|| format!("`{name}` is not among the draws"))?;
        let errors = [
            (found.mean - mean) / found.mcse_mean.hypot(*mcse_mean),
            (found.sd - sd) / found.mcse_sd.hypot(*mcse_sd),
        ];
        let agrees = errors.iter().all(|error| error.abs() <= 4.0) && found.ess_bulk >= LEAST_BULK_SIZE;
        ensure!(agrees, "`{name}` should have mean {mean} and sd {sd}, but has {found:?}");
        least_size = least_size.min(found.ess_bulk);
        most_errors = most_errors.max(errors[0].abs()).max(errors[1].abs());
    }
    println!(
        "{:<26} within {most_errors:.1} standard errors, bulk ESS from {least_size:.0}, {} divergences, \
         {:.1} gradients for each",
        posterior.name,
        draws.divergences(),
        draws.gradient_count() as f64 / least_size
    );

    export(&draws, &output.join(posterior.name))
}

/// Also leaves the draws and their summaries in `output`, for `readers.py`.
pub fn moments(folder: &Path, output: &Path) -> Result<()> {
    each(folder, crate::STEPS, |posterior| sample(&posterior, output))
}
