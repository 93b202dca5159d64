//! Bundle adjustment, from ADBench: a sparse Jacobian made of many small dense blocks.
//!
//! There are `n` cameras, `m` points and `p` observations. Observation `i` is of point `i % m` by
//! camera `i % n`, and has two residuals for its position and one for its weight.

use std::array;

use anyhow::{Result, bail, ensure};
use pullback::{Flatten, autodiff};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::protocol::{Evaluation, Runs};
use crate::random::SplitMix64;
use crate::workload::{Output, Task, Workload, flat_task, task};

pub use projection::{Camera, reprojection_error, weight_error};

const CAMERA_PARAMETERS: usize = 11;

/// The entries in a row of reprojection errors: for a camera, a point and a weight.
const BLOCK_WIDTH: usize = CAMERA_PARAMETERS + 3 + 1;

#[autodiff(reverse)]
mod projection {
    use pullback::Differentiable;

    /// A pinhole camera with radial distortion.
    #[derive(Clone, Differentiable)]
    pub struct Camera {
        /// The axis of its rotation, as long as the angle.
        pub rotation: [f64; 3],
        /// Where it stands.
        pub centre: [f64; 3],
        /// The scale of its image.
        pub focal_length: f64,
        /// Where its axis meets the image.
        pub principal_point: [f64; 2],
        /// The coefficients of the squared radius and of its square.
        pub distortion: [f64; 2],
    }

    /// How far from `feature` the camera sees `point`, times `weight`.
    #[autodiff(wrt(camera, point, weight))]
    pub fn reprojection_error(camera: &Camera, point: [f64; 3], weight: f64, feature: [f64; 2]) -> [f64; 2] {
        let centre = camera.centre;
        let y = rotate(camera.rotation, [point[0] - centre[0], point[1] - centre[1], point[2] - centre[2]]);
        let z = [y[0] / y[2], y[1] / y[2]];
        let rho = z[0] * z[0] + z[1] * z[1];
        let scale =
            camera.focal_length * (1.0 + camera.distortion[0] * rho + camera.distortion[1] * rho * rho);
        [
            weight * (scale * z[0] + camera.principal_point[0] - feature[0]),
            weight * (scale * z[1] + camera.principal_point[1] - feature[1]),
        ]
    }

    /// The residual that keeps a weight near one.
    pub fn weight_error(weight: f64) -> f64 {
        1.0 - weight * weight
    }

    /// Rodrigues' formula, or its first-order form where there is no axis.
    fn rotate(rotation: [f64; 3], v: [f64; 3]) -> [f64; 3] {
        let squared_angle = dot(rotation, rotation);
        if squared_angle == 0.0 {
            let across = cross(rotation, v);
            return [v[0] + across[0], v[1] + across[1], v[2] + across[2]];
        }
        let angle = squared_angle.sqrt();
        let (sin, cos) = (angle.sin(), angle.cos());
        let axis = [rotation[0] / angle, rotation[1] / angle, rotation[2] / angle];
        let across = cross(axis, v);
        let along = dot(axis, v) * (1.0 - cos);
        [
            v[0] * cos + across[0] * sin + axis[0] * along,
            v[1] * cos + across[1] * sin + axis[1] * along,
            v[2] * cos + across[2] * sin + axis[2] * along,
        ]
    }

    fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
        a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
    }

    fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
        [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
    }
}

/// A matrix in compressed-row form.
#[derive(Default)]
struct Jacobian {
    offsets: Vec<usize>,
    columns: Vec<usize>,
    values: Vec<f64>,
}

/// An input.
#[allow(missing_docs, reason = "the module's introduction defines the fields")]
pub struct Ba {
    pub cameras: Vec<Camera>,
    pub points: Vec<[f64; 3]>,
    pub weights: Vec<f64>,
    pub features: Vec<[f64; 2]>,
}

impl Ba {
    /// The benchmark input of this size. As in GradBench every observation is the same, but this one is
    /// drawn at random, with the point well in front of the camera.
    pub fn generate(n: usize, m: usize, p: usize) -> Self {
        let mut random = SplitMix64::default();
        let cam = array::from_fn(|_| random.uniform());
        let x = [random.uniform(), random.uniform(), 10.0 + random.uniform()];
        let w = random.uniform();
        let feat = array::from_fn(|_| random.uniform());
        Repeated { n, m, p, cam, x, w, feat }.expand()
    }

    /// Writes all the reprojection errors, and then all the weights' errors.
    fn residuals_into(&self, residuals: &mut [f64]) {
        let (n, m, p) = (self.cameras.len(), self.points.len(), self.weights.len());
        for i in 0..p {
            let error = reprojection_error(
                &self.cameras[i % n],
                self.points[i % m],
                self.weights[i],
                self.features[i],
            );
            residuals[2 * i..2 * i + 2].copy_from_slice(&error);
        }
        for i in 0..p {
            residuals[2 * p + i] = weight_error(self.weights[i]);
        }
    }

