use pullback::autodiff;
use std::sync::atomic::{AtomicU32, Ordering};

#[autodiff]
fn unknown_macro(x: f64) -> f64 {
    std::pin::pin!(x).sin() // error
}

#[autodiff]
fn write_in_an_assertion(mut x: f64) -> f64 {
    assert!({ // error
        x *= 2.0;
        x > 0.0
    });
    x
}

#[autodiff]
fn bits(x: f64) -> f64 {
    f64::from_bits(x.to_bits()) // error
}

#[autodiff]
fn not_safe(x: &[f64]) -> f64 {
    unsafe { *x.get_unchecked(0) } // error
}

#[autodiff]
fn asynchronous(x: f64) -> f64 {
    let _later = async { x * x }; // error
    x
}

#[autodiff]
fn cast(x: &[f64; 2]) -> f64 {
    (x as &[f64])[0] // error
}

#[autodiff]
fn inner_static(x: f64) -> f64 {
    static CALLS: AtomicU32 = AtomicU32::new(0); // error
    x * f64::from(CALLS.fetch_add(1, Ordering::Relaxed))
}

// Both errors are rustc's own.
#[autodiff]
fn stray_break(x: f64) -> f64 { // error
    break x; // error
}

#[autodiff]
fn through_text(x: f64) -> f64 {
    format!("{x}").parse().unwrap() // error
}

#[rustfmt::skip]
#[autodiff]
fn too_deep(x: f64) -> f64 { // error
    x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
    + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
}

fn main() {}

#[autodiff]
fn closure_in_an_assertion(x: f64) -> f64 {
    let scaled = |factor: f64| factor * x;
    assert!(scaled(2.0) > 0.0); // error
    x
}
