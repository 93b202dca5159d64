//! Panics, re-entry and threads leave later gradients right, and leak nothing.

use crate::floats;
use pullback::{autodiff, tape};
use std::cell::Cell;
use std::panic::{catch_unwind, resume_unwind};

thread_local! {
    /// How many more calls of `tick` pass.
    static FUSE: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Unwinds without the hook, whose captured output would count as a leak.
fn tick() {
    FUSE.set(FUSE.get().checked_sub(1).unwrap_or_else(|| resume_unwind(Box::new(()))));
}

/// Can fail in each sweep.
#[autodiff(vjp = fragile_vjp, jvp = fragile_jvp)]
fn fragile(x: &[f64]) -> f64 {
    tick();
    x.iter().sum::<f64>().sin()
}

fn fragile_vjp(x: &[f64], _: &f64, seed: f64) -> Vec<f64> {
    tick();
    vec![seed * x.iter().sum::<f64>().cos(); x.len()]
}

fn fragile_jvp(x: &[f64], x_tan: &[f64]) -> (f64, f64) {
    (fragile(x), x.iter().sum::<f64>().cos() * x_tan.iter().sum::<f64>())
}

#[autodiff(checkpoint)]
fn step(state: &[f64]) -> Vec<f64> {
    let mixed = fragile(state);
    state.iter().map(|it| if *it > 0.0 { (it * mixed).tanh() } else { it + mixed }).collect()
}

#[autodiff]
fn evolved(x: &[f64]) -> f64 {
    let mut state = x.to_vec();
    #[checkpoint(2)]
    for _ in 0..4 {
        state = step(&state);
    }
    let mut total = 1.0;
    for scale in x {
        let scaled: Vec<f64> = state.iter().map(|it| it * scale).collect();
        total = total * scaled[0] + fragile(&scaled);
    }
    total
}

#[test]
fn a_panic_anywhere_leaves_later_derivatives_right_and_leaks_nothing() {
    type Entry = fn(&[f64]) -> Vec<f64>;
    let x = floats(5);
    let entries: [Entry; 4] = [
        evolved::grad,
        |x| vec![evolved::jvp(x, x).1],
        |x| evolved::vjp_batch(x, [1.0, 2.0]).1.concat(),
        |x| evolved::pullback(x).1(1.0),
    ];
    for entry in entries {
        FUSE.set(usize::MAX);
        let (expected, ticks) = (entry(&x), usize::MAX - FUSE.get());
        tape::release();
        let held = allocation_counter::measure(|| {
            for passing in 0..ticks {
                FUSE.set(passing);
                assert!(catch_unwind(|| entry(&x)).is_err());
                FUSE.set(usize::MAX);
                assert_eq!(entry(&x), expected, "after a panic at call {passing}");
            }
            tape::release();
        });
        assert!(ticks >= 9);
        assert_eq!(held.bytes_current, 0);
    }
}

/// `x^(levels + 1)`, whose rule takes the derivative of the level below in the middle of a reverse sweep.
#[autodiff(vjp = power_vjp)]
fn power(x: f64, levels: i32) -> f64 {
    x.powi(levels + 1)
}

fn power_vjp(x: f64, levels: i32, _: &f64, seed: f64) -> f64 {
    tape::release();
    seed * if levels == 0 { 1.0 } else { through_a_tape::grad(x, levels - 1) }
}

#[autodiff(reverse)]
fn through_a_tape(x: f64, levels: i32) -> f64 {
    let mut factors = [x; 2].to_vec();
    for at in 1..factors.len() {
        factors[at] = factors[at - 1] * power(factors[at], levels);
    }
    factors[1]
}

#[test]
fn a_rule_can_take_derivatives_and_release_the_pools_at_any_depth() {
    let held = allocation_counter::measure(|| {
        assert_eq!(through_a_tape::grad(2.0, 20), 22.0 * 2.0_f64.powi(21));
        tape::release();
    });
    assert_eq!(held.bytes_current, 0);
}

#[test]
fn threads_that_panic_do_not_disturb_the_others() {
    let expected: Vec<_> = (2..18).map(|len| evolved::grad(&floats(len))).collect();
    let barrier = std::sync::Barrier::new(expected.len());
    std::thread::scope(|scope| {
        for expected in &expected {
            let (x, barrier) = (floats(expected.len()), &barrier);
            scope.spawn(move || {
                barrier.wait();
                for passing in 0..10 {
                    FUSE.set(passing);
                    assert!(catch_unwind(|| evolved::grad(&x)).is_err());
                    FUSE.set(usize::MAX);
                    assert_eq!(evolved::grad(&x), *expected);
                }
            });
        }
    });
}

#[test]
fn a_derivative_works_while_its_thread_ends() {
    struct Last(std::sync::mpsc::Sender<Vec<f64>>);
    impl Drop for Last {
        fn drop(&mut self) {
            self.0.send(evolved::grad(&floats(3))).unwrap();
        }
    }
    thread_local!(static LAST: Cell<Option<Last>> = const { Cell::new(None) });
    let (sender, receiver) = std::sync::mpsc::channel();
    let during = std::thread::spawn(|| {
        LAST.set(Some(Last(sender)));
        evolved::grad(&floats(3))
    });
    assert_eq!(during.join().unwrap(), receiver.recv().unwrap());
}

#[test]
fn a_thread_keeps_at_most_eight_tapes() {
    let kept_after = |count: usize| {
        tape::release();
        drop(Vec::from_iter((0..count).map(|_| evolved::pullback(&floats(5)))));
        tape::peak_bytes()
    };
    assert_eq!(kept_after(30), 8 * kept_after(1));
}

#[test]
fn a_thread_keeps_at_most_a_gibibyte_of_buffers() {
    use pullback::__runtime::{recycle, vec_with_room};
    // The pages are never touched.
    let held = allocation_counter::measure(|| {
        [(); 6].map(|()| vec_with_room::<u8>(1 << 28)).into_iter().for_each(recycle)
    });
    assert_eq!(held.bytes_current >> 28, 4);
}
