//! The likelihood of a track under a Kalman filter, on nalgebra's small matrices.

use nalgebra::{Matrix2, Matrix2x4, Matrix4, Vector2, Vector4};
use pullback::{Differentiable, autodiff};

pub struct Data {
    step: f64,
    fixes: Vec<Vector2<f64>>,
}

#[derive(Differentiable)]
struct Filter {
    mean: Vector4<f64>,
    covariance: Matrix4<f64>,
}

impl Filter {
    fn predict(&mut self, motion: &Matrix4<f64>, noise: &Matrix4<f64>) {
        self.mean = motion * self.mean;
        self.covariance = motion * self.covariance * motion.transpose() + noise;
    }

    /// Gives the surprise at `fix`.
    fn update(&mut self, fix: &Vector2<f64>, sensor: &Matrix2x4<f64>, noise: &Matrix2<f64>) -> f64 {
        let innovation = fix - sensor * self.mean;
        let spread = sensor * self.covariance * sensor.transpose() + noise;
        let precision = spread.try_inverse().expect("the noise is positive");
        let gain = self.covariance * sensor.transpose() * precision;
        self.mean += gain * innovation;
        self.covariance = (Matrix4::identity() - gain * sensor) * self.covariance;
        0.5 * (innovation.dot(&(precision * innovation)) + spread.determinant().ln())
    }
}

#[autodiff(reverse, wrt(x))]
pub fn f(x: &[f64], data: &Data) -> f64 {
    let mut motion = Matrix4::identity();
    for axis in 0..2 {
        motion[(axis, axis + 2)] = data.step;
        motion[(axis + 2, axis + 2)] = 1.0 - x[0] * data.step;
    }
    let process = Matrix4::from_diagonal(&Vector4::new(x[1], x[1], x[2], x[2]).map(f64::exp));
    let sensing = Matrix2::new(x[3].exp(), x[4], x[4], x[3].exp());
    let sensor = Matrix2x4::identity();
    let mut filter = Filter { mean: Vector4::zeros(), covariance: Matrix4::identity() };
    let mut surprise = 0.0;
    for fix in &data.fixes {
        filter.predict(&motion, &process);
        surprise += filter.update(fix, &sensor, &sensing);
    }
    surprise
}

pub fn setup() -> (Vec<f64>, Data) {
    let fix = |k: usize| {
        let t = 0.1 * k as f64;
        Vector2::new(3.0 * (0.3 * t).sin() + 0.4 * (17.0 * t).sin(), (0.2 * t).cos() + 0.4 * (23.0 * t).cos())
    };
    (vec![0.2, -3.0, -2.0, -0.5, 0.05], Data { step: 0.1, fixes: (0..1500).map(fix).collect() })
}
