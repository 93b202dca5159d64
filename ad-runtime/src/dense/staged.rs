//! The steps of a call whose first operand or result has a shadow that a rule cannot work on: a tuple, or one
//! with floats of the other width. The rule then runs on flat copies of those two.

use super::arguments::{Loan, Loans, Note, Returned};
use super::operand::Form;
use super::plan::{Flow, Masks, Plan, SecondFlow, Seen};
use super::track::Store;
use crate::buffers::Deque;
use crate::protocol::zero_run;
use crate::tangent::{Directions, Real, Shadow, Target};
use crate::tape::Tape;
use std::marker::PhantomData;

/// Says whether the shadow, whose floats are `Own`, is there.
pub fn copy_out<Own: Real, F: Real, S: Target + ?Sized>(shadow: &S, flat: &mut [F]) -> bool {
    let slopes = shadow.flat_run::<Own>();
    flat.iter_mut().zip(slopes).for_each(|(copy, slope)| *copy = F::real_from(slope.real_into()));
    !slopes.is_empty()
}

pub fn add_in<Own: Real, F: Real, S: Target + ?Sized>(shadow: &mut S, len: usize, flat: &[F]) {
    if len > 0 {
        let sums = shadow.flat_run_mut::<Own>(len);
        sums.iter_mut().zip(flat).for_each(|(sum, term)| *sum = *sum + Own::real_from(term.real_into()));
    }
}

/// For a first operand of the form `A` and a result of the form `O`. Each step is like its namesake in `passes`.
pub struct Staged<A, O, D, F, const N: usize>(PhantomData<(A, O, D, F)>);

impl<A: Form, O: Form, D: Directions, F: Real, const N: usize> Staged<A, O, D, F, N> {
    fn zeros<Of: Form>(note: &Note<'_>) -> Deque<F> {
        zero_run(D::WIDTH * note.shape.len() * Of::SIGN.floats_per_element())
    }

    /// A flat copy of a shadow, and a bit for each of its parts that is there.
    fn copy<Of: Form>(note: &Note<'_>, shadow: &impl Loan) -> (Deque<F>, u8) {
        let mut flat = Self::zeros::<Of>(note);
        let used = shadow.copy_out::<Of, D, F>(&note.parts, &mut flat);
        (flat, used)
    }

    #[inline(never)]
    pub fn push_forward(
        plan: &Plan,
        flow: Flow<F, false>,
        width: usize,
        seen: &Seen<'_, N>,
        loans: &mut impl Loans<N>,
        tangent: &mut impl Shadow,
    ) {
        if seen.result.has_failed {
            return;
        }
        let (first, used) = Self::copy::<A>(&seen.operands[0], loans.first());
        let first = if used == 0 { Store::Absent } else { Store::Read(&first) };
        let mut result = Self::zeros::<O>(&seen.result);
        plan.first(flow, width, seen, (loans.stores_after(first, 0, [0; N]), Store::writing(&mut result)));
        O::add_in::<D, F>(tangent, &seen.result.parts, &result);
    }

    #[inline(never)]
    pub fn replay(
        plan: &Plan,
        flow: Flow<F, true>,
        (masks, width): (Masks, usize),
        tape: &mut Tape,
        arguments: &impl Returned<N>,
        mut loans: impl Loans<N>,
        seed: impl Shadow,
    ) {
        let mut seen = Seen::BLANK;
        if !plan.recall(masks, tape, &mut seen) {
            return;
        }
        let (mut seed, used) = Self::copy::<O>(&seen.result, &Some(&seed));
        if used == 0 {
            return;
        }
        seen.result.used_parts = used;
        arguments.pass_again(plan.read(masks) & masks.again, &mut seen.operands);
        let mut first = Self::zeros::<A>(&seen.operands[0]);
        let stores = loans.stores_after(Store::writing(&mut first), u32::MAX, plan.room(&seen).0);
        plan.first(flow, width, &seen, (stores, Store::writing(&mut seed)));
        loans.first().add_in::<A, D, F>(&seen.operands[0].parts, &first);
    }

    pub fn keep_operands(tape: &mut Tape, seen: &Seen<'_, N>, loans: &mut impl Loans<N>) {
        if !seen.result.has_failed {
            let (first, _) = Self::copy::<A>(&seen.operands[0], loans.first());
            for (operand, store) in
                seen.operands.iter().zip(loans.stores_after(Store::Read(&first), 0, [0; N]))
            {
                Plan::keep_tangents(tape, operand, store);
            }
        }
    }

    pub fn keep_result(tape: &mut Tape, seen: &Seen<'_, N>, tangent: &impl Shadow) {
        if !seen.result.has_failed {
            Plan::keep_tangents(
                tape,
                &seen.result,
                Store::Read(&Self::copy::<O>(&seen.result, &Some(tangent)).0),
            );
        }
    }

    #[inline(never)]
    pub fn replay_second(
        plan: &Plan,
        flow: SecondFlow<F>,
        masks: Masks,
        tape: &mut Tape,
        mut loans: (impl Loans<N>, impl Loans<N>),
        seed: (impl Shadow, impl Shadow),
    ) {
        let mut seen = Seen::BLANK;
        if !plan.recall(masks, tape, &mut seen) {
            return;
        }
        let (mut adjoints, used) = Self::copy::<O>(&seen.result, &Some(&seed.0));
        let (mut tangents, used_too) = Self::copy::<O>(&seen.result, &Some(&seed.1));
        seen.result.used_parts = used | used_too;
        let [mut first, mut second] = [(); 2].map(|()| Self::zeros::<A>(&seen.operands[0]));
        let (room, _) = plan.room(&seen);
        let stores = [
            loans.0.stores_after(Store::writing(&mut first), u32::MAX, room),
            loans.1.stores_after(Store::writing(&mut second), u32::MAX, room),
        ];
        plan.second(
            flow,
            tape,
            &seen,
            stores,
            [Store::writing(&mut adjoints), Store::writing(&mut tangents)],
        );
        loans.0.first().add_in::<A, D, F>(&seen.operands[0].parts, &first);
        loans.1.first().add_in::<A, D, F>(&seen.operands[0].parts, &second);
    }
}
