//! Dual numbers as the elements of ndarray's and nalgebra's arrays.
//!
//! Views, products and traversals are those crates' own. What they have only for real floats is written here,
//! under the name that a `†` in the grammar gives it.

use super::{Dual, Run};
use nalgebra::allocator::Allocator;
use nalgebra::{DefaultAllocator, Dim, Matrix, Matrix3, OMatrix, Rotation3, Storage, Vector3};
use num_traits::{FromPrimitive, One, Zero};
use pullback::ndarray::{Array, ArrayRef, Axis, Dimension, RemoveAxis, ScalarOperand};

impl Zero for Dual {
    fn zero() -> Self {
        Self::of(0.0)
    }

    fn is_zero(&self) -> bool {
        self.value == 0.0 && self.is_constant()
    }
}

impl One for Dual {
    fn one() -> Self {
        Self::of(1.0)
    }
}

impl FromPrimitive for Dual {
    fn from_i64(number: i64) -> Option<Self> {
        Some(Self::of(number as f64))
    }

    fn from_u64(number: u64) -> Option<Self> {
        Some(Self::of(number as f64))
    }
}

impl ScalarOperand for Dual {}

fn mean(items: &[Dual]) -> Dual {
    items.iter().sum::<Dual>() / Dual::of(items.len() as f64)
}

fn sum_of_squares(items: &[Dual]) -> Dual {
    items.iter().map(|item| item * item).sum()
}

fn variance(items: &[Dual], lost_degrees: Dual) -> Dual {
    let mean = mean(items);
    let deviations: Vec<_> = items.iter().map(|item| item - mean).collect();
    sum_of_squares(&deviations) / (Dual::of(items.len() as f64) - lost_degrees)
}

fn length(items: &[Dual]) -> Dual {
    if items.iter().all(|item| item.value == 0.0) {
        return Dual::length_at_origin(items);
    }
    let length = sum_of_squares(items).sqrt();
    length.decide(0.0);
    length
}

fn elements<'a>(array: impl IntoIterator<Item = &'a Dual>) -> Vec<Dual> {
    array.into_iter().copied().collect()
}

macro_rules! array_methods {
    ($($name:ident = $each:expr;)*) => {
        pub trait ArrayOfDuals<D: Dimension> {
            $(fn $name(&self) -> Array<Dual, D>;)*
            fn var_of_duals(&self, lost_degrees: Dual) -> Dual;
            fn std_of_duals(&self, lost_degrees: Dual) -> Dual;
            fn var_axis_of_duals(&self, axis: Axis, lost_degrees: Dual) -> Array<Dual, D::Smaller>
            where
                D: RemoveAxis;
        }

        impl<D: Dimension> ArrayOfDuals<D> for ArrayRef<Dual, D> {
            $(fn $name(&self) -> Array<Dual, D> {
                self.mapv($each)
            })*

            fn var_of_duals(&self, lost_degrees: Dual) -> Dual {
                variance(&elements(self), lost_degrees)
            }

            fn std_of_duals(&self, lost_degrees: Dual) -> Dual {
                let variance = self.var_of_duals(lost_degrees);
                // ndarray's running variance of equal elements is zero, where this one need not be.
                Run::current(|run| run.is_fragile |= variance.value < 1e-6);
                variance.sqrt()
            }

            fn var_axis_of_duals(&self, axis: Axis, lost_degrees: Dual) -> Array<Dual, D::Smaller>
            where
                D: RemoveAxis,
            {
                self.map_axis(axis, |lane| variance(&elements(lane), lost_degrees))
            }
        }
    };
}

array_methods! {
    sin_of_duals = Dual::sin;
    cos_of_duals = Dual::cos;
    tanh_of_duals = Dual::tanh;
    abs_of_duals = Dual::abs;
    pow2_of_duals = |item| item * item;
}

