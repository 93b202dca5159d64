//! The two steps that give a constant solution its derivatives, from any way to solve with the Jacobian.
//!
//! They are the steps of Note [Chord steps], less what is known to be zero. Their values are, so the plain function
//! solves nothing more. After the first step the residual has no tangent, and before the second the unknowns have
//! no adjoint. So each mode solves once, and a second derivative four times.

use super::error::Error;
use super::system::System;
use pullback_macros::autodiff;
use pullback_runtime::tangent::{Differentiable, Leaf, Mismatch, Zero};
use pullback_runtime::tape::Log;
use std::borrow::Borrow;
use std::cell::OnceCell;
use std::rc::Rc;

/// Solves with a matrix, and borrows nothing.
pub(crate) type Owned = Rc<dyn Solve>;

/// A closure under another name, since the macro takes a stored one to carry derivatives.
pub(crate) trait Solve {
    fn solution(&self, b: &[f64]) -> Result<Vec<f64>, Error>;
}

impl<F: Fn(&[f64]) -> Result<Vec<f64>, Error>> Solve for F {
    fn solution(&self, b: &[f64]) -> Result<Vec<f64>, Error> {
        self(b)
    }
}

/// Solves with one matrix. A right-hand side that is not finite gives such a solution, and no error.
pub(crate) trait Solver {
    fn solve(&self, b: &[f64]) -> Result<Vec<f64>, Error>;

    /// What solves with the transpose in the reverse sweep, when the user's system may be gone.
    fn transposed(&self) -> Owned;
}

/// A solver as the steps take it. A tape's copy of it is a [`Kept`].
pub(crate) struct Inverse<'a> {
    solver: Option<Rc<dyn Solver + 'a>>,
    transposed: OnceCell<Owned>,
}

/// An inverse that serves only the reverse sweep.
pub(crate) struct Kept(Inverse<'static>);

impl ToOwned for Inverse<'_> {
    type Owned = Kept;

    fn to_owned(&self) -> Kept {
        Kept(Inverse { solver: None, transposed: self.transposed().clone().into() })
    }
}

impl<'a> Borrow<Inverse<'a>> for Kept {
    fn borrow(&self) -> &Inverse<'a> {
        &self.0
    }
}

/// A checkpoint's later run recalls the steps' values and tangents, so it too needs only the transpose.
impl Differentiable for Inverse<'_> {
    type Tangent = Zero;

    fn zero_tangent(&self) -> Zero {
        Zero
    }

    fn __mismatch(&self, _: &Zero) -> Option<Mismatch> {
        None
    }

    fn __each_float(&self, _: &mut impl FnMut(Leaf)) {}
    fn __map_floats(&mut self, _: &mut impl FnMut(f64) -> f64) {}

    fn __save(&self, log: &mut Log) {
        log.save_clone(self.transposed());
    }

    fn __restore(log: &mut Log) -> Self {
        Self { solver: None, transposed: log.restore_clone::<Owned>().into() }
    }
}

impl<'a> Inverse<'a> {
    pub fn new(solver: Rc<dyn Solver + 'a>) -> Self {
        Self { solver: Some(solver), transposed: OnceCell::new() }
    }

    fn solver(&self) -> &dyn Solver {
        self.solver.as_deref().expect("the reverse sweep solves only with the transpose")
    }

    fn transposed(&self) -> &Owned {
        self.transposed.get_or_init(|| self.solver().transposed())
    }

    /// The tangent of the solution, from that of the residual.
    fn push(&self, residual: &[f64]) -> Vec<f64> {
        opposite(residual, |b| self.solver().solve(b))
    }

    /// The adjoint of the residual, from that of the solution.
    fn pull(&self, solution: &[f64]) -> Vec<f64> {
        opposite(solution, |b| self.transposed().solution(b))
    }
}

fn opposite(b: &[f64], solve: impl FnOnce(&[f64]) -> Result<Vec<f64>, Error>) -> Vec<f64> {
    if b.iter().all(|&b| b == 0.0) {
        return vec![0.0; b.len()];
    }
    match solve(b) {
        Ok(x) => x.into_iter().map(|x| 0.0 - x).collect(),
        Err(error) => panic!("the linear system of a solution's derivative cannot be solved: {error}"),
    }
}

