//! Compares a program's entry points with its plain function and with the oracle, at points of growing size.

use super::case::{Case, Entry, Gradient, Point};
use super::effects::{Effect, take_log};
use crate::dual::{Bounded, Dual, take_run};
use fastrand::Rng;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// `n`, `m`, and whether the floats are few enough to meet at ties and kinks. The larger ones fill packs and
/// leave some over, and the last is enough for matrixmultiply.
const SIZES: [(usize, usize, bool); 8] = [
    (4, 2, false),
    (5, 3, true),
    (4, 3, false),
    (9, 4, false),
    (19, 2, true),
    (21, 9, false),
    (70, 3, false),
    (17, 16, false),
];
/// The points end with one that takes more operations than this.
const MOST_OPERATIONS: usize = 30_000;
/// A point that takes more than this, by a branch that the smaller ones missed, would pass for a hang.
const TOO_MANY_OPERATIONS: usize = 100 * MOST_OPERATIONS;
const MOST_UNIT_DIRECTIONS: usize = 24;
const LANE_WIDTHS: [usize; 3] = [2, 4, 8];

pub fn judge(case: &Case) -> crate::Verdict {
    let mut compared = 0;
    for (at, (n, m, has_ties)) in SIZES.into_iter().enumerate() {
        let rng = &mut Rng::with_seed(at as u64);
        let point = Point::filled(n, m, || {
            if has_ties { f64::from(rng.i8(-2..=2)) / 2.0 } else { rng.f64() * 2.4 - 1.2 }
        });
        let (trial, operations) = Trial::new(case, point, rng);
        if let Some(trial) = trial {
            for width in LANE_WIDTHS {
                pullback::__runtime::limit_lanes(width);
                for (name, entry) in case.entries {
                    let fault = |fault| format!("{name}: {fault}, for n = {n}, m = {m} and {width} lanes");
                    trial.check(entry).map_err(fault)?;
                }
            }
            compared += usize::from(!trial.answers.is_empty());
        }
        if operations > MOST_OPERATIONS {
            break;
        }
    }
    Ok(compared)
}

impl Point {
    fn filled(n: usize, m: usize, mut next: impl FnMut() -> f64) -> Self {
        let mut run = |len| (0..len).map(|_| next()).collect::<Vec<_>>();
        Self { x: run(n), w: run(n * m), a: run(1)[0], c: run(n), m, out: run(n) }
    }

    /// The floats that are differentiated.
    fn inputs(&self) -> impl Iterator<Item = f64> {
        self.x.iter().chain(&self.w).chain([&self.a]).chain(&self.out).copied()
    }

    fn unit(&self, at: usize) -> Self {
        let mut unit = Self::filled(self.x.len(), self.m, || 0.0);
        let floats = unit.x.iter_mut().chain(&mut unit.w).chain([&mut unit.a]).chain(&mut unit.out);
        floats.skip(at).take(1).for_each(|float| *float = 1.0);
        unit
    }

    fn along(&self, first: &Self, second: &Self) -> Point<Dual> {
        let run = |of: fn(&Self) -> &[f64]| -> Vec<_> {
            (0..of(self).len()).map(|at| Dual::input(of(self)[at], of(first)[at], of(second)[at])).collect()
        };
        let (a, c) = (Dual::input(self.a, first.a, second.a), self.c.iter().copied().map(Dual::of).collect());
        Point { x: run(|it| &it.x), w: run(|it| &it.w), a, c, m: self.m, out: run(|it| &it.out) }
    }
}

/// What a call did: its result unless it panicked, what it left in `out`, and its effects.
struct Outcome<R, T = f64> {
    result: Result<R, String>,
    out: Vec<T>,
    effects: Vec<Effect>,
}

fn observe<R, T>(mut point: Point<T>, call: impl FnOnce(&mut Point<T>) -> R) -> Outcome<R, T> {
    let result = catch_unwind(AssertUnwindSafe(|| call(&mut point))).map_err(|panic| crate::message(&*panic));
    Outcome { result, out: point.out, effects: take_log() }
}

/// The oracle's result and `out`, along one direction.
struct Answer {
    direction: Point,
    result: Dual,
    out: Vec<Dual>,
}

struct Trial<'a> {
    case: &'a Case,
    point: Point,
    plain: Outcome<f64>,
    /// The direction of `hvp`.
    second: Point,
    seeds: Vec<Point>,
    /// None where the derivative is not finite.
    answers: Vec<Answer>,
}

