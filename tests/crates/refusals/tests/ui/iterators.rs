use pullback::autodiff;

#[autodiff]
fn measured(x: &[f64]) -> f64 {
    x[x.iter().filter(|x| **x > 0.0).size_hint().0] // error
}

#[autodiff]
fn backwards(x: &[f64]) -> f64 {
    x.iter().peekable().rev().fold(0.0, |sum, x| 0.5 * sum + x) // error
}

#[autodiff]
fn paused_inside(x: &[Vec<f64>]) -> f64 {
    let mut items = x.iter().flat_map(|row| row.iter().filter(|x| **x > 0.0));
    items.next().unwrap() * items.next().unwrap() // error
}

#[autodiff]
fn paused_outside(x: &[Vec<f64>]) -> f64 {
    let mut items = x.iter().filter(|row| row.len() > 1).flat_map(|row| row.iter());
    items.next().unwrap() * items.next().unwrap() // error
}

#[autodiff]
fn stored(x: &[f64]) -> f64 {
    let mut all = Vec::new();
    all.push(x.iter().map(|x| x * x)); // error
    all.remove(0).sum()
}

#[autodiff]
fn no_start(x: f64) -> f64 {
    let mut sum = 0.0;
    for _ in ..3 { // error
        sum += x;
    }
    sum
}

#[autodiff]
fn not_iterable(x: f64) -> f64 {
    let mut sum = 0.0;
    for y in || x { // error
        sum += y;
    }
    sum
}

fn main() {}
