//! What consumers give, and what they leave in the iterator.

use crate::comparison::tick;
use pullback::{Differentiable, stop_gradient};
use std::cmp::Ordering;

/// Its `Ord` is the reverse of its `PartialOrd`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Differentiable)]
pub struct Contrary(pub i64);

impl Ord for Contrary {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }
}

cases! { |x, n|
    from_both_ends {
        let mut it = x.iter().map(|v| v * tick());
        let a = it.next().unwrap_or(0.0) + it.next_back().unwrap_or(0.0) + it.nth(n).unwrap_or(0.0);
        a * it.len() as f64 + it.last().unwrap_or(0.0)
    }
    jumping {
        let mut it = x.iter().copied();
        let a = it.nth(n).unwrap_or(0.0) * tick() + it.nth(1).unwrap_or(0.0);
        a + it.clone().count() as f64 + it.last().unwrap_or(0.0) * tick()
    }
    searching_from_the_front {
        let mut it = x.iter().map(|v| v * tick());
        let a = it.find(|v| *v > n as f64).unwrap_or(0.0);
        let b = it.position(|v| v > 0.0).unwrap_or(9) as f64;
        let c = it.find_map(|v| (v < 0.0).then_some(v)).unwrap_or(0.0);
        a * b + c + it.sum::<f64>()
    }
    searching_from_the_back {
        let mut it = x.iter().map(|v| v * tick());
        let a = it.rfind(|v| *v > n as f64).unwrap_or(0.0);
        let b = it.rposition(|v| v < 0.0).unwrap_or(9) as f64;
        a * b + it.sum::<f64>()
    }
    testing {
        let mut it = x.iter().map(|v| v * tick());
        let flags = u8::from(it.any(|v| v > n as f64)) + 2 * u8::from(it.all(|v| v > 0.0));
        f64::from(flags) + it.sum::<f64>()
    }
    folding {
        let mut sum = x.iter().fold(0.0, |sum, v| sum * 0.5 + v * tick());
        x.iter().rev().take(n).for_each(|v| sum += v * tick());
        sum + x.iter().rfold(0.0, |sum, v| sum * 0.5 + v) + x.iter().map(|v| v * tick()).count() as f64
    }
    empty_sum { x.iter().skip(n).sum() }
    empty_product { x.iter().skip(n).product() }
    trying {
        let mut it = x.iter();
        let a = it.try_fold(0.0, |sum, v| (*v < n as f64).then(|| sum + v * tick()));
        let b: Option<()> = it.try_for_each(|v| (v * tick() > 0.0).then_some(()));
        a.unwrap_or(0.5) + f64::from(b.is_some()) + it.sum::<f64>()
    }
    collecting_until_a_failure {
        let mut it = x.iter().map(|v| (*v < n as f64).then(|| v * tick()));
        let all: Option<Vec<f64>> = it.by_ref().collect();
        let sum: Option<f64> = it.sum();
        all.map_or(0.5, |all| all.iter().sum::<f64>()) + sum.unwrap_or(0.25)
    }
    dividing {
        let (small, large): (Vec<f64>, Vec<f64>) = x.iter().copied().partition(|v| v * tick() < n as f64);
        let (a, b): (Vec<f64>, Vec<f64>) = small.iter().zip(&large).map(|(a, b)| (a * tick(), *b)).unzip();
        a.iter().chain(&b).map(|v| v * tick()).sum()
    }
    ties_by_order {
        let coarse = |a: &(usize, &f64), b: &(usize, &f64)| (a.0 % (n + 1)).cmp(&(b.0 % (n + 1)));
        let most = x.iter().enumerate().max_by(coarse).map_or(0.0, |(_, v)| *v);
        most * tick() + x.iter().enumerate().min_by(coarse).map_or(0.0, |(_, v)| *v)
    }
    extremes_with_nan_and_zeros {
        let order = |a: &f64, b: &f64| a.partial_cmp(b).unwrap_or(Ordering::Equal);
        let it = x.iter().copied().skip(n / 2);
        match n % 2 { 0 => it.max_by(order), _ => it.min_by(order) }.unwrap()
    }
    running_extremes {
        let it = x.iter().copied().skip(n / 2);
        match n % 2 { 0 => it.reduce(f64::max), _ => it.reduce(f64::min) }.unwrap() + 1.0
    }
    ties_by_key {
        let most = x.iter().max_by_key(|v| **v as i64 / (n as i64 + 1)).unwrap();
        most * tick() + x.iter().min_by_key(|v| **v as i64 / (n as i64 + 1)).unwrap()
    }
    keys_are_compared_by_ord {
        let most = x.iter().max_by_key(|v| Contrary(stop_gradient(**v) as i64)).unwrap();
        most * tick() + x.iter().min_by_key(|v| Contrary(stop_gradient(**v) as i64)).unwrap()
    }
    items_are_compared_by_ord {
        let most = x.iter().map(|v| Contrary(stop_gradient(*v) as i64)).max().unwrap();
        x[0] * most.0 as f64 + x[1] * x.iter().map(|v| *v as i64).min().unwrap() as f64
    }
    measuring {
        let mut it = x.iter().inspect(|_| _ = tick()).step_by(2).skip(n / 4).take(n).peekable();
        let first = it.peek().map_or(0.0, |v| **v);
        first * it.len() as f64
    }
    remainders {
        let mut all = x.to_vec();
        all.chunks_exact_mut(n).into_remainder().fill(x[0]);
        let rest = all.chunks_exact(n).remainder();
        rest.iter().map(|v| v * tick()).sum()
    }
}
