//! Jacobians and Hessians: rows from replays of one recording, or columns from forward passes.

pub mod agreement;

use crate::protocol::{Filled, Recording, directions_of, spread_all};
use crate::simd::fresh_witness;
use crate::tangent::{Directions, Flatten, Floats, Many, One, Shadow, Tangential, Wide};
use agreement::{Product, are_repeatable, are_same, tolerance, weight, weights};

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

/// Something to make of products with a Hessian.
pub trait SecondTask {
    type Output;

    #[track_caller]
    fn by_products<G: Tangential>(self, zeros: &G, can_repeat: bool, pass: impl Pass<G, One>)
    -> Self::Output;
}

/// The task of `jacobian` and of `hessian`.
pub struct Dense;

impl SecondTask for Dense {
    type Output = Matrix;

    fn by_products<G: Tangential>(self, zeros: &G, can_repeat: bool, pass: impl Pass<G, One>) -> Matrix {
        by_columns(One, zeros, can_repeat, pass)
    }
}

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
            .then(|| try_columns(zeros, on_copies).ok())
            .flatten()
            .filter(|matrix| is_of_recording(matrix, &recording))
            .unwrap_or_else(|| by_rows(&recording))
    }
}

/// Gives a closure the types of a pass.
pub fn pass<G: Tangential, D: Directions, F: FnMut(&Wide<G, D>, &mut Columns<D>, bool)>(
    _: D,
    _: &G,
    mut pass: F,
) -> impl FnMut(&Wide<G, D>, &mut Columns<D>, bool) + use<G, D, F> {
    move |tangents, columns, is_last| {
        let _scope = fresh_witness();
        pass(tangents, columns, is_last);
    }
}

fn by_rows<S: Tangential, G: Tangential, D: Directions>(recording: &Recording<S, G, D>) -> Matrix {
    let rows = recording.zero_seed.flat_len();
    let columns = recording.zero_gradients.flat_len();
    let mut matrix = Matrix::zeros((rows, columns));
    let mut seeds = vec![recording.zero_seed.clone(); D::WIDTH];
    for first in (0..rows).step_by(D::WIDTH) {
        set_units(&mut seeds, first);
        for (row, gradients) in (first..rows).zip(recording.pull_back(&seeds)) {
            gradients
                .copy_to_flat(matrix.row_mut(row).into_slice().expect("a new array is in row-major order"));
        }
    }
    matrix
}

/// `pass` is told when it is the last, which runs on the arguments themselves and not on copies.
#[track_caller]
fn by_columns<G: Tangential, D: Directions>(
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
    match try_columns(zeros, pass) {
        Ok(matrix) => matrix,
        Err(Changed::Value) => panic!("{CAUSE}, but its value changed"),
        Err(Changed::Derivatives) => panic!("{CAUSE}, but its derivatives changed"),
    }
}

/// What differs between the passes, as when the function draws random numbers.
enum Changed {
    Value,
    Derivatives,
}

fn try_columns<G: Tangential, D: Directions>(
    zeros: &G,
    mut pass: impl FnMut(&Wide<G, D>, &mut Columns<D>, bool),
) -> Result<Matrix, Changed> {
    let count = zeros.flat_len();
    // Where it takes several passes, the direction after the last column has the weights.
    let is_checked = count > D::WIDTH;
    let directions = count + usize::from(is_checked);
    // One pass runs even if there are no columns, to count the rows.
    let passes = directions.div_ceil(D::WIDTH).max(1);
    let along = |number: usize| number * D::WIDTH..directions.min((number + 1) * D::WIDTH);
    let mut tangents = vec![zeros.clone(); D::WIDTH];
    let mut shadow = spread_all::<G, D>([zeros]);
    let mut run = |number: usize, is_last: bool, columns: &mut Columns<D>| {
        set_units(&mut tangents, along(number).start);
        if along(number).contains(&count) {
            tangents[count % D::WIDTH] = weights(zeros);
        }
        columns.clear();
        tangents.iter().enumerate().for_each(|(at, tangent)| tangent.spread::<D>(&mut shadow, at));
        pass(&shadow, columns, is_last);
    };
    let mut columns = Columns::default();
    // Most matrices that take several passes are square.
    columns.slopes.iter_mut().for_each(|slopes| slopes.reserve(count));

    let mut values = Vec::new();
    let mut matrix = Matrix::zeros((0, 0));
    let mut direct = Vec::new();
    for number in 0..passes {
        run(number, number + 1 == passes, &mut columns);
        if number == 0 {
            matrix = Matrix::zeros((columns.slopes[0].len(), count));
            values.clone_from(&columns.values);
        } else if !are_same(&values, &columns.values) {
            return Err(Changed::Value);
        }
        for (at, slopes) in along(number).zip(&columns.slopes) {
            if at == count {
                direct.clone_from(slopes);
            } else {
                assert_eq!(slopes.len(), matrix.nrows(), "each pass gives as many rows");
                slopes.iter().enumerate().for_each(|(row, &slope)| matrix[(row, at)] = slope);
            }
        }
    }
    if !is_checked {
        return Ok(matrix);
    }

    let weights: Vec<_> = (0..count).map(weight).collect();
    let tolerance = tolerance(zeros);
    let agrees = |(row, &direct)| Product::of(row, &weights).agrees_with(direct, tolerance);
    let gives_the_same = |number: usize| {
        let is_same = |(at, slopes): (usize, &Vec<f64>)| match at == count {
            true => are_same(&direct, slopes),
            false => are_same(matrix.column(at), slopes),
        };
        run(number, false, &mut columns);
        along(number).zip(&columns.slopes).all(is_same)
    };
    if matrix.rows().into_iter().zip(&direct).all(agrees) || are_repeatable(passes, gives_the_same) {
        Ok(matrix)
    } else {
        Err(Changed::Derivatives)
    }
}

