//! Radon in the houses of Minnesota (Gelman and Hill, 2007), from a file to fits, checks, a comparison and plots.
//!
//! `cargo run --release -p pullback-posteriors --example radon -- DATA [FOLDER]`
//!
//! `DATA` is Stan's JSON or a CSV file, with `county_idx` from 1, `floor_measure` and `log_radon` for each house.

use anyhow::{Context, Result, ensure};
use pullback::rand::{SeedableRng, rngs::StdRng};
use pullback::{prob::*, probabilistic};
use serde::Deserialize;
use std::path::{Path, PathBuf};

#[derive(Debug, Default, Deserialize, PartialEq)]
struct Houses {
    county_idx: Vec<usize>,
    floor_measure: Vec<f64>,
    log_radon: Vec<f64>,
}

#[derive(Deserialize)]
struct House {
    county_idx: usize,
    floor_measure: f64,
    log_radon: f64,
}

fn from_csv(text: &str) -> Result<Houses> {
    let mut houses = Houses::default();
    for row in csv::Reader::from_reader(text.as_bytes()).deserialize() {
        let house: House = row?;
        houses.county_idx.push(house.county_idx);
        houses.floor_measure.push(house.floor_measure);
        houses.log_radon.push(house.log_radon);
    }
    Ok(houses)
}

/// The arrays may also stand under the key `data`.
fn from_json(text: &str) -> Result<Houses> {
    let json: serde_json::Value = serde_json::from_str(text)?;
    Ok(Houses::deserialize(json.get("data").unwrap_or(&json))?)
}

#[probabilistic]
fn pooled(floor: &[f64], y: &[f64]) {
    let level = sample!("level", Normal::new(0.0, 2.0));
    let slope = sample!("slope", Normal::new(0.0, 2.0));
    let sigma = sample!("sigma", HalfNormal::new(1.0));
    for n in 0..y.len() {
        observe!(("y", n), Normal::new(level + slope * floor[n], sigma), y[n]);
    }
}

/// Each county has a level and a slope, and the two vary together.
#[probabilistic]
fn by_county(counties: usize, county: &[usize], floor: &[f64], y: &[f64]) {
    let mean = sample!("mean", Iid::new(Normal::new(0.0, 2.0), 2));
    let sd = sample!("sd", Iid::new(HalfNormal::new(1.0), 2));
    let chol = sample!("chol", LkjCholesky::new(2.0, 2));
    let sigma = sample!("sigma", HalfNormal::new(1.0));
    let first = sample!("first", Iid::new(Normal::new(0.0, 1.0), counties));
    let second = sample!("second", Iid::new(Normal::new(0.0, 1.0), counties));
    let mut level = vec![0.0; counties];
    let mut slope = vec![0.0; counties];
    for j in 0..counties {
        level[j] = mean[0] + sd[0] * first[j];
        slope[j] = mean[1] + sd[1] * (chol[1][0] * first[j] + chol[1][1] * second[j]);
    }
    record!("correlation", chol[1][0]);
    for n in 0..y.len() {
        observe!(("y", n), Normal::new(level[county[n]] + slope[county[n]] * floor[n], sigma), y[n]);
    }
}

fn analyse(houses: &Houses, sampler: &Nuts, folder: &Path) -> Result<LooComparison> {
    let Houses { county_idx, floor_measure: floor, log_radon: y } = houses;
    ensure!(county_idx.len() == y.len() && floor.len() == y.len(), "the columns differ in length");
    let county = county_idx.iter().map(|index| index.checked_sub(1)).collect::<Option<Vec<_>>>();
    let county = county.context("`county_idx` counts from 1")?;
    let counties = *county_idx.iter().max().context("there are no houses")?;
    let model = by_county::bind(counties, &county, floor, y);
    let mut rng = StdRng::seed_from_u64(1);
    let observed = Selection::new().with("y");
    std::fs::create_dir_all(folder)?;
    let save = |name: &str, svg: String| std::fs::write(folder.join(name), svg);

    save("prior.svg", model.predict_prior(50, &mut rng)?.predictive_plot(&observed, y)?)?;

    let draws = sampler.run(&by_county::log_density(counties, &county, floor, y))?;
    let shared = Selection::new().with("mean").with("sd").with("sigma").with("correlation");
    for (address, row) in draws.summary().iter().filter(|(address, _)| shared.contains(address)) {
        println!("{address:12} {:6.3} ± {:.3}, from {:.0} effective draws", row.mean, row.sd, row.ess_bulk);
    }
    draws.write_csv(folder)?;
    save("traces.svg", draws.plot(&shared)?)?;
    save("ranks.svg", draws.rank_plot(&shared)?)?;
    save("pairs.svg", draws.pairs_plot(&shared)?)?;
    save("posterior.svg", model.predict(&draws, &mut rng)?.predictive_plot(&observed, y)?)?;

    let elsewhere =
        by_county::bind(counties + 1, &[counties], &[0.0], &[f64::NAN]).predict(&draws, &mut rng)?;
    println!("\nA basement in a new county: {:.2} ± {:.2}", elsewhere.mean(("y", 0)), elsewhere.sd(("y", 0)));

    let simple = pooled::bind(floor, y).loo(&sampler.run(&pooled::log_density(floor, y))?)?;
    let comparison = Loo::compare(&[("pooled", &simple), ("by county", &model.loo(&draws)?)])?;
    println!("\n{comparison}\n\nThe draws and the plots are in {}.", folder.display());
    Ok(comparison)
}

fn main() -> Result<()> {
    let mut arguments = std::env::args_os().skip(1).map(PathBuf::from);
    let data = arguments.next().context("usage: radon DATA [FOLDER]")?;
    let parse =
        if data.extension().is_some_and(|extension| extension == "csv") { from_csv } else { from_json };
    let read = || parse(&std::fs::read_to_string(&data)?);
    let houses = read().with_context(|| format!("cannot read {}", data.display()))?;
    let sampler = Nuts::new().seed(1).target_accept(0.9);
    analyse(&houses, &sampler, &arguments.next().unwrap_or("target/radon".into())).map(drop)
}

#[test]
fn both_formats_give_the_same_houses() {
    let json = from_json(r#"{"N": 2, "county_idx": [1, 2], "floor_measure": [0, 1], "log_radon": [0.5, 1]}"#);
    assert_eq!(json.unwrap(), from_csv("log_radon,county_idx,floor_measure\n0.5,1,0\n1,2,1\n").unwrap());
}

#[test]
fn counties_that_differ_favour_the_hierarchy() {
    let mut rng = StdRng::seed_from_u64(2);
    let county_idx: Vec<usize> = (0..60).map(|n| 1 + n % 6).collect();
    let level = |&county: &usize| Normal::new(0.5 * county as f64, 0.5).draw(&mut rng).unwrap();
    let log_radon = county_idx.iter().map(level).collect();
    let houses =
        Houses { county_idx, floor_measure: (0..60).map(|n| f64::from(n < 18)).collect(), log_radon };
    let folder = std::env::temp_dir().join(format!("radon-{}", std::process::id()));
    let comparison =
        analyse(&houses, &Nuts::new().seed(1).chains(2).warmup(200).draws(200).quiet(), &folder).unwrap();
    assert!(comparison.ranks[0].name == "by county" && comparison.ranks[1].elpd_diff < -10.0);
    std::fs::remove_dir_all(folder).unwrap();
}
