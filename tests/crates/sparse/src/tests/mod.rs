#![allow(clippy::needless_range_loop, clippy::ptr_arg, reason = "kernels are dense loops over any operand")]

mod assembly;
mod derivatives;
mod faults;
mod files;
mod hessians;
mod jacobians;
mod kernels;
mod operands;
mod reference;
mod tensors;
