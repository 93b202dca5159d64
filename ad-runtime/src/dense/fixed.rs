//! The shadow of a matrix of fixed size or a complex number: its slopes by columns, under every name they
//! have.

use super::operand::{Form, Kind, Sign, sign};
use super::region::Shape;
use crate::protocol::HasError;
use crate::tangent::{
    Differentiable, Directions, Items, Leaf, Mismatch, No, Part, Real, Shadow, Tangential, Windows,
    gather_items, name, spread_items,
};
use std::marker::PhantomData;

#[derive(Clone)]
pub struct Fixed<S, const R: usize, const C: usize>(pub [[S; R]; C]);

/// The form of a type that has this shadow.
pub struct Sized<K, T, const R: usize, const C: usize>(PhantomData<(K, T)>);

impl<K: Kind, T: Real, const R: usize, const C: usize> Form for Sized<K, T, R, C> {
    type Kind = K;
    const SIGN: Sign = sign::<K, T>(Some(Shape::new(&[C, R])));
    type Shadow<D: Directions> = Fixed<D::Of<T>, R, C>;
}

impl<S: Shadow, const R: usize, const C: usize> Shadow for Fixed<S, R, C> {
    crate::__unboxed!();
    type Inert = S::Inert;
    type Narrow = Fixed<S::Narrow, R, C>;

    #[inline(always)]
    fn shapeless() -> Self {
        Self(Shadow::shapeless())
    }

    #[inline(always)]
    fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
        self.0.add_scaled_shadow(&other.0, scale);
    }

    #[inline]
    fn is_zero_shadow(&self) -> bool {
        self.0.is_zero_shadow()
    }

    #[inline(always)]
    fn flat_slopes<Of: Shadow>(&self) -> &[Of] {
        self.0.flat_slopes()
    }

    #[inline(always)]
    fn flat_slopes_mut<Of: Shadow>(&mut self, len: usize) -> &mut [Of] {
        self.0.flat_slopes_mut(len)
    }
}

// Second order asks for the shadow of a shadow.
impl<T: Tangential, const R: usize, const C: usize> Differentiable for Fixed<T, R, C> {
    type Tangent = Self;

    fn zero_tangent(&self) -> Self {
        Self::blank()
    }

    fn __mismatch(&self, _: &Self) -> Option<Mismatch> {
        None
    }

    fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
        self.0.__each_float(visitor);
    }

    fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.0.__map_floats(map);
    }
}

impl<T: Tangential, const R: usize, const C: usize> Tangential for Fixed<T, R, C> {
    type Wide<D: Directions> = Fixed<T::Wide<D>, R, C>;
    type Floatless = T::Floatless;

    fn blank() -> Self {
        Self(Tangential::blank())
    }

    fn spread<D: Directions>(&self, to: &mut Self::Wide<D>, at: usize) {
        spread_items::<T, D>(self.0.as_flattened(), to.0.as_flattened_mut(), at);
    }

    fn gather<D: Directions>(&mut self, from: &Self::Wide<D>, at: usize) {
        gather_items::<T, D>(self.0.as_flattened_mut(), from.0.as_flattened(), at);
    }
}

impl<S: Shadow, const R: usize, const C: usize> Items for Fixed<S, R, C> {
    type Item = S::Core;

    #[inline(always)]
    fn item(&self, at: usize) -> Option<&S::Core> {
        self.0.as_flattened().item(at)
    }

    #[inline(always)]
    fn item_mut(&mut self, at: usize) -> &mut S::Core {
        self.0.as_flattened_mut().item_mut(at)
    }
}

impl<S: Shadow, const R: usize, const C: usize> Windows for Fixed<S, R, C> {
    type Window = [S];

    #[inline(always)]
    fn window(&self, start: usize, len: usize) -> Option<&[S]> {
        self.0.as_flattened().window(start, len)
    }

    #[inline(always)]
    fn window_mut(&mut self, start: usize, len: usize) -> &mut [S] {
        self.0.as_flattened_mut().window_mut(start, len)
    }

    #[inline(always)]
    fn floats_mut(&mut self, start: usize, len: usize) -> Option<&mut [f64]> {
        self.0.as_flattened_mut().floats_mut(start, len)
    }

    #[inline(always)]
    fn floats(&self) -> Option<&[f64]> {
        self.0.as_flattened().floats()
    }
}

impl<S: Shadow, const R: usize, const C: usize> HasError for Fixed<S, R, C> {}

macro_rules! fields {
    ($($name:ident $position:expr),*) => {$(
        impl<S: Shadow<Inert = No>, const V: u64, const R: usize, const C: usize> Part<V, { name(stringify!($name)) }, S>
            for Fixed<S, R, C>
        {
            #[inline(always)]
            fn part(&self) -> Option<&S> {
                self.0.as_flattened().get($position)
            }

            #[inline(always)]
            fn part_mut(&mut self) -> &mut S {
                &mut self.0.as_flattened_mut()[$position]
            }
        }
    )*};
}

fields!(re 0, im 1, x 0, y 1, z 2, w 3, a 4, b 5, i 0, j 1, k 2);
fields!(m11 0, m21 1, m31 2, m41 3, m12 R, m22 R + 1, m32 R + 2, m42 R + 3);
fields!(m13 2 * R, m23 2 * R + 1, m33 2 * R + 2, m43 2 * R + 3, m14 3 * R, m24 3 * R + 1, m34 3 * R + 2, m44 3 * R + 3);

macro_rules! wrapped {
    ($($name:literal),*) => {$(
        impl<S: Shadow, const V: u64, const R: usize, const C: usize> Part<V, { name($name) }, Self> for Fixed<S, R, C> {
            #[inline(always)]
            fn part(&self) -> Option<&Self> {
                Some(self)
            }

            #[inline(always)]
            fn part_mut(&mut self) -> &mut Self {
                self
            }
        }
    )*};
}

// A point, a quaternion, a unit or a rotation has the shadow of what it wraps. The compiler names the private fields.
wrapped!("coords", "__unit", "__rotation");
