//! Inner loops that the lanes of a pack run different numbers of times.

#![allow(clippy::useless_vec, reason = "a `Vec` is lowered differently")]

use crate::{agree, assert_reported, at_each_width, floats};
use pullback::autodiff;

#[test]
fn each_function_here_runs_in_packs() {
    assert_reported(include_str!("uneven.rs"), "in the outer packs");
}

/// The count of rounds is the same in all lanes that still run, and ends up different.
#[autodiff(hessian, wrt(x))]
fn newton(x: &[f64]) -> f64 {
    let mut total = 0.0;
    for &target in x {
        let mut root = 2.0 + target;
        let mut rounds = 0.0;
        for _ in 0..6 {
            let step = (root * root * root + root - 3.0 * target) / (3.0 * root * root + 1.0);
            root -= step;
            rounds += 1.0;
            if step.abs() < 1e-2 {
                break;
            }
        }
        total += root * rounds;
    }
    total
}

agree!(an_exit_before_the_limit: newton(n, |n|));

#[test]
fn second_order_takes_uneven_loops_too() {
    let x = floats(21);
    let moved = |by: f64| newton::grad(&x.iter().map(|x| x + by * x).collect::<Vec<_>>());
    let expected: Vec<_> = moved(1e-6).iter().zip(moved(-1e-6)).map(|(a, b)| (a - b) / 2e-6).collect();
    at_each_width(|| approx::assert_relative_eq!(&newton::hvp(&x, &x)[..], &expected[..], epsilon = 1e-5));
}

/// Some lanes do not enter the loop, and the terms of the others go to one sum in their order.
#[autodiff(wrt(x))]
fn series(x: &[f64]) -> f64 {
    let mut total = 0.0;
    for &ratio in x {
        let mut term = ratio;
        while term.abs() > 0.2 {
            term = term * ratio / (1.1 + term * term).sqrt();
            total += term / (2.0 + ratio * term);
        }
    }
    total
}

agree!(a_loop_with_no_limit: series(n, |n|));

/// A lane that is done would index out of bounds, and one that is masked off must leave its buffer alone.
#[autodiff(wrt(x))]
fn ragged(x: &[f64], lengths: &[usize]) -> f64 {
    let mut total = 0.0;
    for i in 0..lengths.len() {
        let mut last = vec![0.5; 2];
        let mut level = x[i];
        if level > -0.8 {
            for j in 0..lengths[i] {
                level = level / (2.0 + level * level + x[j] * x[j]).sqrt() + x[i + j] / (3.0 + level * level);
                last[j % 2] = level;
            }
        }
        total += level * last[0] - last[1];
    }
    total
}

agree!(limits_from_a_table_in_a_branch: ragged(n, |n| &(0..n).map(|i| (i * i % 7).min(n - i)).collect::<Vec<_>>()));

#[test]
#[should_panic(expected = "index out of bounds")]
fn a_lane_that_still_runs_panics() {
    ragged::grad(&[0.5; 20], &[2; 20]);
}

#[autodiff(wrt(x))]
fn triangle(x: &[f64]) -> f64 {
    let mut total = 0.0;
    for i in 0..x.len() {
        let mut level = x[i];
        for j in 0..i {
            let mut damped = level * x[j];
            for _ in 0..8 {
                damped /= (2.0 + damped * damped).sqrt();
                if damped.abs() < 0.3 {
                    break;
                }
            }
            level = (1.0 + damped).sqrt() - level / (2.0 + level * level);
        }
        total += level;
    }
    total
}

agree!(one_inside_another: triangle(n, |n|));

#[autodiff(wrt(x))]
fn paths(x: &[f64], shocks: &[f64]) -> f64 {
    let mut total = 0.0;
    for path in shocks.chunks(5) {
        let mut price = x[0];
        for shock in path {
            price += price * x[1] * shock / (1.0 + price * price).sqrt();
        }
        total += price.max(0.3);
    }
    total
}

agree!(a_last_chunk_that_is_shorter: paths(2, |n| &floats(4 * n)));

#[autodiff(wrt(x))]
fn together(x: &[f64], most: usize) -> f64 {
    let mut total = 0.0;
    for &start in x {
        let mut level = start;
        let mut rounds = 0_usize;
        while rounds * rounds < most {
            level = start - level / (2.0 + level * level).sqrt();
            rounds += 1;
        }
        total += level;
    }
    total
}

agree!(an_exit_that_all_lanes_take_at_once: together(n, |n| n));

#[autodiff(wrt(x))]
fn single(x: &[f32]) -> f32 {
    let mut total = 0.0;
    for &start in x {
        let mut level = start;
        while level.abs() > 0.1 {
            level /= (2.0 + start * level).sqrt();
        }
        total += level;
    }
    total
}

#[test]
fn lanes_of_f32_count_their_trips_too() {
    let x: Vec<f32> = floats(37).iter().map(|&x| x as f32).collect();
    let expected: Vec<_> = x.iter().map(|&x| single::grad(&[x])[0]).collect();
    at_each_width(|| {
        let (value, gradient) = single::value_and_grad(&x);
        assert_eq!(value, single(&x));
        approx::assert_relative_eq!(&gradient[..], &expected[..], epsilon = 1e-5);
    });
}
