//! The methods of rayon's chains that `std` has under no name. Each runs as it does where rayon never splits.

use super::{Definition, shelf};

pub(super) const RAYON: &[Definition] = shelf! {
    par_reduce(it, identity, f) { it.fold(identity(), f) }
    par_fold(it, identity, f) {
        let total = it.fold(identity(), f);
        indexed(1, |_| duplicate(&total), true)
    }
    par_fold_with(it, start, f) { it.par_fold(|| start, f) }
    par_map_init(it, make, f) { it.par_map_with(make(), f) }
    par_map_with(it, start, f) {
        let state = owned(start);
        it.map(|x| f(state, x))
    }
    par_for_each_init(it, make, f) { it.par_for_each_with(make(), f) }
    par_for_each_with(it, start, f) {
        let state = owned(start);
        it.for_each(|x| f(state, x))
    }
    par_zip_eq(it, other) {
        let other = iterate(other);
        let (n, m) = (size(it), size(other));
        assert!(n == m, "iterators must have the same length");
        it.zip(other)
    }
    par_collect_into_vec(it, out) {
        truncate(out, 0);
        for x in it {
            insert(out, len(out), x);
        }
    }
};
