//! Lets checkpointed code run twice while its side effects happen once.
//!
//! The first run writes down what each piece of code that might have an effect returns. The second
//! skips that code, and reads the answers. If an answer cannot be written down, the first run is
//! *spoiled*: its tape is kept, and there is no second.

use super::{Keeps, Log, Tape};
use crate::protocol::Key;
use crate::tangent::Flag;

/// In bytes. A copy of a growing buffer after each change would cost more than the tape.
const LARGEST_FOLLOWED: usize = 2048;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Activity {
    #[default]
    Idle,
    Writing,
    Reading,
}

#[derive(Clone, Default)]
pub(super) struct Journal {
    pub log: Log,
    pub activity: Activity,
}

impl Tape {
    /// False in a second run.
    #[inline(always)]
    pub fn runs_effects(&self) -> bool {
        self.journal.activity != Activity::Reading
    }

    #[inline(always)]
    pub fn note<T: ?Sized, Way: Keeps<T>>(&mut self, _: Key<Way>, answer: &T) {
        if self.journal.activity == Activity::Writing {
            Way::save(answer, &mut self.journal.log);
        }
    }

    #[inline(always)]
    pub fn recall<T, Way: Keeps<T>>(&mut self, _: Key<Way>) -> T {
        Way::restore(&mut self.journal.log)
    }

    /// Notes or recalls what an effect left in a variable.
    #[inline(always)]
    pub fn follow<T: ?Sized, Way: Keeps<T> + Overwrites<T>>(&mut self, _: Key<Way>, place: &mut T) {
        match self.journal.activity {
            Activity::Idle => {}
            Activity::Writing => {
                let (before, log) = (self.journal.log.bytes(), &mut self.journal.log);
                Way::save(place, log);
                if log.bytes() - before > LARGEST_FOLLOWED {
                    log.fail();
                }
            }
            Activity::Reading => Way::overwrite(place, &mut Way::restore_copy(&mut self.journal.log)),
        }
    }

    #[inline(always)]
    pub fn spoil(&mut self) {
        if self.journal.activity == Activity::Writing {
            self.journal.log.fail();
        }
    }

    #[inline(always)]
    pub fn spoil_if<Condition: Flag>(&mut self, _: Key<Condition>) {
        if Condition::HOLDS {
            self.spoil();
        }
    }
}

/// Moves a copy into place, even if it is a slice.
pub trait Overwrites<T: ?Sized> {
    fn overwrite(place: &mut T, copy: &mut T);
}

impl<T> Overwrites<T> for super::ByParts {
    fn overwrite(place: &mut T, copy: &mut T) {
        std::mem::swap(place, copy);
    }
}

impl<T> Overwrites<[T]> for super::ByItems {
    fn overwrite(place: &mut [T], copy: &mut [T]) {
        place.swap_with_slice(copy);
    }
}

impl<T: ?Sized> Overwrites<T> for super::Unkept {
    fn overwrite(_: &mut T, _: &mut T) {}
}
