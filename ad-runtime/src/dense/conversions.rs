//! `From` and `Into` between small types, arrays and tuples.

use super::linear::Linear;
use super::operand::family;
use super::operators::Pairs;
use crate::rules::Evaluates;
use crate::tangent::{Real, Shadow};
use std::marker::PhantomData;

/// Adds the slopes of `from` to those of `to`, which has as many, along every direction.
#[inline(always)]
pub fn add_slopes<F: Real>(to: &mut impl Shadow, from: &impl Shadow) {
    let slopes = from.flat_slopes::<F>();
    for (sum, term) in to.flat_slopes_mut::<F>(slopes.len()).iter_mut().zip(slopes) {
        sum.add_shadow(*term);
    }
}

/// Conversions between types that have flat shadows, and hold the same floats in order.
macro_rules! in_order {
    ($($generics:tt $float:ty: $a:ty => $b:ty;)*) => {
        const _: () = {
            use crate::dense::conversions::add_slopes;
            use crate::rules::moves::{moves, prelude::*};

            moves!($($generics crate::rules::via::From: $a => $b, gives $b, lent ShadowOf<$a, D> {
                From::from,
                |_, tangent| {
                    let mut shadow = Shadow::shapeless();
                    add_slopes::<$float>(&mut shadow, tangent);
                    shadow
                },
                |seed, loan| if let Some(adjoint) = loan.write() {
                    add_slopes::<$float>(adjoint, &seed);
                },
            })*);
        };
    };
}
pub(super) use in_order;

/// The conversion to `B`, as an operator without a right operand that has the rule `R`.
pub struct Becomes<B, R>(PhantomData<(B, R)>);

impl<A, B: From<A>, R> Evaluates<A, ()> for Becomes<B, R> {
    type Output = B;

    #[inline(always)]
    fn evaluate(source: A, (): ()) -> B {
        B::from(source)
    }
}

impl<K, B, R: Linear> Pairs<Becomes<B, R>, family::Unread> for K {
    type Rule = R;
}

/// Conversions that have a dense rule.
macro_rules! by_rule {
    ($rule:ty: $([$($generics:tt)*] $a:ty => $b:ty;)*) => {
        const _: () = {
            use crate::dense::conversions::Becomes;
            use crate::dense::operators::prelude::*;

            $(impl<$($generics)*> crate::rules::Conversion<$a, crate::rules::via::From> for $b {
                type Output = $b;
                type Loan<'s, Along: Directions> = Lent<'s, ShadowOf<$a, Along>>;
                type HasReverse = Yes;
                type HasForward = Yes;
                type HasHessian = Yes;

                fn __sweep<Along: Directions>(
                    mode: impl Sweep,
                    _: impl Lanes,
                    _: Along,
                    tape: &mut Tape,
                    (source,): (Option<$a>,),
                    (loan,): (Self::Loan<'_, Along>,),
                    seed: ShadowOf<$b, Along>,
                ) -> Swept<$b> {
                    let (masks, args) = (Masks::of(mode).once(), (source, Some(())));
                    match mode.records() {
                        true => Operation::<Becomes<$b, $rule>, $a, ()>::record(masks, tape, args),
                        false => Operation::<Becomes<$b, $rule>, $a, ()>::replay::<Along>(masks, tape, args, (loan, Unlent), seed),
                    }
                }

                fn __jvp<Along: Directions>(
                    _: impl Lanes,
                    _: Along,
                    (source,): ($a,),
                    (loan,): (Self::Loan<'_, Along>,),
                ) -> Done<($b, ShadowOf<$b, Along>)> {
                    Operation::<Becomes<$b, $rule>, $a, ()>::jvp::<Along, _>((source, ()), (loan, Unlent))
                }

                fn __second(
                    mode: impl Sweep,
                    _: impl Lanes,
                    tape: &mut Tape,
                    (source,): (Option<$a>,),
                    ((a,), (b,), (c,)): SecondLoans<(Self::Loan<'_, One>,)>,
                    seed: SecondSeed<$b>,
                ) -> SecondSwept<$b> {
                    let loans = ((a, Unlent), (b, Unlent), (c, Unlent));
                    let mode = (Masks::of(mode), mode.records());
                    Operation::<Becomes<$b, $rule>, $a, ()>::second(mode, tape, (source, Some(())), loans, seed)
                }
            })*
        };
    };
}
pub(super) use by_rule;

/// The rule of those that have a formula.
pub type Converted = super::rules::ByFormula<{ crate::tangent::name("::from") }, false>;
