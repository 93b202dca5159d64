//! Complex functions. The partial by an operand is one complex number, by which its derivative is multiplied.
//!
//! A real operand has no imaginary derivative, and a real result takes the real part of the product.

use super::linear;
use super::plane::{Z, of};
use crate::dense::linear::{Call, Linear, Reads, Term};
use crate::dense::number::Number;
use crate::dense::track::Track;
use crate::tangent::No;
use std::f64::consts::{LN_2, LN_10};

pub trait Holomorphic: 'static {
    const READS: Reads;

    fn partial<N: Number>(by: usize, a: Z<N>, b: Z<N>, y: Z<N>) -> Z<N>;
}

pub struct OnComplex<H>(H);

impl<H: Holomorphic> Linear for OnComplex<H> {
    type Writes = No;
    const READS: Reads = H::READS;

    #[inline]
    fn flow<T: Track>(call: &Call<'_, T>) {
        let partial = H::partial;
        let partial: &dyn Fn(_, _, _, _) -> _ = &partial;
        let is_plain = matches!(H::READS, Reads::Nothing | Reads::Others);
        multiply(call, partial, (!is_plain).then_some(H::partial));
    }
}

type Partial<N> = fn(usize, Z<N>, Z<N>, Z<N>) -> Z<N>;

/// `unbounded` takes over where `partial` may leave the range of floats.
#[cfg_attr(not(debug_assertions), inline(always))]
fn multiply<T: Track>(
    call: &Call<'_, T>,
    partial: impl Fn(usize, Z<T::Number>, Z<T::Number>, Z<T::Number>) -> Z<T::Number>,
    unbounded: Option<Partial<<T::Number as Number>::Unbounded>>,
) {
    let number = |term: Option<&Term<'_, T>>| match term.map_or(&[][..], |term| term.floats) {
        [] => of(0.0, 0.0),
        &[re] => Z(re, Number::of(0.0)),
        &[re, im, ..] => Z(re, im),
    };
    let [a, b, y] = [number(call.operands.first()), number(call.operands.get(1)), number(Some(&call.result))];
    let to = call.result.track;
    for (by, operand) in call.operands.iter().enumerate() {
        if operand.track.is_absent() {
            continue;
        }
        let slope = partial(by, a, b, y);
        let is_in_range = || a.is_moderate() && b.is_moderate() && slope.is_moderate() && !slope.is_zero();
        if let Some(unbounded) = unbounded.filter(|_| !is_in_range()) {
            let slope = unbounded(by, a.unbounded(), b.unbounded(), y.unbounded());
            for (from, column) in slope.columns()[..operand.len()].iter().enumerate() {
                to.add_unbounded(operand.track.at(from), call.result.len(), &|to| column[to]);
            }
        } else {
            for (from, column) in slope.columns()[..operand.len()].iter().enumerate() {
                to.add(operand.track.at(from), call.result.len(), |to| column[to]);
            }
        }
    }
}

macro_rules! holomorphic {
    ($($name:ident $reads:ident |$a:pat_param, $b:pat_param, $y:pat_param| [$first:expr $(, $second:expr)?];)*) => {
        /// Named after num-complex's methods.
        #[allow(non_camel_case_types)]
        pub mod complex {
            use super::{Holomorphic, LN_2, LN_10, Number, Reads, Z, of};

            $(pub enum $name {}

            impl Holomorphic for $name {
                const READS: Reads = Reads::$reads;

                #[inline]
                #[allow(unused_variables)]
                fn partial<N: Number>(by: usize, $a: Z<N>, $b: Z<N>, $y: Z<N>) -> Z<N> {
                    $(if by == 1 {
                        return $second;
                    })?
                    $first
                }
            })*
        }
    };
}

holomorphic! {
    new Nothing |_, _, _| [of(1.0, 0.0), of(0.0, 1.0)];
    from_polar Everything |_, angle, y| [Z(angle.0.cos(), angle.0.sin()), y.times_i()];
    cis Result |_, _, y| [y.times_i()];
    add Nothing |_, _, _| [of(1.0, 0.0)];
    sub Nothing |_, _, _| [of(1.0, 0.0), of(-1.0, 0.0)];
    neg Nothing |_, _, _| [of(-1.0, 0.0)];
    mul Others |a, b, _| [b, a];
    div Operands |a, b, _| [b.recip(), -(a / b) / b];
    im Nothing |_, _, _| [of(0.0, -1.0)];
    arg Operands |z, _, _| [-z.recip().times_i()];
    inv Operands |z, _, _| [-z.recip().square()];
    exp Result |_, _, y| [y];
    exp2 Result |_, _, y| [y * of(LN_2, 0.0)];
    expf Everything |z, base, y| [y * base.ln(), base.slope_by_base(z, y)];
    ln Operands |z, _, _| [z.recip()];
    log2 Operands |z, _, _| [(z * of(LN_2, 0.0)).recip()];
    log10 Operands |z, _, _| [(z * of(LN_10, 0.0)).recip()];
    log Everything |z, base, y| [(z * base.ln()).recip(), -y / (base * base.ln())];
    sqrt Result |_, _, y| [(y + y).recip()];
    cbrt Result |_, _, y| [(y * y * of(3.0, 0.0)).recip()];
    pow Everything |z, p, y| [z.slope_by_base(p, y), z.slope_by_exponent(p, y)];
    sin Operands |z, _, _| [z.cos()];
    cos Operands |z, _, _| [-z.sin()];
    tan Operands |z, _, _| [z.cos().recip().square()];
    sinh Operands |z, _, _| [z.cosh()];
    cosh Operands |z, _, _| [z.sinh()];
    tanh Operands |z, _, _| [z.cosh().recip().square()];
    // The result says which side of a branch cut the operand is on.
    asin Everything |z, _, y| [z.on_side(y.1).arcsine_slope()];
    acos Everything |z, _, y| [-z.on_side(-y.1).arcsine_slope()];
    asinh Everything |z, _, y| [z.times_i().on_side(y.0).arcsine_slope()];
    acosh Everything |z, _, y| [z.on_side(y.1).arcsine_slope() * of(0.0, -z.on_side(y.1).1.value().signum())];
    atan Operands |z, _, _| [z.times_i().one_less_square().recip()];
    atanh Operands |z, _, _| [z.one_less_square().recip()];
}

linear! {
    SumOfSizes gives, reads Operands, has_kinks true => |call, T| {
        let z = &call.operands[0];
        call.result.track.at(0).add(z.track, 2, |at| Number::of(super::direction::sign(z.floats[at])));
    }

    ComplexConjugate gives => |call, T| {
        call.result.track.add(call.operands[0].track, 2, |at| Number::of([1.0, -1.0][at]));
    }
}
