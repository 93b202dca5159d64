//! The method of Dormand and Prince (1980): order 5, with steps chosen by an estimate of order 4.

use super::error::Error;
use super::field::Field;
use super::path::{Cursor, Tolerances};
use super::step::{Formula, Point, Step, advanced};
use crate::implicit::vectors::largest_magnitude;

static FORMULA: Formula = Formula {
    a: &[
        &[],
        &[1.0 / 5.0],
        &[3.0 / 40.0, 9.0 / 40.0],
        &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0],
        &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0],
        &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0],
    ],
    b: &[35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0],
    c: &[0.0, 1.0 / 5.0, 3.0 / 10.0, 4.0 / 5.0, 8.0 / 9.0, 1.0],
    inverse_sums: None,
};

/// The share of each stage's pace in the estimate of the error, and last that of the pace at the end.
const ERROR: [f64; 7] =
    [71.0 / 57600.0, 0.0, -71.0 / 16695.0, 71.0 / 1920.0, -17253.0 / 339_200.0, 22.0 / 525.0, -1.0 / 40.0];

/// The share of an interval that is tried first, if no step has been taken yet.
const FIRST_STEP: f64 = 1e-4;

/// Takes one step.
pub(super) fn advance(
    field: &dyn Field,
    tolerances: &Tolerances,
    cursor: &mut Cursor,
) -> Result<Step, Error> {
    let Cursor { interval, share: start, .. } = *cursor;
    let n = cursor.state.len() / 2;
    let [from, to] = field.span(interval);
    let duration = (to - from).abs();
    let pace_at = |share, state: &[f64]| field.probed_pace(Point { interval, share, state });
    let mut paces = vec![cursor.pace.take().unwrap_or_else(|| pace_at(start, &cursor.state))];
    let mut wanted = match cursor.next_step {
        _ if duration == 0.0 => 1.0,
        Some(time) => time / duration,
        None => FIRST_STEP,
    };
    let mut most_growth = 5.0;
    loop {
        // No sliver is left for the step after it.
        let ends_interval = 1.01 * wanted >= 1.0 - start;
        let end = if ends_interval { 1.0 } else { start + wanted };
        let length = end - start;
        if !ends_interval && length <= 4.0 * f64::EPSILON * start.max(f64::MIN_POSITIVE) {
            return Err(Error::StepUnderflow { time: field.time(interval, start) });
        }
        paces.truncate(1);
        let mut stages = vec![cursor.state[..n].to_vec()];
        for (row, along) in FORMULA.a.iter().zip(FORMULA.c).skip(1) {
            let stage = advanced(&cursor.state, length, row, &paces);
            paces.push(pace_at(start + along * length, &stage));
            stages.push(stage[..n].to_vec());
        }
        let state = advanced(&cursor.state, length, FORMULA.b, &paces);
        paces.push(pace_at(end, &state));

        let errors = advanced(&vec![0.0; 2 * n], length, &ERROR, &paces);
        let allowed = |at: usize| tolerances.allowed_error(at, state[at].abs().max(cursor.state[at].abs()));
        let error = largest_magnitude((0..2 * n).map(|at| errors[at] / allowed(at)));
        let error =
            if error.is_nan() || state.iter().any(|it| !it.is_finite()) { f64::INFINITY } else { error };
        let proposed = length * (0.9 * libm::pow(error, -0.2)).clamp(0.2, most_growth);
        if error > 1.0 {
            wanted = proposed;
            most_growth = 1.0;
            continue;
        }
        if duration > 0.0 {
            // A step that the interval has cut short says little about the next.
            cursor.next_step = Some(
                duration * if length < wanted { proposed.max(wanted.min(5.0 * proposed)) } else { proposed },
            );
        }
        let step = Step {
            formula: &FORMULA,
            interval,
            start,
            length,
            stages,
            end: state[..n].to_vec(),
            ends_interval,
        };
        cursor.pace = paces.pop();
        cursor.move_to(end, state, ends_interval);
        return Ok(step);
    }
}
