//! Times the gradients of operations of ndarray, nalgebra and num-complex beside the plain functions.

use std::hint::black_box;

use anyhow::{Result, ensure};
use nalgebra::{DMatrix, Vector3};
use num_complex::Complex64;
use pullback::autodiff;
use pullback::ndarray::{Array1, Array2};
use pullback_benches::random::SplitMix64;
use pullback_benches::timing::{self, Contestant, contestant, milliseconds};

#[autodiff(reverse)]
fn product(a: &Array2<f64>, b: &Array2<f64>) -> f64 {
    a.dot(b).sum()
}

#[autodiff(reverse)]
fn matrix_product(a: &DMatrix<f64>, b: &DMatrix<f64>) -> f64 {
    (a * b).sum()
}

#[autodiff(reverse, wrt(weights))]
fn least_squares(design: &Array2<f64>, weights: &Array1<f64>) -> f64 {
    let residual = design.dot(weights);
    residual.dot(&residual)
}

#[autodiff(reverse)]
fn elementwise(a: &Array2<f64>, b: &Array2<f64>) -> f64 {
    (a * b + a).mapv(f64::tanh).sum()
}

#[autodiff(reverse)]
fn bending(points: &[Vector3<f64>]) -> f64 {
    let bend = |p: &[Vector3<f64>]| (p[1] - p[0]).cross(&(p[2] - p[1])).norm();
    points.windows(3).map(bend).sum()
}

#[autodiff(reverse)]
fn horner(coefficients: &[Complex64], z: Complex64) -> f64 {
    coefficients.iter().fold(Complex64::ZERO, |sum, c| sum * z + c).norm_sqr()
}

fn race(title: &str, mut pair: [Contestant<'_>; 2]) -> Result<()> {
    let times = timing::fastest(&mut pair)?;
    let ratio = times[1].div_duration_f64(times[0]);
    println!("{title:<36}{:>14}{:>14}{ratio:>8.2}", milliseconds(times[0]), milliseconds(times[1]));
    Ok(())
}

/// Races a function and its gradient.
macro_rules! race {
    ($title:expr, $function:ident($($argument:expr),*)) => {
        race($title, [contestant(|| $function($(black_box($argument)),*)), contestant(|| $function::grad($(black_box($argument)),*))])?
    };
}

fn main() -> Result<()> {
    ensure!(!cfg!(debug_assertions), "a debug build's times mean nothing: add --release");
    println!("{:<36}{:>14}{:>14}{:>8}", "", "function", "gradient", "ratio");
    let mut random = SplitMix64::default();
    let mut square = |n: usize| Array2::from_shape_vec((n, n), random.normals(n * n));
    for n in [32, 128, 512] {
        let (a, b) = (square(n)?, square(n)?);
        let (a_grad, _) = product::grad(&a, &b);
        ensure!((a_grad[(0, 1)] - b.row(1).sum()).abs() < 1e-9, "the gradient of the product is wrong");
        race!(&format!("ndarray product, n = {n}"), product(&a, &b));
        let [a, b] = [a, b].map(|array| DMatrix::from_iterator(n, n, array));
        race!(&format!("nalgebra product, n = {n}"), matrix_product(&a, &b));
    }
    let (a, b) = (square(300)?, square(300)?);
    let weights = a.row(0).to_owned();
    race!("least squares, 300 by 300", least_squares(&a, &weights));
    race!("elementwise with tanh, 300 by 300", elementwise(&a, &b));
    let points: Vec<_> = random.normals(3000).chunks(3).map(Vector3::from_column_slice).collect();
    race!("cross products, 1000 points", bending(&points));
    let coefficients: Vec<_> = points.iter().map(|point| Complex64::new(point.x, point.y)).collect();
    race!("complex polynomial, degree 1000", horner(&coefficients, Complex64::new(0.6, 0.7)));
    Ok(())
}
