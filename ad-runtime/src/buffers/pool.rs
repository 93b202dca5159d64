//! Each thread keeps the storage of the `Vec`s that derivatives are done with.
//!
//! Capacities are powers of two, and a request is served only from its own size. So after one call
//! each size has as many spares as were ever in use at once, and a second call allocates nothing.

use std::alloc::Layout;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

const SMALLEST: usize = 4;
const MOST_SPARE_BYTES: usize = 1 << 30;

#[derive(Default)]
struct Pool {
    shelves: Vec<Shelf>,
    spare_bytes: usize,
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
    static POOL: RefCell<Pool> = const { RefCell::new(Pool { shelves: Vec::new(), spare_bytes: 0 }) };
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

/// `visit` also gets the spare bytes of the whole pool. `None` while the thread's other destructors run.
#[inline]
fn with_bin<R>(
    item: Layout,
    capacity: usize,
    visit: impl FnOnce(&mut Bin, &mut usize) -> Option<R>,
) -> Option<R> {
    #[cold]
    fn add_shelf(shelves: &mut Vec<Shelf>, item: Layout) -> usize {
        shelves.push(Shelf { item, bins: std::array::from_fn(|_| Bin::default()) });
        shelves.len() - 1
    }
    let visit = |pool: &RefCell<Pool>| {
        let Pool { shelves, spare_bytes } = &mut *pool.borrow_mut();
        let at =
            shelves.iter().position(|shelf| shelf.item == item).unwrap_or_else(|| add_shelf(shelves, item));
        visit(&mut shelves[at].bins[capacity.ilog2() as usize], spare_bytes)
    };
    POOL.try_with(visit).ok().flatten()
}

fn draw(item: Layout, capacity: usize) -> Option<NonNull<u8>> {
    with_bin(item, capacity, |bin, spare_bytes| {
        bin.lent = bin.lent.saturating_add(1);
        bin.spare.pop().inspect(|_| *spare_bytes -= item.size() * capacity)
    })
}

fn put_back(item: Layout, capacity: usize, storage: NonNull<u8>) -> bool {
    let kept = with_bin(item, capacity, |bin, spare_bytes| {
        bin.lent = bin.lent.checked_sub(1)?;
        *spare_bytes =
            Some(*spare_bytes + item.size() * capacity).filter(|&bytes| bytes <= MOST_SPARE_BYTES)?;
        bin.spare.push(storage);
        Some(())
    });
    kept.is_some()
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

pub(crate) fn release() {
    drop(POOL.take());
}
