//! The steps that rules are made of. Each is linear in the derivatives, and has a transpose.

use super::erased;
use super::guard::{self, chain};
use super::number::{Dual, Number};
use super::region::{Grid, Line};
use super::unbounded::Unbounded;
use crate::buffers::{Buffer, same_slice, same_slice_mut};
use crate::products::{Layout, are_worthwhile};
use crate::simd::{CommonWitness, Extreme, nan_for};
use crate::tangent::{Real, zero};
use std::cell::Cell;
use std::ops::Range;

/// Evenly spaced derivatives in a flat shadow. The methods are described as forward mode runs them.
pub trait Track: Copy {
    type Number: Number;
    const IS_REVERSE: bool;

    /// The precision of the floats that the plain operation ran on.
    const EPSILON: f64;

    /// A line in a track that is contiguous.
    fn along(self, line: Line) -> Self;

    /// Whether it belongs to a constant. The floats that only its terms would need may then be missing.
    fn is_absent(self) -> bool;

    /// `self[k] += by(k) * from[k]`.
    fn add(self, from: Self, len: usize, by: impl Fn(usize) -> Self::Number);

    /// The same for the slopes of a smooth function. If they `may_vanish`, one of zero is no true zero.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_slopes(self, from: Self, len: usize, _may_vanish: bool, by: impl Fn(usize) -> Self::Number) {
        self.add(from, len, by);
    }

    /// The same, slowly, for coefficients that may be out of the range of floats.
    fn add_unbounded(self, from: Self, len: usize, by: &dyn Fn(usize) -> <Self::Number as Number>::Unbounded);

    /// `self[k] *= by(k)`.
    fn scale(self, len: usize, by: impl Fn(usize) -> Self::Number);

    /// [`Self::add_product`] by matrixmultiply, where that applies.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn multiply(self, _: Grid, _sign: f64, _factor: (&[Self::Number], Grid), _from: (Self, Grid)) -> bool {
        false
    }

    /// The derivatives from this one on.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from(self, start: usize) -> Self {
        self.along(Line { start, step: 1 })
    }

    /// One derivative, over and over.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at(self, start: usize) -> Self {
        self.along(Line { start, step: 0 })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pass(self, from: Self, len: usize) {
        self.add(from, len, |_| Number::of(1.0));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn clear(self, len: usize) {
        self.scale(len, |_| Number::of(0.0));
    }

    /// `self += sign * factor * from`, as matrices.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_product(
        self,
        to: Grid,
        sign: f64,
        (floats, factor): (&[Self::Number], Grid),
        (from, grid): (Self, Grid),
    ) {
        let [m, k, n] = [to.rows, grid.rows, to.columns];
        if from.is_absent()
            || are_worthwhile([m, k, n]) && self.multiply(to, sign, (floats, factor), (from, grid))
        {
            return;
        }
        let sign = Self::Number::of(sign);
        let add = |to: Self, from: Self, len: usize, line: Line| match line.step {
            0 => to.add(from, len, |_| sign * floats[line.start]),
            1 => {
                let floats = &floats[line.start..][..len];
                to.add(from, len, |at| sign * floats[at]);
            }
            _ => to.add(from, len, |at| sign * floats[line.at(at)]),
        };
        // The lines run the way that has the shortest steps.
        let cost = |len, steps: [usize; 2]| if len > 1 { steps[0] + steps[1] } else { usize::MAX };
        let costs = [
            cost(m, [to.down, factor.down]),
            cost(k, [factor.across, grid.down]),
            cost(n, [to.across, grid.across]),
        ];
        let way = (0..3).min_by_key(|&way| costs[way]).unwrap_or(0);
        let ([outer, inner], len) = [([n, k], m), ([m, n], k), ([m, k], n)][way];
        for a in 0..if len == 0 { 0 } else { outer } {
            for b in 0..inner {
                let (to, from, line) = match way {
                    0 => (self.along(to.column(0, a)), from.at(grid.at(b, a)), factor.column(0, b)),
                    1 => (self.at(to.at(a, b)), from.along(grid.column(0, b)), factor.row(a, 0)),
                    _ => (
                        self.along(to.row(a, 0)),
                        from.along(grid.row(b, 0)),
                        Line { start: factor.at(a, b), step: 0 },
                    ),
                };
                add(to, from, len, line);
            }
        }
    }

    /// Two steps, of which the second reads what the first writes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn then(first: impl FnOnce(), second: impl FnOnce()) {
        if Self::IS_REVERSE {
            second();
            first();
        } else {
            first();
            second();
        }
    }

    /// The same for any number.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn in_turn(steps: Range<usize>, step: impl Fn(usize)) {
        for done in 0..steps.len() {
            step(if Self::IS_REVERSE { steps.end - 1 - done } else { steps.start + done });
        }
    }
}

