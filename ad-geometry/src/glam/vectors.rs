//! Vectors.

use super::quaternions::turn;
use super::vec;
use crate::object::Object;
use crate::table::{Section, formulas, only_if, require};
use crate::trace::{self, Float, Test, number, sum};
use crate::turns::{self, along_arc, arccosine, matrix_about_axis, versor_about};
use crate::{Alignment, Family, Form};
use std::f64::consts::{LN_2, PI};

/// Whether its length has a finite reciprocal that is not zero.
fn has_direction(v: Object) -> Test {
    let square = v.squared_length();
    square.above(0.0) & square.below(f64::INFINITY)
}

fn normalized_or(v: Object, fallback: Object) -> Object {
    has_direction(v).choose(v.form, &|| v.normalized(), &|| fallback)
}

fn projected(v: Object, onto: Object) -> Object {
    onto * v.dot(onto) * (1.0 / onto.dot(onto))
}

/// `v` with the length `bound` if it is beyond that, and otherwise what `within` gives.
fn bounded(v: Object, is_beyond: Test, bound: Object, within: &dyn Fn() -> Object) -> Object {
    is_beyond.choose(v.form, &|| v / v.squared_length().sqrt() * bound, within)
}

fn at_most(v: Object, most: Object) -> Object {
    bounded(v, v.squared_length().above((most * most).float()), most, &|| v)
}

fn at_least(v: Object, least: Object, otherwise: &dyn Fn() -> Object) -> Object {
    bounded(v, v.squared_length().below((least * least).float()), least, otherwise)
}

/// The angle from one vector of the plane to another.
fn signed_angle(a: Object, b: Object) -> Float {
    a.wedge(b, 0, 1).atan2(a.dot(b))
}

fn angle_between(a: Object, b: Object) -> Float {
    if a.len() == 2 {
        return signed_angle(a, b);
    }
    let lengths = (a.squared_length() * b.squared_length()).sqrt();
    arccosine(trace::value(), a.dot(b) / lengths, &|| a.cross(b) / lengths)
}

fn about(axis: Object, angle: Float, v: Object) -> Object {
    turn(versor_about(axis, angle * 0.5), v)
}

fn unit(angle: Float) -> Object {
    vec(2).holding(&[angle.cos(), angle.sin()])
}

fn rotated_towards(v: Object, target: Object, step: Float) -> Object {
    if v.len() == 2 {
        let angle = signed_angle(v, target);
        let size = angle * angle.signum();
        return unit(step.clamp(size - PI, size) * angle.signum()).complex_product(v);
    }
    let normal = v.cross(target);
    let angle = normal.length().atan2(v.dot(target));
    // All the way, the turn is smooth where the two are parallel and it has no axis.
    step.above(angle).choose(v.form, &|| target.normalized() * v.squared_length().sqrt(), &|| {
        about(normal.normalized(), step.clamp(angle - PI, angle), v)
    })
}

fn any_orthonormal_pair(v: Object) -> [Object; 2] {
    let [x, y, z] = v.first();
    let sign = z.signum();
    let a = -1.0 / (sign + z);
    let b = x * y * a;
    [[1.0 + sign * x * x * a, sign * b, -sign * x], [b, sign + y * y * a, -y]]
        .map(|floats| v.form.holding(&floats))
}

/// Between opposite vectors it jumps.
fn slerp(a: Object, b: Object, share: Float) -> Object {
    let [from, to] = [a, b].map(|it| it.squared_length().sqrt());
    let cosine = a.dot(b) / (from * to);
    let length = from * (1.0 - share) + to * share;
    along_arc(a / from, b / to, cosine, share) * length.undefined_if(cosine.at_most(3e-7 - 1.0))
}

fn refracted(v: Object, normal: Object, ratio: Float) -> Object {
    let cosine = normal.dot(v);
    let square = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
    let through = || v * ratio - normal * (ratio * cosine + square.sqrt());
    number(0.0).at_most(square).choose(v.form, &through, &|| v.form.splat(number(0.0)))
}

/// The greatest float, or the least. A tie goes by halves from the back, as glam pairs them.
fn extreme(v: Object, pick: fn(Float, Float) -> Float) -> Option<Float> {
    v.floats().into_iter().rev().reduce(pick)
}

