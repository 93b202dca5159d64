//! Matrices, vectors and points, homogeneous matrices among them.

use super::motions::{facing, looking, projected_point, projected_vector};
use super::rotations::{matrix_of_axis_angle, matrix_of_euler_angles, of_scaled_axis};
use crate::object::{Object, vector};
use crate::table::{Section, formulas, only_if, perhaps, require};
use crate::trace::{self, Float, number, sum};
use crate::turns::{PLANE, SPACE, along_arc, matrix_about};
use crate::{Family, Form};

/// nalgebra has closed forms for these.
fn is_small_square(m: Object) -> bool {
    matches!((m.form.rows, m.form.columns), (2, 2) | (3, 3))
}

fn arc(from: Object, to: Object, share: Object) -> Object {
    along_arc(from, to, from.dot(to), share.float())
}

/// The homogeneous matrix of this form that shifts by `by`.
fn shift(form: Form, by: Object) -> Object {
    form.identity().with_column(form.columns - 1, by)
}

/// The same for one that stretches every axis alike.
fn stretch(form: Form, by: Object) -> Object {
    form.diagonal(vector(&vec![by.float(); form.rows - 1]))
}

/// A homogeneous matrix, changed so that `point` stays where it is.
fn about_point(matrix: Object, point: Object) -> Object {
    matrix.with_column(point.len(), point - matrix.moved_vector(point))
}

/// The same matrix with the rows in another order, or with some of them.
fn of_rows(m: Object, rows: usize, source: &dyn Fn(usize) -> Option<usize>, filler: Option<Float>) -> Object {
    let filler = filler.unwrap_or_else(|| number(0.0));
    m.form.with_rows(rows).filled(&|row, column| source(row).map_or(filler, |row| m.element(row, column)))
}

fn swap_rows(m: Object, a: Object, b: Object) -> Option<Object> {
    let [a, b] = [a.index(m.form.rows)?, b.index(m.form.rows)?];
    Some(of_rows(
        m,
        m.form.rows,
        &|row| Some([(a, b), (b, a)].iter().find(|it| it.0 == row).map_or(row, |it| it.1)),
        None,
    ))
}

fn remove_row(m: Object, at: Object) -> Option<Object> {
    let at = at.index(m.form.rows)?;
    Some(of_rows(m, m.form.rows - 1, &|row| Some(row + usize::from(row >= at)), None))
}

fn insert_row(m: Object, at: Object, filler: Object) -> Option<Object> {
    let at = at.index(m.form.rows + 1)?;
    Some(of_rows(
        m,
        m.form.rows + 1,
        &|row| (row != at).then(|| row - usize::from(row > at)),
        Some(filler.float()),
    ))
}

/// The symmetric matrix with this lower triangle.
fn mirrored(m: Object) -> Object {
    m.form.filled(&|row, column| m.element(row.max(column), row.min(column)))
}

fn fill_lower_triangle(m: Object, filler: Object, shift: Object) -> Option<Object> {
    let shift = shift.index(usize::MAX)?;
    Some(m.form.filled(&|row, column| {
        if row >= column + shift { filler.float() } else { m.element(row, column) }
    }))
}

