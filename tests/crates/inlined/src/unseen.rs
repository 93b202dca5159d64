//! Names and traits that only a macro or a glob brings mean in an inlined function what they do in its module.

use pullback::autodiff;

macro_rules! constants {
    ($rate:literal) => {
        pub const RATE: f64 = $rate;
        #[inline(never)]
        pub fn offset() -> f64 {
            $rate
        }
    };
}

mod slow {
    constants!(2.0);
}

mod fast {
    constants!(5.0);
}

mod callee {
    use super::slow::*;

    #[pullback::autodiff]
    pub fn grown(x: f64) -> f64 {
        RATE * x
    }
}

mod imported {
    use super::slow::offset;

    #[pullback::autodiff]
    pub fn scaled(x: f64) -> f64 {
        offset() * x
    }
}

mod single {
    use std::f32::consts::*;

    #[pullback::autodiff]
    pub fn turned(x: f64) -> f64 {
        f64::from(PI) * x
    }
}

mod caller {
    use super::fast::offset;
    use super::fast::*;
    use std::f64::consts::*;

    #[pullback::autodiff]
    pub fn all(x: f64, case: u8) -> f64 {
        match case {
            0 => super::callee::grown(x) + RATE,
            1 => super::imported::scaled(x) + offset(),
            _ => super::single::turned(x) + PI,
        }
    }
}

#[test]
fn names_that_the_resolver_cannot_read() {
    for (case, slope) in (0..).zip([2.0, 2.0, f64::from(std::f32::consts::PI)]) {
        assert_eq!(caller::all::value_and_grad(1.0, case), (caller::all(1.0, case), slope), "case {case}");
    }
    assert_eq!((slow::RATE, fast::offset()), (2.0, 5.0));
}

#[derive(Clone, Copy, pullback::Differentiable)]
struct Metres(f64);

macro_rules! operator {
    (doubling $ty:ident) => {
        #[autodiff]
        impl std::ops::Neg for $ty {
            type Output = f64;
            fn neg(self) -> f64 {
                -2.0 * self.0
            }
        }
    };
    ($ty:ident) => {
        operator!(doubling $ty);
    };
}
operator!(Metres);

#[test]
fn an_impl_from_a_macro_with_several_rules() {
    #[autodiff]
    fn negated(x: f64) -> f64 {
        -Metres(x)
    }
    assert_eq!(negated::value_and_grad(1.0), (-2.0, -2.0));
}
