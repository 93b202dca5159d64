//! The same arithmetic in the same order, written in different ways. How a function is spelled
//! should not decide what its gradient costs.

#![allow(clippy::needless_range_loop, reason = "indexed loops are one of the spellings")]

pub mod gmm_helpers;
pub mod gmm_module;
pub mod kernels;
