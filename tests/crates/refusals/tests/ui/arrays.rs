use pullback::autodiff;
use pullback::ndarray::{Array1, Array2, ArrayViewMut1, Zip};

#[autodiff(reverse)]
fn has_no_rule(a: &Array2<f64>) -> f64 {
    a.abs_sub(0.5).sum() // error
}

#[autodiff(reverse)]
fn ends_a_zip_early(a: &Array1<f64>, b: &Array1<f64>) -> f64 {
    let mut total = 0.0;
    Zip::from(a).and(b).all(|x, y| { // error
        total += x * y;
        total < 1.0
    });
    total
}

#[autodiff(reverse)]
fn hides_a_mutable_view(x: f64, mut pair: (ArrayViewMut1<f64>, usize)) { // error
    pair.0[pair.1] = x;
}

fn main() {}
