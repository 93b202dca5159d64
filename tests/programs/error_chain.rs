//! Derived errors converted by From, map_err and collect into a Result.

use pullback::{Differentiable, autodiff};

#[derive(Clone, Debug, Differentiable)]
struct Negative;
#[derive(Clone, Debug, Differentiable)]
enum Error {
    Domain,
    Empty,
    At(usize),
}
#[autodiff]
impl From<Negative> for Error {
    fn from(_: Negative) -> Self {
        Error::Domain
    }
}
#[autodiff]
fn root(v: f64) -> Result<f64, Negative> {
    if v < 0.0 { Err(Negative) } else { Ok(v.sqrt()) }
}
#[autodiff]
fn roots(v: &[f64]) -> Result<Vec<f64>, Error> {
    v.iter().enumerate().map(|(i, &e)| root(e + 1.0).map_err(|_| Error::At(i))).collect()
}
#[autodiff]
fn score(v: &[f64]) -> Result<(f64, usize), Error> {
    let first = v.first().ok_or(Error::Empty)?;
    let r = root(*first + 2.0)?;
    let all = roots(v)?;
    Ok((r * all.iter().sum::<f64>(), all.len()))
}
#[autodiff(reverse, forward)]
pub fn f(x: &[f64]) -> f64 {
    let a = match score(x) {
        Ok((v, n)) => v / n as f64,
        Err(Error::At(i)) => x[i] * x[0],
        Err(e) => panic!("{e:?}"),
    };
    a + root(x[0]).and_then(root).map(f64::sin).unwrap_or_else(|_| x[1])
        + x.iter().filter_map(|&v| root(v).ok()).sum::<f64>()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
