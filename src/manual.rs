//! Makes a doctest of every Rust block in the manual. `tests/manual.rs` checks that no page is left out.
//!
//! Helpers are found only in merged doctests, whose source is a file. If one block does not compile, rustdoc builds
//! each by itself from standard input, and sound ones may fail too: mend the first error that is not about a helper.

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("../docs/tutorial.md")]
mod tutorial {}

#[cfg(all(feature = "argmin", feature = "faer", feature = "mpi", feature = "ode"))]
#[doc = include_str!("../docs/solvers.md")]
mod solvers {}

#[cfg(feature = "sparse")]
#[doc = include_str!("../docs/sparse.md")]
mod sparse {}

#[cfg(feature = "nuts")]
#[doc = include_str!("../docs/probabilistic.md")]
mod probabilistic {}

#[cfg(feature = "nuts")]
#[doc = include_str!("../docs/fitting.md")]
mod fitting {}

#[cfg(feature = "prob")]
#[doc = include_str!("../docs/traces.md")]
mod traces {}
