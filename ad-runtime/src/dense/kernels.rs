//! The loops that all rules share, so that a program has one copy of each, in vector lanes.

use super::guard::chain;
use super::region::Sheet;
use crate::tangent::{Real, zero};
use fearless_simd::{f64x4, mask64x4, prelude::*, u64x4};

const WIDTH: usize = 4;

/// The instructions for four floats at once, if the machine has them. These loops mostly wait for memory, so
/// wider ones would not pay for their code.
#[inline(always)]
fn instructions() -> Option<impl Simd> {
    std::cfg_select! {
        all(target_arch = "x86_64", not(bare)) => fearless_simd::Level::new().as_avx2(),
        all(target_arch = "aarch64", not(bare)) => fearless_simd::Level::new().as_neon(),
        _ => Some(fearless_simd::Fallback::new()),
    }
}

/// The coefficients of a step.
#[derive(Clone, Copy)]
pub struct Factors<'a, N> {
    pub floats: &'a [N],
    pub sheet: Sheet,
    pub sign: f64,
}

/// `sums[to] += factors * slopes[from]`, in each of `rows` rows that are `len` long.
#[derive(Clone, Copy)]
pub struct Update<'a> {
    pub to: Sheet,
    pub from: Sheet,
    pub factors: Factors<'a, f64>,
    pub rows: usize,
    pub len: usize,
    /// Whether the caller asks if anything has vanished: if a term is zero although its derivative is there,
    /// or its coefficient is not finite.
    pub is_watched: bool,
}

impl Update<'_> {
    /// Gives `add` each position of a sum in `row` from `first` on, with its term. Says whether any has vanished.
    #[inline(always)]
    pub fn one_by_one<F: Real>(
        &self,
        row: usize,
        first: usize,
        slope: impl Fn(usize) -> Option<F>,
        mut add: impl FnMut(usize, F),
    ) -> bool {
        let Factors { floats, sheet, sign } = self.factors;
        let [to, from, by] = [self.to.row(row), self.from.row(row), sheet.row(row)];
        let mut has_vanished = false;
        for at in first..self.len {
            let Some(slope) = slope(from.at(at)) else { continue };
            let factor = sign * floats[by.at(at)];
            let term = chain(slope, factor);
            has_vanished |= (term == zero()) & ((slope.real_into().to_bits() != 0) | !factor.is_finite());
            add(to.at(at), term);
        }
        has_vanished
    }

    /// `None` if it has done nothing, because the rows are of no use to lanes.
    #[inline(never)]
    pub fn in_lanes<F: Real>(&self, sums: &mut [F], slopes: &[F]) -> Option<bool> {
        let are_there = |row| self.from.row(row).at(self.len - 1) < slopes.len();
        if self.len < WIDTH || self.rows == 0 || !are_there(0) || !are_there(self.rows - 1) {
            return None;
        }
        let simd = instructions()?;
        simd.vectorize(
            #[inline(always)]
            || match [self.to.line.step, self.from.line.step, self.factors.sheet.line.step] {
                [1, 1, 0] => Some(self.run::<_, F, true, true, false>(simd, sums, slopes)),
                [1, 1, 1] => Some(self.run::<_, F, true, true, true>(simd, sums, slopes)),
                [1, 0, 0] => Some(self.run::<_, F, true, false, false>(simd, sums, slopes)),
                [1, 0, 1] => Some(self.run::<_, F, true, false, true>(simd, sums, slopes)),
                [0, 1, 0] => Some(self.run::<_, F, false, true, false>(simd, sums, slopes)),
                [0, 1, 1] => Some(self.run::<_, F, false, true, true>(simd, sums, slopes)),
                _ => None,
            },
        )
    }

    /// The flags say which of the sums, the slopes and the factors advance along a row.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "a row that does not advance is empty")]
    fn run<S: Simd, F: Real, const SUMS: bool, const SLOPES: bool, const FACTORS: bool>(
        &self,
        simd: S,
        sums: &mut [F],
        slopes: &[F],
    ) -> bool {
        let Self { factors: Factors { floats, sheet, sign }, is_watched, .. } = *self;
        let count = self.len / WIDTH;
        let none = f64x4::splat(simd, 0.0);
        // What rounds to zero.
        let tiny = if size_of::<F>() == size_of::<f32>() { f64::from(f32::from_bits(1)) / 2.0 } else { 0.0 };
        let mut vanished = mask64x4::splat(simd, false);
        let mut has_vanished = false;
        for row in 0..self.rows {
            let [to, from, by] = [self.to.row(row).start, self.from.row(row).start, sheet.row(row).start];
            let row_of_slopes = Row::<S, F, SLOPES>::new(simd, &slopes[from..], count);
            let row_of_factors = Row::<S, f64, FACTORS>::new(simd, &floats[by..], count);
            let row_of_sums = &mut sums[to..].as_chunks_mut::<WIDTH>().0[..if SUMS { count } else { 0 }];
            let mut total = none;
            // No zero can meet an infinity then.
            let is_ordinary =
                !FACTORS && floats[by].is_normal() || !SLOPES && slopes[from].real_into().is_normal();
            if is_ordinary && !is_watched {
                for at in 0..count {
                    let term = row_of_slopes.get(simd, at) * sign * row_of_factors.get(simd, at);
                    if SUMS { add_to(simd, &mut row_of_sums[at], term) } else { total += term }
                }
                for at in count * WIDTH..self.len {
                    let step = |advances: bool| if advances { at } else { 0 };
                    let term = slopes[from + step(SLOPES)].real_into() * sign * floats[by + step(FACTORS)];
                    sums[to + step(SUMS)] = sums[to + step(SUMS)] + F::real_from(term);
                }
            } else {
                for at in 0..count {
                    let slope = row_of_slopes.get(simd, at);
                    let factor = row_of_factors.get(simd, at) * sign;
                    let term = (slope.simd_eq(none) | factor.simd_eq(none)).select(none, slope * factor);
                    let is_blank = slope.bitcast::<u64x4<S>>().simd_eq(u64x4::splat(simd, 0));
                    let is_harmless = is_blank & factor.abs().simd_lt(f64::INFINITY);
                    vanished |= term.abs().simd_le(tiny) & !is_harmless;
                    if SUMS { add_to(simd, &mut row_of_sums[at], term) } else { total += term }
                }
                let add = |at: usize, term| sums[at] = sums[at] + term;
                has_vanished |= self.one_by_one(row, count * WIDTH, |at| Some(slopes[at]), add);
            }
            if !SUMS {
                let [a, b, c, d]: [f64; WIDTH] = total.into();
                sums[to] = sums[to] + F::real_from(a + b + (c + d));
            }
        }
        has_vanished | vanished.any_true()
    }
}

