//! Operators on types that the macro could not see.

use crate::protocol::{
    Constant, Done, Key, Loan, NeedsNoForward, NeedsNoReverse, Rule, SecondLoans, SecondSeed, SecondSwept,
    Sweep, Swept, key,
};
use crate::simd::Lanes;
use crate::tangent::{Differentiable, Directions, Flag, One, Real, ShadowOf};
use crate::tape::Tape;

/// The derivatives of `Self op Rhs`. For `-Self`, `Rhs` is `()`.
#[diagnostic::on_unimplemented(
    message = "this operator on `{Self}` has no derivative",
    label = "the derivative would be lost here",
    note = "put `#[autodiff]` on the operator's `impl`",
    note = "if the operands are meant as constants, pass them through `stop_gradient(..)`"
)]
pub trait Operator<Op, Rhs>: Sized {
    type Output: Differentiable;
    type LeftLoan<'s, D: Directions>: Loan<'s>;
    type RightLoan<'s, D: Directions>: Loan<'s>;
    type HasReverse: Flag;
    type HasForward: Flag;
    type HasHessian: Flag;

    fn __sweep<D: Directions>(
        mode: impl Sweep,
        lanes: impl Lanes,
        along: D,
        tape: &mut Tape,
        args: (Option<Self>, Option<Rhs>),
        loans: (Self::LeftLoan<'_, D>, Self::RightLoan<'_, D>),
        seed: ShadowOf<Self::Output, D>,
    ) -> Swept<Self::Output>;

    fn __jvp<D: Directions>(
        lanes: impl Lanes,
        along: D,
        args: (Self, Rhs),
        loans: (Self::LeftLoan<'_, D>, Self::RightLoan<'_, D>),
    ) -> Done<(Self::Output, ShadowOf<Self::Output, D>)>;

    fn __second(
        _: impl Sweep,
        _: impl Lanes,
        _: &mut Tape,
        _: (Option<Self>, Option<Rhs>),
        _: SecondLoans<(Self::LeftLoan<'_, One>, Self::RightLoan<'_, One>)>,
        _: SecondSeed<Self::Output>,
    ) -> SecondSwept<Self::Output> {
        unreachable!("`HasHessian` is checked first")
    }
}

/// [`Real`], with the advice of [`Operator`]: rustc blames the floats' impl for a type without one.
#[diagnostic::on_unimplemented(
    message = "this operator on `{Self}` has no derivative",
    label = "the derivative would be lost here",
    note = "put `#[autodiff]` on the operator's `impl`",
    note = "if the operands are meant as constants, pass them through `stop_gradient(..)`"
)]
pub trait FloatOperand: Real {}
#[diagnostic::do_not_recommend]
impl<T: Real> FloatOperand for T {}

/// The derivatives of `Self op= Rhs`.
#[diagnostic::on_unimplemented(
    message = "this assignment operator on `{Self}` has no derivative",
    label = "the derivative would be lost here",
    note = "put `#[autodiff]` on the operator's `impl`"
)]
pub trait AssignOperator<Op, Rhs> {
    type LeftLoan<'s, D: Directions>: Loan<'s>;
    type RightLoan<'s, D: Directions>: Loan<'s>;
    type HasReverse: Flag;
    type HasForward: Flag;
    type HasHessian: Flag;

    fn __sweep<D: Directions>(
        mode: impl Sweep,
        lanes: impl Lanes,
        along: D,
        tape: &mut Tape,
        args: (Option<&mut Self>, Option<Rhs>),
        loans: (Self::LeftLoan<'_, D>, Self::RightLoan<'_, D>),
        seed: (),
    ) -> Swept<()>;

    fn __jvp<D: Directions>(
        lanes: impl Lanes,
        along: D,
        args: (&mut Self, Rhs),
        loans: (Self::LeftLoan<'_, D>, Self::RightLoan<'_, D>),
    ) -> Done<((), ())>;

    fn __second(
        _: impl Sweep,
        _: impl Lanes,
        _: &mut Tape,
        _: (Option<&mut Self>, Option<Rhs>),
        _: SecondLoans<(Self::LeftLoan<'_, One>, Self::RightLoan<'_, One>)>,
        _: SecondSeed<()>,
    ) -> SecondSwept<()> {
        unreachable!("`HasHessian` is checked first")
    }
}

/// A member of [`op`].
pub trait Symbol {
    /// The rule of an operator with the same operands as this one.
    type Rule<Op, A: ?Sized, B>: Rule;
}

/// The rule of `a op b`, in both modes.
#[inline(always)]
pub fn operation<Op: Symbol, A: ?Sized, B>(_: Op, _: Key<A>, _: Key<B>) -> Op::Rule<Op, A, B> {
    Rule::RULE
}

macro_rules! rules {
    ($($rule:ident: $($symbol:ident)*;)*) => {
        /// The operators, named after their traits.
        pub mod op {
            $($(pub struct $symbol;)*)*
        }
        $(
            pub struct $rule<Op, A: ?Sized, B>(Key<(Op, Key<A>, B)>);
            impl<Op, A: ?Sized, B> Clone for $rule<Op, A, B> {
                #[inline(always)]
                fn clone(&self) -> Self {
                    *self
                }
            }
            impl<Op, A: ?Sized, B> Copy for $rule<Op, A, B> {}
            impl<Op, A: ?Sized, B> Rule for $rule<Op, A, B> {
                const RULE: Self = Self(key());
            }
            $(impl Symbol for op::$symbol {
                type Rule<Op, A: ?Sized, B> = $rule<Op, A, B>;
            })*
        )*
    };
}
rules! {
    BinaryRule: Add Sub Mul Div Rem;
    AssignRule: AddAssign SubAssign MulAssign DivAssign RemAssign;
    UnaryRule: Neg;
}

