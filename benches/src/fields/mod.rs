//! Programs from five fields outside GradBench, each written as its user would write it.

pub mod asian_option;
pub mod burgers;
pub mod lennard_jones;
pub mod logistic;
pub mod network;

use crate::random::SplitMix64;
use crate::workload::Program;

/// Each program at its benchmark size, after its title.
pub fn all() -> [(&'static str, Box<dyn Program>); 5] {
    [
        ("logistic regression, 10000 by 50", Box::new(logistic::Logistic::generate(10_000, 50))),
        ("Lennard-Jones energy, 512 atoms", Box::new(lennard_jones::Cluster::generate(8))),
        ("Burgers' equation, 1000 cells, 400 steps", Box::new(burgers::Burgers::generate(1000, 400))),
        ("Asian option, 4000 paths, 52 dates", Box::new(asian_option::AsianOption::generate(4000, 52))),
        ("network 32-64-10, 500 examples", Box::new(network::Network::generate(32, 64, 10, 500))),
    ]
}

fn scaled_normals(random: &mut SplitMix64, count: usize, deviation: f64) -> Vec<f64> {
    random.normals(count).iter().map(|draw| deviation * draw).collect()
}
