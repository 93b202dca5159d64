//! How many derivatives a pass carries at once. Bodies are generic over that, so a batch is no
//! special case, and one direction is a plain float.

use super::{No, Real, Shadow, lit};
use crate::simd::Lanes;
use std::ops::{Add, Mul, Neg};

pub trait Directions: Copy + Default + Send + Sync + 'static {
    const WIDTH: usize;
    /// The derivative of one float.
    type Of<F: Real>: Slope<F>;
    type Wider<L: Lanes>: Lanes;

    /// Wider lanes, if the directions would fill them.
    fn wider<L: Lanes>(self, lanes: L) -> Option<Self::Wider<L>>;

    /// Runs `body` with the instructions of `lanes`, if the directions need them.
    #[inline(always)]
    fn run<R>(self, lanes: impl Lanes, body: impl FnOnce() -> R) -> R {
        if Self::WIDTH > 1 { lanes.run(body) } else { body() }
    }
}

/// The derivative of an `F` along the directions `D`.
pub type SlopeOf<F, D> = <D as Directions>::Of<F>;

#[inline(always)]
pub fn is_single<D: Directions>(_: D) -> bool {
    D::WIDTH == 1
}

/// `slope` as the derivative along the one direction that there is.
#[inline(always)]
pub fn only_slope<D: Directions>(_: D, slope: f64) -> D::Of<f64> {
    Shadow::from_floats(|_| slope)
}

pub trait Slope<F: Real>:
    Shadow<Core = Self, Inert = No> + Copy + Add<Output = Self> + Neg<Output = Self> + Mul<F, Output = Self>
{
    /// The derivative along the direction `at`.
    fn along(self, at: usize) -> F;
    fn along_mut(&mut self, at: usize) -> &mut F;

    /// The product, but zero wherever the derivative is.
    fn scaled(self, factor: F) -> Self;

    /// The product, but zero wherever either is.
    #[inline(always)]
    fn chained(self, factor: F) -> Self {
        if factor == lit(0.0) { Self::shapeless() } else { self.scaled(factor) }
    }
}

#[derive(Clone, Copy, Default)]
pub struct One;

impl Directions for One {
    const WIDTH: usize = 1;
    type Of<F: Real> = F;
    type Wider<L: Lanes> = L;

    #[inline(always)]
    fn wider<L: Lanes>(self, _: L) -> Option<L> {
        None
    }
}

impl<F: Real> Slope<F> for F {
    #[inline(always)]
    fn along(self, _: usize) -> F {
        self
    }

    #[inline(always)]
    fn along_mut(&mut self, _: usize) -> &mut F {
        self
    }

    #[inline(always)]
    fn scaled(self, factor: F) -> F {
        if self == lit(0.0) { lit(0.0) } else { self * factor }
    }
}

/// With `W = 0`, a forward pass computes the value alone.
#[derive(Clone, Copy, Default)]
pub struct Many<const W: usize>;

impl<const W: usize> Directions for Many<W> {
    const WIDTH: usize = W;
    type Of<F: Real> = Batch<F, W>;
    type Wider<L: Lanes> = L::Wider;

    #[inline(always)]
    fn wider<L: Lanes>(self, lanes: L) -> Option<L::Wider> {
        lanes.wider().filter(|_| W > lanes.width())
    }
}

/// The derivatives of one float, side by side, so that each operation on them is a vector instruction.
#[derive(Clone, Copy)]
pub struct Batch<F, const W: usize>([F; W]);

impl<F: Real, const W: usize> Batch<F, W> {
    #[inline(always)]
    fn each(mut self, change: impl Fn(F, usize) -> F) -> Self {
        let mut at = 0;
        while at < W {
            self.0[at] = change(self.0[at], at);
            at += 1;
        }
        self
    }
}

impl<F: Real, const W: usize> Add for Batch<F, W> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.each(|slope, at| slope + other.0[at])
    }
}

impl<F: Real, const W: usize> Neg for Batch<F, W> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.each(|slope, _| -slope)
    }
}

impl<F: Real, const W: usize> Mul<F> for Batch<F, W> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: F) -> Self {
        self.each(|slope, _| slope * factor)
    }
}

impl<F: Real, const W: usize> Slope<F> for Batch<F, W> {
    #[inline(always)]
    fn along(self, at: usize) -> F {
        self.0[at]
    }

    #[inline(always)]
    fn along_mut(&mut self, at: usize) -> &mut F {
        &mut self.0[at]
    }

    #[inline(always)]
    fn scaled(self, factor: F) -> Self {
        self.each(|slope, _| slope.scaled(factor))
    }
}

impl<F: Real, const W: usize> Shadow for Batch<F, W> {
    crate::__unboxed!();
    type Inert = No;
    type Narrow = F;

    #[inline(always)]
    fn shapeless() -> Self {
        Self([lit(0.0); W])
    }

    #[inline(always)]
    fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
        *self = *self + other.scaled(lit(scale));
    }

    #[inline(always)]
    fn add_shadow(&mut self, other: Self) {
        *self = *self + other;
    }

    #[inline]
    fn is_zero_shadow(&self) -> bool {
        self.0.iter().all(F::is_zero_shadow)
    }

    #[inline(always)]
    fn float_along(&self, at: usize) -> f64 {
        self.0.get(at).map_or(0.0, |slope| slope.real_into())
    }

    #[inline(always)]
    fn from_floats(along: impl Fn(usize) -> f64) -> Self {
        Self::shapeless().each(|_, at| lit(along(at)))
    }
}
