//! Quaternions, and the three kinds of rotation: unit quaternions, unit complex numbers and matrices.

use super::motions::facing;
use crate::object::{Object, vector};
use crate::table::{Bits, Outcome, Section, formulas, perhaps, require};
use crate::trace::{self, Float, limit_to, number, sum};
use crate::turns::{self, PLANE, SPACE, VERSOR, along_short_arc, exponential, logarithm, plane_matrix};
use crate::{Family, Form};

const QUATERNION: Form = Form::column(Family::Quaternion, 4);
pub const UNIT_COMPLEX: Form = Form::column(Family::UnitComplex, 2);

impl Form {
    /// That of the space which a rotation turns.
    pub(super) fn dimension(self) -> usize {
        if self.family == Family::Versor { 3 } else { self.rows }
    }
}

impl Object {
    pub(super) fn is_rotation(self) -> bool {
        matches!(self.family(), Family::Versor | Family::UnitComplex | Family::Rotation)
    }

    /// The same rotation in another form.
    pub(super) fn as_rotation(self, form: Form) -> Self {
        match (self.family(), form.family) {
            (Family::Versor, Family::Rotation) => matrix_of_versor(self),
            (Family::UnitComplex, Family::Rotation) => plane_matrix(self.at(0), self.at(1)),
            (Family::Rotation, Family::Versor) => versor_of_matrix(self),
            _ => self.recast(form),
        }
    }

    pub(super) fn rotation_matrix(self) -> Self {
        self.as_rotation(Form::square(Family::Rotation, self.form.dimension()))
    }

    pub(super) fn turned_back(self) -> Self {
        match self.family() {
            Family::Versor => self.conjugate(),
            Family::UnitComplex => self.with(1, -self.at(1)),
            _ => self.transposed(),
        }
    }

    /// The product of two rotations of one kind.
    pub(super) fn after(self, other: Self) -> Self {
        match self.family() {
            Family::Versor => self.hamilton(other),
            Family::UnitComplex => self.complex_product(other),
            _ => self.times(other),
        }
    }

    pub(super) fn turn(self, v: Self) -> Self {
        if self.family() != Family::Versor {
            return self.after(v);
        }
        let across = self.imaginary().cross(v) * 2.0;
        (across * self.at(3) + self.imaginary().cross(across) + v).recast(v.form)
    }

    pub(super) fn turn_back(self, v: Self) -> Self {
        match self.family() {
            Family::Rotation => v.form.filled(&|row, _| self.column(row).dot(v)),
            _ => self.turned_back().turn(v),
        }
    }

    /// In the plane it is the angle.
    fn scaled_axis(self) -> Self {
        match self.family() {
            _ if self.form.dimension() == 2 => vector(&[self.at(1).atan2(self.at(0))]),
            Family::Versor => logarithm(self.on_upper_half()) * 2.0,
            _ => turns::scaled_axis_of(self.skew() * 0.5, self.cosine()),
        }
    }

    /// The one of `q` and `-q` whose real part is not negative.
    fn on_upper_half(self) -> Self {
        self * number(0.0).at_most(self.at(3)).sign()
    }

    fn cosine(self) -> Float {
        (sum(self.diagonal().floats()) - 1.0) / 2.0
    }

    /// Near 0 and π that of a matrix needs the crate's value.
    fn angle(self) -> Float {
        match self.family() {
            _ if self.form.dimension() == 2 => self.scaled_axis().float(),
            Family::Versor => self.imaginary().careful_length().atan2(self.at(3).abs()) * 2.0,
            _ => turns::arccosine(trace::value(), self.cosine(), &|| self.skew() * 0.5),
        }
    }

    fn axis(self) -> Self {
        let along =
            if self.family() == Family::Versor { self.on_upper_half().imaginary() } else { self.skew() };
        along.normalized().of(Family::Direction)
    }

    fn rotation_to(self, other: Self) -> Self {
        other.after(self.turned_back())
    }

    pub(super) fn slerp(self, other: Self, share: Float) -> Self {
        let unit = if self.form.dimension() == 2 { UNIT_COMPLEX } else { VERSOR };
        let [from, to] = [self, other].map(|it| it.as_rotation(unit));
        let between = match unit.family {
            Family::Versor => along_short_arc(from, to, share),
            _ => from.after(of_scaled_axis(unit, from.rotation_to(to).scaled_axis() * share)),
        };
        between.as_rotation(self.form)
    }
}

fn matrix_of_versor(q: Object) -> Object {
    let [x, y, z, w] = q.first();
    let [xx, yy, zz, ww] = [x, y, z, w].map(|it| it * it);
    let [xy, xz, yz, wx, wy, wz] = [(x, y), (x, z), (y, z), (w, x), (w, y), (w, z)].map(|(a, b)| a * b * 2.0);
    SPACE.joining(&[
        vector(&[ww + xx - yy - zz, wz + xy, xz - wy]),
        vector(&[xy - wz, ww - xx + yy - zz, wx + yz]),
        vector(&[wy + xz, yz - wx, ww - xx - yy + zz]),
    ])
}

