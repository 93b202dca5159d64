//! Vector lanes for generated loops, chosen at run time.
//!
//! A function with vector loops is generic over [`Lanes`]. It starts by asking for wider ones and,
//! if the machine has them, calls itself with those, so it is compiled once for each width.

mod common;
mod doubt;
mod element;
mod masked;
pub(crate) mod packs;
mod prefetch;
#[cfg(bare)]
mod shared_witness;
mod vectors;

pub(crate) use common::{CommonWitness, EVERY_DIRECTION, direction_bit};
pub use common::{Extreme, WitnessScope, fresh_witness, has_vanished};
pub(crate) use doubt::{is_doubt, nan_for};
pub use element::Element;
pub use masked::Masked;
pub use packs::*;
pub use prefetch::*;
pub use vectors::{Vectors, runs_mut};

use fearless_simd::prelude::*;
use std::ops::{Add, Mul, Range};
use std::sync::atomic::{AtomicUsize, Ordering};

pub trait Lanes: Copy + Sync {
    type Simd: Masked;
    type Wider: Lanes;
    type Inside: Lanes<Vector = Self::Vector>;
    type Outside: Lanes<Vector = Self::Vector>;
    type Vector: Copy + Add<Output = Self::Vector> + Mul<Output = Self::Vector>;

    fn wider(self) -> Option<Self::Wider>;
    /// The same lanes, for the body of [`Lanes::run`]: their instructions are enabled already.
    fn inside(self) -> Self::Inside;
    /// The same lanes, for code that may not be inlined into that body.
    fn outside(self) -> Self::Outside;
    fn width(self) -> usize;
    /// Runs `body`, which has to be `#[inline(always)]`, with these lanes' instructions enabled.
    fn run<R>(self, body: impl FnOnce() -> R) -> R;
    /// Runs `body`, which has to be `#[inline(always)]`, if packs are worth it in these lanes.
    fn in_packs<F: Element, const K: usize>(self, body: impl FnOnce(Live<Self::Simd, F, K>));
    /// What a vector loop over `F`s runs in.
    fn vectors<F: Element>(self) -> Vectors<Self::Simd, F, false>;

    // The arithmetic of a batch of `f64`s.
    fn splat(self, value: f64) -> Self::Vector;
    fn load(self, from: &[f64], at: usize) -> Self::Vector;
    fn store(self, to: &mut [f64], at: usize, value: Self::Vector);
    /// The product, but zero in the lanes where `derivative` is.
    fn scale(self, derivative: Self::Vector, factor: Self::Vector) -> Self::Vector;
}

/// An instruction set, and the next better one.
pub trait Ladder: Masked {
    /// Whether it has a fused multiply-add, and registers enough for packs.
    const HAS_PACKS: bool;
    type Next: Ladder;
    fn next() -> Option<Self::Next>;
}

/// Whether lanes may still be traded for wider ones.
pub trait Search: Copy + Default + Sync {
    const IS_INSIDE: bool = false;
    type Outside: Search;
    type Next<S: Ladder>: Ladder;
    fn next<S: Ladder>() -> Option<Self::Next<S>>;
}

#[derive(Clone, Copy, Default)]
pub struct Climbing;
impl Search for Climbing {
    type Outside = Self;
    type Next<S: Ladder> = S::Next;
    #[inline(always)]
    fn next<S: Ladder>() -> Option<S::Next> {
        S::next()
    }
}

#[derive(Clone, Copy, Default)]
pub struct Settled<const IS_INSIDE: bool>;
impl<const IS_INSIDE: bool> Search for Settled<IS_INSIDE> {
    const IS_INSIDE: bool = IS_INSIDE;
    type Outside = Settled<false>;
    type Next<S: Ladder> = S;
    #[inline(always)]
    fn next<S: Ladder>() -> Option<S> {
        None
    }
}

#[derive(Clone, Copy)]
pub struct Using<S, Stage = Climbing>(S, Stage);

static WIDEST: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Keeps all threads to at most `width` lanes, where they have a choice, so tests reach each path.
pub fn limit_lanes(width: usize) {
    WIDEST.store(width, Ordering::Relaxed);
}

impl<S: Ladder, Stage: Search> Lanes for Using<S, Stage> {
    type Simd = S;
    type Wider = Using<Stage::Next<S>, Stage>;
    type Inside = Using<S, Settled<true>>;
    type Outside = Using<S, Stage::Outside>;
    type Vector = S::f64s;

