//! Derivatives that are called inside an `#[autodiff] mod`, and differentiated again.

use crate::floats;
use pullback::{assert_gradient, autodiff};

#[autodiff]
mod levels {
    use pullback::Differentiable;

    #[autodiff(wrt(y))]
    pub fn product(x: f64, y: f64) -> f64 {
        x * y * y
    }

    /// `2x³`. Confusing the two derivatives would give `3x³`.
    pub fn over_reverse(x: f64) -> f64 {
        x * product::grad(x, x)
    }

    pub fn over_forward(x: f64) -> f64 {
        x * product::jvp(x, x, 1.0).1
    }

    pub fn third(x: f64) -> f64 {
        over_reverse::grad(x) + over_forward::jvp(x, 1.0).1
    }

    pub fn chain(x: &[f64]) -> f64 {
        let mut state = vec![1.0; x.len()];
        for _ in 0..3 {
            for at in 1..x.len() {
                state[at] = (state[at - 1] * x[at] + state[at]).sin();
            }
        }
        state.iter().map(|value| value * value).fold(0.0, f64::max)
    }

    pub fn descend(start: &[f64], rate: f64) -> f64 {
        let mut x = start.to_vec();
        for _ in 0..2 {
            let gradient = chain::grad(&x);
            x.iter_mut().zip(&gradient).for_each(|(x, slope)| *x -= rate * slope);
        }
        let (value, slope) = chain::jvp(&x, start);
        value * slope
    }

    #[derive(Clone, Differentiable)]
    pub struct Spring {
        pub stiffness: f64,
        pub anchor: [f64; 2],
    }

    pub fn force(spring: &Spring, at: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| spring.stiffness * (spring.anchor[axis] - at[axis]).powi(3))
    }

    pub fn response(spring: &Spring, at: [f64; 2]) -> f64 {
        let (force, (by_spring, by_position)) = force::vjp(spring, at, at);
        force[0] * by_spring.stiffness + by_spring.anchor[1] * by_position[0]
    }
}

#[test]
fn all_four_pairs_of_modes_keep_their_perturbations_apart() {
    assert_eq!(levels::over_reverse::value_and_grad(2.0), (16.0, 24.0));
    assert_eq!(levels::over_reverse::jvp(2.0, 1.0), (16.0, 24.0));
    assert_eq!(levels::over_forward::value_and_grad(2.0), (16.0, 24.0));
    assert_eq!(levels::over_forward::jvp(2.0, 1.0), (16.0, 24.0));
}

#[test]
fn derivatives_nest_more_than_once() {
    assert_eq!(levels::third::value_and_grad(2.0), (48.0, 48.0));
}

#[test]
fn an_inner_derivative_may_have_loops_buffers_and_structs() {
    assert_gradient!(levels::descend(&floats(4), 0.1));
    assert_gradient!(levels::response(&levels::Spring { stiffness: 2.0, anchor: [0.5, -1.0] }, [1.5, 0.25]));
}
