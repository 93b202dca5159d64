//! Calls for which rustc picks another method than the one whose derivative the macro would take.

#![allow(dead_code)]

mod of_sequences {
    use pullback::autodiff;

    trait Queue {
        fn first(&self) -> Option<&f64>;
        fn reverse(&mut self);
    }

    impl Queue for Vec<f64> {
        fn first(&self) -> Option<&f64> {
            self.last()
        }
        fn reverse(&mut self) {
            self[0] = -self[0];
        }
    }

    #[autodiff]
    fn shared(x: &[f64]) -> f64 {
        *x.to_vec().first().unwrap() // error
    }

    #[autodiff]
    fn unique(mut x: Vec<f64>) -> f64 {
        x.reverse(); // error
        x[0]
    }
}

mod of_floats {
    use pullback::autodiff;

    trait Smooth {
        fn abs(&self) -> f64;
        fn mul(self, other: f64) -> f64;
    }

    impl Smooth for f64 {
        fn abs(&self) -> f64 {
            self.hypot(1.0)
        }
        fn mul(self, other: f64) -> f64 {
            self + other
        }
    }

    #[autodiff]
    fn on_a_reference(x: &[f64]) -> f64 {
        x.iter().map(|x| x.abs()).sum() // error
    }

    #[autodiff]
    fn like_an_operator(x: f64) -> f64 {
        x.mul(2.0)
    }

    trait Float: Copy {
        fn exp(self) -> Self;
    }

    #[autodiff]
    fn by_a_bound<T: Float>(x: T) -> T {
        x.exp() // error
    }

    impl Float for f32 {
        fn exp(self) -> Self {
            3.0 * self
        }
    }

    fn slope() -> f32 {
        by_a_bound::grad(1.0_f32)
    }
}

mod of_options_and_iterators {
    use pullback::autodiff;

    trait Positive {
        fn is_some(self) -> bool;
    }

    impl Positive for Option<f64> {
        fn is_some(self) -> bool {
            self.is_some_and(|x| x > 0.0)
        }
    }

    #[autodiff]
    fn option(x: Option<f64>) -> f64 {
        if x.is_some() { x.unwrap() } else { 0.0 } // error
    }

    trait FromOne: Iterator + Sized {
        fn nth(self, n: usize) -> Option<Self::Item> {
            self.skip(n - 1).next()
        }
    }

    impl<I: Iterator> FromOne for I {}

    #[autodiff]
    fn iterator(x: &[f64]) -> f64 {
        *x.iter().nth(1).unwrap() // error
    }
}

mod of_arrays {
    use pullback::autodiff;
    use pullback::ndarray::Array1;

    trait Numpy {
        fn log(&self) -> Self;
    }

    impl Numpy for Array1<f64> {
        fn log(&self) -> Self {
            self.mapv(f64::ln)
        }
    }

    #[autodiff]
    fn elementwise(x: &Array1<f64>) -> f64 {
        x.log().sum() // error
    }
}

mod of_own_types {
    use pullback::{Differentiable, autodiff};
    use std::ops::Add;

    #[derive(Clone, Copy, Default, Differentiable)]
    struct Gain(f64);

    #[autodiff]
    impl Gain {
        fn add(&self, other: Self) -> Self {
            Self(self.0 * other.0)
        }
    }

    impl Add for Gain {
        type Output = Self;
        fn add(self, other: Self) -> Self {
            Self(self.0 + other.0)
        }
    }

    #[autodiff]
    fn by_value_comes_first(a: Gain, b: Gain) -> f64 {
        a.add(b).0 // error
    }

    #[autodiff]
    trait Consumed {
        fn level(self) -> f64;
    }

    #[autodiff]
    impl Consumed for Gain {
        fn level(self) -> f64 {
            self.0
        }
    }

    trait Borrowed {
        fn level(&self) -> f64;
    }

    impl Borrowed for Gain {
        fn level(&self) -> f64 {
            self.0.ln()
        }
    }

    #[autodiff]
    fn a_reference_comes_first(gain: &Gain) -> f64 {
        gain.level() // error
    }
}

fn main() {}
