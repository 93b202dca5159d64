//! Clones whose derivatives are those of their originals, until one of the two changes.

use pullback::{Differentiable, autodiff};
use std::rc::Rc;

#[derive(Clone, Differentiable)]
struct Stack {
    items: Vec<f64>,
}

#[inline(never)]
fn entry(table: Rc<Vec<f64>>, i: usize) -> f64 {
    table[i].sin()
}

#[inline(never)]
fn grown(mut stack: Stack, item: f64) -> Stack {
    stack.items[0] *= item;
    stack.items.push(item);
    stack
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut table = Rc::new(x.to_vec());
    let mut sum = 0.0;
    for i in 0..3 {
        let same = Rc::clone(&table);
        sum += same[i] * entry(table.clone(), i + 1);
    }
    let old = Rc::clone(&table);
    table = Rc::new(vec![sum; 2]);
    let stack = Stack { items: vec![old[1] * table[1]] };
    let longer = grown(stack.clone(), x[4]);
    longer.items.iter().product::<f64>() + stack.items[0]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
