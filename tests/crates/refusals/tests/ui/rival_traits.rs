//! Methods that are named like those of `Iterator`, of rayon or of a trait, in code where types are hard to see.

#![allow(dead_code)]

mod of_iterators {
    use pullback::autodiff;

    struct Steps(u32);

    impl Iterator for Steps {
        type Item = f64;
        fn next(&mut self) -> Option<f64> {
            self.0 = self.0.checked_sub(1)?;
            Some(self.0.into())
        }
    }

    impl Steps {
        fn map(self, f: impl Fn(f64) -> f64) -> std::vec::IntoIter<f64> {
            vec![f(self.0.into())].into_iter()
        }
        fn fold(self, start: f64, f: impl Fn(f64, f64) -> f64) -> f64 {
            f(start, self.0.into())
        }
    }

    #[autodiff]
    fn adaptor(x: f64) -> f64 {
        Steps(3).map(|k| k * x).sum()
    }

    #[autodiff]
    fn consumer(x: f64) -> f64 {
        Steps(3).fold(0.0, |sum, k| sum + k * x)
    }
}

mod of_rayon {
    trait Tail {
        fn par_iter(&self) -> std::slice::Iter<'_, f64>;
    }

    impl Tail for [f64] {
        fn par_iter(&self) -> std::slice::Iter<'_, f64> {
            self[1..].iter()
        }
    }

    #[pullback::autodiff]
    fn total(x: &[f64]) -> f64 {
        x.par_iter().map(|x| x * x).sum()
    }
}

mod of_generic_arrays {
    use num_traits::Float;
    use pullback::ndarray::Array1;

    trait Decibels {
        fn log10(&self) -> Self;
    }

    impl<T: Float> Decibels for Array1<T> {
        fn log10(&self) -> Self {
            self.mapv(|x| (x * x).log10())
        }
    }

    #[pullback::autodiff]
    fn level<T: Float>(x: &Array1<T>) -> Array1<T> {
        x.log10()
    }
}

mod of_generic_impls {
    use num_traits::Float;
    use pullback::{Differentiable, autodiff};

    #[derive(Differentiable)]
    struct Gain<T: Float>(T);

    impl<T: Float> Gain<T> {
        fn energy(&self) -> T {
            self.0
        }
    }

    #[autodiff]
    trait Energy<T: Float> {
        fn energy(&self) -> T;
    }

    #[autodiff]
    impl<T: Float> Energy<T> for Gain<T> {
        fn energy(&self) -> T {
            self.0 * self.0
        }
    }

    #[autodiff]
    fn inherent_comes_first(gain: &Gain<f64>) -> f64 {
        gain.energy()
    }
}

fn main() {}
