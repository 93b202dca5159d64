//! Maps with text for keys, and with structs, maps and objects for values.

use pullback::{Differentiable, autodiff};
use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Copy, Differentiable)]
struct Species {
    amount: f64,
    mass: f64,
}

#[autodiff]
trait Law {
    fn rate(&self, constants: &HashMap<&str, f64>) -> f64;
}

#[derive(Differentiable)]
struct Arrhenius(f64);

#[autodiff]
impl Law for Arrhenius {
    fn rate(&self, constants: &HashMap<&str, f64>) -> f64 {
        constants["factor"] * (-self.0 / constants["heat"]).exp()
    }
}

fn react(species: &mut BTreeMap<String, Species>, name: &str, rate: f64) {
    species.get_mut(name).unwrap().amount *= 1.0 - rate;
    species.entry(format!("{name}+")).or_insert(Species { amount: 0.0, mass: rate }).amount += rate;
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let constants = HashMap::from([("factor", x[0]), ("heat", 2.0 + x[1])]);
    let mut laws: BTreeMap<&str, Box<dyn Law>> = BTreeMap::new();
    laws.insert("a", Box::new(Arrhenius(x[2])));
    laws.insert("b", Box::new(Arrhenius(x[3])));
    let mut species = BTreeMap::new();
    let mut table: HashMap<usize, HashMap<usize, f64>> = HashMap::new();
    for (at, (name, law)) in laws.iter().enumerate() {
        species.insert(name.to_string(), Species { amount: x[at], mass: x[at + 2] });
        react(&mut species, name, law.rate(&constants));
        table.entry(0).or_default().insert(at, species[*name].amount);
    }
    species.values().map(|it| it.amount * it.mass).sum::<f64>() + table[&0][&0] * table[&0][&1]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
