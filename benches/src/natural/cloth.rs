//! The energy of a hanging cloth, on a vector type that keeps its fields to itself.

use geometry::Vector;
use pullback::autodiff;

#[autodiff]
mod geometry {
    use pullback::Differentiable;
    use std::ops::{Mul, Sub};

    #[derive(Clone, Copy, Differentiable)]
    pub struct Vector {
        x: f64,
        y: f64,
        z: f64,
    }

    impl Vector {
        pub fn new(x: f64, y: f64, z: f64) -> Self {
            Self { x, y, z }
        }

        pub fn height(self) -> f64 {
            self.z
        }

        pub fn dot(self, other: Self) -> f64 {
            self.x * other.x + self.y * other.y + self.z * other.z
        }

        pub fn length(self) -> f64 {
            self.dot(self).sqrt()
        }

        pub fn unit(self) -> Self {
            self * self.length().recip()
        }
    }

    impl Sub for Vector {
        type Output = Self;

        fn sub(self, other: Self) -> Self {
            Self::new(self.x - other.x, self.y - other.y, self.z - other.z)
        }
    }

    impl Mul<f64> for Vector {
        type Output = Self;

        fn mul(self, factor: f64) -> Self {
            Self::new(self.x * factor, self.y * factor, self.z * factor)
        }
    }
}

const STRETCHING: f64 = 40.0;
const BENDING: f64 = 0.2;

struct Spring {
    ends: (usize, usize),
    rest: f64,
}

impl Spring {
    fn energy(&self, points: &[Vector]) -> f64 {
        let (a, b) = self.ends;
        0.5 * STRETCHING * ((points[a] - points[b]).length() - self.rest).powi(2)
    }
}

pub struct Data {
    springs: Vec<Spring>,
    hinges: Vec<[usize; 3]>,
}

#[autodiff(reverse, wrt(x))]
pub fn f(x: &[f64], data: &Data) -> f64 {
    let points: Vec<Vector> = x.chunks(3).map(|p| Vector::new(p[0], p[1], p[2])).collect();
    let mut energy: f64 = data.springs.iter().map(|spring| spring.energy(&points)).sum();
    for &[a, b, c] in &data.hinges {
        energy += BENDING * (1.0 - (points[b] - points[a]).unit().dot((points[c] - points[b]).unit()));
    }
    energy + 0.01 * points.iter().map(|point| point.height()).sum::<f64>()
}

pub fn setup() -> (Vec<f64>, Data) {
    let n = 60;
    let mut data = Data { springs: Vec::new(), hinges: Vec::new() };
    for at in (0..n * n).filter(|at| at % n < n - 2 && at / n < n - 2) {
        for (step, rest) in [(1, 1.0), (n, 1.0), (n + 1, 1.41)] {
            data.springs.push(Spring { ends: (at, at + step), rest });
        }
        data.hinges.extend([1, n].map(|step| [at, at + step, at + 2 * step]));
    }
    let point = |at: usize| [(at % n) as f64, (at / n) as f64, 0.3 * (0.9 * at as f64).sin()];
    ((0..n * n).flat_map(point).collect(), data)
}
