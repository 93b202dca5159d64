//! Writes draws as CmdStan does: for each chain a CSV file, and a JSON file of settings.

use super::columns::{SAMPLER_COLUMNS, column_names, encode, stan_order};
use super::{Adaptation, Chain, Draws, Sampling, Transition};
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

pub(super) const VERSION: u64 = 2;
/// The setting that every file of ours starts with.
pub(super) const VERSION_KEY: &str = "pullback_draws_version";
const CSV: &str = ".csv";
const CONFIG: &str = "_config.json";

fn file_name(at: usize, ending: &str) -> String {
    format!("chain-{}{ending}", at + 1)
}

pub(super) fn chain_path(directory: &Path, at: usize) -> PathBuf {
    directory.join(file_name(at, CSV))
}

pub(super) fn in_file(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// Whether a file has both the name and the first line of one that is written here.
fn is_ours(path: &Path) -> io::Result<bool> {
    let name = path.file_name().and_then(|name| name.to_str()?.strip_prefix("chain-"));
    let number = name.and_then(|name| name.strip_suffix(CSV).or(name.strip_suffix(CONFIG)));
    if number.is_none_or(|number| number.parse::<usize>().is_err()) || !path.is_file() {
        return Ok(false);
    }
    let mut start = Vec::new();
    File::open(path)?.take(64).read_to_end(&mut start)?;
    Ok(String::from_utf8_lossy(&start).contains(VERSION_KEY))
}

/// Other tools take every chain that they find for a part of the run.
fn remove_earlier_run(directory: &Path) -> io::Result<()> {
    for entry in std::fs::read_dir(directory).map_err(in_file(directory))? {
        let path = entry?.path();
        if is_ours(&path).map_err(in_file(&path))? {
            std::fs::remove_file(&path).map_err(in_file(&path))?;
        }
    }
    Ok(())
}

fn create(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let attempt = || {
        let mut out = BufWriter::new(File::create(path)?);
        write(&mut out)?;
        out.flush()
    };
    attempt().map_err(in_file(path))
}

impl Draws {
    /// Writes `chain-1.csv` and so on into `directory`, which it creates, and gives their paths.
    ///
    /// They are in CmdStan's format, in which indices count from 1. Beside each is a `chain-1_config.json`,
    /// which CmdStanPy asks for. The files of a run that was written there before are removed.
    pub fn write_csv(&self, directory: impl AsRef<Path>) -> io::Result<Vec<PathBuf>> {
        let directory = directory.as_ref();
        std::fs::create_dir_all(directory).map_err(in_file(directory))?;
        remove_earlier_run(directory)?;
        let names = column_names(&self.addresses);
        let write = |at: usize| {
            let path = chain_path(directory, at);
            create(&path, |out| {
                self.write_settings(out, at)?;
                write_table(out, &self.chains[at], &names)
            })?;
            create(&directory.join(file_name(at, CONFIG)), |out| self.write_config(out, at))?;
            Ok(path)
        };
        (0..self.chains.len()).map(write).collect()
    }

    /// Stan's name for the sampler. It has `fixed_param` for draws without the statistics of NUTS.
    fn algorithm(&self) -> &'static str {
        if self.sampling.is_some() { "hmc" } else { "fixed_param" }
    }

    fn warmup(&self) -> u64 {
        self.sampling.map_or(0, |sampling| sampling.warmup)
    }

    fn write_settings(&self, out: &mut dyn Write, at: usize) -> io::Result<()> {
        let chain = &self.chains[at];
        let addresses: Vec<_> = self.addresses.iter().map(encode).collect();
        let roles: String =
            self.is_sampled.iter().map(|&is_sampled| if is_sampled { 's' } else { 'r' }).collect();
        writeln!(out, "# {VERSION_KEY} = {VERSION}")?;
        writeln!(out, "# model = pullback\n# method = sample")?;
        writeln!(out, "# num_samples = {}", chain.scores.len())?;
        writeln!(out, "# num_warmup = {}\n# save_warmup = 0\n# thin = 1", self.warmup())?;
        writeln!(out, "# algorithm = {}", self.algorithm())?;
        if let Some(Sampling { seed, max_depth, .. }) = self.sampling {
            writeln!(out, "# engine = nuts\n# max_depth = {max_depth}\n# metric = diag_e")?;
            seed.map_or(Ok(()), |seed| writeln!(out, "# seed = {seed}"))?;
        }
        writeln!(out, "# id = {}", at + 1)?;
        writeln!(out, "# pullback_chains = {}", self.chains.len())?;
        writeln!(out, "# pullback_gradients = {}", chain.gradients)?;
        writeln!(out, "# pullback_addresses = {}", addresses.join(" "))?;
        writeln!(out, "# pullback_roles = {roles}")
    }

    /// No text of the user's is in it. Its readers require a version of Stan, and there is none.
    fn write_config(&self, out: &mut dyn Write, at: usize) -> io::Result<()> {
        let max_depth = self.sampling.map_or("null".into(), |sampling| sampling.max_depth.to_string());
        writeln!(
            out,
            r#"{{
  "{VERSION_KEY}": {VERSION},
  "model_name": "pullback",
  "stan_major_version": "0",
  "stan_minor_version": "0",
  "stan_patch_version": "0",
  "id": {id},
  "output": {{ "file": "{file}" }},
  "method": {{
    "value": "sample",
    "sample": {{
      "num_samples": {draws},
      "num_warmup": {warmup},
      "algorithm": "{algorithm}",
      "max_depth": {max_depth}
    }}
  }}
}}"#,
            id = at + 1,
            file = file_name(at, CSV),
            draws = self.chains[at].scores.len(),
            warmup = self.warmup(),
            algorithm = self.algorithm(),
        )
    }
}