// Results are type parameters: a projection that fails there makes rustc hide the method.
impl<Op, A, B> BinaryRule<Op, A, B> {
    #[inline(always)]
    pub fn sweep<R: Differentiable, D: Directions>(
        self,
        mode: impl Sweep,
        lanes: impl Lanes,
        along: D,
        tape: &mut Tape,
        args: (Option<A>, Option<B>),
        loans: (A::LeftLoan<'_, D>, A::RightLoan<'_, D>),
        seed: ShadowOf<R, D>,
    ) -> Swept<R>
    where
        A: Operator<Op, B, Output = R>,
        A::HasReverse: NeedsNoReverse,
    {
        A::__sweep(mode, lanes, along, tape, args, loans, seed)
    }

    #[inline(always)]
    pub fn jvp<R: Differentiable, D: Directions>(
        self,
        lanes: impl Lanes,
        along: D,
        args: (A, B),
        loans: (A::LeftLoan<'_, D>, A::RightLoan<'_, D>),
    ) -> Done<(R, ShadowOf<R, D>)>
    where
        A: Operator<Op, B, Output = R>,
        A::HasForward: NeedsNoForward,
    {
        A::__jvp(lanes, along, args, loans)
    }

    #[inline(always)]
    pub fn second<R: Differentiable>(
        self,
        mode: impl Sweep,
        lanes: impl Lanes,
        tape: &mut Tape,
        args: (Option<A>, Option<B>),
        loans: SecondLoans<(A::LeftLoan<'_, One>, A::RightLoan<'_, One>)>,
        seed: SecondSeed<R>,
    ) -> SecondSwept<R>
    where
        A: Operator<Op, B, Output = R>,
    {
        expect_hessian::<A::HasHessian>();
        A::__second(mode, lanes, tape, args, loans, seed)
    }
}

impl<Op, A: ?Sized, B> AssignRule<Op, A, B> {
    #[inline(always)]
    pub fn sweep<D: Directions>(
        self,
        mode: impl Sweep,
        lanes: impl Lanes,
        along: D,
        tape: &mut Tape,
        args: (Option<&mut A>, Option<B>),
        loans: (A::LeftLoan<'_, D>, A::RightLoan<'_, D>),
        (): (),
    ) -> Swept<()>
    where
        A: AssignOperator<Op, B>,
        A::HasReverse: NeedsNoReverse,
    {
        A::__sweep(mode, lanes, along, tape, args, loans, ())
    }

    #[inline(always)]
    pub fn jvp<D: Directions>(
        self,
        lanes: impl Lanes,
        along: D,
        args: (&mut A, B),
        loans: (A::LeftLoan<'_, D>, A::RightLoan<'_, D>),
    ) -> Done<((), ())>
    where
        A: AssignOperator<Op, B>,
        A::HasForward: NeedsNoForward,
    {
        A::__jvp(lanes, along, args, loans)
    }

    #[inline(always)]
    pub fn second(
        self,
        mode: impl Sweep,
        lanes: impl Lanes,
        tape: &mut Tape,
        args: (Option<&mut A>, Option<B>),
        loans: SecondLoans<(A::LeftLoan<'_, One>, A::RightLoan<'_, One>)>,
        seed: SecondSeed<()>,
    ) -> SecondSwept<()>
    where
        A: AssignOperator<Op, B>,
    {
        expect_hessian::<A::HasHessian>();
        A::__second(mode, lanes, tape, args, loans, seed)
    }
}

impl<Op, A> UnaryRule<Op, A, ()> {
    #[inline(always)]
    pub fn sweep<'s, R: Differentiable, D: Directions>(
        self,
        mode: impl Sweep,
        lanes: impl Lanes,
        along: D,
        tape: &mut Tape,
        (operand,): (Option<A>,),
        (loan,): (A::LeftLoan<'s, D>,),
        seed: ShadowOf<R, D>,
    ) -> Swept<R>
    where
        A: Operator<Op, (), Output = R, RightLoan<'s, D> = Constant>,
        A::HasReverse: NeedsNoReverse,
    {
        A::__sweep(mode, lanes, along, tape, (operand, Some(())), (loan, Constant), seed)
    }

    #[inline(always)]
    pub fn jvp<'s, R: Differentiable, D: Directions>(
        self,
        lanes: impl Lanes,
        along: D,
        (operand,): (A,),
        (loan,): (A::LeftLoan<'s, D>,),
    ) -> Done<(R, ShadowOf<R, D>)>
    where
        A: Operator<Op, (), Output = R, RightLoan<'s, D> = Constant>,
        A::HasForward: NeedsNoForward,
    {
        A::__jvp(lanes, along, (operand, ()), (loan, Constant))
    }

    #[inline(always)]
    pub fn second<'s, R: Differentiable>(
        self,
        mode: impl Sweep,
        lanes: impl Lanes,
        tape: &mut Tape,
        (operand,): (Option<A>,),
        ((a,), (b,), (c,)): SecondLoans<(A::LeftLoan<'s, One>,)>,
        seed: SecondSeed<R>,
    ) -> SecondSwept<R>
    where
        A: Operator<Op, (), Output = R, RightLoan<'s, One> = Constant>,
    {
        expect_hessian::<A::HasHessian>();
        A::__second(
            mode,
            lanes,
            tape,
            (operand, Some(())),
            ((a, Constant), (b, Constant), (c, Constant)),
            seed,
        )
    }
}

/// Fails only once it is instantiated, since a helper may have a second derivative that nothing takes.
#[inline(always)]
pub(super) fn expect_hessian<HasHessian: Flag>() {
    const {
        assert!(
            HasHessian::HOLDS,
            "this operator has no second derivative; add `hessian` to its `#[autodiff(..)]`"
        )
    }
}
