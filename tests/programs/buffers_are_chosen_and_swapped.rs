//! Functions that choose what they lend, and references that trade places.

use pullback::autodiff;

fn pick<'a>(a: &'a mut Vec<f64>, b: &'a mut Vec<f64>, first: bool) -> &'a mut Vec<f64> {
    if first { a } else { b }
}

fn smallest(v: &mut [f64]) -> &mut f64 {
    let mut k = 0;
    for i in 1..v.len() {
        if v[i] < v[k] {
            k = i;
        }
    }
    &mut v[k]
}

fn find(v: &mut [(u32, f64)], key: u32) -> Option<&mut f64> {
    for (k, x) in v.iter_mut() {
        if *k == key {
            return Some(x);
        }
    }
    None
}

fn entry(v: &mut Vec<(u32, f64)>, key: u32) -> &mut f64 {
    let i = match v.iter().position(|e| e.0 == key) {
        Some(i) => i,
        None => {
            v.push((key, 0.0));
            v.len() - 1
        }
    };
    &mut v[i].1
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let (mut pos, mut neg) = (Vec::new(), Vec::new());
    for &v in x {
        pick(&mut pos, &mut neg, v > 0.0).push(v);
    }
    *smallest(&mut pos) *= 3.0;
    let mut t = Vec::new();
    for (i, v) in x.iter().enumerate() {
        *entry(&mut t, i as u32 % 4) += v * v;
    }
    if let Some(v) = find(&mut t, 1) {
        *v = v.sqrt();
    }
    let (mut cur, mut next) = (&mut pos, &mut neg);
    for _ in 0..3 {
        next[0] += cur[1] * cur[0];
        std::mem::swap(&mut cur, &mut next);
    }
    pos[0] * neg[0] + t.iter().map(|e| e.1).product::<f64>()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
