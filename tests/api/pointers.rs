//! Only its address says which function a pointer from plain code is.

use pullback::autodiff;

struct Layer {
    activation: fn(f64) -> f64,
}

#[inline(never)]
fn ramp(x: f64) -> f64 {
    x.max(0.0)
}

#[autodiff(wrt(x))]
fn output(layer: &Layer, x: f64) -> f64 {
    (layer.activation)(x)
}

#[test]
fn a_function_is_known_by_its_address() {
    let layer = Layer { activation: ramp };
    assert_eq!((output::grad(&layer, 2.0), output::jvp(&layer, 2.0, 1.0).1), (1.0, 1.0));
}

#[test]
#[should_panic(expected = "function pointer that was made outside differentiated code")]
fn one_with_the_same_values_is_not_taken_for_it() {
    output::grad(&Layer { activation: |x| x.clamp(0.0, 10.0) }, 2.0);
}
