//! `Sum` and `Product` of floats, for generic code that is bound by those and turns out to have floats.
//!
//! Each is a fold of its operator's rule, with the draw of each item before that on the tape.

use super::accumulation::{NextSecond, NextSweep, NextTangent};
use super::{Accumulation, Arithmetic, FloatOperand, Multiplying, Operator, Summing, op};
use crate::protocol::{Constant, Done, Half, Lent, SecondLoans, SecondSeed, SecondSwept, Sweep, Swept, held};
use crate::simd::Lanes;
use crate::tangent::{Differentiable, Directions, ShadowOf, Yes, cast, lit, zero};
use crate::tape::Tape;
use std::borrow::Borrow;

pub trait Fold {
    type Op: Arithmetic;
    /// What the standard library starts from.
    const START: f64;
}

impl Fold for Summing {
    type Op = op::Add;
    const START: f64 = -0.0;
}

impl Fold for Multiplying {
    type Op = op::Mul;
    const START: f64 = 1.0;
}

const BOTH: u64 = 0b11;
const RECORD: Half<true, BOTH> = Half(0);
const REPLAY: Half<false, BOTH> = Half(0);
const NO_LOANS: SecondLoans<()> = ((), (), ());

fn sweep<How: Fold, T: FloatOperand, A: Differentiable + Borrow<T>, D: Directions>(
    records: bool,
    lanes: impl Lanes,
    along: D,
    tape: &mut Tape,
    next: NextSweep<'_, A, D>,
    seed: ShadowOf<T, D>,
) -> Option<T> {
    if records {
        let mut total = lit(How::START);
        let mut count = 0_usize;
        while let Some(item) = held(next(true, tape, (), (), zero()).0) {
            let args = (Some(total), Some(*item.borrow()));
            let loans = (Lent::Absent, Lent::Absent);
            total =
                held(<T as Operator<How::Op, T>>::__sweep(RECORD, lanes, along, tape, args, loans, zero()).0);
            count += 1;
        }
        tape.push(count);
        return Some(total);
    }
    let count: usize = tape.pop();
    next(false, tape, (), (), zero());
    (0..count).fold(seed, |seed, _| {
        let [mut total_adj, mut item_adj] = [zero(), zero()];
        let loans = (Lent::Write(&mut total_adj), Lent::Write(&mut item_adj));
        <T as Operator<How::Op, T>>::__sweep(REPLAY, lanes, along, tape, (None, None), loans, seed);
        next(false, tape, (), (), cast(Some(item_adj)));
        cast(total_adj)
    });
    None
}

fn jvp<How: Fold, T: FloatOperand, A: Differentiable + Borrow<T>, D: Directions>(
    lanes: impl Lanes,
    along: D,
    next: NextTangent<'_, A, D>,
) -> (T, ShadowOf<T, D>) {
    let mut total = lit(How::START);
    let mut total_tan: D::Of<T> = zero();
    while let Done((Some(item), item_tan)) = next((), ()) {
        let item_tan: Option<D::Of<T>> = cast(item_tan);
        let loans = (Lent::Read(&total_tan), item_tan.as_ref().map_or(Lent::Absent, Lent::Read));
        let Done((value, tangent)) =
            <T as Operator<How::Op, T>>::__jvp(lanes, along, (total, *item.borrow()), loans);
        (total, total_tan) = (value, cast(tangent));
    }
    (total, cast(total_tan))
}

fn record_second<How: Fold, T: FloatOperand, A: Differentiable + Borrow<T>>(
    lanes: impl Lanes,
    tape: &mut Tape,
    next: NextSecond<'_, A>,
) -> (T, T) {
    let mut total = lit(How::START);
    let mut total_tan: T = zero();
    let mut count = 0_usize;
    while let (Some(item), item_tan) = held(next(true, tape, (), NO_LOANS, (zero(), zero())).0) {
        let item_tan: Option<T> = cast(item_tan);
        let tangents = (Lent::Read(&total_tan), item_tan.as_ref().map_or(Lent::Absent, Lent::Read));
        let loans = (tangents, (Lent::Absent, Lent::Absent), (Lent::Absent, Lent::Absent));
        let args = (Some(total), Some(*item.borrow()));
        let (value, tangent) =
            held(<T as Operator<How::Op, T>>::__second(RECORD, lanes, tape, args, loans, (zero(), zero())).0);
        (total, total_tan) = (value, cast(tangent));
        count += 1;
    }
    tape.push(count);
    (total, total_tan)
}