/// Its readers require this block, so what format 1 did not keep is written as NaN.
fn write_adaptation(out: &mut dyn Write, adaptation: Option<&Adaptation>) -> io::Result<()> {
    let unknown = Adaptation { step_size: f64::NAN, inverse_metric: vec![f64::NAN] };
    let Adaptation { step_size, inverse_metric } = adaptation.unwrap_or(&unknown);
    let variances: Vec<_> = inverse_metric.iter().map(|variance| format!("{variance:?}")).collect();
    writeln!(out, "# Adaptation terminated\n# Step size = {step_size:?}")?;
    writeln!(out, "# Diagonal elements of inverse mass matrix:\n# {}", variances.join(", "))
}

fn write_table(out: &mut dyn Write, chain: &Chain, names: &[String]) -> io::Result<()> {
    let order = stan_order(names);
    let is_from_nuts = !chain.transitions.is_empty();
    write!(out, "lp__")?;
    if is_from_nuts {
        write!(out, ",{}", SAMPLER_COLUMNS.join(","))?;
    }
    order.iter().try_for_each(|&at| write!(out, ",{}", names[at]))?;
    writeln!(out)?;
    if is_from_nuts {
        write_adaptation(out, chain.adaptation.as_ref())?;
    }
    for (draw, score) in chain.scores.iter().enumerate() {
        write!(out, "{score:?}")?;
        if let Some(Transition { acceptance, step_size, depth, steps, diverged, energy, is_cut_short }) =
            chain.transitions.get(draw)
        {
            write!(
                out,
                ",{acceptance:?},{step_size:?},{depth},{steps},{},{energy:?},{}",
                u8::from(*diverged),
                u8::from(*is_cut_short)
            )?;
        }
        let row = &chain.values[draw * names.len()..];
        order.iter().try_for_each(|&at| write!(out, ",{:?}", row[at]))?;
        writeln!(out)?;
    }
    // CmdStanPy finds the end of the draws by two lines of comment, where CmdStan has its timings.
    writeln!(out, "#\n#")
}
