//! An annotated function as a problem for argmin.

mod matrix;

pub use matrix::ProblemMatrix;

use argmin::core::{ArgminError, CostFunction, Error, Gradient, Hessian, Jacobian, Operator};
use pullback_runtime::jacobian::{Matrix, Spare};
use pullback_runtime::protocol::OneFloat;
use pullback_runtime::tangent::Flatten;
use std::marker::PhantomData;

/// What `f::problem(args..)` gives: `f` as a function of one `Vec<f64>`, for the solvers of argmin.
///
/// That vector holds the floats of the differentiated parameters, in the order of [`Flatten`]. The other
/// arguments stay as they were given. Every problem is an `Operator` with a `Jacobian`. If the result `R`
/// is a float it is a `CostFunction` with a `Gradient`, and with the option `hessian` it has a `Hessian`.
///
/// ```
/// use argmin::core::Executor;
/// use argmin::solver::{linesearch::MoreThuenteLineSearch, quasinewton::LBFGS};
/// use pullback::autodiff;
///
/// #[autodiff(wrt(x))]
/// fn distance(x: &[f64], target: &[f64]) -> f64 {
///     x.iter().zip(target).map(|(x, target)| (x - target).powi(2)).sum()
/// }
///
/// let problem = distance::problem(&[0.0, 0.0], &[3.0, 4.0]);
/// let (start, solver) = (problem.start(), LBFGS::new(MoreThuenteLineSearch::new(), 5));
/// let found = Executor::new(problem, solver).configure(|state| state.param(start)).run()?;
/// assert!(found.state.best_cost < 1e-20);
/// # Ok::<(), argmin::core::Error>(())
/// ```
pub struct Problem<F, R, const HAS_HESSIAN: bool> {
    start: Vec<f64>,
    evaluate: F,
    result: PhantomData<fn() -> R>,
}

#[derive(Clone, Copy)]
pub enum Part {
    /// One row.
    Value,
    Slopes,
    Curvature,
}

/// The function at a flat point.
pub trait Evaluate: Fn(&[f64], Part) -> Matrix {}
impl<F: Fn(&[f64], Part) -> Matrix> Evaluate for F {}

impl<F: Evaluate, R, const HAS_HESSIAN: bool> Problem<F, R, HAS_HESSIAN> {
    #[doc(hidden)]
    pub fn new(start: Vec<f64>, evaluate: F) -> Self {
        Self { start, evaluate, result: PhantomData }
    }

    /// The point that the arguments stand for. [`Flatten::copy_from_flat`] turns a point back into them.
    pub fn start(&self) -> Vec<f64> {
        self.start.clone()
    }

    fn at(&self, point: &[f64], part: Part) -> Result<Matrix, Error> {
        let wanted = self.start.len();
        let given = point.len();
        if given != wanted {
            let text = format!("the function's parameters have {wanted} floats, but the point has {given}");
            return Err(ArgminError::InvalidParameter { text }.into());
        }
        Ok((self.evaluate)(point, part))
    }
}

impl<F: Evaluate, R: OneFloat, const HAS_HESSIAN: bool> CostFunction for Problem<F, R, HAS_HESSIAN> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, point: &Vec<f64>) -> Result<f64, Error> {
        Ok(self.at(point, Part::Value)?[[0, 0]])
    }
}

impl<F: Evaluate, R: OneFloat, const HAS_HESSIAN: bool> Gradient for Problem<F, R, HAS_HESSIAN> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, point: &Vec<f64>) -> Result<Vec<f64>, Error> {
        Ok(self.at(point, Part::Slopes)?.row(0).to_vec())
    }
}

impl<F: Evaluate, R> Hessian for Problem<F, R, true> {
    type Param = Vec<f64>;
    type Hessian = ProblemMatrix;

    fn hessian(&self, point: &Vec<f64>) -> Result<ProblemMatrix, Error> {
        self.at(point, Part::Curvature).map(ProblemMatrix)
    }
}

impl<F: Evaluate, R, const HAS_HESSIAN: bool> Operator for Problem<F, R, HAS_HESSIAN> {
    type Param = Vec<f64>;
    type Output = Vec<f64>;

    fn apply(&self, point: &Vec<f64>) -> Result<Vec<f64>, Error> {
        Ok(self.at(point, Part::Value)?.row(0).to_vec())
    }
}

impl<F: Evaluate, R, const HAS_HESSIAN: bool> Jacobian for Problem<F, R, HAS_HESSIAN> {
    type Param = Vec<f64>;
    type Jacobian = ProblemMatrix;

    fn jacobian(&self, point: &Vec<f64>) -> Result<ProblemMatrix, Error> {
        self.at(point, Part::Slopes).map(ProblemMatrix)
    }
}

pub fn row(value: &impl Flatten) -> Matrix {
    ndarray::Array1::from(value.to_flat()).insert_axis(ndarray::Axis(0))
}

/// An argument that each evaluation needs a copy of.
pub struct Kept<T: ?Sized>(Spare<T>);

impl<T: ?Sized> Kept<T> {
    #[track_caller]
    pub fn new(spare: Option<Spare<T>>, parameter: &str) -> Self {
        let Some(spare) = spare else {
            panic!("a solver calls the function many times, so the type of `{parameter}` must be `Clone`")
        };
        Self(spare)
    }

    pub fn copy(&self) -> Box<T> {
        self.0.copy()
    }
}

impl<T: Flatten + ?Sized> Kept<T> {
    pub fn append_to(&self, point: &mut Vec<f64>) {
        point.extend(T::to_flat(&self.copy()));
    }

    /// A copy with the floats that `point` starts with, which are taken off it.
    pub fn at(&self, point: &mut &[f64]) -> Box<T> {
        let mut copy = self.copy();
        let own = point.split_off(..T::flat_len(&copy)).expect("the length of the point has been checked");
        T::copy_from_flat(&mut copy, own);
        copy
    }
}
