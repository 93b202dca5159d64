//! The slope of a length, which is a unit vector, over the whole range of floats and at the kink.
//!
//! # Computed lengths
//!
//! The curvature of a length `r` is `1 / r`, and in a smooth function of it, such as its square, that meets
//! an adjoint that is a multiple of `r`. The adjoint comes from the value that the plain operation gave,
//! which may have lost its digits: `norm` underflows, and `acos` resolves an angle only to the root of the
//! precision. So the curvature is taken at that value too, and where it is zero, the operation is at its
//! kink.

use crate::dense::number::Number;

/// The slope of `abs`. At zero it is that on the [side](crate::dense::sided) that the tangent points to, or
/// else 0.
#[inline]
pub(super) fn sign<N: Number>(x: N) -> f64 {
    let side = if x.value() == 0.0 { x.tangent() } else { x.value() };
    if side == 0.0 { 0.0 } else { side.signum() }
}

/// Where the value of greatest size is.
#[inline]
pub(super) fn largest<N: Number>(len: usize, part: impl Fn(usize) -> N) -> usize {
    (0..len).max_by(|&a, &b| part(a).value().abs().total_cmp(&part(b).value().abs())).unwrap_or(0)
}

/// The length of some floats, after they are multiplied by a power of two that keeps their squares in range.
#[derive(Clone, Copy)]
struct ScaledLength {
    scale: f64,
    length: f64,
}

impl ScaledLength {
    #[inline]
    fn new(len: usize, part: impl Fn(usize) -> f64) -> Self {
        const STEP: f64 = (1_u128 << 120) as f64;
        const SCALE: f64 = STEP * STEP * STEP * STEP * STEP;
        let square = |scale: f64| (0..len).map(|at| part(at) * scale).fold(0.0, |sum, x| sum + x * x);
        let plain = square(1.0);
        if (1e-280..1e280).contains(&plain) {
            return Self { scale: 1.0, length: Number::sqrt(plain) };
        }
        let scale = if plain < 1.0 { SCALE } else { 1.0 / SCALE };
        Self { scale, length: Number::sqrt(square(scale)) }
    }

    #[inline]
    fn unit(self, part: f64) -> f64 {
        if self.length == 0.0 { 0.0 } else { part * self.scale / self.length }
    }
}

/// How a unit vector `u` turns along a tangent `t`: by the part of `t` that is across it, over a radius.
#[derive(Clone, Copy)]
struct Turn {
    /// The largest part of `u`. Taking `shift * u` off `t` makes it zero there, so that nothing cancels
    /// later.
    pivot: usize,
    shift: f64,
    /// How much of `u` is left in `t` after that.
    along: f64,
    radius: f64,
}

impl Turn {
    fn shifted(self, at: usize, unit: f64, tangent: f64) -> f64 {
        if at == self.pivot { 0.0 } else { tangent - unit * self.shift }
    }
}

/// A vector over its length. It is zero for the zero vector, unless that has a tangent to follow.
#[derive(Clone, Copy)]
pub(super) struct Direction {
    length: ScaledLength,
    follows_tangent: bool,
    turn: Option<Turn>,
}

impl Direction {
    /// `computed` is the [length that the plain operation found](self#computed-lengths), if that may be
    /// inexact.
    #[inline]
    pub fn new<N: Number>(len: usize, part: impl Fn(usize) -> N, computed: Option<f64>) -> Self {
        let length = ScaledLength::new(len, |at| part(at).value());
        let still = Self { length, follows_tangent: false, turn: None };
        if !N::HAS_TANGENT {
            return still;
        }
        let speed = ScaledLength::new(len, |at| part(at).tangent());
        if speed.length == 0.0 {
            return still;
        }
        if length.length == 0.0 || computed == Some(0.0) {
            return Self { length: speed, follows_tangent: true, turn: None };
        }
        let unit = |at: usize| length.unit(part(at).value());
        let pivot = largest(len, &part);
        let radius = computed.filter(|radius| radius.is_finite()).unwrap_or(length.length / length.scale);
        let mut turn = Turn { pivot, shift: part(pivot).tangent() / unit(pivot), along: 0.0, radius };
        turn.along = (0..len).map(|at| unit(at) * turn.shifted(at, unit(at), part(at).tangent())).sum();
        Self { turn: Some(turn), ..still }
    }

    /// Its part at a position, given that of the vector.
    #[inline]
    pub fn at<N: Number>(&self, at: usize, part: N) -> N {
        let unit = self.length.unit(if self.follows_tangent { part.tangent() } else { part.value() });
        let across = |turn: Turn| (turn.shifted(at, unit, part.tangent()) - unit * turn.along) / turn.radius;
        N::with_tangent(unit, self.turn.map_or(0.0, across))
    }

    /// The length of the vector that has these parts.
    #[inline]
    pub fn length<N: Number>(&self, parts: &[N]) -> N {
        let projected = |at: usize| N::of(self.at(at, parts[at]).value()) * parts[at];
        (0..parts.len()).fold(N::of(0.0), |sum, at| sum + projected(at))
    }
}
