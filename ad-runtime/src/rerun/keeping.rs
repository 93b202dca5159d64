//! The ways to write a value in a log, of which generated code finds one for any type.

use crate::protocol::{Key, key};
use crate::tangent::Differentiable;
use crate::tape::{Log, Obstacle};
use std::any::type_name;
use std::ops::{Deref, DerefMut};

/// A way to write a `T` down. Generated code finds one by method resolution, so that any type has one.
pub trait Keeps<T: ?Sized> {
    /// Owns a `T` that was read again.
    type Copy: DerefMut<Target = T>;

    fn save(value: &T, log: &mut Log);
    fn restore_copy(log: &mut Log) -> Self::Copy;
    fn restore(log: &mut Log) -> T
    where
        T: Sized;
}

pub enum ByParts {}
pub enum ByItems {}
pub enum ByClone {}
pub enum Unkept {}

pub struct Held<T>(T, fn(&mut T));
pub struct HeldItems<T: Differentiable>(Vec<T>);

impl<T: Differentiable> Keeps<T> for ByParts {
    type Copy = Held<T>;

    #[inline(always)]
    fn save(value: &T, log: &mut Log) {
        value.__save(log);
    }

    fn restore_copy(log: &mut Log) -> Held<T> {
        Held(T::__restore(log), T::__recycle)
    }

    #[inline(always)]
    fn restore(log: &mut Log) -> T {
        T::__restore(log)
    }
}

impl<T: Differentiable> Keeps<[T]> for ByItems {
    type Copy = HeldItems<T>;

    fn save(items: &[T], log: &mut Log) {
        log.save_items(items.iter());
    }

    fn restore_copy(log: &mut Log) -> HeldItems<T> {
        HeldItems(log.restore_items())
    }

    fn restore(_: &mut Log) -> [T]
    where
        [T]: Sized,
    {
        unreachable!("a slice is not sized")
    }
}

impl<T: Clone + 'static> Keeps<T> for ByClone {
    type Copy = Held<T>;

    fn save(value: &T, log: &mut Log) {
        log.save_clone(value);
    }

    fn restore_copy(log: &mut Log) -> Held<T> {
        Held(log.restore_clone(), |_| ())
    }

    fn restore(log: &mut Log) -> T {
        log.restore_clone()
    }
}

impl<T: ?Sized> Keeps<T> for Unkept {
    type Copy = Box<T>;

    fn save(_: &T, log: &mut Log) {
        log.fail();
    }

    fn restore_copy(_: &mut Log) -> Box<T> {
        unreachable!("a log that failed is not read")
    }

    fn restore(_: &mut Log) -> T
    where
        T: Sized,
    {
        unreachable!("a log that failed is not read")
    }
}

/// A `T` that was read again, with a type that does not wait for the way to be known.
pub struct Restored<T: ?Sized, Way: Keeps<T>>(Way::Copy);

macro_rules! pointers {
    ($([$($generics:tt)*] $pointer:ty => $target:ty;)*) => {$(
        impl<$($generics)*> Deref for $pointer {
            type Target = $target;

            #[inline(always)]
            fn deref(&self) -> &$target {
                &self.0
            }
        }

        impl<$($generics)*> DerefMut for $pointer {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut $target {
                &mut self.0
            }
        }
    )*};
}

pointers! {
    [T] Held<T> => T;
    [T: Differentiable] HeldItems<T> => [T];
    [T: ?Sized, Way: Keeps<T>] Restored<T, Way> => T;
}

impl<T> Drop for Held<T> {
    fn drop(&mut self) {
        (self.1)(&mut self.0);
    }
}

impl<T: Differentiable> Drop for HeldItems<T> {
    fn drop(&mut self) {
        self.0.__recycle();
    }
}

impl<Way> Key<Way> {
    #[inline(always)]
    pub fn save<T: ?Sized>(self, _: Key<T>, log: &mut Log, value: &T)
    where
        Way: Keeps<T>,
    {
        log.attempt(Obstacle::State(type_name::<T>()), |log| Way::save(value, log));
    }

    #[inline(always)]
    pub fn restore<T>(self, _: Key<T>, log: &mut Log) -> T
    where
        Way: Keeps<T>,
    {
        Way::restore(log)
    }

    #[inline(always)]
    pub fn restore_copy<T: ?Sized>(self, _: Key<T>, log: &mut Log) -> Restored<T, Way>
    where
        Way: Keeps<T>,
    {
        Restored(Way::restore_copy(log))
    }
}

/// A `Differentiable` type, or a slice of one.
pub trait Keepable {
    type Way;
}

impl<T: Differentiable> Keepable for T {
    type Way = ByParts;
}

impl<T: Differentiable> Keepable for [T] {
    type Way = ByItems;
}

impl<T: Keepable + ?Sized> Key<T> {
    #[inline(always)]
    pub fn __keeper(self) -> Key<T::Way> {
        key()
    }
}

/// Takes over where the type is not `Differentiable`.
pub trait Unkeepable: Sized {
    #[inline(always)]
    fn __keeper(self) -> Key<Unkept> {
        key()
    }
}

impl<T: ?Sized> Unkeepable for Key<T> {}

impl<T: Clone> Key<T> {
    /// For a type that is known to have no lifetimes.
    #[inline(always)]
    pub fn __cloner(self) -> Key<ByClone> {
        key()
    }
}

#[allow(drop_bounds, reason = "this asks whether the user wrote a destructor")]
impl<T: Drop> Key<T> {
    #[inline(always)]
    pub fn __has_destructor(self) -> bool {
        true
    }
}

/// Takes over in a derive, where the bounds of the inherent methods fail.
pub trait Unclonable: Sized {
    #[inline(always)]
    fn __cloner(self) -> Key<Unkept> {
        key()
    }

    #[inline(always)]
    fn __has_destructor(self) -> bool {
        false
    }
}

impl<T: ?Sized> Unclonable for Key<T> {}
