//! rayon's chains. Their sums have no fixed order, so these collect.

use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

cases! { |x, n|
    zip_draws_nothing_in_vain {
        let calls = AtomicUsize::new(0);
        let all: Vec<f64> = x
            .par_iter()
            .map(|v| {
                calls.fetch_add(1, Relaxed);
                v * v
            })
            .zip(1..n + 1)
            .map(|(v, i)| v * i as f64)
            .collect();
        all.iter().sum::<f64>() * calls.load(Relaxed) as f64
    }
    chunks_keep_their_order {
        let all: Vec<f64> =
            x.par_chunks(n).enumerate().flat_map_iter(|(i, s)| s.iter().map(move |v| v * i as f64)).collect();
        all.iter().fold(0.0, |sum, v| 0.5 * sum + v)
    }
    empty_sums { x[n..].par_windows(6).map(|s| s[0] * s[5]).sum() }
    chains_stand_anywhere {
        let squares = x.par_iter().map(|v| v * v);
        let all: Vec<f64> = squares.zip_eq(x.par_iter().rev()).map(|(a, b)| a * b).collect();
        let most = x.par_iter().copied().reduce(|| f64::MIN, f64::max).max(0.0);
        let least = *x.par_iter().min_by(|a, b| a.total_cmp(b)).unwrap();
        all[n] * (most - least).sin() / x.par_iter().filter(|v| **v > 0.0).count().max(1) as f64
    }
    threads_keep_states {
        let mut all = vec![x[0]];
        let scratch = || vec![0.0; 2];
        x.par_iter().map_init(scratch, |s, v| { s[1] = v * v; s[1] }).collect_into_vec(&mut all);
        all.par_extend(x[n..].par_iter().map_with(2.0, |by, v| v * *by));
        all.par_sort_by(f64::total_cmp);
        all.par_iter_mut().for_each_with(x[0], |by, v| *v *= *by);
        all.par_iter_mut().for_each_init(|| x[1], |by, v| *v += *by);
        all.iter().fold(0.0, |sum, v| 0.5 * sum + v)
    }
    reductions_keep_their_order {
        let steps = x.par_iter().map(|&v| (v.signum(), v.floor()));
        let (scale, shift) = steps.reduce(|| (1.0, 0.0), |(a, b), (c, d)| (a * c, b * c + d));
        let all = x.par_iter().map(|&v| vec![v * v]).reduce(Vec::new, |mut a, b| { a.extend(b); a });
        all.iter().fold(shift, |sum, v| 0.5 * scale * sum + v)
    }
    folds_are_reduced {
        let most = x[n..].par_iter().fold(|| 0.0, |most: f64, v| most.max(v * v)).reduce(|| 0.0, f64::max);
        let least = x.par_iter().fold_with(9.0, |least: f64, v| least.min(v.exp())).reduce_with(f64::min);
        most * least.unwrap()
    }
}

#[pullback::autodiff]
fn reduced(x: &[f64], case: u8) -> f64 {
    let items = x.par_iter().copied();
    match case {
        0 => items.reduce(|| 1.0, |a, b| a + b),
        1 => items.reduce(|| 0.0, |sum, v| sum + v * v),
        _ => items.reduce(|| 0.0, |sum, v| 0.5 * sum + v),
    }
}

#[test]
fn a_reduction_that_depends_on_the_splits_has_no_derivative() {
    for case in 0..3 {
        for outcome in [
            std::panic::catch_unwind(|| reduced::grad(&[2.0, 3.0], case)[0]),
            std::panic::catch_unwind(|| reduced::jvp(&[2.0, 3.0], case, &[1.0, 0.0]).1),
        ] {
            let message = outcome.unwrap_err().downcast::<&str>().unwrap();
            assert!(message.contains("how rayon splits"), "case {case}: {message}");
        }
    }
}
