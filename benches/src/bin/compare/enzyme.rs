//! The ways in which Enzyme runs a problem.

use std::iter;
use std::process::Command;

use anyhow::Result;

use crate::cases::Problem;
use crate::driver::Variant;
use crate::entry::Tool;
use crate::toolchain::{Math, Toolchain};

/// Enzyme allocates its tape on every call. This keeps glibc from handing the pages back between
/// calls, which spares Enzyme the page faults that a pooled tape never has.
const WARM_HEAP: &str = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184";

/// Enzyme as it comes, and with each of the settings and spellings that can speed it up.
pub fn variants(toolchain: &Toolchain, problem: &Problem) -> Result<Vec<Variant>> {
    let mut variants = Vec::new();
    for spelling in iter::once(None).chain(problem.spellings.iter().copied().map(Some)) {
        for (math, settings) in [(Math::Strict, "warm"), (Math::Fast, "warm, fast-math")] {
            let program = toolchain.build(problem.name, spelling, math)?;
            let tool = Tool::Enzyme(math);
            if variants.is_empty() {
                variants.push(Variant { name: "Enzyme".into(), tool, command: Command::new(&program) });
            }
            let spelling = spelling.map_or(String::new(), |define| format!(", {}", define.to_lowercase()));
            let mut command = Command::new(program);
            command.env("GLIBC_TUNABLES", WARM_HEAP);
            variants.push(Variant { name: format!("Enzyme, {settings}{spelling}"), tool, command });
        }
    }
    Ok(variants)
}
