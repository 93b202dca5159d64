//! What `assert_gradient!` runs.
//!
//! A function is seen as a map from the floats of its differentiated arguments to those of its
//! result and its `&mut` outputs. Forward mode and finite differences give that map's Jacobian a
//! column at a time, and reverse mode a row at a time. The three are compared entry by entry, and
//! batches with single directions. Second derivatives are compared with differences of the gradient.

mod differences;
mod original;
mod trial;

pub use original::{Cloneable, NotCloneable, Original};
pub use trial::{Floats, Trial};

use crate::tangent::Leaf;
use differences::{Column, agree};
use std::panic::{AssertUnwindSafe, catch_unwind};
use trial::{Probe, Twist, WEIGHT};

/// Of a larger Jacobian, this many evenly spread rows and columns are checked.
const MOST_PROBES: usize = 1024;

/// What was generated for a function.
#[derive(Clone, Copy, Debug)]
pub struct Check {
    pub name: &'static str,
    pub forward: bool,
    pub reverse: bool,
    pub hessian: bool,
    /// Whether the value is promised bit for bit.
    pub exact: bool,
}

/// Calls the function once, as the trial directs.
type Call<'a> = dyn FnMut(&mut Trial<'_>) + 'a;

/// Stands in for the check of a function that cannot have one.
#[track_caller]
pub fn refuse(name: &str, obstacle: &str) {
    panic!("`assert_gradient!` cannot check `{name}`, because {obstacle}; check a function that calls it")
}

impl Check {
    /// Panics at the first disagreement.
    #[track_caller]
    pub fn run(self, call: &mut Call<'_>) {
        let plain = Trial::run(Probe::Plain, Twist::None, None, call);
        if let Err(fault) = (Comparison { check: self, plain: &plain, call }).compare() {
            panic!("the gradient check of `{}` failed: {fault}", self.name);
        }
    }
}

struct Comparison<'a, 'call> {
    check: Check,
    plain: &'a Trial<'a>,
    call: &'a mut Call<'call>,
}

