//! Translations, scales, isometries and similarities.

use super::rotations::of_scaled_axis;
use crate::object::{Object, vector};
use crate::table::{Bits, Section, formulas, perhaps};
use crate::trace::{Float, limit_to, number};
use crate::turns::SPACE;
use crate::{Family, Form, Rotor};

/// It turns, then stretches, and then shifts. A type has only some of the three.
#[derive(Clone, Copy, Default)]
pub struct Motion {
    turn: Option<Object>,
    stretch: Option<Float>,
    shift: Option<Object>,
}

/// What the one that is there gives, or else the two together.
fn both<T: Copy>(a: Option<T>, b: Option<T>, join: &dyn Fn(T, T) -> T) -> Option<T> {
    a.zip(b).map(|(a, b)| join(a, b)).or(a).or(b)
}

impl Motion {
    pub fn of(object: Object) -> Option<Self> {
        let rigid = |rotor| {
            let turn = object.form.rotor(rotor);
            let shift = object.part(turn.count()..turn.count() + object.form.rows);
            Self { turn: Some(object.recast(turn)), stretch: None, shift: Some(shift) }
        };
        Some(match object.family() {
            Family::Translation => Self { shift: Some(object.of(Family::Matrix)), ..Self::default() },
            Family::Isometry(rotor) => rigid(rotor),
            Family::Similarity(rotor) => Self { stretch: Some(object.at(object.len() - 1)), ..rigid(rotor) },
            _ if object.is_rotation() => Self { turn: Some(object), ..Self::default() },
            _ => return None,
        })
    }

    fn rigid(turn: Object, shift: Object) -> Self {
        Self { turn: Some(turn), stretch: None, shift: Some(shift.of(Family::Matrix)) }
    }

    /// The identity, with the parts that a `form` has.
    pub fn still(form: Form) -> Self {
        let zeros = Form::column(Family::Matrix, form.rows).splat(number(0.0));
        let turn = match rotor_of(form) {
            turn @ Form { family: Family::Versor, .. } => zeros.pushed(number(1.0)).recast(turn),
            turn => turn.identity(),
        };
        Self {
            stretch: matches!(form.family, Family::Similarity(_)).then(|| number(1.0)),
            ..Self::rigid(turn, zeros)
        }
    }

    /// The same motion, with the parts that a `form` has.
    pub fn completed(self, form: Form) -> Self {
        let still = Self::still(form);
        let turn = self.turn.map(|turn| turn.as_rotation(rotor_of(form)));
        Self {
            turn: turn.or(still.turn),
            stretch: self.stretch.or(still.stretch),
            shift: self.shift.or(still.shift),
        }
    }

    pub fn shifting(self, shift: Object) -> Self {
        Self { shift: Some(vector(&shift.floats())), ..self }
    }

    fn stretching(self, stretch: Object) -> Self {
        Self { stretch: Some(stretch.float()), ..self }
    }

    pub fn object(self) -> Object {
        let (turn, shift) = match (self.turn, self.shift) {
            (Some(turn), Some(shift)) => (turn, shift),
            (Some(turn), None) => return turn,
            (None, shift) => return shift.expect("a motion has a part").of(Family::Translation),
        };
        let rotor = if turn.family() == Family::Rotation { Rotor::Matrix } else { Rotor::Unit };
        match self.stretch {
            Some(stretch) => shift.form.of(Family::Similarity(rotor)).joining(&[turn, shift, stretch.into()]),
            None => shift.form.of(Family::Isometry(rotor)).joining(&[turn, shift]),
        }
    }

    /// What it makes of a point or a vector.
    pub fn apply(self, to: Object) -> Object {
        let turned = self.turn.map_or(to, |turn| turn.turn(to));
        let stretched = self.stretch.map_or(turned, |stretch| turned * stretch);
        self.shift.filter(|_| to.family() == Family::Point).map_or(stretched, |shift| stretched + shift)
    }

    fn undo(self, to: Object) -> Object {
        let shifted = self.shift.filter(|_| to.family() == Family::Point).map_or(to, |shift| to - shift);
        let turned = self.turn.map_or(shifted, |turn| turn.turn_back(shifted));
        self.stretch.map_or(turned, |stretch| turned / stretch)
    }

    pub fn after(self, first: Self) -> Self {
        Self {
            turn: both(self.turn, first.turn, &Object::after),
            stretch: both(self.stretch, first.stretch, &|a, b| a * b),
            shift: both(self.shift, first.shift.map(|shift| self.apply(shift)), &|a, b| a + b),
        }
    }

    pub fn inverse(self) -> Self {
        let turn = self.turn.map(Object::turned_back);
        let linear = Self { turn, stretch: self.stretch.map(|stretch| 1.0 / stretch), shift: None };
        Self { shift: self.shift.map(|shift| linear.apply(-shift)), ..linear }
    }

