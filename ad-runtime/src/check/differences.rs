//! Central finite differences that know their own error.
//!
//! No one step suits every function, so a ladder of shrinking steps is tried. A slope stands if
//! some step reproduces it closely, or else if it is within the error of the most trustworthy
//! step. That error is measured, from how the estimate changes down the ladder.

use crate::tangent::Leaf;

const RUNGS: i32 = 9;
/// Not a whole number, or differences of coarsely rounded values would agree by coincidence.
const RUNG_RATIO: f64 = 3.7;
/// By how much the true error of an estimate may exceed the measured one.
const SAFETY: f64 = 8.0;

/// Whether two slopes share the digits that a central difference can be trusted to find: about six
/// in `f64` and three in `f32`.
pub(super) fn agree(a: f64, b: f64, epsilon: f64, slack: f64) -> bool {
    let gap = (a - b).abs();
    gap.is_finite() && gap <= epsilon.powf(0.4) * a.abs().max(b.abs()) + slack
}

fn narrowed(x: f64) -> f64 {
    (x as f32).into()
}

/// What one step shows of one output.
#[derive(Clone, Copy, Debug)]
struct Difference {
    slope: f64,
    /// Half the gap between the one-sided slopes. It shrinks with the step, except at a kink.
    bend: f64,
    rounding: f64,
}

#[derive(Clone, Copy, Debug)]
struct Estimate {
    slope: f64,
    error: f64,
    /// How far the one-sided slopes stay from `slope` as the step goes to zero.
    kink: f64,
    /// The output did not move at all.
    is_flat: bool,
}

impl Estimate {
    fn between([wider, middle, finer]: [Difference; 3]) -> Self {
        let drift = (wider.slope - middle.slope).abs().max((middle.slope - finer.slope).abs());
        Self {
            slope: middle.slope,
            error: drift + middle.rounding,
            kink: (RUNG_RATIO * middle.bend - wider.bend).abs() / (RUNG_RATIO - 1.0),
            is_flat: middle.slope == 0.0 && middle.bend == 0.0,
        }
    }

    fn doubt(&self) -> f64 {
        self.error + self.kink
    }
}

/// The differences of all outputs along one input.
pub(super) struct Column<F> {
    input: Leaf,
    outputs: Vec<Leaf>,
    /// The outputs at another value of the input, if it has any there.
    evaluate: F,
    /// For each ladder tried so far, each rung, and each output.
    ladders: Vec<Vec<Vec<Difference>>>,
}

impl<F: FnMut(f64) -> Option<Vec<f64>>> Column<F> {
    pub fn new(input: Leaf, outputs: Vec<Leaf>, evaluate: F) -> Self {
        Self { input, outputs, evaluate, ladders: Vec::new() }
    }

    pub fn epsilon(&self, row: usize) -> f64 {
        self.input.epsilon.max(self.outputs[row].epsilon)
    }

    /// The estimate that shows `slope` to be wrong by more than `slack`, if there is one.
    pub fn contradiction(&mut self, row: usize, slope: f64, slack: f64) -> Option<f64> {
        let epsilon = self.epsilon(row);
        for (ladder, scale) in self.scales().enumerate() {
            if self.ladders.len() == ladder {
                let rungs = self.descend(scale);
                self.ladders.push(rungs);
            }
            // Too small a step sees zero in any function, so that alone confirms nothing.
            let confirms = |rung: &Vec<Difference>| agree(slope, rung[row].slope, epsilon, 0.0);
            if slope != 0.0 && self.ladders[ladder].iter().any(confirms) {
                return None;
            }
        }
        // Nor does it refute a slope that wider steps can see.
        let moving = if slope == 0.0 { None } else { self.best(row, |estimate| !estimate.is_flat) };
        let best = moving.or_else(|| self.best(row, |_| true))?;
        let stands = if slope.is_finite() {
            let unseen = if best.is_flat { 64.0 * epsilon } else { 0.0 };
            agree(slope, best.slope, epsilon, SAFETY * best.doubt() + slack + unseen)
        } else {
            // Near a pole or a cusp, differences never settle.
            best.doubt() > 0.01 * best.slope.abs().max(1.0)
        };
        (!stands).then_some(best.slope)
    }

    /// How far rounding alone may take a slope from the truth.
    pub fn noise(&self, row: usize) -> f64 {
        self.best(row, |_| true).map_or(0.0, |best| {
            SAFETY * best.error + if best.is_flat { 64.0 * self.epsilon(row) } else { 0.0 }
        })
    }

    /// A function may vary on the scale of its input, like `ln`, or on that of 1, like `sin`.
    fn scales(&self) -> impl Iterator<Item = f64> + use<F> {
        let size = self.input.value.abs();
        [size.is_normal().then_some(size), (!(0.1..=10.0).contains(&size)).then_some(1.0)]
            .into_iter()
            .flatten()
    }

