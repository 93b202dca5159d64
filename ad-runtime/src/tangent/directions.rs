//! How many derivatives a pass carries at once. Bodies are generic over that, so a batch is no
//! special case, and one direction is a plain float.

use super::vanishing::settled;
use super::{No, Real, Shadow, lit};
use crate::buffers::{same_slice, same_slice_mut};
use crate::simd::{Lanes, is_doubt};
use std::any::TypeId;
use std::ops::{Add, Mul, Neg};

pub trait Directions: Copy + Default + Send + Sync + 'static {
    const WIDTH: usize;
    /// Whether a derivative says only that it is there, and no factor changes it.
    const IS_PATTERN: bool = false;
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

/// Whether derivatives are plain floats, which those in a batch of one are not.
#[inline(always)]
pub fn is_single<D: Directions>(_: D) -> bool {
    TypeId::of::<D>() == TypeId::of::<One>()
}

/// `slope` as the derivative along the one direction that there is.
#[inline(always)]
pub fn only_slope<D: Directions, F: Real>(_: D, slope: F) -> D::Of<F> {
    Shadow::from_floats(|_| slope.real_into())
}

/// Whether a derivative is NaN along any direction.
#[inline(always)]
pub fn has_nan<F: Real, S: Slope<F>>(slope: S) -> bool {
    let mut found = false;
    for at in 0..size_of::<S>() / size_of::<F>() {
        found |= slope.along(at).real_into().is_nan();
    }
    found
}

/// Whether a derivative is NaN or infinite along any direction.
#[inline(always)]
pub fn has_unbounded<F: Real, S: Slope<F>>(slope: S) -> bool {
    has_nan(slope + -slope)
}

pub trait Slope<F: Real>:
    Shadow<Core = Self, Inert = No> + Copy + Add<Output = Self> + Neg<Output = Self> + Mul<F, Output = Self>
{
    /// The derivative along the direction `at`.
    fn along(self, at: usize) -> F;
    fn along_mut(&mut self, at: usize) -> &mut F;

    /// The product, but zero wherever the derivative is.
    fn scaled(self, factor: F) -> Self;

    /// [`Self::scaled`] in vectors of `lanes`, whose instructions have to be enabled.
    #[inline(always)]
    fn scaled_in(self, factor: F, _lanes: impl Lanes) -> Self {
        self.scaled(factor)
    }

    /// [`Self::scaled_in`], where a factor of zero also settles a doubt.
    #[inline(always)]
    fn curved_in(self, factor: F, lanes: impl Lanes) -> Self {
        if factor == lit(0.0) {
            std::hint::cold_path();
            return settled(self).scaled(factor);
        }
        self.scaled_in(factor, lanes)
    }

    /// The same for the plain product.
    #[inline(always)]
    fn times_in(self, factor: F, _lanes: impl Lanes) -> Self {
        self * factor
    }

    /// The same for a sum.
    #[inline(always)]
    fn plus_in(self, other: Self, _lanes: impl Lanes) -> Self {
        self + other
    }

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

    #[inline(always)]
    fn curved_in(self, factor: F, _: impl Lanes) -> F {
        let product = self * factor;
        if product.real_into().is_nan() {
            std::hint::cold_path();
            if self == lit(0.0) || factor == lit(0.0) && is_doubt(self.real_into()) {
                return lit(0.0);
            }
        }
        product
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
#[repr(transparent)]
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

/// Returns the batch with each vector of it replaced, if it is whole vectors of `f64`. Left to itself, LLVM
/// would cut some batches into odd pieces.
macro_rules! in_vectors {
    ($batch:ident, $lanes:ident, |$slopes:ident, $at:ident| $vector:expr) => {
        if const { !cfg!(debug_assertions) }
            && W.is_multiple_of($lanes.width())
            && let Some($slopes) = same_slice_mut::<F, f64>(&mut $batch.0)
        {
            let mut $at = 0;
            while $at < W {
                let vector = $vector;
                $lanes.store($slopes, $at, vector);
                $at += $lanes.width();
            }
            return $batch;
        }
    };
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

    #[inline(always)]
    fn scaled_in(mut self, factor: F, lanes: impl Lanes) -> Self {
        in_vectors!(self, lanes, |slopes, at| lanes
            .scale(lanes.load(slopes, at), lanes.splat(factor.real_into())));
        self.scaled(factor)
    }

    #[inline(always)]
    fn times_in(mut self, factor: F, lanes: impl Lanes) -> Self {
        in_vectors!(self, lanes, |slopes, at| lanes.load(slopes, at) * lanes.splat(factor.real_into()));
        self * factor
    }

    #[inline(always)]
    fn plus_in(mut self, other: Self, lanes: impl Lanes) -> Self {
        in_vectors!(self, lanes, |slopes, at| lanes.load(slopes, at)
            + lanes.load(same_slice(&other.0).unwrap_or_default(), at));
        self + other
    }
}

impl<F: Real, const W: usize> Shadow for Batch<F, W> {
    crate::__unboxed!();
    type Inert = No;
    type Narrow = F;
    const IS_SLOPE: bool = true;

    #[inline(always)]
    #[allow(unsafe_code)]
    fn flatten<Of: Shadow>(items: &[Self]) -> &[Of] {
        // SAFETY: a `Batch` is laid out as the array in it.
        <[F; W]>::flatten(unsafe { &*(&raw const *items as *const [[F; W]]) })
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    fn flatten_mut<Of: Shadow>(items: &mut [Self]) -> &mut [Of] {
        // SAFETY: as in `flatten`.
        <[F; W]>::flatten_mut(unsafe { &mut *(&raw mut *items as *mut [[F; W]]) })
    }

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
