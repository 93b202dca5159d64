use pullback::autodiff;

#[autodiff]
fn capacity(x: &[f64]) -> f64 {
    let all = x.to_vec();
    all[0] * all.capacity() as f64 // error
}

#[autodiff]
fn searched_from_the_back(x: &[f64]) -> f64 {
    let mut positive = x.iter().filter(|v| **v > 0.0);
    positive.rfind(|v| **v > 1.0).unwrap() * positive.sum::<f64>() // error
}

fn main() {}
