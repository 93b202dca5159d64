//! `#[autodiff]` on an `impl` of `From`.

use pullback::{Differentiable, assert_gradient, autodiff};

#[derive(Clone, Copy, Differentiable)]
struct Metres(f64);

#[derive(Clone, Differentiable)]
struct Path {
    steps: Vec<f64>,
    laps: u8,
}

#[autodiff]
impl From<f64> for Metres {
    fn from(feet: f64) -> Self {
        Self(feet * 0.25)
    }
}

#[autodiff]
impl From<(f64, f64)> for Metres {
    fn from((a, b): (f64, f64)) -> Metres {
        Self::from(a * b)
    }
}

#[autodiff]
impl From<&Path> for Metres {
    fn from(path: &Path) -> Self {
        Self(path.steps.iter().map(|step| step * step).sum())
    }
}

#[autodiff]
impl From<&[f64]> for Path {
    fn from(steps: &[f64]) -> Self {
        Self { steps: steps.iter().map(|step| step.sin()).collect(), laps: 2 }
    }
}

impl From<u8> for Metres {
    fn from(laps: u8) -> Self {
        Self(400.0 * f64::from(laps))
    }
}

#[test]
fn the_argument_chooses_among_several_impls() {
    #[autodiff]
    fn area(a: f64, b: f64) -> f64 {
        Metres::from(a).0 + Metres::from((a, b)).0
    }
    assert_eq!(area::grad(2.0, 3.0), (1.0, 0.5));
    assert_gradient!(area(2.0, 3.0));
}

#[test]
fn a_conversion_may_borrow_and_needs_no_rule_for_an_integer() {
    #[autodiff]
    fn walk(x: &[f64]) -> f64 {
        let mut path = Path::from(x);
        for at in 0..x.len() {
            path.steps[at] = Metres::from(&path).0;
        }
        path.steps[1] * Metres::from(path.laps).0
    }
    assert_gradient!(walk(&[0.3, 0.4]));
}

#[test]
fn a_generic_conversion_and_an_inherent_from_have_rules() {
    #[derive(Differentiable)]
    struct Square<T>(T);
    #[autodiff]
    impl<T: num_traits::Float> From<T> for Square<T> {
        fn from(x: T) -> Self {
            Self(x * x)
        }
    }
    #[derive(Differentiable)]
    struct Twice(f64);
    #[autodiff]
    impl Twice {
        fn from(x: f64) -> Self {
            Self(2.0 * x)
        }
    }
    #[autodiff]
    fn both(x: f64) -> f64 {
        Square::<f64>::from(x).0 + Twice::from(x).0
    }
    assert_eq!((both::grad(3.0), both::jvp(3.0, 1.0).1), (8.0, 8.0));
}

#[autodiff]
mod units {
    pub struct Failure(pub String);

    impl From<std::fmt::Error> for Failure {
        fn from(error: std::fmt::Error) -> Self {
            Self(error.to_string())
        }
    }

    #[derive(pullback::Differentiable)]
    pub struct Half(f64);

    #[autodiff]
    impl From<f64> for Half {
        fn from(x: f64) -> Self {
            Self(0.5 * x)
        }
    }

    pub fn half(x: f64) -> f64 {
        Half::from(x).0
    }
}

#[test]
fn in_a_module_only_a_conversion_with_its_own_attribute_is_differentiated() {
    assert_eq!(units::half::grad(1.0), 0.5);
    assert!(!units::Failure::from(std::fmt::Error).0.is_empty());
}
