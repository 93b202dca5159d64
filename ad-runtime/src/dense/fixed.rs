//! The shadow of a matrix of fixed size or a complex number: its slopes by columns, under every name they
//! have.

use super::element::Element;
use super::operand::{Form, Kind, Sign, sign};
use super::region::Shape;
use crate::protocol::HasError;
use crate::tangent::{
    Differentiable, Directions, Items, Leaf, Mismatch, No, Part, Shadow, Tangential, Windows, gather_items,
    name, spread_items,
};
use std::marker::PhantomData;

#[derive(Clone)]
#[repr(transparent)]
pub struct Fixed<S, const R: usize, const C: usize>(pub [[S; R]; C]);

/// The form of a type that has this shadow.
pub struct Sized<K, T, const R: usize, const C: usize>(PhantomData<(K, T)>);

impl<K: Kind, T: Element, const R: usize, const C: usize> Form for Sized<K, T, R, C> {
    type Kind = K::Class;
    const SIGN: Sign = sign::<K, T>(Some(Shape::new(&[C, R])));
    type Shadow<D: Directions> = Fixed<T::Slopes<D>, R, C>;
}

#[allow(unsafe_code)]
impl<S, const R: usize, const C: usize> Fixed<S, R, C> {
    #[inline(always)]
    fn wrapping(columns: &[[S; R]; C]) -> &Self {
        // SAFETY: it is transparent.
        unsafe { &*(&raw const *columns).cast() }
    }

    #[inline(always)]
    fn wrapping_mut(columns: &mut [[S; R]; C]) -> &mut Self {
        // SAFETY: it is transparent.
        unsafe { &mut *(&raw mut *columns).cast() }
    }

    #[inline(always)]
    fn unwrapped(items: &[Self]) -> &[[[S; R]; C]] {
        // SAFETY: it is transparent.
        unsafe { &*(&raw const *items as *const [[[S; R]; C]]) }
    }

    #[inline(always)]
    fn unwrapped_mut(items: &mut [Self]) -> &mut [[[S; R]; C]] {
        // SAFETY: it is transparent.
        unsafe { &mut *(&raw mut *items as *mut [[[S; R]; C]]) }
    }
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

    const FLAT_LEN: usize = R * C * S::FLAT_LEN;

    #[inline(always)]
    fn flatten<Of: Shadow>(items: &[Self]) -> &[Of] {
        Shadow::flatten(Self::unwrapped(items))
    }

    #[inline(always)]
    fn flatten_mut<Of: Shadow>(items: &mut [Self]) -> &mut [Of] {
        Shadow::flatten_mut(Self::unwrapped_mut(items))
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

// A point, a quaternion, a translation, a unit or a rotation has the shadow of what it wraps. The compiler names the private fields.
wrapped!("coords", "vector", "__unit", "__rotation");

/// Fields that are matrices or vectors themselves: in a whole of this size, one of that size, from a position on.
macro_rules! blocks {
    ($([$($generics:tt)*] $name:literal in $rows:tt by $columns:tt: $down:tt by $across:tt from $start:expr;)*) => {$(
        impl<S: Shadow, const V: u64, $($generics)*> Part<V, { name($name) }, Fixed<S, $down, $across>>
            for Fixed<S, $rows, $columns>
        {
            #[inline(always)]
            fn part(&self) -> Option<&Fixed<S, $down, $across>> {
                self.0.as_flattened()[$start..].as_chunks().0.first_chunk().map(Fixed::wrapping)
            }

            #[inline(always)]
            fn part_mut(&mut self) -> &mut Fixed<S, $down, $across> {
                let columns = self.0.as_flattened_mut()[$start..].as_chunks_mut().0.first_chunk_mut();
                Fixed::wrapping_mut(columns.expect("the field is inside its struct"))
            }
        }
    )*};
}

blocks! {
    [const R: usize, const C: usize] "x_axis" in R by C: R by 1 from 0;
    [const R: usize, const C: usize] "y_axis" in R by C: R by 1 from R;
    [const R: usize, const C: usize] "z_axis" in R by C: R by 1 from 2 * R;
    [const R: usize, const C: usize] "w_axis" in R by C: R by 1 from 3 * R;
    [] "matrix2" in 2 by 3: 2 by 2 from 0;
    [] "matrix3" in 3 by 4: 3 by 3 from 0;
    [] "translation" in 2 by 3: 2 by 1 from 4;
    [] "translation" in 3 by 4: 3 by 1 from 9;
}

// An isometry is one column, whose length tells its kind of rotation. A similarity has its scale after that.
// A dual quaternion is one column too.
blocks! {
    [] "rotation" in 4 by 1: 2 by 1 from 0;
    [] "rotation" in 6 by 1: 2 by 2 from 0;
    [] "rotation" in 7 by 1: 4 by 1 from 0;
    [] "rotation" in 12 by 1: 3 by 3 from 0;
    [] "translation" in 4 by 1: 2 by 1 from 2;
    [] "translation" in 6 by 1: 2 by 1 from 4;
    [] "translation" in 7 by 1: 3 by 1 from 4;
    [] "translation" in 12 by 1: 3 by 1 from 9;
    [] "real" in 8 by 1: 4 by 1 from 0;
    [] "dual" in 8 by 1: 4 by 1 from 4;
    [] "isometry" in 5 by 1: 4 by 1 from 0;
    [] "isometry" in 7 by 1: 6 by 1 from 0;
    [] "isometry" in 8 by 1: 7 by 1 from 0;
    [] "isometry" in 13 by 1: 12 by 1 from 0;
}
