//! Tries the compiler on more than hand-written tests can hold. `CONTRIBUTING.md` says when.

mod campaign;
mod crates;
mod kernels;
mod oracle;
mod programs;
mod scale;
mod toolchain;
mod workshop;

use anyhow::{Result, bail};
use campaign::Campaign;
use toolchain::Toolchain;

const USAGE: &str = "\
usage: stress COMMAND [--profile NAME]

programs, kernels   make some up, and compare their derivatives with dual numbers
  --from SEED         the first seed (0)
  --fresh             a random first seed, in place of that
  --count N           how many seeds (100)
  --build BUILD,..    debug, vector or release, which the seeds take in turn (all three)
  --theme THEME       only those of the seeds that are mainly about this
  --jobs N            how many builds run at once (1)
  --shrink N          how many of the failures to cut down (1)
  --print             show them, and do not build them
crates FOLDER..     put the attribute on every function in these sources, and see that it never panics
scale [SHAPE..]     time the builds of long and of deeply nested functions

The profile is the one that the compiler and the runtime are built in (dev).";

fn main() -> Result<()> {
    let mut arguments = pico_args::Arguments::from_env();
    let command = arguments.subcommand()?;
    let profile = arguments.opt_value_from_str("--profile")?.unwrap_or("dev".to_owned());
    match command.as_deref() {
        Some("programs") => Campaign::read(arguments, profile)?.run::<programs::Program>(),
        Some("kernels") => Campaign::read(arguments, profile)?.run::<kernels::Kernel>(),
        Some("crates") => crates::run(&arguments.finish(), &Toolchain::new(&profile)?),
        Some("scale") => scale::run(&arguments.finish(), &Toolchain::new(&profile)?),
        _ => bail!(USAGE),
    }
}