impl<'a> Trial<'a> {
    /// `None` if the value at this point is left open, or takes too long. It comes with the operations in one run.
    fn new(case: &'a Case, point: Point, rng: &mut Rng) -> (Option<Self>, usize) {
        let (n, m, count) = (point.x.len(), point.m, point.inputs().count());
        let mut dense = || Point::filled(n, m, || rng.f64() * 2.0 - 1.0);
        let second = Point { out: vec![0.0; n], ..dense() };
        let mut seeds: Vec<_> = (0..8).map(|_| dense()).collect();
        (seeds[1].a, seeds[2].out) = (0.0, vec![0.0; n]);
        // `hvp` gives nothing for `out`, so it is judged along the directions that leave that alone.
        let mut directions = vec![dense(), Point { out: vec![0.0; n], ..dense() }, dense()];

        let plain = observe(point.clone(), case.plain);
        let answer = |direction: Point| {
            let Outcome { result, out, .. } = observe(point.along(&direction, &second), case.dual);
            Some(Answer { direction, result: result.ok()?, out })
        };
        take_run();
        let (probe, run) = (answer(directions[0].clone()), take_run());
        if run.is_unspecified || run.is_fragile && case.is_fast_math || run.operations > TOO_MANY_OPERATIONS {
            return (None, run.operations);
        }
        let is_finite = |it: &Answer| it.out.iter().chain([&it.result]).all(|it| it.first().size < 1e60);
        let mut answers = Vec::new();
        if probe.as_ref().is_some_and(is_finite) {
            let units = (MOST_OPERATIONS / (run.operations + 1)).clamp(2, MOST_UNIT_DIRECTIONS);
            directions.extend(rng.choose_multiple(0..count, units).into_iter().map(|at| point.unit(at)));
            answers.extend(directions.into_iter().filter_map(answer));
        }
        (Some(Self { case, point, plain, second, seeds, answers }), run.operations)
    }

    fn check(&self, entry: &Entry) -> Result<(), String> {
        match *entry {
            Entry::Forward(width, call) => {
                let answers: Vec<_> = self.answers.iter().skip(2).cycle().take(width).collect();
                let mut directions: Vec<_> = answers.iter().map(|answer| answer.direction.clone()).collect();
                directions.resize(width, self.second.clone());
                let Some((value, tangents)) = self.run(|point| call(point, &mut directions))? else {
                    return Ok(());
                };
                self.same_value("value", value, *self.plain.result.as_ref()?)?;
                for ((answer, direction), tangent) in answers.into_iter().zip(&directions).zip(tangents) {
                    self.agree("wrong tangent", tangent, answer.result.first())?;
                    for (&tangent, expected) in direction.out.iter().zip(&answer.out) {
                        self.agree("wrong tangent of `out`", tangent, expected.first())?;
                    }
                }
            }
            Entry::Reverse(width, call) => {
                let mut shadows = self.seeds[..width].to_vec();
                let Some((value, gradients)) = self.run(|point| call(point, &mut shadows))? else {
                    return Ok(());
                };
                self.same_value("value", value, *self.plain.result.as_ref()?)?;
                for ((seed, shadow), gradient) in self.seeds.iter().zip(&shadows).zip(&gradients) {
                    for answer in &self.answers {
                        let weighted =
                            answer.out.iter().chain([&answer.result]).zip(seed.out.iter().chain([&seed.a]));
                        let expected = weighted.fold(Bounded::default(), |sum, (it, &seed)| {
                            sum + it.first() * Bounded::of(seed)
                        });
                        self.agree(
                            "wrong gradient",
                            dot(gradient, &shadow.out, &answer.direction),
                            expected,
                        )?;
                    }
                }
            }
            Entry::Second(call) => {
                let Some(product) = self.run(|point| call(point, &self.second))? else { return Ok(()) };
                let is_finite = |answer: &Answer| answer.result.mixed().size < 1e60;
                for answer in self.answers.iter().filter(|_| self.answers.iter().all(is_finite)) {
                    if answer.direction.out.iter().all(|&float| float == 0.0) {
                        self.agree(
                            "wrong product",
                            dot(&product, &[], &answer.direction),
                            answer.result.mixed(),
                        )?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Calls an entry point, which has to do what the plain function does. `None` if both panic.
    fn run<R>(&self, call: impl FnOnce(&mut Point) -> R) -> Result<Option<R>, String> {
        let Outcome { result, out, effects } = observe(self.point.clone(), call);
        let result = match (result, &self.plain.result) {
            (Ok(_), Err(panic)) => return Err(format!("no panic: the plain function says {panic:?}")),
            (Err(panic), Ok(_)) => return Err(format!("panic: {panic:?}")),
            (result, _) => result.ok(),
        };
        if effects != self.plain.effects {
            return Err(format!("other effects: {effects:?} for {:?}", self.plain.effects));
        }
        for (&found, &expected) in out.iter().zip(&self.plain.out).filter(|_| result.is_some()) {
            self.same_value("`out`", found, expected)?;
        }
        Ok(result)
    }

    fn same_value(&self, what: &str, found: f64, expected: f64) -> Result<(), String> {
        let is_same = found.to_bits() == expected.to_bits()
            || found.is_nan() && expected.is_nan()
            || self.case.is_fast_math && (found - expected).abs() <= 1e-9 * (1.0 + expected.abs());
        if is_same { Ok(()) } else { Err(format!("other {what}: {found:?} for {expected:?}")) }
    }

    fn agree(&self, fault: &str, found: f64, expected: Bounded) -> Result<(), String> {
        let tolerance =
            if self.case.is_fast_math { 1e-7 * (1.0 + expected.size) } else { 1e-10 * expected.size + 1e-14 };
        let agrees = (found - expected.exact).abs() <= tolerance;
        if agrees { Ok(()) } else { Err(format!("{fault}: {found:?} for {:?}", expected.exact)) }
    }
}

fn dot((x, w, a): &Gradient, out: &[f64], direction: &Point) -> f64 {
    x.iter().chain(w).chain([a]).chain(out).zip(direction.inputs()).map(|(slope, step)| slope * step).sum()
}
