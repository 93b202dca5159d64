//! A pack's way into shadows. One that `IS_WHOLE` is as long as its primal, so a write makes no call to grow it.

use super::lanes::{Runs, floats_in, floats_up_to};
use crate::simd::packs::{Live, Pack, Term, WIDTH, each, first_lanes};
use crate::simd::{Element, Masked};
use std::cell::Cell;
use std::hint::cold_path;

/// Adds the terms that are not zero. The others may be out of bounds.
#[inline(never)]
fn add_each<F: Element>(shadow: &mut (impl Runs + ?Sized), first: usize, terms: [F; WIDTH]) {
    // The last goes first, so that a lazy shadow grows once.
    for (at, &term) in terms.iter().enumerate().rev().filter(|&(_, &term)| term != F::default()) {
        if let Some([.., sum]) = floats_up_to::<F>(shadow, first.wrapping_add(at) + 1) {
            *sum = *sum + term;
        }
    }
}

/// As much of it as is there, unless it is inert.
#[inline(always)]
fn present<F: Element>(shadow: &mut (impl Runs + ?Sized)) -> Option<&mut [F]> {
    let len = floats_in(shadow).map_or(0, <[F]>::len);
    floats_up_to(shadow, len)
}

impl<S: Masked, F: Element, const K: usize> Live<S, F, K> {
    #[inline(always)]
    pub fn lengthen(self, shadow: &mut (impl Runs + ?Sized), len: usize) {
        floats_up_to::<F>(shadow, len);
    }

    #[inline(always)]
    pub fn add_to_whole(self, shadow: &mut (impl Runs + ?Sized), index: usize, term: F) {
        if let Some(floats) = present::<F>(shadow) {
            floats[index] = floats[index] + term;
        }
    }

    #[inline(always)]
    pub fn read<W: Runs + ?Sized>(self, shadow: Option<&W>, first: usize) -> Pack<S, F, K> {
        let floats = shadow.and_then(floats_in).unwrap_or_default();
        let mut present = self;
        if first.wrapping_add(self.highest) >= floats.len() {
            cold_path();
            let lanes = floats.len().saturating_sub(first.wrapping_add(self.lowest)) + self.lowest;
            present = self.when(self.flags_of(first_lanes(lanes)));
            if !present.any() {
                return self.constant(0.0);
            }
        }
        present.load(floats, first)
    }

    /// The shadow as far as the last live lane, unless it is inert.
    #[inline(always)]
    fn reach<const IS_WHOLE: bool>(
        self,
        shadow: &mut (impl Runs + ?Sized),
        first: usize,
    ) -> Option<&mut [F]> {
        if IS_WHOLE { present(shadow) } else { floats_up_to(shadow, first.wrapping_add(self.highest) + 1) }
    }

    #[inline(always)]
    pub fn write<const IS_WHOLE: bool>(
        self,
        shadow: &mut (impl Runs + ?Sized),
        first: usize,
        value: Pack<S, F, K>,
    ) {
        if let Some(floats) = self.reach::<IS_WHOLE>(shadow, first) {
            self.store(floats, first, value);
        }
    }

    #[inline(always)]
    pub fn accumulate<const IS_WHOLE: bool>(
        self,
        shadow: &mut (impl Runs + ?Sized),
        first: usize,
        term: impl Term<S, F, K>,
    ) {
        if let Some(floats) = self.reach::<IS_WHOLE>(shadow, first) {
            self.store(floats, first, self.load(floats, first).plus(term));
        }
    }
}

const SPREAD: usize = 5;

/// What a pack has for consecutive floats of a shadow.
type Spread<S, F> = [Pack<S, F, 1>; SPREAD];

impl<S: Masked, F: Element> Live<S, F, 1> {
    /// Adds the lanes to every `STEP`th float of `vectors`, from `OFFSET` on. The terms that neighbouring
    /// iterations have for one float thus meet in a register, as they would in a gather.
    #[inline(always)]
    pub fn spread<const STEP: usize, const OFFSET: usize>(
        self,
        vectors: &mut Spread<S, F>,
        term: impl Term<S, F, 1>,
    ) {
        const { assert!(OFFSET + STEP * (WIDTH - 1) < SPREAD * WIDTH) };
        let terms = self.blend(term.taken(), self.constant(0.0)).each()[0];
        macro_rules! add {
            ($($vector:literal)*) => {$(if $vector * WIDTH <= OFFSET + STEP * (WIDTH - 1) {
                let part = each(|lane| match ($vector * WIDTH + lane).checked_sub(OFFSET) {
                    Some(at) if at % STEP == 0 && at / STEP < WIDTH => terms[at / STEP],
                    _ => F::default(),
                });
                vectors[$vector] = vectors[$vector] + self.floats([part]);
            })*};
        }
        add!(0 1 2 3 4);
    }

    #[inline(always)]
    pub fn no_spread(self) -> Spread<S, F> {
        [self.constant(-0.0); SPREAD]
    }

    /// Adds the first `COUNT` vectors to the shadow, and gives the next to the pack that follows.
    #[inline(always)]
    pub fn settle<const COUNT: usize, const IS_WHOLE: bool>(
        self,
        shadow: &mut (impl Runs + ?Sized),
        first: usize,
        vectors: Spread<S, F>,
    ) -> Spread<S, F> {
        macro_rules! add {
            ($($vector:literal)*) => {$(if $vector < COUNT {
                let first = first.wrapping_add($vector * WIDTH);
                match present(shadow).and_then(|floats| floats.get_mut(first..)?.first_chunk_mut()) {
                    Some(floats) => *floats = (self.floats([*floats]) + vectors[$vector]).each()[0],
                    None if IS_WHOLE => {
                        cold_path();
                        let terms = vectors[$vector];
                        let some = self.everywhere().when(terms.is_ne(self.constant(0.0)));
                        if some.any() {
                            some.accumulate::<true>(shadow, first, terms);
                        }
                    }
                    None => {
                        cold_path();
                        add_each(shadow, first, vectors[$vector].each()[0]);
                    }
                }
            })*};
        }
        add!(0 1 2 3);
        let mut next = self.no_spread();
        next[0] = vectors[COUNT];
        next
    }

    /// The same in a run that has all the floats which any lane adds to.
    #[inline(always)]
    pub fn settle_in<const COUNT: usize>(
        self,
        run: &[Cell<F>],
        first: usize,
        vectors: Spread<S, F>,
    ) -> Spread<S, F> {
        macro_rules! add {
            ($($vector:literal)*) => {$(if $vector < COUNT {
                let first = first + $vector * WIDTH;
                let all = self.everywhere();
                if first + WIDTH <= run.len() {
                    all.set(run, first, all.get(run, first) + vectors[$vector]);
                } else if first < run.len() {
                    let some = all.first(run.len() - first);
                    some.set(run, first, some.get(run, first) + vectors[$vector]);
                }
            })*};
        }
        add!(0 1 2 3);
        let mut next = self.no_spread();
        next[0] = vectors[COUNT];
        next
    }
}
