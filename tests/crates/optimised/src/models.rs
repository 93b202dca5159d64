//! Log densities whose loops of observations run in packs. The reference is the model's plain run.

use crate::{at_each_width, floats};
use approx::assert_relative_eq;
use pullback::{prob::*, probabilistic};

#[probabilistic]
fn outcomes(rows: &[Vec<f64>], groups: &[usize], flags: &[bool], counts: &[u8]) {
    let beta = sample!("beta", Iid::new(Normal::new(0.0, 1.0), 3));
    let sd = sample!("sd", Flat::new());
    for (i, (row, flag)) in rows.iter().zip(flags).enumerate() {
        let logit: f64 = row.iter().zip(&beta).map(|(x, beta)| x * beta).sum();
        observe!(("flag", i), BernoulliLogit::new(logit), flag);
    }
    for i in 0..counts.len() {
        observe!(("count", i), PoissonLog::new(beta[groups[i]]), counts[i]);
        observe!(("share", i), BinomialLogit::new(6, beta[0] * rows[i][1]), counts[i]);
    }
    for (i, row) in rows.iter().enumerate() {
        let scores =
            [Normal::new(beta[0], sd).log_density(&row[0]), Cauchy::new(beta[1], sd).log_density(&row[0])];
        factor!(log_mix(&[0.25, 0.75], &[scores[0], scores[1]]));
        observe!(("size", i), LogNormal::new(beta[2], sd), 2.0 + row[2]);
    }
}

#[test]
fn a_density_in_packs_is_that_of_the_run() {
    // Unoptimised, every inlined vector function has a stack slot for each of its steps.
    std::thread::Builder::new().stack_size(64 << 20).spawn(compare).unwrap().join().unwrap();
}

fn compare() {
    for len in [5, 16, 37] {
        let rows: Vec<_> = floats(3 * len).chunks(3).map(<[f64]>::to_vec).collect();
        let groups: Vec<_> = (0..len).map(|i| i * i % 3).collect();
        let flags: Vec<_> = (0..len).map(|i| i % 3 == 1).collect();
        let counts: Vec<_> = (0..len).map(|i| (i % 7) as u8).collect();
        let density = outcomes::log_density(&rows, &groups, &flags, &counts);
        let joint = |q: [f64; 4]| {
            outcomes::assess(&rows, &groups, &flags, &counts, &density.constrain(&q).unwrap()).unwrap().0
        };
        at_each_width(|| {
            let (q, mut g) = ([0.3, -0.8, 1.1, 0.7], [0.0; 4]);
            assert_relative_eq!(density.value_and_grad(&q, &mut g), joint(q), max_relative = 1e-13);
            for (at, slope) in g.into_iter().enumerate() {
                let moved = |by: f64| joint(std::array::from_fn(|i| q[i] + if i == at { by } else { 0.0 }));
                assert_relative_eq!(slope, (moved(1e-5) - moved(-1e-5)) / 2e-5, epsilon = 1e-6);
            }
            assert_eq!(density.value_and_grad(&[0.3, -0.8, 1.1, -0.7], &mut g), f64::NEG_INFINITY);
        });
    }
}
