//! The crate's own `macro_rules!` on differentiated values, with rustc's hygiene.

use pullback::autodiff;

macro_rules! horner {
    ($t:expr; $last:expr) => { $last };
    ($t:expr; $first:expr, $($rest:expr),+ $(,)?) => { $first + $t * horner!($t; $($rest),+) };
}

/// Its variable is apart from the caller's, whatever that is called.
macro_rules! product {
    ($a:expr, $b:expr) => {{
        let t = $a;
        #[allow(non_snake_case)]
        let K = 2.0;
        assert!(t < 1e9, "{t} is large");
        K * t * $b
    }};
}

macro_rules! declare {
    ($($name:ident $(: $ty:ty)? = $value:expr;)*) => { $(let $name $(: $ty)? = $value;)* };
}

macro_rules! return_if {
    ($condition:expr => $value:expr) => {
        if $condition {
            return $value;
        }
    };
}

macro_rules! repeat {
    ($count:literal, $body:block) => {
        'rounds: for round in 0.. {
            if round == $count {
                break 'rounds;
            }
            $body
        }
    };
}

/// An expression that is passed on is one token, and matches no name.
macro_rules! by_spelling {
    (@inner t) => { 100.0 };
    (@inner $value:expr) => { $value.sin() };
    (@outer $value:expr) => { by_spelling!(@inner $value) };
}

macro_rules! update {
    ($place:expr, $sign:tt $value:expr) => { $place $sign $value };
}

#[derive(pullback::Differentiable)]
struct Pair {
    t: f64,
    u: f64,
}

macro_rules! pair {
    ($a:expr) => {{
        let t = $a;
        Pair { t, u: t.cos() }
    }};
}

#[macro_use]
mod shared {
    macro_rules! square {
        ($x:expr) => {
            $x * $x
        };
    }

    macro_rules! damped {
        ($x:expr) => {
            $crate::own_macros::shared::decay($x) * $x
        };
    }
    pub(crate) use damped;

    pub fn decay(x: f64) -> f64 {
        (-square!(x + 1.0)).exp()
    }
}

mod elsewhere {
    use super::shared::damped as bump;

    pub fn twice(x: f64) -> f64 {
        bump!(x) + super::shared::damped!(2.0 * x)
    }
}

fn clipped(x: f64) -> f64 {
    return_if!(x > 1.0 => x.sqrt());
    x
}

#[autodiff]
fn local(x: &[f64]) -> f64 {
    let mut total = 0.0_f64;
    macro_rules! add {
        ($at:expr) => {
            total += x[$at] * total.cos()
        };
    }
    add!(0);
    (1..x.len()).for_each(|at| add!(at));
    total
}

#[autodiff]
#[allow(non_snake_case)]
pub fn f(x: &[f64]) -> f64 {
    declare! { t = x[0]; K: f64 = x[1] - x[2]; }
    let mut total = horner!(t + 1.0; 3.5, x[1], -0.4, K,) + product!(K, t + K) + square!(t - K);
    'rounds: for round in [t, K] {
        repeat!(3, {
            if total > 1e3 {
                break 'rounds;
            }
            update!(total, += round * 0.1);
        });
    }
    let Pair { t: first, u } = pair!(t * K);
    let list = [square!(t), by_spelling!(@outer t), by_spelling!(@inner t) * K];
    total + first * u + list.iter().sum::<f64>() + elsewhere::twice(t) + clipped(x[2]) + local(x)
}

#[test]
fn the_value_is_that_of_the_compilers_expansion() {
    for x in POINTS {
        assert_eq!(f::value_and_grad(x).0, f(x));
    }
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3, 0.4], &[-0.2, 0.6, 1.7]];
