//! Closures that are stored, returned or chosen at run time.
//!
//! Note [Stored closures]. A field of the type `Box<dyn Fn(f64) -> f64>` has room for nothing but a closure. So a
//! derivative stores one that has the derivative inside. A caller leaves a `Call` with its thread, and calls the
//! closure as the plain function does. The closure finds the call, and runs its derivative in place of its body.
//!
//! A closure that plain code has made finds nothing, and its caller panics. Since it may call one that would, a call
//! has the address of the closure that it is meant for.

pub use super::loans::AnyLoan;
use crate::protocol::{Arguments, Done, Half, Lent, Sweep, Swept};
use crate::tangent::{AnyShadow, Differentiable, Directions, Flag, One, Pointee, Shadow, ShadowOf, Tan};
use crate::tangent::{Target, Wide, zero};
use crate::tape::Tape;
use std::any::TypeId;
use std::cell::Cell;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[diagnostic::on_unimplemented(
    message = "the derivative of this `{Self}` is not known",
    label = "this is called with a differentiated value",
    note = "a closure that is stored or returned has to be made in differentiated code, and a struct that holds it \
            in a type parameter needs `#[derive(Differentiable)]`"
)]
pub trait Callable {
    fn address(&self) -> usize;
}

#[diagnostic::do_not_recommend]
impl<F: Pointee + ?Sized> Callable for F {
    #[inline(always)]
    fn address(&self) -> usize {
        self.closure_address()
    }
}

#[inline(always)]
pub fn address(callee: &(impl Callable + ?Sized)) -> usize {
    callee.address()
}

/// Ends the borrows of a boxed closure or iterator.
#[inline(always)]
pub fn used_up<T>(_: T) {}

/// That of a function pointer.
pub const NO_CAPTURES: usize = crate::tangent::NO_CAPTURES;

/// All that a closure captures, so that the two have one address. The first has derivatives, and the second none.
pub struct Captures<Varying, Constant>(pub Varying, pub Constant);

impl<Varying, Constant> Captures<Varying, Constant> {
    #[inline(always)]
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

/// The address of a boxed `FnOnce`, whose captures have left the box by the time that it runs.
pub struct Home(Arc<AtomicUsize>);

impl Home {
    pub fn around<F: Callable>(make: impl FnOnce(Self) -> F) -> F {
        let address = Arc::new(AtomicUsize::default());
        let boxed = make(Self(Arc::clone(&address)));
        address.store(boxed.address(), Relaxed);
        boxed
    }

    pub fn address(&self) -> usize {
        self.0.load(Relaxed)
    }
}

/// The loans of the closure's own shadow and of each argument's, once for each order that the mode has.
pub struct Loans<'c, 'a>(Option<&'c mut [AnyLoan<'a>]>);

impl<'a> Loans<'_, 'a> {
    fn take(&mut self, at: usize) -> AnyLoan<'a> {
        self.0.as_deref_mut().and_then(|loans| loans.get_mut(at)).map(std::mem::take).unwrap_or_default()
    }

    /// Whether the closure has been called by a derivative, and not as a constant.
    #[inline(always)]
    pub fn are_given(&self) -> bool {
        self.0.is_some()
    }

    /// Each of these has a parameter of its own type, for rustc to infer from.
    pub fn of_value<T: Differentiable, D: Directions>(
        &mut self,
        at: usize,
        _: D,
        _: Option<&T>,
    ) -> Lent<'a, ShadowOf<T, D>> {
        self.take(at).whole()
    }

    pub fn of_referent<T: Differentiable, D: Directions>(
        &mut self,
        at: usize,
        _: D,
        _: Option<&impl Deref<Target = T>>,
    ) -> Lent<'a, ShadowOf<T, D>> {
        self.take(at).whole()
    }

    pub fn of_object<T, D>(&mut self, at: usize, _: D, _: Option<&T>) -> Lent<'a, dyn AnyShadow> {
        self.take(at).erased()
    }

    pub fn of_slice<T: Differentiable, D: Directions>(
        &mut self,
        at: usize,
        _: D,
        _: Option<&impl Deref<Target = [T]>>,
    ) -> Lent<'a, [Wide<Tan<T>, D>]> {
        self.take(at).slice()
    }

    /// The shadow of something that the closure writes to, which a caller has to lend if there is one.
    pub fn written<T: Target + ?Sized>(&self, loan: Lent<'a, T>) -> Option<&'a mut T> {
        let shadow = loan.write();
        assert!(
            shadow.is_some() || !self.are_given() || <T::Owned as Shadow>::Inert::HOLDS,
            "a stored closure writes differentiated values to a constant; keep the closure and its `&mut` \
             arguments in variables, or in fields of a type with `#[derive(Differentiable)]`"
        );
        shadow
    }
}

/// Which half of a closure's sweep runs. All its arguments count as differentiated, and none is passed again.
#[derive(Clone, Copy)]
pub struct Turn(bool);

