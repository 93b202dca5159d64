//! An error enum that carries a float, raised after an output was partly written.

use pullback::{Differentiable, autodiff};

#[derive(Debug, Differentiable)]
enum Fault {
    Negative { value: f64, at: usize },
    Empty,
}

#[autodiff]
fn roots(v: &mut [f64]) -> Result<f64, Fault> {
    if v.is_empty() {
        return Err(Fault::Empty);
    }
    let mut s = 0.0;
    for (at, e) in v.iter_mut().enumerate() {
        if *e < 0.0 {
            return Err(Fault::Negative { value: *e * s, at });
        }
        *e = e.sqrt();
        s += *e;
    }
    Ok(s)
}

#[autodiff]
fn both(v: &mut [f64]) -> Result<f64, Fault> {
    let a = roots(&mut v[5..])?;
    Ok(a * roots(&mut v[2..5])?)
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut v = x.to_vec();
    let r = match both(&mut v) {
        Ok(s) => s,
        Err(Fault::Negative { value, at }) => value * at as f64,
        Err(Fault::Empty) => 0.0,
    };
    r * v.iter().sum::<f64>()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
