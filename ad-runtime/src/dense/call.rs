//! The call protocol for methods and constructors whose value comes from the plain call.
//!
//! Where a name is in the compiler's table, generated code takes a [`Dense::note`] before the plain call and
//! hands it over afterwards. For any other rule those steps do nothing.
//!
//! The steps are not inlined, since a body is compiled for each mode and each width of lanes.

use super::arguments::{Arguments, Forms, Loan, Loans, Returned, Unlent};
use super::linear::Linear;
use super::operand::{Form, Kind, Operand, Receiver, family};
use super::passes::Passes;
use super::plan::{Masks, Seen};
use crate::protocol::{Key, NoRule, Rule, Sweep, key};
use crate::simd::Lanes;
use crate::tangent::{Differentiable, Directions, Flag, No, One, Shadow, ShadowOf, Yes, zero};
use crate::tape::Tape;

/// A family has a rule for the method or the constructor whose name has this hash.
pub trait Has<const NAME: u64> {
    type Rule: Linear;

    /// Whether it takes `self` by value.
    type Consumes;
    /// Whether it is the type's own, and not from a trait of its crate's.
    type IsInherent;
}

/// The rule `R` at one call site, with the forms of the arguments and of the result.
pub struct Dense<R, Consumes, A, O>(Key<(R, Consumes, A, O)>);

impl<R, C, A, O> Clone for Dense<R, C, A, O> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<R, C, A, O> Copy for Dense<R, C, A, O> {}

impl<R, C, A, O> Rule for Dense<R, C, A, O> {
    const RULE: Self = Self(key());
}

/// What a method's probe gives for a family that has it.
pub struct Found<K, const NAME: u64>(Key<K>);

impl<K, const NAME: u64> Default for Found<K, NAME> {
    #[inline(always)]
    fn default() -> Self {
        Self(key())
    }
}

impl<K: Has<NAME>, const NAME: u64> Found<K, NAME> {
    /// A step of its own, since the probe has the generics of the user's method.
    #[inline(always)]
    pub fn __formed<A, O>(self) -> Dense<K::Rule, K::Consumes, A, O> {
        Rule::RULE
    }
}

/// What a method gets as `self`. Generated code only lends it, so one that consumes it gets a clone.
pub trait Hands<Place> {
    type Receiver;

    fn receiver(place: Place) -> Self::Receiver;
}

impl<Place> Hands<Place> for No {
    type Receiver = Place;

    #[inline(always)]
    fn receiver(place: Place) -> Place {
        place
    }
}

impl<Place: std::ops::Deref<Target: Clone>> Hands<Place> for Yes {
    type Receiver = Place::Target;

    #[inline(always)]
    fn receiver(place: Place) -> Place::Target {
        Clone::clone(&*place)
    }
}

#[diagnostic::on_unimplemented(
    message = "this writes derivatives to a constant",
    label = "the derivative would be lost here",
    note = "write to a local variable, or to a `&mut` parameter that is listed in `#[autodiff(wrt(..))]`"
)]
pub trait KeepsDerivatives {}

#[diagnostic::do_not_recommend]
impl KeepsDerivatives for No {}

/// Whether the rule `R` writes to a constant.
type Loses<R, L, const N: usize> =
    <<R as Linear>::Writes as Flag>::And<<<L as Loans<N>>::First as Loan>::IsAbsent>;

impl<R: Linear, C, A, O: Form> Dense<R, C, A, O> {
    #[inline(always)]
    pub fn runs_densely(self) -> bool {
        true
    }

    #[inline(always)]
    pub fn on<Inert, Place, Value>(
        self,
        _: Key<Inert>,
        _: Key<()>,
        place: Place,
        call: impl FnOnce(C::Receiver) -> Value,
    ) -> Value
    where
        C: Hands<Place>,
    {
        call(C::receiver(place))
    }

    /// Tells rustc that a constructor's type, whose parameters may be left out, is that of its value.
    #[inline(always)]
    pub fn made<T: ?Sized>(self, _: Key<T>, _: &impl Operand<Core = T>) {}

