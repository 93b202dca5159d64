//! The free functions of `std::mem` and `std::iter`.

use super::{Definition, shelf};

pub(super) const FUNCTIONS: &[Definition] = shelf! {
    swap(a, b) { swap(a, b) }
    replace(place, new) {
        let old = owned(new);
        swap(place, old);
        *old
    }
    take(place) {
        let old = owned(rt::default_like(&*place));
        swap(place, old);
        *old
    }
    zip(a, b) { iterate(a).zip(b) }
    once(item) { indexed(1, |_| item, true) }
    repeat(item) { indexed(endless(), |_| duplicate(&item), true) }
    repeat_n(item, n) { indexed(index(n), |_| duplicate(&item), true) }
    repeat_with(make) { indexed(endless(), |_| make(), is_pure(make)) }
    from_fn(f) {
        generator(|emit, resumable| {
            while let Some(x) = option(f()) {
                emit(x);
            }
        })
    }
    successors(first, f) {
        let mut next = option(first);
        generator(|emit, resumable| {
            while let Some(x) = next {
                next = option(f(&x));
                emit(x);
            }
        })
    }
};
