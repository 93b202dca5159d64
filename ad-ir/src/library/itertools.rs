//! The methods of `Itertools`. `shape` is a tuple as long as those that the call makes.

use super::{Definition, shelf};

pub(super) const ITERTOOLS: &[Definition] = shelf! {
    collect_vec(it) { it.collect::<Vec<_>>() }
    tuple_windows(it, shape) {
        let n = arity(shape);
        if is_skippable(it) {
            indexed(count(it).saturating_sub(n - 1), |i| tuple_of(shape, |j| nth(it, i + j)), true)
        } else {
            let (mut last, mut missing) = (None, n);
            generator(|emit, resumable| {
                for x in it {
                    let window = match last {
                        Some(earlier) => appended(without_first(earlier), x),
                        _ => tuple_of(shape, |_| duplicate(&x)),
                    };
                    last = Some(duplicate(&window));
                    missing = missing.saturating_sub(1);
                    if missing == 0 {
                        emit(window);
                    }
                }
            })
        }
    }
    circular_tuple_windows(it, shape) {
        if !is_pure(it) {
            refuse("the derivative cannot repeat this iterator; `collect` it before `circular_tuple_windows`")
        }
        let n = count(it);
        indexed(n, |i| tuple_of(shape, |j| nth(it, (i + j) % n)), true)
    }
    tuples(it, shape) {
        let n = arity(shape);
        if is_skippable(it) {
            indexed(count(it) / n, |i| tuple_of(shape, |j| nth(it, i * n + j)), true)
        } else {
            let it = it.fuse();
            generator(|emit, resumable| {
                while let Some(x) = drawn_tuple(it, shape) {
                    emit(x);
                }
            })
        }
    }
    next_tuple(it, shape) { drawn_tuple(it, shape) }
    collect_tuple(it, shape) { drawn_tuple(it, shape).filter(|_| it.next().is_none()) }
    tuple_combinations(it, shape) {
        if !is_pure(it) {
            refuse("the derivative cannot repeat this iterator; `collect` it before `tuple_combinations`")
        }
        let n = count(it);
        generator(|emit, resumable| {
            if resumable {
                refuse("the derivative cannot pause `tuple_combinations`; `collect` it first")
            }
            for a in 0..n {
                for b in a + 1..n {
                    if is_pair(shape) {
                        emit((nth(it, a), nth(it, b)));
                    } else {
                        for c in b + 1..n {
                            emit(tuple_of(shape, |j| nth(it, pick((a, b, c), j))));
                        }
                    }
                }
            }
        })
    }
    cartesian_product(it, other) { product_of(it, other) }
    zip_eq(it, other) {
        let other = iterate(other);
        generator(|emit, resumable| {
            for x in it {
                match other.next() {
                    Some(y) => emit((x, y)),
                    _ => panic!("itertools: .zip_eq() reached end of one iterator before the other"),
                }
            }
            let has_more = other.next().is_some();
            assert!(!has_more, "itertools: .zip_eq() reached end of one iterator before the other");
        })
    }
    interleave(it, other) {
        let (it, other, mut is_first) = (it.fuse(), iterate(other).fuse(), false);
        generator(|emit, resumable| {
            loop {
                is_first = !is_first;
                let next = if is_first { it.next().or_else(|| other.next()) } else { other.next().or_else(|| it.next()) };
                match next {
                    Some(x) => emit(x),
                    _ => break,
                }
            }
        })
    }
    take_while_inclusive(it, keep) {
        let mut ended = false;
        generator(|emit, resumable| {
            if !ended {
                for x in it {
                    ended = !keep(&x);
                    emit(x);
                    if ended {
                        break;
                    }
                }
            }
        })
    }
    pad_using(it, least, make) {
        let (it, mut made) = (it.fuse(), 0usize);
        generator(|emit, resumable| {
            for x in it {
                made += 1;
                emit(x);
            }
            while made < index(least) {
                made += 1;
                emit(make(made - 1));
            }
        })
    }
    positions(it, holds) { it.enumerate().filter_map(|(i, x)| if holds(x) { Some(i) } else { None }) }
    find_position(it, holds) { it.by_ref().enumerate().find(|(_, x)| holds(x)) }
    position_max_by(it, order) { it.enumerate().max_by(|a, b| order(&a.1, &b.1)).map(|best| best.0) }
    position_min_by(it, order) { it.enumerate().min_by(|a, b| order(&a.1, &b.1)).map(|best| best.0) }
    sorted_by(it, order) {
        let all = owned(it.collect::<Vec<_>>());
        all.sort_by(order);
        iterate(*all)
    }
    sorted_unstable_by(it, order) {
        let all = owned(it.collect::<Vec<_>>());
        all.sort_unstable_by(order);
        iterate(*all)
    }
    sorted_by_key(it, key) {
        let all = owned(it.collect::<Vec<_>>());
        all.sort_by_key(key);
        iterate(*all)
    }
};
