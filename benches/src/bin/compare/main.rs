//! Times pullback's derivatives beside the plain function, Enzyme, JAX and echidna, on GradBench's
//! problems. Every answer is checked before it is timed.

mod arguments;
mod cases;
mod chart;
mod check;
mod driver;
mod entry;
mod enzyme;
mod jax;
mod options;
mod python;
mod report;
mod sizes;
mod taped;
mod toolchain;

use anyhow::{Context, Result, ensure};
use pullback_benches::problems;
use pullback_benches::timing::{self, Contestant};
use pullback_benches::workload::{Size, Workload};

use arguments::Arguments;
use cases::{Figures, LARGEST, PROBLEMS};
use driver::Variant;
use entry::Entry;
use options::{Instructions, Options};
use report::{Measurement, Row};
use toolchain::{Math, Toolchain};

fn main() -> Result<()> {
    let Some(options) = Options::parse()? else {
        return Ok(());
    };
    ensure!(!cfg!(debug_assertions), "a debug build's times mean nothing: add --release");
    let toolchain = options.has_enzyme.then(|| Toolchain::prepare(options.instructions)).transpose();
    let toolchain = toolchain.context("cannot set up Enzyme (--no-enzyme runs without it)")?;
    if options.instructions == Instructions::Avx2 {
        pullback::__runtime::limit_lanes(4);
        println!("Every tool is kept to AVX2.");
    }

    if options.rounds > 0 {
        println!("Derivatives: the fastest run in {} interleaved rounds.", options.rounds);
    }
    if toolchain.is_some() {
        println!("Enzyme is enzyme-ad {}, at -O3 -march=native.", toolchain::VERSION);
    }
    if options.has_jax {
        println!("JAX is {}, jitted, on one core.", jax::VERSION);
    }
    let mut rows = Vec::new();
    for problem in PROBLEMS.iter().filter(|problem| options.selects(problem.name)) {
        let enzyme = toolchain.as_ref().map(|toolchain| enzyme::variants(toolchain, problem));
        let mut peers = enzyme.transpose()?.unwrap_or_default();
        if options.has_jax {
            let jax = jax::variant(problem.name, options.instructions);
            peers.extend(jax.context("cannot set up JAX (--no-jax runs without it)")?);
        }
        let mut compare = |size, figures, rounds| {
            compare(problem.name, size, figures, &mut peers, rounds).with_context(|| sizes::title(size))
        };
        for case in problem.cases {
            let scaled = sizes::scaled(case.size, options.scale);
            let rounds = if case.timed { options.rounds } else { 0 };
            let row = if scaled == case.size || !case.timed {
                compare(case.size, Some(&case.figures), rounds)?
            } else {
                // A grown input has no figures, so the tools are first held to those of the original.
                compare(case.size, Some(&case.figures), 0)?;
                compare(scaled, None, rounds)?
            };
            rows.extend(row.into_iter().inspect(Row::print));
        }
        for (_, size) in LARGEST.into_iter().filter(|&(name, _)| options.has_largest && name == problem.name)
        {
            rows.extend(compare(size, None, options.rounds)?.into_iter().inspect(Row::print));
        }
    }
    if !rows.is_empty() {
        report::summarise(&rows);
    }
    if let Some(file) = &options.chart {
        let svg = chart::speedups(&report::speedups(&rows));
        std::fs::write(file, svg).with_context(|| format!("cannot write {}", file.display()))?;
    }
    println!("All answers match the check figures at the standard sizes, and each other entry by entry.");
    Ok(())
}

/// Checks every tool at one size, and then times them unless `rounds` is zero.
fn compare(
    problem: &'static str,
    size: Size,
    figures: Option<&Figures>,
    peers: &mut [Variant],
    rounds: usize,
) -> Result<Option<Row>> {
    let workloads: &[(Box<dyn Workload>, Math)] = &[
        (problems::generate(size), Math::Strict),
        (pullback_benches::fast_math::problems::generate(size), Math::Fast),
    ];
    // echidna would take many minutes over a grown input.
    let taped = figures.and_then(|_| taped::generate(size));

    let mut entries: Vec<_> =
        workloads.iter().map(|(workload, math)| Entry::pullback(&**workload, *math)).collect();
    let arguments = std::cell::LazyCell::new(|| Arguments::generate(size));
    for peer in peers {
        entries.push(peer.start(&arguments, &entries[0].answer)?);
    }
    entries.extend(taped.as_deref().map(Entry::echidna));
    check::answers(&entries, figures)?;
    if rounds == 0 {
        return Ok(None);
    }

    let (labels, mut runs): (Vec<_>, Vec<_>) = entries
        .into_iter()
        .map(|Entry { name, tool, answer, run }| ((name, tool, answer.tape_bytes), run))
        .unzip();
    runs.extend(workloads[0].0.plain().map(|mut plain| Box::new(move || Ok(plain.run())) as Contestant<'_>));
    let times = timing::fastest_in(rounds, &mut runs)?;
    let plain = times.get(labels.len()).copied();
    let measurements = labels
        .into_iter()
        .zip(times)
        .map(|((name, tool, tape_bytes), time)| Measurement { name, tool, time, tape_bytes })
        .collect();
    Ok(Some(Row { problem, title: sizes::title(size), plain, measurements }))
}
