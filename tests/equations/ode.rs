use crate::*;
use pullback::ode::{self, Error, Limits, Ode};
use pullback::{Differentiable, autodiff};

/// Prey and predators, in seasons.
#[derive(Clone, Differentiable)]
pub struct Hunt {
    pub rates: Vec<f64>,
}

#[autodiff(hessian)]
impl Ode for Hunt {
    fn rate(&self, time: f64, y: &[f64]) -> Vec<f64> {
        vec![
            y[0] * (self.rates[0] - y[1]) + 0.2 * (self.rates[2] * time).sin(),
            y[1] * (y[0] - self.rates[1]),
        ]
    }
}

/// Three rates, the initial state and three times.
pub const POINT: [f64; 8] = [1.1, 0.8, 2.0, 1.5, 0.6, 0.2, 1.0, 2.5];

#[autodiff(hessian)]
fn adaptive(x: &[f64]) -> f64 {
    let limits = Limits::default().tolerances(1e-10, 1e-10);
    score(&ode::solve(&Hunt { rates: x[..3].to_vec() }, &x[3..5], &x[5..], limits).unwrap().concat())
}

/// By many steps of the classical formula of order 4.
#[autodiff(hessian)]
pub fn unrolled(x: &[f64]) -> f64 {
    let hunt = Hunt { rates: x[..3].to_vec() };
    let moved = |y: &[f64], h: f64, k: &[f64]| vec![y[0] + h * k[0], y[1] + h * k[1]];
    let mut y = x[3..5].to_vec();
    let mut all = y.clone();
    for span in x[5..].windows(2) {
        let h = (span[1] - span[0]) / 300.0;
        for step in 0..300 {
            let t = span[0] + h * step as f64;
            let k1 = hunt.rate(t, &y);
            let k2 = hunt.rate(t + 0.5 * h, &moved(&y, 0.5 * h, &k1));
            let k3 = hunt.rate(t + 0.5 * h, &moved(&y, 0.5 * h, &k2));
            let k4 = hunt.rate(t + h, &moved(&y, h, &k3));
            for i in 0..2 {
                y[i] += h / 6.0 * (k1[i] + 2.0 * k2[i] + 2.0 * k3[i] + k4[i]);
            }
        }
        all.extend_from_slice(&y);
    }
    score(&all)
}

#[test]
fn a_solution_has_the_derivatives_of_unrolled_steps() {
    assert_same_derivatives!(adaptive, unrolled, &POINT, 1e-8);
}

#[test]
fn times_may_fall_or_repeat() {
    for times in [[2.0, 1.5, 0.5], [1.0, 1.0, 2.0], [0.0, 1.0, 1.0]] {
        assert_same_derivatives!(adaptive, unrolled, &[&POINT[..5], &times].concat(), 1e-8);
    }
}

/// `y' = inflow - speed * y`, where the inflow stops at a time.
#[derive(Clone, Differentiable)]
pub struct Infusion {
    pub speed: f64,
    pub inflow: f64,
    pub until: f64,
}

#[autodiff(hessian)]
impl Ode for Infusion {
    fn rate(&self, time: f64, y: &[f64]) -> Vec<f64> {
        let inflow = if time < self.until { self.inflow } else { 0.0 };
        y.iter().map(|y| inflow - self.speed * y).collect()
    }
}

#[autodiff(hessian, wrt(x))]
fn infused(x: &[f64], copies: usize, end: f64) -> f64 {
    let infusion = Infusion { speed: x[0], inflow: x[1], until: x[2] };
    ode::solve(&infusion, &vec![x[3]; copies], &[0.0, x[2], end], Limits::default()).unwrap()[2][0]
}

#[autodiff(hessian, wrt(x))]
pub fn infused_exactly(x: &[f64], _copies: usize, end: f64) -> f64 {
    let level = x[1] / x[0];
    (level + (x[3] - level) * (-x[0] * x[2]).exp()) * (-x[0] * (end - x[2])).exp()
}

#[test]
fn a_rate_may_jump_at_a_given_time() {
    assert_same_derivatives!(infused, infused_exactly, &[0.7, 2.0, 1.5, 0.3], 1e-7, 1, 3.0);
}

#[test]
fn a_state_at_rest_has_the_derivatives_of_one_that_moves() {
    assert_same_derivatives!(infused, infused_exactly, &[2.0, 0.0, 1.5, 0.0], 1e-6, 1, 3.0);
}

