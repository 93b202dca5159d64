//! The methods that view a slice as arrays. `n` is the length of those, which the call states or its uses show.

use super::{Definition, shelf};

pub(super) const CHUNKS: &[Definition] = shelf! {
    first_chunk(s, n) { if n <= len(s) { Some(array_at(s, 0, n)) } else { None } }
    last_chunk(s, n) { if n <= len(s) { Some(array_at(s, len(s) - n, n)) } else { None } }
    split_first_chunk(s, n) {
        if n <= len(s) { Some((array_at(s, 0, n), part(s, n, len(s) - n))) } else { None }
    }
    split_last_chunk(s, n) {
        if n <= len(s) { Some((part(s, 0, len(s) - n), array_at(s, len(s) - n, n))) } else { None }
    }
    as_array(s, n) { if n == len(s) { Some(array_at(s, 0, n)) } else { None } }
    as_chunks(s, n) {
        assert!(n != 0, "chunk size must be non-zero");
        let rest = len(s) % n;
        (virtual_slice(len(s) / n, |i| array_at(s, i * n, n)), part(s, len(s) - rest, rest))
    }
    as_rchunks(s, n) {
        assert!(n != 0, "chunk size must be non-zero");
        let rest = len(s) % n;
        (part(s, 0, rest), virtual_slice(len(s) / n, |i| array_at(s, rest + i * n, n)))
    }
    array_windows(s, n) {
        assert!(n != 0, "window size must be non-zero");
        indexed(len(s).saturating_sub(n - 1), |i| array_at(s, i, n), true)
    }
};
