//! faer's factorisations, on constants and on one thread, so that their bits are the same on every call.
//!
//! faer stores by columns, so it is given a matrix's rows as the columns of its transpose.

use super::selected;
use crate::implicit::Error;
use crate::implicit::error::check_square;
use crate::implicit::inverse::{Owned, Solver};
use crate::implicit::lu::WORST_CONDITION;
use crate::implicit::sparse_jacobian::{Balanced, Scales};
use crate::implicit::vectors::{each_times, irregular, largest_magnitude, norm, scaled};
use crate::sparse::Csr;
use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::sparse::linalg::LuError;
use faer::sparse::linalg::cholesky::{LltRef, SymbolicCholesky, factorize_symbolic_cholesky};
use faer::sparse::linalg::lu::{LuRef, NumericLu, SymbolicLu, factorize_symbolic_lu};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Conj, MatMut, Par, Side};
use std::convert::Infallible;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

#[derive(Clone)]
pub enum Factors {
    Definite(Arc<Definite>),
    General(Arc<General>),
}

crate::constant!(Factors);

impl Factors {
    pub(crate) fn of(matrix: &Csr<f64>) -> Result<Self, Error> {
        check_square(matrix)?;
        // Cholesky's method fills in far less.
        let may_be_definite =
            matrix.diagonal().iter().all(|&entry| entry > 0.0) && *matrix == matrix.transpose();
        match may_be_definite.then(|| Definite::of(matrix)) {
            Some(Ok(factor)) => Ok(Self::Definite(Arc::new(factor))),
            Some(Err(Error::TooLarge)) => Err(Error::TooLarge),
            _ => Ok(Self::General(Arc::new(General::of(matrix)?))),
        }
    }

    pub(super) fn definite(&self) -> &Definite {
        match self {
            Self::Definite(factor) => factor,
            Self::General(_) => unreachable!("a `Cholesky` holds such a factor"),
        }
    }

    pub(super) fn substitute(&self, b: &[f64], is_transposed: bool) -> Vec<f64> {
        let rows = match self {
            Self::Definite(factor) => factor.symbolic.nrows(),
            Self::General(factors) => factors.symbolic.nrows(),
        };
        assert!(
            b.len() == rows,
            "the matrix has {rows} rows, but the right-hand side has length {}",
            b.len()
        );
        match self {
            Self::Definite(factor) => factor.solve(b.to_vec()),
            Self::General(factors) => {
                let Ok(x) = factors
                    .scales
                    .around::<Infallible>(b, is_transposed, |b| Ok(factors.solve(b, is_transposed)));
                x
            }
        }
    }
}

impl Solver for Factors {
    fn solve(&self, b: &[f64]) -> Result<Vec<f64>, Error> {
        Ok(self.substitute(b, false))
    }

    fn transposed(&self) -> Owned {
        let factors = self.clone();
        Rc::new(move |b: &[f64]| Ok(factors.substitute(b, true)))
    }
}

fn transpose_of(matrix: &Csr<f64>) -> SparseColMatRef<'_, u32, f64> {
    let [rows, columns] = matrix.shape();
    let (starts, indices) = matrix.pattern.arrays(1);
    SparseColMatRef::new(
        SymbolicSparseColMatRef::new_checked(columns, rows, starts, None, indices),
        matrix.values(),
    )
}

fn scratch(size: StackReq) -> Result<MemBuffer, Error> {
    MemBuffer::try_new(size).map_err(|_| Error::TooLarge)
}

fn column(x: &mut [f64]) -> MatMut<'_, f64> {
    let rows = x.len();
    MatMut::from_column_major_slice_mut(x, rows, 1)
}

/// `L Lᵀ = P A Pᵀ`, where `P` permutes.
pub struct Definite {
    pub(super) symbolic: SymbolicCholesky<u32>,
    pub(super) values: Vec<f64>,
    /// The inverse at the matrix's entries, once a derivative has asked for it.
    selected: OnceLock<Vec<f64>>,
}

