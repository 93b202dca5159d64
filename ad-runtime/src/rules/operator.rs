//! Operators on types that the macro could not see.

use crate::protocol::{Constant, Done, Excuses, Key, LacksForward, LacksReverse, Rule, Sweep, Swept, key};
use crate::simd::Lanes;
use crate::tangent::{Differentiable, Flag, Real, ShadowOf};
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
    type LeftLoan<'s>;
    type RightLoan<'s>;
    type HasReverse: Flag;
    type HasForward: Flag;

    fn __sweep(
        mode: impl Sweep,
        lanes: impl Lanes,
        tape: &mut Tape,
        args: (Option<Self>, Option<Rhs>),
        loans: (Self::LeftLoan<'_>, Self::RightLoan<'_>),
        seed: ShadowOf<Self::Output>,
    ) -> Swept<Self::Output>;

    fn __jvp(
        lanes: impl Lanes,
        args: (Self, Rhs),
        loans: (Self::LeftLoan<'_>, Self::RightLoan<'_>),
    ) -> Done<(Self::Output, ShadowOf<Self::Output>)>;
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
    type LeftLoan<'s>;
    type RightLoan<'s>;
    type HasReverse: Flag;
    type HasForward: Flag;

    fn __sweep(
        mode: impl Sweep,
        lanes: impl Lanes,
        tape: &mut Tape,
        args: (Option<&mut Self>, Option<Rhs>),
        loans: (Self::LeftLoan<'_>, Self::RightLoan<'_>),
        seed: (),
    ) -> Swept<()>;

    fn __jvp(
        lanes: impl Lanes,
        args: (&mut Self, Rhs),
        loans: (Self::LeftLoan<'_>, Self::RightLoan<'_>),
    ) -> Done<((), ())>;
}

/// A member of [`op`].
pub trait Symbol {
    type Rule<A, B>: Rule;
}

/// The rule of `a op b`, in both modes.
#[inline(always)]
pub fn operation<Op: Symbol, A, B>(_: Op, _: Key<A>, _: Key<B>) -> Op::Rule<A, B> {
    Rule::RULE
}

macro_rules! rules {
    ($($rule:ident: $($symbol:ident)*;)*) => {
        /// The operators, named after their traits.
        pub mod op {
            $($(pub struct $symbol;)*)*
        }
        $(
            pub struct $rule<Op, A, B>(Key<(Op, A, B)>);
            impl<Op, A, B> Clone for $rule<Op, A, B> {
                #[inline(always)]
                fn clone(&self) -> Self {
                    *self
                }
            }
            impl<Op, A, B> Copy for $rule<Op, A, B> {}
            impl<Op, A, B> Rule for $rule<Op, A, B> {
                const RULE: Self = Self(key());
            }
            $(impl Symbol for op::$symbol {
                type Rule<A, B> = $rule<Self, A, B>;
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
    pub fn sweep<R: Differentiable>(
        self,
        mode: impl Sweep,
        lanes: impl Lanes,
        tape: &mut Tape,
        args: (Option<A>, Option<B>),
        loans: (A::LeftLoan<'_>, A::RightLoan<'_>),
        seed: ShadowOf<R>,
    ) -> Swept<R>
    where
        A: Operator<Op, B, Output = R>,
        LacksReverse: Excuses<A::HasReverse>,
    {
        A::__sweep(mode, lanes, tape, args, loans, seed)
    }

    #[inline(always)]
    pub fn jvp<R: Differentiable>(
        self,
        lanes: impl Lanes,
        args: (A, B),
        loans: (A::LeftLoan<'_>, A::RightLoan<'_>),
    ) -> Done<(R, ShadowOf<R>)>
    where
        A: Operator<Op, B, Output = R>,
        LacksForward: Excuses<A::HasForward>,
    {
        A::__jvp(lanes, args, loans)
    }
}

impl<Op, A, B> AssignRule<Op, A, B> {
    #[inline(always)]
    pub fn sweep(
        self,
        mode: impl Sweep,
        lanes: impl Lanes,
        tape: &mut Tape,
        args: (Option<&mut A>, Option<B>),
        loans: (A::LeftLoan<'_>, A::RightLoan<'_>),
        (): (),
    ) -> Swept<()>
    where
        A: AssignOperator<Op, B>,
        LacksReverse: Excuses<A::HasReverse>,
    {
        A::__sweep(mode, lanes, tape, args, loans, ())
    }

    #[inline(always)]
    pub fn jvp(
        self,
        lanes: impl Lanes,
        args: (&mut A, B),
        loans: (A::LeftLoan<'_>, A::RightLoan<'_>),
    ) -> Done<((), ())>
    where
        A: AssignOperator<Op, B>,
        LacksForward: Excuses<A::HasForward>,
    {
        A::__jvp(lanes, args, loans)
    }
}

impl<Op, A> UnaryRule<Op, A, ()> {
    #[inline(always)]
    pub fn sweep<'s, R: Differentiable>(
        self,
        mode: impl Sweep,
        lanes: impl Lanes,
        tape: &mut Tape,
        (operand,): (Option<A>,),
        (loan,): (A::LeftLoan<'s>,),
        seed: ShadowOf<R>,
    ) -> Swept<R>
    where
        A: Operator<Op, (), Output = R, RightLoan<'s> = Constant>,
        LacksReverse: Excuses<A::HasReverse>,
    {
        A::__sweep(mode, lanes, tape, (operand, Some(())), (loan, Constant), seed)
    }

    #[inline(always)]
    pub fn jvp<'s, R: Differentiable>(
        self,
        lanes: impl Lanes,
        (operand,): (A,),
        (loan,): (A::LeftLoan<'s>,),
    ) -> Done<(R, ShadowOf<R>)>
    where
        A: Operator<Op, (), Output = R, RightLoan<'s> = Constant>,
        LacksForward: Excuses<A::HasForward>,
    {
        A::__jvp(lanes, (operand, ()), (loan, Constant))
    }
}
