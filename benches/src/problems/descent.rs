//! The minimiser of particle and saddle. saddle differentiates through it.

use pullback::autodiff;

pub use search::argmin;

#[autodiff]
mod search {
    const TOLERANCE: f64 = 1e-5;

    /// Gradient descent, at a rate that doubles after ten good steps and halves after a bad one.
    pub fn argmin<const N: usize>(
        value: impl Fn([f64; N]) -> f64,
        gradient: impl Fn([f64; N]) -> [f64; N],
        start: [f64; N],
    ) -> [f64; N] {
        let mut x = start;
        let (mut height, mut slope) = (value(x), gradient(x));
        let mut rate = 1e-5;
        let mut streak = 0;
        while norm(slope) > TOLERANCE {
            if streak == 10 {
                rate *= 2.0;
                streak = 0;
            }
            let next: [f64; N] = std::array::from_fn(|i| x[i] - rate * slope[i]);
            let moved: [f64; N] = std::array::from_fn(|i| x[i] - next[i]);
            if norm(moved) <= TOLERANCE {
                break;
            }
            let next_height = value(next);
            if next_height < height {
                (x, height, slope) = (next, next_height, gradient(next));
                streak += 1;
            } else {
                rate *= 0.5;
                streak = 0;
            }
        }
        x
    }

    fn norm<const N: usize>(x: [f64; N]) -> f64 {
        x.iter().map(|x| x * x).sum::<f64>().sqrt()
    }
}