/// What the values of a system equal at its solution.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Seek {
    /// Given numbers, or zeros if there are none.
    Root,
    FixedPoint,
}

/// `x`, with the derivatives of the solution of `system`, whose Jacobian there `inverse` inverts.
#[autodiff(crate = crate, __only(), hessian, wrt(system, target))]
pub(crate) fn settled<S: System>(
    system: &S,
    target: &[f64],
    seek: Seek,
    x: &[f64],
    inverse: &Inverse<'_>,
) -> Vec<f64> {
    let residual = |x: &[f64]| {
        let mut residual: Vec<f64> = system.evaluate(x);
        for i in 0..target.len() {
            residual[i] -= target[i];
        }
        if seek == Seek::FixedPoint {
            for i in 0..x.len() {
                residual[i] -= x[i];
            }
        }
        residual
    };
    let once: Vec<f64> = first_step(x, &residual(x), inverse);
    second_step(&once, &residual(&once), inverse)
}

#[autodiff(crate = crate, __only(), hessian, wrt(_residual), vjp = first_vjp, jvp = first_jvp)]
fn first_step(x: &[f64], _residual: &[f64], _inverse: &Inverse<'_>) -> Vec<f64> {
    x.to_vec()
}

fn first_jvp(x: &[f64], _: &[f64], inverse: &Inverse<'_>, residual_tan: &[f64]) -> (Vec<f64>, Vec<f64>) {
    (x.to_vec(), inverse.push(residual_tan))
}

#[autodiff(crate = crate, __only(), wrt(_residual, _once, _seed), jvp = first_vjp_jvp)]
fn first_vjp(
    x: &[f64],
    _residual: &[f64],
    _inverse: &Inverse<'_>,
    _once: &Vec<f64>,
    _seed: Vec<f64>,
) -> Vec<f64> {
    vec![0.0; x.len()]
}

#[expect(clippy::too_many_arguments, reason = "a rule is given a tangent for each argument")]
fn first_vjp_jvp(
    x: &[f64],
    _: &[f64],
    inverse: &Inverse<'_>,
    _: &[f64],
    _: Vec<f64>,
    _: &[f64],
    _: &[f64],
    seed_tan: Vec<f64>,
) -> (Vec<f64>, Vec<f64>) {
    (vec![0.0; x.len()], inverse.pull(&seed_tan))
}

/// The adjoints of the unknowns and of the residual.
type Adjoints = (Vec<f64>, Vec<f64>);

#[autodiff(crate = crate, __only(), hessian, wrt(x, _residual), vjp = second_vjp, jvp = second_jvp)]
fn second_step(x: &[f64], _residual: &[f64], _inverse: &Inverse<'_>) -> Vec<f64> {
    x.to_vec()
}

fn second_jvp(x: &[f64], _: &[f64], _: &Inverse<'_>, x_tan: &[f64], _: &[f64]) -> (Vec<f64>, Vec<f64>) {
    (x.to_vec(), x_tan.to_vec())
}

#[autodiff(crate = crate, __only(), wrt(_x, _residual, _twice, seed), jvp = second_vjp_jvp)]
fn second_vjp(
    _x: &[f64],
    _residual: &[f64],
    inverse: &Inverse<'_>,
    _twice: &Vec<f64>,
    seed: Vec<f64>,
) -> (Vec<f64>, Vec<f64>) {
    adjoints(inverse, seed)
}

#[expect(clippy::too_many_arguments, reason = "a rule is given a tangent for each argument")]
fn second_vjp_jvp(
    _: &[f64],
    _: &[f64],
    inverse: &Inverse<'_>,
    _: &[f64],
    seed: Vec<f64>,
    _: &[f64],
    _: &[f64],
    _: &[f64],
    seed_tan: Vec<f64>,
) -> (Adjoints, Adjoints) {
    (adjoints(inverse, seed), adjoints(inverse, seed_tan))
}

fn adjoints(inverse: &Inverse<'_>, seed: Vec<f64>) -> Adjoints {
    let of_residual = inverse.pull(&seed);
    (seed, of_residual)
}
