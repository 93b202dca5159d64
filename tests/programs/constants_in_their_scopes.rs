//! Items that share a name, an open range of a table, and a constant that borrows from a temporary.

use pullback::autodiff;

const GAIN: f64 = 3.0;
const TABLE: [f64; 4] = [1.0, 0.5, 2.0, -1.0];

fn weights(first: f64) -> Vec<f64> {
    vec![0.0, first, 2.0]
}

fn trim(skipped: usize, weights: &[f64]) -> &[f64] {
    &weights[skipped..]
}

#[autodiff]
fn line(row: &[f64], t: f64) -> f64 {
    row[0] + row[1] * t
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut total = if x[0] > 1.0 {
        const GAIN: f64 = 2.0;
        const TWICE: f64 = 2.0 * GAIN;
        use std::f64::consts::E as BASE;
        #[autodiff]
        fn bend(t: f64) -> f64 {
            t.sin() * GAIN
        }
        bend(x[0]) * TWICE + BASE
    } else {
        const GAIN: f64 = 0.5;
        const TWICE: f64 = 2.0 * GAIN;
        use std::f64::consts::PI as BASE;
        #[autodiff]
        fn bend(t: f64) -> f64 {
            t * t
        }
        let inner = {
            const GAIN: usize = 2;
            assert!(x.len() >= GAIN);
            vec![x[1]; GAIN].iter().product::<f64>()
        };
        bend(x[0] * GAIN) * TWICE + BASE * inner
    };
    for at in 0..2 {
        total *= line(&TABLE[at..], x[at]) + line(&TABLE[at..=at + 1], total);
    }
    for (weight, x) in trim(1, &weights(0.25)).iter().zip(x) {
        total += weight * x;
    }
    total * GAIN + line(trim(0, trim(1, &weights(GAIN))), x[1])
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3], &[1.9, 0.4]];
