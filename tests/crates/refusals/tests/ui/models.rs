use pullback::{prob::*, probabilistic};

#[probabilistic] // error
struct NoFunction;

#[probabilistic(gradients)] // error
fn unknown_option() {}

#[probabilistic(wrt(z))] // error
fn unknown_parameter(y: f64) {}

#[probabilistic]
async fn not_plain() {} // error

#[probabilistic]
fn writes(y: &mut [f64]) {} // error

#[probabilistic]
fn unnamed(y: impl AsRef<[f64]>) {} // error

struct Owner;

impl Owner {
    #[probabilistic]
    fn method(&self) {} // error
}

#[probabilistic]
fn no_address() {
    sample!(Normal::new(0.0, 1.0)); // error
}

#[probabilistic]
fn no_call() {
    call!("a", no_address); // error
}

#[probabilistic]
fn choice_in_record() {
    record!("a", sample!("b", Flat::new())); // error
}

#[probabilistic]
fn choice_in_macro() {
    println!("{}", sample!("b", Flat::new())); // error
}

fn no_model() -> f64 {
    sample!("x", Normal::new(0.0, 1.0)) // error
}

fn main() {
    let _ = no_address::log_density().dim();
}
