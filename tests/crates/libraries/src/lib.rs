//! Code that calls other crates.

#![cfg(test)]

mod errors;
mod outputs;
mod proxies;
mod samples;
mod stored_samples;
