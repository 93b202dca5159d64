//! Packs that gather from any place and scatter to it, where lanes may meet.

use crate::{agree, assert_reported, at_each_width, floats, reports};
use pullback::{Differentiable, autodiff};
use pullback_ir::Derivative;

const SOURCE: &str = include_str!("places.rs");

#[test]
fn each_function_here_runs_in_packs() {
    assert_reported(SOURCE, "in packs of");
}

#[test]
fn loops_whose_iterations_meet_run_in_packs_in_every_sweep() {
    for name in ["springs", "orbits", "in_a_branch", "backwards", "filtered"] {
        let report_on =
            |derivative| reports(SOURCE, derivative).into_iter().find(|(it, _)| it == name).unwrap().1;
        let reverse = report_on(Derivative::Fused);
        assert!(reverse.contains("forward sweep in packs"), "{name}:\n{reverse}");
        let forward = report_on(Derivative::Tangent);
        assert!(forward.contains("value and tangent in packs"), "{name}:\n{forward}");
    }
}

/// Links between `points` points, many of which share an end with the next, or have the same one twice.
fn links(count: usize, points: usize) -> Vec<([usize; 2], f64)> {
    (0..count).map(|i| ([i / 3 % points, i * i % points], 1.0 + 0.1 * i as f64)).collect()
}

#[autodiff(wrt(x))]
fn bonds(x: &[f64], links: &[([usize; 2], f64)]) -> f64 {
    let points: Vec<[f64; 3]> = x.chunks_exact(3).map(|c| [c[0], c[1], c[2]]).collect();
    let mut energy = 0.0;
    for link in links {
        let (a, b) = (link.0[0], link.0[1]);
        let (u, v, w) =
            (points[a][0] - points[b][0], points[a][1] - points[b][1], points[a][2] - points[b][2]);
        let u = u - 0.7 * (u / 0.7).round();
        let length = (u * u + v * v + w * w + 0.1).sqrt();
        if length > 2.0 {
            continue;
        }
        energy += link.1 * (length.recip().powi(3) + u.atan2(length));
    }
    energy
}

agree!(gathers_and_scatters_that_collide: bonds(15, |n| &links(n, 5)));

#[test]
fn an_index_that_is_out_of_bounds_panics() {
    let mut links = links(19, 5);
    links[18].0[1] = 5;
    at_each_width(|| assert!(std::panic::catch_unwind(|| bonds::grad(&floats(15), &links)).is_err()));
}

#[autodiff(wrt(x))]
fn springs(x: &[f64], links: &[([usize; 2], f64)]) -> f64 {
    let mut force = vec![0.0; x.len()];
    for link in links {
        let (a, b) = (link.0[0], link.0[1]);
        let gap = x[a] - x[b] + 0.3;
        let pull = link.1 * gap / (1.0 + gap * gap).sqrt() / (2.0 + x[a]) / (3.0 + x[b]);
        force[a] += pull;
        force[b] -= 1e3 * pull;
    }
    force.iter().map(|f| (1e-3 * f).sin()).sum()
}

agree!(primal_sums_keep_their_order: springs(5, |n| &links(n, 5)));

#[autodiff(wrt(x))]
fn in_a_branch(x: &[f64], links: &[([usize; 2], f64)]) -> f64 {
    let mut state = vec![0.5; x.len()];
    for link in links {
        let (a, b) = (link.0[0], link.0[1]);
        let weight = link.1 / (2.0 + x[a]).sqrt() / (3.0 + x[b]).sqrt() / (4.0 + x[a] * x[b]);
        if x[a] > -0.6 {
            state[a] = 0.5 * state[b] + weight / (1.0 + weight);
        }
    }
    state.iter().map(|s| s * s).sum()
}

agree!(a_section_under_a_mask: in_a_branch(5, |n| &links(n, 5)));

/// The mirror has to take its lanes last first.
#[autodiff]
fn backwards(x: &[f64]) -> f64 {
    let mut y = vec![1.0; x.len() + 1];
    for i in 0..x.len() {
        y[i + 1] = 0.9 * y[i] + x[i] / (2.0 + x[i]).sqrt() / (3.0 + x[i]).sqrt() / (4.0 + x[i]);
    }
    y.iter().map(|y| y * y).sum()
}

agree!(a_recurrence_in_memory: backwards(n, |n|));

