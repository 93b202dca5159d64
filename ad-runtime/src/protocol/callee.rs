//! Calls to functions that may or may not have a derivative.
//!
//! A call site first gets a zero-sized *rule*: the callee's own, which implements [`Rule`], or
//! else [`NoRule`]. The two have methods of the same names, so one piece of code compiles for
//! both, and `NoRule`'s bounds refuse every call that would lose a derivative.

use super::{Arguments, Evidence, Key, Lend, LosesNothing, NoDerivative, Parameters, Unlent};
use crate::tangent::{BareFloat, No, One, Shadow, ShadowOf, Yes, cast, zero};
use std::any::type_name;
use std::marker::PhantomData;
use std::ops::Deref;

/// Which half of reverse mode a call runs. Each bit of `ACTIVE` marks a differentiated argument.
pub trait Sweep: Copy {
    /// The same call, of a checkpointed function by itself, in either half.
    type Inner<const RECORDS: bool>: Sweep;
    /// The arguments that are differentiated.
    type Active: Parameters;

    fn inner<const RECORDS: bool>(self) -> Self::Inner<RECORDS>;
    fn is_inner(self) -> bool;
    fn records(self) -> bool;

    /// A bit for each argument that is differentiated, and one for each that is passed again.
    fn masks(self) -> (u64, u64);

    #[inline(always)]
    fn is_active(self, position: u32) -> bool {
        self.masks().0 >> position & 1 == 1
    }

    /// Whether the reverse sweep is handed this argument again, unchanged.
    #[inline(always)]
    fn is_passed_again(self, position: u32) -> bool {
        self.masks().1 >> position & 1 == 1
    }
    #[inline(always)]
    fn nearby_partials(&self) -> Option<&NearbyPartials> {
        None
    }
}

/// Holds a bit for each argument that is passed again.
#[derive(Clone, Copy)]
pub struct Half<const RECORDS: bool, const ACTIVE: u64, const IS_INNER: bool = false>(pub u64);

impl<const RECORDS: bool, const ACTIVE: u64, const IS_INNER: bool> Sweep for Half<RECORDS, ACTIVE, IS_INNER> {
    type Inner<const R: bool> = Half<R, ACTIVE, true>;
    type Active = Arguments<ACTIVE>;

    #[inline(always)]
    fn inner<const R: bool>(self) -> Self::Inner<R> {
        Half(self.0)
    }

    #[inline(always)]
    fn is_inner(self) -> bool {
        IS_INNER
    }

    #[inline(always)]
    fn records(self) -> bool {
        RECORDS
    }
    #[inline(always)]
    fn masks(self) -> (u64, u64) {
        (ACTIVE, self.0)
    }
}

/// A caller's local room for the partials of one float operation, which then stay in registers.
pub type NearbyPartials = [std::cell::Cell<f64>; 3];

/// A half whose caller runs the other half in the same scope.
#[derive(Clone, Copy)]
pub struct Nearby<'a, S>(pub S, pub &'a NearbyPartials);

impl<S: Sweep> Sweep for Nearby<'_, S> {
    type Inner<const R: bool> = S::Inner<R>;
    type Active = S::Active;

    #[inline(always)]
    fn inner<const R: bool>(self) -> Self::Inner<R> {
        self.0.inner()
    }

    #[inline(always)]
    fn is_inner(self) -> bool {
        false
    }

    #[inline(always)]
    fn records(self) -> bool {
        self.0.records()
    }
    #[inline(always)]
    fn masks(self) -> (u64, u64) {
        self.0.masks()
    }
    #[inline(always)]
    fn nearby_partials(&self) -> Option<&NearbyPartials> {
        Some(self.1)
    }
}

/// What a generated body returns. A `return` hidden in a user's macro cannot have this type.
pub struct Done<R>(pub R);

/// What a sweep returns: the value if it recorded, and nothing if it replayed.
pub type Swept<R> = Done<Option<R>>;

/// What a second-order sweep is lent: the arguments' tangents, their adjoints, and the tangents of those.
pub type SecondLoans<Loans> = (Loans, Loans, Loans);

/// A seed and its tangent.
pub type SecondSeed<R> = (ShadowOf<R, One>, ShadowOf<R, One>);

/// What a second-order sweep returns if it recorded: the value and its tangent.
pub type SecondSwept<R> = Swept<(R, ShadowOf<R, One>)>;

/// The rule of a function that has the derivative asked for.
pub trait Rule: Copy {
    const RULE: Self;
    /// See Note [Calls that may recurse].
    const RANK: u32 = 0;
    /// It is of an annotated method that takes `&mut self`.
    const WRITES_SELF: bool = false;

