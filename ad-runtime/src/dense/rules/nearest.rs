//! The rotation that is nearest to a matrix, and the other ways back to a unit.

use super::block::{Block, Slopes};
use super::{ByFormula, Length, Normalized, Same, linear};
use crate::dense::linear::{Call, Term};
use crate::dense::number::Number;
use crate::dense::operand::Family;
use crate::dense::region::Shape;
use crate::dense::track::Track;
use crate::tangent::name;

/// `[v]×`.
fn cross_matrix<N: Number>(v: &[N]) -> Block<N> {
    Block::new(3, 3, |row, column| match (row + 3 - column) % 3 {
        0 => N::of(0.0),
        1 => v[3 - row - column],
        _ => -v[3 - row - column],
    })
}

fn matrix_of<T: Track>(rotation: &Term<'_, T>) -> Block<T::Number> {
    match (rotation.family, rotation.floats) {
        (Family::UnitComplex, &[cosine, sine]) => Block::holding(2, 2, &[cosine, sine, -sine, cosine]),
        (Family::Versor, [imaginary @ .., w]) => {
            let cross = cross_matrix(imaginary);
            Block::identity(3).plus(2.0, &cross.map(|it| it * *w)).plus(2.0, &cross.times(&cross))
        }
        _ => Block::of(rotation),
    }
}

/// The slopes of a rotation matrix's floats, with a column for a turn about each of its own axes.
fn by_turns<N: Number>(rotation: &Block<N>) -> Block<N> {
    let side = rotation.rows;
    let first_axis = if side == 2 { 2 } else { 0 };
    Block::new(side * side, 3 - first_axis, |at, axis| {
        let [next, last] = [1, 2].map(|step| (first_axis + axis + step) % 3);
        match at / side {
            column if column == next => rotation[(at % side, last)],
            column if column == last => -rotation[(at % side, next)],
            _ => N::of(0.0),
        }
    })
}

linear! {
    /// It turns so that `Rᵀ M` stays symmetric. If the crate's iteration has not got there, it has no derivative.
    NearestRotation gives, reads Everything => |call, T| {
        let [matrix, result] = [&call.operands[0], &call.result];
        let rotation = matrix_of(result);
        let stretch = rotation.transposed().times(&Block::of(matrix));
        let trace = (0..stretch.rows).fold(T::Number::of(0.0), |sum, at| sum + stretch[(at, at)]);
        let stiffness = match stretch.rows {
            2 => Block::holding(1, 1, &[trace]),
            _ => Block::identity(3).map(|it: T::Number| it * trace).plus(-1.0, &stretch),
        };
        let turns = by_turns(&rotation);
        let of_result = match (result.family, result.floats) {
            (Family::UnitComplex, &[cosine, sine]) => Block::holding(2, 1, &[-sine, cosine]),
            (Family::Versor, [imaginary @ .., w]) => {
                let upper = Block::identity(3).map(|it: T::Number| it * *w).plus(1.0, &cross_matrix(imaginary));
                Block::new(4, 3, |row, axis| if row < 3 { upper[(row, axis)] } else { -imaginary[axis] }).scaled(0.5)
            }
            _ => turns.clone(),
        };
        let [from, to] = [matrix, result].map(|term| Slopes::within(term.track, 0, term.len(), 1));
        to.add_left(1.0, &of_result.times(&stiffness.inverse().times(&turns.transposed())), from);
        if stretch.transposed().plus(-1.0, &stretch).size() > T::EPSILON.cbrt() * stretch.size() {
            to.spoil(from);
        }
    }

    /// What `renormalize` makes of a unit or a rotation matrix.
    Renormalized gives, reads Everything, scratch |_, _| 1 => |call, T| {
        match call.result.family {
            Family::Rotation => NearestRotation::flow(call),
            Family::UnitDual => ByFormula::<{ name("normalize") }, false>::flow(call),
            _ => Normalized::flow(call),
        }
    }

    /// What it returns: the length that a unit had.
    FormerLength gives, reads Everything, has_kinks true => |call, T| {
        let unit = call.operands[0];
        match unit.family {
            Family::Rotation => {}
            Family::UnitDual => {
                let real = Term { shape: Shape::new(&[1, 4]), floats: &unit.floats[..4], ..unit };
                Length::flow(&Call { operands: &[real], ..*call });
            }
            _ => Length::flow(call),
        }
    }

    /// nalgebra's `convert`, to floats of another width or to another kind of motion.
    Recast gives, reads Operands => |call, T| {
        match call.operands[0].family == call.result.family {
            true => Same::flow(call),
            false => ByFormula::<{ name("::from") }, false>::flow(call),
        }
    }
}
