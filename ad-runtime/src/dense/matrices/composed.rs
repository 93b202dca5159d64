//! What lowering needs to write some of nalgebra's operations in terms of others.

use crate::dense::rules::sandwiches::{Clusters, IS_SYMMETRIC};
use crate::tangent::Real;
use nalgebra::allocator::Allocator;
use nalgebra::{
    DMatrix, DefaultAllocator, Dim, DimMin, DimMinimum, Matrix, RawStorage, RealField, SVD, Scalar,
    SymmetricEigen,
};

/// What the `solve` of a factorisation gives.
pub trait Solution {
    type Matrix;
    /// What its `solve_mut` gives.
    type Verdict;
    fn into_option(self) -> Option<Self::Matrix>;
    fn verdict(&self) -> Self::Verdict;
}

impl<T, R, C, S> Solution for Matrix<T, R, C, S> {
    type Matrix = Self;
    type Verdict = ();

    fn into_option(self) -> Option<Self> {
        Some(self)
    }

    fn verdict(&self) {}
}

impl<M> Solution for Option<M> {
    type Matrix = M;
    type Verdict = bool;

    fn into_option(self) -> Self {
        self
    }

    fn verdict(&self) -> bool {
        self.is_some()
    }
}

pub fn if_solved<S: Solution>(solution: S) -> Option<S::Matrix> {
    solution.into_option()
}

pub fn verdict<S: Solution>(solution: &S) -> S::Verdict {
    solution.verdict()
}

/// The values of a matrix, and those of its bases `U` and `V` that have been asked for.
pub struct Spectrum<T> {
    values: Vec<T>,
    bases: [Option<DMatrix<T>>; 2],
    kind: usize,
}

pub trait Decomposition {
    type Float;
    fn spectrum(&self) -> Spectrum<Self::Float>;
}

fn dynamic<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(matrix: &Matrix<T, R, C, S>) -> DMatrix<T> {
    DMatrix::from_iterator(matrix.nrows(), matrix.ncols(), matrix.iter().cloned())
}

impl<T: RealField, D: Dim> Decomposition for SymmetricEigen<T, D>
where
    DefaultAllocator: Allocator<D, D> + Allocator<D>,
{
    type Float = T;

    fn spectrum(&self) -> Spectrum<T> {
        let bases = [(); 2].map(|()| Some(dynamic(&self.eigenvectors)));
        Spectrum { values: self.eigenvalues.as_slice().into(), bases, kind: IS_SYMMETRIC }
    }
}

impl<T: RealField, R: DimMin<C>, C: Dim> Decomposition for SVD<T, R, C>
where
    DefaultAllocator:
        Allocator<DimMinimum<R, C>, C> + Allocator<R, DimMinimum<R, C>> + Allocator<DimMinimum<R, C>>,
{
    type Float = T;

    fn spectrum(&self) -> Spectrum<T> {
        let bases = [self.u.as_ref().map(dynamic), self.v_t.as_ref().map(|it| dynamic(it).transpose())];
        Spectrum { values: self.singular_values.as_slice().into(), bases, kind: 0 }
    }
}

pub fn spectrum<D: Decomposition>(decomposition: &D) -> Spectrum<D::Float> {
    decomposition.spectrum()
}

/// The constants of a sandwich of this `kind`: its bases followed by its probes, its values, the setting of its
/// rules, and where the probes start. See `rules::sandwiches`.
pub fn probing<T: Real + RealField, R: Dim, C: Dim, S: RawStorage<T, R, C>>(
    matrix: &Matrix<T, R, C, S>,
    spectrum: &Spectrum<T>,
    kind: usize,
) -> (Vec<T>, Vec<T>, (usize, usize, usize), usize) {
    let Spectrum { values, bases, .. } = spectrum;
    let kind = kind | spectrum.kind;
    let partner = |mut images: DMatrix<T>| {
        for (mut image, &value) in images.column_iter_mut().zip(values) {
            image *= T::real_from(if value.real_into() == 0.0 { 0.0 } else { 1.0 / value.real_into() });
        }
        images
    };
    let mut floats = match bases {
        [Some(u), Some(v)] => [u.as_slice(), v.as_slice()].concat(),
        [Some(u), None] => [u.as_slice(), partner(dynamic(matrix).tr_mul(u)).as_slice()].concat(),
        [None, Some(v)] => [partner(dynamic(matrix) * v).as_slice(), v.as_slice()].concat(),
        [None, None] => unreachable!("a sandwich has vectors"),
    };
    let start = floats.len();
    let epsilon = if size_of::<T>() == size_of::<f32>() { f32::EPSILON.into() } else { f64::EPSILON };
    let probes = Clusters::new(values.iter().map(|it| it.real_into()), epsilon).probes(kind);
    floats.extend(probes.iter().map(|probe| T::real_from(probe.value)));
    (floats, values.clone(), (kind, matrix.nrows(), matrix.ncols()), start)
}
