//! The workspace builds this crate without debug assertions. Forward mode over a batch runs none of the
//! code that is tested here, so it is the reference.
#![cfg(test)]
#![allow(clippy::needless_range_loop, reason = "indexed loops are among what is tested")]

mod arrays;
mod elements;
mod enums;
mod fast_math;
mod models;
mod nested_threads;
mod nests;
mod packs;
mod places;
mod products;
mod sequences;
mod threads;
mod uneven;
mod vectors;

use approx::assert_relative_eq;
use pullback::__runtime::limit_lanes;
use pullback_ir::syntax::Signature;
use pullback_ir::{Derivative, Scope, Source};
use quote::ToTokens;
use std::sync::{Mutex, PoisonError};

fn floats(len: usize) -> Vec<f64> {
    (0..len).map(|i| (1.7 * i as f64 + 0.3).sin()).collect()
}

/// The limit holds for all threads, so tests take turns.
fn at_each_width(test: impl Fn()) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    for width in [2, 4, usize::MAX] {
        limit_lanes(width);
        test();
    }
}

#[track_caller]
fn assert_close(got: &[f64], expected: &[f64]) {
    assert_relative_eq!(got, expected, epsilon = 1e-11, max_relative = 1e-11);
}

/// The gradient from forward mode.
macro_rules! slopes {
    ($function:ident($x:expr $(, $constant:expr)*)) => {{
        let unit = |at| (0..$x.len()).map(|i| f64::from(i == at)).collect::<Vec<_>>();
        (0..$x.len()).map(|at| $function::jvp_batch(&$x $(, $constant)*, [&unit(at)]).1[0]).collect::<Vec<f64>>()
    }};
}
use slopes;

/// A test that both modes give the plain value and the reference's slopes, in full packs and partial ones.
macro_rules! agree {
    ($test:ident: $function:ident($len:expr, |$n:ident| $($constant:expr),*)) => {
        #[test]
        fn $test() {
            for $n in [0, 3, 5, 8, 14, 16, 17, 41] {
                let x = $crate::floats($len);
                let bits = $function(&x $(, $constant)*).to_bits();
                let expected = $crate::slopes!($function(x $(, $constant)*));
                let along_x: f64 = expected.iter().zip(&x).map(|(slope, x)| slope * x).sum();
                $crate::at_each_width(|| {
                    let (value, gradient) = $function::value_and_grad(&x $(, $constant)*);
                    let (same, slope) = $function::jvp(&x $(, $constant)*, &x);
                    assert_eq!([value.to_bits(), same.to_bits()], [bits; 2], "at {}", $n);
                    $crate::assert_close(&gradient, &expected);
                    $crate::assert_close(&[slope], &[along_x]);
                });
            }
        }
    };
}
use agree;

/// Asserts that the compiler's report on each annotated function in `source` has these `words`.
#[track_caller]
fn assert_reported(source: &str, words: &str) {
    for (name, report) in reports(source, Derivative::Fused) {
        assert!(report.contains(words), "{name}:\n{report}");
    }
}

/// The name of each annotated function in `source`, and the compiler's report on this body of it.
fn reports(source: &str, derivative: Derivative) -> Vec<(String, String)> {
    let mut reports = Vec::new();
    for item in syn::parse_file(source).unwrap().items {
        let syn::Item::Fn(function) = item else { continue };
        let options: String = function.attrs.iter().map(|attr| attr.to_token_stream().to_string()).collect();
        if !options.contains("autodiff") {
            continue;
        }
        let signature =
            Signature::read(&function.sig, &syn::Generics::default(), Some(&[syn::parse_quote!(x)])).unwrap();
        let (scope, runtime, is_fast_math) =
            (&Scope::default(), &syn::parse_quote!(rt), options.contains("fast_math"));
        let source = Source {
            signature: &signature,
            body: &function.block,
            self_ty: None,
            sight: None,
            scope,
            runtime,
            options: &pullback_ir::Options { is_fast_math, ..Default::default() },
        };
        let report = pullback_ir::compile(&source).unwrap().explain(derivative).text(|_| 0);
        reports.push((function.sig.ident.to_string(), report));
    }
    reports
}
