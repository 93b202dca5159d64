#![cfg(test)]
#![forbid(unsafe_code)]
#![allow(clippy::needless_range_loop, clippy::ptr_arg, reason = "kernels are dense loops over any operand")]

mod faults;
mod files;
mod generated;
mod kernels;
mod reference;
mod sample;
mod tensors;
