//! `let else`, `if let` chains, labelled blocks and `ref mut` bindings.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let [first, .., last] = x else { return 0.0 };
    let mut pair = (*first, Some(*last));
    if let (a, Some(ref mut b)) = pair
        && a > 0.0
    {
        *b *= a;
    }

    let r = 'find: {
        for w in x.windows(2) {
            if let Some(b) = pair.1
                && w[1] > b
            {
                break 'find w[0] * b;
            }
        }
        x[2]
    };
    let v;
    let mut t = r;
    v = loop {
        t = t * 0.5 + x[3] * 0.01;
        if t.abs() < 0.1 {
            break t * r;
        }
    };
    v + pair.1.unwrap()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
