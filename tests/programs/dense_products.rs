//! Matrix products on flat buffers and nested rows, with odd sizes, in place and transposed.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let n = 13;
    let a: Vec<f64> = (0..n * n).map(|i| (x[i % 6] + i as f64).sin() * 0.3).collect();
    let mut c = vec![0.0; n * n];
    for i in 0..n {
        for k in 0..n {
            for j in 0..n {
                c[i * n + j] += a[i * n + k] * a[k * n + j];
            }
        }
    }

    for i in 0..n {
        for k in 0..n {
            let m = c[i * n + k] * 0.2;
            for j in 0..n {
                c[i * n + j] -= m * c[k * n + j];
            }
        }
    }

    let mut r: Vec<Vec<f64>> = c.chunks(n).map(|r| r.to_vec()).collect();
    for i in 0..n {
        for k in 0..=i {
            for j in 0..n {
                r[i][j] += 0.1 * r[k][j] * r[k][n - 1 - j];
            }
        }
    }

    let mut s = 0.0;
    for i in 0..n {
        for j in 0..n {
            s += r[i][j] * r[j][i] * a[j];
        }
    }
    s
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
