//! A stack that keeps its storage initialised, so that a block can be claimed without writing it.

/// `slots` never shrinks: its length is the most that the stack has held.
#[derive(Clone, Default)]
pub struct Stack<T> {
    pub slots: Vec<T>,
    pub(super) top: usize,
}

impl<T: Copy + Default> Stack<T> {
    #[inline(always)]
    pub fn push(&mut self, value: T) {
        let top = self.top;
        match self.slots.get_mut(top) {
            Some(slot) => *slot = value,
            None => self.grow(top + 1, value),
        }
        self.top = top + 1;
    }

    #[inline(always)]
    pub fn pop(&mut self) -> T {
        self.top -= 1;
        self.slots[self.top]
    }

    #[inline(always)]
    pub fn push_all<const N: usize>(&mut self, values: [T; N]) {
        let top = self.top;
        match self.slots.get_mut(top..).and_then(<[T]>::first_chunk_mut) {
            Some(slots) => *slots = values,
            None => self.grow_by(values),
        }
        self.top = top + N;
    }

    /// The last `N` values, in the order that they were pushed in.
    #[inline(always)]
    pub fn pop_all<const N: usize>(&mut self) -> [T; N] {
        let values = *self.slots[..self.top].last_chunk().expect("the forward sweep has pushed them");
        self.top -= N;
        values
    }

    /// Claims `len` slots, and returns the position of the first.
    #[inline(always)]
    pub fn push_block(&mut self, len: usize) -> usize {
        let start = self.top;
        self.top = start.saturating_add(len);
        if self.top > self.slots.len() {
            self.grow(self.top, T::default());
        }
        start
    }

    /// Gives up the last `len` slots, which keep their values until the next push.
    #[inline(always)]
    pub fn pop_block(&mut self, len: usize) -> usize {
        self.top -= len;
        self.top
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self, len: usize, value: T) {
        self.slots.resize(len, value);
    }

    #[cold]
    #[inline(never)]
    fn grow_by<const N: usize>(&mut self, values: [T; N]) {
        self.slots.truncate(self.top);
        self.slots.extend(values);
    }

    pub(super) fn copy_from(&mut self, other: &Self) {
        let start = self.push_block(other.top);
        self.slots[start..self.top].copy_from_slice(&other.slots[..other.top]);
    }

    /// Whether a quarter of it has been in use since this was last asked. It has to be empty.
    pub(super) fn was_needed(&mut self, sentinel: T) -> bool
    where
        T: PartialEq,
    {
        let quarter = self.slots.len() / 4;
        self.slots.get_mut(quarter).is_some_and(|slot| std::mem::replace(slot, sentinel) != sentinel)
    }

    #[inline]
    pub(super) fn peak_bytes(&self) -> usize {
        size_of_val(self.slots.as_slice())
    }
}
