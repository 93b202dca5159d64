//! The methods of `Itertools`. `shape` is a tuple as long as those that the call makes.
//!
//! A method with the parameters `all` and `chosen` only compares or counts its items. They are collected into `all`,
//! and itertools' own method chooses among their positions.
//!
//! A `MinMaxResult` or an `EitherOrBoth` is a pair of `Option`s.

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
    position_max_by_key | position_min_by_key(all, chosen) { chosen }
    minmax | minmax_by | minmax_by_key(all, chosen) {
        let item = |i| duplicate(at(all, i));
        match option(chosen) {
            Some((least, most)) => (Some(item(index(least))), if len(all) > 1 { Some(item(index(most))) } else { None }),
            _ => (None, None),
        }
    }
    k_largest | k_largest_by | k_largest_by_key | k_smallest | k_smallest_by | k_smallest_by_key(all, chosen) { iterate(picked(all, chosen)) }
    sorted | sorted_unstable | sorted_unstable_by_key(all, chosen) { iterate(picked(all, chosen)) }
    max_set_by | max_set_by_key | min_set_by | min_set_by_key(all, chosen) { picked(all, chosen) }
    combinations | combinations_with_replacement | permutations | powerset(all, chosen) {
        iterate(&chosen).map(|some| picked(all, some))
    }
    chunks(it, n) {
        expect_repeatable(it);
        let (n, total) = (index(n), count(it));
        assert!(n != 0);
        indexed(total.div_ceil(n), |i| indexed(n.min(total - i * n), |j| nth(it, i * n + j), true), true)
    }
    dropping(it, n) {
        it.by_ref().take(n).for_each(|_| {});
        it
    }
    zip_longest(it, other) {
        let (it, other) = (it.fuse(), iterate(other).fuse());
        generator(|emit, resumable| {
            loop {
                let (a, b) = (it.next(), other.next());
                if a.is_none() && b.is_none() {
                    break;
                }
                emit((a, b));
            }
        })
    }
    merge(it, other) { it.merge_by(other, |a, b| *a <= *b) }
    merge_by(it, other, is_first) {
        let (it, other) = (it.peekable(), iterate(other).peekable());
        generator(|emit, resumable| {
            loop {
                let takes_first = match (it.peek(), other.peek()) {
                    (Some(a), Some(b)) => is_first(a, b),
                    (a, _) => a.is_some(),
                };
                match if takes_first { it.next() } else { other.next() } {
                    Some(x) => emit(x),
                    _ => break,
                }
            }
        })
    }
    dedup(it) { it.dedup_by(|a, b| *a == *b) }
    dedup_by(it, are_same) {
        let it = it.peekable();
        generator(|emit, resumable| {
            while let Some(x) = it.next() {
                while it.next_if(|next| are_same(&x, next)).is_some() {}
                emit(x);
            }
        })
    }
    map_ok(it, f) { it.map(|x| option(x, Ok(())).map(f)) }
    fold_ok(it, start, f) { it.try_fold(start, |state, x| option(x, Ok(())).map(|x| f(state, x))) }
    fold_options(it, start, f) { it.try_fold(start, |state, x| option(x).map(|x| f(state, x))) }
    sum1 | product1(has_items, total) { if *has_items { Some(total) } else { None } }
    try_collect | multiunzip(collected) { collected }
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
