//! Chains of rayon's, on any number of threads.

use crate::{assert_close, assert_reported, floats, slopes};
use pullback::autodiff;
use rayon::prelude::*;
use std::collections::HashSet;
use std::sync::Mutex;
use std::thread::ThreadId;

#[autodiff(hessian, wrt(x))]
fn loss(x: &[f64], data: &[f64]) -> f64 {
    let scale = x[0].exp();
    let misfit: f64 =
        data.par_iter().enumerate().map(|(i, t)| (scale * t - x[i % x.len()]).powi(2).ln_1p()).sum();
    misfit.sqrt() + x.par_iter().map(|x| x * x).sum::<f64>()
}

#[autodiff]
fn relaxed(x: &[f64]) -> f64 {
    let mut y = x.to_vec();
    for _ in 0..2 {
        y[1..].par_iter_mut().zip(x).for_each(|(y, near)| *y = (*y * near).sin() * x[0]);
    }
    y.iter().map(|y| y * y).sum()
}

#[autodiff(hessian)]
fn of_a_copy(x: &[f64]) -> f64 {
    let y = x.to_vec();
    y.par_iter().map(|y| y * y).sum::<f64>().powi(2)
}

#[test]
fn threads_share_the_tangent_of_a_local_buffer() {
    on_threads(2, || assert_close(&of_a_copy::hvp(&[1.0, 2.0], &[1.0, 0.0]), &[28.0, 16.0]));
}

fn on_threads(count: usize, test: impl Fn() + Sync) {
    rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap().install(&test);
}

#[test]
fn each_function_here_runs_on_threads() {
    assert_reported(include_str!("threads.rs"), "parts on rayon's threads");
}

#[test]
fn sums_and_writes_have_the_gradient_of_forward_mode() {
    for (threads, len) in [(1, 9), (2, 1), (3, 29), (7, 5)] {
        let (x, data) = (floats(len), floats(3 * len + 1));
        on_threads(threads, || {
            assert_close(&loss::grad(&x, &data), &slopes!(loss(x, &data)));
            assert_close(&loss::pullback(&x, &data).1(1.0), &slopes!(loss(x, &data)));
            assert_close(&relaxed::grad(&x), &slopes!(relaxed(x)));
            pullback::assert_gradient!(relaxed(&x));
        });
    }
}

#[test]
fn a_recording_can_be_replayed_twice() {
    let x = floats(40);
    let (_, pullback) = relaxed::pullback(&x);
    let expected = pullback(1.0);
    assert_close(&pullback(1.0), &expected);
    on_threads(5, || assert_close(&relaxed::grad(&x), &expected));
}

/// Notes its thread, and waits for a second one.
fn meet(threads: &Mutex<HashSet<ThreadId>>) -> f64 {
    threads.lock().unwrap().insert(std::thread::current().id());
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(10);
    while threads.lock().unwrap().len() < 2 && std::time::Instant::now() < deadline {
        std::thread::yield_now();
    }
    2.0
}

#[autodiff(wrt(x))]
fn meeting(x: &[f64], threads: &Mutex<HashSet<ThreadId>>) -> f64 {
    x.par_iter().map(|x| meet(threads) * x.exp()).sum()
}

#[test]
fn the_parts_do_run_at_the_same_time() {
    let threads = Mutex::default();
    on_threads(2, || assert_close(&meeting::grad(&[0.0; 2], &threads), &[2.0; 2]));
    assert_eq!(threads.into_inner().unwrap().len(), 2);
}

#[test]
fn the_reverse_sweep_may_ask_how_many_parts_there_were() {
    #[autodiff(__without(simplify))]
    fn squares(x: &[f64], out: &mut [f64]) -> f64 {
        out.par_iter_mut().zip(x).for_each(|(out, x)| *out += x * x);
        out[0] * out[1]
    }
    let (value, gradients) = squares::vjp_batch(&[1.0, 2.0], &mut [0.0; 2], [1.0], [&mut [0.0; 2]]);
    assert_eq!((value, gradients), (4.0, [vec![8.0, 4.0]]));
}
