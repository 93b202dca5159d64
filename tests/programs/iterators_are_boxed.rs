//! Iterators that come out of a recursion or an object, or go into one.

use pullback::{Differentiable, autodiff};

#[derive(Differentiable)]
struct Bough {
    weight: f64,
    twigs: Vec<Bough>,
}

impl Bough {
    fn grown(weights: &mut impl Iterator<Item = f64>, depth: usize) -> Self {
        let weight = weights.next().unwrap_or(0.5);
        Self { weight, twigs: (0..depth).map(|_| Self::grown(weights, depth - 1)).collect() }
    }

    fn boughs(&self) -> Box<dyn Iterator<Item = &Bough> + '_> {
        Box::new(std::iter::once(self).chain(self.twigs.iter().flat_map(|twig| twig.boughs())))
    }
}

#[autodiff]
trait Schedule {
    fn payments(&self) -> Box<dyn Iterator<Item = f64> + '_>;
}

#[derive(Differentiable)]
struct Annuity(f64);

struct Perpetuity;

#[autodiff]
impl Schedule for Annuity {
    fn payments(&self) -> Box<dyn Iterator<Item = f64> + '_> {
        Box::new((1..4).map(|year| self.0.powi(year)))
    }
}

#[autodiff]
impl Schedule for Perpetuity {
    fn payments(&self) -> Box<dyn Iterator<Item = f64> + '_> {
        Box::new(std::iter::repeat(0.25))
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut tree = Bough::grown(&mut x.iter().copied(), 2);
    let total: f64 = tree.boughs().map(|bough| bough.weight.sin()).sum();
    tree.weight *= total;
    let mut value = tree.boughs().fold(0.0, |sum, bough| 0.5 * sum + bough.weight);
    let schedules: [Box<dyn Schedule>; 2] = [Box::new(Annuity(x[2])), Box::new(Perpetuity)];
    for schedule in &schedules {
        let mut payments = schedule.payments();
        value *= payments.next().unwrap();
        value += payments.zip(x).map(|(payment, rate)| payment * rate).sum::<f64>();
    }
    value
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
