//! Times the gradients of five programs from other fields beside their plain functions, after checking
//! them.

use anyhow::{Result, ensure};
use pullback_benches::costs::report;
use pullback_benches::{fields, timing};

fn main() -> Result<()> {
    ensure!(!cfg!(debug_assertions), "a debug build's times mean nothing: add --release");
    println!("The fastest run in {} interleaved rounds.", timing::ROUNDS);
    report("Default", &fields::all(), true)?;
    report("With fast_math", &pullback_benches::fast_math::fields::all(), false)?;
    Ok(())
}
