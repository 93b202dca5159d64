//! What packs leave on the tape, and in its count of memory.

use super::{Tape, Taped};
use crate::simd::{Columns, Element, Ramp};

impl<F: Element> Columns<F, 1> {
    /// The index and the total of each partial sum that has any.
    #[inline(always)]
    pub fn totals(&self, tape: &mut Tape, start: usize) -> impl Iterator<Item = (usize, F)> + use<'_, F> {
        tape.most_scratch = tape.most_scratch.max(self.bytes());
        self.sums(start)
    }
}

impl Taped for Ramp {
    #[inline(always)]
    fn push_on(self, tape: &mut Tape) {
        tape.push((self.first, self.step));
    }

    #[inline(always)]
    fn pop_off(tape: &mut Tape) -> Self {
        let (first, step) = tape.pop();
        Self { first, step }
    }
}
