//! Checks models against reference posteriors, and times them beside Stan.

mod check;
mod densities;
mod designs;
mod export;
mod models;
mod more;
mod posterior;
mod stan;

use anyhow::{Result, bail};
use std::path::PathBuf;

/// The Runge-Kutta steps for a unit of time, in sampling. The log density is then within 2e-5.
const STEPS: usize = 10;

const USAGE: &str = "\
usage: posteriors check DATA OUTPUT   compare with the references in DATA, and write the draws to OUTPUT
       posteriors layouts OUTPUT      write only the draws that show the order of columns, and LOO
       posteriors stan DATA BUILD     time beside the CmdStan in $CMDSTAN, whose programs are built in BUILD";

fn main() -> Result<()> {
    match &std::env::args_os().skip(1).map(PathBuf::from).collect::<Vec<_>>()[..] {
        [command, data, output] if command.as_os_str() == "check" => {
            densities::check(data)?;
            check::points(data)?;
            export::layouts(output)?;
            export::cross_validation(output)?;
            check::moments(data, output)
        }
        [command, output] if command.as_os_str() == "layouts" => {
            export::layouts(output).and_then(|()| export::cross_validation(output))
        }
        [command, data, build] if command.as_os_str() == "stan" => stan::compare(data, build),
        _ => bail!(USAGE),
    }
}
