//! Runs a rule in each mode, and keeps on the tape what its transpose will need.

use super::arguments::{Argument, Arguments, Forms, Loan, Loans, Note, Returned, Stays, reading, writing};
use super::floats::Floats;
use super::linear::{Call, Linear, Reads, Term};
use super::number::Dual;
use super::operand::{Form, Operand, Sign};
use super::region::{Region, Shape};
use super::track::{First, Second, Store, Track};
use crate::buffers::Buffer;
use crate::protocol::{Sweep, zero_run};
use crate::tangent::{Directions, Flag, One, Real, Shadow, Slope, zero};
use crate::tape::Tape;
use std::marker::PhantomData;

/// The rule `R`, on `N` operands of the forms `A` and a result of the form `O`.
pub struct Passes<R, A, O, const N: usize>(PhantomData<(R, A, O)>);

/// All that is known of a call once it has returned.
pub struct Seen<'a, const N: usize> {
    operands: [Note<'a>; N],
    result: Note<'a>,
}

/// Runs `$body` with `$float` as the type of the call's floats.
macro_rules! with_float {
    ($float:ident => $body:expr) => {
        if const { Self::IS_SINGLE } {
            type $float = f32;
            $body
        } else {
            type $float = f64;
            $body
        }
    };
}

impl<R: Linear, A: Forms<N>, O: Form, const N: usize> Passes<R, A, O, N> {
    const WRITES: bool = R::Writes::HOLDS;
    const IS_SINGLE: bool = if Self::WRITES { A::SIGNS[0].is_single } else { O::SIGN.is_single };
    const READS_RESULT: bool = matches!(R::READS, Reads::Result | Reads::Everything);

    #[inline(always)]
    fn reads(mode: impl Sweep, at: usize) -> bool {
        let is_active = |other| Self::WRITES && other == 0 || mode.is_active(other as u32);
        match R::READS {
            _ if A::SIGNS[at].family.is_setting() => true,
            Reads::Nothing | Reads::Result => false,
            Reads::Others => (0..N).any(|other| other != at && is_active(other)),
            Reads::Operands | Reads::Everything => true,
        }
    }

    #[inline(always)]
    fn tapes(mode: impl Sweep, at: usize) -> bool {
        Self::reads(mode, at) && !mode.comes_again(at as u32)
    }

