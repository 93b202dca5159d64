//! A simulator owns its generator in a skipped field.

use pullback::{Differentiable, autodiff};

#[derive(Clone)]
struct Rng(u64);

impl Rng {
    fn next(&mut self) -> f64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 11) as f64 / (1u64 << 53) as f64 - 0.5
    }

    fn shuffle(&mut self, v: &mut [usize]) {
        for i in 1..v.len() {
            self.next();
            v.swap(i, self.0 as usize % (i + 1));
        }
    }
}

#[derive(Clone, Differentiable)]
struct Sim {
    #[autodiff(skip)]
    rng: Rng,
    vol: f64,
    cloud: Vec<f64>,
    history: Vec<(usize, f64)>,
}

#[autodiff]
impl Sim {
    fn step(&mut self, t: usize) {
        for p in &mut self.cloud {
            *p += self.vol * self.rng.next() * p.cos();
        }
        let mut order: Vec<usize> = (0..self.cloud.len()).collect();
        self.rng.shuffle(&mut order);
        self.cloud = order.iter().map(|&i| self.cloud[i]).collect();
        self.history.push((t, self.cloud[0]));
    }

    fn finish(self) -> Vec<f64> {
        self.history.into_iter().map(|(t, v)| v * t as f64).collect()
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut s = Sim { rng: Rng(88172645463325252), vol: x[0], cloud: x[1..].to_vec(), history: vec![] };
    (0..4).for_each(|t| s.step(t));
    s.finish().iter().map(|v| v * v).sum()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