    #[inline(never)]
    pub fn note<'a, const N: usize>(
        self,
        mode: impl Sweep,
        arguments: impl Arguments<'a, N, Forms = A>,
    ) -> Seen<'a, N>
    where
        A: Forms<N>,
    {
        Passes::<R, A, O, N>::note(Masks::of(mode), arguments)
    }

    #[inline(never)]
    pub fn record<const N: usize>(
        self,
        mode: impl Sweep,
        tape: &mut Tape,
        seen: Seen<'_, N>,
        value: &impl Operand<Form = O>,
    ) where
        A: Forms<N>,
    {
        let mut seen = seen;
        Passes::<R, A, O, N>::see(&mut seen, value);
        Passes::<R, A, O, N>::record(Masks::of(mode), tape, &mut seen);
    }

    #[inline(never)]
    pub fn push_forward<V: Operand<Form = O> + Differentiable, D: Directions, L: Loans<N>, const N: usize>(
        self,
        _: D,
        seen: Seen<'_, N>,
        value: &V,
        mut loans: L,
    ) -> ShadowOf<V, D>
    where
        A: Forms<N>,
        Loses<R, L, N>: KeepsDerivatives,
    {
        let mut seen = seen;
        Passes::<R, A, O, N>::see(&mut seen, value);
        Passes::<R, A, O, N>::push_forward::<D, _>(&seen, &mut loans)
    }

    #[inline(never)]
    pub fn record_second<V: Operand<Form = O> + Differentiable, const N: usize>(
        self,
        mode: impl Sweep,
        tape: &mut Tape,
        seen: Seen<'_, N>,
        value: &V,
        loans: (impl Loans<N>, impl Sized, impl Sized),
    ) -> ShadowOf<V, One>
    where
        A: Forms<N>,
    {
        let mut seen = seen;
        Passes::<R, A, O, N>::see(&mut seen, value);
        Passes::<R, A, O, N>::record_second(Masks::of(mode), tape, &mut seen, loans.0)
    }

    /// Only the replay comes here.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[allow(clippy::too_many_arguments)]
    pub fn sweep<D: Directions, L: Loans<N>, const N: usize>(
        self,
        mode: impl Sweep,
        _: impl Lanes,
        _: D,
        tape: &mut Tape,
        arguments: impl Returned<N>,
        loans: L,
        seed: impl Shadow,
    ) where
        A: Forms<N>,
        Loses<R, L, N>: KeepsDerivatives,
    {
        Passes::<R, A, O, N>::replay::<D>(Masks::of(mode), tape, &arguments, loans, seed);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn second<const N: usize>(
        self,
        mode: impl Sweep,
        _: impl Lanes,
        tape: &mut Tape,
        _arguments: impl Sized,
        loans: (impl Sized, impl Loans<N>, impl Loans<N>),
        seed: (impl Shadow, impl Shadow),
    ) where
        A: Forms<N>,
    {
        Passes::<R, A, O, N>::replay_second(Masks::of(mode), tape, (loans.1, loans.2), seed);
    }

    #[inline(always)]
    pub fn lend<L>(self, loan: L) -> L {
        loan
    }

    #[inline(always)]
    pub fn unlent(self) -> Unlent {
        Unlent
    }

    #[inline(always)]
    pub fn gone(self) -> Option<()> {
        None
    }

    #[inline(always)]
    pub fn seed<S>(self, seed: S) -> S {
        seed
    }

    // The rest lets the branch for a rule of the user's pass the type checker.

    pub fn jvp<L, D, Args, Shadows>(self, _: L, _: D, _: Args, _: Shadows) {}

    pub fn value<Value>(self, (): ()) -> Value {
        unreachable!()
    }

    pub fn pair<Value, T>(self, (): ()) -> (Value, T) {
        unreachable!()
    }

    pub fn recorded_pair<Value, T>(self, (): ()) -> (Value, T) {
        unreachable!()
    }
}

/// The steps of [`Dense`], for every other rule.
pub trait MayBeDense: Sized {
    #[inline(always)]
    fn __formed(self) -> Self {
        self
    }

    #[inline(always)]
    fn runs_densely(self) -> bool {
        false
    }

    #[inline(always)]
    fn made<Maker, Value>(self, _: Maker, _: &Value) {}

    #[inline(always)]
    fn note<M, A>(self, _: M, _: A) {}

    #[inline(always)]
    fn record<M, Value>(self, _: M, _: &mut Tape, (): (), _: &Value) {}

    #[inline(always)]
    fn push_forward<D, Value, L, T: Shadow>(self, _: D, (): (), _: &Value, _: L) -> T {
        zero()
    }

    #[inline(always)]
    fn record_second<M, Value, L, T: Shadow>(self, _: M, _: &mut Tape, (): (), _: &Value, _: L) -> T {
        zero()
    }
}

impl<R: Rule> MayBeDense for R {}
impl<Reason> MayBeDense for NoRule<Reason> {}

/// For a call by path: the rule that was found, what the probe gave, and the type that `from` converts.
pub struct Making<const NAME: u64, Found, Maker, Source>(pub Found, pub Maker, pub Key<Source>);

/// What `from` may take: the floats of these keep their order.
pub trait Plain {}

impl Plain for family::Unread {}
impl Plain for family::Scalar {}
impl Plain for family::List {}
impl Plain for family::Array {}
impl Plain for family::Matrix {}

impl<const NAME: u64, T, Source> Making<NAME, NoRule, Key<T>, Source>
where
    T: Receiver<Kind: Has<NAME> + Kind, Element: super::element::Element>,
    Source: Operand<Form: Form<Kind: Plain>>,
{
    #[inline(always)]
    pub fn __maker<A, O>(self) -> Dense<<T::Kind as Has<NAME>>::Rule, No, A, O> {
        Rule::RULE
    }
}

/// Takes over where the type has no such constructor in the table.
pub trait Unmade {
    type Rule;

    fn __maker(self) -> Self::Rule;
}

impl<const NAME: u64, Found, Maker, Source> Unmade for Making<NAME, Found, Maker, Source> {
    type Rule = Found;

    #[inline(always)]
    fn __maker(self) -> Found {
        self.0
    }
}
