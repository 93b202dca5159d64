use pullback::autodiff;

#[autodiff]
fn unknown_consumer(x: &[f64]) -> f64 {
    if x.iter().map(|x| x * x).is_sorted_by_key(|x| x) { x[0] } else { x[1] } // error
}

#[autodiff]
fn backwards(x: &[f64]) -> f64 {
    x.iter().peekable().rev().fold(0.0, |sum, x| 0.5 * sum + x) // error
}

#[autodiff]
fn repeated(x: &[f64]) -> f64 {
    x.iter().filter(|x| **x > 0.0).cycle().take(5).sum() // error
}

#[autodiff]
fn copied(x: &[f64]) -> f64 {
    let positive = x.iter().filter(|x| **x > 0.0);
    positive.clone().sum::<f64>() * positive.sum::<f64>() // error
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
fn escaping(x: &[f64]) -> std::slice::Iter<'_, f64> { // error
    x.iter()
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
