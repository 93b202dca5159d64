//! Sums by key, through each way that an entry can be written.

use pullback::autodiff;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    Long,
    Short,
}

fn group(x: &[f64]) -> HashMap<Side, Vec<f64>> {
    let mut groups: HashMap<Side, Vec<f64>> = HashMap::new();
    for &it in x {
        groups.entry(if it > 0.0 { Side::Long } else { Side::Short }).or_default().push(it * it);
    }
    groups
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut sums = HashMap::new();
    for (i, &it) in x.iter().enumerate() {
        *sums.entry(i % 3).or_insert(0.5) += it.sin();
        sums.entry(i % 2).and_modify(|sum| *sum *= it).or_insert_with(|| it.cos());
        match sums.entry(10 + i / 2) {
            Entry::Occupied(mut entry) => *entry.get_mut() *= it,
            Entry::Vacant(entry) => {
                entry.insert(it + 1.0);
            }
        }
    }
    let replaced = sums.insert(1, x[0] * x[3]).unwrap_or(0.0);
    let removed = sums.remove(&10).unwrap();
    if let Some(sum) = sums.get_mut(&2) {
        *sum *= removed;
    }
    let groups = group(x);
    let longs: f64 = groups[&Side::Long].iter().sum();
    let missing = sums.get(&7).copied().unwrap_or(x[1]);
    replaced * sums[&0] + sums[&1] * sums[&2] + sums[&11] * longs + missing * groups.len() as f64
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
