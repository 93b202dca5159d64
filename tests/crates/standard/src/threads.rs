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
}
