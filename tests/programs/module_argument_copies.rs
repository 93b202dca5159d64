//! Helpers in a module that change their by-value arguments and return early from loops.

use pullback::autodiff;

#[autodiff]
mod model {
    fn damp(mut v: [f64; 3], mut k: f64) -> f64 {
        for i in 0..3 {
            k *= 0.9;
            v[i] *= k;
            if v[i] < -0.2 {
                return v[i] * v[0];
            }
        }
        v[0] + v[1] * v[2]
    }

    fn bump(v: &mut f64) -> f64 {
        *v = v.sin() + 1.0;
        *v
    }

    fn mix(a: f64, b: f64, c: f64) -> f64 {
        a * b - c * a
    }

    pub fn total(x: &[f64]) -> f64 {
        let v = [x[0], x[1], x[2]];
        let mut k = x[5];
        let mut s = 0.0;
        for _ in 0..3 {
            s += damp(v, k) * v[1] + mix(k, bump(&mut k), k);
            s += k * bump(&mut k);
        }
        s
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    model::total(x)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
