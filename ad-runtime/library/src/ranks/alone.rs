//! Keeps differentiated collectives out of code that would get them wrong.

use std::cell::Cell;

/// Why this thread cannot differentiate a collective now.
#[derive(Clone, Copy)]
pub(super) enum Refusal {
    None,
    /// Each rank chooses its own mode and number of passes, and the two modes would sum different blocks of
    /// the ranks' whole Jacobian.
    Jacobian,
    /// See Note [Every rank takes part].
    Provisional,
}

thread_local!(static REFUSAL: Cell<Refusal> = const { Cell::new(Refusal::None) });

impl Refusal {
    pub(super) fn current() -> Self {
        REFUSAL.get()
    }
}

/// Refuses differentiated collectives while it lives.
pub struct Alone {
    outer: Refusal,
}

impl Alone {
    pub fn for_jacobian() -> Self {
        Self { outer: REFUSAL.replace(Refusal::Jacobian) }
    }

    /// For a body with provisional seeds. It is `None` if MPI is running, so that a callee could reach
    /// another rank.
    pub fn before_mpi() -> Option<Self> {
        (!mpi::environment::is_initialized()).then(|| Self { outer: REFUSAL.replace(Refusal::Provisional) })
    }
}

impl Drop for Alone {
    fn drop(&mut self) {
        REFUSAL.set(self.outer);
    }
}
