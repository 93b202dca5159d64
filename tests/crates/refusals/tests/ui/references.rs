use pullback::autodiff;

#[autodiff]
fn stored(mut a: f64, mut b: f64) -> f64 {
    let mut all = Vec::new();
    all.push(&mut a); // error
    all.push(&mut b);
    *all[0] *= 2.0;
    a * b
}

#[autodiff]
fn chosen_function(x: f64, n: usize) -> f64 {
    let table: [fn(f64) -> f64; 2] = [f64::sin, f64::cos];
    table[n](x) // error
}

#[autodiff]
fn stored_closure(x: f64) -> f64 {
    let mut all = Vec::new();
    all.push(|y: f64| x * y); // error
    all[0](2.0)
}

#[derive(pullback::Differentiable)]
enum Shape {
    Circle(f64),
    Box(f64, f64),
}

#[autodiff]
fn rest_pattern(shape: &Shape) -> f64 {
    match shape {
        Shape::Box(.., height) => *height, // error
        Shape::Circle(radius) => *radius,
    }
}

#[autodiff]
fn pattern_through_a_choice(a: &mut Shape, b: &mut Shape, first: bool) {
    if let Shape::Circle(radius) = if first { a } else { b } { // error
        *radius *= 2.0;
    }
}

#[autodiff]
fn walking(x: &mut Vec<Vec<f64>>, y: &mut Vec<f64>, n: usize) {
    let mut row = y;
    for next in x.iter_mut().take(n) {
        row[0] *= 2.0;
        row = next;
    }
}

#[autodiff]
fn not_a_place(x: f64) -> f64 {
    x * x = x; // error
    x
}

fn main() {}
