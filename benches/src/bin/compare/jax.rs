//! JAX, on the problems where it can lead: those that are matrix products or one long vector.

use std::process::Command;

use anyhow::Result;

use crate::driver::Variant;
use crate::entry::Tool;
use crate::options::Instructions;
use crate::python;

pub const VERSION: &str = "0.10.2";

const DRIVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/jax_driver.py");
const PROBLEMS: [&str; 3] = ["gmm", "kmeans", "lse"];

pub fn variant(problem: &str, instructions: Instructions) -> Result<Option<Variant>> {
    if !PROBLEMS.contains(&problem) {
        return Ok(None);
    }
    let mut command = Command::new(python::with_package("jax", VERSION, &[])?);
    command.args([DRIVER, problem]);
    if instructions == Instructions::Avx2 {
        command.env("XLA_FLAGS", "--xla_cpu_max_isa=AVX2").env("ONEDNN_MAX_CPU_ISA", "AVX2");
    }
    Ok(Some(Variant { name: "JAX".into(), tool: Tool::Jax, command }))
}