pub const FORMULAS: &[Section] = formulas! {
    Vec Quat {
        Reads Exact {
            to_array |v| v.of(Family::List);
        }
        Reads Scalar {
            dot |a, b| a.dot(b);
            length_squared |v| v.squared_length();
            length |v| v.careful_length();
            length_recip |v| 1.0 / v.squared_length().sqrt();
            normalize |v| v.normalized();
        }
        Makes Exact {
            from_array |made, list| require(list.len() == made.len()).map(|()| list.recast(made.form))?;
            from_vec4 |made, v| v.recast(made.form);
        }
    }
    Vec {
        Reads Exact {
            extend |v, last| v.pushed(last.float()).recast(vec(v.len() + 1));
            to_homogeneous |v| v.pushed(number(1.0)).recast(vec(v.len() + 1));
            truncate |v| v.recast(vec(v.len() - 1));
            to_vec3 |v| v.recast(vec(3));
            to_vec3a |v| v.recast(Form::column(Family::Vec(Alignment::Aligned), 3));
            with_x |v, x| v.with(0, x.float());
            with_y |v, y| v.with(1, y.float());
            with_z |v, z| require(v.len() > 2).map(|()| v.with(2, z.float()))?;
            with_w |v, w| require(v.len() > 3).map(|()| v.with(3, w.float()))?;
            perp |v| v.form.holding(&[-v.at(1), v.at(0)]);
            perp_dot |a, b| a.wedge(b, 0, 1);
            rotate |a, b| a.complex_product(b);
            midpoint |a, b| (a + b) * 0.5;
            abs |v| v.map(&Float::abs);
            recip |v| v.map(&|it| 1.0 / it);
        }
        Reads Scalar {
            cross |a, b| require(a.len() == 3).map(|()| a.cross(b))?;
            dot_into_vec |a, b| a.form.splat(a.dot(b));
            distance_squared |a, b| (a - b).squared_length();
            distance |a, b| (a - b).careful_length();
            element_sum |v| sum(v.floats());
            element_product |v| v.fold(&|a, b| a * b)?;
            lerp |a, b, share| a.lerp(b, share.float());
            try_normalize |v| only_if(has_direction(v), v.normalized());
            normalize_or |v, fallback| normalized_or(v, fallback);
            normalize_or_zero |v| normalized_or(v, v.form.splat(number(0.0)));
            project_onto |v, onto| projected(v, onto);
            reject_from |v, onto| v - projected(v, onto);
            project_onto_normalized |v, onto| onto * v.dot(onto);
            reject_from_normalized |v, onto| v - onto * v.dot(onto);
            reflect |v, normal| v - normal * (2.0 * v.dot(normal));
            refract |v, normal, ratio| refracted(v, normal, ratio.float());
            clamp_length_max |v, most| at_most(v, most);
            clamp_length_min |v, least| at_least(v, least, &|| v);
            clamp_length |v, least, most| at_least(v, least, &|| at_most(v, most));
        }
        Reads Close {
            project |v| v.recast(vec(3)) / v.at(v.len() - 1);
            normalize_and_length |v| [normalized_or(v, turns::axis(0).pushed(number(0.0)).recast(v.form)), v.length().into()];
            min |a, b| a.zip(b, &Float::min);
            max |a, b| a.zip(b, &Float::max);
            clamp |v, least, most| v.form.filled(&|at, _| v.at(at).clamp(least.at(at), most.at(at)));
            min_element |v| extreme(v, Float::min)?;
            max_element |v| extreme(v, Float::max)?;
            signum round floor ceil trunc |v| v.map(&Float::frozen);
            div_euclid |a, _| a.map(&Float::frozen);
            fract fract_gl |v| v;
            rem_euclid |a, b| a.zip(b, &|a, b| a - (a / b.abs()).frozen().floor() * b.abs());
            copysign |a, b| a.zip(b, &|a, b| a.abs() * b.signum());
            mul_add |a, b, c| a * b + c;
            exp |v| v.map(&Float::exp);
            exp2 |v| v.map(&|it| (it * LN_2).exp());
            ln |v| v.map(&Float::ln);
            log2 |v| v.map(&Float::ln) / LN_2;
            powf |v, power| v.zip(power, &Float::powf);
            move_towards |from, to, step| {
                let length = (to - from).squared_length().sqrt();
                let is_short = length.above(step.float()) & length.above(1e-4);
                is_short.choose(from.form, &|| from + (to - from) / length * step, &|| to)
            };
            to_angle |v| v.at(1).atan2(v.at(0));
            angle_to |a, b| signed_angle(a, b);
            rotate_x |v, angle| matrix_about_axis(0, angle.float()).times(v);
            rotate_y |v, angle| matrix_about_axis(1, angle.float()).times(v);
            rotate_z |v, angle| matrix_about_axis(2, angle.float()).times(v);
            rotate_axis |v, axis, angle| about(axis, angle.float(), v);
            rotate_towards |v, target, step| rotated_towards(v, target, step.float());
            slerp |a, b, share| slerp(a, b, share.float());
            any_orthogonal_vector |v| {
                let [x, y, z] = v.first();
                let zero = number(0.0);
                x.abs().above(y.abs()).choose(v.form, &|| v.form.holding(&[-z, zero, x]), &|| v.form.holding(&[zero, z, -y]))
            };
            any_orthonormal_vector |v| any_orthonormal_pair(v)[1];
            any_orthonormal_pair |v| any_orthonormal_pair(v);
        }
        Reads Informed {
            angle_between |a, b| angle_between(a, b);
        }
        Makes Exact {
            new |made, x, y| made.form.joining(&[x, y]);
            new |made, x, y, z| made.form.joining(&[x, y, z]);
            new |made, x, y, z, w| made.form.joining(&[x, y, z, w]);
            select |made, mask, a, b| {
                let bits = mask.index(16)?;
                made.form.filled(&|at, _| if bits >> at & 1 == 1 { a.at(at) } else { b.at(at) })
            };
            splat |made, float| made.form.splat(float.float());
        }
        Makes Close {
            from_angle |_, angle| unit(angle.float());
            from_homogeneous |made, v| v.recast(made.form) / v.at(made.len());
        }
    }
};
