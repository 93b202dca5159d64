//! A generator struct drawn from inside a sum, in conditions and by a differentiated helper.

use pullback::autodiff;

struct Lcg(u64);

impl Lcg {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }
}

#[autodiff(wrt(mu, sd))]
fn draw(mu: f64, sd: f64, rng: &mut Lcg) -> f64 {
    mu + sd * (rng.uniform() - rng.uniform())
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut rng = Lcg(7);
    let mut s = 0.0;
    for i in 0..20 {
        let _unused = rng.uniform() * x[0];
        if rng.uniform() < 0.6 {
            s += draw(x[i % 6], x[1], &mut rng).powi(2) * rng.uniform();
        }
    }

    let noise: Vec<f64> = x.iter().map(|v| v * rng.uniform()).rev().collect();
    s * rng.uniform() + noise[0] * noise[4]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
