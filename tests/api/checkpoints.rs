//! `checkpoint` on a function, and `#[checkpoint(n)]` on a loop.

use crate::{floats, panic_message};
use pullback::{Differentiable, assert_gradient, autodiff, tape};
use std::cell::Cell;

#[autodiff(reverse)]
fn diffuse(start: &[f64], steps: usize) -> f64 {
    let mut u = start.to_vec();
    #[checkpoint(20)]
    for _ in 0..steps {
        for at in 1..u.len() {
            u[at] += 0.01 * u[at] * (u[at - 1] - u[at]);
        }
    }
    u.iter().sum()
}

#[test]
fn a_long_simulation_peaks_below_one_mebibyte() {
    let start: Vec<_> = floats(1000).iter().map(|x| 1.0 + 0.1 * x).collect();
    tape::release();
    let peak =
        allocation_counter::measure(|| assert!(diffuse::grad(&start, 20_000)[0].is_finite())).bytes_max;
    assert!(peak < 1 << 20, "{peak} bytes");
    assert_gradient!(diffuse(&start[..5], 50));
}

#[derive(Clone, Differentiable)]
struct Pendulum {
    angle: f64,
    speeds: Vec<f64>,
}

#[autodiff(hessian)]
impl Pendulum {
    fn step(&mut self, gravity: &[f64]) {
        self.speeds[0] -= 0.1 * gravity[0] * self.angle.sin();
        self.angle += 0.1 * self.speeds[0];
    }
}

fn next_draw(draws: &Cell<u32>) -> f64 {
    draws.set(draws.get() + 1);
    f64::from(draws.get()).sin()
}

