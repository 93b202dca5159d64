//! A pack's way into shadows.

use super::{Windows, add, at_mut};
use crate::simd::packs::{Live, Masked, Pack, Term, WIDTH, each, first_lanes};
use std::hint::cold_path;

/// Adds the terms that are not zero. The others may be out of bounds.
#[inline(never)]
fn add_each<W: Windows + ?Sized>(shadow: &mut W, first: usize, terms: [f64; WIDTH]) {
    // The last goes first, so that a lazy shadow grows once.
    for (at, &term) in terms.iter().enumerate().rev().filter(|&(_, &term)| term != 0.0) {
        add(at_mut(shadow, first.wrapping_add(at)), term);
    }
}

impl<S: Masked, const K: usize> Live<S, K> {
    #[inline(always)]
    pub fn read<W: Windows + ?Sized>(self, shadow: Option<&W>, first: usize) -> Pack<S, K> {
        let floats = shadow.and_then(W::floats).unwrap_or_default();
        let mut present = self;
        if first.wrapping_add(self.highest) >= floats.len() {
            cold_path();
            let lanes = floats.len().saturating_sub(first.wrapping_add(self.lowest)) + self.lowest;
            present = self.when(self.flags_of(first_lanes(lanes)));
            if !present.any() {
                return self.splat(0.0);
            }
        }
        present.load(floats, first)
    }

    /// The shadow as far as the last live lane, unless it is inert.
    #[inline(always)]
    fn reach<W: Windows + ?Sized>(self, shadow: &mut W, first: usize) -> Option<&mut [f64]> {
        shadow.floats_mut(0, first.wrapping_add(self.highest) + 1)
    }

    #[inline(always)]
    pub fn write<W: Windows + ?Sized>(self, shadow: &mut W, first: usize, value: Pack<S, K>) {
        if let Some(floats) = self.reach(shadow, first) {
            self.store(floats, first, value);
        }
    }

    #[inline(always)]
    pub fn accumulate<W: Windows + ?Sized>(self, shadow: &mut W, first: usize, term: impl Term<S, K>) {
        if let Some(floats) = self.reach(shadow, first) {
            self.store(floats, first, self.load(floats, first).plus(term));
        }
    }
}

const SPREAD: usize = 5;

/// What a pack has for consecutive floats of a shadow.
type Spread<S> = [Pack<S, 1>; SPREAD];

impl<S: Masked> Live<S, 1> {
    /// Adds the lanes to every `STEP`th float of `vectors`, from `OFFSET` on. The terms that neighbouring
    /// iterations have for one float thus meet in a register, as they would in a gather.
    #[inline(always)]
    pub fn spread<const STEP: usize, const OFFSET: usize>(
        self,
        vectors: &mut Spread<S>,
        term: impl Term<S, 1>,
    ) {
        const { assert!(OFFSET + STEP * (WIDTH - 1) < SPREAD * WIDTH) };
        let terms = self.blend(term.taken(), self.splat(0.0)).each()[0];
        macro_rules! add {
            ($($vector:literal)*) => {$(if $vector * WIDTH <= OFFSET + STEP * (WIDTH - 1) {
                let part = each(|lane| match ($vector * WIDTH + lane).checked_sub(OFFSET) {
                    Some(at) if at % STEP == 0 && at / STEP < WIDTH => terms[at / STEP],
                    _ => 0.0,
                });
                vectors[$vector] = vectors[$vector] + self.floats([part]);
            })*};
        }
        add!(0 1 2 3 4);
    }

    #[inline(always)]
    pub fn no_spread(self) -> Spread<S> {
        [self.splat(-0.0); SPREAD]
    }

    /// Adds the first `COUNT` vectors to the shadow, and gives the next to the pack that follows.
    #[inline(always)]
    pub fn settle<const COUNT: usize>(
        self,
        shadow: &mut (impl Windows + ?Sized),
        first: usize,
        vectors: Spread<S>,
    ) -> Spread<S> {
        macro_rules! add {
            ($($vector:literal)*) => {$(if $vector < COUNT {
                let first = first.wrapping_add($vector * WIDTH);
                let len = shadow.floats().map_or(0, <[f64]>::len);
                let floats = shadow.floats_mut(0, len);
                match floats.and_then(|floats| floats.get_mut(first..)?.first_chunk_mut()) {
                    Some(floats) => *floats = (self.floats([*floats]) + vectors[$vector]).each()[0],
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
}
