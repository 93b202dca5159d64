//! The steps that rules are made of. Each is linear in the derivatives, and has a transpose.

use super::number::{Dual, Number};
use super::region::{Grid, Line};
use crate::products::are_worthwhile;
use crate::rules::chain;
use crate::tangent::{Real, Slope, zero};
use std::any::TypeId;
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;

/// Evenly spaced derivatives in a flat shadow. The methods are described as forward mode runs them.
pub trait Track: Copy {
    type Number: Number;
    const IS_REVERSE: bool;

    /// A line in a track that is contiguous.
    fn along(self, line: Line) -> Self;

    /// Whether it belongs to a constant. The floats that only its terms would need may then be missing.
    fn is_absent(self) -> bool;

    /// `self[k] += by(k) * from[k]`.
    fn add(self, from: Self, len: usize, by: impl Fn(usize) -> Self::Number);

    /// `self[k] *= by(k)`.
    fn scale(self, len: usize, by: impl Fn(usize) -> Self::Number);

    /// [`Self::add_product`] by matrixmultiply, where that applies.
    #[inline(always)]
    fn multiply(self, _: Grid, _sign: f64, _factor: (&[Self::Number], Grid), _from: (Self, Grid)) -> bool {
        false
    }

    /// The derivatives from this one on.
    #[inline(always)]
    fn from(self, start: usize) -> Self {
        self.along(Line { start, step: 1 })
    }

    /// One derivative, over and over.
    #[inline(always)]
    fn at(self, start: usize) -> Self {
        self.along(Line { start, step: 0 })
    }

    #[inline]
    fn pass(self, from: Self, len: usize) {
        self.add(from, len, |_| Number::of(1.0));
    }

    #[inline]
    fn clear(self, len: usize) {
        self.scale(len, |_| Number::of(0.0));
    }

    /// `self += sign * factor * from`, as matrices.
    #[inline]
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
    #[inline]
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
    #[inline]
    fn in_turn(steps: Range<usize>, step: impl FnMut(usize)) {
        if Self::IS_REVERSE { steps.rev().for_each(step) } else { steps.for_each(step) }
    }
}

/// A flat shadow. One that is only read may be short, and then reads as zero.
#[derive(Clone, Copy)]
pub enum Store<'a, S: Copy> {
    Absent,
    Read(&'a [S]),
    Write(&'a [Cell<S>]),
}

impl<'a, S: Copy> Store<'a, S> {
    #[inline(always)]
    pub fn writing(slopes: &'a mut [S]) -> Self {
        Self::Write(Cell::from_mut(slopes).as_slice_of_cells())
    }

    #[inline]
    pub fn get(self, at: usize) -> Option<S> {
        match self {
            Self::Absent => None,
            Self::Read(slopes) => slopes.get(at).copied(),
            Self::Write(slopes) => slopes.get(at).map(Cell::get),
        }
    }
}

/// First derivatives: tangents, or adjoints if `IS_REVERSE`.
#[derive(Clone, Copy)]
pub struct First<'a, F, S: Copy, const IS_REVERSE: bool> {
    store: Store<'a, S>,
    line: Line,
    float: PhantomData<F>,
}

impl<'a, F: Real, S: Slope<F>, const IS_REVERSE: bool> First<'a, F, S, IS_REVERSE> {
    #[inline(always)]
    pub fn new(store: Store<'a, S>) -> Self {
        Self { store, line: Line { start: 0, step: 1 }, float: PhantomData }
    }

    /// `self[k] += by(k) * from[k]`, in either mode.
    #[inline]
    fn accumulate(self, from: Self, len: usize, by: impl Fn(usize) -> f64) {
        let Store::Write(sums) = self.store else { return };
        let term = |slope, at| chain::<F, S>(slope, by(at));
        match from.store {
            Store::Absent => {}
            Store::Read(slopes) => {
                accumulate((sums, self.line), (slopes, from.line), len, |&slope, at| term(slope, at))
            }
            Store::Write(slopes) => {
                accumulate((sums, self.line), (slopes, from.line), len, |slope, at| term(slope.get(), at))
            }
        }
    }
}

#[inline]
fn accumulate<F: Real, S: Slope<F>, Held>(
    (sums, to): (&[Cell<S>], Line),
    (slopes, from): (&[Held], Line),
    len: usize,
    term: impl Fn(&Held, usize) -> S,
) {
    let add = |sum: &Cell<S>, term: S| sum.set(sum.get() + term);
    let run = slopes.get(from.start..).and_then(|rest| rest.get(..len)).filter(|_| from.step == 1 && len > 0);
    match (to.step, run, slopes.get(from.start)) {
        (1, Some(run), _) => {
            let sums = &sums[to.start..][..len];
            (0..len).for_each(|at| add(&sums[at], term(&run[at], at)));
        }
        (0, Some(run), _) => {
            // Several sums, so that each addition need not wait for the last.
            let (mut partial, whole) = ([zero::<S>(); 4], len / 4);
            for at in (0..whole).map(|block| 4 * block) {
                (0..4).for_each(|lane| partial[lane] = partial[lane] + term(&run[at + lane], at + lane));
            }
            (4 * whole..len).for_each(|at| partial[0] = partial[0] + term(&run[at], at));
            add(&sums[to.start], partial[0] + partial[1] + (partial[2] + partial[3]));
        }
        (1, _, Some(slope)) if from.step == 0 && len > 0 => {
            let sums = &sums[to.start..][..len];
            (0..len).for_each(|at| add(&sums[at], term(slope, at)));
        }
        _ => {
            for at in 0..len {
                slopes.get(from.at(at)).into_iter().for_each(|slope| add(&sums[to.at(at)], term(slope, at)));
            }
        }
    }
}

