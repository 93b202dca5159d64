//! A log density and its metric, as nuts-rs takes them. It sees the metric as a flow that it need not train.

use super::metric::Metric;
use crate::density::Target;
use crate::error::ModelError;
use nuts_rs::{CpuLogpFunc, CpuMathError, HasDims, LogpError};
use rand::Rng;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;

/// What a chain shares with the sampler that it drives.
pub struct Shared<'a> {
    pub target: Target<'a>,
    pub metric: RefCell<Metric>,
    /// How often the metric has changed.
    pub version: Cell<i64>,
    pub gradients: Cell<u64>,
    /// nuts-rs would bury the error that ends a chain, so it is left here.
    pub error: Cell<Option<ModelError>>,
}

pub struct Adapter<'a>(pub &'a Shared<'a>);

#[derive(Debug)]
pub struct Stopped;

impl std::fmt::Display for Stopped {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the model failed")
    }
}

impl std::error::Error for Stopped {}

impl LogpError for Stopped {
    fn is_recoverable(&self) -> bool {
        false
    }
}

impl HasDims for Adapter<'_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".into(), self.dim() as u64)])
    }
}

/// The logarithm of the map's determinant is the same all along a trajectory, so it is given as 0.
impl CpuLogpFunc for Adapter<'_> {
    type LogpError = Stopped;
    type FlowParameters = ();
    type ExpandedVector = Vec<f64>;

    fn dim(&self) -> usize {
        self.0.target.layout.sites.len()
    }

    /// A value that is not finite ends the trajectory as a divergence.
    fn logp(&mut self, q: &[f64], g: &mut [f64]) -> Result<f64, Stopped> {
        self.0.gradients.update(|count| count + 1);
        self.0.target.evaluate(q, g).map_err(|error| {
            self.0.error.set(Some(error));
            Stopped
        })
    }

    /// Rows of draws are made by running the model instead.
    fn expand_vector<R: Rng + ?Sized>(&mut self, _: &mut R, _: &[f64]) -> Result<Vec<f64>, CpuMathError> {
        Ok(Vec::new())
    }

    fn inv_transform_normalize(
        &mut self,
        (): &(),
        q: &[f64],
        g: &[f64],
        z: &mut [f64],
        z_adj: &mut [f64],
    ) -> Result<f64, Stopped> {
        let metric = self.0.metric.borrow();
        metric.whiten(q, z);
        metric.pull_back(g, z_adj);
        Ok(0.0)
    }

    fn init_from_untransformed_position(
        &mut self,
        (): &(),
        q: &[f64],
        g: &mut [f64],
        z: &mut [f64],
        z_adj: &mut [f64],
        _: Option<f64>,
    ) -> Result<(f64, f64), Stopped> {
        let value = self.logp(q, g)?;
        self.inv_transform_normalize(&(), q, g, z, z_adj)?;
        // nuts-rs refuses a start with a slope of zero, which a flat stretch has.
        z_adj.iter_mut().filter(|slope| **slope == 0.0).for_each(|slope| *slope = f64::MIN_POSITIVE);
        Ok((value, 0.0))
    }

    fn init_from_transformed_position(
        &mut self,
        (): &(),
        q: &mut [f64],
        g: &mut [f64],
        z: &[f64],
        z_adj: &mut [f64],
        _: Option<f64>,
    ) -> Result<(f64, f64), Stopped> {
        let metric = self.0.metric.borrow();
        metric.place(z, q);
        let value = self.logp(q, g)?;
        metric.pull_back(g, z_adj);
        Ok((value, 0.0))
    }

    fn update_transformation<'a, R: Rng + ?Sized>(
        &'a mut self,
        _: &mut R,
        _: impl ExactSizeIterator<Item = &'a [f64]>,
        _: impl ExactSizeIterator<Item = &'a [f64]>,
        _: impl ExactSizeIterator<Item = &'a f64>,
        (): &'a mut (),
    ) -> Result<(), Stopped> {
        Ok(())
    }

    fn init_transformation<R: Rng + ?Sized>(
        &mut self,
        _: &mut R,
        _: &[f64],
        _: &[f64],
        _: u64,
    ) -> Result<(), Stopped> {
        Ok(())
    }

    fn new_transformation<R: Rng + ?Sized>(&mut self, _: &mut R, _: usize, _: u64) -> Result<(), Stopped> {
        Ok(())
    }

    fn transformation_id(&self, (): &()) -> Result<i64, Stopped> {
        Ok(self.0.version.get())
    }
}
