//! Functions and constants of the user's that are named like what the macro knows.

#![allow(dead_code, non_upper_case_globals)]

use pullback::autodiff;

fn stop_gradient(x: f64) -> f64 {
    x.max(0.0)
}

#[autodiff]
fn own_stop_gradient(x: f64) -> f64 {
    stop_gradient(x)
}

#[autodiff]
fn passed_by_name(x: &[f64]) -> f64 {
    x.iter().copied().map(stop_gradient).sum()
}

fn drop(x: &mut Vec<f64>) {
    x.remove(0);
}

#[autodiff]
fn own_drop(mut x: Vec<f64>) -> f64 {
    drop(&mut x);
    x[0]
}

mod mem {
    pub fn swap(a: &mut f64, b: &mut f64) {
        *a -= *b;
    }
}

#[autodiff]
fn own_module(mut a: f64, mut b: f64) -> f64 {
    mem::swap(&mut a, &mut b);
    a
}

const first: usize = 0;

#[autodiff]
fn constant_in_lower_case(x: f64, i: Option<usize>) -> f64 {
    match i {
        Some(first) => x.sin(),
        _ => x,
    }
}

mod falls_through {
    macro_rules! unreachable {
        () => {
            1.0 // error
        };
    }

    /// What a macro has made does not see the crate, so the one above is not expanded.
    macro_rules! unseen {
        ($item:item) => { $item };
    }

    unseen! {
        #[pullback::autodiff]
        fn own_panic(x: f64) -> f64 {
            if x > 0.0 { x } else { unreachable!() }
        }
    }
}

fn main() {}
