//! Conversions, whose rule depends on both types, since `B` may have many impls of `From`.

use super::generic::expect_mode;
use super::via;
use crate::protocol::{
    Done, Key, Lent, Loan, NeedsNoForward, NeedsNoReverse, NoRule, Rule, SecondLoans, SecondSeed,
    SecondSwept, Sweep, Swept, key,
};
use crate::simd::Lanes;
use crate::tangent::{Differentiable, Directions, Flag, No, One, ShadowOf, Tangential, Yes};
use crate::tape::Tape;

/// The derivatives of `From<A>`, or of another way in [`via`] of making a `Self`.
#[diagnostic::on_unimplemented(
    message = "the conversion from `{A}` to `{Self}` has no derivative",
    label = "the derivative would be lost here",
    note = "put `#[autodiff]` on the `impl From` or `impl TryFrom`",
    note = "if the value is meant as a constant, convert `stop_gradient(..)`"
)]
pub trait Conversion<A, Way = via::From>: Sized {
    type Output: Differentiable;
    type Loan<'s, D: Directions>: Loan<'s>;
    type HasReverse: Flag;
    type HasForward: Flag;
    type HasHessian: Flag;

    fn __sweep<D: Directions>(
        mode: impl Sweep,
        lanes: impl Lanes,
        along: D,
        tape: &mut Tape,
        args: (Option<A>,),
        loans: (Self::Loan<'_, D>,),
        seed: ShadowOf<Self::Output, D>,
    ) -> Swept<Self::Output>;

    fn __jvp<D: Directions>(
        lanes: impl Lanes,
        along: D,
        args: (A,),
        loans: (Self::Loan<'_, D>,),
    ) -> Done<(Self::Output, ShadowOf<Self::Output, D>)>;

    fn __second(
        _: impl Sweep,
        _: impl Lanes,
        _: &mut Tape,
        _: (Option<A>,),
        _: SecondLoans<(Self::Loan<'_, One>,)>,
        _: SecondSeed<Self::Output>,
    ) -> SecondSwept<Self::Output> {
        unreachable!("`HasHessian` is checked first")
    }
}

/// The twin of the bounds `Self: Into<B>` and `B: From<Self>`. See Note [Operators in generic code].
#[diagnostic::on_unimplemented(
    message = "the conversion from `{Self}` to `{B}` has no derivative",
    label = "the derivative would be lost here",
    note = "put `#[autodiff]` on the `impl From`",
    note = "between type parameters, write the bound `{Self}: Into<{B}>` on the function"
)]
pub trait Converts<B: Differentiable>: Sized {
    type __Made: Conversion<Self, Output = B>;
}

#[diagnostic::do_not_recommend]
impl<A, B: Conversion<A, Output = B> + Differentiable> Converts<B> for A {
    type __Made = B;
}

#[diagnostic::do_not_recommend]
impl<A: Converts<B> + Differentiable, B: Differentiable> Conversion<A, via::Twin> for B {
    type Output = B;
    type Loan<'s, D: Directions> = Lent<'s, ShadowOf<A, D>>;
    type HasReverse = Yes;
    type HasForward = Yes;
    type HasHessian = Yes;

