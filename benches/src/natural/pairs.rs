//! The Lennard-Jones energy of all pairs of atoms, over flat coordinates.

use pullback::autodiff;

pub struct Data {
    depth: f64,
}

#[autodiff(reverse, wrt(x))]
pub fn f(x: &[f64], data: &Data) -> f64 {
    let atoms = x.len() / 3;
    let mut energy = 0.0;
    for i in 0..atoms {
        for j in i + 1..atoms {
            let square: f64 = (0..3).map(|k| (x[3 * i + k] - x[3 * j + k]).powi(2)).sum();
            let attraction = 1.0 / (square * square * square);
            energy += 4.0 * data.depth * (attraction * attraction - attraction);
        }
    }
    energy
}

pub fn setup() -> (Vec<f64>, Data) {
    let atom =
        |i: u32| [i % 6, i / 6 % 6, i / 36].map(|at| 1.1 * f64::from(at) + 0.05 * f64::from(i + at).sin());
    ((0..216).flat_map(atom).collect(), Data { depth: 0.9 })
}
