//! Jacobians and Hessians: rows from replays of one recording, or columns from forward passes.

mod coloured;
mod probing;

pub use coloured::JacobianPattern;
pub use probing::Probing;

use crate::protocol::{Filled, directions_of, spread_all};
use crate::tangent::{Directions, Flatten, Many, Shadow, Tangential, Wide};
use crate::tape::Recording;

pub type Matrix = ndarray::Array2<f64>;

/// The directions of one pass. They fill the widest vectors.
pub const BATCH: Many<8> = Many;

/// One forward pass along given tangents. It is told whether to use up the arguments, or else copies.
pub trait Pass<G: Tangential, D: Directions>: FnMut(&Wide<G, D>, &mut Columns<D>, bool) {}
impl<G: Tangential, D: Directions, F: FnMut(&Wide<G, D>, &mut Columns<D>, bool)> Pass<G, D> for F {}

/// Something to make of products with a Jacobian. Generated code calls the method for the modes that it has.
pub trait Task {
    type Along: Directions;
    type Output;

    /// Whether `by_either` is to get a recording.
    fn wants_rows(&self, zeros: &impl Tangential, can_repeat: bool) -> bool;

    #[track_caller]
    fn by_rows<S: Tangential, G: Tangential>(self, recording: Recording<S, G, Self::Along>) -> Self::Output;

    #[track_caller]
    fn by_columns<G: Tangential>(
        self,
        zeros: &G,
        can_repeat: bool,
        pass: impl Pass<G, Self::Along>,
    ) -> Self::Output;

    #[track_caller]
    fn by_either<S: Tangential, G: Tangential>(
        self,
        recording: Option<Recording<S, G, Self::Along>>,
        zeros: &G,
        can_repeat: bool,
        pass: impl Pass<G, Self::Along>,
    ) -> Self::Output;
}

/// The task of `jacobian`.
pub struct Dense;

impl Task for Dense {
    type Along = Many<8>;
    type Output = Matrix;

    /// Nothing can beat one forward pass that gives every column.
    fn wants_rows(&self, zeros: &impl Tangential, _: bool) -> bool {
        zeros.flat_len() > Self::Along::WIDTH
    }

    fn by_rows<S: Tangential, G: Tangential>(self, recording: Recording<S, G, Self::Along>) -> Matrix {
        by_rows(&recording)
    }

    fn by_columns<G: Tangential>(
        self,
        zeros: &G,
        can_repeat: bool,
        pass: impl Pass<G, Self::Along>,
    ) -> Matrix {
        by_columns(BATCH, zeros, can_repeat, pass)
    }

    /// By columns if there is no recording, or if they are fewer than its rows and `pass` can be repeated.
    fn by_either<S: Tangential, G: Tangential>(
        self,
        recording: Option<Recording<S, G, Self::Along>>,
        zeros: &G,
        can_repeat: bool,
        mut pass: impl Pass<G, Self::Along>,
    ) -> Matrix {
        let Some(recording) = recording else { return self.by_columns(zeros, can_repeat, pass) };
        let is_tall = zeros.flat_len() < recording.zero_seed.flat_len();
        let on_copies = |tangents: &_, columns: &mut _, _| pass(tangents, columns, false);
        (is_tall && can_repeat)
            .then(|| try_columns(zeros, on_copies))
            .flatten()
            .unwrap_or_else(|| by_rows(&recording))
    }
}

/// Gives a closure the types of a pass.
pub fn pass<G: Tangential, D: Directions, F: FnMut(&Wide<G, D>, &mut Columns<D>, bool)>(
    _: D,
    _: &G,
    pass: F,
) -> F {
    pass
}

fn by_rows<S: Tangential, G: Tangential, D: Directions>(recording: &Recording<S, G, D>) -> Matrix {
    let (rows, columns) = (recording.zero_seed.flat_len(), recording.zero_gradients.flat_len());
    let mut matrix = Matrix::zeros((rows, columns));
    for first in (0..rows).step_by(D::WIDTH) {
        let seeds = units::<S, D>(&recording.zero_seed, first);
        for (row, gradients) in (first..rows).zip(recording.pull_back(&seeds)) {
            gradients
                .copy_to_flat(matrix.row_mut(row).into_slice().expect("a new array is in row-major order"));
        }
    }
    matrix
}

/// `pass` is told when it is the last, which runs on the arguments themselves and not on copies.
#[track_caller]
pub fn by_columns<G: Tangential, D: Directions>(
    _: D,
    zeros: &G,
    can_repeat: bool,
    pass: impl FnMut(&Wide<G, D>, &mut Columns<D>, bool),
) -> Matrix {
    const CAUSE: &str = "a `hessian`, or a `jacobian` without `reverse`, runs the function several times";
    assert!(
        can_repeat || zeros.flat_len() <= D::WIDTH,
        "{CAUSE}, so what it takes by value or `&mut` must be `Clone`"
    );
    let Some(matrix) = try_columns(zeros, pass) else { panic!("{CAUSE}, but its value changed") };
    matrix
}

/// `None` if the passes disagree about the value, as when the function draws random numbers.
fn try_columns<G: Tangential, D: Directions>(
    zeros: &G,
    mut pass: impl FnMut(&Wide<G, D>, &mut Columns<D>, bool),
) -> Option<Matrix> {
    let (count, mut found) = (zeros.flat_len(), None);
    // One pass runs even if there are no columns, to count the rows.
    for first in (0..count.max(1)).step_by(D::WIDTH) {
        let mut columns =
            Columns { along: D::default(), values: Vec::new(), slopes: vec![Vec::new(); D::WIDTH] };
        pass(&spread_all::<G, D>(&units::<G, D>(zeros, first)), &mut columns, first + D::WIDTH >= count);
        let (values, matrix) = found
            .get_or_insert_with(|| (columns.values.clone(), Matrix::zeros((columns.slopes[0].len(), count))));
        let is_same = |(a, b): (&f64, &f64)| a == b || a.is_nan() && b.is_nan();
        if values.len() != columns.values.len() || !values.iter().zip(&columns.values).all(is_same) {
            return None;
        }
        for (at, slopes) in (first..count).zip(&columns.slopes) {
            matrix.column_mut(at).assign(&ndarray::aview1(slopes));
        }
    }
    found.map(|(_, matrix)| matrix)
}

/// A batch of unit vectors, from this one on. Those past the end are zero.
fn units<T: Tangential, D: Directions>(zeros: &T, first: usize) -> Vec<T> {
    let unit = |at: usize| {
        let (mut unit, mut passed) = (zeros.clone(), 0);
        unit.__map_floats(&mut |_| {
            passed += 1;
            f64::from(passed == at + 1)
        });
        unit
    };
    (first..first + D::WIDTH).map(unit).collect()
}

/// What one forward pass gives.
pub struct Columns<D> {
    along: D,
    /// What has to be the same in every pass.
    values: Vec<f64>,
    slopes: Vec<Vec<f64>>,
}

impl<D: Directions> Columns<D> {
    /// Appends the rows of the result or an output, from its lazy shadow.
    pub fn push<T: Filled + Flatten + ?Sized>(&mut self, value: &T, lazy: impl Shadow) {
        self.expect(value);
        self.push_slopes(value, lazy);
    }

    pub fn expect(&mut self, value: &(impl Flatten + ?Sized)) {
        self.values.extend(value.to_flat());
    }

    pub fn push_slopes(&mut self, shape: &(impl Filled + ?Sized), lazy: impl Shadow) {
        let along = directions_of(self.along, shape, lazy);
        self.slopes.iter_mut().enumerate().for_each(|(at, slopes)| slopes.extend(along(at).to_flat()));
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
