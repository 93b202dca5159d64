//! Isometries, similarities and transforms. The tangent of one of the first two is a column: that of its
//! rotation, that of its translation, and then that of its scale.

use super::{all_operators, receivers};
use crate::dense::fixed::Sized;
use crate::dense::floats::Floats;
use crate::dense::operand::Receiver;
use crate::dense::operators::{operators, prelude::*};
use crate::dense::region::Shape;
use crate::dense::saved_as_clone;
use crate::tangent::{Leaf, Mismatch, Tangential};
use crate::tape::Log;
use nalgebra::allocator::Allocator;
use nalgebra::{
    Affine2, Affine3, Const, DefaultAllocator, DimNameAdd, DimNameSum, DualQuaternion, Isometry, Isometry2,
    Isometry3, IsometryMatrix2, IsometryMatrix3, Orthographic3, Perspective3, Projective2, Projective3,
    RealField, SMatrix, Similarity, Similarity2, Similarity3, SimilarityMatrix2, SimilarityMatrix3,
    TCategory, Transform, Transform2, Transform3, U1, UnitComplex, UnitDualQuaternion,
};

/// Types of fixed size, given how to show their floats and how to replace them.
macro_rules! motions {
    ($($($motion:ident: $family:ident $rows:literal $columns:literal),+
        => |$this:ident, $visitor:ident| $each:block |$map:ident| $overwrite:block)*) => {$($(
        impl<T: Real + RealField> Differentiable for $motion<T> {
            type Tangent = SMatrix<T, $rows, $columns>;

            saved_as_clone!();

            #[inline]
            fn zero_tangent(&self) -> Self::Tangent {
                Tangential::blank()
            }

            #[inline]
            fn __mismatch(&self, _: &Self::Tangent) -> Option<Mismatch> {
                None
            }

            #[inline]
            fn __each_float(&self, $visitor: &mut impl FnMut(Leaf)) {
                let $this = self;
                $each
            }

            fn __map_floats(&mut self, $map: &mut impl FnMut(f64) -> f64) {
                let $this = self;
                $overwrite
            }
        }

        impl<T: Real + RealField> Operand for $motion<T> {
            type Form = Sized<family::$family, T, $rows, $columns>;
            type Core = Self;

            #[inline]
            fn outline(&self) -> Option<Shape> {
                Some(Shape::new(&[$columns, $rows]))
            }

            fn floats(&self) -> Floats<'_> {
                let mut floats = [0.0; $rows * $columns];
                let mut slots = floats.iter_mut();
                self.__each_float(&mut |leaf| slots.next().into_iter().for_each(|slot| *slot = leaf.value));
                Floats::collect(floats.len(), floats.into_iter())
            }
        }
    )+)*};
}

motions! {
    Isometry2: Isometry 4 1, Isometry3: Isometry 7 1,
    IsometryMatrix2: IsometryMatrix 6 1, IsometryMatrix3: IsometryMatrix 12 1 => |pose, visitor| {
        pose.rotation.__each_float(visitor);
        pose.translation.__each_float(visitor);
    } |map| {
        pose.rotation.__map_floats(map);
        pose.translation.__map_floats(map);
    }
    Similarity2: Similarity 5 1, Similarity3: Similarity 8 1,
    SimilarityMatrix2: SimilarityMatrix 7 1, SimilarityMatrix3: SimilarityMatrix 13 1 => |it, visitor| {
        it.isometry.__each_float(visitor);
        it.scaling().__each_float(visitor);
    } |map| {
        it.isometry.__map_floats(map);
        it.set_scaling(T::real_from(map(it.scaling().real_into())));
    }
    Affine2: AffineTransform 3 3, Affine3: AffineTransform 4 4,
    Projective2: Transform 3 3, Projective3: Transform 4 4,
    Transform2: Transform 3 3, Transform3: Transform 4 4 => |it, visitor| {
        it.matrix().__each_float(visitor);
    } |map| {
        it.matrix_mut_unchecked().__map_floats(map);
    }
    DualQuaternion: Dual 8 1 => |it, visitor| {
        it.real.__each_float(visitor);
        it.dual.__each_float(visitor);
    } |map| {
        it.real.__map_floats(map);
        it.dual.__map_floats(map);
    }
    Perspective3: Perspective 4 4, Orthographic3: Orthographic 4 4 => |it, visitor| {
        it.as_matrix().__each_float(visitor);
    } |map| {
        let mut matrix = it.into_inner();
        matrix.__map_floats(map);
        *it = Self::from_matrix_unchecked(matrix);
    }
}

macro_rules! units {
    ($($unit:ident: $family:ident $rows:literal where T: $bound:path),*) => {$(
        impl<T: Real + $bound> Operand for $unit<T> {
            type Form = Sized<family::$family, T, $rows, 1>;
            type Core = Self;

            #[inline]
            fn outline(&self) -> Option<Shape> {
                self.as_ref().outline()
            }

            #[inline]
            fn floats(&self) -> Floats<'_> {
                self.as_ref().floats()
            }
        }
    )*};
}
units!(UnitComplex: UnitComplex 2 where T: Copy, UnitDualQuaternion: UnitDual 8 where T: RealField);

receivers! {
    [] UnitComplex<T> => UnitComplex;
    [R, const D: usize] Isometry<T, R, D> => Isometry;
    [R, const D: usize] Similarity<T, R, D> => Similarity;
    [] Perspective3<T> => Perspective;
    [] Orthographic3<T> => Orthographic;
    [] DualQuaternion<T> => Dual;
    [] UnitDualQuaternion<T> => UnitDual;
    [C: TCategory, const D: usize] Transform<T, C, D> where [
        T: RealField,
        Const<D>: DimNameAdd<U1>,
        DefaultAllocator: Allocator<DimNameSum<Const<D>, U1>, DimNameSum<Const<D>, U1>>
    ] => Transform;
}

all_operators! {
    [T, R, const D: usize] Isometry<T, R, D>;
    [T, R, const D: usize] Similarity<T, R, D>;
    [T] DualQuaternion<T>;
    [T: RealField, C: TCategory] Transform<T, C, 2>;
    [T: RealField, C: TCategory] Transform<T, C, 3>;
}

operators!(binary [T: Real] T, DualQuaternion<T>; ['a, T: Real] T, &'a DualQuaternion<T>;);
