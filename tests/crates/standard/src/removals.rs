//! The edits of `Vec` and `VecDeque` that ask a closure, and selections.

use crate::comparison::tick;
use std::collections::VecDeque;

cases! { |x, n|
    popping_if {
        let mut s = x.to_vec();
        let mut d: VecDeque<f64> = x.iter().copied().collect();
        s.shrink_to(n);
        let a = s.pop_if(|v| { *v *= tick(); *v < n as f64 }).unwrap_or(0.5);
        let b = d.pop_front_if(|v| *v * tick() < n as f64).unwrap_or(0.25);
        let c = d.pop_back_if(|v| *v * tick() > 0.0).unwrap_or(0.125);
        a * b + c + s.iter().chain(&d).map(|v| v * tick()).sum::<f64>()
    }
    deduplicating {
        let mut s = x.to_vec();
        s.push(x[x.len() - 1]);
        s.dedup();
        s.dedup_by(|a, b| { *b += 0.01 * *a; (*a - *b).abs() * tick() < n as f64 });
        s.dedup_by_key(|v| *v * tick() > 0.0);
        s.iter().map(|v| v * tick()).sum()
    }
    splicing {
        let mut s = x.to_vec();
        let a: f64 = s.splice(1..n, [x[0] * x[0], 2.0]).map(|v| v * tick()).sum();
        s.splice(..1, x.iter().map(|v| v * tick()));
        a + s.iter().map(|v| v * tick()).sum::<f64>()
    }
    extracting {
        let mut s = x.to_vec();
        let a: f64 = s.extract_if(n.., |v| { *v *= tick(); *v > 0.0 }).take(2).map(|v| v * tick()).sum();
        a + s.iter().map(|v| v * tick()).sum::<f64>()
    }
    ranges_of_a_queue {
        let mut d: VecDeque<f64> = x.iter().copied().collect();
        d.rotate_left(1);
        d.range_mut(n..).for_each(|v| *v *= tick());
        d.make_contiguous().reverse();
        d.range(..=n).map(|v| v * tick()).sum()
    }
    selecting {
        let mut s = x.to_vec();
        let (below, at, above) = s.select_nth_unstable_by(n, f64::total_cmp);
        *at *= below.iter().sum::<f64>() + above.len() as f64;
        let middle = *s.select_nth_unstable_by_key(n / 2, |v| (v * 3.0) as i64).1;
        s.sort_by_cached_key(|v| (v * tick()) as i64);
        middle + s.iter().map(|v| v * tick()).sum::<f64>()
    }
}
