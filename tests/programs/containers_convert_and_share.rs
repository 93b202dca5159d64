//! Values pass through boxed slices, arrays, `Vec::from` and `Rc`.

use pullback::autodiff;
use std::rc::Rc;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut boxed = x.to_vec().into_boxed_slice();
    boxed[0] *= boxed[1];
    let tail = Vec::from(&x[1..]);
    let squares = Vec::from_iter(x.iter().map(|v| v * v));
    let owned: [f64; 3] = x[..3].try_into().unwrap();
    let lent: &[f64; 2] = x[3..5].try_into().unwrap();
    let shared = Rc::new(x.to_vec());
    let other = shared.clone();
    boxed[0] * tail[1] * squares[2] + owned[1] * lent[1] + shared[0] * other[1]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
