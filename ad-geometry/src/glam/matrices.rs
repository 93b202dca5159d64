//! Matrices, and affine maps, which are the upper rows of a homogeneous matrix.

use super::euler::Order;
use super::quaternions::{matrix_of, of_matrix, view};
use super::vec;
use crate::object::{Object, vector};
use crate::table::{Section, formulas, require};
use crate::trace::{Float, number};
use crate::turns::{matrix_about_axis, matrix_of_axis_angle, plane_matrix};
use crate::{Family, Form};

fn column_of(m: Object) -> Form {
    m.form.fields()[0].1
}

fn determinant(m: Object) -> Float {
    if m.form.rows != 3 {
        return m.transposed().determinant();
    }
    let [x, y, z] = [0, 1, 2].map(|at| m.column(at).recast(vec(3)));
    z.dot(x.cross(y))
}

fn inverse(m: Object) -> Object {
    m.adjugate() * (1.0 / determinant(m))
}

fn plane(angle: Object) -> Object {
    plane_matrix(angle.float().cos(), angle.float().sin())
}

/// Each column times its float of `scale`.
fn stretched(m: Object, scale: Object) -> Object {
    m.form.filled(&|row, column| m.element(row, column) * scale.at(column))
}

fn placed(made: Object, linear: Object, shift: Object) -> Object {
    made.form.around(linear).with_column(shift.len(), shift)
}

/// The lengths of the first columns. The first has the sign of the determinant.
fn scale_of(m: Object, side: usize) -> Object {
    let sign = m.corner(m.form.rows).determinant().signum();
    let lengths = vec(side).filled(&|at, _| m.column(at).squared_length().sqrt());
    lengths.with(0, lengths.at(0) * sign)
}

fn looking(made: Object, eye: Object, direction: Object, up: Object) -> Object {
    let is_normalized_first = matches!(made.family(), Family::Affine(_));
    let turn = view(if is_normalized_first { direction.normalized() } else { direction }, up);
    if made.form.columns == 3 { turn.recast(made.form) } else { placed(made, turn, -turn.times(eye)) }
}

/// A perspective projection that takes the depth `z` to `(slope z + offset) / (side z)`.
fn perspective(made: Object, [angle, aspect]: [Object; 2], [slope, offset]: [Float; 2], side: f64) -> Object {
    let half = angle.float() * 0.5;
    let height = half.cos() / half.sin();
    let diagonal = vector(&[height / aspect.float(), height, slope, number(0.0)]);
    made.form.diagonal(diagonal).with(11, number(side)).with(14, offset)
}

/// A parallel projection of a box, that takes the depth `z` to `slope z + offset`.
fn orthographic(
    made: Object,
    [left, right, bottom, top]: [Object; 4],
    [slope, offset]: [Object; 2],
) -> Object {
    let [low, high] = [[left, bottom], [right, top]].map(|corner| vec(2).joining(&corner));
    let scale = (high - low).map(&|it| 2.0 / it).pushed(slope.float());
    made.form.diagonal(scale).with_column(3, ((high + low) / (low - high)).pushed(offset.float()))
}