/// Floats that lie side by side if it `ADVANCES`, or else one float over and over.
struct Row<'a, S: Simd, F, const ADVANCES: bool> {
    chunks: &'a [[F; WIDTH]],
    first: f64x4<S>,
}

impl<'a, S: Simd, F: Real, const ADVANCES: bool> Row<'a, S, F, ADVANCES> {
    #[inline(always)]
    fn new(simd: S, floats: &'a [F], count: usize) -> Self {
        let chunks = &floats.as_chunks().0[..if ADVANCES { count } else { 0 }];
        Self { chunks, first: f64x4::splat(simd, floats[0].real_into()) }
    }

    #[inline(always)]
    fn get(&self, simd: S, at: usize) -> f64x4<S> {
        if ADVANCES { widened(simd, &self.chunks[at]) } else { self.first }
    }
}

#[inline(always)]
fn widened<S: Simd, F: Real>(simd: S, &[a, b, c, d]: &[F; WIDTH]) -> f64x4<S> {
    [a.real_into(), b.real_into(), c.real_into(), d.real_into()].simd_into(simd)
}

#[inline(always)]
fn add_to<S: Simd, F: Real>(simd: S, sums: &mut [F; WIDTH], term: f64x4<S>) {
    let [a, b, c, d]: [f64; WIDTH] = (widened(simd, sums) + term).into();
    *sums = [F::real_from(a), F::real_from(b), F::real_from(c), F::real_from(d)];
}

#[inline(always)]
fn any(floats: &[f64], test: impl Fn(f64) -> bool) -> bool {
    let search = || floats.iter().fold(false, |found, &float| found | test(float));
    match instructions() {
        Some(simd) if floats.len() >= 4 * WIDTH => simd.vectorize(
            #[inline(always)]
            || {
                let mut found = 0_u64;
                for &float in floats {
                    found |= u64::from(test(float)).wrapping_neg();
                }
                found != 0
            },
        ),
        _ => search(),
    }
}

pub fn has_zero(floats: &[f64]) -> bool {
    any(floats, |float| float == 0.0)
}

pub fn has_infinity(floats: &[f64]) -> bool {
    any(floats, f64::is_infinite)
}

pub fn are_finite(floats: &[f64]) -> bool {
    !any(floats, |float| !float.is_finite())
}

#[cfg(test)]
mod tests {
    use super::{Factors, Update};
    use crate::dense::region::{Line, Sheet};

    #[test]
    fn lanes_give_the_sums_of_single_steps_and_see_the_same_vanish() {
        let sheet = |step| Sheet { line: Line { start: 12, step }, down: -11 };
        let odd = [3.0, 0.0, -0.0, f64::INFINITY, f64::NAN];
        for steps in [[1, 1, 0], [1, 1, 1], [1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1]] {
            for (case, at) in (0..50).flat_map(|case| [1, 6, 11, 12].map(|at| (case, at))) {
                let is_watched = case < 25;
                let mut slopes: Vec<f32> = (1..24).map(|at| at as f32).collect();
                let mut floats: Vec<f64> = (1..24).map(|at| f64::from(at % 5 + 1)).collect();
                slopes[at] = odd[case / 5 % 5] as f32;
                floats[at] = odd[case % 5];
                let [to, from, by] = steps.map(sheet);
                let factors = Factors { floats: &floats, sheet: by, sign: -1.0 };
                let update = Update { to, from, factors, rows: 2, len: 11, is_watched };

                let [mut found, mut expected] = [[1.0_f32; 23]; 2];
                let Some(has_vanished) = update.in_lanes(&mut found, &slopes) else { return };
                let vanishes = [0, 1].map(|row| {
                    update.one_by_one(row, 0, |at| Some(slopes[at]), |at, term| expected[at] += term)
                });
                assert_eq!(format!("{found:?}"), format!("{expected:?}"), "{steps:?}, case {case} at {at}");
                assert!(
                    !is_watched || has_vanished == vanishes.contains(&true),
                    "{steps:?}, case {case} at {at}"
                );
            }
        }
    }
}
