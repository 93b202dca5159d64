//! Chains of rayon's inside each other, and inside checkpoints.

use crate::{assert_close, floats, slopes};
use pullback::{assert_gradient, autodiff, tape};
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering};

fn on_some_pools(test: impl Fn() + Sync) {
    for threads in [1, 3] {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(&test);
    }
}

#[autodiff(hessian)]
fn fields(x: &[f64]) -> f64 {
    let fields: Vec<f64> =
        x.par_iter().map(|a| x.par_iter().map(|b| (a * b).sin().exp()).sum::<f64>()).collect();
    fields[0] * fields[3]
}

#[test]
fn a_parallel_sum_may_be_inside_a_parallel_map() {
    let x = floats(7);
    on_some_pools(|| {
        assert_close(&fields::grad(&x), &slopes!(fields(x)));
        let (_, pullback) = fields::pullback(&x);
        assert_eq!(pullback(1.0), pullback(1.0));
        assert_gradient!(fields(&x));
    });
}

fn counted(calls: &AtomicUsize, at: usize) -> f64 {
    calls.fetch_add(1, Ordering::Relaxed);
    0.01 * at as f64
}

macro_rules! relaxations {
    ($name:ident $(, #[$mark:meta])?) => {
        #[autodiff(hessian, wrt(x))]
        fn $name(x: &[f64], calls: &AtomicUsize) -> f64 {
            let mut u = x.to_vec();
            $(#[$mark])?
            for step in 0..100 {
                let mean: f64 = (0..2).into_par_iter().map(|at| (u[at] + counted(calls, at + step)).sin()).sum();
                u.par_iter_mut().zip(x).for_each(|(u, x)| *u += 0.01 * (*u * x + mean).cos());
            }
            u[0] * u[5]
        }
    };
}
relaxations!(taped);
relaxations!(marked, #[checkpoint(4)]);

#[test]
fn a_checkpoint_runs_parallel_loops_again_and_their_effects_once() {
    let x = floats(60);
    let measured = |derivative: &dyn Fn(&AtomicUsize) -> Vec<f64>| {
        let calls = AtomicUsize::new(0);
        tape::release();
        (derivative(&calls), calls.into_inner(), tape::peak_bytes())
    };
    on_some_pools(|| {
        let gradients =
            [measured(&|calls| marked::grad(&x, calls)), measured(&|calls| taped::grad(&x, calls))];
        let products =
            [measured(&|calls| marked::hvp(&x, calls, &x)), measured(&|calls| taped::hvp(&x, calls, &x))];
        for [(found, calls, bytes), (expected, _, all_bytes)] in [gradients, products] {
            assert_close(&found, &expected);
            assert_eq!(calls, 200);
            assert!(4 * bytes < all_bytes, "{bytes} bytes, and {all_bytes} without");
        }
    });
}
