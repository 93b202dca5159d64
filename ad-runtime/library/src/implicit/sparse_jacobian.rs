//! A large system's Jacobian as a sparse matrix. It is factored if there is a direct solver, and else preconditions
//! GMRES.

use super::error::{Error, check_finite};
use super::inverse::{Owned, Seek, Solver};
use super::jacobian::{Jacobian, WHAT};
use super::system::{System, by_unknowns};
use super::vectors::{each_times, scale_for};
use crate::sparse::jacobian::{ByColours, IfItFits, IfSparse};
use crate::sparse::{Csr, JacobianPattern, add, spmv};
use std::cell::RefCell;
use std::rc::Rc;

/// What is known of a system's pattern.
#[derive(Default)]
pub(super) struct Sparsity(RefCell<Known>);

#[derive(Default)]
enum Known {
    #[default]
    Nothing,
    Pattern(JacobianPattern),
    Dense,
}

impl Sparsity {
    /// `None` if the Jacobian is close to dense. Unless this `is_last_resort`, it may give up early.
    pub fn jacobian<S: System>(
        &self,
        system: &S,
        seek: Seek,
        x: &[f64],
        is_last_resort: bool,
    ) -> Option<Result<Rc<dyn Jacobian>, Error>> {
        let mut matrix = self.matrix(system, x)?;
        if seek == Seek::FixedPoint {
            matrix = add(&matrix, &Csr::from_diagonal(&vec![-1.0; x.len()]));
        }
        Some(check_finite(WHAT, matrix.values()).and_then(|()| solvable(matrix, is_last_resort)))
    }

    fn matrix<S: System>(&self, system: &S, x: &[f64]) -> Option<Csr<f64>> {
        let known = &mut *self.0.borrow_mut();
        match known {
            Known::Dense => return None,
            Known::Pattern(pattern) => {
                if let Some(matrix) =
                    by_unknowns::__products(system, x, ByColours(IfItFits { pattern, is_new: false }))
                {
                    return Some(matrix);
                }
            }
            Known::Nothing => {}
        }
        // Another point may take another path through the function.
        *known = Known::Dense;
        let pattern = by_unknowns::__products(system, x, ByColours(IfSparse))?;
        let matrix =
            by_unknowns::__products(system, x, ByColours(IfItFits { pattern: &pattern, is_new: true }));
        *known = Known::Pattern(pattern);
        matrix
    }
}

struct Sparse<S> {
    matrix: Csr<f64>,
    solver: S,
}

impl<S: Solver> Solver for Sparse<S> {
    fn solve(&self, b: &[f64]) -> Result<Vec<f64>, Error> {
        self.solver.solve(b)
    }

    fn transposed(&self) -> Owned {
        self.solver.transposed()
    }
}

impl<S: Solver> Jacobian for Sparse<S> {
    fn times(&self, x: &[f64]) -> Vec<f64> {
        spmv(&self.matrix, x)
    }

    fn terms(&self, sizes: &[f64]) -> Vec<f64> {
        spmv(&self.matrix.map(f64::abs), sizes)
    }
}

/// A matrix with its rows and columns scaled to a common size, so that the units of neither matter much.
pub(crate) struct Balanced {
    pub matrix: Csr<f64>,
    pub scales: Scales,
}

#[derive(Clone)]
pub(crate) struct Scales {
    rows: Vec<f64>,
    columns: Vec<f64>,
}

impl Balanced {
    pub fn of(matrix: &Csr<f64>) -> Self {
        let mut matrix = matrix.clone();
        let [rows, columns] = [0, 1].map(|axis| {
            let mut largest = vec![0.0_f64; matrix.shape()[axis]];
            matrix
                .entries()
                .for_each(|(index, value)| largest[index[axis]] = largest[index[axis]].max(value.abs()));
            let scales: Vec<_> = largest.into_iter().map(scale_for).collect();
            matrix = matrix
                .with_values(matrix.entries().map(|(index, value)| value * scales[index[axis]]).collect());
            scales
        });
        Self { matrix, scales: Scales { rows, columns } }
    }
}

impl Scales {
    /// Solves with the original or with its transpose, given what does so with the balanced matrix.
    pub fn around<E>(
        &self,
        b: &[f64],
        is_transposed: bool,
        solve: impl FnOnce(Vec<f64>) -> Result<Vec<f64>, E>,
    ) -> Result<Vec<f64>, E> {
        let (before, after) =
            if is_transposed { (&self.columns, &self.rows) } else { (&self.rows, &self.columns) };
        Ok(each_times(&solve(each_times(b, before))?, after))
    }
}

#[cfg(feature = "faer")]
fn solvable(matrix: Csr<f64>, _: bool) -> Result<Rc<dyn Jacobian>, Error> {
    Ok(Rc::new(Sparse { solver: crate::sparse::direct::Factors::of(&matrix)?, matrix }))
}

#[cfg(not(feature = "faer"))]
use preconditioned::solvable;

#[cfg(not(feature = "faer"))]
mod preconditioned {
    use super::{Balanced, Csr, Error, Jacobian, Owned, Rc, Scales, Solver, Sparse, spmv};
    use crate::implicit::Preconditioner;
    use crate::implicit::jacobian::{ACCEPTABLE, PATIENT, gmres, recovers};

    /// How many iterations it gets while a dense matrix is still a choice.
    const BRIEF: usize = 1000;

    struct Preconditioned {
        matrix: Csr<f64>,
        scales: Scales,
        preconditioner: Preconditioner,
        is_transposed: bool,
    }

    impl Preconditioned {
        fn solve_within(&self, b: &[f64], iterations: usize) -> Result<Vec<f64>, Error> {
            self.scales.around(b, self.is_transposed, |b| {
                gmres(iterations).solve(&|x| spmv(&self.matrix, x), &|x| self.preconditioner.apply(x), &b)
            })
        }
    }

    impl Solver for Preconditioned {
        fn solve(&self, b: &[f64]) -> Result<Vec<f64>, Error> {
            self.solve_within(b, PATIENT)
        }

        fn transposed(&self) -> Owned {
            let transposed = Self {
                matrix: self.matrix.transpose(),
                scales: self.scales.clone(),
                preconditioner: self.preconditioner.transposed(),
                is_transposed: true,
            };
            Rc::new(move |b: &[f64]| transposed.solve(b))
        }
    }

    pub(super) fn solvable(matrix: Csr<f64>, is_last_resort: bool) -> Result<Rc<dyn Jacobian>, Error> {
        let Balanced { matrix: balanced, scales } = Balanced::of(&matrix);
        let preconditioner = Preconditioner::incomplete_lu(&balanced).unwrap_or_default();
        let solver = Preconditioned { matrix: balanced, scales, preconditioner, is_transposed: false };
        let jacobian = Sparse { matrix, solver };
        let iterations = if is_last_resort { PATIENT } else { BRIEF };
        recovers(&jacobian, jacobian.matrix.shape()[0], ACCEPTABLE, |b| {
            jacobian.solver.solve_within(b, iterations)
        })?;
        Ok(Rc::new(jacobian))
    }
}
