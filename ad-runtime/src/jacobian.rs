//! Dense Jacobians: a row from each replay of one recording, or a column from each forward pass.

use crate::protocol::Filled;
use crate::tangent::{Flatten, Shadow, reshaped};
use crate::tape::Recording;

pub type Matrix = ndarray::Array2<f64>;

/// By columns if there are fewer of those and `pass` can give them, and otherwise by rows.
pub fn cheaper<S: Shadow, G: Shadow>(
    recording: &Recording<S, G>,
    pass: Option<impl FnMut(&G, &mut Column)>,
) -> Matrix {
    let is_tall = recording.zero_gradients.flat_len() < recording.zero_seed.flat_len();
    let columns = pass.filter(|_| is_tall).and_then(|pass| try_columns(&recording.zero_gradients, pass));
    columns.unwrap_or_else(|| by_rows(recording))
}

pub fn by_rows<S: Shadow, G: Shadow>(recording: &Recording<S, G>) -> Matrix {
    let shape = (recording.zero_seed.flat_len(), recording.zero_gradients.flat_len());
    let mut matrix = Matrix::zeros(shape);
    for (at, mut row) in matrix.outer_iter_mut().enumerate() {
        let gradients = recording.pull_back(unit(&recording.zero_seed, at));
        gradients.copy_to_flat(row.as_slice_mut().expect("a new array is in row-major order"));
    }
    matrix
}

/// For a function that has forward mode only. `pass` is `None` if an argument cannot be copied.
#[track_caller]
pub fn by_columns<G: Shadow>(zeros: &G, pass: Option<impl FnMut(&G, &mut Column)>) -> Matrix {
    const ADVICE: &str = "`jacobian` runs a function without `reverse` once for each column";
    let Some(pass) = pass else { panic!("{ADVICE}, so what it takes by value or `&mut` must be `Clone`") };
    let Some(matrix) = try_columns(zeros, pass) else { panic!("{ADVICE}, but its value changed") };
    matrix
}

/// `None` if the passes disagree about the value, as when the function draws random numbers.
fn try_columns<G: Shadow>(zeros: &G, mut pass: impl FnMut(&G, &mut Column)) -> Option<Matrix> {
    let mut run = |at| {
        let mut column = Column::default();
        pass(&unit(zeros, at), &mut column);
        column
    };
    // This runs even if there are no columns, to count the rows.
    let first = run(0);
    let mut matrix = Matrix::zeros((first.slopes.len(), zeros.flat_len()));
    let is_same = |(a, b): (&f64, &f64)| a == b || a.is_nan() && b.is_nan();
    for (at, mut slopes) in matrix.columns_mut().into_iter().enumerate() {
        let column = if at == 0 { &first } else { &run(at) };
        if column.values.len() != first.values.len() || !column.values.iter().zip(&first.values).all(is_same)
        {
            return None;
        }
        slopes.assign(&ndarray::aview1(&column.slopes));
    }
    Some(matrix)
}

fn unit<S: Shadow>(zeros: &S, at: usize) -> S {
    let (mut unit, mut passed) = (zeros.clone(), 0);
    unit.__map_floats(&mut |_| {
        passed += 1;
        f64::from(passed == at + 1)
    });
    unit
}

/// What one forward pass gives.
#[derive(Default)]
pub struct Column {
    values: Vec<f64>,
    slopes: Vec<f64>,
}

impl Column {
    /// Appends the result or an output, with its lazy shadow.
    pub fn push<T: Filled + Flatten + ?Sized>(&mut self, value: &T, lazy: impl Shadow) {
        self.values.extend(value.to_flat());
        self.slopes.extend(reshaped(value.zeros(), lazy).to_flat());
    }
}

/// An argument that a pass consumes or overwrites. Method resolution finds out whether it is `Clone`,
/// since a bound would take `jacobian` from functions that reverse mode can serve.
pub struct Argument<'a, T: ?Sized>(pub &'a T);

/// A source of copies of an argument, as it was before the function ran.
pub struct Spare<T: ?Sized>(Box<T>, fn(&Box<T>) -> Box<T>);

impl<T: ?Sized> Spare<T> {
    pub fn copy(&self) -> Box<T> {
        (self.1)(&self.0)
    }
}

impl<T: Clone> Argument<'_, T> {
    pub fn __spare(self) -> Option<Spare<T>> {
        Some(Spare(Box::new(self.0.clone()), Clone::clone))
    }
}
impl<T: Clone> Argument<'_, [T]> {
    pub fn __spare(self) -> Option<Spare<[T]>> {
        Some(Spare(self.0.into(), Clone::clone))
    }
}

pub trait Unique<T: ?Sized>: Sized {
    fn __spare(self) -> Option<Spare<T>> {
        None
    }
}
impl<T: ?Sized> Unique<T> for Argument<'_, T> {}