pub const FORMULAS: &[Section] = formulas! {
    Matrix {
        Reads Exact {
            dot |a, b| a.dot(b);
            norm_squared magnitude_squared |a| a.squared_length();
            norm magnitude |a| a.careful_length();
            metric_distance |a, b| {
                let gaps = a - b;
                trace::length(sum((gaps * gaps).floats()), &gaps.floats(), true)
            };
            normalize |a| a.normalized();
            cross |a, b| require(a.len() == 3).map(|()| a.cross(b))?;
            perp |a, b| require(a.len() == 2).map(|()| a.wedge(b, 0, 1))?;
            component_mul scale |a, b| a * b;
            component_div unscale |a, b| a / b;
            add_scalar |a, b| a + b;
            transpose adjoint |a| a.transposed();
            clone_owned into_owned |a| a;
            to_scalar into_scalar |a| a.float();
            diagonal |a| a.diagonal();
            sum |a| a.sum_from_zero();
            trace |a| a.diagonal().sum_from_zero();
            abs |a| a.map(&Float::abs);
            determinant |a| require(is_small_square(a)).map(|()| a.determinant())?;
            try_inverse |a| {
                require(is_small_square(a))?;
                let determinant = a.determinant();
                only_if(determinant.differs_from(0.0), a.adjugate() / determinant)
            };
            push |a, last| a.pushed(last.float());
            to_homogeneous |a| match a.form.columns {
                1 => a.pushed(number(0.0)),
                side => Form::square(Family::Matrix, side + 1).around(a),
            };
        }
        Reads Close {
            lerp |a, b, share| a.lerp(b, share.float());
            slerp |a, b, share| arc(a.normalized(), b.normalized(), share);
            try_normalize |a, _| perhaps(a.normalized());
            cap_magnitude |a, most| a.squared_length().above(most.float() * most.float()).choose(
                a.form,
                &|| a.normalized() * most,
                &|| a,
            );
            inf |a, b| a.zip(b, &Float::min);
            sup |a, b| a.zip(b, &Float::max);
            inf_sup |a, b| [a.zip(b, &Float::min), a.zip(b, &Float::max)];
            tr_mul |a, b| a.transposed().times(b.of(Family::Matrix));
            tr_dot |a, b| a.transposed().dot(b);
            cross_matrix |v| matrix_about(v, number(0.0), number(0.0), number(1.0)).of(Family::Matrix);
            symmetric_part hermitian_part |a| (a + a.transposed()) * 0.5;
            lp_norm |a, power| {
                let power = number(power.index(usize::MAX)? as f64);
                sum(a.map(&|it| it.abs().powf(power)).floats()).powf(1.0 / power)
            };
            remove_row |m, at| remove_row(m, at)?;
            remove_column |m, at| remove_row(m.transposed(), at)?.transposed();
            insert_row |m, at, filler| insert_row(m, at, filler)?;
            insert_column |m, at, filler| insert_row(m.transposed(), at, filler)?.transposed();
            transform_point |m, point| projected_point(m, point);
            transform_vector |m, v| projected_vector(m, v.of(Family::Matrix));
            append_translation |m, by| shift(m.form, by).times(m);
            prepend_translation |m, by| m.times(shift(m.form, by));
            append_scaling |m, by| stretch(m.form, by).times(m);
            prepend_scaling |m, by| m.times(stretch(m.form, by));
            append_nonuniform_scaling |m, by| m.form.diagonal(by).times(m);
            prepend_nonuniform_scaling |m, by| m.times(m.form.diagonal(by));
        }
        Writes Exact {
            copy_from |m, new| new.recast(m.form);
            neg_mut |m| -m;
            transpose_mut |m| m.transposed();
            tr_copy_from |m, new| new.transposed().recast(m.form);
            set_column |m, at, new| m.with_column(at.index(m.form.columns)?, new);
            set_row |m, at, new| m.transposed().with_column(at.index(m.form.rows)?, new).transposed();
        }
        Writes Close {
            swap_rows |m, a, b| swap_rows(m, a, b)?;
            swap_columns |m, a, b| swap_rows(m.transposed(), a, b)?.transposed();
            set_magnitude |v, length| v.normalized() * length;
            try_set_magnitude |v, length, least| {
                v.squared_length().sqrt().above(least.float()).choose(v.form, &|| v.normalized() * length, &|| v)
            };
            fill_lower_triangle |m, filler, shift| fill_lower_triangle(m, filler, shift)?;
            fill_upper_triangle |m, filler, shift| fill_lower_triangle(m.transposed(), filler, shift)?.transposed();
            fill_lower_triangle_with_upper_triangle |m| mirrored(m.transposed());
            fill_upper_triangle_with_lower_triangle |m| mirrored(m);
            quadform |y, alpha, middle, right, beta| y * beta + right.transposed().times(middle.times(right)) * alpha;
            quadform_tr |y, alpha, left, middle, beta| y * beta + left.times(middle.times(left.transposed())) * alpha;
            sygemv |y, alpha, a, x, beta| y * beta + mirrored(a).times(x) * alpha;
            syger |m, alpha, x, y, beta| {
                let updated = m * beta + x.times(y.transposed()) * alpha;
                m.form.filled(&|row, column| if row < column { m } else { updated }.element(row, column))
            };
            append_translation_mut |m, by| shift(m.form, by).times(m);
            prepend_translation_mut |m, by| m.times(shift(m.form, by));
            append_scaling_mut |m, by| stretch(m.form, by).times(m);
            prepend_scaling_mut |m, by| m.times(stretch(m.form, by));
            append_nonuniform_scaling_mut |m, by| m.form.diagonal(by).times(m);
            prepend_nonuniform_scaling_mut |m, by| m.times(m.form.diagonal(by));
        }
        Makes Exact {
            from_element repeat |made, float| made.form.splat(float.float());
            from_diagonal |made, diagonal| made.form.diagonal(diagonal);
            from_diagonal_element |made, float| {
                made.form.filled(&|row, column| if row == column { float.float() } else { number(0.0) })
            };
            new_translation |made, by| shift(made.form, by);
            new_scaling |made, by| stretch(made.form, by);
            new_nonuniform_scaling |made, by| made.form.diagonal(by);
            from_euler_angles |made, roll, pitch, yaw| made.form.around(matrix_of_euler_angles([roll, pitch, yaw]));
            from_axis_angle |made, axis, angle| made.form.around(matrix_of_axis_angle(axis, angle.float()));
        }
        Makes Close {
            from_homogeneous |made, v| perhaps(v.recast(made.form));
            ith |made, at, float| made.form.splat(number(0.0)).with(at.index(made.form.rows)?, float.float());
            new_rotation from_scaled_axis |made, turn| {
                made.form.around(of_scaled_axis(if made.form.rows == 3 { PLANE } else { SPACE }, turn))
            };
            new_rotation_wrt_point |made, turn, point| about_point(made.form.around(of_scaled_axis(SPACE, turn)), point);
            new_nonuniform_scaling_wrt_point |made, by, point| about_point(made.form.diagonal(by), point);
            face_towards |made, eye, target, up| made.form.around(facing(SPACE, target - eye, up)).with_column(3, eye);
            look_at_lh |made, eye, target, up| looking(SPACE, eye, target - eye, up).homogeneous().recast(made.form);
            look_at_rh |made, eye, target, up| looking(SPACE, eye, eye - target, up).homogeneous().recast(made.form);
        }
    }
    Point {
        Reads Exact {
            to_homogeneous |point| point.pushed(number(1.0)).of(Family::Matrix);
        }
        Reads Close {
            lerp |a, b, share| a.lerp(b, share.float());
            inf |a, b| a.zip(b, &Float::min);
            sup |a, b| a.zip(b, &Float::max);
        }
        Makes Close {
            from_homogeneous |made, v| perhaps(v.recast(made.form) / v.at(made.form.rows));
        }
    }
    Direction {
        Reads Close {
            slerp |a, b, share| arc(a, b, share);
            try_slerp |a, b, share, _| perhaps(arc(a, b, share));
        }
    }
    Direction Versor UnitComplex {
        Consumes Exact {
            into_inner |unit| unit.recast(unit.form.fields()[0].1);
        }
        Writes Close {
            renormalize_fast |unit| unit * ((3.0 - unit.squared_length()) * 0.5);
        }
        Makes Exact {
            new_unchecked |made, inner| inner.recast(made.form);
            new_normalize |made, inner| inner.normalized().recast(made.form);
        }
        Makes Close {
            try_new |made, inner, _| perhaps(inner.normalized().recast(made.form));
        }
    }
    Free {
        Reads Exact {
            distance_squared |a, b| require(a.family() == Family::Point).map(|()| (a - b).squared_length())?;
            distance |a, b| require(a.family() == Family::Point).map(|()| (a - b).careful_length())?;
            center |a, b| require(a.family() == Family::Point).map(|()| (a + b) * 0.5)?;
        }
    }
};
