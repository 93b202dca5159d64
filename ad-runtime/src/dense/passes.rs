//! From the typed arguments, shadows and rule of one call to its [`Plan`].

use super::arguments::{Argument, Arguments, Forms, Loan, Loans, Returned, Stays, reading, writing};
use super::linear::{Call, Linear, Locate, OnComplexArrays, Reads};
use super::operand::{Form, Operand};
use super::plan::{Flow, Masks, Plan, SecondFlow, Seen};
#[cfg(feature = "num-complex")]
use super::planar::OverComplex;
use super::region::Region;
use super::staged::Staged;
use super::track::{First, Second, Store};
use super::{limits, reach, sided};
use crate::buffers::Deque;
use crate::tangent::{Directions, One, Real, Shadow, cast, zero};
use crate::tape::Tape;
use std::any::Any;
use std::marker::PhantomData;

/// The rule `R`, on `N` operands of the forms `A` and a result of the form `O`.
pub struct Passes<R, A, O, const N: usize>(PhantomData<(R, A, O)>);

/// Calls a step below at the floats of the call.
macro_rules! step {
    (staged $along:ty, $step:ident($($argument:expr),*)) => {
        if const { !Self::PLAN.is_staged() } {
            step!($step($($argument),*))
        } else if const { Self::PLAN.is_single() } {
            Staged::<A::First, O, $along, f32, N>::$step($($argument),*)
        } else {
            Staged::<A::First, O, $along, f64, N>::$step($($argument),*)
        }
    };
    ($step:ident($($argument:expr),*)) => {
        if const { Self::PLAN.is_single() } {
            $step::<f32, N>($($argument),*)
        } else {
            $step::<f64, N>($($argument),*)
        }
    };
}

/// One of the functions below that run a rule, for that of the call.
macro_rules! flow {
    ($flow:ident $(, $argument:tt)*) => {
        if const { Self::PLAN.is_complex() } {
            $flow::<OverComplex<R, N> $(, $argument)*>
        } else {
            $flow::<R $(, $argument)*>
        }
    };
}

#[cfg(not(feature = "num-complex"))]
type OverComplex<R, const N: usize> = R;

impl<R: Linear, A: Forms<N>, O: Form, const N: usize> Passes<R, A, O, N> {
    const PLAN: &'static Plan = &Plan::of::<R>(&A::SIGNS, O::SIGN);

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn note<'a>(masks: Masks, arguments: impl Arguments<'a, N, Forms = A>) -> Seen<'a, N> {
        const {
            let is_refused = Self::PLAN.is_complex() && matches!(R::ON_COMPLEX, OnComplexArrays::Refused);
            assert!(
                !is_refused,
                "this operation is differentiated on real elements only, and these are complex"
            );
        }
        let mut seen = Seen::BLANK;
        arguments.note(&mut seen, Self::PLAN.taped(masks), const { Self::PLAN.located() });
        seen
    }

    /// Adds the result to what was noted before the call.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn see<'a>(seen: &mut Seen<'a, N>, result: &'a impl Operand<Form = O>) {
        let mut memory = matches!(R::LOCATE, Some(Locate::View)).then_some(Region::POINT);
        Stays(result).note(&mut seen.result, Self::PLAN.reads_result(), memory.as_mut());
        if let Some(memory) = memory.as_ref().filter(|_| !seen.result.has_failed) {
            seen.region = seen.region.locate(memory);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn record(masks: Masks, tape: &mut Tape, seen: &mut Seen<'_, N>) {
        Self::PLAN.record(masks, tape, seen);
    }

    /// The tangent of the result. An operand that the call changed has its own changed too.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn push_forward<D: Directions, T: Shadow>(seen: &Seen<'_, N>, loans: &mut impl Loans<N>) -> T {
        let mut tangent = zero();
        step!(staged D, push_forward(Self::PLAN, flow!(first, D, _, false, N), D::WIDTH, seen, loans, &mut tangent));
        tangent
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn replay<D: Directions>(
        masks: Masks,
        tape: &mut Tape,
        arguments: &impl Returned<N>,
        loans: impl Loans<N>,
        seed: impl Shadow,
    ) {
        step!(staged D, replay(Self::PLAN, flow!(first, D, _, true, N), (masks, D::WIDTH), tape, arguments, loans, seed));
    }

    /// Records the floats that the rule reads and their tangents, and gives the result's tangent.
    pub fn record_second<T: Shadow>(
        masks: Masks,
        tape: &mut Tape,
        seen: &mut Seen<'_, N>,
        mut loans: impl Loans<N>,
    ) -> T {
        step!(staged One, keep_operands(tape, seen, &mut loans));
        let mut tangent: T = zero();
        step!(staged One, push_forward(Self::PLAN, flow!(before_second, _, N), 1, seen, &mut loans, &mut tangent));
        step!(staged One, keep_result(tape, seen, &tangent));
        Self::record(masks.once(), tape, seen);
        tangent
    }

    pub fn replay_second(
        masks: Masks,
        tape: &mut Tape,
        loans: (impl Loans<N>, impl Loans<N>),
        seed: (impl Shadow, impl Shadow),
    ) {
        step!(staged One, replay_second(Self::PLAN, flow!(second, _), masks.once(), tape, loans, seed));
    }
}

