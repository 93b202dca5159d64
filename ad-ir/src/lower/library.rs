//! The standard library's methods, written in the Rust that lowering understands.
//!
//! These are lowered like the user's closures, so they need no derivative rules of their own. A
//! free function here is an intrinsic (`intrinsic.rs`), `rt::f(..)` is run as it stands, and `true`
//! and `false` are decided at compile time. A sequence `s` is a reference, which is unique in a
//! method whose name ends in `_mut`. A generator's `for` loops resume where they stopped if
//! `resumable` is true.
//!
//! A `for` loop draws as `fold` does if a variable `folding` says so, and otherwise as `next` does;
//! `markers.rs` says why that matters. It is a `bool`, or a closure that gives one. An adaptor whose `fold`
//! is that of its source names it as its generator's third parameter.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shelf {
    /// Methods that view a sequence.
    View,
    /// Methods that change one.
    Edit,
    Adaptor,
    Consumer,
    /// Methods of `Option` and `Result`.
    Variant,
    /// Free functions of `std`.
    Function,
    /// Parts of methods that lowering puts together itself.
    Part,
}

macro_rules! library {
    ($($shelf:ident { $($($name:ident)|+ ($($parameter:ident),*) $body:tt)* })*) => {
        const LIBRARY: &[(Shelf, &[&str], &[&str], &str)] = &[$($(
            (Shelf::$shelf, &[$(stringify!($name)),+], &[$(stringify!($parameter)),*], stringify!($body)),
        )*)*];
    };
}

/// The definition of `name` with this many parameters, the receiver among them.
pub fn find(shelf: Shelf, name: &str, arity: usize) -> Option<(&'static [&'static str], &'static str)> {
    let fits = |(on, names, parameters, _): &&(Shelf, &[&str], &[&str], &str)| {
        *on == shelf && names.contains(&name) && parameters.len() == arity
    };
    LIBRARY.iter().find(fits).map(|&(.., parameters, body)| (parameters, body))
}

pub fn holds(shelf: Shelf, name: &str) -> bool {
    LIBRARY.iter().any(|(on, names, ..)| *on == shelf && names.contains(&name))
}

pub fn is_method(name: &str) -> bool {
    let shelves = [Shelf::View, Shelf::Edit, Shelf::Adaptor, Shelf::Consumer, Shelf::Variant];
    shelves.into_iter().any(|shelf| holds(shelf, name)) || name == "sum" || name == "product"
}

/// Whether the method only sets up a view or an iterator.
pub fn is_lazy(name: &str) -> bool {
    let name = name.strip_suffix("_mut").unwrap_or(name);
    holds(Shelf::Adaptor, name)
        || ["iter", "indexed_iter", "into_iter", "windows", "chunks", "chunks_exact"].contains(&name)
}

