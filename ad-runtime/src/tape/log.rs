//! Values written down in a row, so that they can be read again any number of times.

use super::Obstacle;
use super::copies::Stashed;
use crate::buffers::Buffer;

#[derive(Clone, Default)]
pub struct Log {
    words: Buffer<u64>,
    clones: Vec<Stashed>,
    pub(super) cursor: Position,
    /// How many things could not be written.
    pub(super) failures: usize,
    /// The cause of the last of those.
    pub(crate) obstacle: Option<Obstacle>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    word: usize,
    clone: usize,
}

impl Log {
    #[inline(always)]
    pub fn write(&mut self, word: u64) {
        self.words.push(word);
    }

    #[inline(always)]
    pub fn read(&mut self) -> u64 {
        self.cursor.word += 1;
        self.words[self.cursor.word - 1]
    }

    #[inline]
    pub fn fail(&mut self) {
        self.failures += 1;
    }

    #[cold]
    pub fn refuse(&mut self, obstacle: Obstacle) {
        self.fail();
        self.obstacle = Some(obstacle);
    }

    /// Blames `obstacle` if `save` fails.
    #[inline(always)]
    pub(crate) fn attempt(&mut self, obstacle: Obstacle, save: impl FnOnce(&mut Self)) {
        let before = self.failures;
        save(self);
        if self.failures > before {
            self.obstacle = Some(obstacle);
        }
    }

    /// All that it holds, if that can go to another thread.
    pub(crate) fn words(&self) -> Option<&[u64]> {
        self.clones.is_empty().then_some(&self.words)
    }

    pub fn save_clone<T: Clone + 'static>(&mut self, value: &T) {
        self.clones.push(Stashed::new::<T>(value.clone()));
    }

    pub fn restore_clone<T: Clone + 'static>(&mut self) -> T {
        self.cursor.clone += 1;
        self.clones[self.cursor.clone - 1].get::<T>().clone()
    }

    pub(super) fn end(&self) -> Position {
        Position { word: self.words.len(), clone: self.clones.len() }
    }

    pub(super) fn truncate(&mut self, end: Position) {
        self.words.truncate(end.word);
        self.clones.truncate(end.clone);
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.words[..])
    }
}
