use pullback::autodiff;

#[autodiff]
async fn asynchronous(x: f64) -> f64 { // error
    x
}

#[autodiff]
unsafe fn not_safe(x: f64) -> f64 { // error
    x
}

#[autodiff(vjp = rule)]
fn custom_rule_with_a_closure(x: &mut f64, change: impl Fn(f64) -> f64) { // error
    *x = change(*x);
}

#[autodiff(vjp = rule)]
fn custom_rule_with_a_borrowed_result(x: &[f64]) -> &f64 { // error
    &x[0]
}

#[autodiff]
fn too_many_parameters(
    _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8,
    _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8,
    _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8,
    _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8,
    _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8,
    _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8,
    _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8,
    _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8,
    x: f64, // error
) -> f64 {
    x
}

fn main() {}
