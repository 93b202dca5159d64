//! The macros of a model. `#[probabilistic]` replaces them, so these are reached only outside one.
//!
//! Each has the message itself, since rustc would name a macro that they shared.

/// `sample!(address, distribution)` makes a random choice, and gives its value.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// # use pullback::rand::{SeedableRng, rngs::StdRng};
/// # let mut rng = StdRng::seed_from_u64(1);
/// #[probabilistic]
/// fn coin() -> bool {
///     sample!("heads", Bernoulli::new(0.5))
/// }
///
/// assert_eq!(coin::simulate(&mut rng)?.score(), 0.5_f64.ln());
/// # Ok::<(), ModelError>(())
/// ```
#[macro_export]
macro_rules! sample {
    ($($any:tt)*) => {
        ::core::compile_error!(
            "this belongs in the body of a `#[probabilistic]` function; make the helper a model, and `call!` it"
        )
    };
}

/// `observe!(address, distribution, value)` scores a given value.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// #[probabilistic]
/// fn coin(is_heads: bool) {
///     observe!("heads", Bernoulli::new(0.25), is_heads);
/// }
///
/// assert_eq!(coin::assess(true, &Choices::new())?.0, 0.25_f64.ln());
/// # Ok::<(), ModelError>(())
/// ```
#[macro_export]
macro_rules! observe {
    ($($any:tt)*) => {
        ::core::compile_error!(
            "this belongs in the body of a `#[probabilistic]` function; make the helper a model, and `call!` it"
        )
    };
}

/// `factor!(log_weight)` adds to the score. `factor!(address, log_likelihood)` also counts as an observation.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// #[probabilistic]
/// fn well() {
///     let x = sample!("x", Flat::new());
///     factor!(-x.powi(4));
/// }
///
/// assert_eq!(well::assess(&Choices::new().with("x", 2.0))?.0, -16.0);
/// # Ok::<(), ModelError>(())
/// ```
#[macro_export]
macro_rules! factor {
    ($($any:tt)*) => {
        ::core::compile_error!(
            "this belongs in the body of a `#[probabilistic]` function; make the helper a model, and `call!` it"
        )
    };
}

/// `reject!()` gives the run probability zero, and returns the default result. `reject!(result)` returns that one.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// #[probabilistic]
/// fn upper_half() {
///     let x = sample!("x", Normal::new(0.0, 1.0));
///     if x < 0.0 {
///         reject!();
///     }
///     record!("root", x.sqrt());
/// }
///
/// assert_eq!(upper_half::log_density().value_and_grad(&[-1.0], &mut [0.0]), f64::NEG_INFINITY);
/// ```
#[macro_export]
macro_rules! reject {
    ($($any:tt)*) => {
        ::core::compile_error!(
            "this belongs in the body of a `#[probabilistic]` function; make the helper a model, and `call!` it"
        )
    };
}

/// `draw!(distribution)`, inside the value of a `record!`, is a random value that follows the seed. It is no
/// choice, and has no score.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// # use pullback::rand::{SeedableRng, rngs::StdRng};
/// # let mut rng = StdRng::seed_from_u64(1);
/// #[probabilistic]
/// fn season() {
///     let p = sample!("p", Beta::new(2.0, 2.0));
///     record!("wins next year", draw!(Binomial::new(30, p)));
/// }
///
/// assert!(season::simulate(&mut rng)?.get::<usize>("wins next year")? <= 30);
/// # Ok::<(), ModelError>(())
/// ```
#[macro_export]
macro_rules! draw {
    ($($any:tt)*) => {
        ::core::compile_error!(
            "this belongs in the value of a `record!`; a random value that the model goes on with is a `sample!`"
        )
    };
}

/// `record!(address, value)` keeps a derived quantity in traces and draws. Gradients never compute it.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// # use pullback::rand::{SeedableRng, rngs::StdRng};
/// # let mut rng = StdRng::seed_from_u64(1);
/// #[probabilistic]
/// fn spread() {
///     let sd = sample!("sd", HalfNormal::new(1.0));
///     record!("variance", sd * sd);
/// }
///
/// let (trace, _) = spread::generate(&Choices::new().with("sd", 3.0), &mut rng)?;
/// assert_eq!(trace.get::<f64>("variance")?, 9.0);
/// # Ok::<(), ModelError>(())
/// ```
#[macro_export]
macro_rules! record {
    ($($any:tt)*) => {
        ::core::compile_error!(
            "this belongs in the body of a `#[probabilistic]` function; make the helper a model, and `call!` it"
        )
    };
}

/// `call!(address, model(arguments..))` runs a model with `address` before its own, and gives its result.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// #[probabilistic]
/// fn step(from: f64) -> f64 {
///     from + sample!("size", Exponential::new(1.0))
/// }
///
/// #[probabilistic]
/// fn walk() -> f64 {
///     call!("second", step(call!("first", step(0.0))))
/// }
///
/// let sizes = Choices::new().with(("first", "size"), 1.0).with(("second", "size"), 2.0);
/// assert_eq!(walk::assess(&sizes)?, (-3.0, 3.0));
/// # Ok::<(), ModelError>(())
/// ```
#[macro_export]
macro_rules! call {
    ($($any:tt)*) => {
        ::core::compile_error!(
            "this belongs in the body of a `#[probabilistic]` function; make the helper a model, and `call!` it"
        )
    };
}
