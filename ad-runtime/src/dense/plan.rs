//! Runs a rule in each mode, and keeps on the tape what its transpose will need.
//!
//! Nothing here is generic over the rule, so a program has one copy of it however many calls it makes.

use super::arguments::Note;
use super::floats::Floats;
use super::linear::{Call, Linear, Locate, Reads, Term};
use super::number::Dual;
use super::operand::Sign;
use super::region::{Region, Shape};
use super::track::{First, Second, Store, Track};
use super::vanishing::report_extremes;
use crate::buffers::Buffer;
use crate::protocol::{Sweep, zero_run};
use crate::tangent::{Flag, Real};
use crate::tape::Tape;

/// What the types at a call site say about it.
pub struct Plan {
    pub operands: &'static [Sign],
    pub result: Sign,
    pub reads: Reads,
    pub writes: bool,
    pub appends: bool,
    marks: bool,
    passes: usize,
    pub locate: Option<Locate>,
    scratch: fn(Shape, Shape) -> usize,
    floats_in_scratch: usize,
}

/// A bit for each argument that is differentiated, and for each that is passed again.
#[derive(Clone, Copy)]
pub struct Masks {
    pub active: u32,
    pub again: u32,
}

impl Masks {
    #[inline(always)]
    pub fn of(mode: impl Sweep) -> Self {
        let (active, again) = mode.masks();
        Self { active: active as u32, again: again as u32 }
    }

    /// Second order would lack the tangent of an argument that is passed again.
    #[inline(always)]
    pub fn once(self) -> Self {
        Self { again: 0, ..self }
    }
}

/// All that is known of a call. It is large, and so is filled in where it is.
pub struct Seen<'a, const N: usize> {
    pub operands: [Note<'a>; N],
    pub result: Note<'a>,
    /// See [`Linear::LOCATE`].
    pub region: Region,
}

impl<const N: usize> Seen<'_, N> {
    pub const BLANK: Self = Self { operands: [Note::BLANK; N], result: Note::BLANK, region: Region::POINT };
}

pub type Flow<F, const IS_REVERSE: bool> = for<'a> fn(&Call<'_, First<'a, F, IS_REVERSE>>);
pub type SecondFlow<F> = for<'a> fn(&Call<'_, Second<'a, F>>);

impl Plan {
    pub const fn of<R: Linear>(operands: &'static [Sign], result: Sign) -> Self {
        let reads = R::READS;
        let writes = R::Writes::HOLDS;
        let appends = R::APPENDS;
        let locate = R::LOCATE;
        let plan = Self {
            operands,
            result,
            reads,
            writes,
            appends,
            locate,
            marks: R::MARKS,
            passes: R::PASSES,
            scratch: R::scratch,
            floats_in_scratch: 1,
        };
        Self { floats_in_scratch: 1 + plan.is_complex() as usize, ..plan }
    }

    pub const fn is_single(&self) -> bool {
        if self.writes { self.operands[0].is_single } else { self.result.is_single }
    }

    /// Whether it takes or gives an array of complex numbers.
    pub const fn is_complex(&self) -> bool {
        let mut at = 0;
        while at < self.operands.len() && !self.operands[at].is_complex {
            at += 1;
        }
        at < self.operands.len() || self.result.is_complex
    }

    /// Whether the shadows of the first operand and of the result have to be copied: see `staged`.
    pub const fn is_staged(&self) -> bool {
        let first = &self.operands[0];
        first.is_joined
            || self.result.is_joined
            || !first.family.is_setting() && first.is_single != self.is_single()
    }

    fn scratch_len<const N: usize>(&self, seen: &Seen<'_, N>) -> usize {
        (self.scratch)(seen.operands[0].shape, seen.result.shape) * self.floats_in_scratch
    }

    #[inline(always)]
    pub fn reads_result(&self) -> bool {
        matches!(self.reads, Reads::Result | Reads::Everything)
    }

    /// A bit for each operand whose floats the rule needs.
    #[inline(always)]
    pub fn read(&self, masks: Masks) -> u32 {
        let (active, mut read) = (masks.active | u32::from(self.writes), 0);
        for (at, sign) in self.operands.iter().enumerate() {
            let is_read = match self.reads {
                Reads::Nothing | Reads::Result => false,
                Reads::Others => active & !(1 << at) != 0,
                Reads::LastPair => {
                    let last = self.operands.len() - 1;
                    at + 1 >= last && active >> (2 * last - 1 - at) & 1 == 1
                }
                Reads::Operands | Reads::Everything => true,
            };
            read |= u32::from(is_read || sign.family.is_setting()) << at;
        }
        read
    }

    #[inline(always)]
    pub fn taped(&self, masks: Masks) -> u32 {
        self.read(masks) & !masks.again
    }

    /// The operand whose region the rule needs.
    pub const fn located(&self) -> Option<usize> {
        match self.locate {
            None => None,
            Some(Locate::Frame(at)) => Some(at),
            Some(Locate::View) => {
                let mut at = 0;
                while at + 1 < self.operands.len() && self.operands[at].family.is_setting() {
                    at += 1;
                }
                Some(at)
            }
        }
    }

    /// How many slopes each operand's shadow needs, and the result's.
    #[inline]
    pub fn room<const N: usize>(&self, seen: &Seen<'_, N>) -> ([usize; N], usize) {
        let mut room: [usize; N] =
            std::array::from_fn(|at| seen.operands[at].shape.len() * self.operands[at].floats_per_element());
        room[0] += if self.appends { room[N - 1] } else { 0 };
        (room, seen.result.shape.len() * self.result.floats_per_element())
    }

