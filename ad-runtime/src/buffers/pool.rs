//! Each thread keeps the storage of the `Vec`s that derivatives are done with.
//!
//! Capacities are powers of two, and a request is served only from its own size. So after one call
//! each size has as many spares as were ever in use at once, and a second call allocates nothing.
//!
//! Large allocations wait in the thread's [`Locker`]. So do the small ones, once they have become many.

use super::idle::{Locker, Spares};
use std::alloc::Layout;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

const SMALLEST: usize = 4;
const MOST_SPARE_BYTES: usize = 1 << 30;

/// In bytes: the least allocation that is large, and the most that the small ones come to outside the locker.
const LEAST_LARGE: usize = 64 << 10;
const MOST_UNLOCKED: usize = 2 << 20;

#[derive(Default)]
struct Pool {
    shelves: Vec<Shelf>,
    spare_bytes: usize,
}

// SAFETY: a pool owns its allocations, which hold no items, and the global allocator serves all threads.
#[allow(unsafe_code)]
unsafe impl Send for Pool {}

#[derive(Default)]
struct Locked {
    large: Pool,
    small: Option<Pool>,
}

impl Spares for Locked {
    fn bytes(&self) -> usize {
        self.large.spare_bytes + self.small.as_ref().map_or(0, |small| small.spare_bytes)
    }

    fn free(&mut self) {
        *self = Self::default();
    }
}

/// The allocations for items of one layout. Bin `k` has those with room for `2^k` items.
struct Shelf {
    item: Layout,
    bins: [Bin; usize::BITS as usize],
}

#[derive(Default)]
struct Bin {
    /// Each was the buffer of a `Vec` with this bin's capacity and this shelf's item layout.
    spare: Vec<NonNull<u8>>,
    /// No more are taken back than were handed out, so `Vec`s from elsewhere cannot swell the pool.
    lent: usize,
}

thread_local! {
    /// The small allocations, unless they have moved to the locker.
    static SMALL: RefCell<Option<Pool>> =
        const { RefCell::new(Some(Pool { shelves: Vec::new(), spare_bytes: 0 })) };
    static LOCKER: Locker<Locked> = Locker::default();
}

impl Drop for Shelf {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        for (class, bin) in self.bins.iter().enumerate() {
            for spare in &bin.spare {
                // SAFETY: by the invariant of `spare`, this is the layout that it was allocated with.
                unsafe {
                    let layout =
                        Layout::from_size_align_unchecked(self.item.size() << class, self.item.align());
                    std::alloc::dealloc(spare.as_ptr(), layout);
                }
            }
        }
    }
}

impl Pool {
    #[inline]
    fn bin(shelves: &mut Vec<Shelf>, item: Layout, capacity: usize) -> &mut Bin {
        #[cold]
        fn add_shelf(shelves: &mut Vec<Shelf>, item: Layout) -> usize {
            shelves.push(Shelf { item, bins: std::array::from_fn(|_| Bin::default()) });
            shelves.len() - 1
        }
        let at =
            shelves.iter().position(|shelf| shelf.item == item).unwrap_or_else(|| add_shelf(shelves, item));
        &mut shelves[at].bins[capacity.ilog2() as usize]
    }

    #[inline]
    fn draw(&mut self, item: Layout, capacity: usize) -> Option<NonNull<u8>> {
        let bin = Self::bin(&mut self.shelves, item, capacity);
        bin.lent = bin.lent.saturating_add(1);
        bin.spare.pop().inspect(|_| self.spare_bytes -= item.size() * capacity)
    }

    #[inline]
    fn put_back(&mut self, item: Layout, capacity: usize, storage: NonNull<u8>) -> Option<()> {
        let bin = Self::bin(&mut self.shelves, item, capacity);
        bin.lent = bin.lent.checked_sub(1)?;
        self.spare_bytes =
            Some(self.spare_bytes + item.size() * capacity).filter(|&bytes| bytes <= MOST_SPARE_BYTES)?;
        bin.spare.push(storage);
        Some(())
    }
}

/// Visits the pool for such allocations. `None` while the thread's other destructors run.
#[inline]
fn with_pool<R>(item: Layout, capacity: usize, visit: impl FnOnce(&mut Pool) -> Option<R>) -> Option<R> {
    let is_large = item.size().saturating_mul(capacity) >= LEAST_LARGE;
    let visit = |small: &RefCell<Option<Pool>>| match &mut *small.borrow_mut() {
        Some(pool) if !is_large && pool.spare_bytes <= MOST_UNLOCKED => visit(pool),
        small => with_locked_pool(small, is_large, visit),
    };
    SMALL.try_with(visit).ok().flatten()
}

#[cold]
#[inline(never)]
fn with_locked_pool<R>(
    small: &mut Option<Pool>,
    is_large: bool,
    visit: impl FnOnce(&mut Pool) -> Option<R>,
) -> Option<R> {
    let visit = |locked: &mut Locked| {
        if is_large {
            return visit(&mut locked.large);
        }
        if small.is_some() {
            locked.small = small.take();
        }
        // If they have been freed, the thread starts again without the lock.
        visit(locked.small.as_mut().unwrap_or_else(|| small.insert(Pool::default())))
    };
    LOCKER.try_with(|locker| locker.open(visit)).ok().flatten()
}

fn draw(item: Layout, capacity: usize) -> Option<NonNull<u8>> {
    with_pool(item, capacity, move |pool| pool.draw(item, capacity))
}

fn put_back(item: Layout, capacity: usize, storage: NonNull<u8>) -> bool {
    with_pool(item, capacity, move |pool| pool.put_back(item, capacity, storage)).is_some()
}

/// `Vec::with_capacity`, from the pool.
#[inline]
#[allow(unsafe_code)]
pub fn vec_with_room<T>(len: usize) -> Vec<T> {
    let capacity = len.max(SMALLEST).checked_next_power_of_two();
    let Some(capacity) = capacity.filter(|_| len > 0 && size_of::<T>() > 0) else {
        return Vec::with_capacity(len);
    };
    match draw(Layout::new::<T>(), capacity) {
        // SAFETY: a `Vec` of this capacity, whose items had the layout of `T`, gave up this buffer.
        Some(spare) => unsafe { Vec::from_raw_parts(spare.as_ptr().cast(), 0, capacity) },
        None => {
            let fresh = Vec::with_capacity(capacity);
            super::prefer_huge_pages(fresh.as_ptr(), capacity);
            fresh
        }
    }
}

/// Drops the items, and keeps their storage for [`vec_with_room`].
#[inline]
pub fn recycle<T>(mut items: Vec<T>) {
    if size_of::<T>() > 0 && items.capacity().is_power_of_two() {
        items.clear();
        let mut items = ManuallyDrop::new(items);
        let storage = NonNull::new(items.as_mut_ptr().cast());
        if !storage.is_some_and(|storage| put_back(Layout::new::<T>(), items.capacity(), storage)) {
            drop(ManuallyDrop::into_inner(items));
        }
    }
}

/// Frees what this thread keeps outside its locker.
pub(crate) fn release() {
    SMALL.set(Some(Pool::default()));
}
