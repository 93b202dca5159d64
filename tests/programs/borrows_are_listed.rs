//! Arrays and `Vec`s of `&mut`, and an optional one that goes down a recursion.

use pullback::autodiff;

fn positive(values: &mut [f64]) -> Vec<&mut f64> {
    values.iter_mut().filter(|value| **value > 0.0).collect()
}

fn scale_all(targets: &mut [&mut f64], by: f64) {
    for target in targets.iter_mut() {
        **target *= by;
    }
}

fn logged_product(x: &[f64], mut log: Option<&mut Vec<f64>>) -> f64 {
    let [first, rest @ ..] = x else { return 1.0 };
    let product = first * logged_product(rest, log.as_deref_mut());
    if let Some(log) = log {
        log.push(product.sin());
    }
    product
}

fn add_to(total: Option<&mut f64>, term: f64) {
    if let Some(total) = total {
        *total += term;
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut values = x.to_vec();
    let mut chosen = positive(&mut values);
    chosen.sort_by(|a, b| a.total_cmp(b));
    *chosen[0] *= x[1];
    for (rank, value) in chosen.into_iter().enumerate() {
        *value += (rank as f64 * x[2]).sin();
    }
    let (mut a, mut b, mut c) = (x[0], 1.0, 0.0);
    scale_all(&mut [&mut a, &mut b], x[3]);
    for step in 0..2 {
        add_to((step == 1).then_some(&mut c), a);
    }
    let mut log = Vec::new();
    let products = logged_product(x, Some(&mut log)) + logged_product(&values, None);
    values.iter().chain(&log).fold(products * b + c, |sum, value| 0.5 * sum + value)
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
