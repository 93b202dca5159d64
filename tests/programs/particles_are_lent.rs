//! Helpers that lend an element of a collection which holds no derivative yet.

use pullback::{Differentiable, autodiff};

#[derive(Clone, Copy, Default, Differentiable)]
struct Particle {
    pos: [f64; 2],
    vel: [f64; 2],
    mass: f64,
}

#[derive(Differentiable)]
struct World {
    ps: Vec<Particle>,
}

fn pair_mut<T>(s: &mut [T], i: usize, j: usize) -> (&mut T, &mut T) {
    if i < j {
        let (a, b) = s.split_at_mut(j);
        (&mut a[i], &mut b[0])
    } else {
        let (a, b) = s.split_at_mut(i);
        (&mut b[0], &mut a[j])
    }
}

impl World {
    fn spawn(&mut self) -> &mut Particle {
        self.ps.push(Particle::default());
        self.ps.last_mut().unwrap()
    }

    fn heaviest(&mut self) -> Option<&mut Particle> {
        self.ps.iter_mut().max_by(|a, b| a.mass.total_cmp(&b.mass))
    }

    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let n = self.ps.len();
        (0..n).flat_map(move |i| (0..i).map(move |j| (i, j)))
    }

    fn moving(&self) -> impl Iterator<Item = &Particle> {
        self.ps.iter().filter(|p| p.vel[0] != 0.0)
    }
}

fn kick(a: &mut Particle, b: &mut Particle) {
    for k in 0..2 {
        let d = (a.pos[k] - b.pos[k]).sin();
        a.vel[k] -= d / a.mass;
        b.vel[k] += d / b.mass;
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut w = World { ps: Vec::new() };
    for c in x.chunks(2) {
        let p = w.spawn();
        p.pos = [c[0], c[1]];
        p.mass = 1.0 + c[0] * c[0];
    }
    for (i, j) in w.pairs() {
        let (a, b) = pair_mut(&mut w.ps, i, j);
        kick(a, b);
    }
    w.heaviest().unwrap().vel[1] *= x[0];
    w.moving().map(|p| p.mass * p.vel[0] * p.vel[1]).sum()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