    /// For a free function: the path of its companion, which is also its own.
    #[inline(always)]
    fn companion() -> &'static str {
        ""
    }

    /// A function can hide an imported one and leave that one's companion in sight. No bound can compare the
    /// two, since a function's type has no name; their paths are constants, so this folds away.
    #[inline(always)]
    #[track_caller]
    fn expect_callee<F>(self, _: &F) {
        self.expect_callee_of(super::key::<F>());
    }

    #[inline(always)]
    #[track_caller]
    fn expect_callee_of<F>(self, _: super::Key<F>) {
        if !type_name::<F>().starts_with(Self::companion()) {
            hidden_callee(type_name::<F>(), Self::companion());
        }
    }

    #[inline(always)]
    fn is_plain(self) -> bool {
        false
    }
    #[inline(always)]
    fn lend<Loan, Lossless: LosesNothing>(self, shadow: impl Lend<Loan, Lossless = Lossless>) -> Loan {
        shadow.lend()
    }
    #[inline(always)]
    fn unlent<Loan: Unlent>(self) -> Loan {
        Loan::unlent()
    }
    #[inline(always)]
    fn gone<Arg>(self) -> Option<Arg> {
        None
    }
    #[inline(always)]
    fn seed<Seed: Shadow>(self, seed: impl Shadow) -> Seed {
        cast(seed)
    }
    #[inline(always)]
    fn value<R>(self, swept: Swept<R>) -> R {
        swept.0.expect("a recording sweep returns its value")
    }
    #[inline(always)]
    fn pair<R, T: Shadow>(self, pair: Done<(R, T)>) -> (R, T) {
        pair.0
    }

    #[inline(always)]
    fn recorded_pair<R, T: Shadow>(self, swept: Swept<(R, T)>) -> (R, T) {
        self.value(swept)
    }

    /// What a function gives that is passed as a closure.
    #[inline(always)]
    fn answer<R>(self, answer: R) -> R {
        answer
    }

    /// Nothing is asked of the result of a call that has a rule, so its type need not be known yet.
    fn made_plainly<R>(self, _: &R) -> Key<()> {
        super::key()
    }

    /// Lets the plain call, which never runs, pass the type checker.
    #[inline(always)]
    fn differentiated_call<E>(self, _: E) {}

    #[inline(always)]
    fn verdict<E>(self, _: E) -> Key<(NoDerivative, Yes)> {
        super::key()
    }

    #[inline(always)]
    fn blaming<Blame>(self) -> Self {
        self
    }
}

#[cold]
#[track_caller]
fn hidden_callee(callee: &str, hidden: &str) -> ! {
    panic!(
        "`{callee}` has no derivative, and hides `{hidden}`, which has; put `#[autodiff]` on it, or rename it"
    )
}

/// Offers the helpers of [`Rule`] where a callback is called, which needs no rule.
#[derive(Clone, Copy)]
pub struct Direct;
impl Rule for Direct {
    const RULE: Self = Self;
}

/// The rule of a function without a derivative: the plain function is called.
#[derive(Clone, Copy)]
pub struct NoRule<Reason = NoDerivative>(PhantomData<Reason>);

impl<Reason> Default for NoRule<Reason> {
    #[inline(always)]
    fn default() -> Self {
        Self(PhantomData)
    }
}

/// Leads a call to the `differentiated_call` of its reason.
impl<Reason: super::Reason> Deref for NoRule<Reason> {
    type Target = Reason;

    #[inline(always)]
    fn deref(&self) -> &Reason {
        Reason::ITSELF
    }
}

impl<Reason> NoRule<Reason> {
    #[inline(always)]
    pub fn is_plain(self) -> bool {
        true
    }

    /// A method's rule has this if the method takes `self` by value, for a caller that moves the receiver.
    #[inline(always)]
    pub fn given_receiver(self) -> Self {
        self
    }
    #[inline(always)]
    pub fn expect_callee<F>(self, _: &F) {}
    #[inline(always)]
    pub fn expect_callee_of<F>(self, _: super::Key<F>) {}
    #[inline(always)]
    pub fn on<Inert, Place: Receives<Inert>, R>(
        self,
        _: Key<Inert>,
        _: Key<()>,
        place: Place,
        call: impl FnOnce(Place::Receiver) -> R,
    ) -> R {
        call(place.receiver())
    }
    #[inline(always)]
    pub fn made_plainly<R>(self, _: &R) -> Key<R> {
        super::key()
    }
    /// What the reason's `differentiated_call` asks, as a type, for a call that is judged only once it is
    /// built.
    #[inline(always)]
    pub fn verdict<E: Evidence>(self, _: E) -> Key<(Reason, E::Harmless)> {
        super::key()
    }
    /// Takes the caller's words for a callee that has none of its own.
    #[inline(always)]
    pub fn blaming<Blame>(self) -> NoRule<Reason::Blaming<Blame>>
    where
        Reason: super::Reason,
    {
        NoRule::default()
    }

