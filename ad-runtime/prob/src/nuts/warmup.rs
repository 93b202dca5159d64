//! When the metric is fitted during warm-up, and which dynamics go with it. nuts-rs adapts the step size.

use super::fisher::{Fit, Sample, cost, fit};
use super::metric::Metric;

/// Up to this many samples the metric is fitted after each, to the latest few.
const EAGER: usize = 30;
const LEAST_WINDOW: usize = 10;
const MOST_WINDOW: usize = 1000;
/// The limit on doublings at first, since a fit needs no long trajectories.
const EARLY_DEPTH: usize = 6;
/// The misfits below which the dynamics become those of a normal, and above which they cease to be.
const NEARLY_NORMAL: [f64; 2] = [0.2, 0.3];
/// The acceptance rates that a chain goes through, unless it is given one, and the divergences that end each.
const TARGETS: [f64; 3] = [0.8, 0.95, 0.99];
const DIVERGENCES: usize = 2;

/// What a chain of nuts-rs is made with. A change takes a new one.
#[derive(Clone, Copy, PartialEq)]
pub struct Stage {
    pub target_accept: f64,
    pub max_depth: usize,
    /// Whether a step follows the standard normal exactly, and takes only the rest of the gradient in kicks. That
    /// allows long steps near a normal, but does worse than the leapfrog in heavy tails.
    pub is_normal: bool,
    /// How often the metric has changed so much that the step size has to be found anew.
    upheavals: usize,
}

pub struct Warmup {
    length: usize,
    max_depth: usize,
    correlates: bool,
    may_be_normal: bool,
    /// Roughly the operations of a leapfrog step.
    step_cost: usize,
    /// The acceptance rates that are still to come.
    targets: &'static [f64],
    /// Those at the present one.
    divergences: usize,
    window: Vec<Sample>,
    samples: usize,
    next_fit: usize,
    /// The operations since correlations were last fitted.
    work: usize,
    pub stage: Stage,
}

impl Warmup {
    pub fn new(settings: &super::Nuts, layout: &crate::layout::Layout) -> Self {
        let max_depth = settings.max_depth;
        Self {
            length: settings.warmup,
            max_depth,
            correlates: !settings.is_diagonal,
            may_be_normal: !settings.is_diagonal && !settings.is_walnuts,
            step_cost: 500 + 30 * layout.sites.len() + 20 * layout.observations,
            targets: if settings.target_accept.is_some() { &[] } else { &TARGETS[1..] },
            divergences: 0,
            window: Vec::new(),
            samples: 0,
            next_fit: 3,
            work: 0,
            stage: Stage {
                target_accept: settings.target_accept.unwrap_or(TARGETS[0]),
                max_depth: max_depth.min(EARLY_DEPTH),
                is_normal: false,
                upheavals: 0,
            },
        }
    }

    /// Once the metric has settled, divergences show a region that the draws would miss.
    pub fn note_divergence(&mut self, draw: usize) {
        let progress = draw as f64 / self.length as f64;
        self.divergences += usize::from((0.2..0.9).contains(&progress));
        if let ([next, later @ ..], DIVERGENCES..) = (self.targets, self.divergences) {
            self.stage.target_accept = *next;
            self.targets = later;
            self.divergences = 0;
        }
    }

    /// Takes the warm-up draw with this number, and its `sample` if it has moved. Gives the next metric, if any.
    pub fn learn(
        &mut self,
        draw: usize,
        sample: Option<Sample>,
        steps: u64,
        metric: &Metric,
    ) -> Option<Metric> {
        if draw >= (self.length / 10).min(100) {
            self.stage.max_depth = self.max_depth;
        }
        // The rest is for the step size alone.
        let last = (0.85 * self.length as f64) as usize;
        if draw > last {
            return None;
        }
        self.work = self.work.saturating_add(self.step_cost.saturating_mul(steps as usize));
        self.samples += usize::from(sample.is_some());
        self.window.extend(sample);
        if self.samples < if draw == last { 3 } else { self.next_fit } {
            return None;
        }
        self.next_fit = self.samples + if self.samples < EAGER { 1 } else { self.samples / 5 };
        let kept = (self.samples / 2).clamp(LEAST_WINDOW, MOST_WINDOW);
        self.window.drain(..self.window.len().saturating_sub(kept));

        let is_affordable = draw == last || self.work >= cost(metric.scales.len(), self.window.len());
        let correlates = self.correlates && is_affordable;
        if correlates {
            self.work = 0;
        } else if !metric.axes.is_empty() {
            return None;
        }
        let Fit { metric: mut next, centre, misfit } = fit(&self.window, metric, correlates);
        let limit = NEARLY_NORMAL[usize::from(self.stage.is_normal)];
        self.stage.is_normal = self.may_be_normal && self.samples >= 2 * EAGER && misfit < limit;
        if self.stage.is_normal {
            next.centre = centre;
        }
        let is_upheaval = |(new, old): (&f64, &f64)| (new / old).ln().abs() > std::f64::consts::LN_10;
        self.stage.upheavals += usize::from(next.scales.iter().zip(&metric.scales).any(is_upheaval));
        Some(next)
    }
}
