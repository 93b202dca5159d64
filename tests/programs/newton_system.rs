//! Newton's method with an elimination that may fail.

use pullback::autodiff;

type Matrix = Vec<Vec<f64>>;

#[autodiff]
fn solve(mut a: Matrix, mut b: Vec<f64>) -> Option<Vec<f64>> {
    let n = b.len();
    for k in 0..n {
        let p = (k..n).max_by(|&i, &j| a[i][k].abs().total_cmp(&a[j][k].abs()))?;
        if a[p][k] == 0.0 {
            return None;
        }
        a.swap(k, p);
        b.swap(k, p);
        let (top, rest) = a.split_at_mut(k + 1);
        let row = &top[k];
        for (i, r) in rest.iter_mut().enumerate() {
            let m = r[k] / row[k];
            r.iter_mut().zip(row).skip(k).for_each(|(e, p)| *e -= m * p);
            b[k + 1 + i] -= m * b[k];
        }
    }
    for i in (0..n).rev() {
        b[i] = (b[i] - (i + 1..n).map(|j| a[i][j] * b[j]).sum::<f64>()) / a[i][i];
    }
    Some(b)
}

#[autodiff]
fn newton(sys: impl Fn(&[f64]) -> (Vec<f64>, Matrix), mut v: Vec<f64>) -> Result<Vec<f64>, String> {
    for it in 0..50 {
        let (r, j) = sys(&v);
        if r.iter().all(|e| e.abs() < 1e-14) {
            return Ok(v);
        }
        let d = solve(j, r).ok_or_else(|| format!("singular at {it}"))?;
        v.iter_mut().zip(d).for_each(|(v, d)| *v -= d);
    }
    Err("no convergence".into())
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let v = newton(
        |v| {
            (
                vec![v[0].exp() + v[0] - 0.3 * v[1] - x[0], 2.0 * v[1] - x[2] * v[0] - x[1]],
                vec![vec![v[0].exp() + 1.0, -0.3], vec![-x[2], 2.0]],
            )
        },
        vec![0.0; 2],
    )
    .unwrap();
    v[0] * v[1]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
