//! Hand tracking, from ADBench: a tall Jacobian with few columns, which suits forward mode.

mod hand;

use std::array;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::join_rows;
use crate::protocol::{Evaluation, Runs};
use crate::random::SplitMix64;
use crate::workload::{Task, Workload, flat_task, task};

pub use hand::{Model, residuals};

/// The wrist, four for each finger, and the forearm.
const BONES: usize = 22;

/// A rotation, a translation, and four angles for each finger.
const POSE_PARAMETERS: usize = 26;

/// How many columns of the Jacobian one pass gives.
pub const BATCH: usize = 8;

/// An input: the arguments of [`residuals()`].
#[allow(missing_docs, reason = "that function defines the fields")]
pub struct Ht {
    pub theta: Vec<f64>,
    pub us: Vec<f64>,
    pub model: Model,
    pub correspondences: Vec<usize>,
    pub points: Vec<[f64; 3]>,
}

/// A tangent of the differentiated arguments.
#[allow(missing_docs, reason = "the fields are named after the arguments")]
pub struct Direction {
    pub theta: Vec<f64>,
    pub us: Vec<f64>,
}

impl Ht {
    /// The benchmark input of this size: a made-up hand.
    pub fn generate(vertices: usize, triangles: usize, points: usize) -> Self {
        let mut random = SplitMix64::default();
        let theta = (0..POSE_PARAMETERS).map(|_| 2.0 * random.uniform() - 1.0).collect();
        let model = generate_model(&mut random, vertices, triangles);
        let correspondences = (0..points).map(|_| random.index(triangles)).collect();
        let targets = (0..points).map(|_| array::from_fn(|_| random.uniform())).collect();
        let us = (0..2 * points).map(|_| 0.5 * random.uniform()).collect();
        Self { theta, us, model, correspondences, points: targets }
    }

    /// Runs the plain function.
    pub fn residuals(&self) -> Vec<f64> {
        residuals(&self.theta, &self.us, &self.model, &self.correspondences, &self.points)
    }

    /// The tangent that gives a column of the Jacobian, or zero beyond the last. A residual depends on
    /// no `us` but its own pair, so one column serves every `u` and one every `v`.
    fn direction(&self, column: usize) -> Direction {
        let first_pose = self.columns() - POSE_PARAMETERS;
        Direction {
            theta: (0..POSE_PARAMETERS).map(|i| f64::from(first_pose + i == column)).collect(),
            us: (0..self.us.len()).map(|i| f64::from(i % 2 == column)).collect(),
        }
    }

    /// The tangent of the residuals in each of `directions`, from one pass.
    pub fn tangents(&self, directions: &[Direction; BATCH]) -> [Vec<f64>; BATCH] {
        let Self { theta, us, model, correspondences, points } = self;
        let theta_tan = directions.each_ref().map(|direction| &direction.theta[..]);
        let us_tan = directions.each_ref().map(|direction| &direction.us[..]);
        residuals::jvp_batch(theta, us, model, correspondences, points, theta_tan, us_tan).1
    }

    fn columns(&self) -> usize {
        if self.us.is_empty() { POSE_PARAMETERS } else { 2 + POSE_PARAMETERS }
    }

    fn jacobian_len(&self) -> usize {
        3 * self.points.len() * self.columns()
    }

    /// Writes the Jacobian by rows.
    fn jacobian_into(&self, jacobian: &mut [f64]) {
        let columns = self.columns();
        for first in (0..columns).step_by(BATCH) {
            let tangents = self.tangents(&array::from_fn(|lane| self.direction(first + lane)));
            for (i, row) in jacobian.chunks_exact_mut(columns).enumerate() {
                for (entry, tangent) in row[first..].iter_mut().zip(&tangents) {
                    *entry = tangent[i];
                }
            }
        }
    }
}

fn generate_model(random: &mut SplitMix64, vertices: usize, triangles: usize) -> Model {
    let mut near_identity = || -> [[f64; 4]; 4] {
        array::from_fn(|i| {
            array::from_fn(|j| f64::from(i == j) + if i < 3 { 0.2 * (random.uniform() - 0.5) } else { 0.0 })
        })
    };
    let base_relatives = (0..BONES).map(|_| near_identity()).collect();
    let inverse_base_absolutes = (0..BONES).map(|_| near_identity()).collect();
    let base_positions =
        (0..vertices).map(|_| [random.uniform(), random.uniform(), random.uniform(), 1.0]).collect();
    let mut weights = vec![0.0; vertices * BONES];
    for row in weights.chunks_exact_mut(BONES) {
        let bone = random.index(BONES);
        row[bone] = random.uniform();
        row[(bone + 1) % BONES] = 1.0 - row[bone];
    }
    Model {
        // Each finger, and the forearm, hangs from the wrist.
        parents: (0..BONES).map(|bone| if bone % 4 == 1 { Some(0) } else { bone.checked_sub(1) }).collect(),
        base_relatives,
        inverse_base_absolutes,
        base_positions,
        weights,
        triangles: (0..triangles).map(|_| array::from_fn(|_| random.index(vertices))).collect(),
        is_mirrored: false,
    }
}

