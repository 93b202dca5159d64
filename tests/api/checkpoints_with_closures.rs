//! Checkpoints in functions that call their callers' closures.

use crate::{assert_spares, floats, panic_message};
use pullback::{Differentiable, autodiff};
use std::cell::Cell;

#[derive(Differentiable)]
struct Plant {
    gain: f64,
    levels: Vec<f64>,
}

/// It is not `Differentiable`.
struct Settings {
    drag: f64,
    calls: Cell<u32>,
}

impl Settings {
    fn draw(&self) -> f64 {
        self.calls.set(self.calls.get() + 1);
        f64::from(self.calls.get()).sin()
    }
}

fn settings() -> Settings {
    Settings { drag: 0.9, calls: Cell::new(0) }
}

#[autodiff(hessian)]
fn wave(v: f64) -> f64 {
    v.sin()
}

macro_rules! programs {
    ($name:ident, #[$($option:tt)*] $(#[$mark:meta])?) => {
        mod $name {
            use super::{Plant, Settings, autodiff, wave};

            #[autodiff(hessian)]
            pub fn integrate(y: &mut [f64], mut step: impl FnMut(f64) -> f64) {
                $(#[$mark])?
                for _ in 0..200 {
                    sweep(y, |v| step(v * v) + 0.5);
                }
            }

            #[$($option)*]
            pub fn sweep(y: &mut [f64], mut step: impl FnMut(f64) -> f64) {
                for v in y.iter_mut() {
                    for _ in 0..10 {
                        *v = step(*v);
                    }
                }
            }

            #[autodiff(hessian, wrt(x))]
            pub fn capturing(x: &[f64], settings: &Settings) -> f64 {
                let mut weights = vec![x[0].cos(), x[1] * x[2]];
                let mut y = x.to_vec();
                let scale = x[3].tanh();
                integrate(&mut y, |v| (v * weights[0] + scale * x[1]).sin() * settings.drag + weights[1]);
                weights[0] = y[0];
                integrate(&mut y, wave);
                y[1] * weights[0]
            }

            #[autodiff(hessian)]
            pub fn calling(x: &[f64], drag: f64) -> f64 {
                let settings = super::settings();
                let mut x = x.to_vec();
                x[0] *= drag;
                let found = capturing(&x, &settings);
                x[0] = 0.0;
                found + x[1]
            }

            #[autodiff(hessian)]
            pub fn with_state(x: &[f64]) -> f64 {
                let mut plant = Plant { gain: x[0], levels: x.to_vec() };
                let mut total = 0.0;
                let mut calls = 0_usize;
                integrate(&mut plant.levels, |v| {
                    calls += 1;
                    total = 0.5 * total + v * plant.gain;
                    if calls % 3 == 1 { total.sin() } else { v.cos() }
                });
                total * plant.levels[0] * calls as f64
            }

            #[autodiff(hessian, wrt(x))]
            pub fn with_effects(x: &[f64], settings: &Settings, forcing: impl Fn(usize) -> f64) -> f64 {
                let mut y = x.to_vec();
                $(#[$mark])?
                for at in 0..200 {
                    y[0] *= forcing(at);
                    let kick = settings.draw();
                    sweep(&mut y, |v| (v + kick).sin());
                }
                y[0]
            }

            #[autodiff(hessian)]
            pub fn inside_a_closure(x: &[f64]) -> f64 {
                let mut y = [x[0]];
                sweep(&mut y, |start| {
                    let rate = start.cos();
                    let mut v = start;
                    $(#[$mark])?
                    for _ in 0..300 {
                        v += 0.01 * (v * rate * x[1]).sin();
                    }
                    v
                });
                y[0]
            }
        }
    };
}
programs!(taped, #[autodiff(hessian)]);
programs!(by_loop, #[autodiff(hessian)] #[checkpoint(4)]);
programs!(by_function, #[autodiff(hessian, checkpoint)]);
programs!(by_both, #[autodiff(hessian, checkpoint)] #[checkpoint(4)]);

macro_rules! assert_all_spare {
    ($($call:tt)*) => {
        assert_spares(|| by_loop::$($call)*, || taped::$($call)*);
        assert_spares(|| by_function::$($call)*, || taped::$($call)*);
        assert_spares(|| by_both::$($call)*, || taped::$($call)*);
    };
}

#[test]
fn a_closure_runs_again_on_what_it_captured_at_the_time() {
    let x = floats(8);
    assert_all_spare!(capturing::grad(&x, &settings()));
    assert_all_spare!(capturing::hvp(&x, &settings(), &x));
    assert_all_spare!(calling::grad(&x, 0.7));
    assert_all_spare!(calling::hvp(&x, 0.7, &x, 1.0));
    let (_, pullback) = by_both::capturing::pullback(&x, &settings());
    assert_eq!([pullback(1.0), pullback(1.0)], [&taped::capturing::grad(&x, &settings())[..]; 2]);
}

#[test]
fn a_closure_may_change_what_it_captures() {
    let x = floats(8);
    assert_all_spare!(with_state::grad(&x));
    assert_all_spare!(with_state::hvp(&x, &x));
    assert_all_spare!(with_state::vjp_batch(&x, [1.0, 2.0]));
}

#[test]
fn a_constant_closure_is_called_once() {
    let x = floats(8);
    let settings = settings();
    let forcing = |_| 1.0 + 0.1 * settings.draw();
    let counted = |derivative| (derivative, settings.calls.take());
    assert_spares(
        || counted(by_both::with_effects::grad(&x, &settings, forcing)),
        || counted(taped::with_effects::grad(&x, &settings, forcing)),
    );
    assert_spares(
        || counted(by_both::with_effects::hvp(&x, &settings, forcing, &x)),
        || counted(taped::with_effects::hvp(&x, &settings, forcing, &x)),
    );
}

#[test]
fn a_loop_in_a_closure_is_checkpointed() {
    let x = floats(2);
    assert_spares(|| by_loop::inside_a_closure::grad(&x), || taped::inside_a_closure::grad(&x));
    assert_spares(|| by_both::inside_a_closure::grad(&x), || taped::inside_a_closure::grad(&x));
    assert_spares(|| by_loop::inside_a_closure::hvp(&x, &x), || taped::inside_a_closure::hvp(&x, &x));
}

#[test]
fn a_closure_that_changes_too_much_is_named() {
    #[autodiff(reverse)]
    fn with_a_history(x: &[f64]) -> f64 {
        let mut y = x.to_vec();
        let mut history = vec![0.0; 1000];
        by_loop::integrate(&mut y, |v| {
            history[7] += v;
            v.sin()
        });
        history[7]
    }
    let message = panic_message(|| with_a_history::grad(&[0.5]));
    assert!(message.contains("too large to save"), "{message}");
}
