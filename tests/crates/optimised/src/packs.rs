//! Iterations side by side: every kind of value, of access and of sum, in full packs and partial ones.

use crate::{agree, assert_close, assert_reported, at_each_width, floats, slopes};
use pullback::autodiff;

#[test]
fn each_function_here_runs_in_packs() {
    assert_reported(include_str!("packs.rs"), "in packs of");
}

#[autodiff(hessian, wrt(x))]
fn classifier(x: &[f64], rows: &[f64], labels: &[usize]) -> f64 {
    let (mut scores, mut total) = (vec![0.0; 3], 0.0);
    for (row, &label) in rows.chunks_exact(9).zip(labels) {
        for (score, weights) in scores.iter_mut().zip(x.chunks_exact(10)) {
            *score = weights[9] + row.iter().zip(weights).map(|(a, w)| a * w).sum::<f64>();
        }
        let top = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        total += top + scores.iter().map(|score| (score - top).exp()).sum::<f64>().ln() - scores[label];
    }
    total
}

fn labels(len: usize) -> Vec<usize> {
    (0..len).map(|i| i * i % 3).collect()
}

agree!(scratch_buffers_and_rows: classifier(30, |n| &floats(9 * n), &labels(n)));
agree!(scratch_that_is_only_partly_filled: classifier(20, |n| &floats(9 * n), &labels(n)));

#[autodiff(wrt(x))]
fn regression(x: &[f64], rows: &[Vec<f64>], skipped: usize, count: usize) -> f64 {
    let mut total = 0.0;
    for i in 0..count {
        let row = &rows[skipped + i];
        let mean: f64 = row.iter().zip(x).map(|(a, w)| a * w).sum();
        if row.len() > 2 && mean > 0.0 {
            total += row[2] * x[0];
        }
        total += (mean - row[0]).powi(2) / row.len() as f64;
    }
    total
}

fn rows(count: usize, len: impl Fn(usize) -> usize) -> Vec<Vec<f64>> {
    (0..count).map(|i| floats(3 * i + len(i)).split_off(3 * i)).collect()
}

agree!(rows_that_are_vectors: regression(11, |n| &rows(n, |_| 11), 0, n));
agree!(short_rows_from_an_offset: regression(11, |n| &rows(n + 9, |i| if i < 3 { 7 } else { 2 }), 3, n));
agree!(ragged_rows: regression(11, |n| &rows(n, |i| 3 + i / 13), 0, n));

#[test]
#[should_panic(expected = "index out of bounds")]
fn a_missing_row_panics() {
    regression::grad(&floats(3), &rows(20, |_| 3), 1, 20);
}

#[test]
fn second_order_runs_in_packs_too() {
    let (x, rows, labels, direction) = (floats(30), floats(9 * 21), labels(21), &floats(37)[7..]);
    let moved = |by: f64| {
        classifier::grad(
            &x.iter().zip(direction).map(|(x, d)| x + by * d).collect::<Vec<_>>(),
            &rows,
            &labels,
        )
    };
    at_each_width(|| {
        let product = classifier::hvp(&x, &rows, &labels, direction);
        for ((product, above), below) in product.iter().zip(moved(1e-5)).zip(moved(-1e-5)) {
            approx::assert_relative_eq!(*product, (above - below) / 2e-5, epsilon = 1e-6);
        }
    });
}

/// A lane that skips a branch must not index there, and its slope there is infinite.
#[autodiff(wrt(x))]
fn branches(x: &[f64], order: &[usize]) -> f64 {
    let mut total = 0.0;
    for i in 0..x.len() {
        let mut term = x[i] * x[i];
        if i > 0 && x[i] > 0.0 {
            term = x[i].sqrt() * x[i - 1];
        } else if order[i] < x.len() {
            term /= 2.0 + x[order[i]];
        }
        for power in 0..6 {
            term = term * 0.5 + x[0] / (2.0 + term * term + power as f64);
        }
        if term < 0.3 {
            total -= term;
        }
    }
    total
}

agree!(masks: branches(n, |n| &(0..n).map(|i| 2 * i).collect::<Vec<_>>()));

#[autodiff(wrt(x))]
fn many_terms(x: &[f64], n: usize) -> f64 {
    let mut total = 0.1;
    for i in 0..n {
        let mut state = vec![i as f64; x.len()];
        for j in 1..x.len() {
            state[j] = (state[j - 1] * x[j] + 1.0) / (1.5 + x[j]);
            total += state[j] / (3.0 + i as f64 * x[j] * x[j]);
        }
        total -= state[i % x.len()];
    }
    total * total
}

agree!(logged_sums_and_declared_buffers: many_terms(7, |n| n));

#[autodiff]
fn pairs(x: &[f64]) -> f64 {
    let mut total = 0.0;
    for i in 0..x.len() / 3 {
        for j in 0..i {
            let mut apart = [0.0; 3];
            for axis in 0..3 {
                apart[axis] = x[3 * i + axis] - x[3 * j + axis];
            }
            total += 1.0 / (0.1 + apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2]).sqrt();
        }
    }
    total
}

agree!(interleaved_sums_and_small_arrays: pairs(3 * n, |n|));

