//! `From` and `Into` among nalgebra's types.

use crate::dense::conversions::{Converted, by_rule, in_order};
use crate::tangent::Real;
use nalgebra::{
    Isometry2, Isometry3, IsometryMatrix2, IsometryMatrix3, Matrix2, Matrix3, Matrix4, Point, Point2, Point3,
    RealField, Rotation2, Rotation3, SVector, Scalar, Scale, Scale2, Scale3, Similarity2, Similarity3,
    Translation, Translation2, Translation3, UnitComplex, UnitDualQuaternion, UnitQuaternion, Vector2,
    Vector3,
};

in_order! {
    [T: Real + Scalar, const N: usize] T: [T; N] => SVector<T, N>;
    [T: Real + Scalar, const N: usize] T: SVector<T, N> => [T; N];
    [T: Real + Scalar, const N: usize] T: [T; N] => Point<T, N>;
    [T: Real + Scalar, const N: usize] T: Point<T, N> => [T; N];
    [T: Real + Scalar, const N: usize] T: SVector<T, N> => Point<T, N>;
    [T: Real + Scalar, const N: usize] T: SVector<T, N> => Translation<T, N>;
    [T: Real + Scalar, const N: usize] T: Point<T, N> => Translation<T, N>;
    [T: Real + Scalar, const N: usize] T: [T; N] => Translation<T, N>;
    [T: Real + Scalar, const N: usize] T: Translation<T, N> => [T; N];
    [T: Real + Scalar, const N: usize] T: SVector<T, N> => Scale<T, N>;
    [T: Real + Scalar, const N: usize] T: [T; N] => Scale<T, N>;
}

macro_rules! converted {
    ($($($source:ident)+ => $target:ident;)*) => {
        by_rule!(Converted: $($([T: Real + RealField] $source<T> => $target<T>;)+)*);
    };
}

converted! {
    Rotation2 => UnitComplex;
    Rotation3 => UnitQuaternion;
    UnitComplex => Rotation2;
    UnitQuaternion => Rotation3;
    Rotation2 UnitComplex => Matrix2;
    Rotation2 UnitComplex Translation2 Isometry2 IsometryMatrix2 Similarity2 Rotation3 UnitQuaternion => Matrix3;
    Rotation3 UnitQuaternion Translation3 Isometry3 IsometryMatrix3 Similarity3 => Matrix4;
    Translation2 Vector2 Point2 => Isometry2;
    Translation3 Vector3 Point3 UnitDualQuaternion => Isometry3;
    Isometry3 => UnitDualQuaternion;
    Scale2 => Matrix3;
    Scale3 UnitDualQuaternion => Matrix4;
}