/// Whether `matrix` is of the run that was recorded, which is the one that has written the outputs.
fn is_of_recording<S: Tangential, G: Tangential, D: Directions>(
    matrix: &Matrix,
    recording: &Recording<S, G, D>,
) -> bool {
    let seed = weights(&recording.zero_seed);
    let weights = seed.to_flat();
    let products: Vec<_> = matrix.columns().into_iter().map(|column| Product::of(column, &weights)).collect();
    // A column that is nothing but rounding errors is no reason for a replay for every eight rows.
    let size = products.iter().map(|product| product.size).sum::<f64>();
    let allowed = size * tolerance(&recording.zero_gradients).max(tolerance(&seed));
    let differs = |(product, direct): (&Product, f64)| (product.sum - direct).abs() > allowed;
    let direct = recording.pull_back(&[seed]).flat_map(|gradients| gradients.to_flat()).collect::<Vec<_>>();
    matrix.nrows() == weights.len() && !products.iter().zip(direct).any(differs)
}

/// Makes `batch` the unit vectors from this one on. Those past the end are zero.
fn set_units<T: Tangential>(batch: &mut [T], first: usize) {
    for (unit, at) in batch.iter_mut().zip(first..) {
        let mut passed = 0;
        unit.__map_floats(&mut |_| {
            passed += 1;
            f64::from(passed == at + 1)
        });
    }
}

/// What one forward pass gives.
pub struct Columns<D> {
    along: D,
    /// What has to be the same in every pass.
    pub values: Vec<f64>,
    /// The rows along each direction.
    pub slopes: Vec<Vec<f64>>,
    /// The adjoint that a pass of second order starts from.
    pub seed: f64,
}

impl<D: Directions> Default for Columns<D> {
    fn default() -> Self {
        Self { along: D::default(), values: Vec::new(), slopes: vec![Vec::new(); D::WIDTH], seed: 1.0 }
    }
}

impl<D: Directions> Columns<D> {
    /// Appends the rows of the result or an output, from its lazy shadow.
    pub fn push<T: Filled + Flatten + ?Sized>(&mut self, value: &T, lazy: impl Shadow) {
        self.expect(value);
        let along = directions_of(self.along, value, lazy);
        for (at, slopes) in self.slopes.iter_mut().enumerate() {
            along(at).__read_floats(&mut |float| slopes.push(float));
        }
    }

    pub fn expect(&mut self, value: &(impl Flatten + ?Sized)) {
        value.__read_floats(&mut |float| self.values.push(float));
    }

    /// Takes rows that have no values out of `shadow`. `room` has their shape, and is zero before and after.
    pub fn take_slopes<G: Tangential>(&mut self, room: &mut G, shadow: &mut Wide<G, D>) {
        for (at, slopes) in self.slopes.iter_mut().enumerate() {
            room.gather::<D>(shadow, at);
            room.__map_floats(&mut |float| {
                slopes.push(float);
                0.0
            });
            room.spread::<D>(shadow, at);
        }
    }

    pub fn seed_shadow<S: Shadow>(&self) -> S {
        S::from_floats(|_| self.seed)
    }

    pub fn clear(&mut self) {
        self.values.clear();
        self.slopes.iter_mut().for_each(Vec::clear);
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
