//! One step of a Runge-Kutta formula, and the way of a tangent or an adjoint through it.
//!
//! Stage `i` takes the pace `kᵢ` at `y + h Σ aᵢⱼ kⱼ`, and the step ends at `y + h Σ bᵢ kᵢ`. Tangents obey the same
//! equations. The adjoints of the paces obey their transpose.

use super::field::Field;
use crate::implicit::lu::Lu;
use crate::implicit::vectors::{add_scaled, scaled};

#[derive(Clone, Copy)]
pub(super) struct Point<'a> {
    pub interval: usize,
    pub share: f64,
    pub state: &'a [f64],
}

pub(super) struct Formula {
    /// The rows of an explicit one end before the diagonal.
    pub a: &'static [&'static [f64]],
    pub b: &'static [f64],
    /// How far along the step each stage is.
    pub c: &'static [f64],
    /// For an implicit one, whose last stage is its end: the sums of the rows of the inverse of `a`.
    pub inverse_sums: Option<&'static [f64]>,
}

#[derive(Clone)]
pub(super) struct Step {
    pub formula: &'static Formula,
    pub interval: usize,
    pub start: f64,
    pub length: f64,
    pub stages: Vec<Vec<f64>>,
    pub end: Vec<f64>,
    pub ends_interval: bool,
}

/// A derivative at each stage, and at the step's other end.
pub(super) struct Passed {
    pub stages: Vec<Vec<f64>>,
    pub end: Vec<f64>,
}

/// Whether a stage's derivative is asked for to be kept, or only on the way to it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Call {
    Final,
    Trial,
}

impl Step {
    pub fn point(&self, stage: usize) -> Point<'_> {
        let share = self.start + self.formula.c[stage] * self.length;
        Point { interval: self.interval, share, state: &self.stages[stage] }
    }

    /// The tangents of the stages' states. `push` gives that of a stage's pace from that of its state.
    pub fn forwards(
        &self,
        field: &dyn Field,
        start: &[f64],
        push: impl Fn(usize, &[f64]) -> Vec<f64>,
    ) -> Passed {
        let Formula { a, b, inverse_sums, .. } = self.formula;
        if inverse_sums.is_some() {
            let forced: Vec<_> = (0..b.len()).map(|stage| push(stage, &vec![0.0; start.len()])).collect();
            let known = a.iter().flat_map(|row| advanced(start, self.length, row, &forced)).collect();
            let stages = self.solve(field, known, false);
            return Passed { end: stages[b.len() - 1].clone(), stages };
        }
        let mut stages = Vec::new();
        let mut paces = Vec::new();
        for (stage, row) in a.iter().enumerate() {
            stages.push(advanced(start, self.length, row, &paces));
            paces.push(push(stage, &stages[stage]));
        }
        Passed { stages, end: advanced(start, self.length, b, &paces) }
    }

    /// The adjoints of the stages' paces. `pull` gives that of a stage's state from that of its pace.
    pub fn backwards(
        &self,
        field: &dyn Field,
        seed: &[f64],
        mut pull: impl FnMut(usize, &[f64], Call) -> Vec<f64>,
    ) -> Passed {
        let Formula { a, b, inverse_sums, .. } = self.formula;
        let zeros = vec![0.0; seed.len()];
        let mut stages: Vec<_> = b.iter().map(|weight| scaled(seed, self.length * weight)).collect();
        let spread = |stages: &mut [Vec<f64>], stage: usize, pulled: &[f64]| {
            stages
                .iter_mut()
                .zip(a[stage])
                .for_each(|(sum, share)| add_scaled(sum, self.length * share, pulled));
        };
        if let Some(inverse_sums) = inverse_sums {
            (0..b.len()).for_each(|stage| spread(&mut stages, stage, &pull(stage, &zeros, Call::Trial)));
            let stages = self.solve(field, stages.concat(), true);
            (0..b.len()).for_each(|stage| _ = pull(stage, &stages[stage], Call::Final));
            // The sum of what was pulled is the same, but would cancel where the equation is stiff.
            return Passed { end: advanced(&zeros, self.length.recip(), inverse_sums, &stages), stages };
        }
        let mut end = seed.to_vec();
        for stage in (0..b.len()).rev() {
            let pulled = pull(stage, &stages[stage], Call::Final);
            spread(&mut stages, stage, &pulled);
            add_scaled(&mut end, 1.0, &pulled);
        }
        Passed { stages, end }
    }

    /// The `u` with `uᵢ - h Σ aᵢⱼ Jⱼ uⱼ = knownᵢ`, or with the transposes of `a` and of each stage's Jacobian `J`.
    fn solve(&self, field: &dyn Field, known: Vec<f64>, is_transposed: bool) -> Vec<Vec<f64>> {
        let n = self.end.len();
        let size = known.len();
        let mut matrix = vec![0.0; size * size];
        matrix.iter_mut().step_by(size + 1).for_each(|diagonal| *diagonal = 1.0);
        let mut unit = vec![0.0; n];
        for j in 0..self.stages.len() {
            for column in 0..n {
                unit[column] = 1.0;
                for (row, slope) in field.times(self.point(j), &unit).into_iter().enumerate() {
                    for i in 0..self.stages.len() {
                        let a = self.formula.a;
                        let (share, row, column) =
                            if is_transposed { (a[j][i], column, row) } else { (a[i][j], row, column) };
                        matrix[(i * n + row) * size + j * n + column] -= self.length * share * slope;
                    }
                }
                unit[column] = 0.0;
            }
        }
        match Lu::of(&matrix, size) {
            Ok(lu) => lu.solve(&known).chunks(n).map(<[f64]>::to_vec).collect(),
            Err(_) => panic!(
                "the solution has no derivative that floats can hold at the time {}: the rate's Jacobian is not \
                 finite there, or is too stiff for the step",
                field.time(self.interval, self.start)
            ),
        }
    }
}

/// `start + length Σ sharesᵢ pacesᵢ`.
pub(super) fn advanced(start: &[f64], length: f64, shares: &[f64], paces: &[Vec<f64>]) -> Vec<f64> {
    let mut sum = start.to_vec();
    shares.iter().zip(paces).for_each(|(share, pace)| add_scaled(&mut sum, length * share, pace));
    sum
}
