//! Compares a program's entry points with its plain function and with the oracle, at points of growing size.

use super::case::{Case, Entry, Forward, Gradient, Point, Reverse, Second};
use super::observe::{Outcome, observe};
use super::reference::{Answer, MOST_OPERATIONS, Oracle, dense};
use crate::Verdict;
use crate::dual::{Bounded, Run};
use fastrand::Rng;
use num_traits::AsPrimitive;

#[derive(Clone, Copy, Debug)]
enum Floats {
    Scattered,
    /// Few enough to meet at ties and kinks.
    Halves,
    Zeros,
    Ones,
}

/// Each with `n` and `m`. The larger ones fill packs and leave some over, and the last is enough for
/// matrixmultiply.
const POINTS: [(usize, usize, Floats); 11] = [
    (4, 2, Floats::Scattered),
    (4, 2, Floats::Zeros),
    (4, 2, Floats::Ones),
    (4, 2, Floats::Halves),
    (5, 3, Floats::Halves),
    (4, 3, Floats::Scattered),
    (9, 4, Floats::Scattered),
    (19, 2, Floats::Halves),
    (21, 9, Floats::Scattered),
    (70, 3, Floats::Scattered),
    (17, 16, Floats::Scattered),
];
const CHECKPOINT_REFUSAL: &str = "the derivative cannot keep to the `#[checkpoint]` on this loop: ";
const LANE_WIDTHS: [usize; 3] = [2, 4, 8];
/// How many directions forward mode takes at least, where no tie's shares have to be learnt.
const FORWARD_DIRECTIONS: usize = 5;

pub trait Real: Copy + Into<f64> + 'static {}
impl Real for f32 {}
impl Real for f64 {}

pub fn judge<R: Real>(case: &Case<R>) -> Verdict
where
    f64: AsPrimitive<R>,
{
    let mut compared = 0;
    for (at, (n, m, floats)) in POINTS.into_iter().enumerate() {
        let rng = &mut Rng::with_seed(case.seed.wrapping_mul(POINTS.len() as u64).wrapping_add(at as u64));
        let point = Point::filled(n, m, || match floats {
            Floats::Scattered => rng.f32() * 2.4 - 1.2,
            Floats::Halves => f32::from(rng.i8(-2..=2)) / 2.0,
            Floats::Zeros => 0.0,
            Floats::Ones => 1.0,
        });
        let second = Point { out: vec![0.0; n], ..dense(&point, rng) };
        let oracle =
            Oracle { function: case.dual, tolerance: case.tolerance, point: &point, second: &second };
        let (probe, run) = oracle.ask(&dense(&point, rng), None);
        if oracle.can_judge(&run) {
            compared += usize::from(probe.as_ref().is_some_and(|probe| probe.tangents[0].is_finite()));
            let mut trial = Trial::new(case, &oracle, probe, run, rng);
            trial.check_oracle()?;
            for width in LANE_WIDTHS.into_iter().take(if case.has_lanes { LANE_WIDTHS.len() } else { 1 }) {
                pullback::__runtime::limit_lanes(width);
                for (name, entry) in case.entries {
                    trial.check(entry).map_err(|fault| {
                        format!("{name}: {fault}, at {floats:?} with n = {n}, m = {m} and {width} lanes")
                    })?;
                }
            }
        }
        if run.operations > MOST_OPERATIONS {
            break;
        }
    }
    Ok(compared)
}

struct Trial<'a, R: 'static> {
    case: &'a Case<R>,
    point: Point<R>,
    plain: Outcome<R, R>,
    /// The direction of `hvp`.
    second: Point<R>,
    seeds: Vec<Point>,
    /// The first is along a direction that moves everything. There are none if the function panics.
    answers: Vec<Answer>,
    run: Run,
    /// Whether the second derivatives are finite, and the same on all sides of any kinks.
    is_smooth: bool,
}

