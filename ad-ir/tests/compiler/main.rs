//! Tests the compiler through its IR. Snapshots pin shape; the tests of `pullback` run the code.

mod activity;
mod benchmarks;
mod explain;
mod ids;
mod layers;
mod limits;
mod manual;
mod passes;
mod taping;
mod verifier;
mod views;

use pullback_ir::ir::Function;
use pullback_ir::syntax::Signature;
use pullback_ir::transform::{self, Preparation};
use pullback_ir::{Derivative, Options, Scope, Source};

fn with_source<R>(text: &str, run: impl FnOnce(&Source) -> R) -> R {
    let item: syn::ItemFn = syn::parse_str(text).unwrap();
    let signature = Signature::read(&item.sig, &syn::Generics::default(), None).unwrap();
    let (scope, runtime) = (Scope::default(), syn::parse_quote!(rt));
    let source = Source {
        signature: &signature,
        body: &item.block,
        self_ty: None,
        scope: &scope,
        sight: None,
        runtime: &runtime,
        options: &Options::default(),
    };
    run(&source)
}

fn lowered(text: &str) -> Function {
    with_source(text, pullback_ir::lower).unwrap()
}

/// The function after the passes up to and including `last`.
fn after(last: Preparation, text: &str) -> Function {
    let mut function = lowered(text);
    let end = Preparation::ALL.iter().position(|&pass| pass == last).unwrap();
    for pass in &Preparation::ALL[..=end] {
        pass.run(&mut function).unwrap();
    }
    function
}

fn prepared(text: &str) -> Function {
    let mut function = lowered(text);
    transform::prepare(&mut function).unwrap();
    function
}

fn derived(derivative: Derivative, text: &str) -> Function {
    transform::differentiate(&prepared(text), derivative).0
}
