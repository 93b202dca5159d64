//! The methods of floats, on each element. Each rule is named after its method.
#![allow(non_camel_case_types)]

use super::direction::{Direction, sign};
use super::pointwise::{Pointwise, pointwise};
use crate::dense::linear::Reads;
use crate::dense::number::Number;
use crate::rules::methods::{Binary as _, Power as _, Unary as _};
use crate::rules::table;
use std::f64::consts::{LOG2_E, LOG10_E};

/// Declares the operations whose partials are in the table for floats.
macro_rules! from_table {
    ($($reads:ident $($flag:ident)?: $($name:ident)* ($($at:literal $($integer:ident)?),*);)*) => {
        $(from_table!(@each [$($name)*] $reads [$($flag)?] ($($at $($integer)?),*));)*
    };
    (@each [$($name:ident)*] $reads:ident $flags:tt $operands:tt) => { $(from_table!(@one $name $reads $flags $operands);)* };
    (@one $name:ident $reads:ident [$($flag:ident)?] ($($at:literal $($integer:ident)?),*)) => {
        pub enum $name {}

        impl Pointwise for $name {
            const READS: Reads = Reads::$reads;
            const ARITY: usize = [$($at),*].len();
            const REDUCES: bool = false;
            $(const $flag: bool = true;)?

            #[inline]
            fn partial<N: Number>(by: usize, x: [N; 3], y: N, _: f64) -> N {
                let tangents = [$(x[$at].tangent()),*];
                let (partials, _) = table::$name::curvature($(x[$at].value() $(as $integer)?,)* y.value(), tangents.each_ref().map(Some));
                N::with_tangent(partials.partials[by].0, partials.partials[by].1)
            }
        }
    };
}

from_table! {
    Nothing: signum floor ceil round trunc fract to_degrees to_radians (0);
    Everything: sqrt exp exp2 exp_m1 ln_1p sin cos tan asin acos sinh cosh tanh asinh acosh atanh (0);
    Everything IS_POWER: powf (0, 1);
    Everything IS_STEEP: log (0, 1);
    Everything: powi (0, 1 i32);
}

/// Whether `a < b`, or will be along their tangents.
#[inline(always)]
fn is_below<N: Number>(a: N, b: N) -> bool {
    (a.value(), a.tangent()) < (b.value(), b.tangent())
}

#[inline(always)]
fn indicator<N: Number>(holds: bool) -> N {
    N::of(holds.into())
}

#[inline(always)]
fn hypot_slope<N: Number>(by: usize, sides: [N; 2], length: N) -> N {
    if !N::HAS_TANGENT && length.value() != 0.0 {
        return sides[by] / length;
    }
    Direction::new(2, |at| sides[at], None).at(by, sides[by])
}

// The table has only plain floats. These take sides at their kinks, or need an unbounded exponent.
pointwise! { false
    abs Operands HAS_KINKS |[x, ..], _, _| [N::of(sign(x))];
    hypot Everything HAS_KINKS |[a, b, _], y, _| [hypot_slope(0, [a, b], y), hypot_slope(1, [a, b], y)];
    clamp Operands HAS_KINKS |[x, low, high], _, _| [
        indicator(!is_below(x, low) & !is_below(high, x)),
        indicator(is_below(x, low)),
        indicator(is_below(high, x))
    ];
    recip Operands DIVIDES |[x, ..], _, _| [-(N::of(1.0) / x) * (N::of(1.0) / x)];
    cbrt Everything DIVIDES IS_STEEP |_, y, _| [N::of(1.0) / (N::of(3.0) * y * y)];
    ln Operands DIVIDES IS_STEEP |[x, ..], _, _| [N::of(1.0) / x];
    log2 Operands DIVIDES IS_STEEP |[x, ..], _, _| [N::of(LOG2_E) / x];
    log10 Operands DIVIDES IS_STEEP |[x, ..], _, _| [N::of(LOG10_E) / x];
    atan Operands DIVIDES |[x, ..], _, _| [N::of(1.0) / (N::of(1.0) + x * x)];
}
