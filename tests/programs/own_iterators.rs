//! The crate's own `Iterator`, `IntoIterator`, `FromIterator` and `Extend`.

use pullback::{Differentiable, autodiff};

struct Orbit<F> {
    state: f64,
    step: F,
}

impl<F: Fn(f64) -> f64> Iterator for Orbit<F> {
    type Item = f64;

    fn next(&mut self) -> Option<f64> {
        self.state = (self.step)(self.state);
        Some(self.state)
    }
}

struct Differences<I> {
    inner: I,
    last: Option<f64>,
}

impl<I> Differences<I> {
    fn new(inner: I) -> Self {
        Self { inner, last: None }
    }
}

impl<I: Iterator<Item = f64>> Iterator for Differences<I> {
    type Item = f64;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let next = self.inner.next()?;
            if let Some(last) = self.last.replace(next) {
                return Some(next * next - last);
            }
        }
    }
}

#[derive(Clone)]
struct Pairs<'a>(&'a [f64]);

impl<'a> Iterator for Pairs<'a> {
    type Item = &'a [f64];

    fn next(&mut self) -> Option<Self::Item> {
        let (pair, rest) = self.0.split_at_checked(2)?;
        self.0 = rest;
        Some(pair)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len() / 2, Some(self.0.len() / 2))
    }
}

impl DoubleEndedIterator for Pairs<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let (rest, pair) = self.0.split_at(self.0.len().checked_sub(2)?);
        self.0 = rest;
        Some(pair)
    }
}

impl ExactSizeIterator for Pairs<'_> {}

struct Cells<'a> {
    rest: &'a mut [f64],
}

impl<'a> Iterator for Cells<'a> {
    type Item = &'a mut f64;

    fn next(&mut self) -> Option<&'a mut f64> {
        let (first, rest) = std::mem::take(&mut self.rest).split_first_mut()?;
        self.rest = rest;
        Some(first)
    }
}

#[derive(Differentiable)]
struct Polynomial {
    coefficients: Vec<f64>,
}

impl FromIterator<f64> for Polynomial {
    fn from_iter<T: IntoIterator<Item = f64>>(items: T) -> Self {
        Self { coefficients: items.into_iter().collect() }
    }
}

impl Extend<f64> for Polynomial {
    fn extend<T: IntoIterator<Item = f64>>(&mut self, items: T) {
        for item in items {
            self.coefficients.push(2.0 * item);
        }
    }
}

impl IntoIterator for Polynomial {
    type Item = f64;
    type IntoIter = std::vec::IntoIter<f64>;

    fn into_iter(self) -> Self::IntoIter {
        self.coefficients.into_iter()
    }
}

impl<'a> IntoIterator for &'a Polynomial {
    type Item = &'a f64;
    type IntoIter = std::iter::Rev<std::slice::Iter<'a, f64>>;

    fn into_iter(self) -> Self::IntoIter {
        self.coefficients.iter().rev()
    }
}

impl<'a> IntoIterator for &'a mut Polynomial {
    type Item = &'a mut f64;
    type IntoIter = Cells<'a>;

    fn into_iter(self) -> Cells<'a> {
        Cells { rest: &mut self.coefficients }
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let orbit = Orbit { state: x[0], step: |y: f64| (x[1] * y).cos() };
    let mut polynomial: Polynomial = Differences::new(Differences::new(orbit)).take(3).collect();
    let mut pairs = Pairs(x);
    let first = pairs.next().unwrap();
    let reversed = pairs.clone().rev().fold(0.0, |sum, pair| 0.5 * sum + pair[0]);
    let count = pairs.len() as f64;
    polynomial.extend(pairs.map(|pair| pair[0] * pair[1]));
    for coefficient in &mut polynomial {
        *coefficient += first[1];
    }
    let mut value = 0.0;
    for coefficient in &polynomial {
        value = value * first[0] + coefficient;
    }
    value * reversed + count * polynomial.into_iter().map(f64::sin).sum::<f64>()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
