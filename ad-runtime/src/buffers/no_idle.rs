//! What stands for `idle` where there are no threads, and so no thread-locals for a locker to be in.

use std::marker::PhantomData;

#[expect(dead_code, reason = "nothing is kept")]
pub(crate) trait Spares {
    fn bytes(&self) -> usize;
    fn free(&mut self);
}

#[derive(Default)]
pub(crate) struct Locker<T>(PhantomData<T>);

impl<T: Spares + Default> Locker<T> {
    pub fn open<R>(&self, visit: impl FnOnce(&mut T) -> R) -> R {
        visit(&mut T::default())
    }
}

pub(crate) fn free_all() {}
