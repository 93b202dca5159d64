//! A type that lacks the derive is one error, however often a derivative enters it.

#![allow(dead_code)]

mod with_helpers {
    use pullback::autodiff;

    #[derive(Clone, Copy)]
    struct Vector(f64, f64);

    impl Vector {
        fn new(x: f64, y: f64) -> Self {
            Self(x, y)
        }
        fn scale(self, factor: f64) -> Self {
            Self::new(self.0 * factor, self.1 * factor)
        }
        fn norm(self) -> f64 {
            self.0.hypot(self.1)
        }
    }

    impl std::ops::Add for Vector {
        type Output = Self;
        fn add(self, other: Self) -> Self {
            Self(self.0 + other.0, self.1 + other.1)
        }
    }

    #[autodiff]
    fn by_calls(x: &[f64]) -> f64 {
        let position = Vector::new(x[0], x[1]); // error
        let step = Vector::new(1.0, 2.0).scale(x[2]);
        (position + step).norm()
    }

    #[autodiff]
    fn by_a_literal(x: f64) -> f64 {
        Vector(x, 1.0).norm()
    }
}

#[pullback::autodiff]
mod under_a_block {
    pub struct Spring {
        stiffness: f64,
    }

    impl Spring {
        pub fn of(stiffness: f64) -> Self {
            Self { stiffness } // error
        }
    }

    pub fn energy(stiffness: f64, x: f64) -> f64 {
        Spring::of(stiffness).stiffness * x * x
    }

    pub fn force(stiffness: f64, x: f64) -> f64 {
        Spring::of(stiffness).stiffness * x
    }
}

mod in_containers {
    use pullback::autodiff;

    struct Sample {
        weight: f64,
    }

    #[autodiff]
    fn assigned(x: f64) -> f64 {
        let mut samples = vec![Sample { weight: 1.0 }];
        samples[0].weight = x; // error
        samples[0].weight
    }

    struct Series {
        values: Vec<f64>,
    }

    fn fill(values: &mut [f64], x: f64) {
        values[0] = x;
    }

    #[autodiff]
    fn lent(x: f64) -> f64 {
        let mut all = vec![Series { values: vec![0.0] }];
        fill(&mut all[0].values, x); // error
        all[0].values[0]
    }
}

fn main() {
    under_a_block::energy::grad(1.0, 2.0);
    under_a_block::force::grad(1.0, 2.0);
}
