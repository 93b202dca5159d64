//! Methods of nalgebra, ndarray and glam that are written with others of theirs, and with the same arithmetic.
//!
//! The receiver is a unique reference if it is called `target`, a float if it is called `x`, and otherwise shared.

use super::{Definition, shelf};

pub(super) const ARRAYS: &[Definition] = shelf! {
    argmax(it) {
        let i = index(it.imax());
        (i, it[i])
    }
    argmin(it) {
        let i = index(it.imin());
        (i, it[i])
    }
    add_to(it, other, out) { out.copy_from(&(it + other)) }
    sub_to(it, other, out) { out.copy_from(&(it - other)) }
    mul_to(it, other, out) { out.copy_from(&(it * other)) }
    tr_mul_to(it, other, out) { out.copy_from(&it.tr_mul(other)) }
    ad_mul_to(it, other, out) { out.copy_from(&it.ad_mul(other)) }
    transpose_to(it, out) { out.tr_copy_from(it) }
    adjoint_to(it, out) { out.copy_from(&it.adjoint()) }
    pow_mut(target, n) {
        let power = (&*target).pow(n);
        target.copy_from(&power)
    }
    try_normalize_mut(target, least) {
        let length = float((&*target).norm());
        if length <= least {
            None
        } else {
            target.unscale_mut(length);
            Some(length)
        }
    }
    resize_mut(target, rows, columns, fill) { *target = target.clone().resize(rows, columns, fill) }
    resize_vertically_mut(target, rows, fill) { *target = target.clone().resize_vertically(rows, fill) }
    resize_horizontally_mut(target, columns, fill) { *target = target.clone().resize_horizontally(columns, fill) }

    try_inverse_mut(target) { put_if_any(target, (&*target).clone_owned().try_inverse()) }
    solve_lower_triangular_mut(it, b) { put_if_any(b, it.solve_lower_triangular(&*b)) }
    solve_upper_triangular_mut(it, b) { put_if_any(b, it.solve_upper_triangular(&*b)) }
    tr_solve_lower_triangular_mut(it, b) { put_if_any(b, it.tr_solve_lower_triangular(&*b)) }
    tr_solve_upper_triangular_mut(it, b) { put_if_any(b, it.tr_solve_upper_triangular(&*b)) }
    solve_lower_triangular_unchecked_mut(it, b) { put(b, it.solve_lower_triangular_unchecked(&*b)) }
    solve_upper_triangular_unchecked_mut(it, b) { put(b, it.solve_upper_triangular_unchecked(&*b)) }
    solve_mut(it, b) {
        let solution = it.solve(&*b);
        let verdict = verdict(&solution);
        put_if_any(b, if_solved(solution));
        verdict
    }

    map_with_location(it, f) {
        let out = owned(it.clone_owned());
        each_entry(it, |i, j| out[(i, j)] = f(i, j, it[(i, j)]));
        *out
    }
    map_diagonal(it, f) { it.diagonal().map(f) }
    apply_into(it, f) {
        let out = owned(it.clone());
        each_entry(it, |i, j| f(&mut out[(i, j)]));
        *out
    }
    zip_apply(target, other, f) {
        same_shape(&*target, other);
        each_entry(other, |i, j| f(&mut target[(i, j)], other[(i, j)]));
    }
    zip_zip_apply(target, b, c, f) {
        same_shape(&*target, b);
        same_shape(b, c);
        each_entry(b, |i, j| f(&mut target[(i, j)], b[(i, j)], c[(i, j)]));
    }
    zip_zip_map(it, b, c, f) {
        same_shape(it, b);
        same_shape(b, c);
        let out = owned(it.clone_owned());
        each_entry(it, |i, j| out[(i, j)] = f(it[(i, j)], b[(i, j)], c[(i, j)]));
        *out
    }
    zip_fold(it, other, start, f) {
        same_shape(it, other);
        let mut state = start;
        for j in 0..index(it.ncols()) {
            for i in 0..index(it.nrows()) {
                state = f(state, it[(i, j)], other[(i, j)]);
            }
        }
        state
    }

    swap(target, a, b) { swap(&mut target[a], &mut target[b]) }
    cumprod(it, axis) {
        let out = owned(it.to_owned());
        out.accumulate_axis_inplace(axis, |earlier, later| *later *= *earlier);
        *out
    }

    write_to_slice(it, out) { put_first(out, it.to_array()) }
    write_cols_to_slice(it, out) { put_first(out, it.to_cols_array()) }
    lerp(x, end, t) { x + (end - x) * t }
    remap(x, from, to, start, end) { start + (end - start) * ((x - from) / (to - from)) }
    fract_gl(x) { x - x.floor() }
};