/// A flat shadow. One that is only read may be short, and then reads as zero.
#[derive(Clone, Copy)]
pub enum Store<'a, F: Copy> {
    Absent,
    Read(&'a [F]),
    Write(&'a [Cell<F>]),
}

impl<'a, F: Copy> Store<'a, F> {
    #[inline(always)]
    pub fn writing(slopes: &'a mut [F]) -> Self {
        if slopes.is_empty() { Self::Absent } else { Self::Write(Cell::from_mut(slopes).as_slice_of_cells()) }
    }

    #[inline]
    pub fn get(self, at: usize) -> Option<F> {
        match self {
            Self::Absent => None,
            Self::Read(slopes) => slopes.get(at).copied(),
            Self::Write(slopes) => slopes.get(at).map(Cell::get),
        }
    }
}

/// First derivatives along one direction: tangents, or adjoints if `IS_REVERSE`.
#[derive(Clone, Copy)]
pub struct First<'a, F: Copy, const IS_REVERSE: bool> {
    store: Store<'a, F>,
    line: Line,
    /// How many directions lie side by side.
    width: usize,
}

impl<'a, F: Real, const IS_REVERSE: bool> First<'a, F, IS_REVERSE> {
    #[inline(always)]
    pub fn new(store: Store<'a, F>, direction: usize, width: usize) -> Self {
        Self { store, line: Line { start: direction, step: width as isize }, width }
    }

    /// The derivative at a position.
    pub fn get(self, at: usize) -> f64 {
        self.store.get(self.line.at(at)).map_or(0.0, Real::real_into)
    }