impl<'a, R: Real> Trial<'a, R>
where
    f64: AsPrimitive<R>,
{
    fn new(case: &'a Case<R>, oracle: &Oracle, probe: Option<Answer>, run: Run, rng: &mut Rng) -> Self {
        let mut answers = Vec::from_iter(probe);
        answers.extend(oracle.further_answers(run.operations, rng));
        let mut seeds: Vec<_> = (0..8).map(|_| dense(oracle.point, rng)).collect();
        // An entry point that takes one seed meets these at some points.
        seeds[0].a = 0.0;
        seeds[1].out.fill(0.0);
        seeds.rotate_left(rng.usize(..8));

        let has_second = case.entries.iter().any(|(_, entry)| matches!(entry, Entry::Second(_)));
        let is_smooth = has_second
            && answers.iter_mut().all(|answer| {
                let mixed =
                    if run.has_kink { oracle.mixed_through_kinks(answer) } else { Some(answer.mixed) };
                answer.mixed = mixed.unwrap_or(Bounded::of(f64::NAN));
                answer.tangents[0].is_finite() && answer.mixed.is_finite()
            });
        let point = oracle.point.map(f64::as_);
        let plain = observe(point.clone(), case.plain);
        Self { case, point, plain, second: oracle.second.map(f64::as_), seeds, answers, run, is_smooth }
    }

    /// An oracle that is not the plain function would blame the compiler for a fault of the generator's.
    fn check_oracle(&self) -> Result<(), String> {
        let plain: Option<f64> = self.plain.result.as_ref().ok().map(|&value| value.into());
        let oracle = self.answers.first().map(|answer| answer.value);
        let agrees = match (oracle, plain) {
            (Some(oracle), Some(plain)) => !plain.is_finite() || self.case.tolerance.is_near(oracle, plain),
            _ => oracle.is_none() && plain.is_none(),
        };
        if agrees { Ok(()) } else { Err(format!("oracle: other value: {oracle:?} for {plain:?}")) }
    }

    fn check(&mut self, entry: &Entry<R>) -> Result<(), String> {
        match *entry {
            Entry::Forward(width, call) => {
                let is_open = |answer: &Answer| answer.tangents.iter().any(|tangent| tangent.slack > 0.0);
                let count = self.answers.iter().rposition(is_open).map_or(0, |last| last + 1);
                (0..count.max(FORWARD_DIRECTIONS))
                    .step_by(width)
                    .try_for_each(|start| self.check_forward(start, width, call))
            }
            Entry::Reverse(width, call) => self.check_reverse(width, call),
            Entry::Second(call) => self.check_second(call),
        }
    }

    /// Where a tie's shares are open, those that it finds become what later entry points have to give.
    fn check_forward(&mut self, start: usize, width: usize, call: Forward<R>) -> Result<(), String> {
        let asked: Vec<_> = (0..self.answers.len()).cycle().skip(start).take(width).collect();
        let mut directions: Vec<_> =
            asked.iter().map(|&at| self.answers[at].direction.map(f64::as_)).collect();
        directions.resize(width, self.second.clone());
        let Some((value, tangents)) = self.call(|point| call(point, &mut directions))? else { return Ok(()) };
        self.same_value("value", value, *self.plain.result.as_ref()?)?;
        for ((at, direction), tangent) in asked.into_iter().zip(directions).zip(tangents) {
            for (output, found) in [tangent].into_iter().chain(direction.out).map(R::into).enumerate() {
                let fault = if output == 0 { "wrong tangent" } else { "wrong tangent of `out`" };
                let expected = self.answers[at].tangents[output];
                let may_be_nan =
                    self.run.has_nonfinite_value && !self.answers[0].tangents[output].is_finite();
                self.agree(fault, found, expected, may_be_nan)?;
                if expected.slack > 0.0 && found.is_finite() {
                    self.answers[at].tangents[output] = Bounded { exact: found, slack: 0.0, ..expected };
                }
            }
        }
        Ok(())
    }

    fn check_reverse(&self, width: usize, call: Reverse<R>) -> Result<(), String> {
        let mut shadows: Vec<_> = self.seeds[..width].iter().map(|seed| seed.map(f64::as_)).collect();
        let Some((value, gradients)) = self.call(|point| call(point, &mut shadows))? else { return Ok(()) };
        self.same_value("value", value, *self.plain.result.as_ref()?)?;
        for ((seed, shadow), gradient) in self.seeds.iter().zip(&shadows).zip(&gradients) {
            let seeded = |answer: &Answer| {
                let weighted = answer.tangents.iter().zip([&seed.a].into_iter().chain(&seed.out));
                weighted
                    .filter(|&(_, &weight)| weight != 0.0)
                    .fold(Bounded::default(), |sum, (&tangent, &weight)| sum + tangent * Bounded::of(weight))
            };
            for answer in &self.answers {
                let may_be_nan = self.run.has_stored_root || !seeded(&self.answers[0]).is_finite();
                let found = dot(gradient, &shadow.out, &answer.direction);
                self.agree("wrong gradient", found, seeded(answer), may_be_nan)?;
            }
        }
        Ok(())
    }

    fn check_second(&self, call: Second<R>) -> Result<(), String> {
        let Some(product) = self.call(|point| call(point, &self.second))? else { return Ok(()) };
        let leaves_out = |answer: &&Answer| answer.direction.out.iter().all(|&float| float == 0.0);
        for answer in self.answers.iter().filter(leaves_out).filter(|_| self.is_smooth) {
            let found = dot(&product, &[], &answer.direction);
            self.agree("wrong product", found, answer.mixed, self.run.has_stored_root)?;
        }
        Ok(())
    }

    /// Calls an entry point, which has to do what the plain function does. `None` if both panic.
    fn call<T>(&self, call: impl FnOnce(&mut Point<R>) -> T) -> Result<Option<T>, String> {
        let Outcome { result, out, effects } = observe(self.point.clone(), call);
        let result = match (result, &self.plain.result) {
            (Ok(_), Err(panic)) => return Err(format!("no panic: the plain function says {panic:?}")),
            // The manual allows this of a loop that cannot run twice.
            (Err(panic), _) if panic.contains(CHECKPOINT_REFUSAL) => return Ok(None),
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

    fn same_value(&self, what: &str, found: R, expected: R) -> Result<(), String> {
        let [found, expected] = [found, expected].map(R::into);
        let is_same = self.case.tolerance.is_same_value(found, expected);
        if is_same { Ok(()) } else { Err(format!("other {what}: {found:?} for {expected:?}")) }
    }

    /// A derivative `may_be_nan` beside one that is not finite. It still may not be another number.
    fn agree(&self, fault: &str, found: f64, expected: Bounded, may_be_nan: bool) -> Result<(), String> {
        let agrees = !expected.is_finite()
            || !found.is_finite() && (may_be_nan || self.run.has_limit)
            || self.case.tolerance.is_same_slope(found, expected);
        if agrees { Ok(()) } else { Err(format!("{fault}: {found:?} for {:?}", expected.exact)) }
    }
}

/// A float that does not move adds nothing, whatever its slope.
fn dot<R: Real>((x, w, a): &Gradient<R>, out: &[R], direction: &Point) -> f64 {
    let slopes = x.iter().chain(w).chain([a]).chain(out).map(|&slope| slope.into());
    slopes.zip(direction.inputs()).filter(|&(_, step)| step != 0.0).map(|(slope, step)| slope * step).sum()
}
