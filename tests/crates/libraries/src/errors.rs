//! anyhow's and thiserror's results.

use anyhow::{Context, Result, anyhow, bail, ensure};
use pullback::{Differentiable, assert_gradient, autodiff};

#[derive(Debug, thiserror::Error, Differentiable)]
enum Fault {
    #[error("{0} is negative")]
    Negative(f64),
    #[error("there is no data")]
    Empty,
}

#[derive(Debug, thiserror::Error)]
#[error("too many")]
struct TooMany;

fn root(x: f64) -> Result<f64, Fault> {
    if x < 0.0 { Err(Fault::Negative(x)) } else { Ok(x.sqrt()) }
}

fn counted(x: &[f64]) -> Result<f64, TooMany> {
    if x.len() > 4 { Err(TooMany) } else { Ok(x[0] * x[0]) }
}

#[autodiff(hessian)]
fn checked(x: &[f64]) -> Result<f64> {
    ensure!(!x.is_empty(), Fault::Empty);
    let second = *x.get(1).context("there is no second")?;
    ensure!(second != 1.0);
    ensure!(second < 5.0, "{second} is above {}", 5);
    if x[0] > 9.0 {
        bail!("{} is large", x[0]);
    }
    if x[0] < -9.0 {
        return Err(Fault::Negative(x[0]).into());
    }
    let third = x.get(2).ok_or_else(|| anyhow!("nothing follows {second}"))?;
    let root = root(*third).with_context(|| format!("at {second}"))?;
    Ok(second * root + counted(x)? + self::root(x[0])?)
}

#[autodiff(hessian)]
fn or_else(x: &[f64]) -> f64 {
    checked(x).unwrap_or_else(|_| x.iter().map(|x| x * x).sum())
}

const FAILURES: [&[f64]; 10] = [
    &[-9.5, 2.0],
    &[],
    &[2.0],
    &[2.0, 1.0],
    &[2.0, 6.0],
    &[9.5, 2.0],
    &[2.0, 2.0],
    &[2.0, 2.0, -1.0],
    &[2.0; 5],
    &[-2.0, 2.0, 2.0],
];

#[test]
fn a_success_has_its_derivative() {
    assert_gradient!(or_else(&[0.7, 2.0, 3.0]));
    assert_eq!(or_else::grad(&[4.0, 2.0, 1.0]), [8.25, 1.0, 1.0]);
}

#[test]
fn each_failure_is_that_of_the_function() {
    for x in FAILURES {
        let error = checked::jvp(x, x).0.unwrap_err();
        assert_eq!(format!("{error:#}"), format!("{:#}", checked(x).unwrap_err()));
        assert_eq!(or_else::grad(x), Vec::from_iter(x.iter().map(|x| 2.0 * x)));
    }
}