    /// `self[k] += by(k) * from[k]`, in either mode. Says whether a term is zero although its derivative
    /// is there, or its coefficient is not finite.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn accumulate(self, from: Self, len: usize, by: impl Fn(usize) -> f64) -> bool {
        let Store::Write(sums) = self.store else { return false };
        match from.store {
            Store::Absent => false,
            Store::Read(slopes) => {
                accumulate((sums, self.line), (slopes, from.line), len, |&slope| slope, by)
            }
            Store::Write(slopes) => accumulate((sums, self.line), (slopes, from.line), len, Cell::get, by),
        }
    }

    /// Puts marks and NaNs where [`Self::accumulate`] has let a derivative vanish.
    #[cold]
    fn mend(self, from: Self, len: usize, may_vanish: bool, by: &dyn Fn(usize) -> f64) {
        let Store::Write(sums) = self.store else { return };
        for at in 0..len {
            let sum = &sums[self.line.at(at)];
            let before = sum.get().real_into();
            let mended = if IS_REVERSE {
                guard::mended_adjoint(before, from.get(at), by(at), may_vanish, self.line.start % self.width)
            } else {
                guard::mended_tangent(before, from.get(at), by(at), may_vanish)
            };
            sum.set(F::real_from(mended));
        }
    }

    fn has_common_witness(self) -> bool {
        CommonWitness::size(Extreme::Either, self.line.start % self.width) != 0.0
    }

    /// Puts a doubt wherever an adjoint of zero in `from` has met a coefficient that is not finite.
    #[cold]
    fn doubt(self, from: Self, len: usize, by: &dyn Fn(usize) -> f64) {
        let Store::Write(sums) = self.store else { return };
        for at in (0..len).filter(|&at| from.get(at) == 0.0 && !by(at).is_finite()) {
            sums[self.line.at(at)].set(F::real_from(nan_for(true)));
        }
    }

    fn accumulate_unbounded(self, from: Self, len: usize, by: &dyn Fn(usize) -> Unbounded) {
        let Store::Write(sums) = self.store else { return };
        for at in 0..if matches!(from.store, Store::Absent) { 0 } else { len } {
            let sum = &sums[self.line.at(at)];
            sum.set(sum.get() + F::real_from(by(at).applied_to(from.get(at))));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn multiply_each(self, len: usize, by: impl Fn(usize) -> f64) {
        let Store::Write(slopes) = self.store else { return };
        for at in 0..len {
            let slope = &slopes[self.line.at(at)];
            slope.set(chain(slope.get(), by(at)));
        }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn accumulate<F: Real, Held>(
    (sums, to): (&[Cell<F>], Line),
    (slopes, from): (&[Held], Line),
    len: usize,
    get: impl Fn(&Held) -> F,
    by: impl Fn(usize) -> f64,
) -> bool {
    let mut has_vanished = false;
    let mut product = |slope: F, at| {
        let coefficient = by(at);
        let product = chain(slope, coefficient);
        has_vanished |= (product == zero()) & ((slope.real_into().to_bits() != 0) | !coefficient.is_finite());
        product
    };
    let add = |sum: &Cell<F>, term: F| sum.set(sum.get() + term);
    let rest = slopes.get(from.start..).unwrap_or_default();
    match (to.step, from.step) {
        (1, 1) if (1..=rest.len()).contains(&len) => {
            let sums = &sums[to.start..][..len];
            let run = &rest[..len];
            for at in 0..len {
                add(&sums[at], product(get(&run[at]), at));
            }
        }
        (0, 1) if (1..=rest.len()).contains(&len) => {
            // Several sums, so that each addition need not wait for the last.
            let (mut partial, run) = ([zero::<F>(); 4], &rest[..len]);
            for block in 0..len / 4 {
                for (lane, sum) in partial.iter_mut().enumerate() {
                    *sum = *sum + product(get(&run[4 * block + lane]), 4 * block + lane);
                }
            }
            for (at, slope) in run.iter().enumerate().skip(len / 4 * 4) {
                partial[0] = partial[0] + product(get(slope), at);
            }
            add(&sums[to.start], partial[0] + partial[1] + (partial[2] + partial[3]));
        }
        (1, 0) if len > 0 && !rest.is_empty() => {
            let slope = get(&rest[0]);
            for (at, sum) in sums[to.start..][..len].iter().enumerate() {
                add(sum, product(slope, at));
            }
        }
        _ => {
            for at in 0..len {
                if let Some(slope) = slopes.get(from.at(at)) {
                    add(&sums[to.at(at)], product(get(slope), at));
                }
            }
        }
    }
    has_vanished
}

impl<F: Real, const IS_REVERSE: bool> Track for First<'_, F, IS_REVERSE> {
    type Number = f64;
    const IS_REVERSE: bool = IS_REVERSE;
    const EPSILON: f64 = if size_of::<F>() == size_of::<f32>() { f32::EPSILON as f64 } else { f64::EPSILON };

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn along(self, Line { start, step }: Line) -> Self {
        Self {
            line: Line { start: self.line.start + start * self.width, step: step * self.width as isize },
            ..self
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_absent(self) -> bool {
        matches!(self.store, Store::Absent)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add(self, from: Self, len: usize, by: impl Fn(usize) -> f64) {
        let (to, from) = if IS_REVERSE { (from, self) } else { (self, from) };
        to.accumulate(from, len, erased!(by: Fn(usize) -> f64));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_slopes(self, from: Self, len: usize, may_vanish: bool, by: impl Fn(usize) -> f64) {
        let (to, from) = if IS_REVERSE { (from, self) } else { (self, from) };
        let borrowed = &by;
        if to.accumulate(from, len, erased!(borrowed: Fn(usize) -> f64)) {
            to.mend(from, len, may_vanish, &by);
        }
    }

    fn add_unbounded(self, from: Self, len: usize, by: &dyn Fn(usize) -> Unbounded) {
        let (to, from) = if IS_REVERSE { (from, self) } else { (self, from) };
        to.accumulate_unbounded(from, len, by);
        to.mend(from, len, true, &|at| by(at).applied_to(1.0));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scale(self, len: usize, by: impl Fn(usize) -> f64) {
        let borrowed = &by;
        self.multiply_each(len, erased!(borrowed: Fn(usize) -> f64));
        if IS_REVERSE && self.has_common_witness() {
            self.doubt(self, len, &by);
        }
    }

    fn multiply(
        self,
        to: Grid,
        sign: f64,
        (floats, factor): (&[f64], Grid),
        (from, grid): (Self, Grid),
    ) -> bool {
        let spread =
            |grid: Grid| Grid { down: grid.down * self.width, across: grid.across * self.width, ..grid };
        let mut to = (self, spread(to));
        let mut from = (from, spread(grid));
        let mut factor = factor;
        if IS_REVERSE {
            (to, from, factor) = (from, to, factor.transposed());
        }
        let (first, held) = match from.0.store {
            Store::Absent => return true,
            Store::Read(slopes) => (slopes.as_ptr(), slopes.len()),
            Store::Write(slopes) => (slopes.as_ptr().cast(), slopes.len()),
        };
        let Store::Write(sums) = to.0.store else { return true };
        let span = |(track, grid): (Self, Grid)| {
            track.line.start..track.line.start + grid.at(grid.rows - 1, grid.columns - 1) + 1
        };
        if span(from).end > held || !guard::is_needless(floats) {
            return false;
        }
        let sums = &sums[span(to)];
        let first = first.wrapping_add(span(from).start);
        let is_apart = first >= sums.as_ptr_range().end.cast()
            || first.wrapping_add(span(from).len()) <= sums.as_ptr().cast();
        assert!(is_apart, "a product is not added to one of its factors");
        // SAFETY: both runs are in bounds, and a `Cell<F>` is laid out as an `F`. They do not overlap, and
        // nothing else touches their cells until these slices are gone.
        #[allow(unsafe_code)]
        let (sums, slopes) = unsafe {
            (
                std::slice::from_raw_parts_mut(sums.as_ptr().cast::<F>().cast_mut(), sums.len()),
                std::slice::from_raw_parts(first, span(from).len()),
            )
        };
        let layout = |grid: Grid| Layout::new(0, [grid.rows, grid.columns], [grid.down, grid.across]);
        if let (Some(sums), Some(slopes)) = (same_slice_mut::<F, f64>(sums), same_slice(slopes)) {
            layout(to.1).combine(sums, sign, [(layout(factor), floats), (layout(from.1), slopes)], 1.0);
        } else if let (Some(sums), Some(slopes)) = (same_slice_mut::<F, f32>(sums), same_slice(slopes)) {
            let floats = Buffer::collect(floats.iter().map(|&float| float as f32));
            layout(to.1).combine(
                sums,
                sign as f32,
                [(layout(factor), &floats), (layout(from.1), slopes)],
                1.0,
            );
        }
        true
    }
}

/// Adjoints and their tangents.
#[derive(Clone, Copy)]
pub struct Second<'a, F: Copy>(pub First<'a, F, true>, pub First<'a, F, true>);

impl<F: Real> Second<'_, F> {
    /// Puts doubts in both tracks of `from`, where an adjoint here may have vanished before an infinite
    /// slope.
    fn doubt(self, from: Self, len: usize, by: &dyn Fn(usize) -> f64) {
        if self.0.has_common_witness() {
            from.1.doubt(self.0, len, by);
            from.0.doubt(self.0, len, by);
        }
    }
}

impl<F: Real> Track for Second<'_, F> {
    type Number = Dual<f64>;
    const IS_REVERSE: bool = true;
    const EPSILON: f64 = First::<F, true>::EPSILON;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn along(self, line: Line) -> Self {
        Self(self.0.along(line), self.1.along(line))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_absent(self) -> bool {
        self.0.is_absent() && self.1.is_absent()
    }

    fn add(self, from: Self, len: usize, by: impl Fn(usize) -> Dual<f64>) {
        // One instance of the loops serves every rule.
        let [value, tangent]: [&dyn Fn(usize) -> f64; 2] = [&|at| by(at).0, &|at| by(at).1];
        for (to, from, by) in [(from.0, self.0, value), (from.1, self.1, value), (from.1, self.0, tangent)] {
            to.accumulate(from, len, by);
        }
        self.doubt(from, len, value);
    }

    fn add_unbounded(self, from: Self, len: usize, by: &dyn Fn(usize) -> Dual<Unbounded>) {
        from.0.accumulate_unbounded(self.0, len, &|at| by(at).0);
        from.1.accumulate_unbounded(self.1, len, &|at| by(at).0);
        from.1.accumulate_unbounded(self.0, len, &|at| by(at).1);
        self.doubt(from, len, &|at| by(at).0.applied_to(1.0));
    }

    fn scale(self, len: usize, by: impl Fn(usize) -> Dual<f64>) {
        let [value, tangent]: [&dyn Fn(usize) -> f64; 2] = [&|at| by(at).0, &|at| by(at).1];
        self.1.multiply_each(len, value);
        self.1.accumulate(self.0, len, tangent);
        self.0.multiply_each(len, value);
        self.doubt(self, len, value);
    }
}