impl Workload for Ht {
    fn plain(&self) -> Option<Box<dyn Task + '_>> {
        Some(task(
            Vec::new(),
            |residuals| *residuals = self.residuals(),
            |residuals| residuals.clone().into(),
        ))
    }

    fn derivative(&self) -> Box<dyn Task + '_> {
        flat_task(self.jacobian_len(), |jacobian| self.jacobian_into(jacobian))
    }
}

/// An input as the protocol sends it.
#[derive(Deserialize)]
struct Nested {
    theta: Vec<f64>,
    us: Vec<[f64; 2]>,
    data: NestedData,
}

#[derive(Deserialize)]
struct NestedData {
    model: NestedModel,
    correspondences: Vec<usize>,
    points: Vec<[f64; 3]>,
}

#[derive(Deserialize)]
struct NestedModel {
    bone_count: usize,
    parents: Vec<isize>,
    base_relatives: Vec<[[f64; 4]; 4]>,
    inverse_base_absolutes: Vec<[[f64; 4]; 4]>,
    base_positions: Vec<[f64; 4]>,
    weights: Vec<Vec<f64>>,
    triangles: Vec<[usize; 3]>,
    is_mirrored: bool,
}

impl Nested {
    fn flatten(self) -> Result<Ht> {
        let Self { theta, us, data: NestedData { model, correspondences, points } } = self;
        let model = model.flatten()?;
        ensure!(theta.len() == POSE_PARAMETERS, "`theta` must have {POSE_PARAMETERS} entries");
        ensure!(correspondences.len() == points.len(), "`correspondences` must have an entry for each point");
        ensure!(
            us.is_empty() || us.len() == points.len(),
            "`us` must be empty, or have a row for each point"
        );
        let bound = if us.is_empty() { model.base_positions.len() } else { model.triangles.len() };
        ensure!(
            correspondences.iter().all(|&index| index < bound),
            "`correspondences` must be below {bound}"
        );
        Ok(Ht { theta, us: us.into_flattened(), model, correspondences, points })
    }
}

impl NestedModel {
    fn flatten(self) -> Result<Model> {
        ensure!(self.bone_count == BONES, "`bone_count` must be {BONES}");
        for (name, length) in [
            ("parents", self.parents.len()),
            ("base_relatives", self.base_relatives.len()),
            ("inverse_base_absolutes", self.inverse_base_absolutes.len()),
        ] {
            ensure!(length == BONES, "`{name}` must have {BONES} entries");
        }
        let ordered = (0..).zip(&self.parents).all(|(bone, parent)| (-1..bone).contains(parent));
        ensure!(ordered, "each of `parents` must be an earlier bone, or -1");
        let vertices = self.base_positions.len();
        let in_mesh = self.triangles.as_flattened().iter().all(|&vertex| vertex < vertices);
        ensure!(in_mesh, "`triangles` must name vertices below {vertices}");
        Ok(Model {
            parents: self.parents.iter().map(|&parent| usize::try_from(parent).ok()).collect(),
            base_relatives: self.base_relatives,
            inverse_base_absolutes: self.inverse_base_absolutes,
            base_positions: self.base_positions,
            weights: join_rows("weights", &self.weights, vertices, BONES)?,
            triangles: self.triangles,
            is_mirrored: self.is_mirrored,
        })
    }
}

pub(super) fn evaluate(function: &str, input: &Value, runs: &Runs) -> Result<Evaluation> {
    let ht = Nested::deserialize(input)?.flatten()?;
    match function {
        "objective" => runs.measure(|| ht.residuals()),
        "jacobian" => {
            let mut jacobian = vec![0.0; ht.jacobian_len()];
            let evaluation = runs.measure(|| ht.jacobian_into(&mut jacobian))?;
            Ok(evaluation.with_output(json!(jacobian.chunks(ht.columns()).collect::<Vec<_>>())))
        }
        _ => bail!("no function `{function}`: expected `objective` or `jacobian`"),
    }
}
