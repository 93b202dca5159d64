//! Extension traits for slices, whose methods are called on slices, `Vec`s and arrays.

use pullback::autodiff;

mod statistics {
    use num_traits::Float;
    use pullback::autodiff;

    #[autodiff]
    pub trait Statistics {
        fn mean(&self) -> f64;
        fn spread(&self, power: i32) -> f64;
        fn centre(&mut self, on: f64);
    }

    fn mean(values: &[f64]) -> f64 {
        values.iter().sum::<f64>() / values.len() as f64
    }

    #[autodiff]
    impl Statistics for [f64] {
        fn mean(&self) -> f64 {
            mean(self)
        }

        fn spread(&self, power: i32) -> f64 {
            let mean = self.mean();
            self.iter().map(|value| (value - mean).powi(power)).sum()
        }

        fn centre(&mut self, on: f64) {
            let shift = on - self.mean();
            self.iter_mut().for_each(|value| *value += shift);
        }
    }

    #[autodiff]
    pub trait Product<T> {
        fn inner(&self, other: &Self) -> T;
    }

    #[autodiff]
    impl<T: Float> Product<T> for [T] {
        fn inner(&self, other: &Self) -> T {
            self.iter().zip(other).fold(T::zero(), |sum, (&a, &b)| sum + a * b)
        }
    }
}

#[autodiff]
trait Size {
    fn size(&self) -> f64;
}

#[autodiff]
impl Size for [f64] {
    fn size(&self) -> f64 {
        self[0].exp()
    }
}

#[autodiff]
impl Size for Vec<f64> {
    fn size(&self) -> f64 {
        self[1].sin()
    }
}

use statistics::{Product, Statistics};

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut copy: Vec<f64> = x.to_vec();
    copy.centre(x[0] * x[1]);
    copy[1..].centre(x[3]);
    let pair = [x[2], copy[0]];
    x.mean() * copy.spread(3) + pair.inner(&x[..2]) * x.size() + copy.size() * x[1..].spread(2)
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3, 0.4, 2.1], &[1.1, 0.6, 1.7, 0.9]];
