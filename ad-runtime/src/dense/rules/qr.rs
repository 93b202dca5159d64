//! QR factors, and solving with those and with factors whose columns are pivoted.

use super::block::{Block, Scratch, Slopes};
use super::linear;
use crate::dense::linear::{Call, Term};
use crate::dense::number::Number;
use crate::dense::track::Track;

/// `Q` and `R` with their derivatives. One of the two is square.
fn factors<T: Track>(term: &Term<'_, T>) -> [(Block<T::Number>, Slopes<T>); 2] {
    let [first, second, ..] = term.parts.map(|len| len as usize);
    let side = first.min(second).isqrt();
    [(0, first / side.max(1), side), (first, side, second / side.max(1))].map(|(start, rows, columns)| {
        (
            Block::holding(rows, columns, &term.floats[start..]),
            Slopes::within(term.track, start, rows, columns),
        )
    })
}

linear! {
    /// `Q` turns so that `Qᵀ dA R⁻¹`, less that turn, is upper triangular.
    QrFactors gives, reads Result, scratch |first, _| 3 * first.len() => |call, T| {
        let source = Slopes::of(&call.operands[0]);
        let [(q, dq), (r, dr)] = factors(&call.result);
        let Block { rows, columns: side, .. } = q;
        // The last column of a square `Q` follows from the others, also where the last pivot is zero.
        let led = if rows == side { side.saturating_sub(1) } else { side };
        let inverse = Block::new(led, led, |row, column| r[(row, column)]).transposed().inverse().transposed();
        let scratch = Scratch::new(call.scratch);
        let moved = scratch.take(rows, led);
        let [rates, turns] = [(); 2].map(|()| scratch.take(side, side));
        let q_t = q.transposed();
        T::in_order(&[
            &|| moved.add_right(1.0, source.columns(0, led), &inverse),
            &|| rates.columns(0, led).add_left(1.0, &q_t, moved),
            &|| turns.add_each(rates, &|row, column| Number::of(f64::from(row > column))),
            &|| turns.add_each(rates.transposed(), &|row, column| Number::of(-f64::from(row < column))),
            &|| dq.add_left(1.0, &q, turns),
            &|| {
                if rows > side {
                    dq.pass(moved);
                    dq.add_left(-1.0, &q, rates);
                }
            },
            &|| dr.add_left(1.0, &q_t, source),
            &|| dr.add_right(-1.0, turns, &r),
            &|| (0..side).for_each(|at| dr.track.along(dr.grid.column(at + 1, at)).clear(side - at - 1)),
        ]);
    }

    /// One part of a joined operand.
    Piece<const AT: usize> gives => |call, T| {
        let whole = &call.operands[0];
        let start = whole.parts[..AT].iter().map(|&len| len as usize).sum();
        call.result.track.pass(whole.track.from(start), call.result.len());
    }

    /// Solves for the second operand, or else for the identity.
    QrSolved gives, reads Everything, scratch |_, result| result.len() => |call, T| {
        let [(q, dq), (r, dr)] = factors(&call.operands[0]);
        let x = Block::of(&call.result);
        let b = call.operands.get(1);
        let rest = Scratch::new(call.scratch).take(x.rows, x.columns);
        T::in_order(&[
            &|| b.into_iter().for_each(|b| rest.add_left(1.0, &q.transposed(), Slopes::of(b))),
            &|| rest.add_right(1.0, dq.transposed(), &b.map_or_else(|| Block::identity(x.rows), Block::of)),
            &|| rest.add_right(-1.0, dr, &x),
            &|| Slopes::of(&call.result).add_left(1.0, &r.clone().inverse(), rest),
        ]);
    }

    PivotedSolved gives, reads Everything, complex Alike, scratch |_, result| result.len() => |call, T| {
        let [a, b] = call.operands else { unreachable!() };
        let x = Block::of(&call.result);
        let rest = Scratch::new(call.scratch).take(x.rows, x.columns);
        T::in_order(&[
            &|| rest.pass(Slopes::of(b)),
            &|| rest.add_right(-1.0, Slopes::of(a), &x),
            &|| Slopes::of(&call.result).add_left(1.0, &Block::of(a).inverse(), rest),
        ]);
    }
}
