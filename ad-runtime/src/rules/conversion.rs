//! `B::from(a)`, whose rule depends on both types, since `B` may have many such impls.

use crate::protocol::{
    Done, Excuses, Key, LacksForward, LacksHessian, LacksReverse, Lent, NoRule, Rule, SecondLoans,
    SecondSeed, SecondSwept, Sweep, Swept, key,
};
use crate::simd::Lanes;
use crate::tangent::{Differentiable, Directions, Flag, One, Shadow, ShadowOf, Yes, copied};
use crate::tape::Tape;

/// The derivatives of `From<A>`.
pub trait Conversion<A>: Differentiable + Sized {
    type Loan<'s, D: Directions>;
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
        seed: ShadowOf<Self, D>,
    ) -> Swept<Self>;

    fn __jvp<D: Directions>(
        lanes: impl Lanes,
        along: D,
        args: (A,),
        loans: (Self::Loan<'_, D>,),
    ) -> Done<(Self, ShadowOf<Self, D>)>;

    fn __second(
        _: impl Sweep,
        _: impl Lanes,
        _: &mut Tape,
        _: (Option<A>,),
        _: SecondLoans<(Self::Loan<'_, One>,)>,
        _: SecondSeed<Self>,
    ) -> SecondSwept<Self> {
        unreachable!("`HasHessian` is checked first")
    }
}

/// `?` converts an error to its own type more often than to another.
impl<T: Differentiable> Conversion<T> for T {
    type Loan<'s, D: Directions> = Lent<'s, ShadowOf<T, D>>;
    type HasReverse = Yes;
    type HasForward = Yes;
    type HasHessian = Yes;

    #[inline(always)]
    fn __sweep<D: Directions>(
        mode: impl Sweep,
        _: impl Lanes,
        _: D,
        _: &mut Tape,
        (value,): (Option<T>,),
        (loan,): (Self::Loan<'_, D>,),
        seed: ShadowOf<T, D>,
    ) -> Swept<T> {
        if let Some(adjoint) = loan.write().filter(|_| !mode.records()) {
            adjoint.add_shadow(seed);
        }
        Done(value)
    }

    #[inline(always)]
    fn __jvp<D: Directions>(
        _: impl Lanes,
        _: D,
        (value,): (T,),
        (loan,): (Self::Loan<'_, D>,),
    ) -> Done<(T, ShadowOf<T, D>)> {
        Done((value, copied(loan.read())))
    }

    #[inline(always)]
    fn __second(
        mode: impl Sweep,
        lanes: impl Lanes,
        tape: &mut Tape,
        (value,): (Option<T>,),
        ((tangent,), adjoint, adjoint_tangent): SecondLoans<(Self::Loan<'_, One>,)>,
        seed: SecondSeed<T>,
    ) -> SecondSwept<T> {
        <T as Conversion<T>>::__sweep(mode, lanes, One, tape, (None,), adjoint, seed.0);
        <T as Conversion<T>>::__sweep(mode, lanes, One, tape, (None,), adjoint_tangent, seed.1);
        Done(value.map(|value| (value, copied(tangent.read()))))
    }
}

/// What the probe for `B::from` found, and the type of the argument.
///
/// The probe finds a rule if `B` has a `from` of its own, and otherwise gives a `Key<B>`.
pub struct Converting<Found, A>(pub Found, pub Key<A>);

impl<B: Conversion<A>, A> Converting<Key<B>, A> {
    #[inline(always)]
    pub fn __conversion(self) -> ConversionRule<A, B> {
        Rule::RULE
    }
}

/// Answers where there is no [`Conversion`].
pub trait Unconverted {
    type Rule;
    fn __conversion(self) -> Self::Rule;
}
impl<B, A> Unconverted for Converting<Key<B>, A> {
    type Rule = NoRule;
    #[inline(always)]
    fn __conversion(self) -> NoRule {
        NoRule::default()
    }
}
impl<Reason, A> Unconverted for Converting<NoRule<Reason>, A> {
    type Rule = NoRule<Reason>;
    #[inline(always)]
    fn __conversion(self) -> Self::Rule {
        self.0
    }
}
impl<Own: Rule, A> Unconverted for Converting<Own, A> {
    type Rule = Own;
    #[inline(always)]
    fn __conversion(self) -> Own {
        self.0
    }
}

pub struct ConversionRule<A, B>(Key<(A, B)>);
impl<A, B> Clone for ConversionRule<A, B> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}
impl<A, B> Copy for ConversionRule<A, B> {}
impl<A, B> Rule for ConversionRule<A, B> {
    const RULE: Self = Self(key());
}

impl<A, B: Conversion<A>> ConversionRule<A, B> {
    #[inline(always)]
    pub fn sweep<D: Directions>(
        self,
        mode: impl Sweep,
        lanes: impl Lanes,
        along: D,
        tape: &mut Tape,
        args: (Option<A>,),
        loans: (B::Loan<'_, D>,),
        seed: ShadowOf<B, D>,
    ) -> Swept<B>
    where
        LacksReverse: Excuses<B::HasReverse>,
    {
        B::__sweep(mode, lanes, along, tape, args, loans, seed)
    }

    #[inline(always)]
    pub fn jvp<D: Directions>(
        self,
        lanes: impl Lanes,
        along: D,
        args: (A,),
        loans: (B::Loan<'_, D>,),
    ) -> Done<(B, ShadowOf<B, D>)>
    where
        LacksForward: Excuses<B::HasForward>,
    {
        B::__jvp(lanes, along, args, loans)
    }

    #[inline(always)]
    pub fn second(
        self,
        mode: impl Sweep,
        lanes: impl Lanes,
        tape: &mut Tape,
        args: (Option<A>,),
        loans: SecondLoans<(B::Loan<'_, One>,)>,
        seed: SecondSeed<B>,
    ) -> SecondSwept<B>
    where
        LacksHessian: Excuses<B::HasHessian>,
    {
        B::__second(mode, lanes, tape, args, loans, seed)
    }
}
