//! The spot size of a lens, by rays that may miss a surface. Vectors are arrays, with free functions.

use pullback::{Differentiable, autodiff};

type Triple = [f64; 3];

pub struct Data {
    indices: Vec<f64>,
    pupil: Vec<(f64, f64)>,
    screen: f64,
}

#[derive(Clone, Copy, Differentiable)]
struct Ray {
    origin: Triple,
    direction: Triple,
}

#[derive(Differentiable)]
struct Surface {
    curvature: f64,
    vertex: f64,
}

fn dot(a: Triple, b: Triple) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn mix(s: f64, a: Triple, t: f64, b: Triple) -> Triple {
    std::array::from_fn(|k| s * a[k] + t * b[k])
}

fn root(square: f64) -> Option<f64> {
    (square > 0.0).then(|| square.sqrt())
}

impl Surface {
    fn refract(&self, ray: Ray, ratio: f64) -> Option<Ray> {
        let c = self.curvature;
        let from = [ray.origin[0], ray.origin[1], ray.origin[2] - self.vertex];
        let sag = c * dot(from, from) - 2.0 * from[2];
        let lead = ray.direction[2] - c * dot(from, ray.direction);
        let incidence = root(lead * lead - c * sag)?;
        let distance = sag / (lead + incidence);
        let hit = mix(1.0, from, distance, ray.direction);
        let normal = [-c * hit[0], -c * hit[1], 1.0 - c * hit[2]];
        let exit = root(1.0 - ratio * ratio * (1.0 - incidence * incidence))?;
        Some(Ray {
            origin: [hit[0], hit[1], hit[2] + self.vertex],
            direction: mix(ratio, ray.direction, exit - ratio * incidence, normal),
        })
    }
}

fn trace(mut ray: Ray, surfaces: &[Surface], indices: &[f64]) -> Option<Ray> {
    for (surface, pair) in surfaces.iter().zip(indices.windows(2)) {
        ray = surface.refract(ray, pair[0] / pair[1])?;
    }
    Some(ray)
}

#[autodiff(reverse, wrt(x))]
pub fn f(x: &[f64], data: &Data) -> f64 {
    let surfaces: Vec<_> = x.chunks_exact(2).map(|p| Surface { curvature: p[0], vertex: p[1] }).collect();
    let mut spot = 0.0;
    for &(u, v) in &data.pupil {
        let ray = Ray { origin: [u, v, -1.0], direction: [0.0, 0.0, 1.0] };
        let Some(Ray { origin, direction }) = trace(ray, &surfaces, &data.indices) else { continue };
        let [across, up, _] = mix(1.0, origin, (data.screen - origin[2]) / direction[2], direction);
        spot += across * across + up * up;
    }
    spot
}

pub fn setup() -> (Vec<f64>, Data) {
    let spiral = |k: usize| {
        let (sin, cos) = (2.4 * k as f64).sin_cos();
        let radius = (k as f64 / 1500.0).sqrt();
        (radius * cos, radius * sin)
    };
    let x = vec![0.2, 0.0, -0.02, 0.5, -0.15, 1.2, 0.2, 1.4, 0.05, 2.2, -0.22, 2.7];
    let indices = vec![1.0, 1.62, 1.0, 1.6, 1.0, 1.62, 1.0];
    (x, Data { indices, pupil: (0..1500).map(spiral).collect(), screen: 12.0 })
}
