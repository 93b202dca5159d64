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
    bag.iter().count() as f64 // error
}

#[autodiff]
fn own_into_iter(bag: Bag) -> f64 {
    let mut sum = 0.0;
    for x in bag { // error
        sum += x;
    }
    sum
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
    wrapper.items[0] // error
}

fn main() {}
