//! What the parts of a parallel loop have taped, in a form that can go from one thread to another.

use super::{Stack, Tape};
use std::mem::swap;

#[derive(Clone, Default)]
pub(crate) struct Branch {
    reals: Stack<f64>,
    singles: Stack<f32>,
    words: Stack<u64>,
    flags: Stack<bool>,
    kept: Vec<Vec<f64>>,
    kept_floats: usize,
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
        swap(&mut self.singles, &mut tape.singles);
        swap(&mut self.words, &mut tape.words);
        swap(&mut self.flags, &mut tape.flags);
        swap(&mut self.kept, &mut tape.kept);
        swap(&mut self.kept_floats, &mut tape.kept_floats);
        if self.spill.is_some() || tape.spill.is_some() {
            self.spill.get_or_insert_default().swap_with(tape.spill());
        }
    }

    /// A recording that was never replayed has left its residuals.
    fn clear(&mut self) {
        (self.reals.top, self.singles.top, self.words.top, self.flags.top, self.kept_floats) =
            Default::default();
        self.kept.clear();
        self.spill.iter_mut().for_each(|spill| spill.clear());
    }

    fn peak_bytes(&self) -> usize {
        let own = self.reals.peak_bytes()
            + self.singles.peak_bytes()
            + self.words.peak_bytes()
            + self.flags.peak_bytes();
        own + self.spill.as_deref().map_or(0, Self::peak_bytes)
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

    pub(super) fn peak_bytes(&self) -> usize {
        self.all.iter().map(Branch::peak_bytes).sum()
    }
}