#[test]
fn a_long_solution_takes_its_steps_again() {
    let x = [2.0, 2.0, 1.5, 0.3];
    let direction = waves(4);
    // This many copies make its steps too large to keep.
    let (gradient, product) = infused::grad_and_hvp(&x, 4000, 3.0, &direction);
    let expected = infused_exactly::grad_and_hvp(&x, 1, 3.0, &direction);
    assert_near(&gradient, &expected.0, 1e-7);
    assert_near(&product, &expected.1, 1e-7);
}

#[derive(Clone, Copy, Differentiable)]
pub enum Odd {
    BlowsUp,
    Thermostat,
    Tank(f64),
    Short,
}

#[autodiff]
impl Ode for Odd {
    fn rate(&self, _: f64, y: &[f64]) -> Vec<f64> {
        match *self {
            Self::BlowsUp => vec![y[0] * y[0]],
            Self::Thermostat => vec![if y[0] < 2.0 { y[0] } else { 0.5 * y[0] }],
            Self::Tank(inflow) => vec![inflow - y[0].sqrt()],
            Self::Short => Vec::new(),
        }
    }
}

#[test]
fn bad_equations_are_errors() {
    let limits = Limits::default();
    let solve = |odd: Odd, times: &[f64], limits| ode::solve(&odd, &[1.0], times, limits).unwrap_err();
    let is_near = |time: f64, expected: f64| (time - expected).abs() < 1e-4;
    assert!(
        matches!(solve(Odd::BlowsUp, &[0.0, 2.0], limits), Error::StepUnderflow { time, .. } if is_near(time, 1.0))
    );
    for limits in [limits, limits.tolerances(1e-5, 1e-5)] {
        assert!(
            matches!(solve(Odd::Thermostat, &[0.0, 2.0], limits), Error::Jump { time, .. } if (time - 2_f64.ln()).abs() < 1e-2)
        );
    }
    assert!(matches!(solve(Odd::Short, &[0.0, 1.0], limits), Error::WrongShape { .. }));
    assert!(matches!(solve(Odd::Tank(f64::NAN), &[0.0, 1.0], limits), Error::NotFinite { .. }));
    assert_eq!(solve(Odd::BlowsUp, &[], limits), Error::WrongTimes);
    assert_eq!(solve(Odd::BlowsUp, &[0.0, 0.2, 0.1], limits), Error::WrongTimes);
    assert_eq!(solve(Odd::BlowsUp, &[0.0, 0.2], limits.tolerances(1e-6, 0.0)), Error::WrongTolerance);

    let infusion = |speed| Infusion { speed, inflow: 1.0, until: 0.5 };
    let unannounced = ode::solve(&infusion(1.0), &[1.0], &[0.0, 1.0], limits);
    assert!(matches!(unannounced, Err(Error::Jump { time, .. }) if is_near(time, 0.5)));
    let stiff = ode::solve(&infusion(1e6), &[1.0], &[0.0, 0.5], limits.steps(300));
    assert!(matches!(stiff, Err(Error::TooManySteps { .. })));
}

#[test]
fn an_infinite_slope_that_nobody_asks_for_does_no_harm() {
    #[autodiff]
    fn level(inflow: f64) -> f64 {
        ode::solve(&Odd::Tank(inflow), &[0.0], &[0.0, 1.0], Limits::default()).unwrap()[1][0]
    }
    let slope = (level(1.001) - level(0.999)) / 0.002;
    assert_near(&[level::grad(1.0), level::jvp(1.0, 1.0).1], &[slope; 2], 1e-5);
}

#[cfg(feature = "prob")]
#[test]
fn a_model_may_solve() {
    use pullback::prob::*;

    #[pullback::probabilistic]
    fn decay(seen: f64, is_solved: bool) {
        let speed = sample!("speed", Normal::new(1.0, 0.3));
        let infusion = Infusion { speed, inflow: 0.0, until: 0.0 };
        let left = if is_solved {
            ode::solve(&infusion, &[1.0], &[0.0, 2.0], Limits::default())
                .map_or(f64::NAN, |states| states[1][0])
        } else {
            (-2.0 * speed).exp()
        };
        observe!("left", Normal::new(left, 0.1), seen);
    }
    let [found, expected] = [true, false].map(|is_solved| {
        let mut gradient = [0.0];
        let value = decay::log_density(0.3, is_solved).value_and_grad(&[0.8], &mut gradient);
        [value, gradient[0]]
    });
    assert_near(&found, &expected, 1e-6);
}
