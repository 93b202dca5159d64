//! Holds every tool's answer against pullback's, and against the known figures.

use anyhow::{Context, Result, ensure};
use pullback_benches::agreement::{self, absolute_sum};

use crate::cases::Figures;
use crate::entry::{Answer, Entry, Tool};
use crate::toolchain::Math;

/// The first entry is pullback's, without `fast_math`.
pub fn answers(entries: &[Entry<'_>], figures: Option<&Figures>) -> Result<()> {
    for Entry { name, tool, answer, .. } in entries {
        let check = || {
            figures.map_or(Ok(()), |figures| against_figures(answer, figures))?;
            against_pullback(answer, &entries[0].answer)?;
            value_beside_gradient(answer, *tool)
        };
        check().with_context(|| format!("the answer from {name}"))?;
    }
    Ok(())
}

fn against_figures(answer: &Answer, figures: &Figures) -> Result<()> {
    agreement::numbers(absolute_sum(&answer.objective), figures.objective)
        .context("the absolute sum of the objective")?;
    agreement::numbers(absolute_sum(&answer.derivative.numbers), figures.derivative)
        .context("the absolute sum of the derivative")
}

fn against_pullback(answer: &Answer, pullback: &Answer) -> Result<()> {
    agreement::gradients(&answer.objective, &pullback.objective)
        .context("the objective, against the plain function's")?;
    ensure!(answer.derivative.indices == pullback.derivative.indices, "the pattern is not pullback's");
    agreement::gradients(&answer.derivative.numbers, &pullback.derivative.numbers)
        .context("the derivative, against pullback's")
}

fn value_beside_gradient(answer: &Answer, tool: Tool) -> Result<()> {
    let (Some(value), &[plain]) = (answer.derivative.value, &answer.objective[..]) else {
        return Ok(());
    };
    let exact = tool == Tool::Pullback(Math::Strict);
    ensure!(!exact || value.to_bits() == plain.to_bits(), "the value is {value}, the plain one {plain}");
    agreement::numbers(value, plain).context("the value that comes with the gradient")
}
