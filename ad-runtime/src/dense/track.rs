//! The steps that rules are made of. Each is linear in the derivatives, and has a transpose.

use super::guard::{self, chain};
use super::kernels::{Factors, Update, are_finite};
use super::number::{Dual, Number};
use super::region::{Grid, Line, Sheet};
use super::unbounded::Unbounded;
use crate::buffers::{Buffer, same_slice, same_slice_mut};
use crate::products::Layout;
use crate::simd::{CommonWitness, Extreme, nan_for};
use crate::tangent::{Real, zero};
use std::cell::Cell;
use std::ops::Range;

/// With fewer multiplications than this, packing the operands of a matrix product costs more than it gains.
const LEAST_PACKED: usize = 2048;

/// What it means if a term is zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Zeros {
    /// Nothing: the coefficients are not the slopes of a smooth function.
    Plain,
    /// Only its derivative may have vanished.
    FixedSlopes,
    VanishingSlopes,
}

/// Evenly spaced derivatives in a flat shadow. The methods are described as forward mode runs them.
pub trait Track: Copy {
    type Number: Number;
    const IS_REVERSE: bool;

    /// The precision of the floats that the plain operation ran on.
    const EPSILON: f64;

    /// Whether a derivative says only that it is there, so that every coefficient counts as 1.
    const IS_PATTERN: bool = false;

    /// The derivative at a position, unless it is a true zero. One that may have vanished is there.
    fn read(self, at: usize) -> Option<Self::Number>;

    /// Adds to the derivative at a position. Unlike the steps below, it is not transposed.
    fn increase(self, at: usize, by: Self::Number);

    /// False only if none of the first `len` derivatives is zero.
    fn may_have_zero(self, _len: usize) -> bool {
        true
    }

    /// The complex conjugates of its derivatives.
    #[inline(always)]
    fn conjugated(self) -> Self {
        self
    }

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