/// Each body is a position and a velocity.
#[autodiff]
fn orbits(x: &[f64]) -> f64 {
    let mut bodies: Vec<([f64; 2], [f64; 2])> =
        x.chunks_exact(2).map(|c| ([c[0], c[1]], [0.0, c[0]])).collect();
    for _ in 0..5 {
        for i in 0..bodies.len() {
            for j in 0..i {
                let (u, v) = (bodies[j].0[0] - bodies[i].0[0], bodies[j].0[1] - bodies[i].0[1]);
                let square = u * u + v * v + 0.5;
                let kick = 0.01 / (square * square.sqrt());
                bodies[i].1[0] += kick * u;
                bodies[i].1[1] += kick * v;
                bodies[j].1[0] -= kick * u;
                bodies[j].1[1] -= kick * v;
            }
        }
        for body in &mut bodies {
            body.0[0] += 0.1 * body.1[0];
            body.0[1] += 0.1 * body.1[1];
        }
    }
    bodies.iter().map(|body| body.0[0] * body.0[1]).sum()
}

agree!(pairs_that_update_both_ends: orbits(2 * n, |n|));

/// The inner counter comes to the outer one, so `y[i]` has to stay in memory.
#[autodiff]
fn crossing(x: &[f64]) -> f64 {
    let mut y = x.to_vec();
    for i in 0..y.len() {
        for j in 0..i + 1 {
            let term = x[i] / (2.0 + x[j]).sqrt() / (3.0 + x[j]).sqrt() / (4.0 + x[j]);
            y[i] += term;
            y[j] *= 0.99;
        }
    }
    y.iter().sum()
}

agree!(an_update_that_meets_the_other: crossing(n, |n|));

#[autodiff(wrt(x))]
fn collected(x: &[f64], count: usize) -> f64 {
    let mut total = 0.0;
    for i in 0..count {
        let terms: Vec<f64> = x.iter().map(|x| 1.0 / (2.0 + x + i as f64)).collect();
        total += terms.iter().zip(terms.iter().rev()).map(|(a, b)| a * b).sum::<f64>();
    }
    total
}

agree!(a_vector_that_each_lane_collects: collected(6, |n| n));

/// It carries a filter, a count and a sum whose terms the filter makes.
#[autodiff]
fn filtered(x: &[f64]) -> f64 {
    let (mut level, mut highs, mut total) = (0.0, 0_usize, 0.0);
    for &x in x {
        let input = x / (2.0 + x).sqrt() / (3.0 + x).sqrt() / (4.0 + x).sqrt() / (5.0 + x).sqrt();
        level = 0.9 * level + input;
        highs += if x > 0.5 { 1 } else { 0 };
        total += level;
    }
    total * highs as f64
}

agree!(carried_values_that_are_no_sums: filtered(n, |n|));

mod records {
    use super::*;

    #[derive(Clone, Copy, Differentiable)]
    struct Particle {
        at: f64,
        charge: f64,
        kind: usize,
    }

    /// Some items get no derivative, so the shadow lacks them when its mirror reads it.
    #[autodiff(wrt(x))]
    fn charges(x: &[f64], order: &[usize]) -> f64 {
        let mut all: Vec<Particle> = x.iter().map(|&x| Particle { at: x, charge: x * x, kind: 1 }).collect();
        for &i in order {
            let at = all[i].at;
            all[i].charge += all[i].kind as f64 / (2.0 + at).sqrt() / (3.0 + at).sqrt() / (4.0 + at);
        }
        all[0].charge * all[1].charge
    }

    agree!(fields_of_structs: charges(7, |n| &(0..n).map(|i| i * i % 7).collect::<Vec<_>>()));
}

#[derive(pullback::Differentiable)]
struct Layer {
    weights: Vec<f64>,
}

#[autodiff(wrt(x))]
fn windows_of_a_field(x: &[f64], rows: &[f64], units: usize) -> f64 {
    let layer = Layer { weights: x.to_vec() };
    let mut total = 0.0;
    for i in 0..rows.len().div_ceil(5) {
        let row = &rows[5 * i..5 * (i + 1)];
        for unit in 0..units {
            let weights = &layer.weights[unit * row.len()..][..row.len()];
            let mut level = 0.0;
            for j in 0..row.len() {
                level = level / (2.0 + level * level) + weights[j] * row[j];
            }
            total += level;
        }
    }
    total
}

agree!(windows_that_inner_loops_name: windows_of_a_field(12, |n| &floats(5 * n), 2));

#[test]
#[should_panic(expected = "out of range")]
fn a_last_window_that_is_too_long_panics() {
    windows_of_a_field::grad(&floats(12), &floats(103), 0);
}
