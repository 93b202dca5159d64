//! Random operands, and the tests of sparse tensors and kernels.

#![forbid(unsafe_code)]

pub mod sample;
#[cfg(test)]
mod tests;