    /// The same in `rows` rows of a track that is contiguous, with coefficients that are at hand.
    fn add_rows(
        self,
        to: Sheet,
        (from, sheet): (Self, Sheet),
        factors: Factors<'_, Self::Number>,
        [rows, len]: [usize; 2],
        _: Zeros,
    ) {
        for row in 0..rows {
            let factor = |at| Self::Number::of(factors.sign) * factors.floats[factors.sheet.row(row).at(at)];
            self.along(to.row(row)).add(from.along(sheet.row(row)), len, factor);
        }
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
    fn add_product(
        self,
        to: Grid,
        sign: f64,
        (floats, factor): (&[Self::Number], Grid),
        (from, grid): (Self, Grid),
    ) {
        let lengths = [to.rows, grid.rows, to.columns];
        let is_large =
            lengths.iter().all(|&len| len > 1) && lengths.iter().product::<usize>() >= LEAST_PACKED;
        if from.is_absent() || is_large && self.multiply(to, sign, (floats, factor), (from, grid)) {
            return;
        }
        let steps = [[to.down, 0, to.across], [0, grid.down, grid.across], [factor.down, factor.across, 0]];
        // The rows run the way that has the shortest steps, and there are as many as can be.
        let cost = |axis: usize| (lengths[axis] < 2, steps.iter().map(|steps| steps[axis]).sum::<usize>());
        let along = (0..3).min_by_key(|&axis| cost(axis)).unwrap_or(0);
        let [a, b] = [(along + 1) % 3, (along + 2) % 3];
        let [down, outer] = if lengths[a] > lengths[b] { [a, b] } else { [b, a] };
        for at in 0..lengths[outer] {
            let [to, of_from, sheet] = steps.map(|steps| Sheet {
                line: Line { start: at * steps[outer], step: steps[along] as isize },
                down: steps[down] as isize,
            });
            let size = [lengths[down], lengths[along]];
            self.add_rows(to, (from, of_from), Factors { floats, sheet, sign }, size, Zeros::Plain);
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

    /// The same for a list of them.
    fn in_order(steps: &[&dyn Fn()]) {
        Self::in_turn(0..steps.len(), |at| steps[at]());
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

impl<F: Real> Store<'_, F> {
    /// Gives `work` this store to write and `other` to read, if they are apart. It must touch no other store.
    #[inline]
    fn beside<R>(self, other: Store<'_, F>, work: impl FnOnce(&mut [F], &[F]) -> Option<R>) -> Option<R> {
        let Store::Write(sums) = self else { return None };
        let (first, len) = match other {
            Store::Absent => return None,
            Store::Read(slopes) => (slopes.as_ptr(), slopes.len()),
            Store::Write(slopes) => (slopes.as_ptr().cast(), slopes.len()),
        };
        if first < sums.as_ptr_range().end.cast() && first.wrapping_add(len) > sums.as_ptr().cast() {
            return None;
        }
        // SAFETY: a `Cell<F>` is laid out as an `F`. The runs do not overlap, and nothing else touches their
        // cells until these slices are gone.
        #[allow(unsafe_code)]
        let (sums, slopes) = unsafe {
            (
                std::slice::from_raw_parts_mut(sums.as_ptr().cast::<F>().cast_mut(), sums.len()),
                std::slice::from_raw_parts(first, len),
            )
        };
        work(sums, slopes)
    }

    /// Says whether anything has vanished, which counts only if that is watched.
    #[inline(never)]
    fn update(self, from: Store<'_, F>, update: &Update<'_>) -> bool {
        let (Store::Write(sums), Store::Read(_) | Store::Write(_)) = (self, from) else { return false };
        self.beside(from, |sums, slopes| update.in_lanes(sums, slopes)).unwrap_or_else(|| {
            let add = |at: usize, term| sums[at].set(sums[at].get() + term);
            (0..update.rows).fold(false, |any, row| any | update.one_by_one(row, 0, |at| from.get(at), add))
        })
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

    #[inline(always)]
    pub fn direction(self) -> usize {
        self.line.start % self.width
    }

    /// The derivative at a position.
    pub fn get(self, at: usize) -> f64 {
        self.store.get(self.line.at(at)).map_or(0.0, Real::real_into)
    }

    /// Where a sheet of this track, which is contiguous, is in its store.
    #[inline]
    fn in_store(self, Sheet { line, down }: Sheet) -> Sheet {
        Sheet { line: self.along(line).line, down: down * self.width as isize }
    }

    /// `self[k] += by(k) * from[k]`, in either mode. Says whether anything has [vanished](Update::is_watched).
    ///
    /// Only the loop that finds the coefficients is compiled for each rule.
    #[inline]
    fn accumulate(self, from: Self, len: usize, by: impl Fn(usize) -> f64) -> bool {
        self.accumulate_blocks(from, len, &|start, block| {
            block.iter_mut().zip(start..).for_each(|(factor, at)| *factor = by(at));
        })
    }

    #[inline(never)]
    fn accumulate_blocks(self, from: Self, len: usize, fill: &dyn Fn(usize, &mut [f64])) -> bool {
        if !matches!(self.store, Store::Write(_)) || from.is_absent() {
            return false;
        }
        let room: &mut [f64] = if len <= 8 { &mut [0.0; 8] } else { &mut [0.0; 128] };
        let mut has_vanished = false;
        for start in (0..len).step_by(room.len()) {
            let len = room.len().min(len - start);
            fill(start, &mut room[..len]);
            let rest = |line: Line| Sheet { line: Line { start: line.at(start), ..line }, down: 0 };
            let sheet = Sheet { line: Line { start: 0, step: 1 }, down: 0 };
            let factors = Factors { floats: room, sheet, sign: 1.0 };
            let update = Update {
                to: rest(self.line),
                from: rest(from.line),
                factors,
                rows: 1,
                len,
                is_watched: true,
            };
            has_vanished |= self.store.update(from.store, &update);
        }
        has_vanished
    }

    /// Puts marks and NaNs where [`Self::accumulate`] has let a derivative vanish.
    #[inline(never)]
    fn mend(self, from: Self, len: usize, may_vanish: bool, by: impl Fn(usize) -> f64) {
        let Store::Write(sums) = self.store else { return };
        let direction = self.direction();
        for at in 0..len {
            let sum = &sums[self.line.at(at)];
            let before = sum.get().real_into();
            let mended = if IS_REVERSE {
                guard::mended_adjoint(before, from.get(at), by(at), may_vanish, direction)
            } else {
                guard::mended_tangent(before, from.get(at), by(at), may_vanish)
            };
            sum.set(F::real_from(mended));
        }
    }

    fn has_common_witness(self) -> bool {
        CommonWitness::size(Extreme::Either, self.direction()) != 0.0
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

impl<F: Real, const IS_REVERSE: bool> Track for First<'_, F, IS_REVERSE> {
    type Number = f64;
    const IS_REVERSE: bool = IS_REVERSE;
    const EPSILON: f64 = if size_of::<F>() == size_of::<f32>() { f32::EPSILON as f64 } else { f64::EPSILON };

    #[inline]
    fn read(self, at: usize) -> Option<f64> {
        let slope = self.store.get(self.line.at(at))?.real_into();
        (slope != 0.0 || IS_REVERSE && (slope.is_sign_negative() || self.has_common_witness()))
            .then_some(slope)
    }

    fn may_have_zero(self, len: usize) -> bool {
        let Store::Write(slopes) = self.store else { return true };
        let run = slopes.get(self.line.start..self.line.start + len).filter(|_| self.line.step == 1);
        run.is_none_or(|run| run.iter().fold(false, |any, slope| any | (slope.get() == zero())))
    }

    #[inline]
    fn increase(self, at: usize, by: f64) {
        if let Store::Write(sums) = self.store {
            let sum = &sums[self.line.at(at)];
            sum.set(sum.get() + F::real_from(by));
        }
    }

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
        to.accumulate(from, len, by);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_slopes(self, from: Self, len: usize, may_vanish: bool, by: impl Fn(usize) -> f64) {
        let (to, from) = if IS_REVERSE { (from, self) } else { (self, from) };
        if to.accumulate(from, len, &by) {
            to.mend(from, len, may_vanish, &by as &dyn Fn(usize) -> f64);
        }
    }

    fn add_rows(
        self,
        to: Sheet,
        from: (Self, Sheet),
        factors: Factors<'_, f64>,
        [rows, len]: [usize; 2],
        zeros: Zeros,
    ) {
        let ((sums, to), (slopes, from)) = if IS_REVERSE { (from, (self, to)) } else { ((self, to), from) };
        // One ordinary coefficient only passes marks on, and there are none while nothing has been reported.
        let is_idle = || matches!(factors.floats, [only] if only.is_normal()) && !sums.has_common_witness();
        let is_watched = zeros != Zeros::Plain && !is_idle();
        let update =
            Update { to: sums.in_store(to), from: slopes.in_store(from), factors, rows, len, is_watched };
        if sums.store.update(slopes.store, &update) && is_watched {
            for row in 0..rows {
                let factor = |at| factors.sign * factors.floats[factors.sheet.row(row).at(at)];
                let may_vanish = zeros == Zeros::VanishingSlopes;
                sums.along(to.row(row)).mend(slopes.along(from.row(row)), len, may_vanish, factor);
            }
        }
    }

    fn pass(self, from: Self, len: usize) {
        let (to, from) = if IS_REVERSE { (from, self) } else { (self, from) };
        let sheet = |line| Sheet { line, down: 0 };
        let factors = Factors { floats: &[1.0], sheet: sheet(Line { start: 0, step: 0 }), sign: 1.0 };
        let update =
            Update { to: sheet(to.line), from: sheet(from.line), factors, rows: 1, len, is_watched: false };
        to.store.update(from.store, &update);
    }

    fn clear(self, len: usize) {
        match self.store {
            Store::Write(slopes) if self.line.step == 1 && len > 0 => {
                slopes[self.line.start..][..len].iter().for_each(|slope| slope.set(zero()));
            }
            _ => self.multiply_each(len, |_| 0.0),
        }
    }

    fn add_unbounded(self, from: Self, len: usize, by: &dyn Fn(usize) -> Unbounded) {
        let (to, from) = if IS_REVERSE { (from, self) } else { (self, from) };
        to.accumulate_unbounded(from, len, by);
        to.mend(from, len, true, &(|at| by(at).applied_to(1.0)) as &dyn Fn(usize) -> f64);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scale(self, len: usize, by: impl Fn(usize) -> f64) {
        self.multiply_each(len, &by);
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
        if from.0.is_absent() || !matches!(to.0.store, Store::Write(_)) {
            return true;
        }
        let layout =
            |start, grid: Grid| Layout::new(start, [grid.rows, grid.columns], [grid.down, grid.across]);
        let [target, left, right] =
            [layout(to.0.line.start, to.1), layout(0, factor), layout(from.0.line.start, from.1)];
        let last = from.0.line.start + from.1.at(from.1.rows - 1, from.1.columns - 1);
        // Plain products keep a derivative of zero at zero only if the coefficients are finite.
        if from.0.store.get(last).is_none() || !are_finite(floats) {
            return false;
        }
        let done = to.0.store.beside(from.0.store, |sums, slopes| {
            if let (Some(sums), Some(slopes)) = (same_slice_mut::<F, f64>(sums), same_slice(slopes)) {
                target.combine(sums, sign, [(left, floats), (right, slopes)], 1.0);
            } else {
                let floats = Buffer::collect(floats.iter().map(|&float| float as f32));
                target.combine(
                    same_slice_mut(sums)?,
                    sign as f32,
                    [(left, &floats), (right, same_slice(slopes)?)],
                    1.0,
                );
            }
            Some(())
        });
        done.is_some()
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

    fn read(self, at: usize) -> Option<Dual<f64>> {
        self.0.read(at).or(self.1.read(at)).map(|_| Dual(self.0.get(at), self.1.get(at)))
    }

    fn increase(self, at: usize, by: Dual<f64>) {
        self.0.increase(at, by.0);
        self.1.increase(at, by.1);
    }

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