pub const FORMULAS: &[Section] = formulas! {
    Mat Affine {
        Reads Exact {
            to_cols_array |m| m.recast(Form::column(Family::List, m.len()));
        }
        Reads Scalar {
            transform_point2 transform_point3 transform_point3a |m, point| m.moved_point(point);
            transform_vector2 transform_vector3 transform_vector3a |m, v| m.moved_vector(v);
        }
        Reads Close {
            to_scale_rotation_translation |m| {
                let scale = scale_of(m, 3);
                [scale, of_matrix(stretched(m.corner(3), scale.map(&|it| 1.0 / it))), m.column(3).recast(vec(3))]
            };
        }
        Makes Exact {
            from_cols |made, x, y| made.form.joining(&[x, y]);
            from_cols |made, x, y, z| made.form.joining(&[x, y, z]);
            from_cols |made, x, y, z, w| made.form.joining(&[x, y, z, w]);
            from_cols_array |made, list| require(list.len() == made.len()).map(|()| list.recast(made.form))?;
            from_mat2 from_mat3 from_mat3a from_mat4 |made, m| made.form.around(m);
            from_mat2_translation from_mat3_translation |made, m, shift| placed(made, m, shift);
            from_scale from_diagonal |made, scale| made.form.diagonal(scale);
            from_translation |made, shift| made.form.identity().with_column(shift.len(), shift);
            from_quat |made, q| made.form.around(matrix_of(q));
            from_rotation_translation |made, q, shift| placed(made, matrix_of(q), shift);
        }
        Makes Close {
            from_scale_rotation_translation |made, scale, q, shift| placed(made, stretched(matrix_of(q), scale), shift);
            from_axis_angle |made, axis, angle| made.form.around(matrix_of_axis_angle(axis, angle.float()));
            from_rotation_x |made, angle| made.form.around(matrix_about_axis(0, angle.float()));
            from_rotation_y |made, angle| made.form.around(matrix_about_axis(1, angle.float()));
            from_rotation_z |made, angle| made.form.around(matrix_about_axis(2, angle.float()));
            from_angle |made, angle| made.form.around(plane(angle));
            from_angle_translation |made, angle, shift| placed(made, plane(angle), shift);
            from_scale_angle |made, scale, angle| made.form.around(stretched(plane(angle), scale));
            from_scale_angle_translation |made, scale, angle, shift| placed(made, stretched(plane(angle), scale), shift);
            look_to_rh |made, direction, up| looking(made, direction, direction, up);
            look_to_lh |made, direction, up| looking(made, direction, -direction, up);
            look_to_rh |made, eye, direction, up| looking(made, eye, direction, up);
            look_to_lh |made, eye, direction, up| looking(made, eye, -direction, up);
            look_at_rh |made, eye, target, up| looking(made, eye, (target - eye).normalized(), up);
            look_at_lh |made, eye, target, up| looking(made, eye, (eye - target).normalized(), up);
        }
    }
    Mat {
        Reads Exact {
            transpose |m| m.transposed();
            col |m, at| m.column(at.index(m.form.columns)?).recast(column_of(m));
            row |m, at| m.transposed().column(at.index(m.form.rows)?).recast(column_of(m));
            add_mat2 add_mat3 add_mat4 |a, b| a + b;
            sub_mat2 sub_mat3 sub_mat4 |a, b| a - b;
            mul_scalar |m, factor| m * factor;
            div_scalar |m, divisor| m / divisor;
            abs |m| m.map(&Float::abs);
        }
        Reads Scalar {
            mul_vec2 mul_vec3 mul_vec3a mul_vec4 mul_mat2 mul_mat3 mul_mat4 |a, b| a.times(b);
            determinant |m| determinant(m);
        }
        Reads Close {
            inverse |m| inverse(m);
            project_point3 project_point3a |m, point| {
                let moved = m.times(point.pushed(number(1.0)));
                moved.recast(point.form) / moved.at(3)
            };
            to_euler |m, order| Order::of(order)?.angles(m);
        }
        Makes Close {
            from_euler |made, order, a, b, c| {
                let turns = Order::of(order)?.turns([a, b, c]).map(|(at, angle)| matrix_about_axis(at, angle.float()));
                made.form.around(turns[0].times(turns[1]).times(turns[2]))
            };
            from_mat3_minor from_mat3a_minor from_mat4_minor |made, m, column, row| {
                m.minor(row.index(m.form.rows)?, column.index(m.form.rows)?).recast(made.form)
            };
            perspective_rh_gl |made, angle, aspect, near, far| {
                let depth = [(near + far) / (near - far), near * far * 2.0 / (near - far)];
                perspective(made, [angle, aspect], depth.map(Object::float), -1.0)
            };
            perspective_rh |made, angle, aspect, near, far| {
                let slope = (far / (near - far)).float();
                perspective(made, [angle, aspect], [slope, slope * near.float()], -1.0)
            };
            perspective_lh |made, angle, aspect, near, far| {
                let slope = (far / (far - near)).float();
                perspective(made, [angle, aspect], [slope, -slope * near.float()], 1.0)
            };
            perspective_infinite_rh |made, angle, aspect, near| {
                perspective(made, [angle, aspect], [number(-1.0), -near.float()], -1.0)
            };
            perspective_infinite_lh |made, angle, aspect, near| {
                perspective(made, [angle, aspect], [number(1.0), -near.float()], 1.0)
            };
            perspective_infinite_reverse_rh |made, angle, aspect, near| {
                perspective(made, [angle, aspect], [number(0.0), near.float()], -1.0)
            };
            perspective_infinite_reverse_lh |made, angle, aspect, near| {
                perspective(made, [angle, aspect], [number(0.0), near.float()], 1.0)
            };
            orthographic_rh_gl |made, left, right, bottom, top, near, far| {
                orthographic(made, [left, right, bottom, top], [(near - far).map(&|it| 2.0 / it), (far + near) / (near - far)])
            };
            orthographic_rh |made, left, right, bottom, top, near, far| {
                orthographic(made, [left, right, bottom, top], [(near - far).map(&|it| 1.0 / it), near / (near - far)])
            };
            orthographic_lh |made, left, right, bottom, top, near, far| {
                orthographic(made, [left, right, bottom, top], [(far - near).map(&|it| 1.0 / it), near / (near - far)])
            };
        }
    }
    Affine {
        Reads Close {
            inverse |m| {
                let linear = inverse(m.corner(m.form.rows));
                m.form.joining(&[linear, -linear.times(m.column(m.form.rows))])
            };
            to_scale_angle_translation |m| {
                let angle = (-m.element(0, 1)).atan2(m.element(1, 1));
                [scale_of(m, 2), angle.into(), m.column(2).recast(vec(2))]
            };
        }
    }
};
