use pullback::autodiff;

#[autodiff]
fn stored(mut a: f64, mut b: f64) -> f64 {
    let mut all = Vec::new();
    all.push(&mut a); // error
    all.push(&mut b);
    *all[0] *= 2.0;
    a * b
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
