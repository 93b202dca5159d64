//! Parts of the methods that lowering puts together itself, since they depend on types.

use super::{Definition, shelf};

pub(super) const PARTS: &[Definition] = shelf! {
    range | other_range(start, n) { indexed(n, |i| forward(start, i), true) }
    owning(s) { indexed(len(s), |i| take_at(s, i), true) }
    foreign(state) {
        let items = generator(|emit, resumable, folding| {
            let folds = is_folded(folding);
            while let ::core::option::Option::Some(x) = rt::next(state, folds) {
                emit(x);
            }
        });
        with_size(items, || index(rt::items_left(&*state)))
    }
    sum(it, start, may_be_objects) {
        let folding = true;
        let mut sum = start;
        for x in it {
            sum = sum + number(x, start, may_be_objects);
        }
        sum
    }
    product(it, start, may_be_objects) {
        let folding = true;
        let mut product = start;
        for x in it {
            product = product * number(x, start, may_be_objects);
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
    drawer(it) { || it.next() }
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
            let folding = || are_counted(it) && (!is_collected_in_place(it, out) || are_indexed_in_folds(it));
            for x in it {
                insert(out, len(out), x);
            }
        }
        *out
    }
    collect_first(it, n, out) {
        *out = it.take(n).collect::<Vec<_>>();
        *out
    }
    made_in_vain(it, n) {
        for i in 0..count(it).min(index(n)) {
            nth(it, i);
        }
    }
    refill(it, out) {
        check_skipped(it);
        for i in 0..count(it) {
            *at(out, i) = nth(it, i);
        }
        *out
    }
    try_collect(it, out, like) {
        for x in it {
            let x = option(x, like);
            match x {
                Some(x) => insert(out, len(out), x),
                _ => return failure(x),
            }
        }
        success(*out, like)
    }
    partition(it, holds, yes, no) {
        let folding = true;
        for x in it {
            if holds(&x) {
                insert(yes, len(yes), x);
            } else {
                insert(no, len(no), x);
            }
        }
        (*yes, *no)
    }
    unzip(it, left, right) {
        let folding = true;
        for (a, b) in it {
            insert(left, len(left), a);
            insert(right, len(right), b);
        }
        (*left, *right)
    }
    tabulate(out, n, f) {
        for i in 0..n {
            insert(out, i, f(i));
        }
        *out
    }
    overwrite(out, n, f) {
        for i in 0..n {
            *at(out, i) = f(i);
        }
        *out
    }
    mapper(s, f) { |i| f(duplicate(at(s, i))) }
    lanes(all, n) { indexed(n, |i| nth_lane(all, i), true) }
    folded_by_subviews(items, n, order, start, f) {
        let out = owned(empty_vec(n));
        for i in 0..n {
            insert(out, i, duplicate(&start));
        }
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
        for i in 0..len(&swaps) {
            swap(at(items, i), at(items, index(at(&swaps, i))));
        }
        for i in 0..n {
            insert(out, i, f(duplicate(at(items, i))));
        }
        for i in (0..len(&swaps)).rev() {
            swap(at(out, i), at(out, index(at(&swaps, i))));
        }
        *out
    }
    joined(arrays) {
        let out = owned(empty_vec(0));
        for array in arrays {
            append(out, array);
        }
        *out
    }
    mapped(s, f) { s.iter().copied().map(f).collect::<Vec<_>>() }
    mapped_by_reference(s, f) { s.iter().map(f).collect::<Vec<_>>() }
    mapped_together(s, other, f) { s.iter().zip(other).map(|(&a, &b)| f(a, b)).collect::<Vec<_>>() }
    made_from_pairs(s, f) { s.iter().map(|&(row, column)| f(row, column)).collect::<Vec<_>>() }
    made_by_rows(rows, columns, f) {
        (0..rows).flat_map(|row| (0..columns).map(|column| f((row, column)))).collect::<Vec<_>>()
    }
    made_by_columns(rows, columns, f) {
        (0..columns).flat_map(|column| (0..rows).map(|row| f(row, column))).collect::<Vec<_>>()
    }
    // What `total` would be if rayon had split once more, before all items or after them.
    split_again(total, first, last, f) { (f(first, duplicate(total)), f(duplicate(total), last)) }
    made_blindly(s, f) { s.iter().map(|_| f()).collect::<Vec<_>>() }
    changed(s, f) {
        for x in s {
            f(x);
        }
        *s
    }
    permute(s, swaps) {
        for i in 0..len(s) {
            swap(at(s, i), at(s, index(at(&swaps, i))));
        }
    }
    cloner(s) { |i| duplicate(checked_at(s, i)) }
    same_length(s, array) {
        let (n, m) = (len(s), len(array));
        assert!(n == m, "could not convert slice to array");
    }
    get_or_insert(place, new) {
        if place.is_none() {
            *place = Some(new);
        }
        place.as_mut().unwrap()
    }
    get_or_insert_with(place, make) {
        if place.is_none() {
            *place = Some(make());
        }
        place.as_mut().unwrap()
    }
    // The Taylor polynomial of a Bessel function, from its neighbours, without the constant term.
    cylinder(x, neighbour) {
        let step = x - frozen(x);
        let slope = 0.5 * (neighbour(-1) - neighbour(1));
        let curvature = 0.25 * (neighbour(-2) - 2.0 * neighbour(0) + neighbour(2));
        step * (slope + 0.5 * curvature * step)
    }

    has_sides(has_left, wants_left, has_right, wants_right) {
        (if wants_left { has_left } else { !has_left }) && (if wants_right { has_right } else { !has_right })
    }
    both_extremes(pair) {
        let (least, most) = pair;
        least.map(|least| (duplicate(&least), most.unwrap_or(least)))
    }

    with_length(unit, length) { option(unit).map(|unit| (unit, length)) }
    then(holds, f) { if holds { Some(f()) } else { None } }
    then_some(holds, x) { if holds { Some(x) } else { None } }
    take(place) {
        let old = owned(rt::default_like(&*place));
        swap(place, old);
        *old
    }
    replace(place, new) {
        let old = owned(Some(new));
        swap(place, old);
        *old
    }
};
