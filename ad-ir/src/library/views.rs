//! The methods that view a sequence.

use super::{Definition, shelf};

pub(super) const VIEWS: &[Definition] = shelf! {
    iter(s) { indexed(len(s), |i| at(s, i), true) }
    indexed_iter(s) { indexed(len(s), |i| (coordinates(&*s, i), at(s, i)), true) }
    as_slice | as_mut_slice | as_ref | as_mut(s) { part(s, 0, len(s)) }
    is_empty(s) { len(s) == 0 }
    get(s, i) {
        if is_range(i) {
            let (start, end) = bounds(s, i);
            // An inclusive end of `usize::MAX` has wrapped around.
            let has_wrapped = is_inclusive(i) && end == 0;
            if !has_wrapped && start <= end && end <= len(s) {
                Some(part(s, start, end - start))
            } else {
                None
            }
        } else {
            let i = index(i);
            if i < len(s) { Some(at(s, i)) } else { None }
        }
    }
    first | front(s) { if len(s) > 0 { Some(at(s, 0)) } else { None } }
    last | back(s) {
        let n = len(s);
        if n > 0 { Some(at(s, n - 1)) } else { None }
    }
    split_first(s) {
        let n = len(s);
        if n > 0 { Some((at(s, 0), part(s, 1, n - 1))) } else { None }
    }
    split_last(s) {
        let n = len(s);
        if n > 0 { Some((at(s, n - 1), part(s, 0, n - 1))) } else { None }
    }
    split_at(s, mid) {
        let (mid, n) = (index(mid), len(s));
        assert!(mid <= n, "mid > len");
        (part(s, 0, mid), part(s, mid, n - mid))
    }
    windows(s, size) {
        let size = index(size);
        assert!(size != 0, "window size must be non-zero");
        indexed(len(s).saturating_sub(size - 1), |i| part(s, i, size), true)
    }
    chunks(s, size) {
        let (size, n) = (index(size), len(s));
        assert!(size != 0, "chunk size must be non-zero");
        indexed(n.div_ceil(size), |i| part(s, i * size, size.min(n - i * size)), true)
    }
    chunks_exact(s, size) {
        let (size, n) = (index(size), len(s));
        assert!(size != 0, "chunk size must be non-zero");
        with_extra(indexed(n / size, |i| part(s, i * size, size), true), || part(s, n - n % size, n % size))
    }
    rchunks(s, size) {
        let (size, n) = (index(size), len(s));
        assert!(size != 0, "chunk size must be non-zero");
        indexed(
            n.div_ceil(size),
            |i| {
                let end = n - i * size;
                part(s, end.saturating_sub(size), size.min(end))
            },
            true,
        )
    }
    split_at_checked(s, mid) { if index(mid) <= len(s) { Some(s.split_at(mid)) } else { None } }
    to_vec(s) { to_vec(part(s, 0, len(s))) }
    concat(s) {
        let out = owned(empty_vec(0));
        for row in s {
            out.extend_from_slice(row);
        }
        *out
    }
    repeat(s, times) {
        let out = owned(empty_vec(0));
        for _ in 0..index(times) {
            out.extend_from_slice(s);
        }
        *out
    }
};
