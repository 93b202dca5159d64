//! `sum` and `product` by a user's own `impl`.
//!
//! The iterator exists only in the caller, so the callee is given a closure that draws its next item. Items
//! are thus made when the user's code asks for them, as they are in the plain function.

use super::generic::expect_mode;
use crate::protocol::{
    Constant, Done, Key, NeedsNoForward, NeedsNoHessian, NeedsNoReverse, Rule, SecondLoans, SecondSeed,
    SecondSwept, Sweep, Swept, key,
};
use crate::simd::Lanes;
use crate::tangent::{Differentiable, Directions, Flag, ShadowOf};
use crate::tape::Tape;

/// Stands for `Sum`.
pub enum Summing {}

/// Stands for `Product`.
pub enum Multiplying {}

pub(super) type NextTangent<'a, A, D> =
    &'a mut dyn FnMut((), ()) -> Done<(Option<A>, ShadowOf<Option<A>, D>)>;
pub(super) type NextSweep<'a, A, D> =
    &'a mut dyn FnMut(bool, &mut Tape, (), (), ShadowOf<Option<A>, D>) -> Swept<Option<A>>;
pub(super) type NextSecond<'a, A> =
    &'a mut dyn FnMut(bool, &mut Tape, (), SecondLoans<()>, SecondSeed<Option<A>>) -> SecondSwept<Option<A>>;

/// The derivatives of `Sum<A>` or `Product<A>`.
#[diagnostic::on_unimplemented(
    message = "this `sum` or `product` into `{Self}` has no derivative",
    label = "the derivative would be lost here",
    note = "put `#[autodiff]` on the `impl` of `Sum<{A}>` or `Product<{A}>`, or use `fold`"
)]
pub trait Accumulation<How, A: Differentiable>: Differentiable + Sized {
    type HasReverse: Flag;
    type HasForward: Flag;
    type HasHessian: Flag;

    fn __sweep<D: Directions>(
        mode: impl Sweep,
        lanes: impl Lanes,
        along: D,
        tape: &mut Tape,
        args: (Option<NextSweep<'_, A, D>>,),
        loans: (Constant,),
        seed: ShadowOf<Self, D>,
    ) -> Swept<Self>;

    fn __jvp<D: Directions>(
        lanes: impl Lanes,
        along: D,
        args: (NextTangent<'_, A, D>,),
        loans: (Constant,),
    ) -> Done<(Self, ShadowOf<Self, D>)>;

    fn __second(
        _: impl Sweep,
        _: impl Lanes,
        _: &mut Tape,
        _: (Option<NextSecond<'_, A>>,),
        _: SecondLoans<(Constant,)>,
        _: SecondSeed<Self>,
    ) -> SecondSwept<Self> {
        unreachable!("`HasHessian` is checked first")
    }
}

/// The rule that makes a `Total` of items of the type `A`.
///
/// `Generic` says that `Total` may be a type parameter. Its bound does not say which modes it has, so one that it
/// lacks is an error only once the derivative is built.
pub struct Accumulating<How, Total, A, Generic>(Key<(How, Total, A, Generic)>);

impl<How, Total, A, Generic> Clone for Accumulating<How, Total, A, Generic> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<How, Total, A, Generic> Copy for Accumulating<How, Total, A, Generic> {}

impl<How, Total, A, Generic> Rule for Accumulating<How, Total, A, Generic> {
    const RULE: Self = Self(key());
    // The `impl` may call itself.
    const RANK: u32 = 1;
}

/// Generated code calls this as a function `items`, whose probes these are.
impl<How, Total, A, Generic> Accumulating<How, Total, A, Generic> {
    #[inline(always)]
    pub fn __items_reverse_by_path() -> Self {
        Self::RULE
    }

    #[inline(always)]
    pub fn __items_forward_by_path() -> Self {
        Self::RULE
    }

    #[inline(always)]
    pub fn __items_hessian_by_path() -> Self {
        Self::RULE
    }
}

impl<How, Total: Differentiable, A: Differentiable, Generic: Flag> Accumulating<How, Total, A, Generic> {
    #[inline(always)]
    pub fn sweep<D: Directions>(
        self,
        mode: impl Sweep,
        lanes: impl Lanes,
        along: D,
        tape: &mut Tape,
        args: (Option<NextSweep<'_, A, D>>,),
        loans: (Constant,),
        seed: ShadowOf<Total, D>,
    ) -> Swept<Total>
    where
        Total: Accumulation<How, A>,
        Generic::Or<Total::HasReverse>: NeedsNoReverse,
    {
        expect_mode::<Total::HasReverse, Total>();
        Total::__sweep(mode, lanes, along, tape, args, loans, seed)
    }

    #[inline(always)]
    pub fn jvp<D: Directions>(
        self,
        lanes: impl Lanes,
        along: D,
        args: (NextTangent<'_, A, D>,),
        loans: (Constant,),
    ) -> Done<(Total, ShadowOf<Total, D>)>
    where
        Total: Accumulation<How, A>,
        Generic::Or<Total::HasForward>: NeedsNoForward,
    {
        expect_mode::<Total::HasForward, Total>();
        Total::__jvp(lanes, along, args, loans)
    }

    #[inline(always)]
    pub fn second(
        self,
        mode: impl Sweep,
        lanes: impl Lanes,
        tape: &mut Tape,
        args: (Option<NextSecond<'_, A>>,),
        loans: SecondLoans<(Constant,)>,
        seed: SecondSeed<Total>,
    ) -> SecondSwept<Total>
    where
        Total: Accumulation<How, A>,
        Generic::Or<Total::HasHessian>: NeedsNoHessian,
    {
        expect_mode::<Total::HasHessian, Total>();
        Total::__second(mode, lanes, tape, args, loans, seed)
    }
}
