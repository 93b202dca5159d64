//! The macros of a model. `#[probabilistic]` replaces them, so these are reached only outside one.

#[doc(hidden)]
#[macro_export]
macro_rules! __outside_model {
    () => {
        ::core::compile_error!(
            "this belongs in the body of a `#[probabilistic]` function; make the helper a model, and `call!` it"
        )
    };
}

/// `sample!(address, distribution)` makes a random choice, and gives its value.
#[macro_export]
macro_rules! sample {
    ($($any:tt)*) => {
        $crate::__outside_model!()
    };
}

/// `observe!(address, distribution, value)` scores a given value.
#[macro_export]
macro_rules! observe {
    ($($any:tt)*) => {
        $crate::__outside_model!()
    };
}

/// `factor!(log_weight)` adds to the score.
#[macro_export]
macro_rules! factor {
    ($($any:tt)*) => {
        $crate::__outside_model!()
    };
}

/// `record!(address, value)` keeps a derived quantity in traces and draws. Gradients never compute it.
#[macro_export]
macro_rules! record {
    ($($any:tt)*) => {
        $crate::__outside_model!()
    };
}

/// `call!(address, model(arguments..))` runs a model with `address` before its own, and gives its result.
#[macro_export]
macro_rules! call {
    ($($any:tt)*) => {
        $crate::__outside_model!()
    };
}
