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
            vec![f("3".parse().unwrap())].into_iter()
        }
    }

    #[autodiff]
    fn adaptor(x: f64) -> f64 {
        Steps(3).map(|k| k * x).sum() // error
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
        x.par_iter().map(|x| x * x).sum() // error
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
        x.log10() // error
    }
}

fn main() {}
