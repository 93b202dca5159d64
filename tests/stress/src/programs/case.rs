//! A program's entry points behind plain function pointers, so that the judge is compiled only once.

pub use super::tolerance::{Rounding, Tolerance};
use crate::Dual;
pub use crate::dual::Precision;

/// The arguments of a program, or a direction in them. One without the parameter `out` leaves it as it is.
#[derive(Clone, Debug)]
pub struct Point<T = f64> {
    /// Of length `n`, as `c` and `out` are.
    pub x: Vec<T>,
    /// Of length `n * m`.
    pub w: Vec<T>,
    pub a: T,
    /// A constant.
    pub c: Vec<T>,
    pub m: usize,
    pub out: Vec<T>,
}

/// By `x`, `w` and `a`.
pub type Gradient<R> = (Vec<R>, Vec<R>, R);

/// Takes directions, and leaves the tangent of `out` in each. Gives the value and its tangents.
pub type Forward<R> = fn(&mut Point<R>, &mut [Point<R>]) -> (R, Vec<R>);

/// Takes seeds, with that of the result in `a`, and leaves the cotangent of `out` in each.
pub type Reverse<R> = fn(&mut Point<R>, &mut [Point<R>]) -> (R, Vec<Gradient<R>>);

/// Takes a direction, and gives the Hessian times it.
pub type Second<R> = fn(&mut Point<R>, &Point<R>) -> Gradient<R>;

pub struct Case<R: 'static> {
    /// Chooses the points.
    pub seed: u64,
    pub tolerance: Tolerance,
    /// Whether it has vector code.
    pub has_lanes: bool,
    pub plain: fn(&mut Point<R>) -> R,
    pub dual: fn(&mut Point<Dual>) -> Dual,
    pub entries: &'static [(&'static str, Entry<R>)],
}

/// The first two say how many directions they take.
pub enum Entry<R> {
    Forward(usize, Forward<R>),
    Reverse(usize, Reverse<R>),
    Second(Second<R>),
}

/// The judge of the modules `real` and `oracle`, whose functions `f` take `out` if it is named here.
#[macro_export]
macro_rules! case {
    ($seed:literal, $prelude:ident, $precision:ident, $rounding:ident, $out:tt, $width:literal,
     [$($entry:ident),*]) => {
        pub fn judge() -> $crate::Verdict {
            use $crate::programs::case::{Case, Precision, Rounding, Tolerance};
            $crate::programs::$prelude::judge(&Case {
                seed: $seed,
                tolerance: Tolerance { precision: Precision::$precision, rounding: Rounding::$rounding },
                has_lanes: cfg!(not(debug_assertions)),
                plain: |p| $crate::call!(real::f, p, $out),
                dual: |p| $crate::call!(oracle::f, p, $out),
                entries: &[$((stringify!($entry), $crate::entry!($entry, $out, $width))),*],
            })
        }
    };
}

/// Calls with the program's arguments and then the given ones. Those after the `;` go with `out`.
#[macro_export]
macro_rules! call {
    ($function:path, $p:ident, [] $(, $more:expr)* $(; $shadow:expr)?) => {
        $function(&$p.x, &$p.w, $p.a, &$p.c, $p.m $(, $more)*)
    };
    ($function:path, $p:ident, [out] $(, $more:expr)* $(; $shadow:expr)?) => {
        $function(&$p.x, &$p.w, $p.a, &$p.c, $p.m, &mut $p.out $(, $more)* $(, $shadow)?)
    };
}

#[macro_export]
macro_rules! entry {
    (jvp, $out:tt, $width:literal) => {
        $crate::programs::case::Entry::Forward(1, |p, d| {
            let d = &mut d[0];
            let (value, tangent) = $crate::call!(real::f::jvp, p, $out, &d.x, &d.w, d.a; &mut d.out);
            (value, vec![tangent])
        })
    };
    (jvp_batch, $out:tt, $width:literal) => {
        $crate::programs::case::Entry::Forward($width, |p, d| {
            let (x, w, a, out) = $crate::programs::case::columns::<_, $width>(d);
            let (value, tangents) = $crate::call!(real::f::jvp_batch, p, $out, x, w, a; out);
            (value, tangents.into())
        })
    };
    (vjp, $out:tt, $width:literal) => {
        $crate::programs::case::Entry::Reverse(1, |p, d| {
            let (value, gradient) = $crate::call!(real::f::vjp, p, $out, d[0].a; &mut d[0].out);
            (value, vec![gradient])
        })
    };
    (vjp_batch, $out:tt, $width:literal) => {
        $crate::programs::case::Entry::Reverse($width, |p, d| {
            let (_, _, seeds, out) = $crate::programs::case::columns::<_, $width>(d);
            let (value, gradients) = $crate::call!(real::f::vjp_batch, p, $out, seeds; out);
            (value, gradients.into())
        })
    };
    (pullback, [], $width:literal) => {
        $crate::programs::case::Entry::Reverse(2, |p, d| {
            let (value, pull) = $crate::call!(real::f::pullback, p, []);
            (value, vec![pull(d[0].a), pull(d[1].a)])
        })
    };
    (hvp, $out:tt, $width:literal) => {
        $crate::programs::case::Entry::Second(|p, d| $crate::call!(real::f::hvp, p, $out, &d.x, &d.w, d.a))
    };
}

type Columns<'a, R, const W: usize> = ([&'a [R]; W], [&'a [R]; W], [R; W], [&'a mut [R]; W]);

pub fn columns<R: Copy + Default, const W: usize>(directions: &mut [Point<R>]) -> Columns<'_, R, W> {
    let mut columns: Columns<R, W> = ([&[]; W], [&[]; W], [R::default(); W], [(); W].map(|()| &mut [][..]));
    for (at, Point { x, w, a, out, .. }) in directions.iter_mut().enumerate() {
        (columns.0[at], columns.1[at], columns.2[at], columns.3[at]) = (x, w, *a, out);
    }
    columns
}
