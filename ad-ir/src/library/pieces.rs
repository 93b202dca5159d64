//! Functions that the library's methods, and lowering, call as they do intrinsics.

use super::{Definition, shelf};

pub(super) const PIECES: &[Definition] = shelf! {
    own_items(state) {
        let items = generator(
            |emit, resumable| {
                while let Some(x) = option(own_next(state)) {
                    emit(x);
                }
            },
            || {
                generator(|emit, resumable| {
                    while let Some(x) = option(own_next_back(state)) {
                        emit(x);
                    }
                })
            },
        );
        with_size(items, || index(own_len(state)))
    }
    sample(it) {
        for x in it {
            return Some(x);
        }
        None
    }
    compared(it, other, is_total) {
        let other = iterate(other);
        for x in it {
            let Some(y) = other.next() else { return Some(::core::cmp::Ordering::Greater) };
            let order = option(ordering(x, y, is_total));
            if !order.is_some_and(|order| order.is_eq()) {
                return order;
            }
        }
        Some(if other.next().is_some() { ::core::cmp::Ordering::Less } else { ::core::cmp::Ordering::Equal })
    }
    listed(items, n) { indexed(n, |i| pick(items, i), true) }

    listed_slice(items, n) { virtual_slice(n, |i| &mut pick(items, i)) }
    collected_borrows(it, cursor, rows, order) {
        for x in it {
            note_borrow(cursor, x, rows);
            insert(order, len(order), len(order));
        }
        virtual_slice(len(order), |i| &mut noted_borrow(cursor, rows, *at(order, i)))
    }
    in_row(rows, row, width, column) { *at(rows, row * width + column) }
    handed_out(s) { indexed(len(s), |i| *at(s, i), true) }
    reborrowed(s) { s.iter().map(|x| &**x).collect::<Vec<_>>() }
    taker(s) { |i| take_at(s, i) }
    gathered(s) { s.iter().cloned().collect::<Vec<_>>() }
    scatter(s, from) { s.copy_from_slice(from) }
    expect_index(i, n) { assert!(i < n, "index out of bounds: the len is {} but the index is {}", n, i) }
    expect_window(start, size, n) {
        assert!(start <= n && size <= n.wrapping_sub(start), "range out of bounds for slice of length {}", n)
    }
    disjoint_element(s, i) {
        if is_range(i) {
            let (start, end) = bounds(s, i);
            part(s, start, end - start)
        } else {
            at(s, index(i))
        }
    }
    around(s, i) { (part(s, 0, i), at(s, i), part(s, i + 1, len(s) - i - 1)) }

    // At most `most` runs of `s`, between the items that are separators.
    runs(s, most, is_separator) {
        let (mut start, mut left) = (0usize, most);
        generator(|emit, resumable| {
            while left > 0 {
                left -= 1;
                let (first, mut end) = (start, start);
                while end < len(s) && (left == 0 || !is_separator(at(s, end))) {
                    end += 1;
                }
                start = end + 1;
                if end == len(s) {
                    left = 0;
                }
                emit(part(s, first, end - first));
            }
        })
    }
    runs_from_the_back(s, most, is_separator) {
        let (mut end, mut left) = (len(s), most);
        generator(|emit, resumable| {
            while left > 0 {
                left -= 1;
                let (last, mut start) = (end, end);
                while start > 0 && (left == 0 || !is_separator(at(s, start - 1))) {
                    start -= 1;
                }
                end = start.saturating_sub(1);
                if start == 0 {
                    left = 0;
                }
                emit(part(s, start, last - start));
            }
        })
    }
    reversible(it, backwards) {
        generator(
            |emit, resumable| {
                for x in it {
                    emit(x);
                }
            },
            backwards,
        )
    }

    zipped_too(it, other) { it.zip(other).map(|(earlier, x)| appended(earlier, x)) }
    multiplied_too(it, other) { product_of(it, other).map(|(earlier, x)| appended(earlier, x)) }
    product_of(it, other) {
        let other = iterate(other);
        it.flat_map(|a| fork(other).map(|b| (duplicate(&a), b)))
    }
    drawn_tuple(it, shape) {
        'drawn: {
            Some(tuple_of(shape, |_| match it.next() {
                Some(x) => x,
                _ => break 'drawn None,
            }))
        }
    }

    noting(it, has_items) { it.inspect(|_| *has_items = true) }
    picked(all, chosen) { chosen.iter().map(|&i| duplicate(at(all, i))).collect::<Vec<_>>() }
    expect_repeatable(it) {
        if !is_pure(it) {
            refuse("the derivative draws all of this iterator at once; `collect` it first")
        }
    }

    put(target, matrix) { target.copy_from(&matrix) }
    put_if_any(target, matrix) {
        match option(matrix) {
            Some(matrix) => {
                put(target, matrix);
                true
            }
            _ => false,
        }
    }
    put_first(out, floats) {
        for (i, x) in floats.iter().enumerate() {
            *checked_at(out, i) = *x;
        }
    }
    each_entry(matrix, f) {
        for j in 0..index(matrix.ncols()) {
            for i in 0..index(matrix.nrows()) {
                f(i, j);
            }
        }
    }
    same_shape(a, b) {
        let fits = index(a.nrows()) == index(b.nrows()) && index(a.ncols()) == index(b.ncols());
        assert!(fits, "the matrices have different shapes");
    }
    accumulated(items, steps, f) {
        for &(earlier, later) in steps {
            let earlier = duplicate(at(&*items, earlier));
            f(&earlier, at(items, later));
        }
        *items
    }
    probes(probed, start) { probed[start..].to_vec() }
    ones(s) { s.iter().map(|x| frozen(*x).powi(0)).collect::<Vec<_>>() }

    draws(distribution, generator) { || distribution.sample(generator) }
    draws_by(distribution, generator) { || generator.sample(distribution) }
    endless_draws(draw) { indexed(endless(), |_| draw(), false) }
    stored_draw(z, parameters, is_exponentiated) {
        let draw = *at(&parameters, 0) + *at(&parameters, 1) * z;
        if is_exponentiated { draw.exp() } else { draw }
    }
    by_location(location, scale) { [location, scale] }
    by_bounds(low, high) { [low, high - low] }
    by_scale(scale) { [0.0, scale] }
    by_rate(rate) { [0.0, 1.0 / rate] }

    interval_contains(range, x) { range.start <= *x && *x < range.end }
    closed_interval_contains(range, x) { range.start <= *x && *x <= range.end }
    interval_is_empty(range) { !(range.start < range.end) }
    closed_interval_is_empty(range) { !(range.start <= range.end) }

    get_or_insert_default(place) {
        if place.is_none() {
            *place = Some(rt::default());
        }
        place.as_mut().unwrap()
    }
    insert_into(place, new) {
        *place = Some(new);
        place.as_mut().unwrap()
    }
    take_if(place, holds) { if place.as_mut().map_or(false, holds) { place.take() } else { None } }
};
