//! Linear systems that are known only by their products.

use super::error::{Error, check_finite, check_length};
use super::inverse::{Inverse, Owned, Seek, Solver, settled};
use super::krylov::{Krylov, Method, OPERATOR_VALUE};
use super::newton::Limits;
use super::preconditioner::Preconditioner;
use super::system::{System, by_unknowns};
use super::vectors::{dot, irregular, norm, subtract};
use pullback_macros::autodiff;
use pullback_runtime::protocol::stop_gradient;
use std::rc::Rc;

/// The share by which products that should be equal may differ. An operator may work in `f32`.
const MOST_DIFFERENCE: f64 = 1e-5;

/// Another right-hand side may take longer, and a derivative has no way to return an error.
const DERIVATIVES_PATIENCE: usize = 10;

/// The `x` that `operator` maps to `b`, by conjugate gradients. The operator has to be linear, symmetric and
/// positive definite.
///
/// It stops once the residual's length is at most the tolerance times that of `b`, or is down to rounding.
///
/// # Errors
///
/// Those of [`gmres()`], [`Error::NotSymmetric`] and [`Error::Indefinite`].
#[autodiff(crate = crate, __only(), hessian, wrt(operator, b))]
pub fn conjugate_gradients<S: System>(
    operator: &S,
    b: &[f64],
    preconditioner: &Preconditioner,
    limits: Limits,
) -> Result<Vec<f64>, Error> {
    let (inverse, x) = iterate(
        stop_gradient(operator),
        stop_gradient(b),
        preconditioner,
        limits,
        Method::ConjugateGradients,
    )?;
    Ok(settled(operator, b, Seek::Root, &x, &inverse))
}

/// The `x` that the linear `operator` maps to `b`, by restarted GMRES.
///
/// It stops once the residual's length is at most the tolerance times that of `b`, or is down to rounding.
///
/// # Errors
///
/// [`Error::WrongShape`], [`Error::NotFinite`], [`Error::NotLinear`] and [`Error::NoConvergence`].
#[autodiff(crate = crate, __only(), hessian, wrt(operator, b))]
pub fn gmres<S: System>(
    operator: &S,
    b: &[f64],
    preconditioner: &Preconditioner,
    limits: Limits,
) -> Result<Vec<f64>, Error> {
    let (inverse, x) =
        iterate(stop_gradient(operator), stop_gradient(b), preconditioner, limits, Method::Gmres)?;
    Ok(settled(operator, b, Seek::Root, &x, &inverse))
}

fn iterate<'a, S: System>(
    operator: &'a S,
    b: &[f64],
    preconditioner: &Preconditioner,
    limits: Limits,
    method: Method,
) -> Result<(Inverse<'a>, Vec<f64>), Error> {
    check_finite("the right-hand side", b)?;
    check_finite("the tolerance", &[limits.tolerance])?;
    let probes = [0, 1].map(|draw| irregular(b.len(), draw));
    admit(operator, &probes, method)?;
    preconditioner.admit(&probes[0])?;
    let krylov = Krylov { method, tolerance: limits.tolerance.max(0.0), iterations: limits.iterations };
    let x = krylov.solve(&|x| operator.evaluate(x), &|x| preconditioner.apply(x), b)?;
    check_finite("the solution", &x)?;

    let iterations = limits.iterations.max(Limits::default().iterations).saturating_mul(DERIVATIVES_PATIENCE);
    let [point, _] = probes;
    let krylov = Krylov { iterations, ..krylov };
    Ok((
        Inverse::new(Rc::new(Products { operator, point, preconditioner: preconditioner.clone(), krylov })),
        x,
    ))
}

/// Refuses an operator whose derivative is not the operator itself, or that `method` cannot take.
fn admit<S: System>(operator: &S, [u, v]: &[Vec<f64>; 2], method: Method) -> Result<(), Error> {
    let (of_u, along_v) = by_unknowns::jvp(operator, u, v);
    let of_v = operator.evaluate(v);
    for value in [&of_u, &of_v] {
        check_length(OPERATOR_VALUE, value, u.len())?;
        check_finite(OPERATOR_VALUE, value)?;
    }
    let is_small = |difference: f64, size: f64| difference.abs() <= MOST_DIFFERENCE * size;
    if !is_small(norm(&subtract(&along_v, 1.0, &of_v)), norm(&of_v)) {
        return Err(Error::NotLinear);
    }
    // Each sum has terms of both signs, so it is about as large as the length of a value.
    if method == Method::ConjugateGradients
        && !is_small(dot(v, &of_u) - dot(u, &of_v), norm(&of_u) + norm(&of_v))
    {
        return Err(Error::NotSymmetric);
    }
    Ok(())
}

struct Products<'a, S> {
    operator: &'a S,
    /// Where the operator's derivative is taken, which is the same everywhere.
    point: Vec<f64>,
    preconditioner: Preconditioner,
    krylov: Krylov,
}

impl<S: System> Solver for Products<'_, S> {
    fn solve(&self, b: &[f64]) -> Result<Vec<f64>, Error> {
        self.krylov.solve(&|x| self.operator.evaluate(x), &|x| self.preconditioner.apply(x), b)
    }

    fn transposed(&self) -> Owned {
        let (_, pull_back) = by_unknowns::pullback(self.operator, &self.point);
        let preconditioner = self.preconditioner.transposed();
        let krylov = self.krylov;
        Rc::new(move |b: &[f64]| krylov.solve(&|x| pull_back(x.to_vec()), &|x| preconditioner.apply(x), b))
    }
}
