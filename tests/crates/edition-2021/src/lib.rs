//! The caller of the next edition, compiled in this one.
#![cfg(test)]
#![forbid(unsafe_code)]
#![deny(warnings)]

include!("../../edition-2024/src/caller.rs");
