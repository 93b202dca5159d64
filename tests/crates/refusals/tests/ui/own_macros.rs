//! Macros of the user's that are named like those which the macro knows.

#![allow(dead_code)]

use pullback::autodiff;

macro_rules! vec {
    ($($x:expr),*) => { Vec::from([$(1000.0 * $x),*]) };
}

#[autodiff]
fn own_vec(x: f64) -> f64 {
    vec![x, x][0] // error
}

macro_rules! dbg {
    ($x:expr) => { $x * 2.0 };
}

#[autodiff]
fn own_dbg(x: f64) -> f64 {
    dbg!(x) // error
}

macro_rules! array {
    ($($x:expr),*) => { pullback::ndarray::arr1(&[$($x),*]) * 2.0 };
}

#[autodiff]
fn own_array(array: f64) -> f64 {
    array![array, 1.0].sum() // error
}

fn main() {}
