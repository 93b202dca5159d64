//! Thread-locals that keep nothing, so that the runtime's pools are always empty.

use core::cell::{Cell, RefCell};

/// Each use sees the initial value.
pub struct LocalKey<T>(pub fn() -> T);

/// The key has no value, as while a thread ends.
pub struct AccessError;

impl<T> LocalKey<T> {
    pub fn try_with<R>(&self, _: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
        Err(AccessError)
    }
}

impl<T> LocalKey<Cell<T>> {
    pub fn get(&self) -> T {
        self.0().into_inner()
    }

    pub fn set(&self, _: T) {}

    /// Whoever calls this counts on reading the value again, and only stored closures do.
    pub fn replace(&self, _: T) -> T {
        panic!(
            "the derivative of a stored closure or a function pointer needs `std`; pass it as an `impl Fn`"
        )
    }
}

impl<T> LocalKey<RefCell<T>> {
    pub fn take(&self) -> T {
        self.0().into_inner()
    }

    pub fn set(&self, _: T) {}

    pub fn with_borrow<R>(&self, visit: impl FnOnce(&T) -> R) -> R {
        visit(&self.take())
    }

    pub fn with_borrow_mut<R>(&self, visit: impl FnOnce(&mut T) -> R) -> R {
        visit(&mut self.take())
    }
}

#[macro_export]
macro_rules! thread_local {
    ($($(#[$attribute:meta])* static $name:ident: $ty:ty = $initial:expr;)*) => {
        $($(#[$attribute])* static $name: $crate::LocalKey<$ty> = $crate::LocalKey(|| $initial);)*
    };
}
