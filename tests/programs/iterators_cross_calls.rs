//! Functions that take and return iterators, and a trait that gives all iterators a method.

use num_traits::Float;
use pullback::autodiff;
use std::borrow::Borrow;

#[autodiff]
fn variance(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    values.map(|v| (v - mean).powi(2)).sum::<f64>() / count
}

#[autodiff]
fn dot<'a, A, B>(a: A, b: B) -> f64
where
    A: IntoIterator<Item = &'a f64>,
    B: IntoIterator,
    B::Item: Borrow<f64>,
{
    a.into_iter().zip(b).map(|(a, b)| a * b.borrow()).sum()
}

fn largest<T: Float>(values: impl Iterator<Item = T>) -> T {
    values.fold(T::neg_infinity(), |most, v| most.max(v))
}

fn running<I: Iterator<Item = f64>>(values: I, decay: f64) -> impl Iterator<Item = f64> {
    values.scan(0.0, move |state, v| {
        *state = decay * *state + v;
        Some(*state)
    })
}

fn row_sums(x: &[f64], width: usize) -> impl ExactSizeIterator<Item = f64> + '_ {
    x.chunks(width).map(|row| row.iter().sum())
}

fn boxed(x: &[f64]) -> Box<dyn Iterator<Item = f64> + '_> {
    Box::new(x.iter().map(|v| v.cos()))
}

fn next_pair(values: &mut impl Iterator<Item = f64>) -> Option<f64> {
    Some(values.next()? * values.next()?)
}

fn drain(values: &mut dyn Iterator<Item = f64>) -> f64 {
    let mut sum = 0.0;
    for v in values {
        sum += v * v;
    }
    sum
}

fn halve<'a>(cells: impl Iterator<Item = &'a mut f64>, by: f64) {
    for cell in cells {
        *cell *= 0.5 * by;
    }
}

fn norm(v: impl AsRef<[f64]>) -> f64 {
    v.as_ref().iter().map(|c| c * c).sum::<f64>().sqrt()
}

fn shift<S: AsMut<[f64]>>(mut v: S, by: f64) {
    v.as_mut()[0] += by;
}

fn trace<R: AsRef<[f64]>>(rows: &[R]) -> f64 {
    rows.iter().enumerate().map(|(i, row)| row.as_ref()[i]).sum()
}

trait Statistics: Iterator<Item = f64> + Sized {
    fn mean(self) -> f64 {
        let (sum, count) = self.fold((0.0, 0.0), |(sum, count), v| (sum + v, count + 1.0));
        sum / count
    }
}

impl<I: Iterator<Item = f64>> Statistics for I {}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let weights = vec![0.5, -1.0, 2.0];
    let mut y = x.to_vec();
    halve(y.iter_mut().step_by(2), x[1]);
    shift(&mut y, x[2]);
    let spread = variance(y.iter().filter(|v| **v < 1.0).map(|v| v.sin())) + variance(x.iter().copied());
    let products = dot(x, &weights) + dot(&y, x.iter().map(|v| v * v));
    let smoothed = largest(running(row_sums(x, 2), x[0])) + running(weights.iter().copied(), x[3]).mean();
    let mut items = boxed(&y);
    let first = next_pair(&mut items).unwrap_or(0.0);
    let lengths = norm(&y) * norm([x[0], 2.0]) + trace(&[[x[0], x[1]], [x[2], x[3]]]);
    spread + products * smoothed + first * drain(&mut items) + lengths * row_sums(x, 4).len() as f64
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
