//! Operations that take, leave out, add or overwrite whole rows of a matrix, or whole columns.

use super::block::Slopes;
use super::layout::overwrite;
use super::linear;
use crate::dense::linear::{Call, Term};
use crate::dense::number::Number;
use crate::dense::track::Track;

/// The derivatives of a matrix, with a column for each of the lines that are meant.
fn lines<T: Track>(term: &Term<'_, T>, are_rows: bool) -> Slopes<T> {
    if are_rows { Slopes::of(term).transposed() } else { Slopes::of(term) }
}

/// Each line of the result is one of the first operand, or else is filled with the last operand.
fn take_lines<T: Track>(
    call: &Call<'_, T>,
    are_rows: bool,
    sources: &mut dyn Iterator<Item = Option<usize>>,
) {
    let [from, to] = [&call.operands[0], &call.result].map(|term| lines(term, are_rows));
    let filler = call.operands[call.operands.len() - 1].track.at(0);
    for (at, source) in (0..to.grid.columns).zip(sources) {
        to.column(at).pass(source.map_or(filler, |source| from.column(source)), to.grid.rows);
    }
}

/// The lines that the second operand says, and as many after it as the result has more or fewer.
fn changed_lines<T: Track>(call: &Call<'_, T>, are_rows: bool) -> std::ops::Range<usize> {
    let [before, after] = [&call.operands[0], &call.result].map(|term| lines(term, are_rows).grid.columns);
    let first = call.operands[1].floats[0].index();
    first..first + before.abs_diff(after)
}

linear! {
    Picked<const ARE_ROWS: bool> gives => |call, T| {
        take_lines(call, ARE_ROWS, &mut call.operands[1].floats.iter().map(|at| Some(at.index())));
    }

    Removed<const ARE_ROWS: bool> gives => |call, T| {
        let removed = changed_lines(call, ARE_ROWS);
        take_lines(call, ARE_ROWS, &mut (0..removed.start).chain(removed.end..).map(Some));
    }

    RemovedAt<const ARE_ROWS: bool> gives => |call, T| {
        let is_kept = |&line: &usize| call.operands[1].floats.iter().all(|at| at.index() != line);
        take_lines(call, ARE_ROWS, &mut (0..).filter(is_kept).map(Some));
    }

    Inserted<const ARE_ROWS: bool> gives => |call, T| {
        let new = changed_lines(call, ARE_ROWS);
        take_lines(call, ARE_ROWS, &mut (0..new.start).map(Some).chain(new.clone().map(|_| None)).chain((new.start..).map(Some)));
    }

    Swapped<const ARE_ROWS: bool> writes, scratch |first, _| first.lengths[0].max(first.lengths[1]) => |call, T| {
        let matrix = lines(&call.operands[0], ARE_ROWS);
        let [a, b] = [1, 2].map(|at| call.operands[at].floats[0].index());
        let len = if a == b { 0 } else { matrix.grid.rows };
        let [a, b] = [a, b].map(|line| matrix.column(line));
        T::in_order(&[&|| call.scratch.pass(a, len), &|| overwrite(a, b, len), &|| overwrite(b, call.scratch, len)]);
    }

    SetTransposed writes => |call, T| {
        let [matrix, new] = call.operands else { unreachable!() };
        T::then(|| matrix.track.clear(matrix.len()), || Slopes::of(matrix).pass(Slopes::of(new).transposed()));
    }

    /// The first operand becomes a constant.
    Cleared writes => |call, T| { call.operands[0].track.clear(call.operands[0].len()) }
}
