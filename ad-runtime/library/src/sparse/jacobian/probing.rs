//! Directions that carry where a derivative can come from, and not what it is.
//!
//! A lane is NaN or zero. No factor changes it, so `x * y` depends on `x` even where `y` is 0. And since
//! the lanes are floats, they also pass through custom rules.

use pullback_runtime::simd::Lanes;
use pullback_runtime::tangent::{Batch, Directions, No, Real, Shadow, Slope};
use std::ops::{Add, Mul, Neg};

const WIDTH: usize = 8;

#[derive(Clone, Copy, Default)]
pub struct Probing;

impl Directions for Probing {
    const WIDTH: usize = WIDTH;
    const IS_PATTERN: bool = true;
    type Of<F: Real> = Probe<F>;
    type Wider<L: Lanes> = L;

    fn wider<L: Lanes>(self, _: L) -> Option<L> {
        None
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Probe<F>(Batch<F, WIDTH>);

impl<F: Real> Add for Probe<F> {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl<F: Real> Neg for Probe<F> {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        self
    }
}

impl<F: Real> Mul<F> for Probe<F> {
    type Output = Self;

    #[inline]
    fn mul(self, _: F) -> Self {
        self
    }
}

impl<F: Real> Slope<F> for Probe<F> {
    fn along(self, at: usize) -> F {
        self.0.along(at)
    }

    fn along_mut(&mut self, at: usize) -> &mut F {
        self.0.along_mut(at)
    }

    #[inline]
    fn scaled(self, _: F) -> Self {
        self
    }

    #[inline]
    fn chained(self, _: F) -> Self {
        self
    }
}

impl<F: Real> Shadow for Probe<F> {
    pullback_runtime::__unboxed!();
    type Inert = No;
    type Narrow = F;

    #[allow(unsafe_code)]
    fn flatten<Of: Shadow>(items: &[Self]) -> &[Of] {
        // SAFETY: a `Probe` is laid out as the batch in it.
        Batch::flatten(unsafe { &*(&raw const *items as *const [Batch<F, WIDTH>]) })
    }

    #[allow(unsafe_code)]
    fn flatten_mut<Of: Shadow>(items: &mut [Self]) -> &mut [Of] {
        // SAFETY: as in `flatten`.
        Batch::flatten_mut(unsafe { &mut *(&raw mut *items as *mut [Batch<F, WIDTH>]) })
    }

    #[inline]
    fn shapeless() -> Self {
        Self(Batch::shapeless())
    }

    #[inline]
    fn add_scaled_shadow(&mut self, other: &Self, _: f64) {
        *self = *self + *other;
    }

    #[inline]
    fn is_zero_shadow(&self) -> bool {
        self.0.is_zero_shadow()
    }

    fn float_along(&self, at: usize) -> f64 {
        self.0.float_along(at)
    }

    fn from_floats(along: impl Fn(usize) -> f64) -> Self {
        Self(Batch::from_floats(along))
    }
}
