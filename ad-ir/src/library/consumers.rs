//! The methods of iterators that draw items.

use super::{Definition, shelf};

pub(super) const CONSUMERS: &[Definition] = shelf! {
    next(it) {
        let resumable = true;
        for x in it {
            return Some(x);
        }
        None
    }
    next_back(it) {
        if count(it) > 0 {
            shorten(it);
            Some(nth(it, count(it)))
        } else {
            None
        }
    }
    rfind(it, holds) {
        if is_indexed(it) {
            while let Some(x) = it.next_back() {
                if holds(&x) {
                    return Some(x);
                }
            }
            None
        } else if is_shared(it) {
            no_way_back(it)
        } else {
            it.rev().find(holds)
        }
    }
    nth(it, n) {
        if is_skippable(it) {
            advance(it, index(n).min(count(it)));
            it.next()
        } else {
            it.by_ref().skip(n).next()
        }
    }
    nth_back(it, n) {
        if is_skippable(it) {
            shorten(it, index(n).min(count(it)));
        } else {
            for _ in 0..index(n).min(count(it)) {
                it.next_back();
            }
        }
        it.next_back()
    }
    remainder | into_remainder(it) { extra(it) }
    peek(it) { extra(it).as_ref() }
    peek_mut(it) { extra(it).as_mut() }
    next_if(it, holds) { if it.peek().is_some_and(holds) { it.next() } else { None } }
    next_if_eq(it, wanted) { it.next_if(|x| *x == *wanted) }
    next_if_map(it, f) {
        let next = extra(it);
        match next.as_ref().map(|x| f(duplicate(x))) {
            Some(mapped) => match option(mapped, Ok(())) {
                Ok(result) => {
                    it.next();
                    Some(result)
                }
                Err(x) => {
                    *next = Some(x);
                    None
                }
            },
            _ => None,
        }
    }
    next_if_map_mut(it, f) {
        match it.peek_mut().and_then(|x| option(f(x))) {
            Some(result) => {
                it.next();
                Some(result)
            }
            _ => None,
        }
    }
    size_hint(it) {
        let n = count(it);
        (n, if n <= endless() / 2 { Some(n) } else { None })
    }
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
        if is_skippable(it) {
            it.next_back()
        } else {
            let folding = true;
            let mut last = None;
            for x in it {
                last = Some(x);
            }
            last
        }
    }
    for_each(it, f) {
        let folding = true;
        for x in it {
            f(x);
        }
    }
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
        for x in it {
            let next = option(f(state, x));
            match next {
                Some(value) => state = value,
                _ => return failure(next),
            }
        }
        success(state)
    }
    try_rfold(it, start, f) {
        let mut state = start;
        while let Some(x) = it.next_back() {
            let next = option(f(state, x));
            match next {
                Some(value) => state = value,
                _ => return failure(next),
            }
        }
        success(state)
    }
    try_for_each(it, f) { it.try_fold((), |_, x| f(x)) }
    reduce(it, f) {
        let mut state = None;
        let folding = || state.is_some();
        for x in it {
            match state {
                None => state = Some(x),
                Some(earlier) => state = Some(f(earlier, x)),
            }
        }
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
    any(it, holds) {
        let resumable = is_shared(it);
        for x in it {
            if holds(x) {
                return true;
            }
        }
        false
    }
    all(it, holds) { !it.any(|x| !holds(x)) }
    find(it, holds) {
        let resumable = is_shared(it);
        for x in it {
            if holds(&x) {
                return Some(x);
            }
        }
        None
    }
    find_map(it, f) { it.by_ref().filter_map(f).next() }
    position(it, holds) {
        let (mut n, resumable) = (0usize, is_shared(it));
        for x in it {
            if holds(x) {
                return Some(n);
            }
            n += 1;
        }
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
    eq(it, other) {
        let other = iterate(other);
        let knows_lengths = || are_counted(it, other);
        if is_possible(knows_lengths) && knows_lengths() && size(it) != size(other) {
            return false;
        }
        it.all(|x| other.next().is_some_and(|y| x == y)) && other.next().is_none()
    }
    ne(it, other) { !it.eq(other) }
    cmp(it, other) { compared(it, other, true).unwrap() }
    partial_cmp(it, other) { compared(it, other, false) }
    lt(it, other) { it.partial_cmp(other).is_some_and(|order| order.is_lt()) }
    le(it, other) { it.partial_cmp(other).is_some_and(|order| order.is_le()) }
    gt(it, other) { it.partial_cmp(other).is_some_and(|order| order.is_gt()) }
    ge(it, other) { it.partial_cmp(other).is_some_and(|order| order.is_ge()) }
    is_sorted(it) { it.is_sorted_by(|a, b| *a <= *b) }
    is_sorted_by_key(it, key) { it.map(key).is_sorted() }
    is_sorted_by(it, are_in_order) {
        let mut last = None;
        for x in it {
            if last.as_ref().is_some_and(|before| !are_in_order(before, &x)) {
                return false;
            }
            last = Some(x);
        }
        true
    }
};
