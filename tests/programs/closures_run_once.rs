//! Boxed `FnOnce`s, a constant table of functions, and a pointer that is looked up or takes a closure.

use pullback::{Differentiable, autodiff};

#[derive(Differentiable)]
struct Errand {
    delay: f64,
    chore: Box<dyn FnOnce(f64) -> f64>,
}

const ACTIVATIONS: [(&str, fn(f64) -> f64); 2] = [("tanh", f64::tanh), ("square", |t| t * t)];

fn unary_named(name: &str) -> Option<fn(f64) -> f64> {
    match name {
        "exp" => Some(f64::exp),
        "minus" => Some(|t| -t),
        _ => None,
    }
}

type Scheme = fn(&dyn Fn(f64) -> f64, f64) -> f64;

fn two_steps(rate: &dyn Fn(f64) -> f64, start: f64) -> f64 {
    rate(rate(start))
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let (gain, mut past) = (x[0], x.to_vec());
    let mut errands = vec![
        Errand { delay: x[1], chore: Box::new(move |t| t * gain) },
        Errand {
            delay: 0.5,
            chore: Box::new(move |t| {
                past.push(t);
                past.iter().product()
            }),
        },
    ];
    let mut state = x[2];
    while let Some(Errand { delay, chore }) = errands.pop() {
        state = chore(state + delay);
    }
    for (_, activation) in ACTIVATIONS {
        state += activation(state * x[3]);
    }
    for name in ["exp", "minus"] {
        if let Some(unary) = unary_named(name) {
            state = unary(state.sin()) * x[1];
        }
    }
    let schemes: [Scheme; 1] = [two_steps];
    schemes[0](&|t| (t * gain).sin(), state)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