impl Definite {
    /// `matrix` is square, finite and symmetric.
    pub(super) fn of(matrix: &Csr<f64>) -> Result<Self, Error> {
        let diagonal = matrix.diagonal();
        if diagonal.iter().any(|&entry| entry <= 0.0) {
            return Err(Error::Indefinite);
        }
        let a = transpose_of(matrix);
        let symbolic =
            factorize_symbolic_cholesky(a.symbolic(), Side::Upper, Default::default(), Default::default())
                .map_err(|_| Error::TooLarge)?;
        let mut values = Vec::new();
        values.try_reserve_exact(symbolic.len_val()).map_err(|_| Error::TooLarge)?;
        values.resize(symbolic.len_val(), 0.0);
        let mut room = scratch(symbolic.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default()))?;
        let stack = MemStack::new(&mut room);
        symbolic
            .factorize_numeric_llt(
                &mut values,
                a,
                Side::Upper,
                Default::default(),
                Par::Seq,
                stack,
                Default::default(),
            )
            .map_err(|_| Error::Indefinite)?;
        let factor = Self { symbolic, values, selected: OnceLock::new() };
        // Rounding seldom leaves a singular matrix a pivot that is not positive.
        if factor.inverse_norm(&diagonal) < WORST_CONDITION { Ok(factor) } else { Err(Error::Indefinite) }
    }

    fn solve(&self, mut x: Vec<f64>) -> Vec<f64> {
        let mut room = MemBuffer::new(self.symbolic.solve_in_place_scratch::<f64>(1, Par::Seq));
        let factor = LltRef::new(&self.symbolic, &self.values);
        factor.solve_in_place_with_conj(Conj::No, column(&mut x), Par::Seq, MemStack::new(&mut room));
        x
    }

    /// A lower bound on the norm of the inverse, once the matrix is scaled to a diagonal of ones, by two steps of
    /// inverse iteration.
    fn inverse_norm(&self, diagonal: &[f64]) -> f64 {
        let scales: Vec<_> = diagonal.iter().map(|entry| entry.sqrt()).collect();
        let step = |x: Vec<f64>| {
            each_times(&self.solve(each_times(&scaled(&x, norm(&x).recip()), &scales)), &scales)
        };
        norm(&step(step(irregular(diagonal.len(), 0))))
    }

    pub(super) fn log_determinant(&self) -> f64 {
        let blocks = selected::blocks(self);
        2.0 * blocks.flat_map(|block| block.pivots(&self.values)).map(f64::ln).sum::<f64>()
    }

    /// `matrix` is the one that was factored.
    pub(super) fn selected_inverse(&self, matrix: &Csr<f64>) -> &[f64] {
        self.selected.get_or_init(|| selected::inverse(self, matrix))
    }
}

/// The factors of a balanced matrix's transpose.
pub struct General {
    symbolic: SymbolicLu<u32>,
    numeric: NumericLu<u32, f64>,
    scales: Scales,
}

impl General {
    fn of(matrix: &Csr<f64>) -> Result<Self, Error> {
        let Balanced { matrix, scales } = Balanced::of(matrix);
        let a = transpose_of(&matrix);
        let symbolic =
            factorize_symbolic_lu(a.symbolic(), Default::default()).map_err(|_| Error::TooLarge)?;
        let mut numeric = NumericLu::new();
        let mut room = scratch(symbolic.factorize_numeric_lu_scratch::<f64>(Par::Seq, Default::default()))?;
        match symbolic.factorize_numeric_lu(
            &mut numeric,
            a,
            Par::Seq,
            MemStack::new(&mut room),
            Default::default(),
        ) {
            Ok(_) => {}
            Err(LuError::SymbolicSingular { .. }) => return Err(Error::Singular),
            Err(LuError::Generic(_)) => return Err(Error::TooLarge),
        }
        let factors = Self { symbolic, numeric, scales };
        let mut sums = vec![0.0; matrix.shape()[1]];
        matrix.entries().for_each(|([_, column], value)| sums[column] += value.abs());
        let condition = largest_magnitude(sums) * factors.inverse_norm();
        if condition < WORST_CONDITION { Ok(factors) } else { Err(Error::Singular) }
    }

    /// With the balanced matrix.
    fn solve(&self, mut x: Vec<f64>, is_transposed: bool) -> Vec<f64> {
        let mut room = MemBuffer::new(self.symbolic.solve_in_place_scratch::<f64>(1, Par::Seq));
        let stack = MemStack::new(&mut room);
        let factors = LuRef::new_unchecked(&self.symbolic, &self.numeric);
        if is_transposed {
            factors.solve_in_place_with_conj(Conj::No, column(&mut x), Par::Seq, stack);
        } else {
            factors.solve_transpose_in_place_with_conj(Conj::No, column(&mut x), Par::Seq, stack);
        }
        x
    }

    /// A lower bound on the 1-norm of the inverse, by one pass of Hager's method. It is NaN if a pivot is zero.
    fn inverse_norm(&self) -> f64 {
        let solved = self.solve(irregular(self.symbolic.nrows(), 0), false);
        largest_magnitude(self.solve(solved.iter().map(|y| y.signum()).collect(), true))
    }
}
