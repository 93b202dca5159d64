//! What a second run only reads: it is written down once, and lent to each run.

use super::Keeps;
use super::keeping::Keepable;
use crate::protocol::{Key, Lent, Unlent, key};
use crate::tangent::{Shadow, Target};
use crate::tape::{Log, Obstacle};
use std::any::type_name;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;

/// A way to write down a `T` that is only read afterwards.
pub trait Holds<T: ?Sized> {
    type Holder;

    fn save(value: &T, log: &mut Log);
    fn restore(log: &mut Log) -> Self::Holder;
}

pub trait Lends<'a, T: ?Sized>: Holds<T> {
    type View: Deref<Target = T>;

    fn view(holder: &'a Self::Holder) -> Self::View;
}

/// Keeps the value itself.
pub struct Whole<Way>(PhantomData<Way>);
/// Keeps what a reference points to.
pub struct Referent<Way>(PhantomData<Way>);

impl<T: ?Sized, Way: Keeps<T>> Holds<T> for Whole<Way> {
    type Holder = Way::Copy;

    fn save(value: &T, log: &mut Log) {
        Way::save(value, log);
    }

    fn restore(log: &mut Log) -> Way::Copy {
        Way::restore_copy(log)
    }
}

impl<'a, T: ?Sized + 'a, Way: Keeps<T>> Lends<'a, T> for Whole<Way> {
    type View = &'a T;

    fn view(holder: &'a Way::Copy) -> &'a T {
        holder
    }
}

impl<T: ?Sized, Way: Keeps<T>> Holds<&T> for Referent<Way> {
    type Holder = Way::Copy;

    fn save(value: &&T, log: &mut Log) {
        Way::save(value, log);
    }

    fn restore(log: &mut Log) -> Way::Copy {
        Way::restore_copy(log)
    }
}

impl<'a, T: ?Sized, Way: Keeps<T>> Lends<'a, &'a T> for Referent<Way> {
    type View = ManuallyDrop<&'a T>;

    fn view(holder: &'a Way::Copy) -> Self::View {
        ManuallyDrop::new(holder)
    }
}

/// A borrow of a `T` that was read again, with a type that does not wait for the way to be known.
pub struct Viewed<'a, T: ?Sized, Way: Lends<'a, T>>(Way::View);

impl<'a, T: ?Sized, Way: Lends<'a, T>> Deref for Viewed<'a, T, Way> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<Way> Key<Way> {
    #[inline(always)]
    pub fn whole(self) -> Key<Whole<Way>> {
        key()
    }

    pub fn hold<T: ?Sized>(self, log: &mut Log, value: &T)
    where
        Way: Holds<T>,
    {
        log.attempt(Obstacle::Context(type_name::<T>()), |log| Way::save(value, log));
    }

    pub fn holder<T: ?Sized>(self, _: Key<T>, log: &mut Log) -> Way::Holder
    where
        Way: Holds<T>,
    {
        Way::restore(log)
    }

    pub fn view<'a, T: ?Sized>(self, _: Key<T>, holder: &'a Way::Holder) -> Viewed<'a, T, Way>
    where
        Way: Lends<'a, T>,
    {
        Viewed(Way::view(holder))
    }
}

impl<T: Keepable + ?Sized> Key<&T> {
    /// A better way than the given one to hold a reference.
    #[inline(always)]
    pub fn __holder<Way>(self, _: Key<Way>) -> Key<Referent<T::Way>> {
        key()
    }
}

/// Takes over where the type is not a reference to something that can be kept.
pub trait Unreferenced: Sized {
    #[inline(always)]
    fn __holder<Way>(self, way: Key<Way>) -> Key<Whole<Way>> {
        way.whole()
    }
}

impl<T: ?Sized> Unreferenced for Key<T> {}

/// A shadow that is lent, for which a copy can stand.
pub trait Relent: Target {
    fn of(copy: &Self::Owned) -> &Self;
    fn of_mut(copy: &mut Self::Owned) -> &mut Self;
}

impl<S: Shadow> Relent for S {
    fn of(copy: &S) -> &S {
        copy
    }

    fn of_mut(copy: &mut S) -> &mut S {
        copy
    }
}

impl<S: Shadow> Relent for [S] {
    fn of(copy: &Self::Owned) -> &[S] {
        copy
    }

    fn of_mut(copy: &mut Self::Owned) -> &mut [S] {
        copy
    }
}

impl Relent for dyn crate::tangent::AnyShadow {
    fn of(copy: &Self::Owned) -> &Self {
        copy
    }

    fn of_mut(copy: &mut Self::Owned) -> &mut Self {
        copy
    }
}

pub fn copy_of_lent<T: Target + ?Sized>(shadow: Option<&T>) -> Option<T::Owned> {
    shadow.map(T::copied)
}

pub fn relent<T: Relent + ?Sized>(_: Key<T>, copy: &Option<T::Owned>) -> Option<&T> {
    copy.as_ref().map(T::of)
}

pub fn relent_mut<T: Relent + ?Sized>(_: Key<T>, copy: &mut Option<T::Owned>) -> Option<&mut T> {
    copy.as_mut().map(T::of_mut)
}

/// A second run names the shadows that it does not use, for their types.
impl<T> Unlent for Option<T> {
    #[inline(always)]
    fn unlent() -> Self {
        None
    }
}

/// The tangent that a checkpointed function was lent.
#[derive(Clone)]
pub enum SavedLoan<Owned> {
    Absent,
    Whole(Owned),
    Short(Owned),
}

impl<T: Relent + ?Sized, const OUTPUT: bool> Lent<'_, T, OUTPUT> {
    pub fn save(&self, log: &mut Log) {
        log.save_clone(&match self {
            Self::Absent => SavedLoan::Absent,
            Self::Read(shadow) => SavedLoan::Whole(shadow.copied()),
            Self::Write(shadow) | Self::Moved(shadow) => SavedLoan::Whole(T::copied(shadow)),
            Self::Short(shadow) => SavedLoan::Short(T::Owned::clone(shadow)),
        });
    }

    /// What a loan of this type has saved.
    pub fn restore(&self, log: &mut Log) -> SavedLoan<T::Owned> {
        log.restore_clone()
    }

    /// A loan of `saved`, or else of the same shadow as this one.
    pub fn again<'a>(&'a mut self, saved: Option<&'a mut SavedLoan<T::Owned>>) -> Lent<'a, T, OUTPUT> {
        match (saved, self) {
            (Some(SavedLoan::Absent), _) | (None, Self::Absent) => Lent::Absent,
            (Some(SavedLoan::Whole(copy)), _) => Lent::Write(T::of_mut(copy)),
            (Some(SavedLoan::Short(copy)), _) => Lent::Short(copy),
            (None, Self::Read(shadow)) => Lent::Read(*shadow),
            (None, Self::Moved(shadow)) => Lent::Read(&**shadow),
            (None, Self::Write(shadow)) => Lent::Write(&mut **shadow),
            (None, Self::Short(shadow)) => Lent::Short(&mut **shadow),
        }
    }
}
