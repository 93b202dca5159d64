//! The workspace builds this crate without debug assertions. Forward mode runs none of the code that is
//! tested here, so it is the reference.
#![cfg(test)]

mod fast_math;
mod models;
mod nested_threads;
mod packs;
mod products;
mod threads;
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
        (0..$x.len()).map(|at| $function::jvp(&$x $(, $constant)*, &unit(at)).1).collect::<Vec<f64>>()
    }};
}
use slopes;

/// Asserts that the compiler's report on each annotated function in `source` has these `words`.
#[track_caller]
fn assert_reported(source: &str, words: &str) {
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
        let report = pullback_ir::compile(&source).unwrap().explain(Derivative::Fused).text(|_| 0);
        assert!(report.contains(words), "{}:\n{report}", function.sig.ident);
    }
}
