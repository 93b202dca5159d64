//! The macros that lowering knows, each under one name.
//!
//! A glob import may not hide another macro, unless the two are the same. So generated code imports the
//! user's macro under that name, and then a module from here. The name is the advice, as the message cannot
//! be changed.

macro_rules! known {
    ($krate:ident: $($name:ident)*) => {$(
        pub mod $name {
            pub use ::$krate::$name as autodiff_takes_this_macro_for_the_well_known_one_so_rename_it;
        }
    )*};
}

known!(std: vec format matches write writeln);
#[cfg(not(bare))]
known!(std: dbg print println eprint eprintln);
known!(std: assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne);
#[allow(deprecated, reason = "it is how edition 2015 writes `?`")]
pub mod r#try {
    pub use ::core::r#try as autodiff_takes_this_macro_for_the_well_known_one_so_rename_it;
}
known!(ndarray: array s stack concatenate azip);
#[cfg(feature = "nalgebra")]
known!(nalgebra: vector dvector point matrix dmatrix);
#[cfg(feature = "nalgebra")]
pub mod blocks {
    pub use ::nalgebra::stack as autodiff_takes_this_macro_for_the_well_known_one_so_rename_it;
}