pub trait MatrixOfDuals<R: Dim, C: Dim>
where
    DefaultAllocator: Allocator<R, C>,
{
    fn owned(&self) -> OMatrix<Dual, R, C>;

    fn norm_of_duals(&self) -> Dual {
        length(&elements(&self.owned()))
    }

    fn norm_squared_of_duals(&self) -> Dual {
        sum_of_squares(&elements(&self.owned()))
    }

    fn normalize_of_duals(&self) -> OMatrix<Dual, R, C> {
        self.owned() / self.norm_of_duals()
    }

    fn mean_of_duals(&self) -> Dual {
        mean(&elements(&self.owned()))
    }

    fn variance_of_duals(&self) -> Dual {
        variance(&elements(&self.owned()), Dual::zero())
    }

    fn max_of_duals(&self) -> Dual {
        first_nan(self.owned().as_slice())
            .unwrap_or_else(|| self.owned().fold(Dual::NEG_INFINITY, Dual::running_max))
    }

    fn min_of_duals(&self) -> Dual {
        first_nan(self.owned().as_slice())
            .unwrap_or_else(|| self.owned().fold(Dual::INFINITY, Dual::running_min))
    }

    fn amax_of_duals(&self) -> Dual {
        self.owned().map(Dual::abs).max_of_duals()
    }
}

impl<R: Dim, C: Dim, S: Storage<Dual, R, C>> MatrixOfDuals<R, C> for Matrix<Dual, R, C, S>
where
    DefaultAllocator: Allocator<R, C>,
{
    fn owned(&self) -> OMatrix<Dual, R, C> {
        self.clone_owned()
    }
}

/// Everything comes from cofactors, so a decomposition is the matrix that it stands for.
pub trait SquareOfDuals: Sized {
    fn determinant_of_duals(&self) -> Dual;
    fn try_inverse_of_duals(self) -> Option<Self>;
    fn lu_of_duals(self) -> Self;
    fn cholesky_of_duals(self) -> Option<Self>;
    fn solve_of_duals(&self, right: &Vector3<Dual>) -> Option<Vector3<Dual>>;
}

fn cofactor(matrix: &Matrix3<Dual>, row: usize, column: usize) -> Dual {
    let at = |down: usize, right: usize| matrix[((row + down) % 3, (column + right) % 3)];
    at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1)
}

impl SquareOfDuals for Matrix3<Dual> {
    fn determinant_of_duals(&self) -> Dual {
        (0..3).map(|column| self[(0, column)] * cofactor(self, 0, column)).sum()
    }

    fn try_inverse_of_duals(self) -> Option<Self> {
        let determinant = self.determinant_of_duals();
        (determinant != Dual::zero())
            .then(|| Self::from_fn(|row, column| cofactor(&self, column, row) / determinant))
    }

    fn lu_of_duals(self) -> Self {
        self
    }

    /// Only the lower triangle is read.
    fn cholesky_of_duals(self) -> Option<Self> {
        let symmetric = Self::from_fn(|row, column| self[(row.max(column), row.min(column))]);
        let minors = [symmetric[(0, 0)], cofactor(&symmetric, 2, 2), symmetric.determinant_of_duals()];
        minors.iter().all(|&minor| minor > Dual::zero()).then_some(symmetric)
    }

    fn solve_of_duals(&self, right: &Vector3<Dual>) -> Option<Vector3<Dual>> {
        Some(self.try_inverse_of_duals()? * right)
    }
}

pub trait RotationOfDuals {
    fn from_euler_angles_of_duals(roll: Dual, pitch: Dual, yaw: Dual) -> Matrix3<Dual> {
        let about = |axis: usize, angle: Dual| {
            let [from, to] = [1, 2].map(|step| (axis + step) % 3);
            let mut turn = Matrix3::identity();
            turn[(from, from)] = angle.cos();
            turn[(to, to)] = angle.cos();
            turn[(to, from)] = angle.sin();
            turn[(from, to)] = -angle.sin();
            turn
        };
        about(2, yaw) * about(1, pitch) * about(0, roll)
    }
}

impl RotationOfDuals for Rotation3<Dual> {}
impl RotationOfDuals for nalgebra::UnitQuaternion<Dual> {}

/// nalgebra's extremes do not pass over a NaN as those of floats do, so nothing is known of their slopes there.
fn first_nan(elements: &[Dual]) -> Option<Dual> {
    elements.iter().find(|element| element.value.is_nan()).map(|element| element.unjudged())
}
