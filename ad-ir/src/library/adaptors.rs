//! The methods of iterators that make another. Each calls the user's closures exactly when `std` does.

use super::{Definition, shelf};

pub(super) const ADAPTORS: &[Definition] = shelf! {
    into_iter(it) { it }
    by_ref(it) {
        with_size(
            generator(|emit, _resumable| {
                let resumable = true;
                for x in it {
                    emit(x);
                }
            }),
            || size(it),
        )
    }
    fuse(it) {
        if is_indexed(it) {
            it
        } else {
            let mut ended = false;
            let run = |emit, resumable, folding| {
                if !ended {
                    for x in it {
                        emit(x);
                    }
                    ended = true;
                }
            };
            with_size(generator(run, || it.rev()), || size(it))
        }
    }
    map(it, f) {
        if is_indexed(it) {
            indexed(count(it), |i| f(nth(it, i)), is_pure(it) && is_pure(f))
        } else {
            with_size(
                generator(
                    |emit, resumable, folding| {
                        for x in it {
                            emit(f(x));
                        }
                    },
                    || it.rev().map(f),
                ),
                || size(it),
            )
        }
    }
    inspect(it, f) {
        with_size(
            generator(|emit, resumable, folding| {
                for x in it {
                    f(&x);
                    emit(x);
                }
            }),
            || size(it),
        )
    }
    copied | cloned(it) { it.map(|x| duplicate(x)) }
    enumerate(it) {
        if is_indexed(it) {
            indexed(count(it), |i| (i, nth(it, i)), is_pure(it))
        } else {
            let mut n = 0usize;
            with_size(
                generator(|emit, resumable, folding| {
                    for x in it {
                        let i = n;
                        n += 1;
                        emit((i, x));
                    }
                }),
                || size(it),
            )
        }
    }
    zip(it, other) {
        if is_pure(it) && is_pure(other) {
            indexed(count(it).min(count(other)), |i| (nth(it, i), nth(other, i)), true)
        } else {
            let pairs = generator(|emit, resumable, outer_folding| {
                // Where std knows both lengths, it does not ask for an item that would find no partner.
                let knows_lengths = || {
                    are_indexed(it, other)
                        || is_folded(outer_folding)
                            && (are_counted(it, other) || are_indexed_in_folds(it, other))
                };
                let is_spent = || {
                    (!is_quiet(it) || has_tail(other))
                        && is_possible(knows_lengths)
                        && (size(other) == 0 || has_tail(it) && size(it) == 0)
                        && knows_lengths()
                };
                if !is_spent() {
                    for x in it {
                        match other.next() {
                            Some(y) => emit((x, y)),
                            None => break,
                        }
                        if is_spent() {
                            break;
                        }
                    }
                }
            });
            with_size(pairs, || size(it).min(size(other)))
        }
    }
    rev(it) {
        if is_indexed(it) {
            let n = count(it);
            indexed(n, |i| nth(it, n - 1 - i), is_pure(it))
        } else {
            backwards(it)
        }
    }
    skip(it, n) {
        let n = index(n);
        if is_pure(it) {
            indexed(count(it).saturating_sub(n), |i| nth(it, n + i), true)
        } else {
            let mut left = n;
            let run = |emit, resumable, outer_folding| {
                let folding = || is_folded(outer_folding) && left == 0;
                for x in it {
                    if left > 0 {
                        left -= 1;
                    } else {
                        emit(x);
                    }
                }
                left = 0;
            };
            // From the back, the skipped items are never made.
            let backwards = || {
                if is_indexed(it) { it.rev().take(count(it).saturating_sub(n)) } else { no_way_back(it) }
            };
            with_size(generator(run, backwards), || size(it).saturating_sub(left))
        }
    }
    take(it, n) {
        let mut left = index(n);
        if is_pure(it) {
            indexed(count(it).min(left), |i| nth(it, i), true)
        } else {
            let run = |emit, resumable, outer_folding| {
                let knows_length = || are_indexed(it) && is_folded(outer_folding);
                let is_empty =
                    || has_tail(it) && is_possible(knows_length) && size(it) == 0 && knows_length();
                if left > 0 && !is_empty() {
                    for x in it {
                        left -= 1;
                        emit(x);
                        if left == 0 {
                            break;
                        }
                    }
                    // An answer of `None` counts too.
                    if resumable {
                        left = left.saturating_sub(1);
                    }
                }
            };
            with_size(generator(run), || size(it).min(left))
        }
    }
    step_by(it, step) {
        let (step, mut wait) = (index(step), 0usize);
        assert!(step != 0, "assertion failed: step != 0");
        if is_pure(it) {
            indexed(count(it).div_ceil(step), |i| nth(it, i * step), true)
        } else {
            let run = |emit, resumable| {
                for x in it {
                    if wait > 0 {
                        wait -= 1;
                    } else {
                        wait = step - 1;
                        emit(x);
                    }
                }
                wait = step - 1;
            };
            let backwards = || {
                if is_indexed(it) {
                    let gap = count(it).saturating_sub(1) % step;
                    it.rev().skip(gap).step_by(step)
                } else {
                    no_way_back(it)
                }
            };
            with_size(generator(run, backwards), || size(it).saturating_sub(wait).div_ceil(step))
        }
    }
    chain(it, other) {
        let mut ended = false;
        let run = |emit, resumable, folding| {
            if !ended {
                for x in it {
                    emit(x);
                }
                ended = true;
            }
            for x in other {
                emit(x);
            }
        };
        with_size(generator(run, || other.rev().chain(it.rev())), || size(it).saturating_add(size(other)))
    }
    cycle(it) {
        if is_pure(it) {
            let n = count(it);
            indexed(if n == 0 { 0 } else { endless() }, |i| nth(it, i % n), true)
        } else if is_indexed(it) {
            // Each round starts from a new clone.
            let (n, round) = (count(it), fork(it));
            indexed(
                if n == 0 { 0 } else { endless() },
                |i| {
                    if i % n == 0 {
                        restore(round, it);
                    }
                    nth(round, i % n)
                },
                false,
            )
        } else {
            let round = fork(it);
            generator(|emit, resumable| {
                let mut is_fresh = false;
                loop {
                    for x in round {
                        is_fresh = false;
                        emit(x);
                    }
                    if is_fresh {
                        break;
                    }
                    restore(round, it);
                    is_fresh = true;
                }
            })
        }
    }
    filter(it, keep) {
        generator(
            |emit, resumable, folding| {
                for x in it {
                    if keep(&x) {
                        emit(x);
                    }
                }
            },
            || it.rev().filter(keep),
        )
    }
    filter_map(it, f) {
        generator(
            |emit, resumable, folding| {
                for x in it {
                    if let Some(y) = option(f(x)) {
                        emit(y);
                    }
                }
            },
            || it.rev().filter_map(f),
        )
    }
    take_while(it, keep) {
        let mut ended = false;
        generator(|emit, resumable| {
            if !ended {
                for x in it {
                    if keep(&x) {
                        emit(x);
                    } else {
                        ended = true;
                        break;
                    }
                }
            }
        })
    }
    skip_while(it, skip) {
        let mut skipping = true;
        generator(|emit, resumable, outer_folding| {
            let folding = || is_folded(outer_folding) && !skipping;
            for x in it {
                if !(skipping && skip(&x)) {
                    skipping = false;
                    emit(x);
                }
            }
        })
    }
    map_while(it, f) {
        generator(|emit, resumable| {
            for x in it {
                match option(f(x)) {
                    Some(y) => emit(y),
                    None => break,
                }
            }
        })
    }
    scan(it, start, f) {
        let state = owned(start);
        it.map_while(|x| f(state, x))
    }
    flat_map(it, f) { it.map(f).flatten() }
    flatten(it) {
        let (mut outer, mut inner) = (0usize, 0usize);
        let run = |emit, resumable, folding| {
            if !resumable {
                for items in it {
                    for x in items {
                        emit(x);
                    }
                }
            } else if is_pure(it) {
                while outer < count(it) {
                    let items = iterate(nth(it, outer));
                    if !is_pure(items) {
                        refuse("the derivative cannot pause this nested iterator; `collect` it first")
                    }
                    while inner < count(items) {
                        inner += 1;
                        emit(nth(items, inner - 1));
                    }
                    (outer, inner) = (outer + 1, 0);
                }
            } else {
                refuse("the derivative cannot pause this nested iterator; `collect` it first")
            }
        };
        // It is asked for only if the items are arrays, and one that is never paused need only say that
        // it is not spent.
        let left = || {
            if !is_pure(it) {
                endless()
            } else if outer < count(it) {
                (count(it) - outer) * count(iterate(nth(it, outer))) - inner
            } else {
                0usize
            }
        };
        with_size(generator(run, || it.rev().flat_map(|items| iterate(items).rev())), left)
    }
    peekable(it) {
        let (mut held, mut ahead) = (None, false);
        let items = generator(|emit, resumable, folding| {
            loop {
                if !ahead {
                    held = 'drawn: {
                        let resumable = true;
                        for x in it {
                            break 'drawn Some(x);
                        }
                        None
                    };
                }
                ahead = false;
                match held {
                    Some(x) => emit(x),
                    None => break,
                }
            }
        });
        let items = with_size(items, || {
            if !ahead {
                size(it)
            } else if held.is_some() {
                size(it).saturating_add(1)
            } else {
                0usize
            }
        });
        with_extra(items, || {
            if !ahead {
                held = it.next();
                ahead = true;
            }
            &mut held
        })
    }
};