impl<F: Real, S: Slope<F>, const IS_REVERSE: bool> Track for First<'_, F, S, IS_REVERSE> {
    type Number = f64;
    const IS_REVERSE: bool = IS_REVERSE;

    #[inline(always)]
    fn along(self, line: Line) -> Self {
        Self { line: Line { start: self.line.start + line.start, step: line.step }, ..self }
    }

    #[inline(always)]
    fn is_absent(self) -> bool {
        matches!(self.store, Store::Absent)
    }

    #[inline]
    fn add(self, from: Self, len: usize, by: impl Fn(usize) -> f64) {
        let (to, from) = if IS_REVERSE { (from, self) } else { (self, from) };
        to.accumulate(from, len, by);
    }

    #[inline]
    fn scale(self, len: usize, by: impl Fn(usize) -> f64) {
        let Store::Write(slopes) = self.store else { return };
        for at in 0..len {
            slopes[self.line.at(at)].update(|slope| chain::<F, S>(slope, by(at)));
        }
    }

    fn multiply(
        self,
        to: Grid,
        sign: f64,
        (floats, factor): (&[f64], Grid),
        (from, grid): (Self, Grid),
    ) -> bool {
        let (to, factor, from) = if IS_REVERSE {
            ((from, grid), factor.transposed(), (self, to))
        } else {
            ((self, to), factor, (from, grid))
        };
        let (first, held) = match from.0.store {
            Store::Absent => return true,
            Store::Read(slopes) => (slopes.as_ptr(), slopes.len()),
            Store::Write(slopes) => (slopes.as_ptr().cast(), slopes.len()),
        };
        let Store::Write(sums) = to.0.store else { return true };
        let span = |(track, grid): (Self, Grid)| {
            track.line.start..track.line.start + grid.at(grid.rows - 1, grid.columns - 1) + 1
        };
        // Otherwise a derivative of zero times an element would not be zero.
        let is_finite = floats.iter().fold(true, |are_finite, x| are_finite & x.is_finite());
        if TypeId::of::<S>() != TypeId::of::<f64>() || span(from).end > held || !is_finite {
            return false;
        }
        let (sums, first) = (&sums[span(to)], first.wrapping_add(span(from).start));
        let is_apart = first >= sums.as_ptr_range().end.cast()
            || first.wrapping_add(span(from).len()) <= sums.as_ptr().cast();
        assert!(is_apart, "a product is not added to one of its factors");
        // SAFETY: `S` is `f64`, and both runs are in bounds. They do not overlap, and nothing else touches
        // their cells until these slices are gone.
        #[allow(unsafe_code)]
        let (sums, slopes) = unsafe {
            (
                std::slice::from_raw_parts_mut(sums.as_ptr().cast::<f64>().cast_mut(), sums.len()),
                std::slice::from_raw_parts(first.cast::<f64>(), span(from).len()),
            )
        };
        let layout =
            |grid: Grid| crate::products::Layout::new(0, [grid.rows, grid.columns], [grid.down, grid.across]);
        layout(to.1).combine(sums, sign, [(layout(factor), floats), (layout(from.1), slopes)], 1.0);
        true
    }
}

/// Adjoints and their tangents.
#[derive(Clone, Copy)]
pub struct Second<'a, F: Copy>(pub First<'a, F, F, true>, pub First<'a, F, F, true>);

impl<F: Real> Track for Second<'_, F> {
    type Number = Dual<f64>;
    const IS_REVERSE: bool = true;

    #[inline]
    fn along(self, line: Line) -> Self {
        Self(Track::along(self.0, line), Track::along(self.1, line))
    }

    #[inline]
    fn is_absent(self) -> bool {
        self.0.is_absent() && self.1.is_absent()
    }

    fn add(self, from: Self, len: usize, by: impl Fn(usize) -> Dual<f64>) {
        // One instance of the loops serves every rule.
        let [value, tangent]: [&dyn Fn(usize) -> f64; 2] = [&|at| by(at).0, &|at| by(at).1];
        for (to, from, by) in [(from.0, self.0, value), (from.1, self.1, value), (from.1, self.0, tangent)] {
            to.accumulate(from, len, by);
        }
    }

    fn scale(self, len: usize, by: impl Fn(usize) -> Dual<f64>) {
        let [value, tangent]: [&dyn Fn(usize) -> f64; 2] = [&|at| by(at).0, &|at| by(at).1];
        self.1.scale(len, value);
        self.1.accumulate(self.0, len, tangent);
        self.0.scale(len, value);
    }
}
