//! The shadow of every growable sequence.
//!
//! It is one slice, as loops in lanes need, and yet changes at either end in constant time, as the
//! `VecDeque` that it may belong to does.

use super::{collected, recycle, reserve, to_vec, vec_with_room};
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, take};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// It owns the allocation of a `Vec` with room for `before + room` items, which starts `before` slots ahead of
/// `first`. The `len` slots from `first` on hold items, and no others do.
pub struct Deque<T> {
    first: NonNull<T>,
    len: usize,
    room: usize,
    before: usize,
    items: PhantomData<T>,
}

// SAFETY: it owns its items as a `Vec` does.
#[allow(unsafe_code)]
unsafe impl<T: Send> Send for Deque<T> {}
// SAFETY: as above.
#[allow(unsafe_code)]
unsafe impl<T: Sync> Sync for Deque<T> {}

#[allow(unsafe_code)]
impl<T> Deque<T> {
    pub fn into_vec(self) -> Vec<T> {
        let Self { first, len, room, before, .. } = *ManuallyDrop::new(self);
        // SAFETY: the items move to the start of the allocation, whose `Vec` is then as it was described.
        unsafe {
            let start = first.sub(before);
            if before > 0 {
                first.copy_to(start, len);
            }
            Vec::from_raw_parts(start.as_ptr(), len, before + room)
        }
    }

    /// Appends what `make` gives until there are `len` items.
    #[inline(always)]
    pub fn extend_to(&mut self, len: usize, mut make: impl FnMut() -> T) {
        if len > self.room {
            self.make_room_behind(len);
        }
        // As a field it would be read again after each write.
        let first = self.first;
        for at in self.len..len {
            // SAFETY: the slot is within `room`, and empty.
            unsafe { first.add(at).write(make()) };
        }
        self.len = self.len.max(len);
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        if self.len == self.room {
            self.make_room_behind(self.len + 1);
        }
        // SAFETY: the slot is within `room`, and empty.
        unsafe { self.first.add(self.len).write(item) };
        self.len += 1;
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        // SAFETY: the slot held the last item, and now counts as empty.
        Some(unsafe { self.first.add(self.len).read() })
    }

    fn push_front(&mut self, item: T) {
        if size_of::<T>() == 0 {
            return self.push(item);
        }
        if self.before == 0 {
            self.make_room_ahead();
        }
        // SAFETY: there is an empty slot ahead of `first`.
        unsafe {
            self.first = self.first.sub(1);
            self.first.write(item);
        }
        self.before -= 1;
        self.room += 1;
        self.len += 1;
    }

    fn pop_front(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        self.before += 1;
        self.room -= 1;
        // SAFETY: the slot held the first item, and now counts as one ahead of `first`.
        unsafe {
            let item = self.first.read();
            self.first = self.first.add(1);
            Some(item)
        }
    }

    /// Leaves at least half as many slots at either end as there are items.
    #[cold]
    fn make_room_ahead(&mut self) {
        let mut items = take(self).into_vec();
        let before = items.len() / 2 + 1;
        let mut larger = vec_with_room(items.len() + 2 * before);
        larger.append(&mut items);
        recycle(items);
        *self = Self::from(larger);
        // SAFETY: the allocation has more than `before` empty slots behind the items.
        unsafe {
            self.first.copy_to(self.first.add(before), self.len);
            self.first = self.first.add(before);
        }
        self.before = before;
        self.room -= before;
    }
}

impl<T> Deque<T> {
    #[inline(always)]
    pub fn collect(items: impl ExactSizeIterator<Item = T>) -> Self {
        collected(items).into()
    }

    /// A queue that has crept to the end of its storage gets room enough to pay for moving it back.
    #[cold]
    #[inline(never)]
    fn make_room_behind(&mut self, len: usize) {
        let wanted = if self.before > 0 { len.max(2 * self.len) } else { len };
        let mut items = take(self).into_vec();
        reserve(&mut items, wanted);
        *self = items.into();
    }

    /// Shifts the items on the shorter side of `at`.
    pub fn insert(&mut self, at: usize, item: T) {
        if at < self.len / 2 {
            self.push_front(item);
            self[..=at].rotate_left(1);
        } else {
            self.push(item);
            self[at..].rotate_right(1);
        }
    }

    /// Likewise.
    pub fn remove(&mut self, at: usize) -> Option<T> {
        if at < self.len / 2 {
            self[..=at].rotate_right(1);
            self.pop_front()
        } else {
            self.get_mut(at..).filter(|rest| !rest.is_empty())?.rotate_left(1);
            self.pop()
        }
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        if !std::mem::needs_drop::<T>() {
            self.len = self.len.min(len);
        }
        while self.len > len {
            self.pop();
        }
    }
}

impl<T> From<Vec<T>> for Deque<T> {
    #[inline(always)]
    fn from(items: Vec<T>) -> Self {
        let mut items = ManuallyDrop::new(items);
        let first = NonNull::new(items.as_mut_ptr()).unwrap_or(NonNull::dangling());
        Self { first, len: items.len(), room: items.capacity(), before: 0, items: PhantomData }
    }
}

impl<T> Default for Deque<T> {
    #[inline(always)]
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: Clone> Clone for Deque<T> {
    #[inline]
    fn clone(&self) -> Self {
        to_vec(self).into()
    }
}

impl<T> Drop for Deque<T> {
    #[inline]
    fn drop(&mut self) {
        if self.before + self.room > 0 {
            recycle(take(self).into_vec());
        }
    }
}

#[allow(unsafe_code)]
impl<T> Deref for Deque<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: these slots hold the items.
        unsafe { std::slice::from_raw_parts(self.first.as_ptr(), self.len) }
    }
}

#[allow(unsafe_code)]
impl<T> DerefMut for Deque<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.first.as_ptr(), self.len) }
    }
}

#[cfg(test)]
mod tests {
    use super::Deque;
    use std::collections::VecDeque;
    use std::rc::Rc;

    #[test]
    fn it_changes_as_a_vecdeque_does_and_drops_each_item_once() {
        let alive = Rc::new(());
        let mut ours = Deque::default();
        let mut theirs = VecDeque::new();
        let mut state = 1_usize;
        for step in 0..20_000 {
            state = state.wrapping_mul(1_103_515_245).wrapping_add(12_345) % (1 << 31);
            let at = [0, theirs.len(), (state >> 8) % (theirs.len() + 1)][(state >> 4) % 3];
            if (state >> 20) % 100 < [70, 30][step / 500 % 2] {
                ours.insert(at, (step, alive.clone()));
                theirs.insert(at, step);
            } else {
                assert_eq!(ours.remove(at).map(|(step, _)| step), theirs.remove(at));
            }
            if step % 3001 == 0 {
                ours.truncate(at);
                theirs.truncate(at);
                ours = ours.into_vec().into();
            }
            assert_eq!(Rc::strong_count(&alive), 1 + theirs.len());
        }
        assert!(ours.iter().map(|(step, _)| step).eq(&theirs));
        drop(ours);
        assert_eq!(Rc::strong_count(&alive), 1);
    }

    #[test]
    fn a_queue_seldom_moves_its_items_whichever_way_it_runs() {
        for (entrance, exit) in [(0, 1000), (1000, 0)] {
            let mut queue = Deque::collect(0..1000);
            let mut moves = 0;
            for item in 0..10_000 {
                let middle = &raw const queue[500];
                queue.insert(entrance, item);
                queue.remove(exit);
                moves += usize::from(![499, 501].iter().any(|&at| std::ptr::eq(middle, &queue[at])));
            }
            assert!(moves < 25, "{moves} moves");
        }
    }
}