fn replay_second<How: Fold, T: FloatOperand, A: Differentiable>(
    lanes: impl Lanes,
    tape: &mut Tape,
    next: NextSecond<'_, A>,
    seed: SecondSeed<T>,
) {
    let count: usize = tape.pop();
    next(false, tape, (), NO_LOANS, (zero(), zero()));
    (0..count).fold(seed, |seed, _| {
        let [mut total_adj, mut item_adj, mut total_adj_tan, mut item_adj_tan] = [zero::<T>(); 4];
        let loans = (
            (Lent::Absent, Lent::Absent),
            (Lent::Write(&mut total_adj), Lent::Write(&mut item_adj)),
            (Lent::Write(&mut total_adj_tan), Lent::Write(&mut item_adj_tan)),
        );
        <T as Operator<How::Op, T>>::__second(REPLAY, lanes, tape, (None, None), loans, seed);
        next(false, tape, (), NO_LOANS, (cast(Some(item_adj)), cast(Some(item_adj_tan))));
        (cast(total_adj), cast(total_adj_tan))
    });
}

/// [`FloatOperand`], with the advice of [`Accumulation`]: rustc blames the floats' impl for a type without one.
#[diagnostic::on_unimplemented(
    message = "this `sum` or `product` into `{Self}` has no derivative",
    label = "the derivative would be lost here",
    note = "put `#[autodiff]` on its `impl` of `Sum` or `Product`, or use `fold`"
)]
pub trait FloatTotal: FloatOperand {}

#[diagnostic::do_not_recommend]
impl<T: FloatOperand> FloatTotal for T {}

#[diagnostic::on_unimplemented(
    message = "this `sum` or `product` into `{T}` has no derivative",
    label = "the derivative would be lost here",
    note = "put `#[autodiff]` on its `impl` of `Sum` or `Product`, or use `fold`"
)]
pub trait FloatItem<T>: Differentiable + Borrow<T> {}

#[diagnostic::do_not_recommend]
impl<T: FloatOperand> FloatItem<T> for T {}

#[diagnostic::do_not_recommend]
impl<T: FloatOperand> FloatItem<T> for &T {}

#[diagnostic::do_not_recommend]
impl<How: Fold, T: FloatTotal, A: FloatItem<T>> Accumulation<How, A> for T {
    type HasReverse = Yes;
    type HasForward = Yes;
    type HasHessian = Yes;

    #[inline]
    fn __sweep<D: Directions>(
        mode: impl Sweep,
        lanes: impl Lanes,
        along: D,
        tape: &mut Tape,
        (next,): (Option<NextSweep<'_, A, D>>,),
        _: (Constant,),
        seed: ShadowOf<T, D>,
    ) -> Swept<T> {
        Done(sweep::<How, T, A, D>(mode.records(), lanes, along, tape, held(next), seed))
    }

    #[inline]
    fn __jvp<D: Directions>(
        lanes: impl Lanes,
        along: D,
        (next,): (NextTangent<'_, A, D>,),
        _: (Constant,),
    ) -> Done<(T, ShadowOf<T, D>)> {
        Done(jvp::<How, T, A, D>(lanes, along, next))
    }

    #[inline]
    fn __second(
        mode: impl Sweep,
        lanes: impl Lanes,
        tape: &mut Tape,
        (next,): (Option<NextSecond<'_, A>>,),
        _: SecondLoans<(Constant,)>,
        seed: SecondSeed<T>,
    ) -> SecondSwept<T> {
        if mode.records() {
            let (total, tangent) = record_second::<How, T, A>(lanes, tape, held(next));
            return Done(Some((total, cast(tangent))));
        }
        replay_second::<How, T, A>(lanes, tape, held(next), seed);
        Done(None)
    }
}
