//! Stiff equations, by diffsol.
//!
//! Its formulas use many earlier steps, so their own derivatives could not start from a snapshot. The derivatives
//! take Radau's formula of order 5 over each of its steps instead, with the stages on its solution.

use super::error::Error;
use super::field::{Field, finite_or_zero};
use super::path::{Cursor, Tolerances};
use super::step::{Formula, Point, Step};
use diffsol::{
    NalgebraLU, NalgebraMat, NalgebraVec, OdeBuilder, OdeSolverMethod, OdeSolverStopReason, Vector,
};

const ROOT_6: f64 = 2.449_489_742_783_178;
const WEIGHTS: &[f64] = &[(16.0 - ROOT_6) / 36.0, (16.0 + ROOT_6) / 36.0, 1.0 / 9.0];

static RADAU: Formula = Formula {
    a: &[
        &[(88.0 - 7.0 * ROOT_6) / 360.0, (296.0 - 169.0 * ROOT_6) / 1800.0, (-2.0 + 3.0 * ROOT_6) / 225.0],
        &[(296.0 + 169.0 * ROOT_6) / 1800.0, (88.0 + 7.0 * ROOT_6) / 360.0, (-2.0 - 3.0 * ROOT_6) / 225.0],
        WEIGHTS,
    ],
    b: WEIGHTS,
    c: &[(4.0 - ROOT_6) / 10.0, (4.0 + ROOT_6) / 10.0, 1.0],
    inverse_sums: Some(&[(6.0 + 6.0 * ROOT_6) / 5.0, (6.0 - 6.0 * ROOT_6) / 5.0, 3.0]),
};

/// The solver starts afresh after this many steps, so that no more of them have to be held.
const LONGEST_RUN: usize = 1024;

/// Takes steps up to the end of the interval at most.
pub(super) fn advance(
    field: &dyn Field,
    tolerances: &Tolerances,
    cursor: &mut Cursor,
) -> Result<Vec<Step>, Error> {
    let Cursor { interval, share: origin, .. } = *cursor;
    let initial = cursor.state.clone();
    let n = initial.len() / 2;
    // The solver's time starts at zero, where floats are densest.
    let failure = |elapsed: f64| Error::StepUnderflow { time: field.time(interval, origin + elapsed) };
    let mut problem = OdeBuilder::<NalgebraMat<f64>>::new()
        .rtol(tolerances.limits.relative)
        .atol((0..2 * n).map(|at| tolerances.allowed_error(at, 0.0)))
        .rhs_implicit(
            |state, _, elapsed, pace| {
                pace.copy_from_slice(&field.probed_pace(Point { interval, share: origin + elapsed, state }));
            },
            // How the probe's pace depends on the state is left out, which costs Newton's method an iteration.
            |state, _, elapsed, change, product| {
                let point = Point { interval, share: origin + elapsed, state: &state[..n] };
                for (change, product) in change.chunks(n).zip(product.chunks_mut(n)) {
                    product.fill(0.0);
                    if change.iter().any(|&change| change != 0.0) {
                        product
                            .iter_mut()
                            .zip(field.times(point, change))
                            .for_each(|(to, slope)| *to = finite_or_zero(slope));
                    }
                }
            },
        )
        .init(|_, _, state| state.copy_from_slice(&initial), 2 * n)
        .build()
        .map_err(|_| failure(0.0))?;
    problem.ode_options.min_timestep = f64::MIN_POSITIVE;
    problem.ode_options.max_nonlinear_solver_failures = LONGEST_RUN;
    let mut solver = problem.bdf::<NalgebraLU<f64>>().map_err(|_| failure(0.0))?;
    solver.set_stop_time(1.0 - origin).map_err(|_| failure(0.0))?;

    let mut steps = Vec::new();
    let mut elapsed = 0.0;
    loop {
        let ends_interval =
            matches!(solver.step().map_err(|_| failure(elapsed))?, OdeSolverStopReason::TstopReached);
        let now = solver.state().t;
        let length = now - elapsed;
        let state = solver.state().y.clone_as_vec();
        if length <= 0.0 || state.iter().any(|it| !it.is_finite()) {
            return Err(failure(elapsed));
        }
        let own = |all: NalgebraVec<f64>| all.clone_as_vec()[..n].to_vec();
        let inner = RADAU.c[..2].iter().map(|along| solver.interpolate(elapsed + along * length).map(own));
        let mut stages = inner.collect::<Result<Vec<_>, _>>().map_err(|_| failure(elapsed))?;
        let end = state[..n].to_vec();
        stages.push(end.clone());
        steps.push(Step {
            formula: &RADAU,
            interval,
            start: origin + elapsed,
            length,
            stages,
            end,
            ends_interval,
        });
        elapsed = now;
        if ends_interval || steps.len() == LONGEST_RUN {
            cursor.move_to(origin + elapsed, state, ends_interval);
            return Ok(steps);
        }
    }
}
