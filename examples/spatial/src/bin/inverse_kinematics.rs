//! Finds the joint angles at which a six-axis arm holds its tool in a given pose.
//!
//! `cargo run --release -p pullback-spatial --bin inverse_kinematics`

use nalgebra::{Isometry3, Matrix6, Translation3, Unit, UnitQuaternion, Vector3, Vector6};
use pullback::autodiff;

/// How many metres a radian of error counts for.
const LEVER: f64 = 0.3;

struct Joint {
    /// From the joint before it.
    offset: Translation3<f64>,
    axis: Unit<Vector3<f64>>,
}

struct Arm {
    joints: [Joint; 6],
    tool: Isometry3<f64>,
}

impl Arm {
    fn new() -> Self {
        let [y, z] = [Vector3::y_axis(), Vector3::z_axis()];
        let joints = [(0.15, z), (0.1, y), (0.45, y), (0.2, z), (0.2, y), (0.1, z)]
            .map(|(length, axis)| Joint { offset: Translation3::new(0.0, 0.0, length), axis });
        Self { joints, tool: Isometry3::translation(0.0, 0.02, 0.08) }
    }

    fn pose(&self, angles: &Vector6<f64>) -> Isometry3<f64> {
        let mut pose = Isometry3::identity();
        for (joint, &angle) in self.joints.iter().zip(angles.iter()) {
            pose *= Isometry3::from_parts(joint.offset, UnitQuaternion::from_axis_angle(&joint.axis, angle));
        }
        pose * self.tool
    }
}

/// The shift and the turn that lead from the target to the tool.
#[autodiff(wrt(angles))]
fn error(angles: &Vector6<f64>, arm: &Arm, target: &Isometry3<f64>) -> Vector6<f64> {
    let gap = target.inv_mul(&arm.pose(angles));
    let shift = gap.translation.vector;
    let turn = gap.rotation.scaled_axis() * LEVER;
    Vector6::new(shift.x, shift.y, shift.z, turn.x, turn.y, turn.z)
}

#[autodiff(reverse, wrt(angles))]
fn cost(angles: &Vector6<f64>, arm: &Arm, target: &Isometry3<f64>) -> f64 {
    0.5 * error(angles, arm, target).norm_squared()
}

/// Levenberg and Marquardt's method, with the cost as its damping.
fn solve(arm: &Arm, target: &Isometry3<f64>, mut angles: Vector6<f64>) -> Vector6<f64> {
    for _ in 0..100 {
        let (cost, gradient) = cost::value_and_grad(&angles, arm, target);
        if gradient.norm() < 1e-12 {
            break;
        }
        let jacobian = error::jacobian(&angles, arm, target);
        let jacobian = Matrix6::from_fn(|row, column| jacobian[[row, column]]);
        let curvature = jacobian.tr_mul(&jacobian) + Matrix6::identity() * (cost + 1e-9);
        angles -= curvature.cholesky().expect("it is damped").solve(&gradient);
    }
    angles
}

fn target() -> Isometry3<f64> {
    Isometry3::new(Vector3::new(0.4, 0.3, 0.5), Vector3::new(0.3, 1.8, -0.2))
}

fn main() {
    let arm = Arm::new();
    let angles = solve(&arm, &target(), Vector6::repeat(0.3));
    println!("angles in degrees: {:.1?}", angles.map(f64::to_degrees).as_slice());
    println!("the tool is off by {:.1e} m", error(&angles, &arm, &target()).norm());
}

#[test]
fn the_tool_reaches_the_target() {
    let arm = Arm::new();
    pullback::assert_gradient!(cost(&Vector6::repeat(0.3), &arm, &target()));
    let reached = arm.pose(&solve(&arm, &target(), Vector6::repeat(0.3)));
    assert!((reached.to_matrix() - target().to_matrix()).norm() < 1e-9);
}
