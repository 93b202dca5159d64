//! The command line.

use std::env;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use pullback_benches::timing;

use crate::cases::PROBLEMS;

const USAGE: &str = "\
usage: compare [PROBLEM...] [--scale N] [--rounds N] [--chart FILE] [--enzyme FOLDER | --no-enzyme]

  PROBLEM          run only this problem
  --scale N        make each problem about N times the work, except particle and saddle
  --rounds N       time this many rounds, or with 0 only check the answers
  --chart FILE     draw the ratios to Enzyme there, as SVG
  --enzyme FOLDER  the folder that holds enzyme_cc.py (default: $PULLBACK_ENZYME,
                   or else ../shared/peers/enzyme from the repository)
  --no-enzyme      leave Enzyme out";

const DEFAULT_ENZYME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/peers/enzyme");

pub struct Options {
    problems: Vec<String>,
    pub scale: usize,
    pub rounds: usize,
    pub chart: Option<PathBuf>,
    pub enzyme: Option<PathBuf>,
}

impl Options {
    /// Gives `None` once a request for help has been answered.
    pub fn parse() -> Result<Option<Self>> {
        let mut problems = Vec::new();
        let (mut scale, mut rounds, mut chart) = (1, timing::ROUNDS, None);
        let mut enzyme = Some(env::var_os("PULLBACK_ENZYME").unwrap_or(DEFAULT_ENZYME.into()));
        let names: Vec<&str> = PROBLEMS.iter().map(|problem| problem.name).collect();
        let usage = format!("{USAGE}\n\nproblems: {}", names.join(", "));

        let mut arguments = env::args_os().skip(1);
        while let Some(argument) = arguments.next() {
            match &*argument.to_string_lossy() {
                "-h" | "--help" => {
                    println!("{usage}");
                    return Ok(None);
                }
                "--scale" => scale = number("--scale", arguments.next(), 1..=1000)?,
                "--rounds" => rounds = number("--rounds", arguments.next(), 0..=1000)?,
                "--enzyme" => enzyme = Some(arguments.next().context("--enzyme needs a folder")?),
                "--chart" => chart = Some(arguments.next().context("--chart needs a file")?.into()),
                "--no-enzyme" => enzyme = None,
                name if names.contains(&name) => problems.push(name.to_owned()),
                other => bail!("unknown problem or option `{other}`\n\n{usage}"),
            }
        }
        Ok(Some(Self { problems, scale, rounds, chart, enzyme: enzyme.map(PathBuf::from) }))
    }

    pub fn selects(&self, problem: &str) -> bool {
        self.problems.is_empty() || self.problems.iter().any(|name| name == problem)
    }
}

fn number(option: &str, argument: Option<OsString>, range: RangeInclusive<usize>) -> Result<usize> {
    argument
        .and_then(|argument| argument.to_str()?.parse().ok())
        .filter(|number| range.contains(number))
        .with_context(|| format!("{option} needs a whole number from {} to {}", range.start(), range.end()))
}
