//! What a rule is, and what it is told of a call.

use super::operand::{Family, Parts};
use super::region::{Grid, Region, Shape};
use super::track::Track;
use crate::tangent::Flag;

/// The derivative of one operation, as steps from the operands' tracks to the result's.
pub trait Linear: 'static {
    const READS: Reads = Reads::Nothing;

    /// Whether second order has to show it the tangents, so that it can take a side: see `sided`.
    const HAS_KINKS: bool = false;

    /// Whether first order marks each adjoint that vanishes. If not, it reports to the common witness.
    const MARKS: bool = false;

    /// How steep it is where an element of its first operand is zero.
    const AT_ZERO: AtZero = AtZero::Mild;
    /// Whether it changes its first operand. The result is then `()`.
    type Writes: Flag;

    /// Where `Call::region` comes from.
    const LOCATE: Option<Locate> = None;

    /// How many of the first operands, settings aside, have the derivatives of the result if they are as long as
    /// it is, and in the same order.
    const PASSES: usize = 0;

    /// Whether the first operand grows by the second.
    const APPENDS: bool = false;

    /// What it does with arrays of complex numbers. A rule that reads no floats only moves or adds.
    const ON_COMPLEX: OnComplexArrays =
        if matches!(Self::READS, Reads::Nothing) { OnComplexArrays::Alike } else { OnComplexArrays::Refused };

    /// How many derivatives it needs room for on the way.
    #[inline(always)]
    fn scratch(_first: Shape, _result: Shape) -> usize {
        0
    }

    fn flow<T: Track>(call: &Call<'_, T>);

    /// See `OnComplexArrays::Own`.
    fn flow_on_pairs<T: Track>(_: &Call<'_, T>) {}
}

#[derive(Clone, Copy)]
pub enum AtZero {
    /// No steeper than a square root.
    Mild,
    /// As a cube root or a logarithm.
    Steep,
    /// Its second operand is an exponent, which decides.
    Power,
}

#[derive(Clone, Copy)]
pub enum OnComplexArrays {
    Refused,
    /// The same steps, with complex coefficients: see `planar`.
    Alike,
    /// It takes the two parts of each element for elements.
    AsReals,
    /// It has a flow of its own for them, in which each element is a pair of floats.
    #[allow(dead_code, reason = "it belongs to a feature")]
    Own,
}

#[derive(Clone, Copy)]
pub enum Locate {
    /// The result is a view of the first operand that is no setting, and is found by its addresses.
    View,
    /// The operand at this position is a frame.
    Frame(usize),
}

/// The floats that a rule's coefficients are made of. Settings are always there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reads {
    Nothing,
    /// It is linear in each operand, so an operand is needed only if another is differentiated.
    Others,
    /// The same for the last two operands. No other is needed.
    LastPair,
    Operands,
    Result,
    Everything,
}

/// An operand or the result.
#[derive(Clone, Copy)]
pub struct Term<'a, T: Track> {
    pub family: Family,
    pub shape: Shape,
    pub floats: &'a [T::Number],
    pub track: T,
    pub is_complex: bool,
    pub parts: Parts,
    /// See [`Note::used_parts`](super::arguments::Note::used_parts).
    pub used_parts: u8,
}

pub struct Call<'a, T: Track> {
    pub operands: &'a [Term<'a, T>],
    pub result: Term<'a, T>,
    pub region: &'a Region,
    /// It starts as zeros.
    pub scratch: T,
}

impl<T: Track> Term<'_, T> {
    /// The same with a track of another kind.
    pub(super) fn with<'a, U: Track>(&self, floats: &'a [U::Number], track: U) -> Term<'a, U> {
        let Self { family, shape, is_complex, parts, used_parts, .. } = *self;
        Term { family, shape, floats, track, is_complex, parts, used_parts }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.shape.len()
    }

    /// It as a matrix. An ndarray vector is a column.
    #[inline(always)]
    pub fn grid(&self) -> Grid {
        let grid = Grid::by_rows(self.shape.lengths[0], self.shape.lengths[1]);
        if matches!(self.family, Family::Array | Family::List) { grid } else { grid.transposed() }
    }
}

impl<'a, T: Track> Call<'a, T> {
    /// Runs `R` on this call with tracks of another kind, and the floats that go with those.
    pub(super) fn run_on<R: Linear, U: Track, const N: usize>(
        &self,
        track: impl Fn(T) -> U,
        operands: [&[U::Number]; N],
        result: &[U::Number],
    ) {
        let term = |old: &Term<'a, T>, floats| old.with(floats, track(old.track));
        let operands: [_; N] = std::array::from_fn(|at| term(&self.operands[at], operands[at]));
        let result = term(&self.result, result);
        R::flow(&Call { operands: &operands, result, region: self.region, scratch: track(self.scratch) });
    }

    /// The first operand that is no setting.
    #[inline(always)]
    pub fn source(&self) -> &'a Term<'a, T> {
        self.operands
            .iter()
            .find(|operand| !operand.family.is_setting())
            .expect("a rule has floats to work on")
    }

    #[inline(always)]
    pub fn setting(&self, family: Family) -> Option<&'a [T::Number]> {
        self.operands.iter().find(|operand| operand.family == family).map(|operand| operand.floats)
    }
}
