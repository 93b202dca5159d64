//! Times a gradient beside CmdStan's, each inside its own sampler.

use crate::posterior::{Posterior, each};
use anyhow::{Context, Result, ensure};
use pullback::prob::Nuts;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const SEEDS: [u64; 2] = [1, 2];
/// The two take turns for this long on each seed, so that both meet the machine at its quietest.
const TURNS: Duration = Duration::from_secs(4);
const WARMUP: usize = 1000;
/// A chain is given about this many seconds of Stan's time, within the limits on its draws.
const SECONDS: f64 = 0.25;
const DRAWS: (usize, usize) = (500, 50_000);

/// Programs that are timed beside the usual one, and left out of the mean.
const OTHER_FORMS: [(&str, &str); 1] = [("arK", "arK_glm")];

/// CmdStan's fastest, but for link-time optimisation, which would compile its `main` again for each program.
/// It does not recognise conda's GCC by name.
const MAKE_FLAGS: [&str; 6] = [
    "STANCFLAGS=--O1",
    "STAN_NO_RANGE_CHECKS=true",
    "STAN_CPP_OPTIMS=true",
    "CXXFLAGS_FLTO=",
    "CXX_TYPE=gcc",
    "PRECOMPILED_HEADERS=true",
];

fn run(command: &mut Command) -> Result<()> {
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

fn source_of(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("stan/{name}.stan"))
}

struct Program {
    executable: PathBuf,
    data: PathBuf,
}

impl Program {
    fn build(name: &str, posterior: &Posterior, folder: &Path) -> Result<Self> {
        let cmdstan =
            std::env::var_os("CMDSTAN").context("set CMDSTAN to the folder that holds CmdStan's makefile")?;
        let executable = std::path::absolute(folder.join(name))?;
        let (source, data) = (executable.with_extension("stan"), executable.with_extension("json"));
        let text = std::fs::read(source_of(name))?;
        // `make` goes by dates.
        if std::fs::read(&source).ok().as_ref() != Some(&text) {
            std::fs::write(&source, text)?;
        }
        std::fs::write(&data, serde_json::to_string(&posterior.reference.data)?)?;
        let mut make = Command::new("make");
        make.env("CXXFLAGS", "-march=native -mtune=native -DNDEBUG").env_remove("CPPFLAGS");
        run(make.arg("-C").arg(cmdstan).args(MAKE_FLAGS).arg(&executable))?;
        Ok(Self { executable, data })
    }

    /// The seconds that a chain takes.
    fn sample(&self, seed: u64, draws: usize, option: &str) -> Result<f64> {
        let mut command = Command::new(&self.executable);
        command.args(["sample", &format!("num_warmup={WARMUP}"), &format!("num_samples={draws}"), option]);
        command.args(["data", &format!("file={}", self.data.display()), "random", &format!("seed={seed}")]);
        command.args(["output", "refresh=0", &format!("file={}.csv", self.executable.display())]);
        let start = Instant::now();
        run(&mut command).map(|()| start.elapsed().as_secs_f64())
    }

    /// The same chain again, with almost no output.
    fn time(&self, seed: u64, draws: usize) -> Result<f64> {
        self.sample(seed, draws, "thin=1000000")
    }

    /// Each iteration takes one gradient more than it takes steps.
    fn gradients(&self, seed: u64, draws: usize) -> Result<f64> {
        self.sample(seed, draws, "save_warmup=1")?;
        let text = std::fs::read_to_string(self.executable.with_extension("csv"))?;
        let mut rows = text.lines().filter(|line| !line.starts_with('#')).map(|line| line.split(','));
        let column = rows.next().and_then(|mut names| names.position(|name| name == "n_leapfrog__"));
        rows.map(|mut cells| {
            Ok(cells.nth(column.context("no steps")?).context("a short row")?.parse::<f64>()? + 1.0)
        })
        .sum()
    }
}

/// The least seconds for a gradient of Stan's and of ours, samplers included.
fn race(program: &Program, posterior: &Posterior) -> Result<(f64, f64)> {
    let draws = ((SECONDS / program.time(1, WARMUP)? * 2.0 * WARMUP as f64) as usize).clamp(DRAWS.0, DRAWS.1);
    let (mut theirs, mut ours) = (f64::INFINITY, f64::INFINITY);
    for seed in SEEDS {
        let gradients = program.gradients(seed, draws)?;
        let sampler = Nuts::new().chains(1).warmup(WARMUP).draws(draws).seed(seed).quiet();
        let began = Instant::now();
        while began.elapsed() < TURNS {
            theirs = theirs.min(program.time(seed, draws)? / gradients);
            let start = Instant::now();
            let count = posterior.density.sample(&sampler)?.gradient_count();
            ours = ours.min(start.elapsed().as_secs_f64() / count as f64);
        }
    }
    Ok((theirs, ours))
}

/// The least seconds for one of our gradients alone, at a reference point.
fn alone(posterior: &Posterior) -> Result<f64> {
    const CALLS: u32 = 100;
    let point = posterior.reference.points.first().context("there is no reference point")?;
    let q = posterior.density.unconstrain(&posterior.choices(&point.values)?)?;
    let mut g = q.clone();
    let batch = |_| {
        let start = Instant::now();
        (0..CALLS).for_each(|_| _ = black_box(posterior.density.value_and_grad(black_box(&q), &mut g)));
        start.elapsed().as_secs_f64() / f64::from(CALLS)
    };
    Ok((0..100).map(batch).fold(f64::INFINITY, f64::min))
}

pub fn compare(folder: &Path, build: &Path) -> Result<()> {
    std::fs::create_dir_all(build)?;
    println!("| Stan program | Stan, µs | pullback, µs | ratio | pullback without the sampler, µs |");
    println!("| --- | --- | --- | --- | --- |");
    let mut ratios = Vec::new();
    each(folder, crate::STEPS, |posterior| {
        let others =
            OTHER_FORMS.iter().filter(|(usual, _)| *usual == posterior.name).map(|(_, other)| *other);
        let has_program = |name: &&str| source_of(name).exists();
        for name in [posterior.name].into_iter().chain(others).filter(has_program) {
            let (theirs, ours) = race(&Program::build(name, &posterior, build)?, &posterior)?;
            let (ratio, bare) = (theirs / ours, alone(&posterior)?);
            println!("| {name} | {:.2} | {:.2} | {ratio:.1} | {:.2} |", 1e6 * theirs, 1e6 * ours, 1e6 * bare);
            ratios.extend((name == posterior.name).then_some(ratio));
        }
        Ok(())
    })?;
    let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
    println!("\nThe geometric mean over the {} usual programs is {mean:.1}.", ratios.len());
    Ok(())
}
