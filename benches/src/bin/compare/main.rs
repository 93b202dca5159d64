//! Times pullback's gradients beside the plain function, Enzyme and echidna, on GradBench's
//! problems. Every answer is checked before it is timed.

mod cases;
mod entry;
mod enzyme;
mod options;
mod peers;
mod toolchain;

use anyhow::{Context, Result, ensure};
use pullback_benches::agreement;
use pullback_benches::timing::{self, milliseconds};

use cases::{Case, PROBLEMS};
use entry::{Answer, Entry};
use enzyme::Programs;
use options::Options;
use toolchain::Toolchain;

fn main() -> Result<()> {
    let Some(options) = Options::parse()? else {
        return Ok(());
    };
    ensure!(!cfg!(debug_assertions), "a debug build's times mean nothing: add --release");
    let toolchain = options.enzyme.as_deref().map(Toolchain::prepare).transpose();
    let toolchain = toolchain.context("cannot set up Enzyme (--no-enzyme runs without it)")?;

    println!("Gradients: the fastest run in {} interleaved rounds.", timing::ROUNDS);
    if toolchain.is_some() {
        println!("Enzyme is enzyme-ad {}, at -O3 -march=native.", toolchain::VERSION);
    }
    for &(problem, cases) in PROBLEMS.iter().filter(|(name, _)| options.selects(name)) {
        let programs = toolchain.as_ref().map(|tools| Programs::build(tools, problem)).transpose()?;
        for case in cases {
            let title = format!("{problem} {}", case.size);
            compare(&title, case, programs.as_ref()).context(title)?;
        }
    }
    println!("\nAll answers match GradBench's figures, and each other entry by entry.");
    println!("Tape: pullback's peak in use; Enzyme's peak of malloc; the heap that echidna keeps.");
    Ok(())
}

fn compare(title: &str, case: &Case, enzyme: Option<&Programs>) -> Result<()> {
    let problem = &*(case.generate)();
    let mut entries = vec![Entry::plain(problem), Entry::pullback(problem)];
    if let Some(programs) = enzyme {
        entries.extend(programs.entries(&problem.enzyme_input())?);
    }
    entries.push(Entry::echidna(problem));

    let answers: Vec<_> =
        entries.iter().filter_map(|entry| Some((entry.name, entry.answer.as_ref()?))).collect();
    check(case, problem.value(), &answers)?;
    time_and_print(title, entries)
}

/// The first answer is pullback's.
fn check(case: &Case, plain: f64, answers: &[(&str, &Answer)]) -> Result<()> {
    agreement::numbers(plain, case.value).context("the plain function's value")?;
    let (_, Answer { value, gradient, .. }) = answers[0];
    ensure!(value.to_bits() == plain.to_bits(), "pullback's value is {value}, the plain one {plain}");
    for (name, answer) in answers {
        agreement::numbers(answer.value, case.value).with_context(|| format!("the value from {name}"))?;
        agreement::numbers(agreement::absolute_sum(&answer.gradient), case.gradient_sum)
            .with_context(|| format!("the absolute sum of the gradient from {name}"))?;
        agreement::gradients(gradient, &answer.gradient)
            .with_context(|| format!("pullback's gradient against that from {name}"))?;
    }
    Ok(())
}

/// The first entry is the plain function.
fn time_and_print(title: &str, entries: Vec<Entry<'_>>) -> Result<()> {
    let (rows, mut runs): (Vec<_>, Vec<_>) = entries
        .into_iter()
        .map(|Entry { name, answer, run }| ((name, answer.map(|a| a.tape_bytes)), run))
        .unzip();
    let times = timing::fastest(&mut runs)?;
    let enzyme = rows.iter().position(|&(name, _)| name == enzyme::DEFAULT);

    println!("\n{title:<27}{:>12}{:>10}{:>10}{:>13}", "time", "/ plain", "/ Enzyme", "tape bytes");
    for ((name, tape_bytes), &time) in rows.into_iter().zip(&times) {
        let ratio = |row: usize| format!("{:.2}", time.div_duration_f64(times[row]));
        println!(
            "  {name:<25}{:>12}{:>10}{:>10}{:>13}",
            milliseconds(time),
            ratio(0),
            enzyme.map_or("-".into(), ratio),
            tape_bytes.map_or("-".into(), |bytes| bytes.to_string()),
        );
    }
    Ok(())
}
