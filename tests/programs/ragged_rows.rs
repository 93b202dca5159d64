//! Ragged rows that are cloned, swapped, flattened and transposed.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut rows: Vec<Vec<f64>> = vec![vec![x[0]]];
    for i in 1..5 {
        let mut r = rows[i - 1].clone();
        r.push(x[i]);
        for j in (1..i).rev() {
            r[j] *= r[j - 1] + x[5];
        }
        rows.push(r);
    }

    rows.swap(1, 3);
    rows[0] = rows[4][1..].to_vec();
    rows[4][1] *= 2.0;
    let column: Vec<f64> = rows.iter().filter_map(|r| r.get(2)).cloned().collect();
    rows.into_iter().flatten().map(f64::sin).sum::<f64>() * column.iter().sum::<f64>()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