    /// The operands whose adjoint is the seed as it is.
    pub fn heirs<const N: usize>(&self, seen: &Seen<'_, N>) -> impl Iterator<Item = usize> {
        let is_in_order =
            self.locate.is_none() || seen.region.start == 0 && seen.region.even_step() == Some(1);
        let passing = (0..N).filter(|&at| !self.operands[at].family.is_setting()).take(self.passes);
        passing.filter(move |&at| is_in_order && seen.operands[at].shape.len() == seen.result.shape.len())
    }

    /// `term` gives the floats and the track at each position.
    #[inline]
    fn call<'a, T: Track<Number: 'a>, const N: usize>(
        &self,
        seen: &Seen<'_, N>,
        scratch: T,
        term: impl Fn(usize) -> (&'a [T::Number], T),
        flow: impl Fn(&Call<'_, T>),
    ) {
        let term = |at: usize, sign: &Sign, &Note { shape, parts, used_parts, .. }: &Note<'_>| {
            let (floats, track) = term(at);
            Term { family: sign.family, shape, floats, track, is_complex: sign.is_complex, parts, used_parts }
        };
        let result = term(N, &self.result, &seen.result);
        let operands: [_; N] = std::array::from_fn(|at| term(at, &self.operands[at], &seen.operands[at]));
        flow(&Call { operands: &operands, result, region: &seen.region, scratch });
    }

    /// Runs the rule once for each of `width` directions, which lie side by side in the stores.
    #[inline(never)]
    pub fn first<F: Real, const IS_REVERSE: bool, const N: usize>(
        &self,
        flow: Flow<F, IS_REVERSE>,
        width: usize,
        seen: &Seen<'_, N>,
        (stores, result): ([Store<'_, F>; N], Store<'_, F>),
    ) {
        if IS_REVERSE && !self.marks && self.reads != Reads::Nothing {
            report_extremes(seen, &stores, if self.writes { stores[0] } else { result }, width);
        }
        let mut scratch = zero_run::<F>(width * self.scratch_len(seen));
        let scratch = Store::writing(&mut scratch);
        for direction in 0..width {
            let track = |store| First::new(store, direction, width);
            let term = |at: usize| match at < N {
                true => (&seen.operands[at].floats[..], track(stores[at])),
                false => (&seen.result.floats[..], track(result)),
            };
            self.call(seen, track(scratch), term, flow);
        }
    }

    #[inline(never)]
    pub fn record<const N: usize>(&self, masks: Masks, tape: &mut Tape, seen: &mut Seen<'_, N>) {
        let is_there = !seen.result.has_failed;
        let taped = self.taped(masks);
        if is_there {
            for (at, operand) in seen.operands.iter_mut().enumerate() {
                operand.push_on(tape, &self.operands[at], taped >> at & 1 == 1);
            }
            if self.locate.is_some() {
                seen.region.push_on(tape);
            }
            if !self.writes {
                seen.result.push_on(tape, &self.result, self.reads_result());
            }
        }
        if self.result.is_optional {
            tape.push(is_there);
        }
    }

    /// Fills in a blank `seen`. Says whether the call succeeded.
    #[inline(never)]
    pub fn recall<const N: usize>(&self, masks: Masks, tape: &mut Tape, seen: &mut Seen<'_, N>) -> bool {
        if self.result.is_optional && !tape.pop::<bool>() {
            return false;
        }
        if !self.writes {
            seen.result.pop_off(tape, &self.result, self.reads_result());
        }
        if self.locate.is_some() {
            seen.region.pop_off(tape);
        }
        let taped = self.taped(masks);
        for (at, operand) in seen.operands.iter_mut().enumerate().rev() {
            operand.pop_off(tape, &self.operands[at], taped >> at & 1 == 1);
        }
        true
    }

    /// Tapes the tangents of the floats in a note.
    pub fn keep_tangents<F: Real>(tape: &mut Tape, note: &Note<'_>, store: Store<'_, F>) {
        let tangents = (0..note.floats.len()).map(|at| store.get(at).map_or(0.0, Real::real_into));
        Floats::collect(note.floats.len(), tangents).push_on(tape, false);
    }

    /// Takes back what [`Self::keep_tangents`] taped, and runs the rule on adjoints and their tangents.
    pub fn second<F: Real, const N: usize>(
        &self,
        flow: SecondFlow<F>,
        tape: &mut Tape,
        seen: &Seen<'_, N>,
        stores: [[Store<'_, F>; N]; 2],
        seed: [Store<'_, F>; 2],
    ) {
        report_extremes(seen, &stores[0], if self.writes { stores[0][0] } else { seed[0] }, 1);
        let mut duals = |note: &Note<'_>| {
            let tangents = Floats::pop_off(tape, None);
            Buffer::collect(note.floats.iter().zip(&*tangents).map(|(&value, &tangent)| Dual(value, tangent)))
        };
        let result = duals(&seen.result);
        let backwards: [_; N] = std::array::from_fn(|at| duals(&seen.operands[N - 1 - at]));
        let len = self.scratch_len(seen);
        let (mut adjoints, mut tangents) = (zero_run::<F>(len), zero_run::<F>(len));
        // A rule may work in its result's track, also where the seed is a constant and so has no tangent.
        let lacks_tangent = matches!(seed, [Store::Write(_), Store::Absent]);
        let mut room = zero_run::<F>(if lacks_tangent { self.room(seen).1 } else { 0 });
        let seed = if lacks_tangent { [seed[0], Store::writing(&mut room)] } else { seed };
        let track = |adjoints, tangents| Second(First::new(adjoints, 0, 1), First::new(tangents, 0, 1));
        let term = |at: usize| match at < N {
            true => (&backwards[N - 1 - at][..], track(stores[0][at], stores[1][at])),
            false => (&result[..], track(seed[0], seed[1])),
        };
        self.call(seen, track(Store::writing(&mut adjoints), Store::writing(&mut tangents)), term, flow);
    }
}
