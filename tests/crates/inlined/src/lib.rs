//! The workspace builds this crate without debug assertions, so its calls are inlined.
#![cfg(test)]

mod conversions;
mod meanings;
mod privacy;
mod small;
mod spatial;
mod unseen;

fn floats(len: usize) -> Vec<f64> {
    (0..len).map(|i| (1.7 * i as f64 + 0.3).sin()).collect()
}

/// Asserts that `value_and_grad` has the bits of `function`, and slopes that differences bear out.
#[track_caller]
fn assert_right(function: fn(&[f64]) -> f64, value_and_grad: fn(&[f64]) -> (f64, Vec<f64>), x: &[f64]) {
    const STEP: f64 = 1e-6;
    let (value, gradient) = value_and_grad(x);
    assert_eq!(value.to_bits(), function(x).to_bits(), "the value");
    for (at, slope) in gradient.into_iter().enumerate() {
        let beside = |step: f64| {
            let mut moved = x.to_vec();
            moved[at] += step;
            function(&moved)
        };
        let expected = (beside(STEP) - beside(-STEP)) / (2.0 * STEP);
        approx::assert_relative_eq!(slope, expected, epsilon = 1e-6, max_relative = 1e-6);
    }
}

/// The bytes of tape that `work` needs.
fn tape_of<T>(work: impl FnOnce() -> T + Send + 'static) -> usize {
    let measure = || {
        work();
        pullback::tape::peak_bytes()
    };
    std::thread::spawn(measure).join().unwrap()
}

/// A test that a function of so many floats is right. One that is `fused` has no call left in its loop, and so
/// tapes less than a float for each.
macro_rules! right {
    ($test:ident: $function:ident($len:expr) $(, $fused:ident)?) => {
        #[test]
        fn $test() {
            $crate::assert_right($function, |x| $function::value_and_grad(x), &$crate::floats($len));
            $(assert!($crate::tape_of(|| $function::grad(&$crate::floats(1000))) < 8000, stringify!($fused));)?
        }
    };
}
use right;
