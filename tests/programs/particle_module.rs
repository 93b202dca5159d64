//! An annotated module with a struct of particles, pair forces and a leapfrog step.

use pullback::autodiff;

#[autodiff]
mod sim {
    use pullback::Differentiable;
    #[derive(Clone, Copy, Differentiable)]
    pub struct Body {
        pub q: [f64; 2],
        pub v: [f64; 2],
    }

    fn pull(a: &Body, b: &Body) -> [f64; 2] {
        let d = [b.q[0] - a.q[0], b.q[1] - a.q[1]];
        let r = d[0].hypot(d[1]);
        if r > 2.0 {
            return [0.0; 2];
        }
        d.map(|c| c / (r * r + 0.1))
    }

    pub fn step(bodies: &mut [Body], dt: f64) {
        for i in 0..bodies.len() {
            for j in i + 1..bodies.len() {
                let g = pull(&bodies[i], &bodies[j]);
                for k in 0..2 {
                    bodies[i].v[k] += dt * g[k];
                    bodies[j].v[k] -= dt * g[k];
                }
            }
        }

        for Body { q, v } in bodies.iter_mut() {
            q[0] += dt * v[0];
            q[1] += dt * v[1];
        }
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut b: Vec<_> = x.chunks(2).map(|c| sim::Body { q: [c[0], c[1]], v: [0.0; 2] }).collect();
    for _ in 0..4 {
        sim::step(&mut b, 0.1);
    }
    b.iter().map(|p| p.q[0] * p.v[1]).sum()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
