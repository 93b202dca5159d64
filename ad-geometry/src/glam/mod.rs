//! The formulas for glam 0.30.
//!
//! One that calls a transcendental function is never exact, since a feature of glam's chooses whose that is.

mod euler;
mod matrices;
mod quaternions;
mod vectors;

pub use euler::euler_order;

use crate::Family::{Affine, Mat, Number, Quat, Vec};
use crate::object::Object;
use crate::table::{Bits, Section, formulas, require};
use crate::trace::{Float, limit_to};
use crate::{Alignment, Form};

pub const SECTIONS: &[&[Section]] =
    &[vectors::FORMULAS, quaternions::FORMULAS, matrices::FORMULAS, OPERATORS];

const fn vec(rows: usize) -> Form {
    Form::column(Vec(Alignment::Plain), rows)
}

/// The vector of so many floats that comes from `source`.
pub fn resized(source: Object, rows: usize) -> Form {
    if source.form.rows == rows { source.form } else { vec(rows) }
}

fn are_ours(a: Object, b: Object) -> Option<()> {
    require(a.family().is_of_glam() || b.family().is_of_glam())
}

/// An affine map as a square matrix.
fn homogeneous(it: Object) -> Object {
    Form::square(Mat(Alignment::Plain), it.form.columns).around(it)
}

fn product(a: Object, b: Object) -> Object {
    if let (Number, _) | (_, Number) | (Vec(_), _) = (a.family(), b.family()) {
        return a * b;
    }
    limit_to(Bits::Scalar);
    match (a.family(), b.family()) {
        (Quat, Quat) => a.hamilton(b),
        (Quat, _) => quaternions::turn(a, b),
        (Affine(_), Affine(_)) => {
            let side = a.form.rows;
            a.form.joining(&[a.corner(side).times(b.corner(side)), a.moved_point(b.column(side))])
        }
        (Affine(_), _) => homogeneous(a).times(b),
        (_, Affine(_)) => a.times(homogeneous(b)).recast(a.form),
        _ => a.times(b),
    }
}

/// A number over a matrix is the matrix over the number.
fn quotient(a: Object, b: Object) -> Object {
    if let (Number, Mat(_)) = (a.family(), b.family()) { b / a } else { a / b }
}

fn remainder(a: Float, b: Float) -> Float {
    a - (a / b).frozen().trunc() * b
}

const OPERATORS: &[Section] = formulas! {
    Free {
        Reads Exact {
            add |a, b| are_ours(a, b).map(|()| a + b)?;
            sub |a, b| are_ours(a, b).map(|()| a - b)?;
            mul |a, b| are_ours(a, b).map(|()| product(a, b))?;
            div |a, b| are_ours(a, b).map(|()| quotient(a, b))?;
        }
        // NaNs and zeros get their signs in several ways.
        Reads Scalar {
            neg |a| are_ours(a, a).map(|()| if a.family() == Quat { a * -1.0 } else { -a })?;
        }
        Reads Close {
            rem |a, b| are_ours(a, b).map(|()| a.zip(b, &remainder))?;
        }
        Makes Exact {
            from |made, source| {
                require(made.family().is_of_glam())?;
                match source.family() {
                    Affine(_) => made.form.around(source),
                    _ => require(source.len() == made.len()).map(|()| source.recast(made.form))?,
                }
            };
        }
    }
};
