//! Each thread keeps its tapes between calls, so that a warm gradient does not allocate them.
//!
//! The stacks of a large tape wait in the thread's [`Locker`], and only its shell is in the pool.

use super::Tape;
use super::branches::Branches;
use crate::buffers::idle::{Locker, Spares};
use std::cell::RefCell;

/// More than one tape is in use only while derivatives nest, as in a custom rule that calls `grad`.
const MOST_POOLED: usize = 8;

/// In bytes.
const LARGEST_SMALL: usize = 256 << 10;

/// Large stacks are freed once this many calls in a row have had no need of them.
const MOST_LIGHT_USES: u32 = 1000;

thread_local! {
    #[allow(clippy::vec_box, reason = "a lease then moves a pointer, and not a whole tape")]
    static POOL: RefCell<Vec<Box<Tape>>> = const { RefCell::new(Vec::new()) };
    static LARGE: Locker<Branches> = Locker::default();
}

/// What the pool knows of a tape that has been large.
#[derive(Default)]
pub(super) struct History {
    /// Its stacks are in the locker, unless they have been freed.
    is_shell: bool,
    light_uses: u32,
    /// The most bytes that stacks which it no longer has have held.
    pub most_stacked: usize,
}

impl Spares for Branches {
    fn bytes(&self) -> usize {
        self.peak_bytes()
    }

    fn free(&mut self) {
        *self = Self::default();
    }
}

/// A tape out of the pool. It goes back when dropped, also during a panic.
pub struct Lease(Option<Box<Tape>>);

impl Lease {
    #[inline(always)]
    pub fn tape(&mut self) -> &mut Tape {
        self.0.get_or_insert_default()
    }

    pub(crate) fn recorded(&self) -> Option<&Tape> {
        self.0.as_deref()
    }
}

impl Default for Lease {
    #[inline]
    fn default() -> Self {
        // The pool is gone while the thread's other destructors run.
        let mut tape = POOL.try_with(|pool| pool.borrow_mut().pop()).ok().flatten();
        if let Some(shell) = tape.as_mut().filter(|tape| tape.history.is_shell) {
            fetch_stacks(shell);
        }
        Self(tape)
    }
}

impl Drop for Lease {
    #[inline]
    fn drop(&mut self) {
        let Some(mut tape) = self.0.take() else { return };
        tape.rewind();
        let _ = POOL.try_with(|pool| {
            let mut pool = pool.borrow_mut();
            if pool.len() < MOST_POOLED {
                if tape.stacked_bytes() + tape.reals_apart.list_bytes() + tape.singles_apart.list_bytes()
                    > LARGEST_SMALL
                {
                    store_stacks(&mut tape);
                }
                pool.push(tape);
            }
        });
    }
}

#[cold]
fn fetch_stacks(shell: &mut Tape) {
    shell.history.is_shell = false;
    let fetch = |stored: &mut Branches| {
        if stored.top > 0 {
            stored.pop(1)[0].swap_with(shell);
        }
    };
    let _ = LARGE.try_with(|locker| locker.open(fetch));
}

#[cold]
fn store_stacks(tape: &mut Tape) {
    tape.history.most_stacked = tape.history.most_stacked.max(tape.stacked_bytes());
    let store = |stored: &mut Branches| {
        let stacks = &mut stored.push(1)[0];
        stacks.swap_with(tape);
        let history = &mut tape.history;
        history.light_uses = if stacks.was_needed() { 0 } else { history.light_uses + 1 };
        history.is_shell = history.light_uses < MOST_LIGHT_USES;
        if !history.is_shell {
            stored.pop(1).fill_with(Default::default);
        }
    };
    let _ = LARGE.try_with(|locker| locker.open(store));
}

/// Frees the tapes that this thread keeps.
pub(crate) fn release() {
    POOL.take();
}

/// The most bytes that this thread's tapes have held since it last called [`release`](crate::release()).
///
/// Each kind of value has a stack of its own, and this is the sum of their peaks.
pub fn peak_bytes() -> usize {
    POOL.with_borrow(|pool| pool.iter().map(|tape| tape.peak_bytes()).sum())
}
