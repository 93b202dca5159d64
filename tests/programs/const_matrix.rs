//! A const-generic matrix newtype with a product operator and a transpose.

use pullback::{Differentiable, autodiff};

use std::ops::Mul;
#[derive(Clone, Copy, Differentiable)]
struct Mat<const R: usize, const C: usize>([[f64; C]; R]);
#[autodiff]
impl<const R: usize, const C: usize> Mat<R, C> {
    fn t(&self) -> Mat<C, R> {
        Mat(std::array::from_fn(|i| std::array::from_fn(|j| self.0[j][i])))
    }
}

#[autodiff]
impl<const R: usize, const K: usize, const C: usize> Mul<Mat<K, C>> for Mat<R, K> {
    type Output = Mat<R, C>;
    fn mul(self, o: Mat<K, C>) -> Mat<R, C> {
        let mut m = [[0.0; C]; R];
        for i in 0..R {
            for j in 0..C {
                for k in 0..K {
                    m[i][j] += self.0[i][k] * o.0[k][j];
                }
            }
        }
        Mat(m)
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let a = Mat([[x[0], x[1], x[2]], [x[3], x[4], x[5]]]);
    let g = a * a.t();
    let h = g * g;
    h.0[0][0] - h.0[0][1] * h.0[1][0]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
