//! The types that wrap a homogeneous matrix.

use crate::object::{Object, vector};
use crate::table::{Section, formulas, perhaps};
use crate::trace::number;
use crate::{Family, Form};

fn perspective(form: Form, [aspect, angle, near, far]: [Object; 4]) -> Object {
    let [aspect, half, near, far] = [aspect.float(), angle.float() * 0.5, near.float(), far.float()];
    let height = half.cos() / half.sin();
    let diagonal = vector(&[height / aspect, height, (far + near) / (near - far), number(0.0)]);
    form.diagonal(diagonal).with(11, number(-1.0)).with(14, far * near * 2.0 / (near - far))
}

/// The parallel projection of a box.
fn orthographic(form: Form, [left, right, bottom, top, near, far]: [Object; 6]) -> Object {
    let [low, high] =
        [[left, bottom, near], [right, top, far]].map(|corner| vector(&corner.map(Object::float)));
    let scale = (high - low).map(&|it| 2.0 / it);
    form.diagonal(scale.with(2, -scale.at(2))).with_column(3, (high + low) / (low - high))
}

/// The factors of the three axes.
fn scale_of(projection: Object) -> Object {
    projection.diagonal().part(0..3)
}

pub const FORMULAS: &[Section] = formulas! {
    Transform Perspective Orthographic {
        Reads Exact {
            to_homogeneous into_inner |it| it.of(Family::Matrix);
        }
        Makes Exact {
            from_matrix_unchecked |made, matrix| matrix.recast(made.form);
        }
    }
    Transform {
        Shares Exact {
            matrix |it| it.of(Family::Matrix);
        }
        Reads Close {
            transform_point transform_vector |it, target| it.transform(target);
            inverse_transform_point inverse_transform_vector |it, target| it.inverse_matrix().transform(target);
            inverse |it| it.inverse_matrix();
            try_inverse |it| perhaps(it.inverse_matrix());
        }
    }
    Perspective Orthographic {
        Shares Exact {
            as_matrix |it| it.of(Family::Matrix);
            as_projective |it| it.of(Family::ProjectiveTransform);
        }
        Reads Exact {
            to_projective |it| it.of(Family::ProjectiveTransform);
        }
    }
    Orthographic {
        Reads Close {
            project_point |it, point| point * scale_of(it) + it.column(3);
            unproject_point |it, point| (point - it.column(3)) / scale_of(it);
            project_vector |it, v| v * scale_of(it);
            inverse |it| {
                let scale = scale_of(it).map(&|it| 1.0 / it);
                (0..3).fold(it.with_column(3, -scale * it.column(3)), |m, at| m.with(5 * at, scale.at(at))).of(Family::Matrix)
            };
        }
        Makes Close {
            new |made, left, right, bottom, top, near, far| orthographic(made.form, [left, right, bottom, top, near, far]);
        }
    }
    Perspective {
        Reads Close {
            aspect |it| it.element(1, 1) / it.element(0, 0);
            fovy |it| (1.0 / it.element(1, 1)).atan2(number(1.0)) * 2.0;
            project_vector |it, v| (v * scale_of(it) / -v.at(2)).with(2, it.element(2, 2));
            inverse |it| {
                let [offset, side] = [it.element(2, 3), it.element(3, 2)];
                let corner = -it.element(2, 2) / (offset * side);
                let changed = [(0, 1.0 / it.at(0)), (5, 1.0 / it.at(5)), (10, number(0.0)), (14, 1.0 / side), (11, 1.0 / offset), (15, corner)];
                changed.into_iter().fold(it.of(Family::Matrix), |m, (at, float)| m.with(at, float))
            };
            project_point |it, point| {
                (point * scale_of(it) + vector(&[number(0.0), number(0.0), it.element(2, 3)])) / -point.at(2)
            };
            unproject_point |it, point| {
                let depth = it.element(2, 3) / (point.at(2) + it.element(2, 2));
                point.form.holding(&[point.at(0) / it.element(0, 0), point.at(1) / it.element(1, 1), number(-1.0)]) * depth
            };
        }
        Makes Close {
            new |made, aspect, angle, near, far| perspective(made.form, [aspect, angle, near, far]);
        }
    }
    Matrix {
        Makes Close {
            new_perspective |made, aspect, angle, near, far| perspective(made.form, [aspect, angle, near, far]);
            new_orthographic |made, left, right, bottom, top, near, far| {
                orthographic(made.form, [left, right, bottom, top, near, far])
            };
        }
    }
};
