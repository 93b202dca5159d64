//! Prints the times: every variant of a case as it finishes, and a summary at the end.

use std::time::Duration;

use pullback_benches::timing::milliseconds;

use crate::entry::Tool;
use crate::toolchain::Math;

const TITLE_WIDTH: usize = 42;

/// How one tool did on a case.
pub struct Measurement {
    pub name: String,
    pub tool: Tool,
    pub time: Duration,
    pub tape_bytes: usize,
}

/// How all the tools did on a case.
pub struct Row {
    pub problem: &'static str,
    pub title: String,
    pub plain: Option<Duration>,
    pub measurements: Vec<Measurement>,
}

impl Row {
    pub fn print(&self) {
        println!("\n{:<TITLE_WIDTH$}{:>12}{:>10}{:>10}", self.title, "time", "/ plain", "tape");
        if let Some(plain) = self.plain {
            println!("{:<TITLE_WIDTH$}{:>12}", "  plain function", milliseconds(plain));
        }
        for Measurement { name, time, tape_bytes, .. } in &self.measurements {
            println!(
                "{:<TITLE_WIDTH$}{:>12}{:>10}{:>10}",
                format!("  {name}"),
                milliseconds(*time),
                cell(ratio(Some(*time), self.plain), two_places),
                bytes(*tape_bytes),
            );
        }
    }

    fn fastest(&self, tools: &[Tool]) -> Option<&Measurement> {
        self.measurements.iter().filter(|entry| tools.contains(&entry.tool)).min_by_key(|entry| entry.time)
    }

    fn best_peer(&self) -> Option<&Measurement> {
        self.fastest(&[Tool::Enzyme(Math::Strict), Tool::Enzyme(Math::Fast), Tool::Jax])
    }

    /// The summary's four ratios.
    fn ratios(&self, math: Math) -> [Option<f64>; 4] {
        let time = |measurement: Option<&Measurement>| measurement.map(|measurement| measurement.time);
        let pullback = time(self.fastest(&[Tool::Pullback(math)]));
        let strict = time(self.fastest(&[Tool::Enzyme(Math::Strict)]));
        let best = time(self.best_peer());
        [ratio(pullback, self.plain), ratio(pullback, strict), ratio(pullback, best), ratio(best, self.plain)]
    }
}

/// Prints a table for each way that pullback was compiled.
pub fn summarise(rows: &[Row]) {
    for (math, title) in [(Math::Strict, "Summary"), (Math::Fast, "Summary with fast_math")] {
        if rows.iter().any(|row| row.fastest(&[Tool::Pullback(math)]).is_some()) {
            print_table(title, rows, math);
        }
    }
    println!(
        "\nstrict: Enzyme's fastest variant without fast-math. best: the fastest of Enzyme and JAX, and that one's tape."
    );
    println!(
        "Tape: pullback's peak in use; Enzyme's peak of malloc; JAX's temporaries; the heap that echidna keeps."
    );
    println!("The means count each problem once, and leave out those with no such ratio.");
}

/// For each problem that Enzyme has run: how many times as fast the default is as Enzyme without fast-math,
/// and `fast_math` as the best peer.
pub fn speedups(rows: &[Row]) -> Vec<(&'static str, [f64; 2])> {
    let of_problem = |rows: &[Row]| {
        let speedup = |math, column: usize| {
            geometric_mean(rows.iter().filter_map(|row| row.ratios(math)[column])).map(f64::recip)
        };
        Some((rows[0].problem, [speedup(Math::Strict, 1)?, speedup(Math::Fast, 2)?]))
    };
    rows.chunk_by(|a, b| a.problem == b.problem).filter_map(of_problem).collect()
}

fn print_table(title: &str, rows: &[Row], math: Math) {
    let ratios = ["/ plain", "/ strict", "/ best", "best / plain"];
    println!();
    print_line(
        title,
        ["plain", "pullback"].map(Into::into),
        ratios.map(Into::into),
        ["tape", "best's tape"].map(Into::into),
    );
    for row in rows {
        let pullback = row.fastest(&[Tool::Pullback(math)]);
        print_line(
            &row.title,
            [row.plain, pullback.map(|pullback| pullback.time)].map(|time| cell(time, milliseconds)),
            row.ratios(math).map(|ratio| cell(ratio, two_places)),
            [pullback, row.best_peer()].map(|tool| cell(tool, |tool| bytes(tool.tape_bytes))),
        );
    }
    let problems = rows.chunk_by(|a, b| a.problem == b.problem);
    let means = [0, 1, 2, 3].map(|column| {
        let of_problem =
            |rows: &[Row]| geometric_mean(rows.iter().filter_map(|row| row.ratios(math)[column]));
        cell(geometric_mean(problems.clone().filter_map(of_problem)), two_places)
    });
    print_line(
        &format!("geometric mean of {}", problems.count()),
        Default::default(),
        means,
        Default::default(),
    );
}

fn print_line(
    title: &str,
    [plain, pullback]: [String; 2],
    ratios: [String; 4],
    [tape, peer_tape]: [String; 2],
) {
    let [to_plain, to_strict, to_best, peer] = ratios;
    let line = format!(
        "{title:<31}{plain:>11}{pullback:>12}{to_plain:>9}{to_strict:>10}{to_best:>8}{peer:>14}{tape:>10}{peer_tape:>13}"
    );
    println!("{}", line.trim_end());
}

fn geometric_mean(ratios: impl Iterator<Item = f64>) -> Option<f64> {
    let logarithms: Vec<f64> = ratios.map(f64::ln).collect();
    (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

fn ratio(time: Option<Duration>, base: Option<Duration>) -> Option<f64> {
    Some(time?.div_duration_f64(base?))
}

fn cell<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or("-".into(), show)
}

fn two_places(ratio: f64) -> String {
    format!("{ratio:.2}")
}

fn bytes(count: usize) -> String {
    match count {
        ..1000 => format!("{count} B"),
        1000..1_000_000 => format!("{:.1} kB", count as f64 / 1e3),
        _ => format!("{:.1} MB", count as f64 / 1e6),
    }
}
