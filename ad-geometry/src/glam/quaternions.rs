//! Quaternions.

use super::euler::Order;
use super::vec;
use crate::object::{Object, vector};
use crate::table::{Section, formulas};
use crate::trace::{self, Float, epsilon, number};
use crate::turns::{self, SPACE, along_short_arc, arccosine, axis, exponential, logarithm, versor_about};
use crate::{Family, Form};

const QUAT: Form = Form::column(Family::Quat, 4);

pub fn turn(q: Object, v: Object) -> Object {
    let w = q.at(3);
    let axis = q.recast(v.form);
    v * (w * w - axis.dot(axis)) + axis * (v.dot(axis) * 2.0) + axis.cross(v) * (w * 2.0)
}

pub fn matrix_of(q: Object) -> Object {
    let [x, y, z, w] = q.first();
    let [x2, y2, z2] = [x, y, z].map(|it| it + it);
    let [xx, xy, xz, yy, yz, zz] = [x * x2, x * y2, x * z2, y * y2, y * z2, z * z2];
    let [wx, wy, wz] = [w * x2, w * y2, w * z2];
    SPACE.joining(&[
        vector(&[1.0 - (yy + zz), xy + wz, xz - wy]),
        vector(&[xy - wz, 1.0 - (xx + zz), yz + wx]),
        vector(&[xz + wy, yz - wx, 1.0 - (xx + yy)]),
    ])
}

/// It looks only at the top left of the matrix.
pub fn of_matrix(m: Object) -> Object {
    let [x, y, z] = m.diagonal().first();
    let by = |pivot| move || turns::versor_of_matrix(m, pivot);
    z.at_most(0.0).choose(QUAT, &|| (y - x).at_most(0.0).choose(QUAT, &by(0), &by(1)), &|| {
        (y + x).at_most(0.0).choose(QUAT, &by(2), &by(3))
    })
}

/// The rotation into the frame of an eye that looks along a unit vector, which becomes the negative third axis.
pub fn view(direction: Object, up: Object) -> Object {
    let side = direction.cross(up).normalized();
    SPACE.joining(&[side, side.cross(direction), -direction]).transposed()
}

/// Between opposite vectors it jumps.
fn arc(from: Object, to: Object) -> Object {
    let cosine = from.dot(to);
    let halfway = QUAT.joining(&[from.cross(to), (1.0 + cosine).into()]).normalized();
    halfway.map(&|it| it.undefined_if(cosine.below(2.0 * epsilon() - 1.0)))
}

/// `to` or its negative, whichever is nearer to `from`.
fn nearer(from: Object, to: Object) -> Object {
    to * number(0.0).at_most(from.dot(to)).sign()
}

fn about(axis: Object, angle: Object) -> Object {
    versor_about(axis, angle.float() * 0.5).recast(QUAT)
}

fn rotated_towards(from: Object, to: Object, step: Float) -> Object {
    let angle = from.dot(to).abs().acos() * 2.0;
    angle.above(1e-4).choose(
        QUAT,
        &|| along_short_arc(from, to, (step / angle).clamp(number(-1.0), number(1.0))),
        &|| to,
    )
}

pub const FORMULAS: &[Section] = formulas! {
    Quat {
        Reads Exact {
            xyz |q| q.recast(vec(3));
            conjugate inverse |q| q.conjugate();
        }
        Reads Scalar {
            mul_quat |a, b| a.hamilton(b);
            mul_vec3 mul_vec3a |q, v| turn(q, v);
        }
        Reads Close {
            lerp |a, b, share| a.lerp(nearer(a, b), share.float()).normalized();
            slerp |a, b, share| along_short_arc(a, b, share.float());
            rotate_towards |a, b, step| rotated_towards(a, b, step.float());
            to_scaled_axis |q| (logarithm(q) * 2.0).recast(vec(3));
            // Without a turn the axis jumps, and the angle has a kink.
            to_axis_angle |q| {
                let v = q.recast(vec(3));
                let is_still = v.squared_length().below(1e-16);
                [v.normalized().map(&|it| it.undefined_if(is_still)), (v.length().atan2(q.at(3)) * 2.0).into()]
            };
            to_euler |q, order| Order::of(order)?.angles(matrix_of(q));
        }
        Reads Informed {
            angle_between |a, b| {
                let sine = || a.conjugate().hamilton(b).imaginary();
                arccosine(trace::value() * 0.5, a.dot(b).abs(), &sine) * 2.0
            };
        }
        Makes Exact {
            from_xyzw |_, x, y, z, w| QUAT.joining(&[x, y, z, w]);
        }
        Makes Close {
            from_axis_angle |_, axis, angle| about(axis, angle);
            from_rotation_x |_, angle| about(axis(0), angle);
            from_rotation_y |_, angle| about(axis(1), angle);
            from_rotation_z |_, angle| about(axis(2), angle);
            from_scaled_axis |_, v| exponential(v * 0.5).recast(QUAT);
            from_euler |_, order, a, b, c| {
                let turns = Order::of(order)?.turns([a, b, c]).map(|(at, angle)| about(axis(at), angle));
                turns[0].hamilton(turns[1]).hamilton(turns[2])
            };
            from_mat3 from_mat3a from_mat4 from_affine3 |_, m| of_matrix(m);
            from_rotation_arc |_, from, to| arc(from, to);
            from_rotation_arc_colinear |_, from, to| arc(from, nearer(from, to));
            from_rotation_arc_2d |_, from, to| arc(from.pushed(number(0.0)), to.pushed(number(0.0)));
            look_to_rh |_, direction, up| of_matrix(view(direction, up));
            look_to_lh |_, direction, up| of_matrix(view(-direction, up));
            look_at_rh |_, eye, target, up| of_matrix(view((target - eye).normalized(), up));
            look_at_lh |_, eye, target, up| of_matrix(view((eye - target).normalized(), up));
        }
    }
};