impl Sweep for Turn {
    type Inner<const RECORDS: bool> = Half<RECORDS, { u64::MAX }, true>;
    type Active = Arguments<{ u64::MAX }>;
    fn inner<const RECORDS: bool>(self) -> Self::Inner<RECORDS> {
        Half(0)
    }
    fn is_inner(self) -> bool {
        false
    }
    #[inline(always)]
    fn records(self) -> bool {
        self.0
    }
    #[inline(always)]
    fn masks(self) -> (u64, u64) {
        (u64::MAX, 0)
    }
}

/// The modes, as the ids of a call.
struct Forward<D>(D);
struct Reverse<D>(D);
struct Second;

struct Call<'c, 'a> {
    address: usize,
    mode: TypeId,
    tape: Option<&'c mut Tape>,
    loans: &'c mut [AnyLoan<'a>],
    /// The tangent of the result goes here.
    tangent: &'c mut dyn AnyShadow,
}

thread_local! {
    /// Null, or the call that [`Call::during`] is making on this thread, which no closure has taken yet.
    static PENDING: Cell<*mut Call<'static, 'static>> = const { Cell::new(std::ptr::null_mut()) };
}

impl Call<'_, '_> {
    /// What `call` gives, and whether it was of a closure that has taken this.
    fn during<R>(&mut self, call: impl FnOnce() -> R) -> (R, bool) {
        struct Restore(*mut Call<'static, 'static>);
        impl Drop for Restore {
            fn drop(&mut self) {
                PENDING.set(self.0);
            }
        }
        let _outer = Restore(PENDING.replace(std::ptr::from_mut(self).cast()));
        let result = call();
        (result, PENDING.get().is_null())
    }

    /// Runs `answer` with the call that is meant for this closure, if there is one.
    #[expect(unsafe_code, reason = "see below")]
    fn answer<Mode: 'static, R>(address: usize, answer: impl FnOnce(Option<&mut Call>) -> R) -> R {
        // SAFETY: the call outlives its time in `PENDING`, and `during` does not touch it meanwhile. It is taken out
        // before it is used, so this borrow is the only one, and `answer` cannot name its lifetimes.
        let call = unsafe { PENDING.get().as_mut() };
        let call = call.filter(|call| call.address == address && call.mode == TypeId::of::<Mode>());
        if call.is_some() {
            PENDING.set(std::ptr::null_mut());
        }
        answer(call)
    }

    /// A closure without a derivative is a constant, so it may be called with constants.
    fn expect_constants(&self) {
        expect_constants(self.loans);
    }
}

fn expect_constants(loans: &[AnyLoan]) {
    assert!(
        !loans.iter().skip(1).any(AnyLoan::has_room),
        "a differentiated value reaches a closure or a function pointer that was made outside differentiated code; \
         make it in an `#[autodiff]` function, or pass `stop_gradient(..)`. An optimised build knows a pointer to a \
         small function of yours only if that is `#[inline(never)]`"
    );
}

/// The reverse half of a call, with the seeds in the last loans.
type Replay = fn(&mut Tape, &mut [AnyLoan], &mut [AnyLoan]);

#[inline]
pub fn jvp<D: Directions, R: Differentiable>(
    _: D,
    address: usize,
    loans: &mut [AnyLoan],
    call: impl FnOnce() -> R,
) -> (R, ShadowOf<R, D>) {
    let mut tangent = zero();
    let mut pending =
        Call { address, mode: TypeId::of::<Forward<D>>(), tape: None, loans, tangent: &mut tangent };
    let (result, is_answered) = pending.during(call);
    if !is_answered {
        pending.expect_constants();
    }
    (result, tangent)
}

#[inline]
pub fn record<D: Directions, R>(_: D, tape: &mut Tape, address: usize, call: impl FnOnce() -> R) -> R {
    recorded(TypeId::of::<Reverse<D>>(), tape, address, &mut [], &mut (), call)
}

/// `loans` are the tangents.
#[inline]
pub fn record_second<R: Differentiable>(
    tape: &mut Tape,
    address: usize,
    loans: &mut [AnyLoan],
    call: impl FnOnce() -> R,
) -> (R, ShadowOf<R, One>) {
    let mut tangent = zero();
    (recorded(TypeId::of::<Second>(), tape, address, loans, &mut tangent, call), tangent)
}

#[inline]
fn recorded<R>(
    mode: TypeId,
    tape: &mut Tape,
    address: usize,
    loans: &mut [AnyLoan],
    tangent: &mut dyn AnyShadow,
    call: impl FnOnce() -> R,
) -> R {
    let mut pending = Call { address, mode, tape: Some(tape), loans, tangent };
    let (result, is_answered) = pending.during(call);
    if !is_answered {
        pending.expect_constants();
        assert!(
            tape.runs_effects(),
            "a checkpoint would run a closure again that was made outside differentiated code; make it in an \
             `#[autodiff]` function, or call it before the loop"
        );
        tape.push_callee::<Replay>(&const { replay_constant as Replay });
    }
    result
}

