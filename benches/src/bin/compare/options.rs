//! The command line.

use std::env;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use pullback_benches::timing;

use crate::cases::PROBLEMS;

const USAGE: &str = "\
usage: compare [PROBLEM...] [--scale N] [--largest] [--rounds N] [--avx2] [--chart FILE] [--no-enzyme] [--no-jax]

  PROBLEM       run only this problem
  --scale N     make each problem about N times the work, except particle and saddle
  --largest     also run gmm, ht and kmeans at GradBench's largest sizes
  --rounds N    time this many rounds, or with 0 only check the answers
  --avx2        keep every tool to AVX2, on a machine that has more
  --chart FILE  draw the ratios to the peers there, as SVG
  --no-enzyme   leave Enzyme out
  --no-jax      leave JAX out";

/// The vector instructions that the tools may use.
#[derive(Clone, Copy, PartialEq)]
pub enum Instructions {
    Native,
    Avx2,
}

pub struct Options {
    problems: Vec<String>,
    pub scale: usize,
    pub rounds: usize,
    pub chart: Option<PathBuf>,
    pub instructions: Instructions,
    pub has_largest: bool,
    pub has_enzyme: bool,
    pub has_jax: bool,
}

impl Options {
    /// Gives `None` once a request for help has been answered.
    pub fn parse() -> Result<Option<Self>> {
        let mut options = Self {
            problems: Vec::new(),
            scale: 1,
            rounds: timing::ROUNDS,
            chart: None,
            instructions: Instructions::Native,
            has_largest: false,
            has_enzyme: true,
            has_jax: true,
        };
        let names: Vec<&str> = PROBLEMS.iter().map(|problem| problem.name).collect();
        let usage = format!("{USAGE}\n\nproblems: {}", names.join(", "));

        let mut arguments = env::args_os().skip(1);
        while let Some(argument) = arguments.next() {
            match &*argument.to_string_lossy() {
                "-h" | "--help" => {
                    println!("{usage}");
                    return Ok(None);
                }
                "--scale" => options.scale = number("--scale", arguments.next(), 1..=1000)?,
                "--rounds" => options.rounds = number("--rounds", arguments.next(), 0..=1000)?,
                "--largest" => options.has_largest = true,
                "--avx2" => options.instructions = Instructions::Avx2,
                "--chart" => options.chart = Some(arguments.next().context("--chart needs a file")?.into()),
                "--no-enzyme" => options.has_enzyme = false,
                "--no-jax" => options.has_jax = false,
                name if names.contains(&name) => options.problems.push(name.to_owned()),
                other => bail!("unknown problem or option `{other}`\n\n{usage}"),
            }
        }
        Ok(Some(options))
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