    #[inline]
    pub fn note<'a>(mode: impl Sweep, arguments: impl Arguments<'a, N, Forms = A>) -> [Note<'a>; N] {
        arguments.notes(|at| Self::tapes(mode, at), R::LOCATE.is_some())
    }

    #[inline]
    pub fn see<'a>(operands: [Note<'a>; N], result: &'a impl Operand<Form = O>) -> Seen<'a, N> {
        let mut result = Stays(result).note(Self::READS_RESULT, R::LOCATE.is_some());
        if let (Some(locate), Some(_)) = (R::LOCATE, result.shape) {
            result.region = locate(&operands.each_ref().map(|operand| operand.region), &result.region);
        }
        Seen { operands, result }
    }

    /// The shapes are those that the types give, where they do, so that loops over them can be unrolled.
    #[inline(always)]
    fn shape(seen: &Seen<'_, N>, at: usize) -> Shape {
        let (sign, note) = if at < N { (A::SIGNS[at], &seen.operands[at]) } else { (O::SIGN, &seen.result) };
        sign.shape.or(note.shape).unwrap_or(Shape::SCALAR)
    }

    /// How many slopes the shadow at this position needs.
    #[inline(always)]
    fn room(seen: &Seen<'_, N>, at: usize) -> usize {
        Self::shape(seen, at).len() + if R::APPENDS && at == 0 { Self::shape(seen, 1).len() } else { 0 }
    }

    #[inline(always)]
    fn scratch<S: Shadow>(seen: &Seen<'_, N>) -> Buffer<S> {
        zero_run(R::scratch(Self::shape(seen, 0), Self::shape(seen, N)))
    }

    /// `term` gives the floats and the track at each position, where the result is last.
    #[inline]
    fn flow<'a, T: Track>(seen: &Seen<'_, N>, scratch: T, term: impl Fn(usize) -> (&'a [T::Number], T))
    where
        T::Number: 'a,
    {
        let term = |at: usize, sign: Sign| {
            let (floats, track) = term(at);
            Term { family: sign.family, shape: Self::shape(seen, at), floats, track }
        };
        let operands: [_; N] = std::array::from_fn(|at| term(at, A::SIGNS[at]));
        R::flow(&Call { operands: &operands, result: term(N, O::SIGN), region: seen.result.region, scratch });
    }

    #[inline]
    fn first<F: Real, S: Slope<F>, const IS_REVERSE: bool>(
        seen: &Seen<'_, N>,
        stores: [Store<'_, S>; N],
        result: Store<'_, S>,
    ) {
        let (mut scratch, track) = (Self::scratch::<S>(seen), First::<F, S, IS_REVERSE>::new);
        Self::flow(seen, track(Store::writing(&mut scratch)), |at| match seen.operands.get(at) {
            Some(operand) => (&operand.floats[..], track(stores[at])),
            None => (&seen.result.floats[..], track(result)),
        });
    }

    #[inline(always)]
    #[track_caller]
    fn expect_tracked<L: Loans<N>>() {
        assert!(
            !(Self::WRITES && L::First::IS_UNTRACKED),
            "derivatives are written through a value whose type is not `Differentiable`"
        );
    }

    /// The tangent of the result. An operand that the call changed has its own changed too.
    #[inline]
    pub fn push_forward<D: Directions, T: Shadow, L: Loans<N>>(seen: &Seen<'_, N>, loans: &mut L) -> T {
        Self::expect_tracked::<L>();
        let mut tangent: T = zero();
        if seen.result.shape.is_some() {
            with_float!(F => {
                let stores = loans.stores(|at| (Self::WRITES && at == 0).then(|| Self::room(seen, 0)));
                Self::first::<F, D::Of<F>, false>(seen, stores, writing(Some(&mut tangent), Self::shape(seen, N).len()));
            });
        }
        tangent
    }

    #[inline]
    pub fn record(mode: impl Sweep, tape: &mut Tape, Seen { operands, result }: Seen<'_, N>) {
        let push = |tape: &mut Tape, note: Note<'_>, sign: Sign, has_floats: bool| {
            if has_floats {
                note.floats.push_on(tape, sign.shape.is_some());
            }
            if sign.shape.is_none() {
                tape.push(note.shape.unwrap_or(Shape::SCALAR));
            }
        };
        let is_there = result.shape.is_some();
        if is_there {
            for (at, operand) in operands.into_iter().enumerate() {
                push(tape, operand, A::SIGNS[at], Self::tapes(mode, at));
            }
            if R::LOCATE.is_some() {
                tape.push(result.region);
            }
            if !Self::WRITES {
                push(tape, result, O::SIGN, Self::READS_RESULT);
            }
        }
        if O::SIGN.is_optional {
            tape.push(is_there);
        }
    }

    /// `None` if the call failed.
    #[inline]
    fn recall<'a>(mode: impl Sweep, tape: &mut Tape) -> Option<Seen<'a, N>> {
        if O::SIGN.is_optional && !tape.pop::<bool>() {
            return None;
        }
        let pop = |tape: &mut Tape, sign: Sign, has_floats: bool| {
            let shape = Some(sign.shape.unwrap_or_else(|| tape.pop()));
            let floats = if has_floats {
                Floats::pop_off(tape, sign.shape.map(|shape| shape.len()))
            } else {
                Floats::NONE
            };
            Note { shape, floats, region: Region::POINT }
        };
        let blank = || Note { shape: Some(Shape::SCALAR), floats: Floats::NONE, region: Region::POINT };
        let mut result = if Self::WRITES { blank() } else { pop(tape, O::SIGN, Self::READS_RESULT) };
        if R::LOCATE.is_some() {
            result.region = tape.pop();
        }
        let mut operands = std::array::from_fn(|_| blank());
        for at in (0..N).rev() {
            operands[at] = pop(tape, A::SIGNS[at], Self::tapes(mode, at));
        }
        Some(Seen { operands, result })
    }

    #[inline]
    pub fn replay<D: Directions, L: Loans<N>>(
        mode: impl Sweep,
        tape: &mut Tape,
        arguments: &impl Returned<N>,
        mut loans: L,
        mut seed: impl Shadow,
    ) {
        Self::expect_tracked::<L>();
        let Some(mut seen) = Self::recall(mode, tape) else { return };
        for at in (0..N).filter(|&at| Self::reads(mode, at) && mode.comes_again(at as u32)) {
            seen.operands[at].floats = arguments.floats_again(at);
        }
        with_float!(F => {
            if Self::WRITES || !matches!(reading::<_, <D as Directions>::Of<F>>(Some(&seed)), Store::Absent) {
                let stores = loans.stores(|at| Some(Self::room(&seen, at)));
                Self::first::<F, D::Of<F>, true>(&seen, stores, writing(Some(&mut seed), Self::shape(&seen, N).len()));
            }
        });
    }

    /// Records the floats that the rule reads and their tangents, and gives the result's tangent.
    pub fn record_second<T: Shadow>(
        mode: impl Sweep,
        tape: &mut Tape,
        seen: Seen<'_, N>,
        mut loans: impl Loans<N>,
    ) -> T {
        with_float!(F => {
            let keep = |tape: &mut Tape, note: &Note<'_>, store: Store<'_, F>| {
                let tangents = (0..note.floats.len()).map(|at| store.get(at).map_or(0.0, Real::real_into));
                Floats::collect(note.floats.len(), tangents).push_on(tape, false);
            };
            let is_there = seen.result.shape.is_some();
            for (operand, store) in seen.operands.iter().zip(loans.stores(|_| None)).filter(|_| is_there) {
                keep(tape, operand, store);
            }
            let tangent = Self::push_forward::<One, T, _>(&seen, &mut loans);
            if is_there {
                keep(tape, &seen.result, reading(Some(&tangent)));
            }
            Self::record(mode, tape, seen);
            tangent
        })
    }

    pub fn replay_second(
        mode: impl Sweep,
        tape: &mut Tape,
        mut loans: (impl Loans<N>, impl Loans<N>),
        mut seed: (impl Shadow, impl Shadow),
    ) {
        let Some(seen) = Self::recall(mode, tape) else { return };
        let mut duals = |note: &Note<'_>| {
            let tangents = Floats::pop_off(tape, None);
            Buffer::collect(note.floats.iter().zip(&*tangents).map(|(&value, &tangent)| Dual(value, tangent)))
        };
        let result = duals(&seen.result);
        let mut operands: [_; N] = std::array::from_fn(|at| duals(&seen.operands[N - 1 - at]));
        operands.reverse();
        let len = |at| Self::room(&seen, at);
        with_float!(F => {
            let track = |adjoints, tangents| Second::<F>(First::new(adjoints), First::new(tangents));
            let stores = (loans.0.stores(|at| Some(len(at))), loans.1.stores(|at| Some(len(at))));
            let seed = track(writing(Some(&mut seed.0), len(N)), writing(Some(&mut seed.1), len(N)));
            let mut scratch = (Self::scratch(&seen), Self::scratch(&seen));
            let scratch = track(Store::writing(&mut scratch.0), Store::writing(&mut scratch.1));
            Self::flow(&seen, scratch, |at| match operands.get(at) {
                Some(floats) => (&floats[..], track(stores.0[at], stores.1[at])),
                None => (&result[..], seed),
            });
        });
    }
}

/// The same half, with no argument coming again: second order would lack its tangent.
#[derive(Clone, Copy)]
pub struct Once<S>(pub S);

impl<S: Sweep> Sweep for Once<S> {
    type Inner<const RECORDS: bool> = Self;

    fn inner<const RECORDS: bool>(self) -> Self {
        self
    }

    fn is_inner(self) -> bool {
        false
    }

    fn records(self) -> bool {
        self.0.records()
    }

    fn is_active(self, position: u32) -> bool {
        self.0.is_active(position)
    }

    fn comes_again(self, _: u32) -> bool {
        false
    }
}
