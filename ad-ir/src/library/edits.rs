//! The methods that change a sequence.

use super::{Definition, shelf};

pub(super) const EDITS: &[Definition] = shelf! {
    push | push_back(s, item) { insert(s, len(s), item) }
    push_front(s, item) { insert(s, 0, item) }
    pop | pop_back(s) {
        let n = len(s);
        if n > 0 { Some(remove(s, n - 1)) } else { None }
    }
    pop_front(s) { if len(s) > 0 { Some(remove(s, 0)) } else { None } }
    insert(s, i, item) { insert(s, index(i), item) }
    remove(s, i) { if is_vec(s) { remove(s, index(i)) } else { own_remove(s, i) } }
    swap_remove(s, i) {
        let last = len(s).wrapping_sub(1);
        s.swap(i, last);
        remove(s, last)
    }
    swap_remove_back(s, i) {
        let n = len(s);
        if index(i) < n {
            s.swap(i, n - 1);
            Some(remove(s, n - 1))
        } else {
            None
        }
    }
    swap_remove_front(s, i) {
        if index(i) < len(s) {
            s.swap(i, 0);
            Some(remove(s, 0))
        } else {
            None
        }
    }
    truncate(s, n) { truncate(s, index(n)) }
    clear(s) { truncate(s, 0) }
    reserve | reserve_exact | shrink_to(s, _n) {}
    shrink_to_fit(s) {}
    resize(s, n, item) {
        let n = index(n);
        truncate(s, n);
        for i in len(s)..n {
            insert(s, i, duplicate(&item));
        }
    }
    swap(s, i, j) { swap(checked_at(s, index(i)), checked_at(s, index(j))) }
    fill(s, item) {
        for i in 0..len(s) {
            *at(s, i) = duplicate(&item);
        }
    }
    fill_with(s, make) {
        for i in 0..len(s) {
            *at(s, i) = make();
        }
    }
    copy_from_slice | clone_from_slice(s, from) {
        let (n, m) = (len(s), len(from));
        assert!(n == m, "source slice length ({}) does not match destination slice length ({})", m, n);
        for i in 0..n {
            *at(s, i) = duplicate(at(from, i));
        }
    }
    swap_with_slice(s, other) {
        let (n, m) = (len(s), len(other));
        assert!(n == m, "destination and source slices have different lengths");
        for i in 0..n {
            swap(at(s, i), at(other, i));
        }
    }
    copy_within(s, from, to) {
        let (copy, to) = (to_vec(&s[from]), index(to));
        s[to..to + len(&copy)].copy_from_slice(&copy)
    }
    reverse(s) {
        let n = len(s);
        for i in 0..n / 2 {
            swap(at(s, i), at(s, n - 1 - i));
        }
    }
    rotate_left(s, by) {
        let (by, n) = (index(by), len(s));
        assert!(by <= n, "mid > len");
        for i in 0..by / 2 {
            swap(at(s, i), at(s, by - 1 - i));
        }
        for i in 0..(n - by) / 2 {
            swap(at(s, by + i), at(s, n - 1 - i));
        }
        s.reverse()
    }
    rotate_right(s, by) { s.rotate_left(len(s).wrapping_sub(index(by))) }
    extend_from_slice(s, from) {
        let n = len(s);
        for i in 0..len(from) {
            insert(s, n + i, duplicate(at(from, i)));
        }
    }
    extend_from_within(s, range) {
        let copy = to_vec(&s[range]);
        s.extend_from_slice(&copy)
    }
    extend(s, items) {
        let items = iterate(items);
        let folding = || are_counted(items);
        for item in items {
            insert(s, len(s), if is_item_of(item, s) { item } else { copied(item) });
        }
    }
    append(s, other) {
        if is_unique(other) {
            for x in moved_items(other) {
                insert(s, len(s), x);
            }
        } else {
            s.extend_from_slice(other);
            truncate(other, 0)
        }
    }
    split_off(s, mid) {
        let (mid, n) = (index(mid), len(s));
        assert!(mid <= n, "`at` out of bounds");
        let tail = if is_unique(s) {
            let tail = owned(empty_like(s));
            for i in mid..n {
                insert(tail, i - mid, remove(s, len(s) - 1));
            }
            tail.reverse();
            *tail
        } else if is_vec(s) {
            to_vec(part(s, mid, n - mid))
        } else {
            let tail = owned(rt::default_like(&*s));
            for i in mid..n {
                insert(tail, i - mid, duplicate(at(s, i)));
            }
            *tail
        };
        truncate(s, mid);
        tail
    }
    drain(s, range) {
        let ((start, end), n) = (bounds(s, range), len(s));
        assert!(start <= end && end <= n, "the range to drain is out of bounds");
        if is_unique(s) {
            let tail = owned(s.split_off(end));
            let taken = owned(s.split_off(start));
            s.append(tail);
            moved_items(taken)
        } else {
            let taken = owned(to_vec(part(s, start, end - start)));
            for i in end..n {
                swap(at(s, start + i - end), at(s, i));
            }
            truncate(s, n - (end - start));
            indexed(len(taken), |i| take_at(taken, i), true)
        }
    }
    resize_with(s, n, make) {
        let n = index(n);
        truncate(s, n);
        for i in len(s)..n {
            insert(s, i, make());
        }
    }
    retain | retain_mut(s, keep) {
        let mut kept = 0usize;
        for i in 0..len(s) {
            if keep(at(s, i)) {
                swap(at(s, kept), at(s, i));
                kept += 1;
            }
        }
        truncate(s, kept)
    }
    pop_if | pop_back_if(s, holds) {
        let n = len(s);
        if n > 0 && holds(at(s, n - 1)) { Some(remove(s, n - 1)) } else { None }
    }
    pop_front_if(s, holds) { if len(s) > 0 && holds(at(s, 0)) { Some(remove(s, 0)) } else { None } }
    dedup_by(s, is_repeat) {
        let mut kept = 1usize;
        for i in 1..len(s) {
            if !is_repeat(at(s, i), at(s, kept - 1)) {
                swap(at(s, kept), at(s, i));
                kept += 1;
            }
        }
        truncate(s, kept)
    }
    dedup_by_key(s, key) { s.dedup_by(|a, b| key(a) == key(b)) }
    dedup(s) { s.dedup_by(|a, b| *a == *b) }
    splice(s, range, items) {
        let (items, (start, _)) = (iterate(items), bounds(s, range));
        let removed = s.drain(range);
        let tail = owned(s.split_off(start));
        for item in items {
            insert(s, len(s), item);
        }
        s.append(tail);
        if is_quiet(items) {
            removed
        } else {
            generator(|emit, resumable| {
                refuse("`splice` draws its new items after the old ones, and the derivative before; `collect` them first")
            })
        }
    }
    extract_if(s, range, holds) {
        let ((start, end), n) = (bounds(s, range), len(s));
        assert!(start <= end && end <= n, "the range is out of bounds");
        let (mut i, mut end) = (start, end);
        generator(|emit, resumable| {
            while i < end {
                if holds(at(s, i)) {
                    end -= 1;
                    emit(remove(s, i));
                } else {
                    i += 1;
                }
            }
        })
    }
    make_contiguous(s) { virtual_slice(len(s), |i| at(s, i)) }
};
