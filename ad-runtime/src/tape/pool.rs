//! Each thread keeps its tapes between calls, so that a warm gradient does not allocate them.

use super::Tape;
use std::cell::RefCell;

/// More than one tape is in use only while derivatives nest, as in a custom rule that calls `grad`.
const MOST_POOLED: usize = 8;

thread_local! {
    #[allow(clippy::vec_box, reason = "a lease then moves a pointer, and not a whole tape")]
    static POOL: RefCell<Vec<Box<Tape>>> = const { RefCell::new(Vec::new()) };
}

/// A tape out of the pool. It goes back when dropped, also during a panic.
pub struct Lease(Option<Box<Tape>>);

impl Lease {
    #[inline(always)]
    pub fn tape(&mut self) -> &mut Tape {
        self.0.get_or_insert_default()
    }

    pub(super) fn recorded(&self) -> Option<&Tape> {
        self.0.as_deref()
    }
}

impl Default for Lease {
    #[inline]
    fn default() -> Self {
        // The pool is gone while the thread's other destructors run.
        Self(POOL.try_with(|pool| pool.borrow_mut().pop()).ok().flatten())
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
                pool.push(tape);
            }
        });
    }
}

/// Frees the tapes and the buffers that this thread keeps for reuse.
pub fn release() {
    POOL.take();
    crate::buffers::release();
}

/// The most bytes that this thread's tapes have held since the last [`release`].
///
/// Each kind of value has a stack of its own, and this is the sum of their peaks.
pub fn peak_bytes() -> usize {
    POOL.with_borrow(|pool| pool.iter().map(|tape| tape.peak_bytes()).sum())
}
