//! Operations that only move floats.

use super::{linear, pass};
use crate::dense::linear::{Call, Linear, Locate, Term};
use crate::dense::number::Number;
use crate::dense::operand::Family;
use crate::dense::region::{Region, Shape, each_line};
use crate::dense::track::Track;
use crate::tangent::Yes;

fn integers<T: Track>(call: &Call<'_, T>, operand: usize) -> impl Iterator<Item = usize> {
    call.operands[operand].floats.iter().map(|integer| integer.index())
}

/// The result is these positions of `source`.
#[inline]
fn take<T: Track>(call: &Call<'_, T>, source: &Term<'_, T>, positions: Region) {
    pass((call.result.track, Region::whole(positions.shape)), (source.track, positions));
}

/// Copies a line of the source to one of the result, or of the first operand in place of what is there.
#[inline]
pub(super) fn overwrite<T: Track>(to: T, from: T, len: usize) {
    T::then(|| to.clear(len), || to.pass(from, len));
}

/// The derivatives of an array, or those of a number over and over.
fn repeated<T: Track>(term: &Term<'_, T>) -> T {
    if term.family == Family::Scalar { term.track.at(0) } else { term.track }
}

linear! {
    /// No float of the result depends on an operand.
    Fresh gives => |_, T| {}

    /// The floats keep their order. A result that is longer ends in constants.
    Same gives, passes 1 => |call, T| {
        call.result.track.pass(call.source().track, call.source().len().min(call.result.len()));
    }

    /// The operands' floats, one after another.
    Joined gives => |call, T| {
        call.operands.iter().fold(0, |start, operand| {
            call.result.track.from(start).pass(operand.track, operand.len());
            start + operand.len()
        });
    }

    Portion gives, passes 1, locates Locate::View => |call, T| { take(call, call.source(), *call.region) }

    Gathered gives, passes 1, locates Locate::Frame(1) => |call, T| { take(call, &call.operands[0], *call.region) }

    Assembled gives, passes 1, locates Locate::Frame(0) => |call, T| {
        pass((call.result.track, *call.region), (call.operands[1].track, Region::whole(call.region.shape)));
    }

    Scattered writes, locates Locate::Frame(1) => |call, T| {
        let to = call.operands[0].track;
        let from = call.operands[2].track;
        let clear = || each_line([*call.region], |[line], len| to.along(line).clear(len));
        T::then(clear, || pass((to, *call.region), (from, Region::whole(call.region.shape))));
    }

    /// One number in every element, or an array along new axes.
    Broadcast gives => |call, T| {
        take(call, call.source(), Region::broadcast(call.source().shape, call.result.shape));
    }

    Transposed gives => |call, T| { take(call, call.source(), Region::whole(call.source().shape).reversed()) }

    Permuted gives => |call, T| {
        let order = |axis: usize| call.operands[1].floats[axis].index();
        take(call, call.source(), Region::whole(call.source().shape).permuted(order));
    }

    Reshaped gives, scratch |first, _| first.len() => |call, T| {
        if call.setting(Family::Order).is_none_or(|order| order[0].index() == 0) {
            return Same::flow(call);
        }
        let by_columns = |term: &Term<'_, T>| {
            let positions = Region::whole(term.shape).reversed();
            ((term.track, positions), (call.scratch, Region::whole(positions.shape)))
        };
        let ((source, read), (result, written)) = (by_columns(call.source()), by_columns(&call.result));
        T::then(|| pass(read, source), || pass(result, written));
    }

    /// Positions along an axis: those listed, or the first.
    Selected gives => |call, T| {
        let source = call.source();
        let axis = call.operands[1].floats[0].index();
        let [outer, len, inner] = source.shape.around(axis);
        let chosen = call.operands.get(2).map(|chosen| chosen.floats);
        let count = chosen.map_or(1, <[_]>::len);
        for block in 0..outer * count {
            let at = block / count * len + chosen.map_or(0, |chosen| chosen[block % count].index());
            call.result.track.from(block * inner).pass(source.track.from(at * inner), inner);
        }
    }

    /// Arrays along an axis, given all their floats, the axis, and how many floats each has.
    Concatenated gives => |call, T| {
        let [outer, len, inner] = call.result.shape.around(call.operands[1].floats[0].index());
        let mut start = 0;
        for count in integers(call, 2).filter(|&count| count > 0) {
            for block in 0..outer {
                let to = block * len * inner + start / outer;
                let from = start + block * count / outer;
                call.result.track.from(to).pass(call.operands[0].track.from(from), count / outer);
            }
            start += count;
        }
    }

    /// A matrix from its elements by rows: one list, or an argument for each.
    ByRows gives => |call, T| {
        let grid = call.result.grid();
        let source = call.source();
        for row in 0..grid.rows {
            if source.family == Family::List {
                call.result.track.along(grid.row(row, 0)).pass(source.track.from(row * grid.columns), grid.columns);
            } else {
                let elements = call.operands[row * grid.columns..][..grid.columns].iter().enumerate();
                elements.for_each(|(column, element)| call.result.track.at(grid.at(row, column)).pass(element.track, 1));
            }
        }
    }

    Diagonal gives => |call, T| {
        call.result.track.pass(call.source().track.along(call.source().grid().diagonal()), call.result.len());
    }

    /// A diagonal matrix, from a vector or one number.
    OnDiagonal gives => |call, T| {
        let grid = call.result.grid();
        let source = call.source();
        let len = if source.family == Family::Scalar { grid.rows.min(grid.columns) } else { source.len() };
        call.result.track.along(grid.diagonal()).pass(repeated(source), len);
    }

    /// The diagonal, or the one that is named, and what is on one side of it.
    Triangle<const IS_UPPER: bool> gives => |call, T| {
        let shape = call.result.shape;
        let source = call.source();
        let offset = call.setting(Family::Integers).map_or(0, |offset| offset[0].value() as isize);
        if shape.rank < 2 {
            return Same::flow(call);
        }
        let [lines, len] = [shape.lengths[shape.rank - 2], shape.lengths[shape.rank - 1]];
        for line in 0..shape.len().checked_div(len).unwrap_or(0) {
            let cut = |shift: isize| (line % lines).saturating_add_signed(offset.saturating_add(shift)).min(len);
            // The lines of a matrix of nalgebra's are its columns.
            let kept = if IS_UPPER == (source.family == Family::Array) { cut(0)..len } else { 0..cut(1) };
            call.result.track.from(line * len + kept.start).pass(source.track.from(line * len + kept.start), kept.len());
        }
    }

    /// Overwrites one column, or one row.
    SetLine<const IS_ROW: bool> writes => |call, T| {
        let [matrix, at, new] = call.operands else { unreachable!() };
        let grid = if IS_ROW { matrix.grid().transposed() } else { matrix.grid() };
        overwrite(matrix.track.along(grid.column(0, at.floats[0].index())), repeated(new), grid.rows);
    }

    SetDiagonal writes => |call, T| {
        let grid = call.operands[0].grid();
        overwrite(call.operands[0].track.along(grid.diagonal()), repeated(&call.operands[1]), grid.rows.min(grid.columns));
    }

    /// The top left of a matrix, and the last operand wherever that is not.
    Resized gives => |call, T| {
        let [from, to] = [call.operands[0].grid(), call.result.grid()];
        let filler = call.operands[call.operands.len() - 1].track.at(0);
        for column in 0..to.columns {
            let kept = if column < from.columns { from.rows.min(to.rows) } else { 0 };
            call.result.track.from(to.at(0, column)).pass(call.operands[0].track.from(from.at(0, column)), kept);
            call.result.track.from(to.at(kept, column)).pass(filler, to.rows - kept);
        }
    }

    /// Differences of any order along an axis.
    Differences gives => |call, T| {
        let order = call.operands[1].floats[0].index();
        let axis = call.operands[2].floats[0].index();
        let mut positions = Region { shape: call.result.shape, ..Region::whole(call.source().shape) };
        let mut weight = 1.0;
        positions.start = order * positions.steps[axis] as usize;
        for back in 0..=order {
            each_line([Region::whole(call.result.shape), positions], |[to, from], len| {
                call.result.track.along(to).add(call.source().track.along(from), len, |_| Number::of(weight));
            });
            positions.start = positions.start.wrapping_add_signed(-positions.steps[axis]);
            weight *= -((order - back) as f64) / (back + 1) as f64;
        }
    }
}

/// The first operand grows by the second.
pub enum Appended {}

impl Linear for Appended {
    type Writes = Yes;
    const APPENDS: bool = true;

    fn flow<T: Track>(call: &Call<'_, T>) {
        let [items, array] = call.operands else { unreachable!() };
        overwrite(items.track.from(items.len()), array.track, array.len());
    }
}

/// The first operand grows by the second, which is a column.
pub enum Widened {}

impl Linear for Widened {
    type Writes = Yes;
    const APPENDS: bool = true;

    fn scratch(first: Shape, _: Shape) -> usize {
        first.len()
    }

    fn flow<T: Track>(call: &Call<'_, T>) {
        let [array, column] = call.operands else { unreachable!() };
        let [rows, columns, ..] = array.shape.lengths;
        let fill = |row: usize| {
            let start = row * (columns + 1);
            array.track.from(start).pass(call.scratch.from(row * columns), columns);
            array.track.from(start + columns).pass(column.track.from(row), 1);
        };
        T::in_order(&[
            &|| call.scratch.pass(array.track, array.len()),
            &|| array.track.clear(array.len() + rows),
            &|| (0..rows).for_each(fill),
        ]);
    }
}