    /// The same, after it has been turned about `centre`.
    fn turned_about(self, turn: Object, centre: Object) -> Option<Self> {
        let centre = centre.of(Family::Matrix);
        let turned = Self::of(turn)?.after(self.shifting(self.shift? - centre));
        Some(turned.shifting(turned.shift? + centre))
    }

    fn between(self, other: Self, share: Object) -> Option<Object> {
        let share = share.float();
        Some(
            Self::rigid(self.turn?.slerp(other.turn?, share), self.shift?.lerp(other.shift?, share)).object(),
        )
    }
}

impl Object {
    /// The homogeneous matrix of a motion or a transform.
    pub(super) fn homogeneous(self) -> Self {
        match self.family() {
            Family::Scale => return Form::square(Family::Matrix, self.len() + 1).diagonal(self),
            Family::UnitDual => return self.isometry_of_dual().homogeneous(),
            _ => {}
        }
        let Some(Motion { turn, stretch, shift }) = Motion::of(self) else { return self.of(Family::Matrix) };
        let dimension = self.form.dimension();
        let form = Form::square(Family::Matrix, dimension + 1);
        let linear =
            turn.map(Self::rotation_matrix).map(|turn| stretch.map_or(turn, |stretch| turn * stretch));
        let matrix = linear.map_or_else(|| form.identity(), |linear| form.around(linear));
        shift.map_or(matrix, |shift| matrix.with_column(dimension, shift))
    }

    /// What a transform makes of a point or a vector.
    pub(super) fn transform(self, it: Self) -> Self {
        limit_to(Bits::Close);
        match (self.family(), it.family()) {
            (Family::AffineTransform, Family::Point) => self.moved_point(it),
            (Family::AffineTransform, _) => self.moved_vector(it),
            (_, Family::Point) => projected_point(self, it),
            _ => projected_vector(self, it),
        }
    }

    /// The product of the last row of a homogeneous matrix with a vector that ends in this weight.
    fn depth(self, v: Self, weight: f64) -> Float {
        self.transposed().column(v.len()).dot(v.pushed(number(weight)))
    }
}

/// nalgebra divides only by a depth that is not zero.
pub fn projected_point(matrix: Object, point: Object) -> Object {
    let moved = matrix.moved_point(point);
    let depth = matrix.depth(point, 1.0);
    depth.equals(0.0).choose(point.form, &|| moved, &|| moved / depth)
}

pub fn projected_vector(matrix: Object, v: Object) -> Object {
    let moved = matrix.moved_vector(v);
    let depth = matrix.depth(v, 0.0);
    depth.equals(0.0).choose(v.form, &|| moved, &|| moved / depth)
}

/// The rotation of this form that takes the third axis to `direction`.
pub fn facing(form: Form, direction: Object, up: Object) -> Object {
    let z = direction.normalized();
    let x = up.cross(z).normalized();
    SPACE.joining(&[x, z.cross(x), z]).as_rotation(form)
}

/// The isometry into the frame of an eye, with a rotation of this form.
pub fn looking(form: Form, eye: Object, direction: Object, up: Object) -> Object {
    let turn = facing(form, direction, up).turned_back();
    Motion::rigid(turn, turn.turn(-eye)).object()
}

/// The form of the rotation in an isometry or a similarity.
fn rotor_of(form: Form) -> Form {
    match form.family {
        Family::Isometry(rotor) | Family::Similarity(rotor) => form.rotor(rotor),
        _ => form,
    }
}

fn rigid(made: Object, shift: Object, turn: Object) -> Motion {
    Motion::rigid(of_scaled_axis(rotor_of(made.form), turn), shift)
}

fn about_point(turn: Object, point: Object) -> Motion {
    Motion::rigid(turn, turn.turn(-point) + point)
}

fn placed(made: Object, eye: Object, target: Object, up: Object) -> Motion {
    Motion::rigid(facing(rotor_of(made.form), target - eye, up), eye)
}

/// It stretches last, so the shift is stretched too.
fn with_scaling_appended(similarity: Object, by: Object) -> Option<Object> {
    Some(Motion::default().stretching(by).after(Motion::of(similarity)?).object())
}

fn with_scaling_prepended(similarity: Object, by: Object) -> Option<Object> {
    Some(Motion::of(similarity)?.after(Motion::default().stretching(by)).object())
}

