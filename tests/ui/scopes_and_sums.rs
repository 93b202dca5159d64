use pullback::autodiff;

const SCALE: f64 = 2.0;

#[autodiff]
fn hidden_name(x: f64) -> f64 {
    let inner = {
        const SCALE: f64 = 3.0;
        x * SCALE
    };
    inner * SCALE
}

#[autodiff]
fn conditional_element(x: f64) -> f64 {
    let terms = [
        #[cfg(test)]
        x,
        x * x,
    ];
    terms[0]
}

#[autodiff]
fn sum_of_options(x: &[f64]) -> Option<f64> {
    x.iter().map(|x| Some(x * x)).sum::<Option<f64>>()
}

fn main() {}