    #[inline(always)]
    fn wider(self) -> Option<Self::Wider> {
        let wider = Using(Stage::next::<S>()?, self.1);
        (wider.width() <= WIDEST.load(Ordering::Relaxed)).then_some(wider)
    }
    #[inline(always)]
    fn inside(self) -> Self::Inside {
        Using(self.0, Settled)
    }
    #[inline(always)]
    fn outside(self) -> Self::Outside {
        Using(self.0, Default::default())
    }
    #[inline(always)]
    fn width(self) -> usize {
        S::f64s::LEN
    }
    #[inline(always)]
    fn run<R>(self, body: impl FnOnce() -> R) -> R {
        if Stage::IS_INSIDE { body() } else { self.0.vectorize(body) }
    }
    #[inline(always)]
    fn in_packs<F: Element, const K: usize>(self, body: impl FnOnce(Live<S, F, K>)) {
        if S::HAS_PACKS {
            // LLVM takes quadratic time over a long function's temporaries, and this is a function of its own.
            self.0.vectorize(
                #[inline(always)]
                || body(Live::all(self.0)),
            );
        }
    }

    #[inline(always)]
    fn vectors<F: Element>(self) -> Vectors<S, F, false> {
        Vectors::new(self.0)
    }

    #[inline(always)]
    fn splat(self, value: f64) -> S::f64s {
        self.vectors::<f64>().splat(value)
    }

    #[inline(always)]
    fn load(self, from: &[f64], at: usize) -> S::f64s {
        self.vectors::<f64>().load(from, at)
    }

    #[inline(always)]
    fn store(self, to: &mut [f64], at: usize, value: S::f64s) {
        self.vectors::<f64>().store(to, at, value);
    }

    #[inline(always)]
    fn scale(self, derivative: S::f64s, factor: S::f64s) -> S::f64s {
        self.vectors::<f64>().scale(derivative, factor)
    }
}

/// Lists instruction sets from the one that every such machine has to the best.
macro_rules! ladder {
    ($first:ty = $token:expr $(, $rest:ty = $detect:ident)*) => {
        /// The lanes that need no detection.
        #[inline(always)]
        pub fn baseline() -> Using<$first> {
            Using($token, Climbing)
        }
        ladder!(@steps cfg!(target_arch = "aarch64"), $first $(, $rest = $detect)*);
    };
    (@steps $has_packs:expr, $last:ty) => {
        impl Ladder for $last {
            const HAS_PACKS: bool = $has_packs;
            type Next = Self;
            #[inline(always)]
            fn next() -> Option<Self> {
                None
            }
        }
    };
    (@steps $has_packs:expr, $this:ty, $next:ty = $detect:ident $($rest:tt)*) => {
        impl Ladder for $this {
            const HAS_PACKS: bool = $has_packs;
            type Next = $next;
            #[inline(always)]
            fn next() -> Option<$next> {
                fearless_simd::Level::new().$detect()
            }
        }
        ladder!(@steps true, $next $($rest)*);
    };
}

#[cfg(all(target_arch = "x86_64", not(bare)))]
ladder!(
    fearless_simd::Sse2 = fearless_simd::Level::baseline().as_sse2().expect("x86-64 includes SSE2"),
    fearless_simd::Avx2 = as_avx2,
    fearless_simd::Avx512 = as_avx512
);
#[cfg(all(target_arch = "aarch64", not(bare)))]
ladder!(fearless_simd::Neon = fearless_simd::Level::baseline().as_neon().expect("AArch64 includes NEON"));
#[cfg(any(bare, not(any(target_arch = "x86_64", target_arch = "aarch64"))))]
ladder!(fearless_simd::Fallback = fearless_simd::Fallback::new());

/// Takes iterations off `left`: whole blocks whose floats are all idle, and then the block that it gives.
#[inline(always)]
pub fn next_busy_block<F: Copy>(
    floats: &[F],
    start: usize,
    left: &mut Range<usize>,
    is_idle: impl Fn(F) -> bool,
) -> Range<usize> {
    const BLOCK: usize = 32;
    let run = floats.get(start.wrapping_add(left.start)..start.wrapping_add(left.end)).unwrap_or_default();
    for block in run.as_chunks::<BLOCK>().0 {
        if !block.iter().fold(true, |all, &x| all & is_idle(x)) {
            break;
        }
        left.start += BLOCK;
    }
    let block = left.start..left.end.min(left.start + BLOCK);
    left.start = block.end;
    block
}
