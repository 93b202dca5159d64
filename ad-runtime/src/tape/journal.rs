//! Which run of checkpointed code this is, and what the first run has written down for the second.

use super::{Log, Obstacle, Tape};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Activity {
    #[default]
    Idle,
    Writing,
    Reading,
}

#[derive(Clone, Default)]
pub(crate) struct Journal {
    pub log: Log,
    pub activity: Activity,
    /// How many checkpoints are in their first run.
    pub depth: usize,
    /// How many steps have begun, in first runs and in second.
    pub steps: u64,
}

impl Journal {
    #[inline(always)]
    pub fn is_used(&self) -> bool {
        self.steps > 0 || self.activity != Activity::Idle
    }
}

impl Tape {
    /// False in a second run.
    #[inline(always)]
    pub fn runs_effects(&self) -> bool {
        self.journal.activity != Activity::Reading
    }

    #[inline(always)]
    pub fn obstruct(&mut self, obstacle: Obstacle) {
        if self.journal.activity == Activity::Writing {
            self.journal.log.refuse(obstacle);
        }
    }

    #[inline(always)]
    pub fn obstruct_by(&mut self, obstacle: Option<Obstacle>) {
        if let Some(obstacle) = obstacle {
            self.obstruct(obstacle);
        }
    }
}