    // The rest lets the derivative's calls, which do nothing, pass the type checker.
    pub fn answer<R>(self, (): ()) -> R {
        unreachable!()
    }

    pub fn lend<S>(self, _: S) {}
    pub fn unlent(self) {}
    pub fn gone(self) -> Option<()> {
        None
    }
    pub fn seed<S>(self, _: S) {}
    #[allow(clippy::too_many_arguments)]
    pub fn sweep<M, L, D, T, A, S>(self, _: M, _: L, _: D, _: T, _: A, _: S, (): ()) {}
    pub fn second<M, L, T, A, S>(self, _: M, _: L, _: T, _: A, _: S, _: ((), ())) {}
    pub fn jvp<L, D, A, S>(self, _: L, _: D, _: A, _: S) {}
    pub fn value<R>(self, (): ()) -> R {
        unreachable!()
    }
    pub fn pair<R>(self, (): ()) -> (R, ()) {
        unreachable!()
    }

    pub fn recorded_pair<R>(self, (): ()) -> (R, ()) {
        unreachable!()
    }
}

/// Makes a rule again in the reverse sweep, where its receiver may be gone.
pub trait Remade {
    const IS_MISSING: bool = false;
    const WRITES_SELF: bool = false;

    fn remade() -> Self;
}
impl<R: Rule> Remade for R {
    const WRITES_SELF: bool = <R as Rule>::WRITES_SELF;

    #[inline(always)]
    fn remade() -> R {
        R::RULE
    }
}
impl<Reason> Remade for NoRule<Reason> {
    const IS_MISSING: bool = true;

    #[inline(always)]
    fn remade() -> Self {
        Self::default()
    }
}
#[inline(always)]
pub fn remake<R: Remade>(_: Key<R>) -> R {
    R::remade()
}

/// The value of a plain call, with the zero tangent that it has.
#[inline(always)]
pub fn with_zero<R, T: Shadow>(value: R) -> (R, T) {
    (value, zero())
}

/// In `{ use fallback::*; use path::to::f as callee; .. }` the type `callee` is the companion of
/// `f` if it has one, and this if not.
pub mod fallback {
    use super::NoRule;

    #[allow(non_camel_case_types)]
    pub enum __callee {}
    impl __callee {
        #[inline(always)]
        pub fn __reverse() -> NoRule {
            NoRule::default()
        }
        #[inline(always)]
        pub fn __forward() -> NoRule {
            NoRule::default()
        }

        #[inline(always)]
        pub fn __hessian() -> NoRule {
            NoRule::default()
        }
    }
}

/// What a method without a rule gets as `self`: it may write only if it is given no derivative.
pub trait Receives<Inert> {
    type Receiver;
    fn receiver(self) -> Self::Receiver;
}
impl<T: ?Sized, Inert> Receives<Inert> for &T {
    type Receiver = Self;
    #[inline(always)]
    fn receiver(self) -> Self {
        self
    }
}
impl<T: ?Sized> Receives<Yes> for &mut T {
    type Receiver = Self;
    #[inline(always)]
    fn receiver(self) -> Self {
        self
    }
}
impl<'a, T: ?Sized> Receives<No> for &'a mut T {
    type Receiver = MethodNeedsAutodiffToWrite<'a, T>;
    #[inline(always)]
    fn receiver(self) -> Self::Receiver {
        MethodNeedsAutodiffToWrite(self)
    }
}

/// Its name is the advice, since the borrow checker's message cannot be changed.
pub struct MethodNeedsAutodiffToWrite<'a, T: ?Sized>(&'a T);
impl<T: ?Sized> Deref for MethodNeedsAutodiffToWrite<'_, T> {
    type Target = T;
    #[inline(always)]
    fn deref(&self) -> &T {
        self.0
    }
}

/// Looks through one pointer, so that a method's rule is found on the value itself.
pub struct Peel<'a, T: ?Sized>(pub &'a T);

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<'a, T: ?Sized> Peel<'a, $pointer> {
            #[inline(always)]
            pub fn __peel(self) -> Peel<'a, T> {
                Peel(&**self.0)
            }
        }
    )*};
}
pointers!(&T, &mut T, Box<T>, std::rc::Rc<T>, std::sync::Arc<T>);

/// Stands for a float in the search for a rule. Its own methods come before those of the user's traits.
pub struct Bare<F>(PhantomData<F>);

impl<'a, F: BareFloat> Peel<'a, F> {
    #[inline(always)]
    pub fn __bare(self) -> Peel<'a, Bare<F>> {
        Peel(&Bare(PhantomData))
    }
}

pub trait NotAPointer: Sized {
    #[inline(always)]
    fn __bare(self) -> Self {
        self
    }

    #[inline(always)]
    fn __peel(self) -> Self {
        self
    }
}
impl<T: ?Sized> NotAPointer for Peel<'_, T> {}