macro_rules! swings {
    ($name:ident, $caller:ident, #[$($option:tt)*] $(#[$mark:meta])?) => {
        #[$($option)*]
        fn $name(x: &[f64], end: f64, draws: &Cell<u32>) -> f64 {
            let (mut pendulum, mut time, mut work) = (Pendulum { angle: x[1], speeds: vec![x[2]] }, 0.0, 0.0);
            let damping = vec![x[0].cos(); 2];
            $(#[$mark])?
            while time < end {
                pendulum.step(x);
                work = (work * damping[1] + next_draw(draws) * pendulum.angle).tanh();
                time += 1.0;
            }
            work + pendulum.speeds[0]
        }

        #[autodiff(hessian, wrt(x))]
        fn $caller(x: &[f64], end: f64, draws: &Cell<u32>) -> f64 {
            let mut x = x.to_vec();
            for _ in 0..8 {
                x[2] = $name(&x, end, draws);
            }
            x[2]
        }
    };
}
swings!(taped, calls_taped, #[autodiff(hessian, wrt(x))]);
swings!(by_loop, calls_by_loop, #[autodiff(hessian, wrt(x))] #[checkpoint(3)]);
swings!(by_function, calls_by_function, #[autodiff(hessian, checkpoint, wrt(x))]);
swings!(by_both, calls_by_both, #[autodiff(hessian, checkpoint, wrt(x))] #[checkpoint(3)]);

const START: [f64; 3] = [1.5, 0.7, -0.2];

/// The gradient, how many numbers were drawn, and the bytes of tape.
fn measured(gradient: fn(&[f64], f64, &Cell<u32>) -> Vec<f64>, end: f64) -> (Vec<f64>, u32, usize) {
    tape::release();
    let draws = Cell::new(0);
    (gradient(&START, end, &draws), draws.get(), tape::peak_bytes())
}

#[test]
fn a_loop_of_unknown_length_has_the_same_gradient_and_its_effects_once() {
    for end in [0.0, 1.0, 2.0, 5.0, 40.0, 300.0] {
        let (taped, checkpointed) = (measured(taped::grad, end), measured(by_loop::grad, end));
        assert_eq!((&checkpointed.0, checkpointed.1), (&taped.0, end as u32));
        assert!(
            end < 100.0 || 2 * checkpointed.2 < taped.2,
            "{} bytes, and {} without",
            checkpointed.2,
            taped.2
        );
    }
}

#[test]
fn checkpoints_work_in_callees_and_nest() {
    let taped = measured(calls_taped::grad, 100.0);
    for gradient in [calls_by_loop::grad, calls_by_function::grad, calls_by_both::grad] {
        let checkpointed = measured(gradient, 100.0);
        assert_eq!((&checkpointed.0, checkpointed.1), (&taped.0, 800));
        assert!(2 * checkpointed.2 < taped.2, "{} bytes, and {} without", checkpointed.2, taped.2);
    }
}

#[test]
fn checkpoints_compose_with_batches_pullbacks_and_second_order() {
    let (gradient, draws) = (measured(calls_taped::grad, 9.0).0, Cell::new(0));
    let (_, pullback) = calls_by_both::pullback(&START, 9.0, &draws);
    assert_eq!([pullback(1.0), pullback(1.0)], [&gradient[..]; 2]);
    assert_eq!(draws.get(), 72);
    assert_eq!(calls_by_both::vjp_batch(&START, 9.0, &Cell::new(0), [0.0, 1.0]).1[1], gradient);
    assert_eq!(
        calls_by_both::hvp(&START, 9.0, &Cell::new(0), &START),
        calls_taped::hvp(&START, 9.0, &Cell::new(0), &START)
    );
}

struct Generator(u32);

impl Generator {
    fn next(&mut self) -> f64 {
        self.0 += 1;
        f64::from(self.0).cos()
    }
}

#[autodiff(reverse, wrt(x))]
fn kick(x: f64, generator: &mut Generator) -> f64 {
    (x + generator.next()).sin()
}

#[autodiff(reverse, wrt(x))]
fn walk(mut x: f64, snapshots: usize, generator: &mut Generator) -> f64 {
    #[checkpoint(snapshots)]
    for _ in 0..50 {
        x = (x + generator.next()).sin();
    }
    x
}

#[autodiff(reverse, wrt(x))]
fn kicked(mut x: f64, generator: &mut Generator) -> f64 {
    #[checkpoint(4)]
    for _ in 0..50 {
        x = kick(x, generator);
    }
    x
}

#[test]
fn a_generator_in_the_loop_advances_once() {
    let mut plain = Generator(0);
    let mut x = 0.5_f64;
    let mut slope = 1.0;
    for _ in 0..50 {
        let sum = x + plain.next();
        (x, slope) = (sum.sin(), slope * sum.cos());
    }
    let mut generator = Generator(0);
    let found = walk::grad(0.5, 4, &mut generator);
    approx::assert_relative_eq!(found, slope, epsilon = 0.0, max_relative = 1e-12);
    assert_eq!(generator.0, 50);
}

struct Draws(u32);

impl Iterator for Draws {
    type Item = f64;

    fn next(&mut self) -> Option<f64> {
        self.0 = self.0.checked_sub(1)?;
        Some(f64::from(self.0).cos())
    }
}

fn draws() -> Draws {
    Draws(3)
}

#[test]
fn a_loop_that_cannot_run_again_says_why() {
    let message = panic_message(|| kicked::grad(0.5, &mut Generator(0)));
    assert!(message.contains("`#[checkpoint]`") && message.contains("Generator"), "{message}");

    #[autodiff(reverse)]
    fn over_draws(mut x: f64) -> f64 {
        #[checkpoint(2)]
        for _ in 0..5 {
            for draw in draws() {
                x = (x * draw).sin();
            }
        }
        x
    }
    let message = panic_message(|| over_draws::grad(0.5));
    assert!(message.contains("`#[checkpoint]`") && message.contains("Draws"), "{message}");
}

#[test]
fn a_function_that_cannot_run_again_keeps_only_a_small_tape() {
    #[autodiff(reverse, checkpoint, wrt(x))]
    fn kicks(mut x: f64, generator: &mut Generator) -> f64 {
        for _ in 0..100 {
            x += 1e-3 * (x + generator.next()).sin();
        }
        x
    }
    #[autodiff(reverse, wrt(x))]
    fn repeated(mut x: f64, calls: usize, generator: &mut Generator) -> f64 {
        for _ in 0..calls {
            x = kicks(x, generator);
        }
        x
    }
    let slope = repeated::grad(0.5, 3, &mut Generator(0));
    let at = |x| repeated(x, 3, &mut Generator(0));
    approx::assert_relative_eq!(slope, (at(0.5 + 1e-6) - at(0.5 - 1e-6)) / 2e-6, max_relative = 1e-8);
    let message = panic_message(|| repeated::grad(0.5, 2000, &mut Generator(0)));
    assert!(message.contains("`checkpoint` of `kicks`") && message.contains("Generator"), "{message}");
}
