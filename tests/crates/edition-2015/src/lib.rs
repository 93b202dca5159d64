//! Paths from the crate's root, bare trait objects, anonymous parameters, `try!` and later keywords.
#![cfg(test)]
#![allow(anonymous_parameters, bare_trait_objects, deprecated, ellipsis_inclusive_range_patterns)]

mod units {
    pub const SCALE: f64 = 3.0;

    #[pullback::autodiff(hessian)]
    pub fn root(x: f64) -> Result<f64, u8> {
        if x < 0.0 {
            Err(1)
        } else {
            Ok(x.sqrt())
        }
    }

    pub fn order(n: u8) -> Result<i32, u8> {
        if n > 9 {
            Err(2)
        } else {
            Ok(n.into())
        }
    }
}

mod shapes {
    use units::{order, root};

    #[derive(Clone, pullback::Differentiable)]
    pub struct Disc {
        pub radii: Vec<f64>,
        #[autodiff(skip)]
        pub density: f64,
    }

    #[pullback::autodiff]
    pub trait Shape {
        fn area(&self, f64, &[(f64, usize)]) -> f64;
    }

    #[pullback::autodiff]
    impl Shape for Disc {
        fn area(&self, gen: f64, _: &[(f64, usize)]) -> f64 {
            ::std::f64::consts::PI * self.density * self.radii.iter().map(|r| r * r * gen).sum::<f64>()
        }
    }

    #[pullback::autodiff(hessian, check_finite)]
    pub fn power(x: f64, n: u8) -> Result<f64, u8> {
        let async = try!(::units::root(x));
        let dyn = try!(order(n));
        try!(root(x + 1.0));
        let mut try = match n {
            0...3 => async.powi(dyn),
            _ => 0.0,
        };
        let mut scale = ::units::SCALE * x;
        ::std::mem::swap(&mut try, &mut scale);
        Ok(try + 2.0 * scale)
    }

    #[pullback::autodiff(wrt(x))]
    pub fn weighted(x: f64, weight: &Fn(usize) -> f64, _label: Box<::std::ops::Fn() -> u8 + Send>) -> f64 {
        x * x * weight(2)
    }

    #[pullback::autodiff]
    pub fn disc(radius: f64, density: f64) -> f64 {
        let disc = Disc { radii: vec![radius, 1.0], density: ::units::SCALE };
        disc.area(density, &[])
    }
}

#[test]
fn try_returns_early() {
    assert_eq!(shapes::power::jvp(4.0, 3, 1.0), (Ok(28.0), Ok(9.0)));
    assert_eq!(shapes::power::jvp(-4.0, 3, 1.0).0, Err(1));
    assert_eq!(shapes::power::jvp(4.0, 10, 1.0).0, Err(2));
    pullback::assert_gradient!(shapes::power(2.0, 3));
}

#[test]
fn a_bare_trait_object_is_a_constant() {
    assert_eq!(shapes::weighted::grad(3.0, &|at| at as f64, Box::new(|| 0)), 12.0);
}

#[test]
fn a_trait_has_anonymous_parameters() {
    pullback::assert_gradient!(shapes::disc(2.0, 0.5));
}