pub const FORMULAS: &[Section] = formulas! {
    Translation Isometry Similarity {
        Reads Exact {
            inverse |motion| Motion::of(motion)?.inverse().object();
            to_homogeneous |motion| motion.homogeneous();
            transform_point |motion, point| Motion::of(motion)?.apply(point);
            inverse_transform_point |motion, point| Motion::of(motion)?.undo(point);
        }
        Writes Exact {
            inverse_mut |motion| Motion::of(motion)?.inverse().object();
        }
    }
    Translation Scale {
        Makes Exact {
            from_vector |made, v| v.recast(made.form);
            new |made, x| made.form.joining(&[x]);
            new |made, x, y| made.form.joining(&[x, y]);
            new |made, x, y, z| made.form.joining(&[x, y, z]);
            new |made, x, y, z, w| made.form.joining(&[x, y, z, w]);
            new |made, x, y, z, w, a| made.form.joining(&[x, y, z, w, a]);
            new |made, x, y, z, w, a, b| made.form.joining(&[x, y, z, w, a, b]);
        }
    }
    Scale {
        Reads Close {
            to_homogeneous |scale| scale.homogeneous();
            transform_point |scale, point| point * scale;
            try_inverse |scale| perhaps(scale.map(&|it| 1.0 / it));
            pseudo_inverse |scale| scale.map(&|it| it.equals(0.0).either(&|| number(0.0), &|| 1.0 / it));
            try_inverse_transform_point |scale, point| perhaps(point / scale);
        }
    }
    Isometry Similarity {
        Reads Exact {
            transform_vector |motion, v| Motion::of(motion)?.apply(v.of(Family::Matrix));
            inverse_transform_vector |motion, v| Motion::of(motion)?.undo(v.of(Family::Matrix));
        }
        Writes Exact {
            append_translation_mut append_rotation_mut |motion, last| Motion::of(last)?.after(Motion::of(motion)?).object();
            append_rotation_wrt_point_mut |motion, turn, centre| Motion::of(motion)?.turned_about(turn, centre)?.object();
            append_rotation_wrt_center_mut |motion, turn| {
                let motion = Motion::of(motion)?;
                Motion { turn: Some(turn.after(motion.turn?)), ..motion }.object()
            };
        }
    }
    Isometry {
        Reads Exact {
            to_matrix |pose| pose.homogeneous();
            inverse_transform_unit_vector |pose, v| Motion::of(pose)?.undo(v);
            inv_mul |a, b| {
                let [a, b] = [Motion::of(a)?, Motion::of(b)?];
                Motion::of(a.turn?.turned_back())?.after(b.shifting(b.shift? - a.shift?)).object()
            };
        }
        Reads Close {
            lerp_slerp |a, b, share| Motion::of(a)?.between(Motion::of(b)?, share)?;
            try_lerp_slerp |a, b, share, _| perhaps(Motion::of(a)?.between(Motion::of(b)?, share)?);
        }
        Makes Exact {
            from_parts |_, shift, turn| Motion::rigid(turn, shift).object();
            new |made, shift, turn| rigid(made, shift, turn).object();
            rotation |made, turn| rigid(made, Motion::still(made.form).shift?, turn).object();
            rotation_wrt_point |_, turn, point| about_point(turn, point).object();
        }
        Makes Exact {
            translation |made, x, y, z| Motion::still(made.form).shifting(vector(&[x, y, z].map(Object::float))).object();
            translation |made, x, y| {
                let shift = vector(&[x, y].map(Object::float));
                rigid(made, shift, number(0.0).into()).object()
            };
        }
        Makes Close {
            face_towards |made, eye, target, up| placed(made, eye, target, up).object();
            look_at_lh |made, eye, target, up| looking(rotor_of(made.form), eye, target - eye, up);
            look_at_rh |made, eye, target, up| looking(rotor_of(made.form), eye, eye - target, up);
        }
    }
    Similarity {
        Reads Close {
            scaling |it| Motion::of(it)?.stretch?;
            append_scaling |it, by| with_scaling_appended(it, by)?;
            prepend_scaling |it, by| with_scaling_prepended(it, by)?;
        }
        Writes Close {
            set_scaling |it, stretch| Motion::of(it)?.stretching(stretch).object();
            append_scaling_mut |it, by| with_scaling_appended(it, by)?;
            prepend_scaling_mut |it, by| with_scaling_prepended(it, by)?;
        }
        Makes Close {
            from_parts |_, shift, turn, stretch| Motion::rigid(turn, shift).stretching(stretch).object();
            from_isometry |_, pose, stretch| Motion::of(pose)?.stretching(stretch).object();
            from_scaling |made, stretch| Motion::still(made.form).stretching(stretch).object();
            new |made, shift, turn, stretch| rigid(made, shift, turn).stretching(stretch).object();
            rotation_wrt_point |_, turn, point, stretch| about_point(turn, point).stretching(stretch).object();
            face_towards |made, eye, target, up, stretch| placed(made, eye, target, up).stretching(stretch).object();
        }
    }
};
