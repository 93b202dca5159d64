//! Copies of whole arguments, for a replay that is not handed them again.

use super::Tape;
use crate::buffers::Buffer;
use std::any::Any;
use std::borrow::Borrow;

/// A longer slice is not copied: the callee tapes the elements that it needs instead.
pub const LONGEST_SNAPSHOT: usize = 256;

/// Runs `$then` if `$slot` is an `Option` of a number, which needs no box. The test folds away.
macro_rules! if_number {
    ($slot:ident, |$number:ident| $then:block) => {
        if_number!(@each $slot, $number, $then, f64 f32 usize u32 u64 i32 i64 bool)
    };
    (@each $slot:ident, $number:ident, $then:block, $($ty:ty)*) => {$(
        if let Some($number) = (&mut $slot as &mut dyn Any).downcast_mut::<Option<$ty>>() $then
    )*};
}

/// A value of any type, and how to copy it.
pub(super) struct Stashed {
    value: Box<dyn Any>,
    copy: fn(&dyn Any) -> Self,
}

impl Stashed {
    pub(super) fn get<T: 'static>(&self) -> &T {
        self.value.downcast_ref().expect("it is read as what it was written as")
    }

    pub(super) fn new<T: ToOwned<Owned: 'static> + ?Sized>(value: T::Owned) -> Self {
        let copy = |value: &dyn Any| {
            let value: &T::Owned = value.downcast_ref().expect("it is given the value beside it");
            Self::new::<T>(T::to_owned(value.borrow()))
        };
        Self { value: Box::new(value), copy }
    }
}

impl Clone for Stashed {
    fn clone(&self) -> Self {
        (self.copy)(&*self.value)
    }
}

impl Tape {
    /// Pushes a copy of `floats`, or the fact that there is none.
    #[inline]
    pub fn push_snapshot(&mut self, floats: Option<&[f64]>) {
        if let Some(floats) = floats {
            let start = self.reals.push_block(floats.len());
            self.reals.slots[start..][..floats.len()].copy_from_slice(floats);
        }
        self.push(floats.map_or(usize::MAX, <[f64]>::len));
    }

    #[inline]
    pub fn pop_snapshot(&mut self) -> Option<Buffer<f64>> {
        let len = Some(self.pop::<usize>()).filter(|&len| len != usize::MAX)?;
        let start = self.reals.pop_block(len);
        Some(Buffer::collect(self.reals.slots[start..][..len].iter().copied()))
    }

    /// Pushes a copy of a value of any type.
    #[inline(always)]
    pub fn stash<T: ToOwned<Owned: 'static> + ?Sized>(&mut self, value: &T) {
        let mut slot = Some(value.to_owned());
        if_number!(slot, |number| {
            self.push(number.take().unwrap_or_default());
        });
        if let Some(value) = slot {
            self.stashed.push(Stashed::new::<T>(value));
        }
    }

    #[inline(always)]
    pub fn unstash<T: 'static>(&mut self) -> T {
        let mut slot = None;
        if_number!(slot, |number| {
            *number = Some(self.pop());
        });
        slot.unwrap_or_else(|| {
            let value = self.stashed.pop().and_then(|stashed| stashed.value.downcast().ok());
            *value.expect("the forward sweep stashed a value of this type")
        })
    }
}
