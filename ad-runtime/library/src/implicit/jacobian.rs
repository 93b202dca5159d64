//! The Jacobian of a system's residual at a point, in the cheapest form that can be solved with.
//!
//! A small one is dense. A large one is first left as products, then found as a sparse matrix, and is dense only
//! if both fail. An iterative solver is trusted once it has found a known solution again, which it cannot if the
//! matrix is singular or too badly conditioned.

use super::error::{Error, check_finite};
use super::inverse::{Owned, Seek, Solver};
use super::krylov::{Krylov, Method};
use super::lu::Lu;
use super::system::{System, by_unknowns};
use super::vectors::{add_scaled, each_times, irregular, largest_magnitude, subtract};
use std::cell::Cell;
use std::rc::Rc;

/// Up to this many unknowns a dense matrix is the first choice, and up to that many it is one at all.
const SMALL: usize = 128;
const LARGEST_DENSE: usize = 8192;

/// How many iterations products get before a matrix is tried, and how many any iterative solver gets at most.
const QUICK: usize = 120;
pub(super) const PATIENT: usize = 20_000;

/// The error in a known solution that products may leave, and that a solver may leave which has no better beside it.
const EXACT: f64 = 1e-9;
pub(super) const ACCEPTABLE: f64 = 1e-6;

pub(super) const WHAT: &str = "the function's Jacobian";

pub(super) fn gmres(iterations: usize) -> Krylov {
    Krylov { method: Method::Gmres, tolerance: 1e-14, iterations }
}

pub(super) trait Jacobian: Solver {
    fn times(&self, x: &[f64]) -> Vec<f64>;

    /// About the sum of the sizes of each row's terms, for unknowns of these sizes.
    fn terms(&self, sizes: &[f64]) -> Vec<f64>;
}

/// Whether `solve` finds a solution of `n` unknowns again, to within `error`.
pub(super) fn recovers(
    jacobian: &dyn Jacobian,
    n: usize,
    error: f64,
    solve: impl FnOnce(&[f64]) -> Result<Vec<f64>, Error>,
) -> Result<(), Error> {
    let known = irregular(n, 0);
    let b = jacobian.times(&known);
    check_finite(WHAT, &b)?;
    if largest_magnitude(subtract(&solve(&b)?, 1.0, &known)) <= error { Ok(()) } else { Err(Error::Singular) }
}

/// Makes the Jacobians of one system, and remembers which forms have failed.
pub(super) struct Linearisation<'a, S> {
    system: &'a S,
    seek: Seek,
    are_products_slow: Cell<bool>,
    #[cfg(feature = "sparse")]
    sparsity: super::sparse_jacobian::Sparsity,
}

impl<'a, S: System> Linearisation<'a, S> {
    pub fn new(system: &'a S, seek: Seek) -> Self {
        Self {
            system,
            seek,
            are_products_slow: Cell::new(false),
            #[cfg(feature = "sparse")]
            sparsity: Default::default(),
        }
    }

    pub fn at(&self, x: &[f64]) -> Result<Rc<dyn Jacobian + 'a>, Error> {
        let n = x.len();
        let products = Products { system: self.system, seek: self.seek, x: x.to_vec() };
        if n <= SMALL {
            return products.dense();
        }
        if !self.are_products_slow.get() {
            match recovers(&products, n, EXACT, |b| products.solve_within(b, QUICK)) {
                Ok(()) => return Ok(Rc::new(products)),
                Err(error @ Error::NotFinite { .. }) => return Err(error),
                Err(_) => self.are_products_slow.set(true),
            }
        }
        #[cfg(feature = "sparse")]
        match self.sparsity.jacobian(self.system, self.seek, x, n > LARGEST_DENSE) {
            Some(Ok(jacobian)) => return Ok(jacobian),
            Some(Err(error)) if n > LARGEST_DENSE => return Err(error),
            _ => {}
        }
        if n <= LARGEST_DENSE {
            return products.dense();
        }
        recovers(&products, n, ACCEPTABLE, |b| products.solve(b))?;
        Ok(Rc::new(products))
    }
}

struct Products<'a, S> {
    system: &'a S,
    seek: Seek,
    x: Vec<f64>,
}

/// A product with the Jacobian of the residual, from that with the system's own.
fn of_residual(seek: Seek, x: &[f64], mut product: Vec<f64>) -> Vec<f64> {
    if seek == Seek::FixedPoint {
        add_scaled(&mut product, -1.0, x);
    }
    product
}

impl<S: System> Products<'_, S> {
    fn solve_within(&self, b: &[f64], iterations: usize) -> Result<Vec<f64>, Error> {
        gmres(iterations).solve(&|x| self.times(x), &<[f64]>::to_vec, b)
    }

    fn dense<'any>(&self) -> Result<Rc<dyn Jacobian + 'any>, Error> {
        let n = self.x.len();
        let mut unit = vec![0.0; n];
        let mut entries = vec![0.0; n * n];
        for j in 0..n {
            unit[j] = 1.0;
            entries[j..]
                .iter_mut()
                .step_by(n)
                .zip(self.times(&unit))
                .for_each(|(entry, slope)| *entry = slope);
            unit[j] = 0.0;
        }
        check_finite(WHAT, &entries)?;
        Ok(Rc::new(Dense { lu: Rc::new(Lu::of(&entries, n)?), entries }))
    }
}

impl<S: System> Solver for Products<'_, S> {
    fn solve(&self, b: &[f64]) -> Result<Vec<f64>, Error> {
        self.solve_within(b, PATIENT)
    }

    fn transposed(&self) -> Owned {
        let (_, pull_back) = by_unknowns::pullback(self.system, &self.x);
        let seek = self.seek;
        Rc::new(move |b: &[f64]| {
            gmres(PATIENT).solve(&|x| of_residual(seek, x, pull_back(x.to_vec())), &<[f64]>::to_vec, b)
        })
    }
}

impl<S: System> Jacobian for Products<'_, S> {
    fn times(&self, x: &[f64]) -> Vec<f64> {
        of_residual(self.seek, x, by_unknowns::jvp(self.system, &self.x, x).1)
    }

    fn terms(&self, sizes: &[f64]) -> Vec<f64> {
        let [first, second] =
            [1, 2].map(|draw| self.times(&each_times(sizes, &irregular(sizes.len(), draw))));
        first.into_iter().zip(second).map(|(first, second)| first.abs() + second.abs()).collect()
    }
}

struct Dense {
    entries: Vec<f64>,
    lu: Rc<Lu>,
}

impl Dense {
    fn by_rows(&self, x: &[f64], term: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        let sum = |row: &[f64]| row.iter().zip(x).map(|(&entry, &x)| term(entry, x)).sum();
        self.entries.chunks_exact(x.len().max(1)).map(sum).collect()
    }
}

impl Solver for Dense {
    fn solve(&self, b: &[f64]) -> Result<Vec<f64>, Error> {
        Ok(self.lu.solve(b))
    }

    fn transposed(&self) -> Owned {
        let lu = self.lu.clone();
        Rc::new(move |b: &[f64]| Ok(lu.solve_transposed(b)))
    }
}

impl Jacobian for Dense {
    fn times(&self, x: &[f64]) -> Vec<f64> {
        self.by_rows(x, |entry, x| entry * x)
    }

    fn terms(&self, sizes: &[f64]) -> Vec<f64> {
        self.by_rows(sizes, |entry, size| entry.abs() * size)
    }
}
