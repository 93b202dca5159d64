use crate::ode::{Hunt, Infusion, Odd, POINT, infused_exactly, unrolled};
use crate::*;
use pullback::autodiff;
use pullback::ode::{Error, Limits, solve_stiff};

#[autodiff(hessian)]
fn implicit_hunt(x: &[f64]) -> f64 {
    let limits = Limits::default().tolerances(1e-9, 1e-9);
    score(&solve_stiff(&Hunt { rates: x[..3].to_vec() }, &x[3..5], &x[5..], limits).unwrap().concat())
}

#[test]
fn a_solution_has_the_derivatives_of_unrolled_steps() {
    assert_same_derivatives!(implicit_hunt, unrolled, &POINT, 1e-6);
    assert_same_derivatives!(implicit_hunt, unrolled, &[&POINT[..5], &[1.0, 1.0, 0.5]].concat(), 1e-6);
}

#[autodiff(hessian, wrt(x))]
fn infused(x: &[f64], copies: usize, end: f64) -> f64 {
    let infusion = Infusion { speed: x[0], inflow: x[1], until: x[2] };
    let limits = Limits::default().tolerances(1e-8, 1e-12).steps(2000);
    solve_stiff(&infusion, &vec![x[3]; copies], &[0.0, x[2], end], limits).unwrap()[2][0]
}

#[test]
fn a_fast_decay_takes_few_steps() {
    assert_same_derivatives!(infused, infused_exactly, &[1e6, 2e6, 1.5, 0.3], 1e-5, 1, 1.5 + 1e-6);
}

#[test]
fn a_state_at_rest_has_the_derivatives_of_one_that_moves() {
    assert_same_derivatives!(infused, infused_exactly, &[2.0, 0.0, 1.5, 0.0], 1e-5, 1, 3.0);
}

#[test]
fn bad_equations_are_errors() {
    let solve = |odd: Odd| {
        solve_stiff(&odd, &[1.0], &[0.0, 2.0], Limits::default().tolerances(1e-5, 1e-8)).unwrap_err()
    };
    assert!(matches!(solve(Odd::BlowsUp), Error::StepUnderflow { time, .. } if (time - 1.0).abs() < 1e-2));
    assert!(matches!(solve(Odd::Thermostat), Error::Jump { .. }));
    assert!(matches!(solve(Odd::Short), Error::WrongShape { .. }));
}
