//! Macros of the user's that cannot be expanded.

#![allow(dead_code)]

use pullback::autodiff;

/// What a macro has made does not see the crate, and takes a macro for the well-known one of its name.
macro_rules! unseen {
    ($item:item) => { $item };
}

macro_rules! vec {
    ($($x:expr),*) => { Vec::from([$(1000.0 * $x),*]) };
}

unseen! {
    #[autodiff]
    fn own_vec(x: f64) -> f64 {
        vec![x, x][0] // error
    }
}

macro_rules! dbg {
    ($x:expr) => { $x * 2.0 };
}

unseen! {
    #[autodiff]
    fn own_dbg(x: f64) -> f64 {
        dbg!(x) // error
    }
}

macro_rules! array {
    ($($x:expr),*) => { pullback::ndarray::arr1(&[$($x),*]) * 2.0 };
}

unseen! {
    #[autodiff]
    fn own_array(array: f64) -> f64 {
        array![array, 1.0].sum() // error
    }
}

#[autodiff]
fn hidden_variable(x: f64) -> f64 {
    let t = 2.0 * x;
    macro_rules! first {
        () => { t }; // error
    }
    let t = x.sin();
    first!() * t
}

fn main() {}
