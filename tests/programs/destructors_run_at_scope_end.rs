//! A constant's destructor runs when its block ends, before the next read.

use pullback::autodiff;
use std::cell::Cell;

struct SetOnDrop<'a>(&'a Cell<f64>);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.set(5.0);
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let scale = Cell::new(1.0_f64);
    let y = {
        let _guard = SetOnDrop(&scale);
        x[0] * x[0]
    };
    y * scale.get()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
