//! The stacks of a tape, in a form that can go from one thread to another. The parts of a parallel loop
//! leave what they have taped in these.

use super::{Apart, Stack, Tape};
use std::mem::swap;

#[derive(Clone, Default)]
pub(crate) struct Branch {
    reals: Stack<f64>,
    singles: Stack<f32>,
    reals_apart: Apart<f64>,
    singles_apart: Apart<f32>,
    words: Stack<u64>,
    flags: Stack<bool>,
    kept_bytes: usize,
    /// Those of the parallel loops inside this part.
    branches: Branches,
    spill: Option<Box<Branch>>,
}

/// A stack of branches, which keeps their storage.
#[derive(Clone, Default)]
pub(crate) struct Branches {
    all: Vec<Branch>,
    pub(super) top: usize,
}

impl Branch {
    pub fn swap_with(&mut self, tape: &mut Tape) {
        swap(&mut self.reals, &mut tape.reals);
        swap(&mut self.reals_apart, &mut tape.reals_apart);
        swap(&mut self.singles_apart, &mut tape.singles_apart);
        swap(&mut self.singles, &mut tape.singles);
        swap(&mut self.words, &mut tape.words);
        swap(&mut self.flags, &mut tape.flags);
        swap(&mut self.kept_bytes, &mut tape.kept_bytes);
        swap(&mut self.branches, &mut tape.branches);
        if self.spill.is_some() || tape.spill.is_some() {
            self.spill.get_or_insert_default().swap_with(tape.spill());
        }
    }

    /// A recording that was never replayed has left its residuals.
    fn clear(&mut self) {
        (self.reals.top, self.singles.top, self.words.top, self.flags.top) = Default::default();
        (self.branches.top, self.kept_bytes) = Default::default();
        self.reals_apart.clear();
        self.singles_apart.clear();
        self.spill.iter_mut().for_each(|spill| spill.clear());
    }

    /// Whether its large stacks have been put to use since this was last asked. It has to be empty.
    pub(super) fn was_needed(&mut self) -> bool {
        let mut needed = 0;
        let mut all = 0;
        self.each_use(&mut |bytes, was_needed| {
            needed += if was_needed { bytes } else { 0 };
            all += bytes;
        });
        2 * needed >= all
    }

    /// The sentinels are arbitrary. To meet one among the residuals would at worst free a stack early.
    fn each_use(&mut self, visit: &mut impl FnMut(usize, bool)) {
        visit(self.reals.peak_bytes(), self.reals.was_needed(1.234_567e-301));
        visit(self.singles.peak_bytes(), self.singles.was_needed(1.234_567e-31));
        visit(self.words.peak_bytes(), self.words.was_needed(0xfeed_face_feed_face));
        self.branches.all.iter_mut().chain(self.spill.as_deref_mut()).for_each(|inner| inner.each_use(visit));
    }

    fn peak_bytes(&self) -> usize {
        self.reals.peak_bytes()
            + self.reals_apart.peak_bytes()
            + self.singles_apart.peak_bytes()
            + self.singles.peak_bytes()
            + self.words.peak_bytes()
            + self.flags.peak_bytes()
            + self.branches.peak_bytes()
            + self.spill.as_deref().map_or(0, Self::peak_bytes)
    }
}

impl Branches {
    pub fn push(&mut self, count: usize) -> &mut [Branch] {
        self.top += count;
        self.all.resize_with(self.all.len().max(self.top), Branch::default);
        let branches = &mut self.all[self.top - count..self.top];
        branches.iter_mut().for_each(Branch::clear);
        branches
    }

    pub fn pop(&mut self, count: usize) -> &mut [Branch] {
        self.top -= count;
        &mut self.all[self.top..][..count]
    }

    pub(super) fn copy_from(&mut self, other: &Self) {
        self.push(other.top).clone_from_slice(&other.all[..other.top]);
    }

    #[inline]
    pub(super) fn peak_bytes(&self) -> usize {
        self.all.iter().map(Branch::peak_bytes).sum()
    }
}
