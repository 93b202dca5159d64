//! Dual quaternions, whose floats are those of the real part and then those of the dual part.

use super::motions::Motion;
use crate::object::Object;
use crate::table::{Section, formulas, perhaps};
use crate::trace::{Float, epsilon, number};
use crate::turns::VERSOR;
use crate::{Family, Form, Rotor};

const UNIT_DUAL: Form = Form::column(Family::UnitDual, 8);
const ISOMETRY: Form = Form::column(Family::Isometry(Rotor::Unit), 3);

fn dual(real: Object, dual: Object) -> Object {
    UNIT_DUAL.joining(&[real, dual])
}

fn pure(v: Object) -> Object {
    v.part(0..3).pushed(number(0.0))
}

fn of_parts(shift: Object, turn: Object) -> Object {
    dual(turn, pure(shift).hamilton(turn) * 0.5)
}

impl Object {
    pub(super) fn is_dual(self) -> bool {
        matches!(self.family(), Family::Dual | Family::UnitDual)
    }

    fn halves(self) -> [Self; 2] {
        [self.part(0..4), self.part(4..8)]
    }

    /// A motion in space as a dual quaternion.
    pub(super) fn as_dual(self) -> Option<Self> {
        if self.is_dual() {
            return Some(self);
        }
        let pose = Motion::of(self)?.completed(ISOMETRY).object();
        Some(of_parts(pose.part(4..7), pose.part(0..4)))
    }

    pub(super) fn isometry_of_dual(self) -> Self {
        let [real, dual] = self.halves();
        ISOMETRY.joining(&[real, dual.hamilton(real.conjugate()).imaginary() * 2.0])
    }

    /// That of a unit.
    pub(super) fn dual_inverse(self) -> Self {
        self.inverse_given(self.halves()[0].conjugate())
    }

    fn inverse_given(self, inverse_of_real: Self) -> Self {
        dual(inverse_of_real, -inverse_of_real.hamilton(self.halves()[1]).hamilton(inverse_of_real))
    }

    fn dual_conjugate(self) -> Self {
        let [a, b] = self.halves().map(Self::conjugate);
        dual(a, b)
    }

    fn over_real_length(self) -> Self {
        self / self.halves()[0].squared_length().sqrt()
    }

    /// The product with another motion, or what it makes of a point or a vector.
    pub(super) fn dual_product(self, other: Self) -> Option<Self> {
        let [a, b] = self.as_dual()?.halves();
        Some(match other.family() {
            Family::Point => (a.hamilton(pure(other)) + b * 2.0).hamilton(a.conjugate()).recast(other.form),
            Family::Matrix | Family::Direction => a.recast(VERSOR).turn(other),
            _ => {
                let [c, d] = other.as_dual()?.halves();
                dual(a.hamilton(c), a.hamilton(d) + b.hamilton(c))
            }
        })
    }
}

/// A share of the screw from one unit to another. nalgebra's formula has no derivative without a turn.
fn along_screw(from: Object, to: Object, share: Float) -> Option<Object> {
    let to = to * number(0.0).at_most(from.halves()[0].dot(to.halves()[0])).sign();
    let [real, rest] = from.dual_conjugate().dual_product(to)?.halves();
    let square = real.imaginary().squared_length();
    let length = square.undefined_if(square.at_most(epsilon())).sqrt();
    let direction = real.imaginary() / length;
    let half_pitch = -rest.at(3) / length;
    let moment = (rest.imaginary() - direction * (half_pitch * real.at(3))) / length;
    let half_angle = real.at(3).acos() * share;
    let [sine, cosine] = [half_angle.sin(), half_angle.cos()];
    let slide = half_pitch * share;
    from.dual_product(dual(
        (direction * sine).pushed(cosine),
        (moment * sine + direction * (slide * cosine)).pushed(-slide * sine),
    ))
}

pub const FORMULAS: &[Section] = formulas! {
    Dual UnitDual {
        Reads Close {
            conjugate |q| q.dual_conjugate();
            normalize |q| q.over_real_length();
            lerp |a, b, share| a.lerp(b, share.float());
            try_inverse |q| perhaps(q.inverse_given(q.halves()[0].conjugate() / q.halves()[0].squared_length()));
        }
        Writes Close {
            conjugate_mut |q| q.dual_conjugate();
        }
    }
    Dual {
        Makes Close {
            from_real_and_dual |_, a, b| dual(a, b);
            from_real |_, real| dual(real, real.map(&|_| number(0.0)));
        }
    }
    UnitDual {
        Shares Close {
            dual_quaternion |q| q;
        }
        Consumes Close {
            into_inner |q| q;
        }
        Reads Close {
            inverse |q| q.dual_inverse();
            isometry_to |a, b| b.dual_product(a.dual_inverse())?;
            nlerp |a, b, share| a.lerp(b, share.float()).over_real_length();
            sclerp |a, b, share| along_screw(a, b, share.float())?;
            try_sclerp |a, b, share, _| perhaps(along_screw(a, b, share.float())?);
            rotation |q| q.part(0..4);
            translation |q| q.isometry_of_dual().part(4..7);
            to_isometry |q| q.isometry_of_dual();
            to_homogeneous |q| q.homogeneous();
            transform_point transform_vector |q, it| q.dual_product(it)?;
            inverse_transform_point inverse_transform_vector inverse_transform_unit_vector |q, it| q.dual_inverse().dual_product(it)?;
        }
        Writes Close {
            inverse_mut |q| q.dual_inverse();
        }
        Makes Close {
            from_parts |_, shift, turn| of_parts(shift, turn);
            from_isometry from_rotation |_, motion| motion.as_dual()?;
            new_unchecked |_, q| q;
            new_normalize |_, q| q.over_real_length();
            try_new |_, q, _| perhaps(q.over_real_length());
        }
    }
};
