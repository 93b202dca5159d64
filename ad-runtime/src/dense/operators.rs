//! Operators on arrays, matrices and complex numbers. The value comes from the crate's own operator.

use super::arguments::Loans;
use super::linear::Linear;
use super::operand::{Form, Operand};
use super::passes::Passes;
use super::plan::Masks;
use crate::protocol::{Done, SecondLoans, SecondSeed, SecondSwept, Swept, held};
use crate::rules::Evaluates;
use crate::tangent::{Differentiable, Directions, Shadow};
use crate::tape::Tape;
use std::marker::PhantomData;

/// The families `Self` and `Right` have a rule for the operator `Op`.
pub trait Pairs<Op, Right> {
    type Rule: Linear;
}

pub type KindOf<T> = <<T as Operand>::Form as Form>::Kind;
pub type ShadowFor<T, D> = <<T as Operand>::Form as Form>::Shadow<D>;

/// `A op B` in each mode.
pub struct Operation<Op, A, B>(PhantomData<(Op, A, B)>);

type PassesOf<Op, A, B, Y> = Passes<
    <KindOf<A> as Pairs<Op, KindOf<B>>>::Rule,
    (<A as Operand>::Form, <B as Operand>::Form),
    <Y as Operand>::Form,
    2,
>;

impl<Op, A: Operand, B: Operand, Y: Operand + Differentiable> Operation<Op, A, B>
where
    Op: Evaluates<A, B, Output = Y>,
    KindOf<A>: Pairs<Op, KindOf<B>>,
{
    #[inline(never)]
    pub fn record(masks: Masks, tape: &mut Tape, args: (Option<A>, Option<B>)) -> Swept<Y> {
        let (a, b) = (held(args.0), held(args.1));
        let mut seen = PassesOf::<Op, A, B, Y>::note(masks, (&a, &b));
        let value = Op::evaluate(a, b);
        PassesOf::<Op, A, B, Y>::see(&mut seen, &value);
        PassesOf::<Op, A, B, Y>::record(masks, tape, &mut seen);
        drop(seen);
        Done(Some(value))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn replay<D: Directions>(
        masks: Masks,
        tape: &mut Tape,
        args: (Option<A>, Option<B>),
        loans: impl Loans<2>,
        seed: impl Shadow,
    ) -> Swept<Y> {
        PassesOf::<Op, A, B, Y>::replay::<D>(masks, tape, &args, loans, seed);
        Done(None)
    }

    #[inline(never)]
    pub fn jvp<D: Directions, T: Shadow>((a, b): (A, B), mut loans: impl Loans<2>) -> Done<(Y, T)> {
        let mut seen = PassesOf::<Op, A, B, Y>::note(Masks { active: 3, again: 0 }, (&a, &b));
        let value = Op::evaluate(a, b);
        PassesOf::<Op, A, B, Y>::see(&mut seen, &value);
        let tangent = PassesOf::<Op, A, B, Y>::push_forward::<D, _>(&seen, &mut loans);
        drop(seen);
        Done((value, tangent))
    }

    #[inline(never)]
    pub fn second(
        (masks, records): (Masks, bool),
        tape: &mut Tape,
        args: (Option<A>, Option<B>),
        loans: SecondLoans<impl Loans<2>>,
        seed: SecondSeed<Y>,
    ) -> SecondSwept<Y> {
        if !records {
            PassesOf::<Op, A, B, Y>::replay_second(masks, tape, (loans.1, loans.2), seed);
            return Done(None);
        }
        let (a, b) = (held(args.0), held(args.1));
        let mut seen = PassesOf::<Op, A, B, Y>::note(masks.once(), (&a, &b));
        let value = Op::evaluate(a, b);
        PassesOf::<Op, A, B, Y>::see(&mut seen, &value);
        let tangent = PassesOf::<Op, A, B, Y>::record_second(masks, tape, &mut seen, loans.0);
        drop(seen);
        Done(Some((value, tangent)))
    }
}

/// What the impls that [`operators`] writes name.
pub(super) mod prelude {
    pub use super::{KindOf, Operation, Pairs, ShadowFor};
    pub use crate::dense::arguments::Unlent;
    #[cfg(any(feature = "glam", feature = "num-complex"))]
    pub use crate::dense::operand::{Operand, family};
    pub use crate::dense::plan::Masks;
    pub use crate::protocol::{Constant, Done, Lent, SecondLoans, SecondSeed, SecondSwept, Sweep, Swept};
    pub(crate) use crate::rules::{Arithmetic, AssignOperator, Assigns, Evaluates, Operator, op};
    pub use crate::simd::Lanes;
    pub use crate::tangent::{Differentiable, Directions, One, Real, ShadowOf, Yes};
    pub use crate::tape::Tape;
}

/// Gives operators their rules: `binary` for a pair of types, `negation` and `assignment` for one on the
/// left.
macro_rules! operators {
    (@members $op:ty, $a:ty, $b:ty, $y:ty, $left:ty, $right:ty, |$loans:pat_param| $lent:expr) => {
        type LeftLoan<'s, Along: Directions> = $left;
        type RightLoan<'s, Along: Directions> = $right;
        type HasReverse = Yes;
        type HasForward = Yes;
        type HasHessian = Yes;

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn __sweep<Along: Directions>(
            mode: impl Sweep,
            _: impl Lanes,
            _: Along,
            tape: &mut Tape,
            args: (Option<$a>, Option<$b>),
            $loans: (Self::LeftLoan<'_, Along>, Self::RightLoan<'_, Along>),
            seed: ShadowOf<$y, Along>,
        ) -> Swept<$y> {
            match mode.records() {
                true => Operation::<$op, $a, $b>::record(Masks::of(mode), tape, args),
                false => Operation::<$op, $a, $b>::replay::<Along>(Masks::of(mode), tape, args, $lent, seed),
            }
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn __jvp<Along: Directions>(
            _: impl Lanes,
            _: Along,
            args: ($a, $b),
            $loans: (Self::LeftLoan<'_, Along>, Self::RightLoan<'_, Along>),
        ) -> Done<($y, ShadowOf<$y, Along>)> {
            Operation::<$op, $a, $b>::jvp::<Along, _>(args, $lent)
        }

        fn __second(
            mode: impl Sweep,
            _: impl Lanes,
            tape: &mut Tape,
            args: (Option<$a>, Option<$b>),
            loans: SecondLoans<(Self::LeftLoan<'_, One>, Self::RightLoan<'_, One>)>,
            seed: SecondSeed<$y>,
        ) -> SecondSwept<$y> {
            let loans = ({ let $loans = loans.0; $lent }, { let $loans = loans.1; $lent }, { let $loans = loans.2; $lent });
            Operation::<$op, $a, $b>::second((Masks::of(mode), mode.records()), tape, args, loans, seed)
        }
    };
    (binary $([$($generics:tt)*] $a:ty, $b:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*, Op: Arithmetic, Y: Operand + Differentiable> Operator<Op, $b> for $a
        where
            $a: Operand,
            $b: Operand,
            Op: Evaluates<$a, $b, Output = Y>,
            KindOf<$a>: Pairs<Op, KindOf<$b>>,
        {
            type Output = Y;
            operators!(@members Op, $a, $b, Y, Lent<'s, ShadowFor<$a, Along>>, Lent<'s, ShadowFor<$b, Along>>, |loans| loans);
        }
    )*};
    (negation $([$($generics:tt)*] $a:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*, Y: Operand + Differentiable> Operator<op::Neg, ()> for $a
        where
            $a: Operand,
            op::Neg: Evaluates<$a, (), Output = Y>,
            KindOf<$a>: Pairs<op::Neg, family::Unread>,
        {
            type Output = Y;
            operators!(@members op::Neg, $a, (), Y, Lent<'s, ShadowFor<$a, Along>>, Constant, |(loan, _)| (loan, Unlent));
        }
    )*};
    (assignment $([$($generics:tt)*] $a:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*, Op: Assigns, B: Operand> AssignOperator<Op, B> for $a
        where
            $a: Operand,
            Op: for<'any> Evaluates<&'any mut $a, B, Output = ()>,
            KindOf<$a>: Pairs<Op, KindOf<B>>,
        {
            operators!(@members Op, &mut $a, B, (), Lent<'s, ShadowFor<$a, Along>, true>, Lent<'s, ShadowFor<B, Along>>, |loans| loans);
        }
    )*};
}
pub(super) use operators;

/// Says which rule each operator has between two families.
macro_rules! pairs {
    ($($left:ident $right:ident: $($symbol:ident => $rule:ty),*;)*) => {$($(
        impl Pairs<op::$symbol, family::$right> for family::$left {
            type Rule = $rule;
        }
    )*)*};
}
pub(super) use pairs;

/// Gives the operators between each family on the left and each on the right their formulas.
#[cfg(any(feature = "glam", feature = "nalgebra"))]
macro_rules! by_formulas {
    ($($($left:ident)+, $rights:tt: $symbols:tt;)*) => { $($(by_formulas!(@rights $left $rights $symbols);)+)* };
    (@rights $left:ident [$($right:ident)+] $symbols:tt) => { $(by_formulas!(@pair $left $right $symbols);)+ };
    (@pair $left:ident $right:ident [$($symbol:ident $assign:ident $name:literal),+]) => {$(
        pairs! {
            $left $right: $symbol => ByFormula<{ crate::tangent::name($name) }, false>,
                $assign => Assigning<ByFormula<{ crate::tangent::name($name) }, false>>;
        }
    )+};
}
#[cfg(any(feature = "glam", feature = "nalgebra"))]
pub(super) use by_formulas;

/// Gives the sums and the multiples of each family their rules.
#[cfg(any(feature = "glam", feature = "nalgebra"))]
macro_rules! linear_spaces {
    ($($family:ident)*) => {$(
        pairs! {
            $family $family: Add => Each<Plus>, Sub => Each<Minus>, AddAssign => InPlace<Plus>, SubAssign => InPlace<Minus>;
            $family Scalar: Mul => Each<Times>, Div => Each<Over>, MulAssign => InPlace<Times>, DivAssign => InPlace<Over>;
            Scalar $family: Mul => Each<Times>;
            $family Unread: Neg => Each<Negated>;
        }
    )*};
}
#[cfg(any(feature = "glam", feature = "nalgebra"))]
pub(super) use linear_spaces;