fn first<R: Linear, D: Directions, F: Real, const IS_REVERSE: bool, const N: usize>(
    call: &Call<'_, First<'_, F, IS_REVERSE>>,
) {
    // A rule that reads no floats has the same zeros everywhere.
    if const { D::IS_PATTERN && !matches!(R::READS, Reads::Nothing) } {
        reach::flow::<R, F, IS_REVERSE, N>(call);
    } else if const { D::IS_PATTERN } {
        R::flow(call);
    } else {
        limits::flow::<R, _>(call, call.result.track.direction());
    }
}

/// The forward sweep of second order.
fn before_second<R: Linear, F: Real, const N: usize>(call: &Call<'_, First<'_, F, false>>) {
    if const { R::HAS_KINKS } { sided::flow::<R, F, N>(call) } else { R::flow(call) }
}

fn second<R: Linear, F: Real>(call: &Call<'_, Second<'_, F>>) {
    limits::flow::<R, _>(call, 0);
}

#[inline(always)]
#[track_caller]
fn expect_tracked<L: Loans<N>, const N: usize>(plan: &Plan, _: &L) {
    assert!(
        !(plan.writes && L::First::IS_UNTRACKED),
        "derivatives are written through a value whose type is not `Differentiable`"
    );
}

// These depend on the types of the shadows, and not on the rule.

#[inline(never)]
fn push_forward<F: Real, const N: usize>(
    plan: &Plan,
    flow: Flow<F, false>,
    width: usize,
    seen: &Seen<'_, N>,
    loans: &mut impl Loans<N>,
    tangent: &mut impl Shadow,
) {
    expect_tracked(plan, loans);
    if !seen.result.has_failed {
        let (room, len) = plan.room(seen);
        plan.first(flow, width, seen, (loans.stores(plan.writes.into(), room), writing(Some(tangent), len)));
    }
}

#[inline(never)]
fn replay<F: Real, const N: usize>(
    plan: &Plan,
    flow: Flow<F, true>,
    (masks, width): (Masks, usize),
    tape: &mut Tape,
    arguments: &impl Returned<N>,
    mut loans: impl Loans<N>,
    mut seed: impl Shadow,
) {
    expect_tracked(plan, &loans);
    let mut seen = Seen::BLANK;
    if !plan.recall(masks, tape, &mut seen) {
        return;
    }
    if !plan.writes && matches!(reading::<_, F>(Some(&seed)), Store::Absent) {
        return;
    }
    arguments.pass_again(plan.read(masks) & masks.again, &mut seen.operands);
    let (room, len) = plan.room(&seen);
    // An operand that has no adjoint yet takes the seed's storage, once the others have read it.
    let is_run = (&seed as &dyn Any).is::<Deque<F>>();
    let heir = plan.heirs(&seen).find(|&at| is_run && loans.vacancy::<F>(at).is_some());
    let written = !heir.map_or(0, |at| 1 << at);
    plan.first(flow, width, &seen, (loans.stores(written, room), writing(Some(&mut seed), len)));
    if let Some(adjoint) = heir.and_then(|at| loans.vacancy::<F>(at)) {
        *adjoint = cast(seed);
    }
}

fn keep_operands<F: Real, const N: usize>(tape: &mut Tape, seen: &Seen<'_, N>, loans: &mut impl Loans<N>) {
    if !seen.result.has_failed {
        for (operand, store) in seen.operands.iter().zip(loans.stores::<F>(0, [0; N])) {
            Plan::keep_tangents(tape, operand, store);
        }
    }
}

fn keep_result<F: Real, const N: usize>(tape: &mut Tape, seen: &Seen<'_, N>, tangent: &impl Shadow) {
    if !seen.result.has_failed {
        Plan::keep_tangents::<F>(tape, &seen.result, reading(Some(tangent)));
    }
}

#[inline(never)]
fn replay_second<F: Real, const N: usize>(
    plan: &Plan,
    flow: SecondFlow<F>,
    masks: Masks,
    tape: &mut Tape,
    mut loans: (impl Loans<N>, impl Loans<N>),
    mut seed: (impl Shadow, impl Shadow),
) {
    let mut seen = Seen::BLANK;
    if !plan.recall(masks, tape, &mut seen) {
        return;
    }
    let (room, len) = plan.room(&seen);
    let stores = [loans.0.stores(u32::MAX, room), loans.1.stores(u32::MAX, room)];
    plan.second(
        flow,
        tape,
        &seen,
        stores,
        [writing(Some(&mut seed.0), len), writing(Some(&mut seed.1), len)],
    );
}