#[autodiff]
fn stencil(x: &[f64]) -> f64 {
    let (mut u, mut next) = (x.to_vec(), vec![0.0; x.len()]);
    for _ in 0..3 {
        for i in 2..x.len().saturating_sub(1) {
            next[i] = u[i] * (u[i + 1] - u[i - 2]) + u[i + 1] * u[i - 2];
        }
        std::mem::swap(&mut u, &mut next);
    }
    u.iter().map(|u| u * u).sum()
}

agree!(stencils: stencil(n, |n|));

/// With a short lag, an iteration reads what another in its pack would write.
#[autodiff(wrt(x))]
fn lagged(x: &[f64], lag: usize) -> f64 {
    let mut y = x.to_vec();
    for i in 0..y.len().saturating_sub(lag) {
        y[i + lag] = (y[i] * y[i + lag]).abs().max(0.1) / (1.0 + y[i] * y[i]);
    }
    y.iter().rev().map(|y| y / (2.0 + y)).sum()
}

agree!(distances: lagged(41, |n| n));

#[autodiff(wrt(x))]
fn nearest(x: &[f64], points: &[f64]) -> f64 {
    let mut total = 0.0;
    for i in 0..points.len() / 5 {
        let (point, mut least) = (&points[i * 5..(i + 1) * 5], f64::INFINITY);
        for centre in x.chunks_exact(5) {
            least = least.min((0..centre.len()).map(|j| (point[j] - centre[j]).powi(2)).sum::<f64>());
        }
        total += least;
    }
    total
}

agree!(idle_mirrors_and_windows: nearest(20, |n| &floats(5 * n + 1)[1..]));

#[autodiff]
fn log_sum_exp(x: &[f64]) -> f64 {
    x.iter().map(|x| x.exp() / (2.0 + x) / (3.0 + x)).sum::<f64>().ln_1p()
}

agree!(a_gradient_that_is_its_own_scratch: log_sum_exp(n, |n|));

#[autodiff(wrt(x))]
fn buffers_from_a_tuple(x: &[f64], points: &[f64]) -> f64 {
    let mut total = 0.0;
    for point in points.chunks_exact(5) {
        let (mut gaps, mut terms) = (vec![0.0; point.len()], vec![0.0; x.len() / 5]);
        for c in 0..terms.len() {
            let centre = &x[c * 5..(c + 1) * 5];
            for j in 0..gaps.len() {
                gaps[j] = point[j] - centre[j];
            }
            terms[c] = gaps.iter().map(|gap| gap * gap).sum::<f64>();
        }
        total += terms.iter().map(|term| 1.0 / (1.0 + term)).sum::<f64>();
    }
    total
}

agree!(sums_into_windows: buffers_from_a_tuple(15, |n| &floats(5 * n + 1)[1..]));

#[autodiff]
fn arms(x: &[f64]) -> f64 {
    let mut total = 0.0;
    for &x in x {
        let mut t = x;
        for _ in 0..10 {
            if x > 0.0 { t /= 2.0 + x } else { t /= 3.0 + x * t }
        }
        total += 1e3 * t;
    }
    total
}

agree!(both_arms_push: arms(n, |n|));

#[autodiff(wrt(x))]
fn loops_in_arms(x: &[f64], steps: usize) -> f64 {
    let mut total = 0.0;
    for &x in x {
        let mut t = x;
        if x > 0.0 {
            (0..steps).for_each(|_| t = (1.0 + t) / (2.0 + x * t));
        } else {
            (0..steps + 2).for_each(|_| t = (2.0 - t) / (3.0 + x * t));
        }
        total += t * t;
    }
    total
}

agree!(both_arms_claim_blocks: loops_in_arms(n, |n| 5));

#[autodiff(wrt(x))]
fn two_rows(x: &[Vec<f64>], other: usize) -> f64 {
    let mut total = 0.0;
    for i in 1..x[0].len() {
        let mut t = x[0][i] / (2.0 + x[0][i - 1]);
        if other < x.len() {
            t *= x[other][i] / (3.0 + x[other][i - 1]);
        }
        total += t / (2.0 + t * t);
    }
    total
}

#[test]
fn a_row_that_no_lane_reaches_need_not_exist() {
    let x = [floats(21), floats(22)];
    for other in [1, 2, usize::MAX] {
        at_each_width(|| pullback::assert_gradient!(two_rows(&x, other)));
    }
}

#[test]
fn a_caller_reaches_packs_through_the_sweeps() {
    let x = floats(41);
    at_each_width(|| {
        let (value, pullback) = lagged::pullback(&x, 9);
        assert_eq!(value.to_bits(), lagged(&x, 9).to_bits());
        assert_close(&pullback(1.0), &slopes!(lagged(x, 9)));
        assert_close(&lagged::vjp_batch(&x, 9, [0.0, 1.0]).1[1], &slopes!(lagged(x, 9)));
    });
}

#[test]
fn a_lane_that_is_out_of_bounds_panics() {
    let mut labels = labels(20);
    labels[19] = 3;
    at_each_width(|| {
        assert!(std::panic::catch_unwind(|| classifier::grad(&floats(30), &floats(180), &labels)).is_err());
        assert!(std::panic::catch_unwind(|| branches::grad(&floats(20), &[0; 18])).is_err());
    });
}