    fn descend(&mut self, scale: f64) -> Vec<Vec<Difference>> {
        let epsilon = self.outputs.iter().fold(self.input.epsilon, |most, output| most.max(output.epsilon));
        let widest = scale * epsilon.powf(0.17);
        (0..RUNGS).map(|rung| self.differences(widest / RUNG_RATIO.powi(rung))).collect()
    }

    /// They are NaN where the step leaves the function's domain, or rounds to nothing.
    fn differences(&mut self, step: f64) -> Vec<Difference> {
        let Leaf { value: x, epsilon } = self.input;
        let held = |x: f64| if epsilon > f64::EPSILON { narrowed(x) } else { x };
        let step = held(x.abs() + step) - x.abs();
        let [above, below] = [x + step, x - step].map(|moved| {
            let values = if step > 0.0 { (self.evaluate)(held(moved)) } else { None };
            values.unwrap_or_else(|| vec![f64::NAN; self.outputs.len()])
        });
        let difference = |(row, output): (usize, &Leaf)| {
            let rise = above[row] - output.value;
            let fall = below[row] - output.value;
            // An `f64` that always fits an `f32` was probably computed as one.
            let is_narrow = [above[row], below[row]].into_iter().all(|y| narrowed(y) == y);
            let epsilon = if is_narrow { f32::EPSILON.into() } else { self.epsilon(row) };
            Difference {
                slope: (rise - fall) / (2.0 * step),
                bend: (rise + fall) / (2.0 * step),
                rounding: epsilon * above[row].abs().max(below[row].abs()) / step,
            }
        };
        self.outputs.iter().enumerate().map(difference).collect()
    }

    fn best(&self, row: usize, is_wanted: impl Fn(&Estimate) -> bool) -> Option<Estimate> {
        (self.ladders.iter().flat_map(|rungs| rungs.windows(3)))
            .map(|rungs| Estimate::between([0, 1, 2].map(|rung| rungs[rung][row])))
            .filter(|estimate| estimate.doubt().is_finite() && is_wanted(estimate))
            .min_by(|a, b| a.doubt().total_cmp(&b.doubt()))
    }
}

#[cfg(test)]
mod tests {
    use super::{Column, Leaf};

    fn stands_in(epsilon: f64, f: impl Fn(f64) -> f64, x: f64, slope: f64) -> bool {
        let input = Leaf { value: x, epsilon };
        let output = Leaf { value: f(x), epsilon };
        Column::new(input, vec![output], |x| Some(vec![f(x)])).contradiction(0, slope, 0.0).is_none()
    }

    fn stands(f: impl Fn(f64) -> f64, x: f64, slope: f64) -> bool {
        stands_in(f64::EPSILON, f, x, slope)
    }

    #[track_caller]
    fn assert_resolves(f: impl Fn(f64) -> f64, x: f64, slope: f64) {
        assert!(stands(&f, x, slope), "a false alarm at {x}");
        for wrong in [slope * 1.0001, 0.0, f64::NAN] {
            assert!(!stands(&f, x, wrong), "{wrong} passed at {x}");
        }
    }

    #[test]
    fn only_the_true_slope_stands_at_any_scale() {
        for x in [0.0, 1e-30, 1e-7, 0.3, 7.0, 1e6] {
            assert_resolves(|x| 1.0 + x.sin(), x, x.cos());
        }
        for x in [1e-30, 1e-7, 0.3, 7.0, 1e30] {
            assert_resolves(f64::ln, x, x.recip());
            assert_resolves(|x| 1e-40 * x * x, x, 2e-40 * x);
        }
    }

    #[test]
    fn a_stationary_point_has_slope_zero() {
        assert!(stands(|x| x.powi(3), 0.0, 0.0));
        assert!(stands(f64::cos, std::f64::consts::PI, -std::f64::consts::PI.sin()));
        assert!(!stands(f64::cos, 0.0, 1e-6));
    }

    #[test]
    fn any_convention_stands_at_a_kink_or_a_jump() {
        assert!(stands(|x| x.max(0.0), 0.0, 0.0));
        assert!(stands(|x| x.max(0.0), 0.0, 1.0));
        assert!(stands(f64::floor, 2.0, 0.0));
        assert!(stands(f64::cbrt, 0.0, f64::INFINITY));
    }

    #[test]
    fn rounding_noise_raises_no_alarm() {
        for x in (1..2000).map(|at| f64::from(at) / 317.0) {
            let narrow = |x: f64| f64::from((x as f32).sin() * 3.0 + 100.0);
            assert!(stands(narrow, x, 3.0 * x.cos()), "hidden f32 at {x}");
            assert!(stands_in(f32::EPSILON.into(), narrow, f64::from(x as f32), 3.0 * x.cos()), "f32 at {x}");
            assert!(stands(|x| (1e9 + x.sin()) - 1e9, x, x.cos()), "cancellation at {x}");
        }
    }

    #[test]
    fn single_precision_still_finds_a_percent() {
        let exp = |x: f64| f64::from((x as f32).exp());
        assert!(!stands_in(f32::EPSILON.into(), exp, 0.5, 1.01 * exp(0.5)));
    }
}
