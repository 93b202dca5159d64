//! Calibrates the links of a robot arm from measured tool positions, with nalgebra's rotations.

use nalgebra::{Point3, UnitQuaternion, Vector3};
use pullback::{Differentiable, autodiff};

const JOINTS: usize = 6;

pub struct Data {
    readings: Vec<([f64; JOINTS], Point3<f64>)>,
}

#[derive(Differentiable)]
struct Link {
    offset: Vector3<f64>,
    mount: UnitQuaternion<f64>,
    zero: f64,
}

fn tool_position(links: &[Link], angles: &[f64]) -> Point3<f64> {
    let mut position = Point3::origin();
    let mut attitude = UnitQuaternion::identity();
    for (link, angle) in links.iter().zip(angles) {
        attitude =
            attitude * link.mount * UnitQuaternion::from_axis_angle(&Vector3::z_axis(), angle + link.zero);
        position += attitude * link.offset;
    }
    position
}

#[autodiff(reverse, wrt(x))]
pub fn f(x: &[f64], data: &Data) -> f64 {
    let links: Vec<Link> = x
        .chunks_exact(7)
        .map(|p| Link {
            offset: Vector3::new(p[0], p[1], p[2]),
            mount: UnitQuaternion::from_euler_angles(p[3], p[4], p[5]),
            zero: p[6],
        })
        .collect();
    data.readings.iter().map(|(angles, seen)| (tool_position(&links, angles) - seen).norm_squared()).sum()
}

pub fn setup() -> (Vec<f64>, Data) {
    let reading = |k: usize| {
        let t = k as f64;
        (std::array::from_fn(|j| (0.7 * t + j as f64).sin()), Point3::new(t.cos(), t.sin(), 0.5))
    };
    let x = (0..7 * JOINTS).map(|i| 0.4 * (1.7 * i as f64).cos()).collect();
    (x, Data { readings: (0..1000).map(reading).collect() })
}
