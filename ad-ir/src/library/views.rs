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
    rchunks_exact(s, size) {
        let (size, n) = (index(size), len(s));
        assert!(size != 0, "chunk size must be non-zero");
        with_extra(indexed(n / size, |i| part(s, n - (i + 1) * size, size), true), || part(s, 0, n % size))
    }
    split_at_checked | split_at_mut_checked(s, mid) {
        let (mid, n) = (index(mid), len(s));
        if mid <= n { Some((part(s, 0, mid), part(s, mid, n - mid))) } else { None }
    }
    split(s, is_separator) {
        reversible(runs(s, endless(), is_separator), || runs_from_the_back(s, endless(), is_separator))
    }
    rsplit(s, is_separator) {
        reversible(runs_from_the_back(s, endless(), is_separator), || runs(s, endless(), is_separator))
    }
    splitn(s, most, is_separator) { runs(s, index(most), is_separator) }
    rsplitn(s, most, is_separator) { runs_from_the_back(s, index(most), is_separator) }
    split_inclusive(s, is_last) {
        let mut start = 0usize;
        generator(|emit, resumable| {
            while start < len(s) {
                let first = start;
                loop {
                    start += 1;
                    if is_last(at(s, start - 1)) || start == len(s) {
                        break;
                    }
                }
                emit(part(s, first, start - first));
            }
        })
    }
    chunk_by(s, is_alike) {
        let mut start = 0usize;
        generator(|emit, resumable| {
            while start < len(s) {
                let first = start;
                start += 1;
                while start < len(s) && is_alike(at(s, start - 1), at(s, start)) {
                    start += 1;
                }
                emit(part(s, first, start - first));
            }
        })
    }
    strip_prefix(s, prefix) {
        if s.starts_with(prefix) { Some(part(s, len(prefix), len(s) - len(prefix))) } else { None }
    }
    strip_suffix(s, suffix) { if s.ends_with(suffix) { Some(part(s, 0, len(s) - len(suffix))) } else { None } }
    range(s, range) {
        let ((start, end), n) = (bounds(s, range), len(s));
        assert!(start <= end && end <= n, "the range is out of bounds");
        indexed(end - start, |i| at(s, start + i), true)
    }
    each_ref | each_mut(s) { each_of(s) }
    as_flattened(s) {
        let width = if len(s) > 0 { len(at(s, 0)) } else { 0usize };
        virtual_slice(len(s) * width, |i| at(at(s, i / width), i % width))
    }
    to_vec(s) { to_vec(part(s, 0, len(s))) }
    concat | into_flattened(s) {
        let out = owned(empty_vec(0));
        for row in s {
            out.extend_from_slice(row);
        }
        *out
    }
    join | connect(s, between) {
        let out = owned(empty_vec(0));
        for i in 0..len(s) {
            if i > 0 {
                if is_like_rows(between, s) {
                    out.extend_from_slice(between);
                } else {
                    insert(out, len(out), duplicate(between));
                }
            }
            out.extend_from_slice(at(s, i));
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
