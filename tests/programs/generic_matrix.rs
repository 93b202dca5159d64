//! A matrix generic over Float and its dimensions.

use num_traits::Float;
use pullback::{Differentiable, autodiff};
use std::ops::{Index, IndexMut, Mul};

#[derive(Clone, Copy, Differentiable)]
struct Mat<T, const R: usize, const C: usize>([[T; C]; R]);

#[autodiff]
impl<T, const R: usize, const C: usize> Index<(usize, usize)> for Mat<T, R, C> {
    type Output = T;
    fn index(&self, i: (usize, usize)) -> &T {
        &self.0[i.0][i.1]
    }
}

#[autodiff]
impl<T, const R: usize, const C: usize> IndexMut<(usize, usize)> for Mat<T, R, C> {
    fn index_mut(&mut self, i: (usize, usize)) -> &mut T {
        &mut self.0[i.0][i.1]
    }
}

#[autodiff]
impl<T: Float, const R: usize, const C: usize> Mat<T, R, C> {
    fn zeros() -> Self {
        Mat([[T::zero(); C]; R])
    }

    fn from_fn(g: impl Fn(usize, usize) -> T) -> Self {
        Self(std::array::from_fn(|i| std::array::from_fn(|j| g(i, j))))
    }

    fn t(&self) -> Mat<T, C, R> {
        Mat::from_fn(|i, j| self[(j, i)])
    }
}

#[autodiff]
impl<T: Float, const R: usize, const K: usize, const C: usize> Mul<Mat<T, K, C>> for Mat<T, R, K> {
    type Output = Mat<T, R, C>;
    fn mul(self, o: Mat<T, K, C>) -> Self::Output {
        let mut m = Mat::zeros();
        for i in 0..R {
            for j in 0..C {
                m[(i, j)] = (0..K).fold(T::zero(), |s, k| s + self[(i, k)] * o[(k, j)]);
            }
        }
        m
    }
}

#[autodiff]
impl Mat<f64, 2, 2> {
    fn det(&self) -> f64 {
        let [[a, b], [c, d]] = self.0;
        a * d - b * c
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let a = Mat::<f64, 2, 3>::from_fn(|i, j| x[3 * i + j]);
    (a * a.t()).det()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
