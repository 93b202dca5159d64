//! Tells which function a function pointer is, where plain code has made it.
//!
//! Note [Copies of functions]. An optimised build has a copy of a small function in each codegen unit that names it,
//! so two pointers to one function may differ. A formula, which has no effect, is then known by its values: a
//! function that gives the same bits at the argument and on both sides of it has the same derivatives there.

use crate::tangent::{Real, lit};
use std::any::Any;
use std::cell::RefCell;

/// How far from the argument the values are compared, as parts of its size.
const STEPS: [f64; 5] = [0.0, 1e-5, -1e-5, 0.0317, -0.0317];

thread_local! {
    /// The addresses of the functions of one float that have their derivatives inside.
    static STORED: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

fn address_of_formula(pointer: &dyn Any) -> Option<usize> {
    let of_doubles = pointer.downcast_ref::<fn(f64) -> f64>().map(|&it| it as usize);
    of_doubles.or_else(|| pointer.downcast_ref::<fn(f32) -> f32>().map(|&it| it as usize))
}

/// `pointer`, which a derivative has made, and which [`is_alike`] therefore need not try out.
#[inline]
pub fn stored<P: Any>(pointer: P) -> P {
    if let Some(address) = address_of_formula(&pointer) {
        STORED.with_borrow_mut(|known| {
            if !known.contains(&address) {
                known.push(address);
            }
        });
    }
    pointer
}

/// Whether `pointer` has the address of `function`, which has been coerced to its type.
#[inline(always)]
pub fn is_at<P: Copy + PartialEq>(pointer: P, function: P) -> bool {
    pointer == function
}

/// Two functions with the same code may have one address, and a custom rule is no part of that code.
#[inline]
#[track_caller]
pub fn expect_one<const N: usize>(are_at: [bool; N]) {
    assert!(
        are_at.into_iter().filter(|&is_at| is_at).count() <= 1,
        "a function pointer may be either of two functions that have the same code and different derivatives; \
         make the pointer in an `#[autodiff]` function, or choose by an enum"
    );
}

/// Whether `pointer` is a copy of `formula`, as far as the derivatives at `x` can tell.
pub fn is_alike<F: Real>(pointer: fn(F) -> F, formula: fn(F) -> F, x: F) -> bool {
    let is_stored = |address| STORED.with_borrow(|known| known.contains(&address));
    let size = x.real_into().abs().max(1e-3);
    let agrees = |step: &f64| {
        let near = x + lit::<F>(step * size);
        pointer(near).real_into().to_bits() == formula(near).real_into().to_bits()
    };
    !address_of_formula(&pointer).is_some_and(is_stored) && STEPS.iter().all(agrees)
}
