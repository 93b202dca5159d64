//! Tells which function a function pointer is, where plain code has made it.
//!
//! Only its address can show that. An optimised build may have a copy of a small function in each codegen unit that
//! names it, so a pointer may match none of the functions, and its call then panics.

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
