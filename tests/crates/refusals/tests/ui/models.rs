use pullback::{prob::*, probabilistic};

#[probabilistic]
struct NoFunction;

#[probabilistic(gradients)]
fn unknown_option() {}

#[probabilistic(wrt(z))]
fn unknown_parameter(y: f64) {}

#[probabilistic]
async fn not_plain() {}

#[probabilistic]
fn writes(y: &mut [f64]) {}

#[probabilistic]
fn unnamed(y: impl AsRef<[f64]>) {}

struct Owner;

impl Owner {
    #[probabilistic]
    fn method(&self) {}
}

#[probabilistic]
fn no_address() {
    sample!(Normal::new(0.0, 1.0));
}

#[probabilistic]
fn no_call() {
    call!("a", no_address);
}

#[probabilistic]
fn choice_in_record() {
    record!("a", sample!("b", Flat::new()));
}

#[probabilistic]
fn choice_in_macro() {
    println!("{}", sample!("b", Flat::new()));
}

fn no_model() -> f64 {
    sample!("x", Normal::new(0.0, 1.0))
}

fn main() {
    let _ = no_address::log_density().dim();
}
