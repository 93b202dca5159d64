//! `push`, `get` and their like, on the user's types and on standard ones that the macro cannot see.

use pullback::Differentiable;
use pullback::autodiff;
use std::collections::{HashMap, VecDeque};
#[derive(Clone, Default, Differentiable)]
struct Moments {
    n: usize,
    sum: f64,
}
#[autodiff]
impl Moments {
    fn push(&mut self, v: f64) {
        self.n += 1;
        self.sum += v * v;
    }
    fn get(&self, k: usize) -> f64 {
        self.sum * k as f64
    }
    fn clear(&mut self) {
        self.sum *= 0.5;
    }
}
type Row = Vec<f64>;
#[derive(Clone, Default, Differentiable)]
struct Log {
    moments: Moments,
    seen: Vec<f64>,
    window: VecDeque<f64>,
    pair: [f64; 2],
    ids: Vec<usize>,
    #[autodiff(skip)]
    names: Vec<String>,
    #[autodiff(skip)]
    counts: HashMap<usize, usize>,
}
#[autodiff]
fn record(log: &mut Log, m: &mut Moments, row: &mut Row, v: f64) {
    log.moments.push(v);
    m.push(v.sin());
    row.push(v * 2.0);
    log.seen.push(v * v);
    log.seen.insert(0, v);
    log.window.push_back(v);
    log.ids.push(row.len());
    log.names.push("a".to_string());
    log.counts.insert(1, 2);
    log.pair.fill(v);
    log.pair[0] *= m.get(2);
    log.pair.swap(0, 1);
    if row.len() == 3 {
        m.clear();
        log.window.clear();
        let top = log.seen.pop().unwrap();
        log.seen.swap(0, 1);
        row[0] += top * log.seen.remove(2) * row.get(1).copied().unwrap_or(1.0);
    }
}
#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let (mut log, mut m, mut row) = (Log::default(), Moments::default(), Row::new());
    for &v in x {
        record(&mut log, &mut m, &mut row, v);
    }
    row.push(x[0]);
    log.moments.get(1)
        + m.sum
        + row.iter().product::<f64>()
        + log.seen.iter().enumerate().map(|(i, v)| v * i as f64).sum::<f64>()
        + log.window[1] * log.pair[1] * log.ids[2] as f64
}
pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
