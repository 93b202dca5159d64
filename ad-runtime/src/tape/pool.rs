//! Each thread keeps its tapes between calls, so that a warm gradient does not allocate them.

use super::Tape;
use std::cell::RefCell;

/// More than one tape is in use only while derivatives nest, as in a custom rule that calls `grad`.
const MOST_POOLED: usize = 8;

thread_local! {
    static POOL: RefCell<Vec<Tape>> = const { RefCell::new(Vec::new()) };
}

/// A tape out of the pool. It goes back when dropped, also during a panic.
pub struct Lease(pub Tape);

impl Default for Lease {
    #[inline]
    fn default() -> Self {
        // The pool is gone while the thread's other destructors run.
        Self(POOL.try_with(|pool| pool.borrow_mut().pop()).ok().flatten().unwrap_or_default())
    }
}

impl Drop for Lease {
    #[inline]
    fn drop(&mut self) {
        let mut tape = std::mem::take(&mut self.0);
        tape.rewind();
        let _ = POOL.try_with(|pool| {
            let mut pool = pool.borrow_mut();
            if pool.len() < MOST_POOLED {
                pool.push(tape);
            }
        });
    }
}

/// Frees the tapes that this thread keeps for reuse.
pub fn release() {
    POOL.take();
}

/// The most bytes that this thread's tapes have held since the last [`release`].
///
/// Each kind of value has a stack of its own, and this is the sum of their peaks.
pub fn peak_bytes() -> usize {
    POOL.with_borrow(|pool| pool.iter().map(Tape::peak_bytes).sum())
}
