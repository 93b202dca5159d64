//! The attributes of `pullback`. Use them through that crate.

mod absent;
mod additions;
mod check;
mod derive;
mod function;
mod item;
mod lints;
#[cfg(feature = "prob")]
mod model;
mod options;
#[cfg(feature = "prob")]
mod probabilistic;
mod rewrite;
mod sight;
#[cfg(feature = "sparse")]
mod sparse;
mod stage;
mod unparsed;

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use stage::Stage;

/// An item that is too deep to parse is left out, since rustc may not get through it either.
fn within_limits(
    options: TokenStream,
    item: TokenStream,
    expand: impl FnOnce(Stage) -> Tokens,
) -> TokenStream {
    let item = item.into();
    let checked = pullback_ir::syntax::limits::check_tokens(&item);
    let expanded = checked.map(|()| expand(Stage::read(options.into(), item)));
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Generates the derivatives of a function or a method, or of every function in an `impl`, a trait or a `mod`.
///
/// The crate's functions, methods, operators and conversions that it calls need no attribute of their own, unless
/// an error says so. A trait and its impls do where the macro cannot tell which impl is called.
///
/// A function `f` gets `f::grad`, `f::value_and_grad`, `f::grad_into`, `f::vjp`, `f::jvp`, their
/// batches, `f::pullback` and the Jacobians, as far as its modes and its result allow.
/// A method `m` gets `m_grad` and so on. Inside a block, a function's own attribute refines the
/// block's.
///
/// | option | meaning |
/// | --- | --- |
/// | `reverse`, `forward` | the modes to generate; naming neither means both |
/// | `wrt(a, b)` | the differentiated parameters; without it, all that can hold a float |
/// | `hessian` | second derivatives too: `f::hvp`, `f::grad_and_hvp` and `f::hessian` |
/// | `checkpoint` | keep the function's arguments in place of its tape, and run it again |
/// | `strong_zero` | a tangent or adjoint of zero times an infinite or NaN slope is zero, even if that zero was computed |
/// | `check_finite` | panic, with the file and line, at the first derivative that is infinite or NaN |
/// | `fast_math` | reverse mode may reorder sums and use vector `exp`, `ln`, `ln_1p`, `tanh`, `sin` and `cos` |
/// | `vjp = path` | a custom reverse rule, `fn(args.., &result, seed) -> gradients` |
/// | `jvp = path` | a custom forward rule, `fn(args.., tangents..) -> (result, tangent)` |
/// | `stands_for = path` | differentiated calls of that function of another crate get this custom rule |
/// | `name = ident` | another name for the companion type, or prefix for a method's entry points |
/// | `crate = path` | where to find `pullback`, if it is renamed or re-exported |
/// | `test(args..)` | also emit a `#[test]` that checks the derivatives at these arguments |
///
/// A function with a custom rule has only the modes that it names or gives a rule for.
///
/// To read the generated code, and what it tapes, build with the environment variable
/// `PULLBACK_EXPLAIN` set to the absolute path of a directory.
#[proc_macro_attribute]
pub fn autodiff(options: TokenStream, item: TokenStream) -> TokenStream {
    within_limits(options, item, |stage| {
        // Every function depends on this, so it is asked before any work is done.
        stage.conditions.has_debug_assertions();
        stage.run("autodiff", item::expand)
    })
}

/// Compiles the dense loop nests of a function into code whose cost follows the stored entries.
///
/// The loops index tensors of `pullback::sparse`, slices and ndarray arrays, and mean what they mean
/// without the attribute, but for the order of sums and that an absent entry times anything is zero.
/// It stacks with `#[autodiff]` in either order, and under that it may also stand on one loop nest.
///
/// A function `f` that returns a tensor, an array or a `Vec` gets `f::eval_into(args.., &mut out)`.
///
/// | option | meaning |
/// | --- | --- |
/// | `parallel` | splits outer loops among rayon's threads, with the feature `rayon` |
/// | `crate = path` | where to find `pullback`, if it is renamed or re-exported |
///
/// `PULLBACK_EXPLAIN` shows the generated code, with its loop orders and conversions.
#[cfg(feature = "sparse")]
#[proc_macro_attribute]
pub fn sparse_kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    within_limits(options, item, |stage| {
        stage.run("sparse_kernel", |stage| sparse::expand(stage.options.clone(), stage.configured()))
    })
}

/// Lets a struct or an enum `S` carry derivatives, and declares their type, `STangent`.
///
/// `#[autodiff(skip)]` on a field makes it a constant, in which no differentiated value may be stored.
#[proc_macro_derive(Differentiable, attributes(autodiff))]
pub fn differentiable(item: TokenStream) -> TokenStream {
    syn::parse(item).and_then(derive::expand).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Checks every generated mode of a call against finite differences, and against each other.
///
/// It takes one call, as in `assert_gradient!(f(&x, 2.0))`. On failure it panics, naming the
/// parameter, the index and both numbers.
#[proc_macro]
pub fn assert_gradient(call: TokenStream) -> TokenStream {
    check::assert_gradient(call.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Turns a function that makes random choices into a model, with traces and a compiled log density.
///
/// The body uses `sample!`, `observe!`, `factor!`, `reject!`, `record!` and `call!`. The function itself is
/// not emitted; a type of the same name has `simulate`, `simulate_data`, `generate`, `assess`, `update`,
/// `regenerate`, `gradients`, `gradients_of`, `hamiltonian_monte_carlo`, `log_density` and `bind`. See the
/// module `prob`.
///
/// | option | meaning |
/// | --- | --- |
/// | `no_gradients` | leave out `gradients` and `log_density`, so that helpers need no derivatives |
/// | `hessian` | the log density has an exact Hessian, which needs the feature `prob-hessian` |
/// | `wrt(a, b)` | the differentiated arguments; without it, those written as floats in standard containers |
/// | `crate = path` | where to find `pullback`, if it is renamed or re-exported |
#[cfg(feature = "prob")]
#[proc_macro_attribute]
pub fn probabilistic(options: TokenStream, item: TokenStream) -> TokenStream {
    within_limits(options, item, |stage| {
        stage.run("probabilistic", |stage| {
            probabilistic::expand(stage.options.clone(), stage.configured(), &stage.conditions)
        })
    })
}

#[cfg(feature = "prob")]
#[doc(hidden)]
#[proc_macro]
pub fn distributions(_: TokenStream) -> TokenStream {
    probabilistic::distributions::expand().into()
}

/// `autodiff` with second derivatives, which the impls of a trait may go without.
#[cfg(feature = "prob")]
#[doc(hidden)]
#[proc_macro_attribute]
pub fn autodiff_twice(options: TokenStream, item: TokenStream) -> TokenStream {
    let options = Tokens::from(options);
    autodiff(quote::quote!(__optional_hessian, #options).into(), item)
}

/// Needs the feature `prob`.
#[proc_macro_attribute]
pub fn absent_probabilistic(_: TokenStream, item: TokenStream) -> TokenStream {
    absent::model(item.into()).into()
}

/// Needs the feature `sparse`.
#[proc_macro_attribute]
pub fn absent_sparse_kernel(_: TokenStream, item: TokenStream) -> TokenStream {
    absent::kernel(item.into()).into()
}
