#![allow(clippy::needless_range_loop, clippy::ptr_arg, reason = "kernels are dense loops over any operand")]

mod derivatives;
mod faults;
mod files;
mod jacobians;
mod kernels;
mod reference;
mod tensors;
