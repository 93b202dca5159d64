//! Leaves draws and their summaries for `readers.py`, which loads them with Stan's tools and ArviZ.

use anyhow::{Result, ensure};
use pullback::rand::{SeedableRng, rngs::StdRng};
use pullback::{prob::*, probabilistic};
use serde_json::json;
use std::path::Path;

pub fn export(draws: &Draws, folder: &Path) -> Result<()> {
    draws.write_csv(folder)?;
    ensure!(
        Draws::read_csv(folder)? == *draws,
        "the draws changed on their way through {}",
        folder.display()
    );
    let summary = draws.summary();
    let rows = summary.iter().map(|(address, row)| {
        let statistics = json!({
            "mean": row.mean, "sd": row.sd, "q5": row.q5, "median": row.median, "q95": row.q95,
            "mcse_mean": row.mcse_mean, "mcse_sd": row.mcse_sd,
            "ess_bulk": row.ess_bulk, "ess_tail": row.ess_tail, "r_hat": row.r_hat,
        });
        (address.to_string(), statistics)
    });
    let report =
        json!({ "divergences": draws.divergences(), "summary": rows.collect::<serde_json::Map<_, _>>() });
    Ok(std::fs::write(folder.join("summary.json"), report.to_string())?)
}

/// Arrays of one, two and three axes, whose elements are made in turns. Each has a mean of its own.
#[probabilistic]
fn interleaved() {
    for i in 0..2_usize {
        for j in 0..3_usize {
            let x = sample!(("matrix", i, j), Normal::new((10 * i + j) as f64, 0.1));
            record!(("cube", i, j), [x + 100.0, x + 200.0, x + 300.0, x + 400.0]);
        }
        sample!(("vector", i), Normal::new(-1.0 - i as f64, 0.1));
    }
    sample!("scale", Gamma::new(2.0, 1.0));
}

/// Draws that a reader gets wrong unless the columns are in Stan's order: from NUTS, and from traces.
pub fn layouts(output: &Path) -> Result<()> {
    let sampler = Nuts::new().seed(1).chains(3).warmup(200).draws(100).quiet();
    export(&sampler.run(&interleaved::log_density())?, &output.join("interleaved"))?;

    let mut rng = StdRng::seed_from_u64(1);
    let traces = (0..200).map(|_| interleaved::simulate(&mut rng)).collect::<Result<Vec<_>, _>>()?;
    export(&Draws::from_traces(&[&traces[..100], &traces[100..]])?, &output.join("interleaved_traces"))
}

/// A line with an outlier, so that the tails of the importance ratios range from light to heavy.
#[probabilistic]
fn line(y: &[f64]) {
    let beta = sample!("beta", Iid::new(Normal::new(0.0, 3.0), 2));
    let sd = sample!("sd", HalfNormal::new(1.0));
    for (i, y) in y.iter().enumerate() {
        observe!(("y", i), Normal::new(beta[0] + beta[1] * i as f64, sd), y);
    }
}

/// Draws, their log likelihoods and our LOO of them.
pub fn cross_validation(output: &Path) -> Result<()> {
    let y = [0.1, 1.3, 1.9, 3.4, 3.8, 5.1, 6.2, 12.0];
    let draws = Nuts::new().seed(1).quiet().run(&line::log_density(&y))?;
    let log_likelihood = line::bind(&y).log_likelihood(&draws)?;
    let loo = Loo::new(&log_likelihood, &draws)?;
    let columns = |draws: &Draws| {
        draws.addresses().iter().map(|address| draws.get(address)).collect::<Result<Vec<_>, _>>()
    };
    let report = json!({
        "posterior": columns(&draws)?, "log_likelihood": columns(&log_likelihood)?,
        "elpd": loo.elpd, "se": loo.se, "p_loo": loo.p_loo, "pointwise": loo.pointwise, "pareto_k": loo.pareto_k,
    });
    Ok(std::fs::write(output.join("loo.json"), report.to_string())?)
}