    /// The columns are those of the cameras, then of the points, then of the weights.
    fn jacobian_into(&self, jacobian: &mut Jacobian) {
        let (n, m, p) = (self.cameras.len(), self.points.len(), self.weights.len());
        let first_point = CAMERA_PARAMETERS * n;
        let first_weight = first_point + 3 * m;
        let Jacobian { offsets, columns, values } = jacobian;
        offsets.resize(3 * p + 1, 0);
        columns.resize((2 * BLOCK_WIDTH + 1) * p, 0);
        values.resize(columns.len(), 0.0);

        let mut end = 0;
        for i in 0..p {
            let (camera, point) = (i % n, i % m);
            let (_, gradients) = reprojection_error::vjp_batch(
                &self.cameras[camera],
                self.points[point],
                self.weights[i],
                self.features[i],
                [[1.0, 0.0], [0.0, 1.0]],
            );
            for (row, gradient) in gradients.iter().enumerate() {
                gradient.copy_to_flat(&mut values[end..end + BLOCK_WIDTH]);
                let columns = &mut columns[end..end + BLOCK_WIDTH];
                for j in 0..CAMERA_PARAMETERS {
                    columns[j] = CAMERA_PARAMETERS * camera + j;
                }
                for j in 0..3 {
                    columns[CAMERA_PARAMETERS + j] = first_point + 3 * point + j;
                }
                columns[BLOCK_WIDTH - 1] = first_weight + i;
                end += BLOCK_WIDTH;
                offsets[2 * i + row + 1] = end;
            }
        }
        for i in 0..p {
            values[end] = weight_error::grad(self.weights[i]);
            columns[end] = first_weight + i;
            end += 1;
            offsets[2 * p + i + 1] = end;
        }
    }
}

impl Workload for Ba {
    fn plain(&self) -> Option<Box<dyn Task + '_>> {
        Some(flat_task(3 * self.weights.len(), |residuals| self.residuals_into(residuals)))
    }

    fn derivative(&self) -> Box<dyn Task + '_> {
        task(
            Jacobian::default(),
            |jacobian| self.jacobian_into(jacobian),
            |Jacobian { offsets, columns, values }| Output {
                indices: [&offsets[..], columns].concat(),
                ..values.clone().into()
            },
        )
    }
}

/// An input as the protocol sends it: one observation, and how often to repeat its parts.
#[derive(Deserialize)]
struct Repeated {
    n: usize,
    m: usize,
    p: usize,
    cam: [f64; CAMERA_PARAMETERS],
    x: [f64; 3],
    w: f64,
    feat: [f64; 2],
}

impl Repeated {
    fn expand(self) -> Ba {
        let Self { n, m, p, cam, x, w, feat } = self;
        let camera = Camera {
            rotation: [cam[0], cam[1], cam[2]],
            centre: [cam[3], cam[4], cam[5]],
            focal_length: cam[6],
            principal_point: [cam[7], cam[8]],
            distortion: [cam[9], cam[10]],
        };
        Ba { cameras: vec![camera; n], points: vec![x; m], weights: vec![w; p], features: vec![feat; p] }
    }
}

/// The protocol reports only the first 30 entries of an array, and its last.
fn excerpt<T: Copy>(entries: &[T]) -> Vec<T> {
    [&entries[..30], &entries[entries.len() - 1..]].concat()
}

pub(super) fn evaluate(function: &str, input: &Value, runs: &Runs) -> Result<Evaluation> {
    let repeated = Repeated::deserialize(input)?;
    let Repeated { n, m, p, .. } = repeated;
    ensure!(n > 0 && m > 0, "`n` and `m` must be positive");
    ensure!(p >= 10, "`p` must be at least 10");
    ensure!(n.max(m).max(p) <= i32::MAX as usize / (2 * BLOCK_WIDTH + 1), "`n`, `m` or `p` is too large");
    let ba = repeated.expand();
    match function {
        "objective" => {
            let mut residuals = vec![0.0; 3 * p];
            let evaluation = runs.measure(|| ba.residuals_into(&mut residuals))?;
            Ok(evaluation.with_output(json!({
                "reproj_error": { "elements": residuals[..2], "repeated": p },
                "w_err": { "element": residuals[2 * p], "repeated": p },
            })))
        }
        "jacobian" => {
            let mut jacobian = Jacobian::default();
            let evaluation = runs.measure(|| ba.jacobian_into(&mut jacobian))?;
            Ok(evaluation.with_output(json!({
                "rows": excerpt(&jacobian.offsets),
                "cols": excerpt(&jacobian.columns),
                "vals": excerpt(&jacobian.values),
            })))
        }
        _ => bail!("no function `{function}`: expected `objective` or `jacobian`"),
    }
}
