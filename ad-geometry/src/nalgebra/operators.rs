//! Operators and conversions between nalgebra's types.

use super::motions::Motion;
use crate::Family::{
    AffineTransform, Direction, Isometry, List, Matrix, Number, Point, ProjectiveTransform, Quaternion,
    Rotation, Scale, Similarity, Translation, UnitDual,
};
use crate::object::Object;
use crate::table::{Bits, Section, formulas, require};
use crate::trace::{limit_to, number};

fn is_transform(it: Object) -> bool {
    matches!(it.family(), AffineTransform | ProjectiveTransform)
}

/// Whether it can be added to, and multiplied by a number.
fn is_linear(it: Object) -> bool {
    matches!(it.family(), Matrix | Point | Quaternion)
}

fn are_alike(a: Object, b: Object) -> bool {
    is_linear(a) && (a.form.rows, a.form.columns) == (b.form.rows, b.form.columns)
}

/// A rotation matrix that meets another kind of rotation is first made one of those.
fn matched(a: Object, b: Object) -> [Object; 2] {
    match (a.family(), b.family()) {
        (Rotation, _) if b.is_rotation() => [a.as_rotation(b.form), b],
        (_, Rotation) if a.is_rotation() => [a, b.as_rotation(a.form)],
        _ => [a, b],
    }
}

fn product(a: Object, b: Object) -> Option<Object> {
    if a.is_dual() || b.is_dual() {
        return a.dual_product(b);
    }
    let [a, b] = matched(a, b);
    let is_column = matches!(b.family(), Matrix | Point | Direction) && b.form.columns == 1;
    Some(match (a.family(), b.family()) {
        (_, Number) if is_linear(a) => a * b,
        (Number, _) if is_linear(b) => b * a,
        (Quaternion, Quaternion) => a.hamilton(b),
        (Matrix | Rotation, Matrix | Point) if a.form.columns == b.form.rows => a.times(b),
        (Matrix, Rotation) => a.times(b).of(Matrix),
        _ if is_transform(a) && is_column => a.transform(b),
        _ if is_transform(a) || is_transform(b) => {
            limit_to(Bits::Close);
            a.homogeneous().times(b.homogeneous()).of(ProjectiveTransform)
        }
        _ if is_column => Motion::of(a)?.apply(b),
        _ => Motion::of(a)?.after(Motion::of(b)?).object(),
    })
}

fn quotient(a: Object, b: Object) -> Option<Object> {
    let [a, b] = matched(a, b);
    match b.family() {
        Number => is_linear(a).then(|| a / b),
        UnitDual => a.dual_product(b.dual_inverse()),
        _ if is_transform(b) => product(a, b.inverse_matrix()),
        _ => product(a, Motion::of(b)?.inverse().object()),
    }
}

fn converted(made: Object, source: Object) -> Option<Object> {
    let form = made.form;
    let is_position =
        matches!(source.family(), List | Matrix | Point | Translation) && source.form.columns == 1;
    Some(match form.family {
        UnitDual => source.as_dual()?,
        Isometry(_) if source.is_dual() => source.isometry_of_dual(),
        Isometry(_) if is_position => Motion::still(form).shifting(source).object(),
        Isometry(_) | Similarity(_) => Motion::of(source)?.completed(form).object(),
        AffineTransform | ProjectiveTransform => source.homogeneous().recast(form),
        _ if is_position && source.len() == form.count() && form.columns == 1 => source.recast(form),
        Matrix if source.family() == Point => source.pushed(number(1.0)).recast(form),
        Matrix if source.is_rotation() && source.form.dimension() == form.rows => {
            source.rotation_matrix().recast(form)
        }
        Matrix if is_transform(source) || matches!(source.family(), Scale | UnitDual) => source.homogeneous(),
        Matrix => Motion::of(source).map(|_| source.homogeneous())?,
        _ if made.is_rotation() && source.is_rotation() => source.as_rotation(form),
        _ => return None,
    })
}

pub const FORMULAS: &[Section] = formulas! {
    Free {
        Reads Exact {
            add |a, b| require(are_alike(a, b)).map(|()| a + b)?;
            sub |a, b| {
                require(are_alike(a, b))?;
                if b.family() == Point { (a - b).of(Matrix) } else { a - b }
            };
            mul |a, b| product(a, b)?;
            div |a, b| quotient(a, b)?;
            neg |a| require(is_linear(a) || a.family() == Direction).map(|()| -a)?;
        }
        Makes Exact {
            from |made, source| require(!made.family().is_of_glam()).and_then(|()| converted(made, source))?;
        }
    }
};
