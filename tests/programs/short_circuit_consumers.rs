//! `reduce`, `try_fold`, `find_map`, `map_while`, `last` and `rposition`.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let a = x.iter().copied().reduce(|p, q| p.hypot(q)).unwrap();
    let b = x.iter().try_fold(1.0, |s, v| if *v > -1.0 { Some(s * v) } else { None }).unwrap_or(x[0]);
    let c = x.windows(2).find_map(|w| (w[0] > w[1]).then_some(w[0] / w[1])).unwrap_or(0.0);
    let d = x.iter().map_while(|v| (*v > -1.0).then(|| v.exp())).last().unwrap_or(1.0);
    let i = x.iter().rposition(|v| *v < 0.0).unwrap();
    a * b + c * d * x[i]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
