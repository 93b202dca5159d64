//! One Newton step for k-means clustering. Points and centroids are flat, by rows of `d`.

use anyhow::{Result, bail, ensure};
use pullback::autodiff;
use serde::Deserialize;
use serde_json::{Value, json};

use super::join_rows;
use crate::protocol::{Evaluation, Runs};
use crate::random::SplitMix64;
use crate::workload::{Task, Workload, flat_task};

pub use clustering::cost;

#[autodiff(reverse, hessian)]
mod clustering {
    /// The sum of each point's squared distance from the nearest centroid.
    #[autodiff(wrt(centroids))]
    pub fn cost(centroids: &[f64], points: &[f64], d: usize) -> f64 {
        let mut sum = 0.0;
        for point in points.chunks_exact(d) {
            let mut least = squared_distance(point, &centroids[..d]);
            for centroid in centroids[d..].chunks_exact(d) {
                least = least.min(squared_distance(point, centroid));
            }
            sum += least;
        }
        sum
    }

    fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
        a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
    }
}

/// An input: the arguments of [`cost()`].
#[allow(missing_docs, reason = "the module's introduction defines the fields")]
pub struct Kmeans {
    pub centroids: Vec<f64>,
    pub points: Vec<f64>,
    pub d: usize,
}

impl Kmeans {
    /// The benchmark input with `n` points, of which the last `k` are the centroids.
    pub fn generate(k: usize, n: usize, d: usize) -> Self {
        let points = SplitMix64::default().uniforms(n * d);
        Self { centroids: points[(n - k) * d..].to_vec(), points, d }
    }

    fn cost(&self) -> f64 {
        cost(&self.centroids, &self.points, self.d)
    }

    /// The Hessian is diagonal, so its product with a vector of ones is that diagonal.
    fn newton_step_into(&self, step: &mut [f64]) {
        let Self { centroids, points, d } = self;
        let (gradient, diagonal) = cost::grad_and_hvp(centroids, points, *d, &vec![1.0; centroids.len()]);
        for ((step, slope), curvature) in step.iter_mut().zip(gradient).zip(diagonal) {
            *step = slope / curvature;
        }
    }
}

impl Workload for Kmeans {
    fn plain(&self) -> Option<Box<dyn Task + '_>> {
        Some(flat_task(1, |value| value[0] = self.cost()))
    }

    fn derivative(&self) -> Box<dyn Task + '_> {
        flat_task(self.centroids.len(), |step| self.newton_step_into(step))
    }
}

/// An input as the protocol sends it, with matrices as lists of rows.
#[derive(Deserialize)]
struct Nested {
    centroids: Vec<Vec<f64>>,
    points: Vec<Vec<f64>>,
}

pub(super) fn evaluate(function: &str, input: &Value, runs: &Runs) -> Result<Evaluation> {
    let Nested { centroids, points } = Nested::deserialize(input)?;
    let d = centroids.first().map_or(0, Vec::len);
    ensure!(d > 0, "`centroids` is empty");
    let kmeans = Kmeans {
        centroids: join_rows("centroids", &centroids, centroids.len(), d)?,
        points: join_rows("points", &points, points.len(), d)?,
        d,
    };
    match function {
        "cost" => runs.measure(|| kmeans.cost()),
        "dir" => {
            let mut step = vec![0.0; kmeans.centroids.len()];
            let evaluation = runs.measure(|| kmeans.newton_step_into(&mut step))?;
            Ok(evaluation.with_output(json!(step.chunks(d).collect::<Vec<_>>())))
        }
        _ => bail!("no function `{function}`: expected `cost` or `dir`"),
    }
}
