//! Reaction and diffusion along a line, stepped with two buffers that are swapped.

use pullback::autodiff;

pub struct Data {
    steps: usize,
    target: Vec<f64>,
}

#[autodiff(reverse, wrt(x))]
pub fn f(x: &[f64], data: &Data) -> f64 {
    let mut u = x.to_vec();
    let mut next = u.clone();
    for _ in 0..data.steps {
        for i in 1..x.len() - 1 {
            next[i] = u[i] + 0.2 * (u[i - 1] - 2.0 * u[i] + u[i + 1]) + 0.01 * u[i] * (1.0 - u[i]);
        }
        std::mem::swap(&mut u, &mut next);
    }
    u.iter().zip(&data.target).map(|(u, target)| (u - target).powi(2)).sum()
}

pub fn setup() -> (Vec<f64>, Data) {
    let x = (0..1000).map(|i| 0.5 + 0.3 * (0.1 * f64::from(i)).sin()).collect();
    (x, Data { steps: 100, target: vec![0.4; 1000] })
}