fn versor_of_matrix(m: Object) -> Object {
    let [x, y, z] = m.diagonal().first();
    let by = |pivot| move || turns::versor_of_matrix(m, pivot);
    (x + y + z).above(0.0).choose(VERSOR, &by(3), &|| {
        (x.above(y) & x.above(z)).choose(VERSOR, &by(0), &|| y.above(z).choose(VERSOR, &by(1), &by(2)))
    })
}

/// In the plane it takes an angle.
pub fn of_scaled_axis(form: Form, turn: Object) -> Object {
    match form.dimension() {
        2 => UNIT_COMPLEX.holding(&[turn.float().cos(), turn.float().sin()]).as_rotation(form),
        _ => exponential(turn / 2.0).as_rotation(form),
    }
}

/// nalgebra gives the identity for an angle of zero, whatever the axis.
pub fn matrix_of_axis_angle(axis: Object, angle: Float) -> Object {
    let [sine, cosine] = [angle.sin(), angle.cos()];
    let turned = || {
        SPACE.filled(&|row, column| {
            let product = axis.at(row) * axis.at(column);
            match (row + 3 - column) % 3 {
                0 => product + (1.0 - product) * cosine,
                1 => product * (1.0 - cosine) + axis.at(3 - row - column) * sine,
                _ => product * (1.0 - cosine) - axis.at(3 - row - column) * sine,
            }
        })
    };
    let value = angle.equals(0.0).choose(SPACE, &|| SPACE.identity(), &turned);
    value.zip(turns::matrix_of_axis_angle(axis, angle), &Float::with_slopes_of)
}

pub fn matrix_of_euler_angles(angles: [Object; 3]) -> Object {
    let [[a, b], [c, d], [e, f]] = angles.map(|angle| [angle.float().sin(), angle.float().cos()]);
    SPACE.joining(&[
        vector(&[f * d, e * d, -c]),
        vector(&[f * c * a - e * b, e * c * a + f * b, d * a]),
        vector(&[f * c * b + e * a, e * c * b - f * a, d * b]),
    ])
}

fn versor_of_euler_angles(angles: [Object; 3]) -> Object {
    let [[a, b], [c, d], [e, f]] =
        angles.map(|angle| angle.float() * 0.5).map(|half| [half.sin(), half.cos()]);
    VERSOR.holding(&[
        a * d * f - b * c * e,
        b * c * f + a * d * e,
        b * d * e - a * c * f,
        b * d * f + a * c * e,
    ])
}

/// At gimbal lock they jump.
fn euler_angles(m: Object) -> [Object; 3] {
    let is_locked = number(1.0).at_most(m.element(2, 0).abs());
    let roll = m.element(2, 1).atan2(m.element(2, 2));
    let yaw = m.element(1, 0).atan2(m.element(0, 0));
    [roll, -m.element(2, 0).asin(), yaw].map(|angle| angle.undefined_if(is_locked).into())
}

/// A share of the turn from one unit vector to another. In space there may be none.
fn between(form: Form, from: Object, to: Object, share: Float) -> Outcome {
    limit_to(Bits::Close);
    if form.dimension() == 2 {
        return of_scaled_axis(form, (from.wedge(to, 0, 1).atan2(from.dot(to)) * share).into()).into();
    }
    perhaps(of_scaled_axis(form, turns::scaled_axis_of(from.cross(to), from.dot(to)) * share))
}

fn quaternion(real: Float, imaginary: Object) -> Object {
    QUATERNION.joining(&[imaginary, real.into()])
}

fn exp(q: Object) -> Object {
    exponential(q.imaginary()).recast(QUATERNION) * q.at(3).exp()
}

fn ln(q: Object) -> Object {
    quaternion(q.squared_length().ln() * 0.5, logarithm(q))
}

fn inverse(q: Object) -> Object {
    q.conjugate() / q.squared_length()
}

