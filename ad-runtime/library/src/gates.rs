//! Macros that keep generated code if a feature is on, and discard it if not.
//!
//! The attributes cannot decide that. Cargo builds them once for a crate and for its build script, which may
//! ask for different features, so they write the same code for both and leave the choice to the library that
//! it runs on.

#[doc(hidden)]
#[macro_export]
macro_rules! __keep {
    ($($code:tt)*) => { $($code)* };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __discard {
    ($($code:tt)*) => {};
}

macro_rules! gates {
    ($($gate:ident = $feature:literal;)*) => {$(
        #[cfg(feature = $feature)]
        pub use crate::__keep as $gate;
        #[cfg(not(feature = $feature))]
        pub use crate::__discard as $gate;
    )*};
}

gates! {
    with_argmin = "argmin";
    with_mpi = "mpi";
    with_sparse = "sparse";
}
