//! Dijkstra's algorithm, with the distances in a `BinaryHeap` and in a map.

use pullback::{Differentiable, autodiff};
use std::cmp::Ordering;
use std::collections::{BinaryHeap, HashMap};

#[derive(Clone, Copy, PartialEq, Differentiable)]
struct Visit {
    cost: f64,
    node: usize,
}

impl Eq for Visit {}

impl Ord for Visit {
    fn cmp(&self, other: &Self) -> Ordering {
        other.cost.total_cmp(&self.cost)
    }
}

impl PartialOrd for Visit {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

const EDGES: [(usize, usize); 4] = [(0, 1), (1, 2), (0, 2), (2, 3)];

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut settled: HashMap<usize, f64> = HashMap::new();
    let mut frontier = BinaryHeap::from([Visit { cost: 0.0, node: 0 }]);
    let mut waiting = 0.0;
    while let Some(Visit { cost, node }) = frontier.pop() {
        if settled.contains_key(&node) {
            continue;
        }
        settled.insert(node, cost);
        for (&(from, to), length) in EDGES.iter().zip(x) {
            if from == node {
                frontier.push(Visit { cost: cost + length * length, node: to });
            }
        }
        waiting += frontier.peek().map_or(0.0, |next| next.cost);
    }
    let sorted = x.iter().map(|&cost| Visit { cost, node: 0 }).collect::<BinaryHeap<_>>().into_sorted_vec();
    settled[&3] * settled[&1] + waiting * sorted[1].cost
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