pub const FORMULAS: &[Section] = formulas! {
    Quaternion {
        Shares Exact {
            as_vector |q| q.of(Family::Matrix);
        }
        Reads Exact {
            dot |a, b| a.dot(b);
            norm_squared magnitude_squared |q| q.squared_length();
            norm magnitude |q| q.careful_length();
            normalize |q| q.normalized();
            lerp |a, b, share| a.lerp(b, share.float());
            conjugate |q| q.conjugate();
            imag |q| q.imaginary();
            vector |q| q.imaginary().of(Family::View);
            scalar |q| q.at(3);
            pure |q| q.with(3, number(0.0));
            half |q| q / 2.0;
            squared |q| q.hamilton(q);
            into_owned clone_owned |q| q;
        }
        Reads Close {
            try_inverse |q| perhaps(inverse(q));
            right_div |a, b| perhaps(a.hamilton(inverse(b)));
            left_div |a, b| perhaps(inverse(b).of(Family::Quaternion).hamilton(a));
            exp |q| exp(q);
            ln |q| ln(q);
            powf |q, power| exp(ln(q) * power);
            sqrt |q| exp(ln(q) * 0.5);
        }
        Writes Exact {
            conjugate_mut |q| q.conjugate();
        }
        Makes Exact {
            new |_, w, x, y, z| QUATERNION.joining(&[x, y, z, w]);
            from_parts |_, real, imaginary| quaternion(real.float(), imaginary);
            from_imag |_, imaginary| quaternion(number(0.0), imaginary);
            from_real |_, real| quaternion(real.float(), turns::VECTOR.splat(number(0.0)));
            from_vector |_, coordinates| coordinates.recast(QUATERNION);
        }
    }
    Versor UnitComplex Rotation {
        Reads Exact {
            inverse |r| r.turned_back();
            transform_vector |r, v| r.turn(v.of(Family::Matrix));
            transform_point |r, point| r.turn(point);
            inverse_transform_vector |r, v| r.turn_back(v.of(Family::Matrix));
            inverse_transform_point inverse_transform_unit_vector |r, point| r.turn_back(point);
            to_homogeneous |r| r.homogeneous();
            rotation_to |a, b| a.rotation_to(b);
        }
        Reads Close {
            scaled_axis |r| r.scaled_axis();
            powf |r, power| of_scaled_axis(r.form, r.scaled_axis() * power);
            slerp |a, b, share| a.slerp(b, share.float());
        }
        Reads Informed {
            angle |r| require(r.form != SPACE).map(|()| r.angle())?;
            angle_to |a, b| a.rotation_to(b).angle();
        }
        Writes Exact {
            inverse_mut |r| r.turned_back();
        }
        Makes Exact {
            new from_scaled_axis |made, turn| of_scaled_axis(made.form, turn);
            from_basis_unchecked |made, basis| {
                basis.recast(Form::square(Family::Rotation, made.form.dimension())).as_rotation(made.form)
            };
            rotation_between |made, a, b| between(made.form, a.normalized(), b.normalized(), number(1.0));
            scaled_rotation_between |made, a, b, share| between(made.form, a.normalized(), b.normalized(), share.float());
        }
    }
    Versor UnitComplex {
        Reads Exact {
            conjugate |r| r.turned_back();
            to_rotation_matrix |r| r.rotation_matrix();
        }
        Writes Exact {
            conjugate_mut |r| r.turned_back();
        }
        Makes Exact {
            from_rotation_matrix |made, m| m.as_rotation(made.form);
            rotation_between_axis |made, a, b| between(made.form, a, b, number(1.0));
            scaled_rotation_between_axis |made, a, b, share| between(made.form, a, b, share.float());
        }
    }
    Versor Rotation {
        Reads Close {
            axis |r| perhaps(r.axis());
            axis_angle |r| perhaps([r.axis(), r.scaled_axis().length().into()]);
            euler_angles |r| euler_angles(r.rotation_matrix());
            try_slerp |a, b, share, _| perhaps(a.slerp(b, share.float()));
        }
        Makes Close {
            face_towards |made, direction, up| facing(made.form, direction, up);
            look_at_lh |made, direction, up| facing(made.form, direction, up).turned_back();
            look_at_rh |made, direction, up| facing(made.form, -direction, up).turned_back();
        }
    }
    Versor {
        Shares Exact {
            quaternion |q| q.recast(QUATERNION);
        }
        Reads Close {
            ln |q| quaternion(number(0.0), q.scaled_axis());
            nlerp |a, b, share| a.lerp(b, share.float()).normalized();
            append_axisangle_linearized |q, turn| (q + quaternion(number(0.0), turn * 0.5).hamilton(q)).normalized();
        }
        Makes Exact {
            from_axis_angle |_, axis, angle| turns::versor_about(axis, angle.float() / 2.0);
            from_euler_angles |_, roll, pitch, yaw| versor_of_euler_angles([roll, pitch, yaw]);
            from_quaternion |_, q| q.normalized().recast(VERSOR);
            new_eps from_scaled_axis_eps |_, turn, _| of_scaled_axis(VERSOR, turn);
        }
    }
    UnitComplex {
        Shares Exact {
            complex |z| z.of(Family::Complex);
        }
        Reads Exact {
            cos_angle |z| z.at(0);
            sin_angle |z| z.at(1);
        }
        Makes Exact {
            from_angle |_, angle| of_scaled_axis(UNIT_COMPLEX, angle);
            from_cos_sin_unchecked |_, cosine, sine| UNIT_COMPLEX.joining(&[cosine, sine]);
            from_complex |_, z| z.normalized().recast(UNIT_COMPLEX);
        }
    }
    Rotation {
        Shares Exact {
            matrix |r| r.of(Family::Matrix);
        }
        Reads Exact {
            transpose |r| r.transposed();
            into_inner |r| r.of(Family::Matrix);
        }
        Writes Exact {
            transpose_mut |r| r.transposed();
        }
        Makes Exact {
            from_matrix_unchecked |made, m| m.recast(made.form);
            from_axis_angle |made, axis, angle| {
                require(made.form != PLANE).map(|()| matrix_of_axis_angle(axis, angle.float()))?
            };
            from_euler_angles |_, roll, pitch, yaw| matrix_of_euler_angles([roll, pitch, yaw]);
        }
    }
};
