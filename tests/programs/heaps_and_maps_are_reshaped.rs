//! Methods that change much of a heap or a map at once, and keys that are generic or cannot be printed.

use pullback::{Differentiable, autodiff};
use std::cmp::Ordering;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::hash::Hash;

#[derive(Clone, Copy, PartialEq, Differentiable)]
struct Bid(f64);

impl Eq for Bid {}

impl Ord for Bid {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Bid {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Grade {
    Low,
    Middle,
    High,
}

#[derive(Differentiable)]
struct Stock(BTreeMap<Grade, f64>);

#[derive(Differentiable)]
struct Tally<Label> {
    weights: HashMap<Label, f64>,
}

impl<Label: Hash + Eq> Tally<Label> {
    fn weight_of(&self, label: &Label) -> f64 {
        self.weights[label].sin()
    }
}

type Prices = HashMap<&'static str, f64>;

fn weigh(tally: &Tally<&'static str>, label: &'static str) -> f64 {
    tally.weight_of(&label)
}

fn memoised(depth: u32, rate: f64, known: &mut HashMap<u32, f64>) -> f64 {
    if let Some(&value) = known.get(&depth) {
        return value;
    }
    let value = if depth < 2 {
        rate
    } else {
        rate * memoised(depth - 1, rate, known) + memoised(depth - 2, rate, known)
    };
    *known.entry(depth).or_insert(value)
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut bids = BinaryHeap::from([Bid(0.3 * x[0])]);
    bids.extend(x.iter().map(|x| Bid(x * x)));
    let mut late: BinaryHeap<Bid> = x.iter().map(|x| Bid(x.sin())).collect();
    bids.append(&mut late);
    bids.retain(|bid| bid.0 > 0.1);
    let best = bids.pop().unwrap().0;
    let rest = bids.drain().fold(0.0, |sum, bid| 0.5 * sum + bid.0);

    let mut stock = Stock(BTreeMap::new());
    stock.0.insert(Grade::Low, x[0]);
    stock.0.insert(Grade::Middle, x[1]);
    stock.0.insert(Grade::High, x[2]);
    let mut upper = stock.0.split_off(&Grade::Middle);
    let middle = match upper.first_entry() {
        Some(entry) => entry.remove(),
        None => 0.0,
    };

    let mut weights = Prices::new();
    weights.insert("tea", middle * stock.0[&Grade::Low] * upper[&Grade::High]);
    best * rest + weigh(&Tally { weights }, "tea") + memoised(4, x[3], &mut HashMap::new())
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
