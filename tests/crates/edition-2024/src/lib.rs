//! Differentiates through another crate.
#![cfg(test)]
#![forbid(unsafe_code)]
#![deny(warnings)]

mod caller;
