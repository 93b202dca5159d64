//! The types that formulas take and give, without the width of their floats.

/// The fields of nalgebra's `Unit` and `Rotation` are private, so these stand for their accessors.
pub const FIELD_OF_UNIT: &str = "__unit";
pub const FIELD_OF_ROTATION: &str = "__rotation";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub family: Family,
    /// For an isometry or a similarity, the dimension.
    pub rows: usize,
    pub columns: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Number,
    /// An array of floats.
    List,
    /// An index, or the position of an enum's variant. It has no floats.
    Setting(usize),
    Matrix,
    /// A part of a matrix, which formulas take for a matrix.
    View,
    Point,
    /// A unit vector.
    Direction,
    Complex,
    Quaternion,
    /// A unit quaternion.
    Versor,
    UnitComplex,
    Rotation,
    Translation,
    Scale,
    /// A dual quaternion.
    Dual,
    UnitDual,
    Isometry(Rotor),
    Similarity(Rotor),
    /// A homogeneous matrix whose last row is not looked at.
    AffineTransform,
    ProjectiveTransform,
    Perspective,
    Orthographic,
    // glam's, under their own names.
    Vec(Alignment),
    Mat(Alignment),
    Quat,
    Affine(Alignment),
}

/// What an isometry turns by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rotor {
    /// A unit quaternion, or in the plane a unit complex number.
    Unit,
    Matrix,
}

/// Whether a type of glam's has a name that ends in `A`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alignment {
    Plain,
    Aligned,
}

/// What the table of formulas is divided by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Operators, conversions and free functions.
    Free,
    Matrix,
    Point,
    Direction,
    Quaternion,
    Versor,
    UnitComplex,
    Rotation,
    Translation,
    Scale,
    Dual,
    UnitDual,
    Isometry,
    Similarity,
    Transform,
    Perspective,
    Orthographic,
    Vec,
    Mat,
    Quat,
    Affine,
}

impl Family {
    pub fn is_of_glam(self) -> bool {
        matches!(self, Self::Vec(_) | Self::Mat(_) | Self::Quat | Self::Affine(_))
    }

    /// The function that makes one of glam's types of its fields, where those may be private.
    pub fn constructor(self) -> Option<&'static str> {
        match self {
            Self::Vec(_) => Some("new"),
            Self::Quat => Some("from_xyzw"),
            Self::Mat(_) => Some("from_cols"),
            _ => None,
        }
    }

    pub(crate) fn class(self) -> Class {
        match self {
            Self::Number | Self::List | Self::Setting(_) | Self::Complex => Class::Free,
            Self::Matrix | Self::View => Class::Matrix,
            Self::Point => Class::Point,
            Self::Direction => Class::Direction,
            Self::Quaternion => Class::Quaternion,
            Self::Versor => Class::Versor,
            Self::UnitComplex => Class::UnitComplex,
            Self::Rotation => Class::Rotation,
            Self::Translation => Class::Translation,
            Self::Isometry(_) => Class::Isometry,
            Self::Similarity(_) => Class::Similarity,
            Self::AffineTransform | Self::ProjectiveTransform => Class::Transform,
            Self::Perspective => Class::Perspective,
            Self::Orthographic => Class::Orthographic,
            Self::Scale => Class::Scale,
            Self::Dual => Class::Dual,
            Self::UnitDual => Class::UnitDual,
            Self::Vec(_) => Class::Vec,
            Self::Mat(_) => Class::Mat,
            Self::Quat => Class::Quat,
            Self::Affine(_) => Class::Affine,
        }
    }
}

impl Form {
    pub const NUMBER: Self = Self::column(Family::Number, 1);

    pub const fn column(family: Family, rows: usize) -> Self {
        Self { family, rows, columns: 1 }
    }

    pub const fn square(family: Family, side: usize) -> Self {
        Self { family, rows: side, columns: side }
    }

    pub const fn of(self, family: Family) -> Self {
        Self { family, ..self }
    }

    /// How many floats it has. Those of a matrix go by columns, and those of a struct by its [fields](Self::fields).
    pub fn count(self) -> usize {
        match self.family {
            Family::Setting(_) => 0,
            Family::Isometry(rotor) => self.rotor(rotor).count() + self.rows,
            Family::Similarity(rotor) => self.rotor(rotor).count() + self.rows + 1,
            _ => self.rows * self.columns,
        }
    }

    /// The rotation in as many dimensions as it has rows.
    pub(crate) fn rotor(self, rotor: Rotor) -> Self {
        match (rotor, self.rows) {
            (Rotor::Matrix, side) => Self::square(Family::Rotation, side),
            (Rotor::Unit, 2) => Self::column(Family::UnitComplex, 2),
            (Rotor::Unit, _) => Self::column(Family::Versor, 4),
        }
    }

    /// Empty unless it is a struct that generated code can take apart.
    pub fn fields(self) -> Vec<(&'static str, Self)> {
        let all = |names: &[&'static str], form: Self| names.iter().map(|&name| (name, form)).collect();
        match self.family {
            Family::Complex => all(&["re", "im"], Self::NUMBER),
            Family::Point | Family::Quaternion => vec![("coords", self.of(Family::Matrix))],
            Family::Versor => vec![(FIELD_OF_UNIT, self.of(Family::Quaternion))],
            Family::Direction => vec![(FIELD_OF_UNIT, self.of(Family::Matrix))],
            Family::UnitComplex => vec![(FIELD_OF_UNIT, self.of(Family::Complex))],
            Family::Rotation => vec![(FIELD_OF_ROTATION, self.of(Family::Matrix))],
            Family::Translation => vec![("vector", self.of(Family::Matrix))],
            Family::Isometry(rotor) => {
                vec![("rotation", self.rotor(rotor)), ("translation", self.of(Family::Translation))]
            }
            Family::Vec(_) | Family::Quat => all(&["x", "y", "z", "w"][..self.rows], Self::NUMBER),
            Family::Mat(alignment) => all(
                &["x_axis", "y_axis", "z_axis", "w_axis"][..self.columns],
                Self::column(Family::Vec(alignment), self.rows),
            ),
            Family::Affine(alignment) => vec![
                (
                    if self.rows == 2 { "matrix2" } else { "matrix3" },
                    Self::square(Family::Mat(alignment), self.rows),
                ),
                ("translation", Self::column(Family::Vec(alignment), self.rows)),
            ],
            _ => Vec::new(),
        }
    }

    /// The type whose methods it has by `Deref`.
    pub(crate) fn target(self) -> Option<Self> {
        match self.family {
            Family::Direction => Some(self.of(Family::Matrix)),
            Family::Versor => Some(self.of(Family::Quaternion)),
            _ => None,
        }
    }

    /// Whether glam computes on it with vector instructions, if its floats are `f32`.
    pub(crate) fn is_vectorised(self) -> bool {
        match self.family {
            Family::Vec(alignment) => alignment == Alignment::Aligned || self.rows == 4,
            Family::Mat(alignment) => alignment == Alignment::Aligned || self.rows != 3,
            family => family.is_of_glam(),
        }
    }
}
