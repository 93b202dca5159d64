//! Robertson's chemical reactions, whose rates span nine orders of magnitude, by diffsol's BDF method.
//!
//! `cargo run -p pullback-stiff-ode`

use diffsol::{DenseMatrix, DiffsolError, NalgebraLU, NalgebraMat, OdeBuilder, OdeSolverMethod};
use pullback::autodiff;

const RATES: [f64; 3] = [0.04, 1e4, 3e7];
const TIMES: [f64; 6] = [0.4, 4.0, 40.0, 4e2, 4e4, 4e6];

#[autodiff(forward, wrt(y, change))]
fn reactions(y: &[f64], rates: &[f64], change: &mut [f64]) {
    let (forth, back, onward) = (rates[0] * y[0], rates[1] * y[1] * y[2], rates[2] * y[1] * y[1]);
    change[0] = back - forth;
    change[1] = forth - back - onward;
    change[2] = onward;
}

/// The three concentrations at each of [`TIMES`].
fn solve() -> Result<Vec<[f64; 3]>, DiffsolError> {
    let problem = OdeBuilder::<NalgebraMat<f64>>::new()
        .p(RATES)
        .rtol(1e-8)
        .atol([1e-14])
        .rhs_implicit(
            |y, rates, _, change| reactions(y, rates, change),
            // diffsol builds the Jacobian from its products with vectors, which is what forward mode gives.
            |y, rates, _, v, product| _ = reactions::jvp(y, rates, &mut [0.0; 3], v, product),
        )
        .init(|_, _, y| y.copy_from_slice(&[1.0, 0.0, 0.0]), 3)
        .build()?;
    let (states, _) = problem.bdf::<NalgebraLU<f64>>()?.solve_dense(&TIMES)?;
    Ok((0..TIMES.len()).map(|time| [0, 1, 2].map(|species| states.get_index(species, time))).collect())
}

fn main() -> Result<(), DiffsolError> {
    for (time, [a, b, c]) in TIMES.into_iter().zip(solve()?) {
        println!("t = {time:5.0e}   {a:.6e}   {b:.6e}   {c:.6e}");
    }
    Ok(())
}

#[test]
fn the_solution_is_that_of_another_solver() {
    // From SciPy's Radau method, at a relative tolerance of 1e-12.
    let known =
        [[7.15827069e-01, 9.18553476e-06, 2.84163746e-01], [5.16809601e-04, 2.06829449e-09, 9.99483188e-01]];
    let found = solve().unwrap();
    for (found, known) in [found[2], found[5]].as_flattened().iter().zip(known.as_flattened()) {
        assert!((found / known - 1.0).abs() < 1e-5, "{found} and {known}");
    }
}
