//! Times a batch of directions beside one on ht, and a Hessian-vector product beside the gradient on gmm,
//! after checking them.

use std::array;

use anyhow::{Context, Result, ensure};
use pullback::Flatten;
use pullback_benches::problems::gmm::{Gmm, log_posterior};
use pullback_benches::problems::ht::{BATCH, Direction, Ht, residuals};
use pullback_benches::random::SplitMix64;
use pullback_benches::timing::{self, Contestant, contestant, milliseconds};
use pullback_benches::workload::Objective;
use pullback_benches::{agreement, differences};

fn print_heading(title: &str, [base, other]: [&str; 2]) {
    println!("\n{title:<30}{base:>14}{other:>14}{:>8}", "ratio");
}

fn race(title: &str, mut pair: [Contestant<'_>; 2]) -> Result<()> {
    let times = timing::fastest(&mut pair)?;
    let ratio = times[1].div_duration_f64(times[0]);
    println!("{title:<30}{:>14}{:>14}{ratio:>8.2}", milliseconds(times[0]), milliseconds(times[1]));
    Ok(())
}

fn race_batch(vertices: usize, triangles: usize, points: usize) -> Result<()> {
    let title = format!("ht V={vertices} T={triangles} N={points}");
    let ht = Ht::generate(vertices, triangles, points);
    // Dense, so that no direction is cheaper than another.
    let mut random = SplitMix64::default();
    let directions: [Direction; BATCH] = array::from_fn(|_| Direction {
        theta: random.normals(ht.theta.len()),
        us: random.normals(ht.us.len()),
    });
    let single = |Direction { theta, us }: &Direction| {
        residuals::jvp(&ht.theta, &ht.us, &ht.model, &ht.correspondences, &ht.points, theta, us).1
    };
    for (lane, tangent) in ht.tangents(&directions).iter().enumerate() {
        agreement::gradients(tangent, &single(&directions[lane]))
            .with_context(|| format!("{title}, direction {lane}"))?;
    }
    race(&title, [contestant(|| single(&directions[0])), contestant(|| ht.tangents(&directions))])
}

fn race_hvp(d: usize, k: usize, n: usize) -> Result<()> {
    let title = format!("gmm d={d} k={k} n={n}");
    let gmm = Gmm::generate(d, k, n);
    let Gmm { alpha, mu, q, l, x, gamma, m } = &gmm;
    let mut random = SplitMix64::default();
    let direction = [alpha, mu, q, l].map(|parameter| random.normals(parameter.len()));
    let [alpha_tan, mu_tan, q_tan, l_tan] = &direction;
    let hvp = || log_posterior::hvp(alpha, mu, q, l, x, *gamma, *m, alpha_tan, mu_tan, q_tan, l_tan);

    let parameters = [alpha, mu, q, l].map(Vec::clone);
    let gradient_at = |flat: &[f64]| {
        let mut moved = parameters.clone();
        moved.copy_from_flat(flat);
        let [alpha, mu, q, l] = &moved;
        log_posterior::grad(alpha, mu, q, l, x, *gamma, *m).to_flat()
    };
    let product = hvp().to_flat();
    let largest = product.iter().fold(0.0, |largest: f64, entry| largest.max(entry.abs()));
    differences::check(gradient_at, &parameters.concat(), &direction.concat(), &product, largest)
        .with_context(|| title.clone())?;

    let mut gradient = vec![0.0; gmm.parameter_count()];
    race(&title, [contestant(|| gmm.gradient_into(&mut gradient)), contestant(hvp)])
}

fn main() -> Result<()> {
    ensure!(!cfg!(debug_assertions), "a debug build's times mean nothing: add --release");
    println!("The fastest run in {} interleaved rounds.", timing::ROUNDS);
    print_heading("Forward mode", ["one direction", &format!("batch of {BATCH}")]);
    race_batch(544, 1084, 100)?;
    race_batch(10_000, 1084, 800)?;
    print_heading("Second order", ["gradient", "hvp"]);
    race_hvp(10, 25, 1000)?;
    race_hvp(32, 50, 1000)
}
