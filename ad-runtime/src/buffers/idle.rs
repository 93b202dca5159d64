//! The large memory that a thread keeps between calls, where another thread can free it.
//!
//! Small tapes and buffers stay in plain thread-locals. Large ones are behind a lock, which costs nothing
//! beside the work of filling them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

/// A locker with this many bytes is emptied once its thread leaves it alone for one or two [`PERIOD`]s.
const LEAST_WATCHED: usize = 16 << 20;
const PERIOD: Duration = Duration::from_secs(10);

/// Storage that is kept only to save allocating it again.
pub(crate) trait Spares: Send + 'static {
    fn bytes(&self) -> usize;
    fn free(&mut self);
}

/// One thread's spares.
pub(crate) struct Locker<T>(Arc<Mutex<Contents<T>>>);

struct Contents<T: ?Sized> {
    was_used: bool,
    is_watched: bool,
    spares: T,
}

struct Registry {
    lockers: Vec<Weak<Mutex<Contents<dyn Spares>>>>,
    has_watcher: bool,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { lockers: Vec::new(), has_watcher: false });

/// No update of spares can be left half done, so a poisoned lock is as good as any.
fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<T: Spares + Default> Default for Locker<T> {
    fn default() -> Self {
        let contents = Contents { was_used: false, is_watched: false, spares: T::default() };
        let contents = Arc::new(Mutex::new(contents));
        let mut registry = lock(&REGISTRY);
        registry.lockers.retain(|locker| locker.strong_count() > 0);
        registry.lockers.push(Arc::<Mutex<Contents<T>>>::downgrade(&contents));
        Self(contents)
    }
}

impl<T: Spares> Locker<T> {
    pub fn open<R>(&self, visit: impl FnOnce(&mut T) -> R) -> R {
        let mut contents = lock(&self.0);
        let result = visit(&mut contents.spares);
        contents.was_used = true;
        if !contents.is_watched && contents.spares.bytes() >= LEAST_WATCHED {
            contents.is_watched = true;
            // The registry is always locked first.
            drop(contents);
            start_watcher();
        }
        result
    }
}

impl Contents<dyn Spares> {
    fn free(&mut self) {
        self.spares.free();
        self.is_watched = false;
    }
}

impl Registry {
    fn each(&self, mut visit: impl FnMut(&mut Contents<dyn Spares>)) {
        self.lockers.iter().filter_map(Weak::upgrade).for_each(|locker| visit(&mut lock(&locker)));
    }
}

/// Empties the lockers of all threads.
pub(crate) fn free_all() {
    lock(&REGISTRY).each(Contents::free);
}

/// A worker that waits for a job runs no code of ours, so it takes another thread to free what it keeps.
#[cold]
fn start_watcher() {
    let mut registry = lock(&REGISTRY);
    if !registry.has_watcher {
        registry.has_watcher = std::thread::Builder::new().name("pullback-idle".into()).spawn(watch).is_ok();
    }
}

fn watch() {
    loop {
        std::thread::sleep(PERIOD);
        let mut registry = lock(&REGISTRY);
        let mut is_any_left = false;
        registry.each(|contents| is_any_left |= free_if_idle(contents));
        if !is_any_left {
            registry.has_watcher = false;
            return;
        }
    }
}

/// Gives whether it has to be looked at again.
fn free_if_idle(contents: &mut Contents<dyn Spares>) -> bool {
    if contents.is_watched && !std::mem::take(&mut contents.was_used) {
        contents.free();
    }
    contents.is_watched
}

#[cfg(test)]
mod tests {
    use super::{Contents, LEAST_WATCHED, Spares, free_if_idle};

    struct Bytes(usize);

    impl Spares for Bytes {
        fn bytes(&self) -> usize {
            self.0
        }

        fn free(&mut self) {
            self.0 = 0;
        }
    }

    #[test]
    fn spares_are_freed_after_a_whole_period_without_use() {
        let mut contents = Contents { was_used: true, is_watched: true, spares: Bytes(LEAST_WATCHED) };
        assert!(free_if_idle(&mut contents));
        assert_eq!(contents.spares.bytes(), LEAST_WATCHED);
        assert!(!free_if_idle(&mut contents));
        assert_eq!(contents.spares.bytes(), 0);
    }
}