impl<'a> Comparison<'a, '_> {
    fn compare(&mut self) -> Result<(), String> {
        let inputs = &self.plain.inputs;
        let outputs = &self.plain.outputs;
        let columns = spread(inputs.leaves.len());
        let rows = spread(outputs.leaves.len());
        if columns.is_empty() || rows.is_empty() {
            return self.compare_values_only();
        }

        let mut reverse_rows = Vec::new();
        for &row in &rows {
            let is_seeded = self.check.reverse && self.plain.can_seed(row);
            reverse_rows.push(is_seeded.then(|| self.slopes(Probe::Seed(row), &columns)).transpose()?);
        }
        let row_sizes: Vec<_> = reverse_rows.iter().map(|row| largest(row.iter().flatten())).collect();

        for (across, &column) in columns.iter().enumerate() {
            let forward =
                self.check.forward.then(|| self.slopes(Probe::Tangent(column), &rows)).transpose()?;
            let column_size = largest(forward.iter().flatten());
            let values: Vec<_> = rows.iter().map(|&row| outputs.leaves[row]).collect();
            let mut differences =
                Column::new(inputs.leaves[column], values, |x| self.values(column, x, &rows));

            for (down, &row) in rows.iter().enumerate() {
                let forward = forward.as_ref().map(|slopes| slopes[down]);
                let reverse = reverse_rows[down].as_ref().map(|slopes| slopes[across]);
                let size = column_size.max(row_sizes[down]);
                if let Some(numbers) = disagreement(forward, reverse, &mut differences, down, size) {
                    let of = outputs.describe(row);
                    let by = inputs.describe(column);
                    return Err(format!("the derivative of {of} with respect to {by} is {numbers}"));
                }
            }
        }
        if self.check.hessian && self.check.reverse { self.compare_second(&columns) } else { Ok(()) }
    }

    fn compare_second(&mut self, columns: &[usize]) -> Result<(), String> {
        let plain = self.plain;
        let inputs = &self.plain.inputs;
        let columns: Vec<_> = columns.iter().copied().filter(|&column| !plain.is_output(column)).collect();
        let epsilon = plain.outputs.leaves[0].epsilon;
        let gradient = self.slopes(Probe::Seed(0), &columns)?;
        let gradient: Vec<_> = columns
            .iter()
            .zip(gradient)
            .map(|(&at, value)| Leaf { value, epsilon: epsilon.max(inputs.leaves[at].epsilon) })
            .collect();
        for &column in &columns {
            let bends =
                picked(&Trial::run(Probe::Curvature(column), Twist::None, Some(plain), self.call), &columns);
            let gradient_at = |x| self.moved(Probe::Seed(0), column, x).map(|trial| picked(&trial, &columns));
            let mut differences = Column::new(inputs.leaves[column], gradient.clone(), gradient_at);
            for (down, &bend) in bends.iter().enumerate() {
                let residue = 64.0 * differences.epsilon(down) * largest(bends.iter());
                if let Some(estimate) = differences.contradiction(down, bend, residue) {
                    let first = inputs.describe(columns[down]);
                    let second = inputs.describe(column);
                    return Err(format!(
                        "the second derivative with respect to {first} and {second} is {bend:?}, but \
                         {estimate:?} by finite differences"
                    ));
                }
            }
        }
        Ok(())
    }

    /// A Jacobian with no entries still leaves each mode a value to get right.
    fn compare_values_only(&mut self) -> Result<(), String> {
        let modes = [(self.check.forward, Probe::Tangent(0)), (self.check.reverse, Probe::Seed(0))];
        for (_, probe) in modes.into_iter().filter(|&(is_generated, _)| is_generated) {
            self.slopes(probe, &[])?;
        }
        Ok(())
    }

    /// The `wanted` entries of a row or a column of the Jacobian, once a batch has given the same.
    fn slopes(&mut self, probe: Probe, wanted: &[usize]) -> Result<Vec<f64>, String> {
        let single = self.derivative(probe, Twist::None)?;
        let batch = self.derivative(probe, Twist::Batched)?;
        let plain = self.plain;
        let mode = if single.is_forward() { "forward" } else { "reverse" };
        if let Some(stray) = batch.stray {
            return Err(format!("a batch in {mode} mode gives {stray:?} for a direction that is zero"));
        }
        let slopes = picked(&single, wanted);
        let again = picked(&batch, wanted);
        let epsilon = plain
            .inputs
            .leaves
            .iter()
            .chain(&plain.outputs.leaves)
            .fold(0.0, |most, leaf| leaf.epsilon.max(most));
        // Sums may be taken in another order, and what cancels in them is as large as the value may be.
        let residue = 64.0
            * epsilon
            * largest(slopes.iter().chain(plain.outputs.leaves.iter().map(|leaf| &leaf.value)));
        let differs =
            |(a, b): (&f64, &f64)| (a.is_finite() || b.is_finite()) && !agree(*a, *b, epsilon, residue);
        let Some(at) = slopes.iter().zip(&again).position(differs) else { return Ok(slopes) };
        let (of, by) = match probe {
            Probe::Seed(row) => (row, wanted[at]),
            Probe::Tangent(column) | Probe::Curvature(column) => (wanted[at], column),
            Probe::Plain => unreachable!("it has no slopes"),
        };
        let of = plain.outputs.describe(of);
        let by = plain.inputs.describe(by);
        let single = slopes[at];
        let batch = again[at];
        Err(format!(
            "the derivative of {of} with respect to {by} is {single:?} in {mode} mode, but {batch:?} in a \
             batch"
        ))
    }

    /// A call in one mode, once its value has proved right.
    fn derivative(&mut self, probe: Probe, twist: Twist) -> Result<Trial<'a>, String> {
        let trial = Trial::run(probe, twist, Some(self.plain), self.call);
        let mode = if trial.is_forward() { "forward" } else { "reverse" };
        let plain = &self.plain.outputs;
        let found = &trial.outputs;
        if !plain.has_shape_of(found) {
            return Err(format!("its value has another shape in {mode} mode than in the plain function"));
        }
        let differs = |(plain, found): (&Leaf, &Leaf)| {
            let is_same = plain.value.to_bits() == found.value.to_bits()
                || plain.value.is_nan() && found.value.is_nan();
            let is_close = || agree(plain.value, found.value, plain.epsilon, 64.0 * plain.epsilon);
            !(is_same || !self.check.exact && is_close())
        };
        if let Some(at) = plain.leaves.iter().zip(&found.leaves).position(differs) {
            let what = plain.describe(at);
            let found = found.leaves[at].value;
            let plain = plain.leaves[at].value;
            return Err(format!(
                "the value of {what} is {found:?} in {mode} mode, but {plain:?} in the plain function"
            ));
        }
        Ok(trial)
    }

    /// A call with one input moved to `x`, unless that leaves the function's domain.
    fn moved(&mut self, probe: Probe, at: usize, x: f64) -> Option<Trial<'a>> {
        let run = || Trial::run(probe, Twist::Moved { at, x }, Some(self.plain), self.call);
        catch_unwind(AssertUnwindSafe(run))
            .ok()
            .filter(|trial| trial.outputs.has_shape_of(&self.plain.outputs))
    }

    /// The `wanted` outputs of such a call.
    fn values(&mut self, at: usize, x: f64, wanted: &[usize]) -> Option<Vec<f64>> {
        let outputs = self.moved(Probe::Plain, at, x)?.outputs;
        Some(wanted.iter().map(|&row| outputs.leaves[row].value).collect())
    }
}

fn picked(trial: &Trial, wanted: &[usize]) -> Vec<f64> {
    // Adding zero keeps the weight's sign off a zero in the report.
    wanted.iter().map(|&at| trial.derivatives[at] / WEIGHT + 0.0).collect()
}

/// Two numbers that should be one entry of the Jacobian, whose neighbours are as large as `size`.
fn disagreement(
    forward: Option<f64>,
    reverse: Option<f64>,
    differences: &mut Column<impl FnMut(f64) -> Option<Vec<f64>>>,
    row: usize,
    size: f64,
) -> Option<String> {
    let epsilon = differences.epsilon(row);
    // Terms that cancel in this entry leave a residue in proportion to their own size.
    let residue = 64.0 * epsilon * size;
    for (mode, slope) in [("forward", forward), ("reverse", reverse)] {
        if let Some(slope) = slope
            && let Some(estimate) = differences.contradiction(row, slope, residue)
        {
            return Some(format!("{slope:?} in {mode} mode, but {estimate:?} by finite differences"));
        }
    }
    // Differences are blind at kinks, where the modes must still follow one convention.
    let forward = forward?;
    let reverse = reverse?;
    let is_alike = agree(forward, reverse, epsilon, residue + differences.noise(row))
        || !forward.is_finite() && !reverse.is_finite();
    (!is_alike).then(|| format!("{forward:?} in forward mode, but {reverse:?} in reverse mode"))
}

/// The indices below `len`, or as many as are affordable, with the first and the last.
fn spread(len: usize) -> Vec<usize> {
    let count = len.min(MOST_PROBES);
    (0..count).map(|at| at * (len - 1) / (count - 1).max(1)).collect()
}

fn largest<'a>(slopes: impl Iterator<Item = &'a f64>) -> f64 {
    slopes.filter(|slope| slope.is_finite()).fold(0.0, |most, slope| most.max(slope.abs()))
}
