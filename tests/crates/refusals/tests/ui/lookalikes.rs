//! Types and methods of the user's that the macro takes for the standard ones.

use pullback::{Differentiable, autodiff};

#[derive(Clone, Differentiable)]
struct Bag {
    items: Vec<f64>,
}

impl Bag {
    fn iter(&self) -> impl Iterator<Item = &f64> {
        self.items.iter().rev()
    }
    fn push(&mut self, x: f64) {
        self.items.insert(0, x);
    }
    fn map(self, f: impl Fn(f64) -> f64) -> Self {
        Self { items: self.items.into_iter().map(f).collect() }
    }
    fn unwrap_or(self, default: f64) -> f64 {
        self.items.first().copied().unwrap_or(default)
    }
    fn is_nan(&self) -> f64 {
        self.items[0]
    }
}

impl IntoIterator for Bag {
    type Item = f64;
    type IntoIter = std::vec::IntoIter<f64>;
    fn into_iter(self) -> Self::IntoIter {
        self.items.into_iter()
    }
}

#[autodiff]
fn own_iter(bag: &Bag) -> f64 {
    bag.iter().sum()
}

#[autodiff]
fn own_into_iter(bag: Bag) -> f64 {
    let mut sum = 0.0;
    for x in bag {
        sum += x;
    }
    sum
}

#[autodiff]
fn own_push(bag: &mut Bag, x: f64) {
    bag.push(x);
}

#[autodiff]
fn own_map(bag: Bag) -> Bag {
    bag.map(|x| x * x)
}

#[autodiff]
fn own_unwrap_or(bag: Bag) -> f64 {
    bag.unwrap_or(1.0)
}

#[autodiff]
fn own_predicate(bag: &Bag) -> f64 {
    bag.is_nan()
}

#[derive(Differentiable)]
struct Wrapper {
    bag: Bag,
}

impl std::ops::Deref for Wrapper {
    type Target = Bag;
    fn deref(&self) -> &Bag {
        &self.bag
    }
}

#[autodiff]
fn field_through_deref(wrapper: &Wrapper) -> f64 {
    wrapper.items[0]
}

fn main() {}
