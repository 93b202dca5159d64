//! Lets checkpointed code run twice while its side effects happen once.
//!
//! The first run writes down what each piece of code that might have an effect returns. The second
//! skips that code, and reads the answers. If an answer cannot be written down, the first run is
//! *obstructed*, and there is no second.

use super::{ByItems, ByParts, Keeps, Unkept};
use crate::protocol::Key;
use crate::tangent::{Differentiable, Flag};
use crate::tape::{Activity, Journal, Log, Obstacle, Tape};
use std::any::type_name;

/// In bytes. A copy of a growing buffer after each change would cost more than the tape.
const LARGEST_FOLLOWED: usize = 2048;

impl Journal {
    /// Saves a variable that may be saved many times.
    fn write_change<T: ?Sized, Way: Keeps<T>>(&mut self, place: &T) {
        let before = self.log.bytes();
        self.log.attempt(Obstacle::State(type_name::<T>()), |log| Way::save(place, log));
        if self.log.bytes() - before > LARGEST_FOLLOWED {
            self.log.refuse(Obstacle::LargeChange(type_name::<T>()));
        }
    }
}

/// The journal of one part of a parallel loop, in a form that can go from one thread to another.
pub(crate) struct PartJournal {
    activity: Activity,
    words: Vec<u64>,
    obstacle: Option<Obstacle>,
}

impl Tape {
    #[inline(always)]
    pub fn note<T: ?Sized, Way: Keeps<T>>(&mut self, _: Key<Way>, answer: &T) {
        if self.journal.activity == Activity::Writing {
            self.journal.log.attempt(Obstacle::Answer(type_name::<T>()), |log| Way::save(answer, log));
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
            Activity::Writing => self.journal.write_change::<T, Way>(place),
            Activity::Reading => Way::overwrite(place, &mut Way::restore_copy(&mut self.journal.log)),
        }
    }

    /// Notes what a closure changes. A second run that has made the closure afresh passes over that.
    pub fn note_state<T: ?Sized, Way: Keeps<T>>(&mut self, _: Key<Way>, state: &T) {
        match self.journal.activity {
            Activity::Idle => {}
            Activity::Writing => self.journal.write_change::<T, Way>(state),
            Activity::Reading => drop(Way::restore_copy(&mut self.journal.log)),
        }
    }

    /// What a closure reads its state from.
    pub fn notes(&mut self) -> &mut Log {
        &mut self.journal.log
    }

    #[inline(always)]
    pub fn obstruct_if<Condition: Flag>(&mut self, _: Key<Condition>, obstacle: Obstacle) {
        if Condition::HOLDS {
            self.obstruct(obstacle);
        }
    }

    /// A journal for each part of a parallel loop. [`Self::join_journal`] takes each back.
    pub(crate) fn split_journal(&mut self, parts: usize) -> impl Iterator<Item = PartJournal> {
        let Journal { log, activity, .. } = &mut self.journal;
        match activity {
            Activity::Idle => {}
            Activity::Writing => parts.__save(log),
            Activity::Reading => assert!(
                usize::__restore(log) == parts,
                "a checkpoint has to run its parallel loops again with as many threads as at first"
            ),
        }
        (0..parts).map(|_| {
            let words = if *activity == Activity::Reading { log.restore_items() } else { Vec::new() };
            PartJournal { activity: *activity, words, obstacle: None }
        })
    }

    pub(crate) fn join_journal(&mut self, part: &PartJournal) {
        if self.journal.activity == Activity::Writing {
            self.journal.log.save_items(part.words.iter());
            self.obstruct_by(part.obstacle);
        }
    }

    /// Runs a part on this tape, which has to be fresh.
    pub(crate) fn with_journal<R>(&mut self, part: &mut PartJournal, work: impl FnOnce(&mut Self) -> R) -> R {
        self.journal.activity = part.activity;
        part.words.iter().for_each(|&word| self.journal.log.write(word));
        let result = work(self);
        if part.activity == Activity::Writing {
            part.obstacle = self.journal.log.obstacle;
            match self.journal.log.words() {
                Some(words) => part.words = words.to_vec(),
                None => part.obstacle = Some(Obstacle::AnswerOnThread),
            }
        }
        result
    }
}

/// Moves a copy into place, even if it is a slice.
pub trait Overwrites<T: ?Sized> {
    fn overwrite(place: &mut T, copy: &mut T);
}

impl<T> Overwrites<T> for ByParts {
    fn overwrite(place: &mut T, copy: &mut T) {
        std::mem::swap(place, copy);
    }
}

impl<T> Overwrites<[T]> for ByItems {
    fn overwrite(place: &mut [T], copy: &mut [T]) {
        place.swap_with_slice(copy);
    }
}

impl<T: ?Sized> Overwrites<T> for Unkept {
    fn overwrite(_: &mut T, _: &mut T) {}
}