    #[inline(always)]
    fn __sweep<D: Directions>(
        mode: impl Sweep,
        lanes: impl Lanes,
        along: D,
        tape: &mut Tape,
        args: (Option<A>,),
        (loan,): (Self::Loan<'_, D>,),
        seed: ShadowOf<B, D>,
    ) -> Swept<B> {
        expect_mode::<<A::__Made as Conversion<A>>::HasReverse, B>();
        <A::__Made as Conversion<A>>::__sweep(mode, lanes, along, tape, args, (Loan::of(loan),), seed)
    }

    #[inline(always)]
    fn __jvp<D: Directions>(
        lanes: impl Lanes,
        along: D,
        args: (A,),
        (loan,): (Self::Loan<'_, D>,),
    ) -> Done<(B, ShadowOf<B, D>)> {
        expect_mode::<<A::__Made as Conversion<A>>::HasForward, B>();
        <A::__Made as Conversion<A>>::__jvp(lanes, along, args, (Loan::of(loan),))
    }

    #[inline(always)]
    fn __second(
        mode: impl Sweep,
        lanes: impl Lanes,
        tape: &mut Tape,
        args: (Option<A>,),
        ((a,), (b,), (c,)): SecondLoans<(Self::Loan<'_, One>,)>,
        seed: SecondSeed<B>,
    ) -> SecondSwept<B> {
        expect_mode::<<A::__Made as Conversion<A>>::HasHessian, B>();
        let loans = ((Loan::of(a),), (Loan::of(b),), (Loan::of(c),));
        <A::__Made as Conversion<A>>::__second(mode, lanes, tape, args, loans, seed)
    }
}

/// What the probe for `B::from` or `B::try_from` found, and the type of the argument.
///
/// The probe finds a rule if `B` has such a function of its own, and otherwise gives a `Key<B>`.
pub struct Converting<Way, Found, A>(pub Way, pub Found, pub Key<A>);

impl<Way, B: Conversion<A, Way>, A> Converting<Way, Key<B>, A> {
    #[inline(always)]
    pub fn __conversion(self) -> ConversionRule<Way, A, B> {
        Rule::RULE
    }
}

/// Answers where there is no [`Conversion`].
pub trait Unconverted {
    type Rule;
    fn __conversion(self) -> Self::Rule;
}
impl<Way, B, A> Unconverted for Converting<Way, Key<B>, A> {
    type Rule = NoRule;
    #[inline(always)]
    fn __conversion(self) -> NoRule {
        NoRule::default()
    }
}
impl<Way, Reason, A> Unconverted for Converting<Way, NoRule<Reason>, A> {
    type Rule = NoRule<Reason>;
    #[inline(always)]
    fn __conversion(self) -> Self::Rule {
        self.1
    }
}
impl<Way, Own: Rule, A> Unconverted for Converting<Way, Own, A> {
    type Rule = Own;
    #[inline(always)]
    fn __conversion(self) -> Own {
        self.1
    }
}

/// The source of a conversion whose target rustc may infer only later, so that the source alone has to say
/// whether a rule is needed. `Known` is the way for a type that holds floats, and `Generic` for one that may.
pub struct ConvertedFrom<Known, Generic, A>(pub Known, pub Generic, pub Key<A>);

impl<Known, Generic, A: Differentiable<Tangent: Tangential<Floatless = No>>>
    ConvertedFrom<Known, Generic, A>
{
    #[inline(always)]
    pub fn __rule<B>(self) -> ConversionRule<Known, A, B> {
        Rule::RULE
    }
}

pub trait FloatlessSource: Sized {
    #[inline(always)]
    fn __rule(self) -> NoRule {
        NoRule::default()
    }
}
impl<Known, Generic, A> FloatlessSource for ConvertedFrom<Known, Generic, A> where
    A: Differentiable<Tangent: Tangential<Floatless = Yes>>
{
}

pub trait GenericSource<Way, A> {
    #[inline(always)]
    fn __rule<B>(&self) -> ConversionRule<Way, A, B> {
        Rule::RULE
    }
}
impl<Known, Generic, A: Differentiable> GenericSource<Generic, A> for ConvertedFrom<Known, Generic, A> {}

/// Comes last, for a type that is not `Differentiable`.
pub trait UntrackedSource {
    #[inline(always)]
    fn __rule(&mut self) -> NoRule {
        NoRule::default()
    }
}
impl<Known, Generic, A> UntrackedSource for ConvertedFrom<Known, Generic, A> {}

pub struct ConversionRule<Way, A, B>(Key<(Way, A, B)>);
impl<Way, A, B> Clone for ConversionRule<Way, A, B> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}
impl<Way, A, B> Copy for ConversionRule<Way, A, B> {}
impl<Way, A, B> Rule for ConversionRule<Way, A, B> {
    const RULE: Self = Self(key());
}

// Results are type parameters: a projection that fails there makes rustc hide the method.
impl<Way, A, B> ConversionRule<Way, A, B> {
    #[inline(always)]
    pub fn sweep<R: Differentiable, D: Directions>(
        self,
        mode: impl Sweep,
        lanes: impl Lanes,
        along: D,
        tape: &mut Tape,
        args: (Option<A>,),
        loans: (B::Loan<'_, D>,),
        seed: ShadowOf<R, D>,
    ) -> Swept<R>
    where
        B: Conversion<A, Way, Output = R>,
        Way: via::Gives<B, R>,
        B::HasReverse: NeedsNoReverse,
    {
        B::__sweep(mode, lanes, along, tape, args, loans, seed)
    }

    #[inline(always)]
    pub fn jvp<R: Differentiable, D: Directions>(
        self,
        lanes: impl Lanes,
        along: D,
        args: (A,),
        loans: (B::Loan<'_, D>,),
    ) -> Done<(R, ShadowOf<R, D>)>
    where
        B: Conversion<A, Way, Output = R>,
        Way: via::Gives<B, R>,
        B::HasForward: NeedsNoForward,
    {
        B::__jvp(lanes, along, args, loans)
    }

    #[inline(always)]
    pub fn second<R: Differentiable>(
        self,
        mode: impl Sweep,
        lanes: impl Lanes,
        tape: &mut Tape,
        args: (Option<A>,),
        loans: SecondLoans<(B::Loan<'_, One>,)>,
        seed: SecondSeed<R>,
    ) -> SecondSwept<R>
    where
        B: Conversion<A, Way, Output = R>,
        Way: via::Gives<B, R>,
    {
        super::operator::expect_hessian::<B::HasHessian>();
        B::__second(mode, lanes, tape, args, loans, seed)
    }
}

/// The rule of a conversion that is a method of `T`. It takes `&T` as the rules of other methods do.
pub type CastRule<'a, Way, T, B> = ConversionRule<Way, &'a T, B>;

impl<Way, T, B> CastRule<'_, Way, T, B> {
    /// Lets the plain call, which never runs, pass the type checker.
    pub fn on<I, P, R>(self, _: Key<I>, _: Key<()>, _: P, _: impl FnOnce(T) -> R) -> R {
        unreachable!()
    }
}
