//! Folds a chain of atoms. The forces are the gradient of its energy, which is written with glam.
//!
//! `cargo run --release -p pullback-spatial --bin force_field`

use glam::DVec3;
use pullback::autodiff;

struct ForceField {
    bond_length: f64,
    bond_stiffness: f64,
    bend_cosine: f64,
    bend_stiffness: f64,
    torsion_barrier: f64,
    /// Lennard-Jones's two parameters.
    diameter: f64,
    well_depth: f64,
}

/// Roughly that of an alkane, in ångströms and kilocalories a mole.
const ALKANE: ForceField = ForceField {
    bond_length: 1.54,
    bond_stiffness: 260.0,
    bend_cosine: -0.407,
    bend_stiffness: 75.0,
    torsion_barrier: 1.4,
    diameter: 3.95,
    well_depth: 0.09,
};

impl ForceField {
    fn bond(&self, a: DVec3, b: DVec3) -> f64 {
        self.bond_stiffness * (a.distance(b) - self.bond_length).powi(2)
    }

    fn bend(&self, a: DVec3, corner: DVec3, b: DVec3) -> f64 {
        let cosine = (a - corner).normalize().dot((b - corner).normalize());
        self.bend_stiffness * (cosine - self.bend_cosine).powi(2)
    }

    fn torsion(&self, atoms: &[DVec3]) -> f64 {
        let axis = atoms[2] - atoms[1];
        let first = (atoms[1] - atoms[0]).cross(axis);
        let second = axis.cross(atoms[3] - atoms[2]);
        let angle = (first.cross(second).dot(axis) / axis.length()).atan2(first.dot(second));
        self.torsion_barrier * (1.0 + (3.0 * angle).cos())
    }

    fn contact(&self, a: DVec3, b: DVec3) -> f64 {
        let sixth = (self.diameter * self.diameter / a.distance_squared(b)).powi(3);
        4.0 * self.well_depth * sixth * (sixth - 1.0)
    }
}

#[autodiff(reverse, wrt(atoms))]
fn energy(atoms: &[DVec3], field: &ForceField) -> f64 {
    let mut total: f64 = atoms.windows(2).map(|pair| field.bond(pair[0], pair[1])).sum();
    total += atoms.windows(3).map(|three| field.bend(three[0], three[1], three[2])).sum::<f64>();
    total += atoms.windows(4).map(|four| field.torsion(four)).sum::<f64>();
    for i in 4..atoms.len() {
        for j in 0..i - 3 {
            total += field.contact(atoms[i], atoms[j]);
        }
    }
    total
}

fn helix(count: usize) -> Vec<DVec3> {
    let atom = |at: f64| DVec3::new((1.4 * at).cos(), (1.4 * at).sin(), 1.1 * at);
    (0..count).map(|at| atom(at as f64)).collect()
}

/// Newton's equations with friction, for atoms of unit mass.
fn relax(atoms: &mut [DVec3], steps: usize) {
    const STEP: f64 = 0.02;
    let mut velocities = vec![DVec3::ZERO; atoms.len()];
    for _ in 0..steps {
        let slopes = energy::grad(atoms, &ALKANE);
        for ((atom, velocity), slope) in atoms.iter_mut().zip(&mut velocities).zip(slopes) {
            *velocity = 0.98 * *velocity - STEP * slope;
            *atom += STEP * *velocity;
        }
    }
}

fn main() {
    let mut atoms = helix(40);
    for _ in 0..5 {
        let span = atoms[0].distance(atoms[atoms.len() - 1]);
        println!("energy {:9.3}, from end to end {span:.2}", energy(&atoms, &ALKANE));
        relax(&mut atoms, 2000);
    }
}

#[test]
fn the_chain_comes_to_rest() {
    let mut atoms = helix(6);
    pullback::assert_gradient!(energy(&atoms, &ALKANE));
    relax(&mut atoms, 1500);
    assert!(energy::grad(&atoms, &ALKANE).iter().all(|slope| slope.length() < 1e-3));
}
