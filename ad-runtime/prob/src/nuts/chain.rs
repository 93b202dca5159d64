//! Runs one chain.

use super::adapter::{Adapter, Shared};
use super::fisher::{self, Sample};
use super::warmup::{Stage, Warmup};
use super::{Nuts, start};
use crate::approximate::pathfinder_start;
use crate::density::Target;
use crate::draws::{Adaptation, Chain, Transition};
use crate::error::{Result, failure};
use indicatif::ProgressBar;
use nuts_rs::{Chain as _, CpuMath, FlowNutsSettings, KineticEnergyKind, Settings, WalnutsOptions};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use std::f64::consts::{FRAC_PI_2, PI};

/// How many draws a chain makes between two updates of the progress bar.
const DRAWS_PER_UPDATE: usize = 16;

impl Nuts {
    /// For a sampler that takes over with `left` draws of warm-up to go.
    fn settings(&self, stage: Stage, left: usize) -> FlowNutsSettings {
        let mut settings = FlowNutsSettings {
            num_tune: left as u64,
            num_draws: self.draws as u64,
            maxdepth: stage.max_depth as u64,
            store_gradient: true,
            // A clipped gradient is no longer that of the density, once a scale is small. `climb` does its job.
            gradient_clipping: None,
            trajectory_kind: match stage.is_normal {
                true => KineticEnergyKind::ExactNormal,
                false => KineticEnergyKind::Euclidean,
            },
            walnuts: self.is_walnuts.then(WalnutsOptions::default),
            ..FlowNutsSettings::default()
        };
        let adaptation = &mut settings.adapt_options;
        // It keeps no draw for training.
        adaptation.transform_train_max_energy_error = f64::NEG_INFINITY;
        adaptation.step_size_window = (0.4 * self.warmup as f64 / left as f64).min(1.0);
        adaptation.step_size_settings.target_accept = stage.target_accept;
        // A quarter turn about a normal gives an independent draw.
        adaptation.step_size_settings.adapt_options.dual_average.max_step_size =
            if stage.is_normal { FRAC_PI_2 } else { PI };
        settings
    }

    fn first_sample(&self, target: Target, rng: &mut ChaCha8Rng) -> Result<Sample> {
        let mut q = start::climb(target, target.starting_point(&self.start, rng)?)?;
        start::check_effects(target, &q, rng)?;
        if self.uses_pathfinder {
            q = pathfinder_start(target, q, rng)?;
        }
        let mut g = q.clone();
        target.evaluate(&q, &mut g)?;
        Ok(Sample { q, g })
    }

    pub(super) fn chain(&self, target: Target, seed: u64, id: usize, bar: &ProgressBar) -> Result<Chain> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(id as u64);
        let first = self.first_sample(target, &mut rng)?;
        let start = first.q.clone();
        let shared = Shared {
            target,
            metric: fisher::first(first).into(),
            version: 0.into(),
            gradients: 0.into(),
            error: None.into(),
        };
        let gave_up = |why| {
            shared.error.take().unwrap_or_else(|| failure(format_args!("the sampler gave up: {why:#}")))
        };
        let mut sampler_at = |stage: Stage, left: usize, q: &[f64]| {
            let math = CpuMath::new(Adapter(&shared));
            let mut sampler = self.settings(stage, left).new_chain(id as u64, math, &mut rng)?;
            sampler.set_position(q).map(|()| sampler)
        };
        let tick = |draw: usize| {
            if (draw + 1).is_multiple_of(DRAWS_PER_UPDATE) {
                bar.inc(DRAWS_PER_UPDATE as u64);
            }
        };

        let mut warmup = Warmup::new(self, target.layout);
        if self.warmup == 1 {
            warmup.stage.max_depth = self.max_depth;
        }
        let mut sampler = sampler_at(warmup.stage, self.warmup, &start).map_err(gave_up)?;
        // nuts-rs reports the step size of the next draw. There is at least one draw of warm-up.
        let mut step_size = f64::NAN;
        for draw in 0..self.warmup {
            tick(draw);
            let (q, _, stats, progress) = sampler.expanded_draw().map_err(gave_up)?;
            step_size = progress.step_size;
            let left = self.warmup - 1 - draw;
            if left == 0 {
                break;
            }
            let has_moved = stats.point.index_in_trajectory.abs() > if progress.diverging { 4 } else { 0 };
            let sample = stats.point.gradient.filter(|_| has_moved).map(|g| Sample { q: q.to_vec(), g });
            let stage = warmup.stage;
            if progress.diverging {
                warmup.note_divergence(draw);
            }
            let metric = warmup.learn(draw, sample, progress.num_steps, &shared.metric.borrow());
            if let Some(metric) = metric {
                shared.metric.replace(metric);
                shared.version.update(|version| version + 1);
            }
            if warmup.stage != stage {
                sampler = sampler_at(warmup.stage, left, &q).map_err(gave_up)?;
            }
        }

        let mut chain = Chain::default();
        for draw in 0..self.draws {
            tick(self.warmup.wrapping_add(draw));
            let (q, _, stats, progress) = sampler.expanded_draw().map_err(gave_up)?;
            target.expand(&q, &mut chain.values, &mut rng)?;
            chain.adaptation.get_or_insert_with(|| Adaptation {
                step_size: stats.adapt.step_size.step_size_bar,
                inverse_metric: shared.metric.borrow().variances(),
            });
            chain.scores.push(stats.point.logp);
            chain.transitions.push(Transition {
                acceptance: stats.adapt.step_size.mean_tree_accept,
                step_size: std::mem::replace(&mut step_size, progress.step_size),
                depth: stats.depth,
                steps: progress.num_gradients,
                energy: stats.point.kinetic_energy - stats.point.logp,
                diverged: progress.diverging,
                is_cut_short: stats.maxdepth_reached,
            });
        }
        Ok(Chain { gradients: shared.gradients.get(), ..chain })
    }
}