library! {
    View {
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
        last | back(s) { let n = len(s); if n > 0 { Some(at(s, n - 1)) } else { None } }
        split_first(s) { let n = len(s); if n > 0 { Some((at(s, 0), part(s, 1, n - 1))) } else { None } }
        split_last(s) { let n = len(s); if n > 0 { Some((at(s, n - 1), part(s, 0, n - 1))) } else { None } }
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
            indexed(n.div_ceil(size), |i| { let end = n - i * size; part(s, end.saturating_sub(size), size.min(end)) }, true)
        }
        split_at_checked(s, mid) { if index(mid) <= len(s) { Some(s.split_at(mid)) } else { None } }
        to_vec(s) { to_vec(part(s, 0, len(s))) }
        concat(s) {
            let out = owned(empty_vec(0));
            for row in s { out.extend_from_slice(row); }
            *out
        }
        repeat(s, times) {
            let out = owned(empty_vec(0));
            for _ in 0..index(times) { out.extend_from_slice(s); }
            *out
        }
    }
    Edit {
        push | push_back(s, item) { insert(s, len(s), item) }
        push_front(s, item) { insert(s, 0, item) }
        pop | pop_back(s) { let n = len(s); if n > 0 { Some(remove(s, n - 1)) } else { None } }
        pop_front(s) { if len(s) > 0 { Some(remove(s, 0)) } else { None } }
        insert(s, i, item) { insert(s, index(i), item) }
        remove(s, i) { if is_vec(s) { remove(s, index(i)) } else { own_remove(s, i) } }
        swap_remove(s, i) { let last = len(s).wrapping_sub(1); s.swap(i, last); remove(s, last) }
        swap_remove_back(s, i) {
            let n = len(s);
            if index(i) < n {
                s.swap(i, n - 1);
                Some(remove(s, n - 1))
            } else {
                None
            }
        }
        swap_remove_front(s, i) { if index(i) < len(s) { s.swap(i, 0); Some(remove(s, 0)) } else { None } }
        truncate(s, n) { truncate(s, index(n)) }
        clear(s) { truncate(s, 0) }
        reserve | reserve_exact(s, _n) {}
        shrink_to_fit(s) {}
        resize(s, n, item) {
            let n = index(n);
            truncate(s, n);
            for i in len(s)..n { insert(s, i, duplicate(&item)); }
        }
        swap(s, i, j) { swap(checked_at(s, index(i)), checked_at(s, index(j))) }
        fill(s, item) { for i in 0..len(s) { *at(s, i) = duplicate(&item); } }
        fill_with(s, make) { for i in 0..len(s) { *at(s, i) = make(); } }
        copy_from_slice | clone_from_slice(s, from) {
            let (n, m) = (len(s), len(from));
            assert!(n == m, "source slice length ({}) does not match destination slice length ({})", m, n);
            for i in 0..n { *at(s, i) = duplicate(at(from, i)); }
        }
        swap_with_slice(s, other) {
            let (n, m) = (len(s), len(other));
            assert!(n == m, "destination and source slices have different lengths");
            for i in 0..n { swap(at(s, i), at(other, i)); }
        }
        copy_within(s, from, to) {
            let (copy, to) = (to_vec(&s[from]), index(to));
            s[to..to + len(&copy)].copy_from_slice(&copy)
        }
        reverse(s) { let n = len(s); for i in 0..n / 2 { swap(at(s, i), at(s, n - 1 - i)); } }
        rotate_left(s, by) {
            let (by, n) = (index(by), len(s));
            assert!(by <= n, "mid > len");
            for i in 0..by / 2 { swap(at(s, i), at(s, by - 1 - i)); }
            for i in 0..(n - by) / 2 { swap(at(s, by + i), at(s, n - 1 - i)); }
            s.reverse()
        }
        rotate_right(s, by) { s.rotate_left(len(s).wrapping_sub(index(by))) }
        extend_from_slice(s, from) {
            let n = len(s);
            for i in 0..len(from) { insert(s, n + i, duplicate(at(from, i))); }
        }
        extend_from_within(s, range) { let copy = to_vec(&s[range]); s.extend_from_slice(&copy) }
        extend(s, items) {
            let items = iterate(items);
            let folding = || are_counted(items);
            for item in items { insert(s, len(s), copied(item)); }
        }
        append(s, other) { s.extend_from_slice(other); truncate(other, 0) }
        split_off(s, mid) {
            let (mid, n) = (index(mid), len(s));
            assert!(mid <= n, "`at` out of bounds");
            let tail = if is_vec(s) { to_vec(part(s, mid, n - mid)) } else {
                let tail = owned(rt::default_like(&*s));
                for i in mid..n { insert(tail, i - mid, duplicate(at(s, i))); }
                *tail
            };
            truncate(s, mid);
            tail
        }
        drain(s, range) {
            let ((start, end), n) = (bounds(s, range), len(s));
            assert!(start <= end && end <= n, "the range to drain is out of bounds");
            let taken = owned(to_vec(part(s, start, end - start)));
            for i in end..n { swap(at(s, start + i - end), at(s, i)); }
            truncate(s, n - (end - start));
            indexed(len(taken), |i| take_at(taken, i), true)
        }
        resize_with(s, n, make) { let n = index(n); truncate(s, n); for i in len(s)..n { insert(s, i, make()); } }
        retain | retain_mut(s, keep) {
            let mut kept = 0usize;
            for i in 0..len(s) {
                if keep(at(s, i)) { swap(at(s, kept), at(s, i)); kept += 1; }
            }
            truncate(s, kept)
        }
    }
    Adaptor {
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
            if is_indexed(it) { it } else {
                let mut ended = false;
                let run = |emit, resumable, folding| if !ended { for x in it { emit(x); } ended = true; };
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
            if is_indexed(it) { let n = count(it); indexed(n, |i| nth(it, n - 1 - i), is_pure(it)) }
            else { backwards(it) }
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
            if is_pure(it) { indexed(count(it).div_ceil(step), |i| nth(it, i * step), true) } else {
                let run = |emit, resumable| {
                    for x in it { if wait > 0 { wait -= 1; } else { wait = step - 1; emit(x); } }
                    wait = step - 1;
                };
                let backwards = || if is_indexed(it) {
                    let gap = count(it).saturating_sub(1) % step;
                    it.rev().skip(gap).step_by(step)
                } else { no_way_back(it) };
                with_size(generator(run, backwards), || size(it).saturating_sub(wait).div_ceil(step))
            }
        }
        chain(it, other) {
            let mut ended = false;
            let run = |emit, resumable, folding| {
                if !ended { for x in it { emit(x); } ended = true; }
                for x in other { emit(x); }
            };
            with_size(generator(run, || other.rev().chain(it.rev())), || size(it).saturating_add(size(other)))
        }
        cycle(it) {
            if !is_indexed(it) {
                refuse("the derivative cannot repeat this iterator; `collect` it before `cycle`")
            }
            let n = count(it);
            let total = if n == 0 { 0 } else { endless() };
            if is_pure(it) {
                indexed(total, |i| nth(it, i % n), true)
            } else {
                // Each round starts from a new clone.
                let round = fork(it);
                indexed(
                    total,
                    |i| {
                        if i % n == 0 {
                            restore(round, it);
                        }
                        nth(round, i % n)
                    },
                    false,
                )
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
            generator(|emit, resumable| if !ended { for x in it { if keep(&x) { emit(x); } else { ended = true; break; } } })
        }
        skip_while(it, skip) {
            let mut skipping = true;
            generator(|emit, resumable, outer_folding| {
                let folding = || is_folded(outer_folding) && !skipping;
                for x in it { if !(skipping && skip(&x)) { skipping = false; emit(x); } }
            })
        }
        map_while(it, f) { generator(|emit, resumable| for x in it { match option(f(x)) { Some(y) => emit(y), None => break } }) }
        scan(it, start, f) { let state = owned(start); it.map_while(|x| f(state, x)) }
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
                held.as_ref()
            })
        }
    }
    Consumer {
        next(it) { let resumable = true; for x in it { return Some(x); } None }
        next_back(it) { if count(it) > 0 { shorten(it); Some(nth(it, count(it))) } else { None } }
        rfind(it, holds) {
            if is_indexed(it) { while let Some(x) = it.next_back() { if holds(&x) { return Some(x); } } None }
            else if is_shared(it) { no_way_back(it) }
            else { it.rev().find(holds) }
        }
        nth(it, n) {
            if is_skippable(it) {
                advance(it, index(n).min(count(it)));
                it.next()
            } else {
                it.by_ref().skip(n).next()
            }
        }
        peek | remainder | into_remainder(it) { extra(it) }
        clone(it) { fork(it) }
        len(it) { size(it) }
        count(it) {
            if is_skippable(it) {
                count(it)
            } else {
                let folding = true;
                let mut n = 0usize;
                for _ in it {
                    n += 1;
                }
                n
            }
        }
        last(it) {
            if is_skippable(it) { it.next_back() }
            else { let folding = true; let mut last = None; for x in it { last = Some(x); } last }
        }
        for_each(it, f) { let folding = true; for x in it { f(x); } }
        fold(it, start, f) {
            let folding = true;
            let mut state = start;
            for x in it {
                state = f(state, x);
            }
            state
        }
        rfold(it, start, f) { it.rev().fold(start, f) }
        try_fold(it, start, f) {
            let (mut state, resumable) = (start, true);
            for x in it { let next = option(f(state, x)); match next { Some(value) => state = value, _ => return failure(next) } }
            success(state)
        }
        try_for_each(it, f) { it.try_fold((), |_, x| f(x)) }
        reduce(it, f) {
            let mut state = None;
            let folding = || state.is_some();
            for x in it { match state { None => state = Some(x), Some(earlier) => state = Some(f(earlier, x)) } }
            state
        }
        max_by(it, order) { it.reduce(|a, b| if rt::is_greater(order(&a, &b)) { a } else { b }) }
        min_by(it, order) { it.reduce(|a, b| if rt::is_greater(order(&a, &b)) { b } else { a }) }
        max_by_key(it, key) {
            it.map(|x| (key(&x), x)).reduce(|a, b| if exceeds(&a.0, &b.0) { a } else { b }).map(|best| best.1)
        }
        min_by_key(it, key) {
            it.map(|x| (key(&x), x)).reduce(|a, b| if exceeds(&a.0, &b.0) { b } else { a }).map(|best| best.1)
        }
        max(it) { it.reduce(|a, b| if exceeds(&a, &b) { a } else { b }) }
        min(it) { it.reduce(|a, b| if exceeds(&a, &b) { b } else { a }) }
        any(it, holds) { let resumable = is_shared(it); for x in it { if holds(x) { return true; } } false }
        all(it, holds) { !it.any(|x| !holds(x)) }
        find(it, holds) { let resumable = is_shared(it); for x in it { if holds(&x) { return Some(x); } } None }
        find_map(it, f) { it.by_ref().filter_map(f).next() }
        position(it, holds) {
            let (mut n, resumable) = (0usize, is_shared(it));
            for x in it { if holds(x) { return Some(n); } n += 1; }
            None
        }
        rposition(it, holds) {
            while let Some(x) = it.next_back() {
                if holds(x) {
                    return Some(count(it));
                }
            }
            None
        }
    }
    Variant {
        is_some | is_ok(o) { match o { Some(_) => true, _ => false } }
        is_none | is_err(o) { match o { Some(_) => false, _ => true } }
        is_some_and | is_ok_and(o, f) { o.map_or(false, f) }
        is_none_or(o, f) { o.map_or(true, f) }
        unwrap(o) { match o { Some(x) => x, _ => { unwrap_failure(o); unreachable!() } } }
        expect(o, text) { match o { Some(x) => x, _ => { unwrap_failure(o, text); unreachable!() } } }
        unwrap_or(o, other) { match o { Some(x) => x, _ => other } }
        unwrap_or_default(o) { match o { Some(x) => x, _ => rt::default() } }
        unwrap_or_else(o, f) { match o { Some(x) => x, _ => recover(o, f) } }
        map_or(o, other, f) { match o { Some(x) => f(x), _ => other } }
        map_or_else(o, other, f) { match o { Some(x) => f(x), _ => recover(o, other) } }
        map(o, f) { match o { Some(x) => success(f(x), o), _ => failure(o) } }
        map_err(o, f) { match o { Ok(x) => Ok(x), Err(error) => Err(f(error)) } }
        and_then(o, f) { match o { Some(x) => like_failure(f(x), o), _ => failure(o) } }
        and(o, other) { match o { Some(_) => other, _ => failure(o) } }
        or(o, other) { match o { Some(x) => success(x, o), _ => other } }
        or_else(o, f) { match o { Some(x) => success(x, o), _ => recover(o, f) } }
        filter(o, keep) { match o { Some(x) => if keep(&x) { Some(x) } else { None }, _ => None } }
        zip(o, other) { match o { Some(x) => option(other).map(|y| (x, y)), _ => None } }
        flatten(o) { o.and_then(|x| x) }
        ok(o) { match o { Some(x) => Some(x), _ => None } }
        err(o) { match o { Ok(_) => None, Err(error) => Some(error) } }
        ok_or(o, error) { match o { Some(x) => Ok(x), _ => Err(error) } }
        ok_or_else(o, f) { match o { Some(x) => Ok(x), _ => Err(f()) } }
        copied | cloned(o) { o.map(|x| duplicate(x)) }
        as_ref | as_deref(o) {
            if is_result(o) { match &o { Ok(x) => Ok(x), Err(error) => Err(error) } }
            else { match &o { Some(x) => Some(x), _ => None } }
        }
        as_mut | as_deref_mut(o) {
            if is_result(o) { match &mut o { Ok(x) => Ok(x), Err(error) => Err(error) } }
            else { match &mut o { Some(x) => Some(x), _ => None } }
        }
        iter(o) { iterate(o.as_ref()) }
        iter_mut(o) { iterate(o.as_mut()) }
        into_iter(o) {
            let mut full = true;
            let items = generator(|emit, resumable| {
                if full {
                    full = false;
                    if let Some(x) = o {
                        emit(x);
                    }
                }
            });
            with_size(items, || if full && o.is_some() { 1usize } else { 0usize })
        }
    }
    Function {
        swap(a, b) { swap(a, b) }
        replace(place, new) { let old = owned(new); swap(place, old); *old }
        take(place) { let old = owned(rt::default_like(&*place)); swap(place, old); *old }
        zip(a, b) { iterate(a).zip(b) }
        once(item) { indexed(1, |_| item, true) }
        repeat(item) { indexed(endless(), |_| duplicate(&item), true) }
        repeat_n(item, n) { indexed(index(n), |_| duplicate(&item), true) }
        repeat_with(make) { indexed(endless(), |_| make(), is_pure(make)) }
        from_fn(f) { generator(|emit, resumable| while let Some(x) = option(f()) { emit(x); }) }
        successors(first, f) {
            let mut next = option(first);
            generator(|emit, resumable| while let Some(x) = next { next = option(f(&x)); emit(x); })
        }
    }
    Part {
        range | other_range(start, n) { indexed(n, |i| forward(start, i), true) }
        owning(s) { indexed(len(s), |i| take_at(s, i), true) }
        foreign(state) {
            let items = generator(|emit, resumable, folding| {
                let folds = is_folded(folding);
                while let Some(x) = rt::next(state, folds) { emit(x); }
            });
            with_size(items, || index(rt::items_left(&*state)))
        }
        sum(it, start) {
            let folding = true;
            let mut sum = start;
            for x in it {
                sum = sum + number(x, start);
            }
            sum
        }
        product(it, start) {
            let folding = true;
            let mut product = start;
            for x in it {
                product = product * number(x, start);
            }
            product
        }
        sum_of_objects(it, start) {
            let folding = true;
            let mut sum = start;
            for x in it {
                sum = sum + x;
            }
            sum
        }
        product_of_objects(it, start) {
            let folding = true;
            let mut product = start;
            for x in it {
                product = product * x;
            }
            product
        }
        try_sum(it, start, like) {
            it.try_fold(start, |sum, x| option(x, like).map(|x| sum + number(x, start)))
        }
        try_product(it, start, like) {
            it.try_fold(start, |product, x| option(x, like).map(|x| product * number(x, start)))
        }
        room(it) { if is_indexed(it) { count(it) } else { 0usize } }
        collect(it, out) {
            if is_indexed(it) {
                check_skipped(it);
                for i in 0..count(it) {
                    insert(out, i, nth(it, i));
                }
            } else {
                let folding =
                    || are_counted(it) && (!is_collected_in_place(it, out) || are_indexed_in_folds(it));
                for x in it {
                    insert(out, len(out), x);
                }
            }
            *out
        }
        collect_first(it, n, out) { *out = it.take(n).collect::<Vec<_>>(); *out }
        made_in_vain(it, n) { for i in 0..count(it).min(index(n)) { nth(it, i); } }
        refill(it, out) { check_skipped(it); for i in 0..count(it) { *at(out, i) = nth(it, i); } *out }
        try_collect(it, out, like) {
            for x in it { let x = option(x, like); match x { Some(x) => insert(out, len(out), x), _ => return failure(x) } }
            success(*out, like)
        }
        partition(it, holds, yes, no) {
            let folding = true;
            for x in it { if holds(&x) { insert(yes, len(yes), x); } else { insert(no, len(no), x); } }
            (*yes, *no)
        }
        unzip(it, left, right) {
            let folding = true;
            for (a, b) in it { insert(left, len(left), a); insert(right, len(right), b); }
            (*left, *right)
        }
        tabulate(out, n, f) { for i in 0..n { insert(out, i, f(i)); } *out }
        overwrite(out, n, f) { for i in 0..n { *at(out, i) = f(i); } *out }
        mapper(s, f) { |i| f(duplicate(at(s, i))) }
        lanes(all, n) { indexed(n, |i| nth_lane(all, i), true) }
        folded_by_subviews(items, n, order, start, f) {
            let out = owned(empty_vec(n));
            for i in 0..n { insert(out, i, duplicate(&start)); }
            for subview in items.chunks_exact(n.max(1)) {
                for step in 0..n {
                    let i = visited(order, step);
                    let folded = f(at(&*out, i), at(subview, i));
                    *at(out, i) = folded;
                }
            }
            *out
        }
        mapped_in_order(items, n, swaps, f) {
            let out = owned(empty_vec(n));
            for i in 0..len(&swaps) { swap(at(items, i), at(items, index(at(&swaps, i)))); }
            for i in 0..n { insert(out, i, f(duplicate(at(items, i)))); }
            for i in (0..len(&swaps)).rev() { swap(at(out, i), at(out, index(at(&swaps, i)))); }
            *out
        }
        joined(arrays) { let out = owned(empty_vec(0)); for array in arrays { append(out, array); } *out }
        mapped(s, f) { s.iter().copied().map(f).collect::<Vec<_>>() }
        mapped_together(s, other, f) { s.iter().zip(other).map(|(&a, &b)| f(a, b)).collect::<Vec<_>>() }
        made_from_pairs(s, f) { s.iter().map(|&(row, column)| f(row, column)).collect::<Vec<_>>() }
        made_blindly(s, f) { s.iter().map(|_| f()).collect::<Vec<_>>() }
        changed(s, f) { for x in s { f(x); } *s }
        permute(s, swaps) { for i in 0..len(s) { swap(at(s, i), at(s, index(at(&swaps, i)))); } }
        cloner(s) { |i| duplicate(checked_at(s, i)) }
        same_length(s, array) { let (n, m) = (len(s), len(array)); assert!(n == m, "could not convert slice to array"); }
        get_or_insert(place, new) { if place.is_none() { *place = Some(new); } place.as_mut().unwrap() }
        get_or_insert_with(place, make) { if place.is_none() { *place = Some(make()); } place.as_mut().unwrap() }
        then(holds, f) { if holds { Some(f()) } else { None } }
        then_some(holds, x) { if holds { Some(x) } else { None } }
        take(place) { let old = owned(rt::default_like(&*place)); swap(place, old); *old }
        replace(place, new) { let old = owned(Some(new)); swap(place, old); *old }
    }
}
