//! `B::from(a)`, whose rule depends on both types, since `B` may have many such impls.

use crate::protocol::{
    Done, Excuses, Key, LacksForward, LacksReverse, Lent, NoRule, Rule, Sweep, Swept, key,
};
use crate::simd::Lanes;
use crate::tangent::{Differentiable, Flag, Shadow, ShadowOf, Yes, copied};
use crate::tape::Tape;

/// The derivatives of `From<A>`.
pub trait Conversion<A>: Differentiable + Sized {
    type Loan<'s>;
    type HasReverse: Flag;
    type HasForward: Flag;

    fn __sweep(
        mode: impl Sweep,
        lanes: impl Lanes,
        tape: &mut Tape,
        args: (Option<A>,),
        loans: (Self::Loan<'_>,),
        seed: ShadowOf<Self>,
    ) -> Swept<Self>;

    fn __jvp(lanes: impl Lanes, args: (A,), loans: (Self::Loan<'_>,)) -> Done<(Self, ShadowOf<Self>)>;
}

/// `?` converts an error to its own type more often than to another.
impl<T: Differentiable> Conversion<T> for T {
    type Loan<'s> = Lent<'s, ShadowOf<T>>;
    type HasReverse = Yes;
    type HasForward = Yes;

    #[inline(always)]
    fn __sweep(
        mode: impl Sweep,
        _: impl Lanes,
        _: &mut Tape,
        (value,): (Option<T>,),
        (loan,): (Self::Loan<'_>,),
        seed: ShadowOf<T>,
    ) -> Swept<T> {
        if let Some(adjoint) = loan.write().filter(|_| !mode.records()) {
            adjoint.add_shadow(seed);
        }
        Done(value)
    }

    #[inline(always)]
    fn __jvp(_: impl Lanes, (value,): (T,), (loan,): (Self::Loan<'_>,)) -> Done<(T, ShadowOf<T>)> {
        Done((value, copied(loan.read())))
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
    pub fn sweep(
        self,
        mode: impl Sweep,
        lanes: impl Lanes,
        tape: &mut Tape,
        args: (Option<A>,),
        loans: (B::Loan<'_>,),
        seed: ShadowOf<B>,
    ) -> Swept<B>
    where
        LacksReverse: Excuses<B::HasReverse>,
    {
        B::__sweep(mode, lanes, tape, args, loans, seed)
    }

    #[inline(always)]
    pub fn jvp(self, lanes: impl Lanes, args: (A,), loans: (B::Loan<'_>,)) -> Done<(B, ShadowOf<B>)>
    where
        LacksForward: Excuses<B::HasForward>,
    {
        B::__jvp(lanes, args, loans)
    }
}