fn replay_constant(_: &mut Tape, loans: &mut [AnyLoan], seeds: &mut [AnyLoan]) {
    // Second order has two seeds, and three orders of loans.
    loans.chunks(loans.len() / (2 * seeds.len() - 1)).for_each(expect_constants);
}

#[inline]
pub fn replay(tape: &mut Tape, loans: &mut [AnyLoan], mut seed: impl Shadow) {
    tape.pop_callee::<Replay>()(tape, loans, &mut [AnyLoan::Write(&mut seed)]);
}

#[inline]
pub fn replay_second(tape: &mut Tape, loans: &mut [AnyLoan], mut seeds: (impl Shadow, impl Shadow)) {
    tape.pop_callee::<Replay>()(
        tape,
        loans,
        &mut [AnyLoan::Write(&mut seeds.0), AnyLoan::Write(&mut seeds.1)],
    );
}

/// The body of a stored closure in forward mode.
#[inline]
pub fn answer_jvp<D: Directions, Args, R: Differentiable>(
    address: usize,
    args: Args,
    body: impl FnOnce(D, Args, Loans) -> Done<(R, ShadowOf<R, D>)>,
) -> R {
    Call::answer::<Forward<D>, R>(address, |mut call| {
        let loans = call.as_deref_mut().map(|call| &mut *call.loans);
        let (result, tangent) = body(D::default(), args, Loans(loans)).0;
        if let Some(room) = call.and_then(|call| call.tangent.concrete_mut()) {
            *room = tangent;
        }
        result
    })
}

/// Makes a closure again that captures nothing, where only its type is left.
#[expect(unsafe_code, reason = "see below")]
fn remade<Body: Copy>() -> Body {
    const { assert!(size_of::<Body>() == 0, "the derivative of a stored closure captures nothing") };
    // SAFETY: it has no bytes and is `Copy`, and a replay is put on the tape only by a function that was given one.
    unsafe { std::mem::zeroed() }
}

fn seed<S: Shadow>(seed: &mut AnyLoan) -> S {
    std::mem::take(seed).whole::<S, false>().write().map_or_else(zero, S::taken)
}

/// The same in reverse mode. `Args` are `Option`s, and a replay gets none.
#[inline]
pub fn answer_record<D: Directions, Args: Default, R: Differentiable, Body>(
    address: usize,
    args: Args,
    body: Body,
) -> R
where
    Body: Copy + FnOnce(Turn, D, &mut Tape, Args, Loans, ShadowOf<R, D>) -> Swept<R>,
{
    let replay: &Replay = &const {
        |tape, loans, seeds| {
            remade::<Body>()(
                Turn(false),
                D::default(),
                tape,
                Args::default(),
                Loans(Some(loans)),
                seed(&mut seeds[0]),
            );
        }
    };
    Call::answer::<Reverse<D>, R>(address, |call| {
        on_tape_of(call, replay, |tape, loans, _| {
            crate::protocol::held(body(Turn(true), D::default(), tape, args, loans, zero()).0)
        })
    })
}

/// The same in second order.
#[inline]
pub fn answer_second<Args: Default, R: Differentiable, Body>(address: usize, args: Args, body: Body) -> R
where
    Body: Copy
        + FnOnce(
            Turn,
            One,
            &mut Tape,
            Args,
            Loans,
            (ShadowOf<R, One>, ShadowOf<R, One>),
        ) -> Swept<(R, ShadowOf<R, One>)>,
{
    let replay: &Replay = &const {
        |tape, loans, seeds| {
            let seeds = (seed(&mut seeds[0]), seed(&mut seeds[1]));
            remade::<Body>()(Turn(false), One, tape, Args::default(), Loans(Some(loans)), seeds);
        }
    };
    Call::answer::<Second, R>(address, |call| {
        on_tape_of(call, replay, |tape, loans, room| {
            let (result, tangent) = crate::protocol::held(body(Turn(true), One, tape, args, loans, zero()).0);
            if let Some(room) = room.concrete_mut() {
                *room = tangent;
            }
            result
        })
    })
}

/// Without a call the closure is given constants, and what it records is thrown away.
#[inline(always)]
fn on_tape_of<R>(
    call: Option<&mut Call>,
    replay: &'static Replay,
    record: impl FnOnce(&mut Tape, Loans, &mut dyn AnyShadow) -> R,
) -> R {
    let Some(Call { tape: Some(tape), loans, tangent, .. }) = call else {
        return record(&mut Tape::default(), Loans(None), &mut ());
    };
    let result = record(tape, Loans(Some(loans)), *tangent);
    tape.push_callee(replay);
    result
}

/// A callee without a rule is no error in a closure that may only ever be given constants.
#[inline(always)]
#[track_caller]
pub fn expect_rule<V: crate::protocol::Verdict>(_: crate::protocol::Key<V>, is_lent: bool, call: &str) {
    assert!(V::IS_HARMLESS || !is_lent, "{}", if V::WHY.is_empty() { call } else { V::WHY });
}
