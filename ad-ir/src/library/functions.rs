//! The free functions of `std`. `lower/path.rs` has the module of each.

use super::{Definition, shelf};

pub(super) const FUNCTIONS: &[Definition] = shelf! {
    swap(a, b) { swap(a, b) }
    replace(place, new) {
        if is_cursor(place) {
            let old = *place;
            *place = new;
            old
        } else {
            let old = owned(new);
            swap(place, old);
            *old
        }
    }
    take(place) {
        if is_cursor(place) {
            vacate(place)
        } else {
            let old = owned(rt::default_like(&*place));
            swap(place, old);
            *old
        }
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
    chain(a, b) { iterate(a).chain(b) }
    once_with(make) { indexed(1, |_| make(), false) }
    black_box | identity(x) { x }
    from_ref | from_mut(x) { virtual_slice(1, |_| x) }
    max_by(a, b, order) { if rt::is_greater(order(&a, &b)) { a } else { b } }
    min_by(a, b, order) { if rt::is_greater(order(&a, &b)) { b } else { a } }
};
