//! glam's vectors, matrices, quaternions and affine maps. Each is its own tangent.

use super::call::Has;
use super::conversions::{Converted, by_rule, in_order};
use super::fixed::{Fixed, Sized};
use super::floats::Floats;
use super::frame::Accumulates;
use super::joined::Piece;
use super::operand::{Receiver, settings};
use super::operators::{by_formulas, linear_spaces, operators, pairs, prelude::*};
use super::region::Shape;
use super::rules::*;
use crate::buffers::{recycle, to_vec};
use crate::protocol::{Discrete, Locate, LocateMut, Mappable, MappedByValue, Position, WithItems};
use crate::tangent::{Leaf, Mismatch, No, Tangential, Zero, gather_items, spread_items};
use crate::tape::Log;
use glam::*;

/// Types of one family, given the ways to and from an array of their floats.
macro_rules! family {
    ($family:ident, $to:ident, $from:ident($($borrow:tt)?): $($name:ident $float:ident $rows:literal $columns:literal),*) => {
        family!(@each $family, $to, $from, [$($borrow)?]: $($name $float $rows $columns),*);
    };
    (@each $family:ident, $to:ident, $from:ident, $borrow:tt: $($name:ident $float:ident $rows:literal $columns:literal),*) => {
        $(family!(@one $family, $to, $from, $borrow: $name $float $rows $columns);)*
    };
    (@one $family:ident, $to:ident, $from:ident, [$($borrow:tt)?]: $name:ident $float:ident $rows:literal $columns:literal) => {
        impl Differentiable for $name {
            type Tangent = Self;

            crate::tangent::duplicated_as_clone!();

            #[inline]
            fn zero_tangent(&self) -> Self {
                Self::blank()
            }

            #[inline]
            fn __mismatch(&self, _: &Self) -> Option<Mismatch> {
                None
            }

            #[inline]
            fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
                self.$to().__each_float(visitor);
            }

            fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
                let mut floats = self.$to();
                floats.__map_floats(map);
                *self = Self::$from($($borrow)? floats);
            }

            #[inline]
            fn __save(&self, log: &mut Log) {
                self.$to().__save(log);
            }

            #[inline]
            fn __restore(log: &mut Log) -> Self {
                Self::$from($($borrow)? Differentiable::__restore(log))
            }
        }

        impl Tangential for $name {
            type Wide<D: Directions> = Fixed<D::Of<$float>, $rows, $columns>;
            type Floatless = No;

            #[inline]
            fn blank() -> Self {
                Self::$from($($borrow)? [0.0; $rows * $columns])
            }

            #[inline]
            fn spread<D: Directions>(&self, to: &mut Self::Wide<D>, at: usize) {
                spread_items::<$float, D>(&self.$to(), to.0.as_flattened_mut(), at);
            }

            #[inline]
            fn gather<D: Directions>(&mut self, from: &Self::Wide<D>, at: usize) {
                let mut floats = [0.0; $rows * $columns];
                gather_items::<$float, D>(&mut floats, from.0.as_flattened(), at);
                *self = Self::$from($($borrow)? floats);
            }
        }

        impl Operand for $name {
            type Form = Sized<family::$family, $float, $rows, $columns>;
            type Core = Self;

            #[inline]
            fn outline(&self) -> Option<Shape> {
                Some(Shape::new(&[$columns, $rows]))
            }

            #[inline]
            fn floats(&self) -> Floats<'_> {
                Floats::collect($rows * $columns, self.$to().into_iter().map(Real::real_into))
            }
        }

        impl Receiver for $name {
            type Kind = family::$family;
            type Element = $float;
        }

        impl Piece for $name {}
        impl Accumulates for $name {}

        operators!(binary [B] $name, B; ['a, B] &'a $name, B;);
        operators!(assignment ['a] $name;);
    };
}

family!(Vec, to_array, from_array():
    Vec2 f32 2 1, Vec3 f32 3 1, Vec3A f32 3 1, Vec4 f32 4 1, DVec2 f64 2 1, DVec3 f64 3 1, DVec4 f64 4 1);
family!(Quat, to_array, from_array(): Quat f32 4 1, DQuat f64 4 1);
family!(Mat, to_cols_array, from_cols_array(&):
    Mat2 f32 2 2, Mat3 f32 3 3, Mat3A f32 3 3, Mat4 f32 4 4, DMat2 f64 2 2, DMat3 f64 3 3, DMat4 f64 4 4);
family!(Affine, to_cols_array, from_cols_array(&): Affine2 f32 2 3, Affine3A f32 3 4, DAffine2 f64 2 3, DAffine3 f64 3 4);

/// Types that can be negated, and have a number on the left of an operator.
macro_rules! scalable {
    ($($name:ident)*) => {$(
        operators!(negation ['a] $name; ['a] &'a $name;);
        operators!(binary [T: Real] T, $name; ['a, T: Real] T, &'a $name;);
    )*};
}
scalable!(Vec2 Vec3 Vec3A Vec4 DVec2 DVec3 DVec4 Quat DQuat Mat2 Mat3 Mat3A Mat4 DMat2 DMat3 DMat4);

macro_rules! mapped {
    ($name:ident $float:ident $len:literal: $($source:ty),*) => {$(
        impl MappedByValue for $source {}

        impl Mappable for $source {
            type Item = $float;

            #[inline]
            fn mapped_len(&self) -> usize {
                $len
            }

            #[inline]
            fn items(&self) -> std::vec::Vec<$float> {
                to_vec(&self.to_array())
            }
        }

        impl WithItems<$float> for $source {
            type Mapped = $name;

            #[inline]
            fn with_items(self, items: std::vec::Vec<$float>) -> $name {
                let mapped = $name::from_slice(&items);
                recycle(items);
                mapped
            }
        }
    )*};
}

macro_rules! vectors {
    ($($name:ident $float:ident $len:literal),*) => {$(
        impl Locate<usize> for $name {
            type Location = Position;
            type Element = $float;

            #[inline]
            #[track_caller]
            fn locate(&self, index: usize) -> Position {
                // Panics as indexing does.
                let _ = self[index];
                Position(index)
            }
        }

        impl LocateMut<usize> for $name {
            type Location = Position;
            type Element = $float;

            #[inline]
            #[track_caller]
            fn locate_mut(&self, index: usize) -> Position {
                self.locate(index)
            }

            #[inline]
            #[track_caller]
            fn element(&self, index: usize) -> &$float {
                &self[index]
            }
        }

        mapped!($name $float $len: $name, &$name);
        in_order!([] $float: [$float; $len] => $name; [] $float: $name => [$float; $len];);
        operators!(binary ['a] &'a $float, $name; ['a, 'b] &'a $float, &'b $name;);
    )*};
}
vectors!(Vec2 f32 2, Vec3 f32 3, Vec3A f32 3, Vec4 f32 4, DVec2 f64 2, DVec3 f64 3, DVec4 f64 4);

in_order! {
    [] f32: Vec3 => Vec3A;
    [] f32: Vec3A => Vec3;
    [] f32: Mat3 => Mat3A;
    [] f32: Mat3A => Mat3;
    [] f32: Quat => Vec4;
    [] f64: DQuat => DVec4;
    [] f32: Quat => [f32; 4];
    [] f64: DQuat => [f64; 4];
}

macro_rules! tuples {
    ($($float:ident $two:ident $three:ident $four:ident $quaternion:ident),*) => {$(
        by_rule! { Same:
            [] ($float, $float) => $two;
            [] ($float, $float, $float) => $three;
            [] ($float, $float, $float, $float) => $four;
            [] ($two, $float) => $three;
            [] ($three, $float) => $four;
            [] $two => ($float, $float);
            [] $three => ($float, $float, $float);
            [] $four => ($float, $float, $float, $float);
            [] $quaternion => ($float, $float, $float, $float);
        }
    )*};
}
tuples!(f32 Vec2 Vec3 Vec4 Quat, f64 DVec2 DVec3 DVec4 DQuat);

by_rule!(Same: [] Vec2 => DVec2; [] Vec3 => DVec3; [] Vec4 => DVec4;);
by_rule!(Converted: [] Affine2 => Mat3; [] Affine2 => Mat3A; [] Affine3A => Mat4; [] DAffine2 => DMat3; [] DAffine3 => DMat4;);

/// Types that hold no float.
macro_rules! discrete {
    ($($name:ident)*) => {$(
        impl Discrete for $name {}

        impl Differentiable for $name {
            crate::__constant_members!(Zero);
            crate::tangent::duplicated_as_clone!();
        }
    )*};
}
discrete!(BVec2 BVec3 BVec3A BVec4 BVec4A IVec2 IVec3 IVec4 UVec2 UVec3 UVec4 I64Vec2 I64Vec3 I64Vec4 EulerRot);

settings! {
    [] EulerRot => Integers: |&order| [order as usize];
    [] BVec2 => Integers: |mask| [mask.bitmask() as usize];
    [] BVec3 => Integers: |mask| [mask.bitmask() as usize];
    [] BVec3A => Integers: |mask| [mask.bitmask() as usize];
    [] BVec4 => Integers: |mask| [mask.bitmask() as usize];
    [] BVec4A => Integers: |mask| [mask.bitmask() as usize];
}

// The rule of each name, from the table in `pullback-rules`.
include!(concat!(env!("OUT_DIR"), "/glam.rs"));

linear_spaces!(Vec Mat Quat);

pairs! {
    Vec Vec: Mul => Each<Times>, Div => Each<Over>, MulAssign => InPlace<Times>, DivAssign => InPlace<Over>;
    Vec Scalar: Add => Each<Plus>, Sub => Each<Minus>, AddAssign => InPlace<Plus>, SubAssign => InPlace<Minus>;
    Scalar Vec: Add => Each<Plus>, Sub => Each<Minus>, Div => Each<Over>;
}

by_formulas! {
    Vec, [Vec Scalar]: [Rem RemAssign "rem"];
    Scalar, [Vec]: [Rem RemAssign "rem"];
    Scalar, [Mat]: [Div DivAssign "div"];
    Quat, [Quat Vec]: [Mul MulAssign "mul"];
    Mat, [Mat Vec Affine]: [Mul MulAssign "mul"];
    Affine, [Mat Affine]: [Mul MulAssign "mul"];
}
