//! Merging two sorted runs with peekable iterators.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let (mut l, mut r) = (x[..3].to_vec(), x[3..].to_vec());
    l.sort_by(f64::total_cmp);
    r.sort_by(|a, b| a.partial_cmp(b).unwrap());
    let (mut l, mut r) = (l.into_iter().peekable(), r.into_iter().peekable());
    let mut s = 0.0;
    while let (Some(&a), Some(&b)) = (l.peek(), r.peek()) {
        s = 0.5 * s + if a < b { l.next().unwrap() * b } else { r.next().unwrap().sin() };
    }

    s + l.chain(r).sum::<f64>()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
