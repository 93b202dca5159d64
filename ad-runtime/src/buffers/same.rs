//! Lets generic code take a faster way for slices of one type.

use std::any::TypeId;

/// `items`, if they are `B`s.
#[inline(always)]
#[allow(unsafe_code)]
pub fn same_slice<A: 'static, B: 'static>(items: &[A]) -> Option<&[B]> {
    // SAFETY: `A` is `B`, so the cast changes nothing.
    (TypeId::of::<A>() == TypeId::of::<B>()).then(|| unsafe { &*(&raw const *items as *const [B]) })
}

#[inline(always)]
#[allow(unsafe_code)]
pub fn same_slice_mut<A: 'static, B: 'static>(items: &mut [A]) -> Option<&mut [B]> {
    // SAFETY: as in `same_slice`.
    (TypeId::of::<A>() == TypeId::of::<B>()).then(|| unsafe { &mut *(&raw mut *items as *mut [B]) })
}
