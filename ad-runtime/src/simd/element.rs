//! The floats that lanes can hold.

use super::packs::{WIDTH, each};
use fearless_simd::{SimdFloatElement, f32x8, f64x8, prelude::*};
use std::ops::Add;

/// `f32` or `f64`. A user's type parameter gets this bound, so it brings no name that their code might have.
pub trait Element: Copy + Default + PartialOrd + Add<Output = Self> + 'static {
    /// Itself. As bounds of this trait, those of the library would make `T::from` and `a * b.into()` ambiguous.
    type InVectors: SimdFloatElement;
    /// A vector of the machine's own width.
    type LoopVector<S: Simd>: SimdFloat<S, Element = Self::InVectors>;
    type PackVector<S: Simd>: SimdFloat<S, Element = Self::InVectors, Array = [Self; WIDTH]>;

    fn in_vectors(self) -> Self::InVectors;
    fn out_of_vectors(value: Self::InVectors) -> Self;
    fn all_in_vectors(values: &[Self]) -> &[Self::InVectors];
    fn all_in_vectors_mut(values: &mut [Self]) -> &mut [Self::InVectors];

    fn element_from(value: f64) -> Self;
    fn element_into(self) -> f64;
    fn elements_from<S: Simd>(values: f64x8<S>) -> Self::PackVector<S>;
    fn elements_into<S: Simd>(elements: Self::PackVector<S>) -> f64x8<S>;
}

macro_rules! itself_in_vectors {
    () => {
        type InVectors = Self;

        #[inline(always)]
        fn in_vectors(self) -> Self {
            self
        }

        #[inline(always)]
        fn out_of_vectors(value: Self) -> Self {
            value
        }

        #[inline(always)]
        fn all_in_vectors(values: &[Self]) -> &[Self] {
            values
        }

        #[inline(always)]
        fn all_in_vectors_mut(values: &mut [Self]) -> &mut [Self] {
            values
        }
    };
}

impl Element for f64 {
    type LoopVector<S: Simd> = S::f64s;
    type PackVector<S: Simd> = f64x8<S>;

    itself_in_vectors!();

    #[inline(always)]
    fn element_from(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn element_into(self) -> f64 {
        self
    }

    #[inline(always)]
    fn elements_from<S: Simd>(values: f64x8<S>) -> f64x8<S> {
        values
    }

    #[inline(always)]
    fn elements_into<S: Simd>(elements: f64x8<S>) -> f64x8<S> {
        elements
    }
}

impl Element for f32 {
    type LoopVector<S: Simd> = S::f32s;
    type PackVector<S: Simd> = f32x8<S>;

    itself_in_vectors!();

    #[inline(always)]
    fn element_from(value: f64) -> Self {
        value as Self
    }

    #[inline(always)]
    fn element_into(self) -> f64 {
        self.into()
    }

    #[inline(always)]
    fn elements_from<S: Simd>(values: f64x8<S>) -> f32x8<S> {
        let floats = values.to_array();
        f32x8::load_array(values.simd, each(|lane| floats[lane] as Self))
    }

    #[inline(always)]
    fn elements_into<S: Simd>(elements: f32x8<S>) -> f64x8<S> {
        let floats = elements.to_array();
        f64x8::load_array(elements.simd, each(|lane| floats[lane].into()))
    }
}
