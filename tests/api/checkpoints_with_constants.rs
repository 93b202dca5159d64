//! Checkpoints around iterators over constants whose types the macro cannot see.

use crate::{assert_spares, floats};
use pullback::autodiff;
use std::cell::Cell;
use std::collections::BTreeMap;

struct Receiver {
    at: usize,
    weight: f64,
}

struct Survey {
    seen: Vec<f64>,
    speeds: Vec<Vec<f64>>,
    cells: Vec<usize>,
    receivers: Vec<Receiver>,
    sources: BTreeMap<usize, f64>,
}

fn survey() -> Survey {
    Survey {
        seen: floats(200),
        speeds: vec![floats(20); 2],
        cells: vec![1, 2],
        receivers: vec![Receiver { at: 3, weight: 0.5 }, Receiver { at: 7, weight: 2.0 }],
        sources: [(2, 0.1), (5, 0.2)].into(),
    }
}

/// Its iterator has an effect.
struct Clock(Cell<u32>);

impl Clock {
    fn iter(&self) -> impl Iterator<Item = f64> {
        std::iter::repeat_with(|| f64::from(self.0.replace(self.0.get() + 1)).sin()).take(200)
    }
}

macro_rules! programs {
    ($name:ident $(, #[$mark:meta])?) => {
        mod $name {
            use super::{Clock, Survey, autodiff};

            #[autodiff(hessian, wrt(x))]
            pub fn misfit(x: &[f64], survey: &Survey) -> f64 {
                let mut u = x.to_vec();
                let mut sum = 0.0;
                $(#[$mark])?
                for (step, seen) in survey.seen.iter().enumerate().skip(1) {
                    for (u, speed) in u.iter_mut().zip(&survey.speeds[step % 2]) {
                        *u += 0.01 * (*u * speed).cos();
                    }
                    for &cell in survey.cells.iter().filter(|cell| **cell > 1) {
                        sum += (u[cell] - seen).powi(2);
                    }
                }
                sum
            }

            #[autodiff(hessian, wrt(u))]
            fn listen(u: &mut [f64], survey: &Survey) -> f64 {
                let mut heard = 0.0;
                for (&at, strength) in &survey.sources {
                    u[at] += strength * u[0];
                }
                for receiver in survey.receivers.iter() {
                    heard += receiver.weight * u[receiver.at].sin();
                }
                heard
            }

            #[autodiff(hessian, wrt(x))]
            pub fn through_a_helper(x: &[f64], survey: &Survey) -> f64 {
                let mut u = x.to_vec();
                let mut sum = 0.0;
                $(#[$mark])?
                for seen in &survey.seen {
                    for at in 1..u.len() {
                        u[at] += 0.01 * (u[at] * u[at - 1]).cos();
                    }
                    sum += (listen(&mut u, survey) - seen).powi(2);
                }
                sum
            }

            #[autodiff(hessian, wrt(x))]
            pub fn as_a_helper(x: &[f64], survey: &Survey) -> f64 {
                misfit(x, survey) * through_a_helper(x, survey)
            }

            #[autodiff(reverse, wrt(x))]
            pub fn ticking(x: &[f64], clock: &Clock) -> (f64, usize) {
                let mut u = x.to_vec();
                let mut log: Vec<usize> = Vec::new();
                $(#[$mark])?
                for time in clock.iter() {
                    log.extend_from_slice(&[0; 10]);
                    for u in u.iter_mut() {
                        *u += 0.01 * (*u * time).cos();
                    }
                }
                (u[0] * u[1], log.len())
            }
        }
    };
}
programs!(taped);
programs!(marked, #[checkpoint(4)]);

#[test]
fn a_loop_may_run_over_fields_and_have_loops_that_do() {
    let x = floats(20);
    let survey = survey();
    assert_spares(|| marked::misfit::grad(&x, &survey), || taped::misfit::grad(&x, &survey));
    assert_spares(|| marked::misfit::hvp(&x, &survey, &x), || taped::misfit::hvp(&x, &survey, &x));
}

#[test]
fn so_may_its_helpers_and_a_helper_may_have_the_loop() {
    let x = floats(20);
    let survey = survey();
    assert_spares(
        || marked::through_a_helper::grad(&x, &survey),
        || taped::through_a_helper::grad(&x, &survey),
    );
    assert_spares(|| marked::as_a_helper::grad(&x, &survey), || taped::as_a_helper::grad(&x, &survey));
    assert_spares(|| marked::as_a_helper::hvp(&x, &survey, &x), || taped::as_a_helper::hvp(&x, &survey, &x));
}

#[test]
fn a_pullback_keeps_the_fields_that_the_loop_reads() {
    let x = floats(20);
    let (_, pullback) = marked::misfit::pullback(&x, &survey());
    assert_eq!(pullback(1.0), taped::misfit::pullback(&x, &survey()).1(1.0));
}

#[test]
fn an_iterator_with_effects_runs_once_and_a_log_may_grow() {
    let x = floats(20);
    let clock = Clock(Cell::new(0));
    let seed = (1.0, pullback::Differentiable::zero_tangent(&0_usize));
    assert_spares(
        || (marked::ticking::vjp(&x, &clock, seed), clock.0.take()),
        || (taped::ticking::vjp(&x, &clock, seed), clock.0.take()),
    );
}
