//! Closures that are returned, composed, kept in a list and chosen at run time.

use pullback::autodiff;

fn line(slope: f64, offset: f64) -> impl Fn(f64) -> f64 {
    move |t| slope * t + offset
}

fn compose(first: impl Fn(f64) -> f64, second: impl Fn(f64) -> f64) -> impl Fn(f64) -> f64 {
    move |t| second(first(t))
}

fn polynomial(coefficients: Vec<f64>) -> Box<dyn Fn(f64) -> f64> {
    Box::new(move |t| coefficients.iter().fold(0.0, |sum, c| sum * t + c))
}

fn midpoint(integrand: &dyn Fn(f64) -> f64, end: f64) -> f64 {
    (0..3).map(|i| integrand(end * (i as f64 + 0.5) / 3.0)).sum::<f64>() * end / 3.0
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let (a, b) = (x[0], x[1]);
    let both = compose(line(a, b), move |t| (t * a).sin());
    let mut stages: Vec<Box<dyn Fn(f64) -> f64>> =
        vec![polynomial(x.to_vec()), Box::new(f64::tanh), Box::new(line(b, a))];
    for &shift in &x[2..] {
        stages.push(Box::new(move |t| t * shift + b));
    }
    let last: Option<Box<dyn Fn(f64) -> f64>> = if a > 0.0 { Some(Box::new(move |t| t / a)) } else { None };
    let mut value = stages.iter().fold(both(x[2]), |value, stage| stage(value));
    if let Some(last) = &last {
        value = last(value);
    }
    value + midpoint(&stages[0], x[3]) + midpoint(&both, b)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
