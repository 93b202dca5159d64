//! These pages are not in `pullback`'s own `src/manual.rs`, since its examples would then build their dependencies too.
#![cfg(doctest)]

#[doc = include_str!("../../../../docs/interface.md")]
mod interface {}

#[doc = include_str!("../../../../docs/arrays.md")]
mod arrays {}
